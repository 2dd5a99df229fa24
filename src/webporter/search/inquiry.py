"""One search that the cache could not answer: choose the engines, ask them, and fall back on the reserves."""

from collections import defaultdict
from contextlib import suppress

from webporter import params
from webporter.errors import EnginesBlocked
from webporter.results import Found
from webporter.search import query, verdict
from webporter.search.roster import Plan, Roster
from webporter.search.source import Throttled
from webporter.search.upstream import Visit


class Inquiry:
    def __init__(self, visit: Visit, roster: Roster, request: params.Search) -> None:
        self._visit = visit
        self._roster = roster
        self._request = request
        self._failed: defaultdict[str, dict[str, str]] = defaultdict(dict)  # In this search, by place.

    async def run(self) -> Found:
        with suppress(EnginesBlocked):
            return await self._attempt()
        # Those that failed are out now, so this asks their reserves, or fails without taking a turn.
        return await self._attempt()

    async def _attempt(self) -> Found:
        # A mistyped name, or a search that no engine can take, must not use up a turn.
        with suppress(Throttled):  # Which the turn waits out.
            if not (await self._visit.look(self._plan)).engines:
                return self._unasked()
        return await self._visit.take_turn(self._ask)

    async def _plan(self, instance: str) -> Plan:
        backend, health = self._visit.backend, self._visit.health
        catalogue = await backend.source.catalogue(instance)
        place = backend.place(instance)
        # An engine that only keeps timing out beats none at all: the network may be back.
        for out in (health.resting(place), health.blocked(place)):
            plan = self._roster.plan(catalogue, self._request, out | self._failed[place])
            if not plan.is_hopeless:
                return plan
        raise verdict.outage({**plan.missing, **self._failed[place]})

    async def _ask(self, instance: str) -> Found:
        backend = self._visit.backend
        plan = await self._plan(instance)  # Afresh: an engine may have been blocked during the wait.
        if not plan.engines:
            return self._unasked()
        reply, hits = await self._visit.send(instance, self._request, plan)
        failed = self._failed[backend.place(instance)]
        failed |= reply.failures()
        failures, answers = {**plan.missing, **failed}, reply.answer_texts()
        warnings = verdict.doubts(failures, query.text(self._request), reply.query)
        if not (hits or answers):
            if verdict.is_outage(plan.engines, failures):
                raise verdict.outage(failures)
            if not backend.source.sees_blocks:
                warnings.append(verdict.MAYBE_BLOCKED)
        return Found(
            query=self._request.query,
            results=hits,
            answers=answers,
            suggestions=reply.other_queries(),
            backend=backend.name,
            warnings=warnings,
        )

    def _unasked(self) -> Found:
        return Found(
            query=self._request.query,
            results=[],
            answers=[],
            suggestions=[],
            backend=self._visit.backend.name,
            warnings=[verdict.NO_ENGINE_ASKED],
        )
