"""Fetches for crawls, which are held to stricter rules than a single read is."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace

import msgspec
from cachetools import LRUCache

from webporter.access import RequestAccess
from webporter.errors import HttpStatus, RobotsDisallowed
from webporter.extract import site_indexes
from webporter.extract.document import Options
from webporter.net import urls
from webporter.net.client import GuardedClient, Request
from webporter.net.robots import RobotsTxt
from webporter.net.urls import Url
from webporter.read.body_memory import BodyMemory
from webporter.read.cache import ANY_AGE, PageCache, PageRequest, read_deadline
from webporter.read.memory_cache import CachedPage
from webporter.read.sources import may_use_api
from webporter.read.sources.base import DEFAULT_VARIANT, HTML_VARIANT, Rendering
from webporter.store.pages import Snapshot

_OPTIONS = Options(all_links=True)  # A crawl finds most pages in the menus.
_MOST_ORIGINS = 1024
_LONGEST_DELAY = 60  # A longer Crawl-delay is shortened to this.

NewAccess = Callable[[str], RequestAccess]  # Given a URL, returns the limits for one read of it.


@dataclass(slots=True)
class _Origin:
    slots: asyncio.Semaphore
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    last_request: float = float("-inf")


class Fetcher:
    """All crawls together use at most half of an origin's slots, and keep to its Crawl-delay."""

    def __init__(self, client: GuardedClient, cache: PageCache, host_concurrency: int) -> None:
        self.client = client
        self.cache = cache
        self._concurrency = max(1, host_concurrency // 2)
        self._origins: LRUCache[str, _Origin] = LRUCache(_MOST_ORIGINS)
        self._body_memory = BodyMemory()

    async def page(self, url: Url, access: RequestAccess, max_age: float, route: str = "") -> CachedPage:
        """Read a page as `read` would. One that is stored and fresh needs no turn."""
        self.client.check(url, access)
        request = PageRequest(url, _OPTIONS, access, max_age, _variant(url), Rendering(route=route))
        robots = self._known_robots_txt(url)
        if robots and not (robots.is_unavailable or _delay(robots)):
            async with self._origin(url).slots:  # The cache applies the other rules, if it fetches at all.
                return await self._get(request)
        own_request = msgspec.structs.replace(request, access=_seeing_own_pages(access))
        stored = await self.cache.latest_snapshot(own_request)
        if stored and request.accepts(stored):
            return await self._get(request)
        async with self._turn(url, access):
            return await self._get(request)

    async def stored(self, url: Url, access: RequestAccess) -> CachedPage | None:
        """Return the latest stored version of a page, however old. This needs no network."""
        request = PageRequest(url, _OPTIONS, _seeing_own_pages(access), ANY_AGE, _variant(url))
        return await self._get(request) if await self.cache.latest_snapshot(request) else None

    async def with_links(self, snapshot: Snapshot, access: RequestAccess) -> CachedPage | None:
        """Return a version that has been read, with its links' URLs in its text. This needs no network."""
        url = urls.parse(snapshot.url)
        request = PageRequest(url, Options(links=True), _seeing_own_pages(access), ANY_AGE)
        async with read_deadline(self.cache.timeout, url):
            return await self.cache.get_snapshot(request, snapshot.id)

    async def index_file(self, url: Url, access: RequestAccess) -> tuple[str, bytes]:
        """Return the final URL and the body of a published index. It is not stored, so it is never a hit."""
        async with self._turn(url, access), read_deadline(self.cache.timeout, url) as deadline:
            with self._body_memory.reservation(access.session) as memory:
                async with self.client.get(Request(url, access, deadline)) as (last, response):
                    if response.status != 200:
                        raise HttpStatus(f"{url.origin} answered {response.status}", status=response.status)
                    return last.url.href, await memory.read_body(response, site_indexes.LARGEST_FILE)

    async def robots_txt(self, url: Url, access: RequestAccess) -> RobotsTxt:
        """Return the origin's robots.txt. RFC 9309 forbids a crawl while that file cannot be had."""
        async with read_deadline(self.cache.timeout, url) as deadline:
            robots = await self.client.robots_txt(Request(url, access, deadline))
        if robots.is_unavailable:
            raise RobotsDisallowed(
                f"{url.origin} failed to send its robots.txt, so it may not be crawled now; try again in ten "
                "minutes, or read single pages",
                is_temporary=True,
            )
        return robots

    async def _get(self, request: PageRequest) -> CachedPage:
        async with read_deadline(self.cache.timeout, request.url):
            return await self.cache.get_from_file(request) or await self.cache.get(request)

    @asynccontextmanager
    async def _turn(self, url: Url, access: RequestAccess) -> AsyncIterator[None]:
        """Charge the budget, and wait until a crawl may send a request to the URL's origin."""
        await access.charge()
        origin = self._origin(url)
        async with origin.slots:
            if delay := _delay(await self.robots_txt(url, access)):
                async with origin.turn:
                    await asyncio.sleep(origin.last_request + delay - time.monotonic())
                    origin.last_request = time.monotonic()
            yield

    def _origin(self, url: Url) -> _Origin:
        if url.origin not in self._origins:
            self._origins[url.origin] = _Origin(asyncio.Semaphore(self._concurrency))
        return self._origins[url.origin]

    def _known_robots_txt(self, url: Url) -> RobotsTxt | None:
        cache = self.client.robots_cache
        return cache.by_origin.get(url.origin) if cache else None


def _delay(robots: RobotsTxt) -> float:
    return min(robots.rules.crawl_delay("*") or 0, _LONGEST_DELAY) if robots.rules else 0


def _variant(url: Url) -> str:
    """A crawl takes the page itself, since it would soon spend an API's quota, which all clients share."""
    return HTML_VARIANT if may_use_api(url) else DEFAULT_VARIANT


def _seeing_own_pages(access: RequestAccess) -> RequestAccess:
    """A crawl looks only in its session's own part of the cache, so it may see whatever it finds there."""
    return replace(access, may_see_snapshot=lambda _: True)
