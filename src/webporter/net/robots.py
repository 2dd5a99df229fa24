"""Parses robots.txt files, and keeps them in memory."""

import asyncio
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass

from cachetools import TLRUCache
from msgspec import Struct
from protego import Protego

from webporter.access import Domain
from webporter.net.urls import Url

LARGEST_FILE = 8 << 20
_PARSED_BYTES = 512 << 10  # RFC 9309 asks for at least 500 KiB.
_CACHE_BYTES = 4 << 20  # This counts the files' text. Parsed, they take about twenty times as much.
_ENTRY_BYTES = 1024
_RETRY_SECONDS = 600  # A file that could not be fetched is asked for again after this long.
_TIMER_STEPS = 20


class RobotsTxt(Struct, frozen=True):
    """The rules of one robots.txt for our user agent, and the sitemaps that it lists."""

    rules: Protego | None = None
    sitemaps: tuple[str, ...] = ()
    size: int = 0
    is_unavailable: bool = False

    async def allows(self, url: Url) -> bool:
        # A large file has thousands of patterns to try.
        return self.rules is None or await asyncio.to_thread(self.rules.can_fetch, url.href, "*")


def parse(body: bytes, user_agent: str) -> RobotsTxt:
    if len(body) > _PARSED_BYTES:
        # Cut at a line's end, because half a rule would forbid more than the whole one.
        body = body[:_PARSED_BYTES].rpartition(b"\n")[0]
    rules, sitemaps = _select_lines(body, _product_token(user_agent))
    try:
        parsed = Protego.parse("\n".join(["User-agent: *", *rules])) if rules else None
    except ValueError:  # Protego hands the rules to urllib, which rejects some.
        parsed = None
    return RobotsTxt(parsed, tuple(sitemaps), len(body))


def _select_lines(body: bytes, agent: str) -> tuple[list[str], list[str]]:
    """Return the rules of the groups that name `agent`, or else of those for everyone, and the sitemaps.

    Given the whole file, Protego would copy each rule for every agent of its group, and a small file could
    take gigabytes.
    """
    rules: dict[str, list[str]] = {}
    sitemaps = []
    group_agents: set[str] = set()
    group_has_rules = False
    for line in body.decode("utf-8-sig", errors="replace").splitlines():
        field, colon, value = line.partition("#")[0].partition(":")
        if not colon:
            continue
        if "sitemap" in field.lower():
            sitemaps.append(value.strip())
        elif "agent" in field.lower():
            if group_has_rules:
                group_agents, group_has_rules = set(), False
            if (name := _product_token(value)) in (agent, "*"):
                group_agents.add(name)
                rules.setdefault(name, [])
        else:
            group_has_rules = True
            for name in group_agents:
                rules[name].append(line)
    return rules.get(agent, rules.get("*", [])), list(filter(None, sitemaps))


def _product_token(user_agent: str) -> str:
    return user_agent.partition("/")[0].strip().lower()


class FetchTimer:
    """Limits the time that a site takes to send its robots.txt, without counting the time that we take.

    It runs only between `start` and `stop`. It counts in short steps, and a step that a busy event loop has
    delayed counts no more than any other.
    """

    def __init__(self, seconds: float) -> None:
        self.has_started = False
        self._step_seconds = seconds / _TIMER_STEPS
        self._steps_left = _TIMER_STEPS
        self._next_step: asyncio.TimerHandle | None = None
        self._timeout: asyncio.Timeout | None = None

    @asynccontextmanager
    async def enforced(self) -> AsyncIterator[None]:
        """Interrupt the block with `TimeoutError` when the time is used up."""
        async with asyncio.timeout(None) as self._timeout:
            try:
                yield
            finally:
                self.stop()
                self._timeout = None  # It holds the task, and a pooled connection may hold this timer.

    def start(self) -> None:
        self.stop()
        self.has_started = True
        self._next_step = asyncio.get_running_loop().call_later(self._step_seconds, self._count_step)

    def stop(self) -> None:
        if self._next_step:
            self._next_step.cancel()

    def _count_step(self) -> None:
        self._steps_left -= 1
        if self._steps_left:
            self.start()
        elif self._timeout:
            self._timeout.reschedule(asyncio.get_running_loop().time())


@dataclass(kw_only=True)
class RobotsCache:
    """The robots.txt of each origin that was read lately, and the settings that apply to these files."""

    user_agent: str
    exempt: Sequence[Domain]  # The robots.txt of these domains is not consulted.
    ttl: float
    fetch_timeout: float

    def __post_init__(self) -> None:
        retry = min(self.ttl, _RETRY_SECONDS)
        self.by_origin: TLRUCache[str, RobotsTxt] = TLRUCache(
            _CACHE_BYTES,
            ttu=lambda _, file, now: now + (retry if file.is_unavailable else self.ttl),
            timer=time.monotonic,
            getsizeof=lambda file: _ENTRY_BYTES + file.size,
        )

    async def add(self, origin: str, body: bytes | None) -> RobotsTxt:
        """Parse and keep a file. `body` is empty if the site has none, and None if it failed to send it."""
        if body:
            file = await asyncio.to_thread(parse, body, self.user_agent)
        else:
            file = RobotsTxt(is_unavailable=body is None)
        self.by_origin[origin] = file
        return file
