"""Whose search goes out next. Pure: the caller brings the time, and does the waiting.

Each session has a line of its own, and the lines take turns. A turn needs a free slot and a token at once, so
the dealing is as fair when the rate binds as when the slots do.
"""

import math
from collections import deque
from collections.abc import Hashable, Iterator
from enum import Enum, auto
from typing import Generic, NamedTuple, TypeVar

T = TypeVar("T", bound=Hashable)


class Verdict(Enum):
    GRANTED = auto()
    TIMED_OUT = auto()
    PAUSED_TOO_LONG = auto()
    CROWDED_OUT = auto()


class _Entry(NamedTuple):
    session: str
    deadline: float


class _Bucket:
    def __init__(self, per_minute: float, size: int) -> None:
        self.interval = 60 / per_minute if per_minute else 0
        self._size = size
        self._tokens = float(size)
        self._counted_at = -math.inf

    @property
    def ready_at(self) -> float:
        return self._counted_at + max(1 - self._tokens, 0) * self.interval

    def take(self, now: float) -> None:
        self._refill(now, self._size)
        self._tokens -= 1

    def hold(self, until: float) -> None:
        """Give nothing before `until`, and then no burst: it would only be refused again."""
        self._refill(until, 1)

    def _refill(self, now: float, most: int) -> None:
        earned = (now - self._counted_at) / self.interval if self.interval else math.inf
        self._tokens = min(self._tokens + earned, most)
        self._counted_at = now


class Scheduler(Generic[T]):
    """A ticket that joins gets one verdict, unless it leaves first. A slot is its own until it leaves."""

    def __init__(self, *, slots: int, per_minute: float, burst: int, timeout: float, room: int) -> None:
        self._slots = slots
        self._bucket = _Bucket(per_minute, burst)
        self._timeout = timeout
        self._room = room
        self._running: set[T] = set()
        self._waiting: dict[T, _Entry] = {}  # In order of arrival, and so of deadline.
        self._lines: dict[str, deque[T]] = {}  # In order of turn. None is empty.
        self.paused_until = -math.inf

    @property
    def running(self) -> int:
        return len(self._running)

    @property
    def waiting(self) -> int:
        return len(self._waiting)

    @property
    def has_free_slot(self) -> bool:
        return len(self._running) < self._slots

    def join(self, ticket: T, session: str, now: float) -> None:
        self._waiting[ticket] = _Entry(session, now + self._timeout)
        self._lines.setdefault(session, deque()).append(ticket)

    def offer(self, ticket: T, session: str) -> None:
        """Move a waiting ticket to the end of this session's line, if that is nearer the front."""
        entry = self._waiting.get(ticket)
        if entry and len(self._lines.get(session, ())) < self._lines[entry.session].index(ticket):
            self._lines[entry.session].remove(ticket)
            self._lines.setdefault(session, deque()).append(ticket)
            self._waiting[ticket] = entry._replace(session=session)

    def leave(self, ticket: T) -> None:
        """Give up a slot or a place in line, if the ticket has either."""
        self._running.discard(ticket)
        if entry := self._waiting.pop(ticket, None):
            self._lines[entry.session].remove(ticket)
            if not self._lines[entry.session]:
                del self._lines[entry.session]

    def pause(self, seconds: float, now: float) -> None:
        self.paused_until = max(self.paused_until, now + max(seconds, 0))
        self._bucket.hold(self.paused_until)

    def settle(self, now: float) -> dict[T, Verdict]:
        """The verdicts that are due. Call it after any change, and at `next_due`."""
        verdicts = {}
        while self._waiting and self.has_free_slot and self._bucket.ready_at <= now:
            verdicts[self._grant(now)] = Verdict.GRANTED
        while refusal := self._next_refusal(now):
            ticket, verdicts[ticket] = refusal
            self.leave(ticket)
        return verdicts

    def next_due(self) -> float | None:
        """When time alone brings the next verdict; None if nobody waits."""
        if not self._waiting:
            return None
        deadline = next(iter(self._waiting.values())).deadline
        return min(deadline, self._bucket.ready_at) if self.has_free_slot else deadline

    def in_order(self) -> Iterator[T]:
        """The waiting tickets, as they will be served if nobody comes or goes."""
        lines = deque(map(iter, self._lines.values()))
        while lines:
            line = lines.popleft()
            if (ticket := next(line, None)) is not None:
                yield ticket
                lines.append(line)

    def retry_after(self, session: str, now: float) -> float:
        """The least time in which a new search of this session would get its turn behind those waiting."""
        rounds = len(self._lines.get(session, ())) + 1
        ahead = sum(min(len(line), rounds) for line in self._lines.values())
        return max(self._bucket.ready_at + ahead * self._bucket.interval - now, 0)

    def _grant(self, now: float) -> T:
        session = next(iter(self._lines))
        line = self._lines[session] = self._lines.pop(session)  # Its next turn comes after everyone else's.
        ticket = line[0]
        self.leave(ticket)
        self._running.add(ticket)
        self._bucket.take(now)
        return ticket

    def _next_refusal(self, now: float) -> tuple[T, Verdict] | None:
        if not self._waiting:
            return None
        oldest, entry = next(iter(self._waiting.items()))
        if entry.deadline <= now:
            return oldest, Verdict.TIMED_OUT
        if entry.deadline < self.paused_until:
            return oldest, Verdict.PAUSED_TOO_LONG
        if len(self._waiting) > self._room:
            # The longest line gives up its latest, so that a flood crowds out only itself.
            latest_first = reversed(self._waiting.items())
            ticket, _ = max(latest_first, key=lambda item: len(self._lines[item[1].session]))
            return ticket, Verdict.CROWDED_OUT
        return None
