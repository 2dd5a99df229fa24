"""The capacity that all clients share: a few slots, one rate, and a bounded line in order of arrival."""

import asyncio
import math
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from webporter.errors import Busy
from webporter.progress import Progress

_LONGEST_LINE = 1000


class Gate:
    def __init__(self, *, slots: int, per_minute: float, burst: int, timeout: float) -> None:
        self._slots = asyncio.Semaphore(slots)
        self._head_of_line = asyncio.Lock()
        self._interval = 60 / per_minute if per_minute else 0
        self._credit = self._interval * (burst - 1)
        self._timeout = timeout
        self._paid_until = float("-inf")  # When the searches so far would have ended at the steady rate.
        self.waiting = 0
        self.running = 0

    @asynccontextmanager
    async def slot(self, progress: Progress) -> AsyncIterator[None]:
        if self.waiting >= _LONGEST_LINE:
            raise Busy(f"{self.waiting} searches are waiting already; try again later")
        if self.waiting or self._slots.locked():
            progress(f"waiting to search, with {self.waiting + self.running} ahead")
        elif (delay := self._delay()) > 0:
            progress(f"waiting {math.ceil(delay)} s to search, to keep to the search_rate setting")
        self.waiting += 1
        try:
            async with asyncio.timeout(self._timeout), self._head_of_line:
                await asyncio.sleep(self._delay())
                await self._slots.acquire()
        except TimeoutError as error:
            raise Busy(
                f"no turn to search came in {self._timeout:g} s; try again, or raise the search_rate setting"
            ) from error
        finally:
            self.waiting -= 1
        self._paid_until = max(self._paid_until, asyncio.get_running_loop().time()) + self._interval
        self.running += 1
        try:
            yield
        finally:
            self.running -= 1
            self._slots.release()

    def _delay(self) -> float:
        return self._paid_until - self._credit - asyncio.get_running_loop().time()
