"""Tools for work that several callers share, or that runs in the background."""

import asyncio
import logging
from collections import Counter, deque
from collections.abc import AsyncIterator, Callable, Coroutine, Hashable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from webporter.access import RequestAccess
from webporter.errors import BudgetSpent, DomainRefused, Error, Unavailable

log = logging.getLogger(__name__)

T = TypeVar("T")

Progress = Callable[[str], None]
_Work = Callable[[Progress], Coroutine[Any, Any, T]]


def no_progress(message: str) -> None:
    """Discard a progress message."""


class _SharedProgress:
    """Passes progress messages on to every caller that waits for the same work."""

    def __init__(self) -> None:
        self.receivers: list[Progress] = []
        self.latest_message: str | None = None

    def __call__(self, message: str) -> None:
        self.latest_message = message
        for progress in self.receivers:
            progress(message)


class _Call(Generic[T]):
    """One run of shared work."""

    def __init__(self, work: _Work[T], access: RequestAccess | None) -> None:
        self.access = access
        self.why_aborted = "the request was stopped; try again"
        # With a method of this object, the task would refer to itself and keep its data after a cancellation.
        self._progress = _SharedProgress()
        self.task = asyncio.create_task(work(self._progress))

    @property
    def has_waiters(self) -> bool:
        return bool(self._progress.receivers)

    async def wait(self, progress: Progress) -> None:
        """Wait for the work to end. `progress` gets its latest message, if any, and all later ones."""
        if self._progress.latest_message:
            progress(self._progress.latest_message)
        self._progress.receivers.append(progress)
        try:
            await asyncio.wait([self.task])  # Unlike `await task`, this does not cancel the task with us.
        finally:
            self._progress.receivers.remove(progress)


class SingleFlight(Generic[T]):
    """Runs identical requests once. The first caller of a key starts the work, and later ones wait for it.

    The work is cancelled when its last caller leaves. With `outlives_callers`, it runs to its end instead,
    unless the owner of this object calls `abort`.
    """

    def __init__(self, *, outlives_callers: bool = False) -> None:
        self._outlives_callers = outlives_callers
        self._calls: dict[Hashable, _Call[T]] = {}

    async def run(
        self,
        key: Hashable,
        work: _Work[T],
        progress: Progress = no_progress,
        access: RequestAccess | None = None,
    ) -> T:
        """Run `work`, or wait for an identical call.

        `access` holds the limits that `work` runs under. If another session's limits make the shared call
        fail, this caller tries again under its own.
        """
        while True:
            call = self._join_or_start(key, work, access)
            try:
                return await self._wait_for(call, progress)
            except Error as error:
                # With domain lists, any failure may come from a redirect that this caller would not follow.
                has_domain_lists = access and access.domains
                is_about_limits = has_domain_lists or isinstance(error, BudgetSpent | DomainRefused)
                if call.access == access or not is_about_limits:
                    raise

    def is_running(self, key: Hashable) -> bool:
        return key in self._calls and not self._calls[key].task.done()

    async def wait(self, key: Hashable) -> None:
        """Wait until the work for `key` has ended, however it ends."""
        if call := self._calls.get(key):
            await asyncio.wait([call.task])

    def abort(self, key: Hashable, why: str) -> None:
        """Cancel the work for `key`. Its callers get `Unavailable`, with `why` as the message."""
        if call := self._calls.get(key):
            call.why_aborted = why
            call.task.cancel()

    def _join_or_start(self, key: Hashable, work: _Work[T], access: RequestAccess | None) -> _Call[T]:
        if self.is_running(key) and not self._calls[key].task.cancelling():
            return self._calls[key]

        def forget(task: asyncio.Task[T]) -> None:
            if self._calls.get(key) is call:
                del self._calls[key]
            if self._outlives_callers and not call.has_waiters:
                _log_failure(task)

        call = self._calls[key] = _Call(work, access)
        call.task.add_done_callback(forget)
        return call

    async def _wait_for(self, call: _Call[T], progress: Progress) -> T:
        try:
            await call.wait(progress)
        except BaseException:
            if not (call.has_waiters or self._outlives_callers):
                call.task.cancel()
                await asyncio.gather(call.task, return_exceptions=True)
            raise
        if call.task.cancelled():
            raise Unavailable(call.why_aborted)
        return call.task.result()


@dataclass(eq=False, slots=True)
class _Claim:
    amount: int
    granted: asyncio.Event = field(default_factory=asyncio.Event)


class FairSemaphore:
    """Shares a capacity among sessions, such as connections, workers or bytes.

    What becomes free goes to the waiting session that holds the least, and sessions that hold the same take
    turns. The last `reserve` of the capacity is only for sessions that hold nothing, so a session that has
    just arrived does not wait for a busy one.
    """

    def __init__(self, capacity: int, reserve: int = 0) -> None:
        self._capacity = capacity
        self._reserve = reserve
        self.in_use = 0
        self._held: Counter[str] = Counter()
        self._waiting: dict[str, deque[_Claim]] = {}  # In the order of their turns. No queue is empty.

    @property
    def waiting(self) -> int:
        return sum(map(len, self._waiting.values()))

    @asynccontextmanager
    async def hold(self, session: str, amount: int = 1) -> AsyncIterator[None]:
        await self.acquire(session, amount)
        try:
            yield
        finally:
            self.release(session, amount)

    async def acquire(self, session: str, amount: int = 1) -> None:
        """Wait for the session's turn. An amount above the capacity is granted when nothing else is held."""
        claim = _Claim(amount)
        self._waiting.setdefault(session, deque()).append(claim)
        self._grant()
        try:
            await claim.granted.wait()
        except BaseException:
            if claim.granted.is_set():
                self.release(session, amount)
            else:
                self._waiting[session].remove(claim)
                if not self._waiting[session]:
                    del self._waiting[session]
                self._grant()
            raise

    def release(self, session: str, amount: int = 1) -> None:
        self.in_use -= amount
        self._held[session] -= amount
        if not self._held[session]:
            del self._held[session]
        self._grant()

    def _grant(self) -> None:
        while self._waiting:
            session = min(self._waiting, key=self._held.__getitem__)
            claim = self._waiting[session][0]
            available = self._capacity - self.in_use - (self._reserve if session in self._held else 0)
            if claim.amount > available and self.in_use:
                return  # Nobody may overtake this claim, or a large one could wait for ever.
            queue = self._waiting.pop(session)
            queue.popleft()
            if queue:
                self._waiting[session] = queue
            self.in_use += claim.amount
            self._held[session] += claim.amount
            claim.granted.set()


class BackgroundTasks:
    """Owns tasks that no request waits for. It logs their failures, and `close` ends them all."""

    def __init__(self) -> None:
        self._tasks: set[asyncio.Task[Any]] = set()

    def start(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        task.add_done_callback(_log_failure)
        return task

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)


def _log_failure(task: asyncio.Task[Any]) -> None:
    if not task.cancelled() and (error := task.exception()):
        log.warning("%s", error, exc_info=None if isinstance(error, Error) else error)
