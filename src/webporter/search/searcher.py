"""A search from end to end: the cache, twins in flight, a lease, a slot, SearXNG, the caller's filters."""

from collections.abc import Sequence
from contextlib import suppress

import msgspec
from ada_url import URL

from webporter import domains, params
from webporter.errors import InvalidParams
from webporter.flights import Flights
from webporter.progress import Progress
from webporter.results import Found, Hit, Notice
from webporter.search import query, reply
from webporter.search.backend import Backend
from webporter.search.gate import Gate
from webporter.search.searxng import Searxng
from webporter.store.database import CacheFailed
from webporter.store.searches import Searches
from webporter.text import one_line


class Searcher:
    def __init__(
        self,
        backend: Backend,
        searxng: Searxng,
        gate: Gate,
        cache: Searches,
        *,
        engines: Sequence[str],
        source: str,
    ) -> None:
        """`source` names the instances or the image, whose results another's must not pass for."""
        self._backend = backend
        self._searxng = searxng
        self._gate = gate
        self._cache = cache
        self._engines = engines
        self._scope = [source, *engines]
        self._flights: Flights[Found] = Flights()

    async def search(self, request: params.Search, holder: str, progress: Progress) -> Found:
        if not one_line(request.query):
            raise InvalidParams("query has no visible text; say what to search for")
        if request.engines and request.categories:
            raise InvalidParams("engines and categories exclude each other; give only one of them")
        key = query.cache_key(request, self._scope)
        found = await self._flights.join(
            (key, request.fresh), lambda tell: self._load(key, request, holder, tell), progress
        )
        hits = [hit for hit in found.results if _is_wanted(hit, request)]
        if found.results and not hits and (request.allowed_domains or request.blocked_domains):
            found = _warned(found, _all_filtered(request))
        return msgspec.structs.replace(found, query=request.query, results=hits[: request.limit])

    async def _load(self, key: str, request: params.Search, holder: str, progress: Progress) -> Found:
        with suppress(CacheFailed):
            if not request.fresh and (stored := await self._cache.get(key)):
                return msgspec.structs.replace(msgspec.json.decode(stored, type=Found), cached=True)
        # The lease comes before the slot, so that a long pull does not count as time in the line.
        lease = await self._backend.lease(holder, "search", progress)
        try:
            async with self._gate.slot(progress):
                found = await self._backend.ask(
                    lambda instance: self._ask(instance, request), lease, progress
                )
        finally:
            self._backend.leases.release(lease.id)
        # No hits beside failed engines may be an outage.
        if found.results or not found.warnings:
            try:
                await self._cache.put(key, msgspec.json.encode(found), is_partial=bool(found.warnings))
            except CacheFailed as error:
                return _warned(found, Notice("not_cached", error.message))
        return found

    async def _ask(self, instance: str, request: params.Search) -> Found:
        choice = (await self._searxng.catalogue(instance)).choose(request, self._engines)
        answer = await self._searxng.search(instance, query.form(request) | choice.form)
        return reply.interpret(answer, request.query, self._backend.name, choice.asked)


def _warned(found: Found, notice: Notice) -> Found:
    """A copy, since twins share the original."""
    return msgspec.structs.replace(found, warnings=[*found.warnings, notice])


def _all_filtered(request: params.Search) -> Notice:
    steer = f"site:{request.allowed_domains[0]}" if request.allowed_domains else "other words"
    return Notice(
        "all_filtered",
        f"the domain lists removed every result; put {steer} in the query, or try the next page",
    )


def _is_wanted(hit: Hit, request: params.Search) -> bool:
    try:
        host = URL(hit.url).hostname
    except ValueError:
        return False
    allowed = not request.allowed_domains or domains.covers(request.allowed_domains, host)
    return allowed and not domains.covers(request.blocked_domains, host)
