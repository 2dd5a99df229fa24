"""Runs reads from many clients at once, and measures the time and CPU that they take."""

import asyncio
import time
from collections.abc import Awaitable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import cycle
from typing import TypeVar

from harness import processes
from harness.report import Failed, number
from harness.tools import Answer, Read, Tool

T = TypeVar("T")

_PROBE_PAUSE = 0.02


@dataclass
class Meter:
    """Adds up the elapsed time and each process's CPU time over all of a tool's `running` blocks."""

    tool: Tool
    seconds: float = 0
    server: float = 0
    workers: float = 0
    harness: float = 0

    @contextmanager
    def running(self) -> Iterator[None]:
        self._add(-1)
        yield
        self._add(1)

    def describe_cpu(self, count: int) -> str:
        """Describe the CPU time per read, given that `count` reads were made."""
        server, workers, harness = (
            number(s / count * 1000) for s in (self.server, self.workers, self.harness)
        )
        return f"CPU ms for each: server {server}, its workers {workers}, clients and site {harness}"

    def _add(self, sign: int) -> None:
        server, *workers = self.tool.pids()
        self.server += sign * processes.cpu_seconds([server])
        self.workers += sign * processes.cpu_seconds(workers)
        self.harness += sign * time.process_time()
        self.seconds += sign * time.perf_counter()


async def gather_all(work: Iterable[Awaitable[T]]) -> list[T]:
    """Await all the work concurrently. Raise the first failure only after everything has finished."""
    results = []
    for outcome in await asyncio.gather(*work, return_exceptions=True):
        if isinstance(outcome, BaseException):
            raise outcome
        results.append(outcome)
    return results


async def clients(tool: Tool, count: int) -> list[Read]:
    return [await tool.client() for _ in range(count)]


async def read_all(readers: Sequence[Read], urls: Iterable[str]) -> dict[str, Answer | Failed]:
    """Read each URL once, and return its answer or failure. A free client takes the next URL."""
    outcomes: dict[str, Answer | Failed] = {}
    queue = iter(urls)

    async def work(read: Read) -> None:
        for url in queue:
            try:
                outcomes[url] = await read(url)
            except Failed as failure:
                outcomes[url] = failure

    await gather_all(map(work, readers))
    return outcomes


async def read_again(read: Read, url: str, content: str) -> float:
    """Return the seconds that a repeated read takes. Raise Failed unless the cache returns `content`."""
    began = time.perf_counter()
    if await read(url) != Answer(content, is_cached=True):
        raise Failed(f"{url} did not come from the cache as it was first read")
    return time.perf_counter() - began


class CachedReaders:
    """Clients that each cycle through their own share of the cached pages in `contents`.

    They go on where they stopped. Starting over would read some pages twice in a short time, and webporter
    would then keep those in memory.
    """

    def __init__(self, readers: Sequence[Read], contents: Mapping[str, str]) -> None:
        self._readers = readers
        self._shares = [cycle(list(contents.items())[n :: len(readers)]) for n in range(len(readers))]

    async def count_reads(self, seconds: float) -> int:
        """Return how many reads the clients make in `seconds`."""
        end = time.perf_counter() + seconds

        async def work(read: Read, pages: Iterator[tuple[str, str]]) -> int:
            count = 0
            while time.perf_counter() < end:
                await read_again(read, *next(pages))
                count += 1
            return count

        return sum(await gather_all(map(work, self._readers, self._shares)))


async def time_cached_reads(read: Read, url: str, content: str, during: asyncio.Future[T]) -> list[float]:
    """Repeat a cached read until `during` is done, and return the seconds that each read took."""
    times = []
    while not during.done():
        times.append(await read_again(read, url, content))
        await asyncio.wait([during], timeout=_PROBE_PAUSE)
    return times
