"""Work for many clients at once, and what it costs."""

import asyncio
import time
from collections.abc import Awaitable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

from harness import processes
from harness.report import Failed, number
from harness.tools import Answer, Read, Tool

T = TypeVar("T")

_PROBE_PAUSE = 0.02


@dataclass
class Meter:
    """Adds up the time of a tool's turns, and the CPU time of each process in them."""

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

    def per(self, count: int) -> str:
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


async def together(work: Iterable[Awaitable[T]]) -> list[T]:
    """Nothing is left running when a failure is raised."""
    results = []
    for outcome in await asyncio.gather(*work, return_exceptions=True):
        if isinstance(outcome, BaseException):
            raise outcome
        results.append(outcome)
    return results


async def clients(tool: Tool, count: int) -> list[Read]:
    return [await tool.client() for _ in range(count)]


async def share(readers: Sequence[Read], urls: Iterable[str]) -> dict[str, Answer | Failed]:
    """Each client takes the next URL when it has its answer."""
    outcomes: dict[str, Answer | Failed] = {}
    queue = iter(urls)

    async def work(read: Read) -> None:
        for url in queue:
            try:
                outcomes[url] = await read(url)
            except Failed as failure:
                outcomes[url] = failure

    await together(map(work, readers))
    return outcomes


async def read_again(read: Read, url: str, content: str) -> float:
    """The seconds that it took to get the same content from the cache."""
    began = time.perf_counter()
    if await read(url) != Answer(content, is_cached=True):
        raise Failed(f"{url} did not come from the cache as it was first read")
    return time.perf_counter() - began


async def repeat(readers: Sequence[Read], contents: Mapping[str, str], seconds: float) -> int:
    """How many cached reads they make in that time, each going round its own share of the URLs."""
    end = time.perf_counter() + seconds

    async def work(read: Read, urls: Sequence[str]) -> int:
        count = 0
        while time.perf_counter() < end:
            url = urls[count % len(urls)]
            await read_again(read, url, contents[url])
            count += 1
        return count

    shares = (list(contents)[place :: len(readers)] for place in range(len(readers)))
    return sum(await together(map(work, readers, shares)))


async def probe(read: Read, url: str, content: str, during: asyncio.Future[T]) -> list[float]:
    """The times of one bystander's cached reads."""
    times = []
    while not during.done():
        times.append(await read_again(read, url, content))
        await asyncio.wait([during], timeout=_PROBE_PAUSE)
    return times
