"""Reports the engines' health, and checks them with a few probe queries."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from statistics import fmean

from webporter import params
from webporter.concurrency import Progress
from webporter.errors import SearchFailed, Unavailable
from webporter.results import EngineReport, Probe
from webporter.search.backends.base import BackendSelector, Failover, Instance
from webporter.search.engines import PROBES, EngineSelector, Selection, web_engines
from webporter.search.health import EngineKey, HealthTracker, relevance_of
from webporter.search.queue import SearchQueue, Turns
from webporter.search.service import ask_engines

_GOOD_RELEVANCE = 0.4

# How one engine did on one probe: the relevance of its hits, the reason why it failed, or None for no hits.
Sample = float | str | None


@dataclass
class EngineChecker:
    """Produces the result of the `engines` method."""

    backends: BackendSelector
    engines: EngineSelector
    health: HealthTracker
    queue: SearchQueue
    _roles: dict[str, dict[EngineKey, str]] = field(default_factory=dict, init=False)  # By instance.

    async def report(self, session: str, progress: Progress) -> EngineReport:
        """Report what searches have shown so far. This asks no engine and starts no container."""
        backend = await self.backends.choose()
        if backend.supervisor is None or backend.supervisor.running:
            with suppress(SearchFailed, Unavailable):  # Then the report shows what is remembered.
                async with backend.connect(session, progress) as instances:
                    for instance in (failover := Failover(instances, progress)):
                        with failover.attempt(instance):
                            await self._list_engines(instance)
                            break
        return self._build_report({})

    async def check(self, session: str, progress: Progress) -> EngineReport:
        """Send each probe to all default and reserve engines at once, and report how they did."""
        samples: defaultdict[EngineKey, list[Sample]] = defaultdict(list)
        async with self.backends.connect(session, progress) as (_, instances, _):
            for number, text in enumerate(PROBES, 1):
                progress(f"probe {number} of {len(PROBES)}: {text}")
                for engine, taken in (await self._probe_in_turn(text, instances, session, progress)).items():
                    samples[engine] += taken
        return self._build_report({engine: judge(engine.name, taken) for engine, taken in samples.items()})

    async def _probe_in_turn(
        self, text: str, instances: Sequence[Instance], session: str, progress: Progress
    ) -> dict[EngineKey, list[Sample]]:
        """Wait for a turn in the queue, and send one probe to the first instance that works."""
        turns = Turns(self.queue, session, progress)
        while True:  # Repeats only after a 429.
            async with turns.next():
                for instance in (failover := Failover(instances, progress)):
                    with failover.attempt(instance):
                        return await self._probe(text, instance)
                raise failover.error()

    async def _probe(self, text: str, instance: Instance) -> dict[EngineKey, list[Sample]]:
        """Return one sample for each engine, or none for an engine that has blocked us and is not asked."""
        samples: dict[str, list[Sample]] = {name: [] for name in await self._list_engines(instance)}
        blocked = self.health.blocked(instance.name)
        if names := [name for name in samples if name not in blocked]:
            request = params.Search(query=text)
            reply, hits = await ask_engines(instance, request, Selection(names), self.health)
            failures = reply.failures()
            samples |= {name: [failures.get(name, relevance_of(name, hits))] for name in names}
        return {EngineKey(instance.name, name): taken for name, taken in samples.items()}

    async def _list_engines(self, instance: Instance) -> list[str]:
        """Return the instance's default and reserve engines, and remember their roles."""
        catalogue = await instance.catalogue()
        roles = dict.fromkeys(self.engines.defaults_in(catalogue).engines, "default")
        roles |= dict.fromkeys(self.engines.reserves_in(catalogue), "reserve")
        self._roles[instance.name] = {EngineKey(instance.name, name): role for name, role in roles.items()}
        return list(roles)

    def _build_report(self, probes: Mapping[EngineKey, Probe]) -> EngineReport:
        roles = {key: role for of_instance in self._roles.values() for key, role in of_instance.items()}
        roles |= {key: self._configured_role(key.name) for key in self.health.known() if key not in roles}
        rows = [self.health.describe(key, role, probes.get(key)) for key, role in roles.items()]
        return EngineReport(backend=self.backends.name, engines=rows, setting=_suggest_setting(probes))

    def _configured_role(self, name: str) -> str:
        if name in self.engines.defaults:
            return "default"
        return "reserve" if name in self.engines.reserves else "other"


def judge(name: str, samples: Sequence[Sample]) -> Probe:
    """Judge an engine by relevance, since a full page of off-topic hits is worse than none."""
    if not samples:
        return Probe("skipped", None)
    relevances = [sample for sample in samples if isinstance(sample, float | int)]
    failures = sum(isinstance(sample, str) for sample in samples)
    relevance = round(fmean(relevances), 2) if relevances else None
    if 2 * failures >= len(samples):
        return Probe("failed", relevance)
    if relevance is None or (web_engines([name]) and 2 * len(relevances) < len(samples)):
        return Probe("empty", relevance)
    return Probe("good" if relevance >= _GOOD_RELEVANCE else "off_topic", relevance)


def _suggest_setting(probes: Mapping[EngineKey, Probe]) -> str | None:
    """Return a line for config.toml with the good engines, best first, or None if none is a web engine."""
    best_first = sorted(probes.items(), key=lambda item: -(item[1].relevance or 0))
    good = list(dict.fromkeys(engine.name for engine, probe in best_first if probe.verdict == "good"))
    return f"engines = {json.dumps(good, ensure_ascii=False)}" if web_engines(good) else None
