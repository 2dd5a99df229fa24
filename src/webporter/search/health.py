"""Tracks how each engine has been doing, and rests those that fail: they are not asked for a while.

SearXNG suspends engines too, but forgets that when its container stops, and would then ask them too soon.
"""

import math
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from statistics import fmean
from typing import Annotated, NamedTuple

from cachetools import FIFOCache
from msgspec import Meta, Struct
from msgspec.structs import replace

from webporter.results import EngineHealth, Hit, Probe
from webporter.search.engines import web_engines

# The words with which SearXNG or searx reports a block, and the seconds of rest after the first one.
_BLOCKS = {"captcha": 3600, "too many requests": 180, "access denied": 180, "blocked": 180}
_LONGEST_REST = 6 * 3600
# These engines show a CAPTCHA for one query, and do not block the address. SearXNG does not suspend them.
_CAPTCHA_IS_NO_BLOCK = {"duckduckgo", "qwant"}
# SearXNG repeats an earlier failure with this prefix, and has not asked the engine.
_SUSPENDED = "Suspended: "
_SUSPENDED_REST = 180
_FINDS_NOTHING = "keeps finding nothing while others find hits"
_EMPTY_SEARCHES_FORGIVEN, _EMPTY_REST = 4, 600
_FAULTS_FORGIVEN = 2  # A fault is any failure other than a block, such as a timeout.
_FAULT_REST, _LONGEST_FAULT_REST = 30, 600
_MOST_DOUBLINGS = 10
_NEWEST_WEIGHT = 0.3  # In the moving averages.
_MOST_RECORDS = 5000

_Count = Annotated[int, Meta(ge=0)]


class EngineKey(NamedTuple):
    """An engine as seen from one instance. An engine that blocks one instance may well serve another."""

    instance: str
    name: str


def _first_block_rest(engine: str, reason: str) -> int:
    """Return the seconds of rest after a first block, or 0 if this failure is not a block."""
    if engine in _CAPTCHA_IS_NO_BLOCK and "captcha" in reason.lower():
        return 0
    return next((seconds for words, seconds in _BLOCKS.items() if words in reason.lower()), 0)


def rest_seconds(engine: str, reason: str, streak: int) -> float:
    """Return how long an engine rests after `streak` failures in a row. The time doubles with each."""
    if first := _first_block_rest(engine, reason):
        return _doubled(first, streak - 1, _LONGEST_REST)
    if streak <= _FAULTS_FORGIVEN:
        return 0
    return _doubled(_FAULT_REST, streak - 1 - _FAULTS_FORGIVEN, _LONGEST_FAULT_REST)


def _doubled(seconds: int, times: int, most: int) -> int:
    return min(seconds << min(times, _MOST_DOUBLINGS), most)


def relevance_of(engine: str, hits: Iterable[Hit]) -> float | None:
    """Return the mean relevance of the engine's hits, or None if it had none."""
    shares = [hit.relevance or 0 for hit in hits if engine in hit.engines]
    return fmean(shares) if shares else None


class Record(Struct):
    """One engine's counts, its failures in a row, and the end of its rest."""

    instance: str
    name: str
    asked: _Count = 0
    failed: _Count = 0
    streak: _Count = 0
    empty_streak: _Count = 0  # Searches since its last hit in which other engines had hits.
    reason: str = ""
    rests_until: float | None = None
    latency: float | None = None
    relevance: float | None = None

    @property
    def was_blocked(self) -> bool:
        """Whether its last failure was a block."""
        return bool(_first_block_rest(self.name, self.reason))

    @property
    def is_failing(self) -> bool:
        return self.streak > 0 or self.empty_streak > _EMPTY_SEARCHES_FORGIVEN

    def rest_left(self, now: float) -> float:
        return 0 if self.rests_until is None else max(self.rests_until - now, 0)

    def fail(self, reason: str, now: float) -> None:
        is_block = bool(_first_block_rest(self.name, reason))
        if reason.startswith(_SUSPENDED) and self.streak and is_block == self.was_blocked:
            if is_block and not self.rest_left(now):  # Let a reserve stand in while the suspension lasts.
                self.rests_until = now + _SUSPENDED_REST
            return
        self.asked += 1
        self.failed += 1
        # Concurrent searches report the same failure, and must not each double the rest.
        if not self.rest_left(now) or (is_block and not self.was_blocked):
            self.streak = self.streak + 1 if is_block == self.was_blocked else 1
            self.reason = reason
            self.rests_until = now + rest_seconds(self.name, reason, self.streak)

    def answer(self, now: float, *, has_hits: bool, should_have_hits: bool) -> None:
        self.asked += 1
        # An answer that was under way when a block began does not lift it. Only hits end a rest for no hits.
        if self.rest_left(now) and (self.was_blocked or (self.reason == _FINDS_NOTHING and not has_hits)):
            return
        self.streak, self.rests_until = 0, None
        if has_hits:
            self.empty_streak = 0
        elif should_have_hits:
            self.empty_streak += 1
            if (excess := self.empty_streak - _EMPTY_SEARCHES_FORGIVEN) > 0:
                self.failed += 1
                self.reason = _FINDS_NOTHING
                self.rests_until = now + _doubled(_EMPTY_REST, excess - 1, _LONGEST_REST)


class HealthTracker:
    """The health of every engine that has been asked. It calls `on_change` after each search."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self.on_change: Callable[[], None] = lambda: None
        self._clock = clock
        self._records: FIFOCache[EngineKey, Record] = FIFOCache(_MOST_RECORDS)

    def record_search(
        self,
        instance: str,
        asked: Sequence[str],
        failures: Mapping[str, str],
        hits: Sequence[Hit],
        milliseconds: Mapping[str, float],
        *,
        is_plain: bool = True,
    ) -> None:
        """Record how each of the engines that were asked did in one search.

        Finding nothing counts against an engine only if the search `is_plain`, with nothing to narrow it.
        """
        now, web = self._clock(), web_engines(asked)
        relevances = {name: relevance_of(name, hits) for name in asked}
        web_has_hits = is_plain and any(relevances[name] is not None for name in web)
        for name, relevance in relevances.items():
            record = self._records.setdefault(EngineKey(instance, name), Record(instance, name))
            record.latency = _moving_average(record.latency, milliseconds.get(name))
            record.relevance = _moving_average(record.relevance, relevance)
            if name in failures:
                record.fail(failures[name], now)
            else:
                should_have_hits = web_has_hits and name in web
                record.answer(now, has_hits=relevance is not None, should_have_hits=should_have_hits)
        self.on_change()

    def export(self) -> list[Record]:
        """Return copies of the records, in which `rests_until` counts the seconds from now."""
        now = self._clock()
        return [replace(record, rests_until=record.rest_left(now)) for record in self._records.values()]

    def restore(self, records: Iterable[Record], age: float) -> None:
        """Take over the records that `export` returned `age` seconds ago."""
        for record in records:
            rests_until = self._clock() + min(record.rest_left(age), _LONGEST_REST)
            self._records[EngineKey(record.instance, record.name)] = replace(record, rests_until=rests_until)

    def resting(self, instance: str) -> dict[str, str]:
        """Return the reason for each engine that is resting."""
        now = self._clock()
        return {
            name: f"{record.reason}; resting for {math.ceil(record.rest_left(now))} s"
            for (where, name), record in self._records.items()
            if where == instance and record.rest_left(now)
        }

    def blocked(self, instance: str) -> dict[str, str]:
        """Return the engines that rest because they blocked us. Asking them again would prolong that."""
        resting = self.resting(instance).items()
        return {name: reason for name, reason in resting if _first_block_rest(name, reason)}

    def known(self) -> list[EngineKey]:
        return list(self._records)

    def describe(self, engine: EngineKey, role: str, probe: Probe | None = None) -> EngineHealth:
        record = self._records.get(engine, Record(*engine))
        rest = math.ceil(record.rest_left(self._clock()))
        usual_state = "failing" if record.is_failing else "ok" if record.asked else "untried"
        return EngineHealth(
            name=engine.name,
            instance=engine.instance,
            role=role,
            state="resting" if rest else usual_state,
            asked=record.asked,
            failed=record.failed,
            reason=record.reason or None,
            rest_seconds=rest,
            latency_ms=None if record.latency is None else round(record.latency),
            relevance=None if record.relevance is None else round(record.relevance, 2),
            probe=probe,
        )


def _moving_average(average: float | None, sample: float | None) -> float | None:
    if average is None or sample is None:
        return sample if average is None else average
    return average + _NEWEST_WEIGHT * (sample - average)
