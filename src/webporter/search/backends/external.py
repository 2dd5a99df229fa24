"""The backend that searches through SearXNG instances that someone else runs."""

import asyncio
import math
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress

from webporter.concurrency import Progress
from webporter.container.leases import Leases
from webporter.errors import SearchFailed
from webporter.search.backends.base import BackendStatus, Instance, Throttled
from webporter.search.backends.searxng import SearxngClient, throttled_error, without_credentials
from webporter.search.engines import Catalogue
from webporter.search.replies import Reply

_HEALTH_CHECK_SECONDS = 2
_COOL_DOWN_SECONDS = 60


class ExternalBackend:
    """Offers the instances of the searxng_url setting, in that order."""

    name = "external"
    supervisor = None

    def __init__(self, urls: Sequence[str], client: SearxngClient) -> None:
        self.client = client
        self.leases = Leases()
        self._instances = [_ExternalInstance(url, client) for url in urls]

    def urls(self) -> Sequence[str]:
        return [instance.name for instance in self._instances]

    async def status(self) -> BackendStatus:
        """Report the first instance that answers, or else the first of the list."""
        healthy = await asyncio.gather(*(instance.is_healthy() for instance in self._instances))
        url = self.urls()[healthy.index(True) if any(healthy) else 0]
        return BackendStatus(backend=self.name, searxng_running=any(healthy), url=url, docker_available=None)

    @asynccontextmanager
    async def connect(self, session: str, progress: Progress) -> AsyncIterator[Sequence[Instance]]:
        with self.leases.holding(session):
            yield self._instances


class _ExternalInstance:
    """One instance, which remembers its recent failures."""

    detects_blocks = True

    def __init__(self, url: str, client: SearxngClient) -> None:
        self.name = without_credentials(url)
        self._url = url
        self._client = client
        self._cools_until = -math.inf  # Until then it is tried last.
        self._throttled_until = -math.inf  # Until then it is not asked at all.

    @property
    def is_cooling_down(self) -> bool:
        return asyncio.get_running_loop().time() < self._cools_until

    async def catalogue(self) -> Catalogue:
        with self._backing_off():
            return await self._client.catalogue(self._url)

    async def search(self, form: Mapping[str, str]) -> Reply:
        with self._backing_off():
            return await self._client.search(self._url, form)

    async def is_healthy(self) -> bool:
        with suppress(TimeoutError):
            async with asyncio.timeout(_HEALTH_CHECK_SECONDS):
                return await self._client.is_healthy(self._url)
        return False

    @contextmanager
    def _backing_off(self) -> Iterator[None]:
        """Raise Throttled while the instance wants a pause, and remember a failure in the block."""
        now = asyncio.get_running_loop().time
        if (seconds_left := self._throttled_until - now()) > 0:
            raise throttled_error(self._url, seconds_left)
        try:
            yield
        except Throttled as error:
            self._throttled_until = now() + error.seconds
            self._cools_until = now() + (_COOL_DOWN_SECONDS if error.is_guess else error.seconds)
            raise
        except SearchFailed as error:
            if error.details.get("status") != 400:  # A 400 is the fault of the search.
                self._cools_until = now() + _COOL_DOWN_SECONDS
            raise
