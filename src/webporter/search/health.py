"""How each engine has fared, and which are resting.

SearXNG suspends engines too, but forgets when its container stops, and would then provoke them again.
"""

import math
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean

from webporter.results import EngineHealth, Hit
from webporter.search.reply import Reply

# A refusal, as SearXNG or its ancestor words it, and the first rest that it earns.
_BLOCKS = {"captcha": 3600, "too many requests": 180, "access denied": 180, "blocked": 180}
_LONGEST_BLOCK = 6 * 3600
_FAULTS_FORGIVEN = 2
_FAULT_REST, _LONGEST_FAULT_REST = 30, 600
_MOST_DOUBLINGS = 10
_NEWEST_WEIGHT = 0.3
_MOST_RECORDS = 5000


def is_block(reason: str) -> bool:
    return any(words in reason.lower() for words in _BLOCKS)


def rest_seconds(reason: str, streak: int) -> float:
    """The rest after `streak` failures in a row. It doubles with each."""
    for words, first in _BLOCKS.items():
        if words in reason.lower():
            return min(first << min(streak - 1, _MOST_DOUBLINGS), _LONGEST_BLOCK)
    if streak <= _FAULTS_FORGIVEN:
        return 0
    return min(_FAULT_REST << min(streak - 1 - _FAULTS_FORGIVEN, _MOST_DOUBLINGS), _LONGEST_FAULT_REST)


def relevance_of(engine: str, hits: Iterable[Hit]) -> float | None:
    """The mean over the engine's hits, if it had any."""
    shares = [hit.relevance or 0 for hit in hits if engine in hit.engines]
    return fmean(shares) if shares else None


@dataclass(slots=True)
class _Record:
    asked: int = 0
    failed: int = 0
    streak: int = 0
    reason: str = ""
    rests_until: float = -math.inf
    latency: float | None = None
    relevance: float | None = None

    def fail(self, reason: str, now: float) -> None:
        self.failed += 1
        # Searches that were under way together meet one failure, and must not each double the rest.
        if now >= self.rests_until or (is_block(reason) and not is_block(self.reason)):
            self.streak = self.streak + 1 if is_block(reason) == is_block(self.reason) else 1
            self.reason = reason
            self.rests_until = now + rest_seconds(reason, self.streak)

    def succeed(self, now: float) -> None:
        # An answer that was under way when the block began does not lift it.
        if now >= self.rests_until or not is_block(self.reason):
            self.streak, self.rests_until = 0, -math.inf


class Health:
    """A `place` is where engines are asked from. One that blocks an instance may well serve another."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._records: dict[tuple[str, str], _Record] = {}

    def observe(self, place: str, asked: Iterable[str], reply: Reply, hits: Sequence[Hit]) -> None:
        now, failures = self._clock(), reply.failures()
        for name in asked:
            record = self._records.setdefault((place, name), _Record())
            record.asked += 1
            record.latency = _blend(record.latency, reply.milliseconds.get(name))
            record.relevance = _blend(record.relevance, relevance_of(name, hits))
            if name in failures:
                record.fail(failures[name], now)
            else:
                record.succeed(now)
        while len(self._records) > _MOST_RECORDS:
            del self._records[next(iter(self._records))]

    def resting(self, place: str) -> dict[str, str]:
        """Each with its reason."""
        now = self._clock()
        return {
            name: f"{record.reason}; resting for {math.ceil(record.rests_until - now)} s"
            for (where, name), record in self._records.items()
            if where == place and now < record.rests_until
        }

    def blocked(self, place: str) -> dict[str, str]:
        """Those of the resting that refused us, where asking again would make it worse."""
        return {name: reason for name, reason in self.resting(place).items() if is_block(reason)}

    def known(self) -> list[tuple[str, str]]:
        """The place and name of every engine that has been asked."""
        return list(self._records)

    def describe(self, place: str, name: str, role: str) -> EngineHealth:
        record = self._records.get((place, name), _Record())
        rest = math.ceil(max(0, record.rests_until - self._clock()))
        return EngineHealth(
            name=name,
            instance=place,
            role=role,
            state="resting" if rest else "failing" if record.streak else "ok" if record.asked else "untried",
            asked=record.asked,
            failed=record.failed,
            reason=record.reason or None,
            rest_seconds=rest,
            latency_ms=None if record.latency is None else round(record.latency),
            relevance=None if record.relevance is None else round(record.relevance, 2),
        )


def _blend(average: float | None, sample: float | None) -> float | None:
    if average is None or sample is None:
        return sample if average is None else average
    return average + _NEWEST_WEIGHT * (sample - average)
