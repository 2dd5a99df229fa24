"""The backend that searches through the daemon's own SearXNG container."""

from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from typing import TypeVar

from webporter.concurrency import Progress
from webporter.container.leases import Lease
from webporter.container.supervisor import Supervisor
from webporter.errors import Unavailable
from webporter.search.backends.base import BackendStatus, Instance
from webporter.search.backends.searxng import SearxngClient, TimedOut, Unreachable
from webporter.search.engines import Catalogue
from webporter.search.replies import Reply

T = TypeVar("T")


class ManagedBackend:
    """Offers one instance, the container, which runs while a search is connected to it."""

    name = "container"

    def __init__(self, supervisor: Supervisor, client: SearxngClient) -> None:
        self.supervisor = supervisor
        self.client = client
        self.leases = supervisor.leases

    def urls(self) -> Sequence[str]:
        return self.supervisor.endpoint.urls

    async def status(self) -> BackendStatus:
        running, has_docker = None, False
        with suppress(Unavailable):
            running, has_docker = await self.supervisor.find(), True
        url = running.url if running else None
        return BackendStatus(
            backend=self.name, searxng_running=bool(url), url=url, docker_available=has_docker
        )

    @asynccontextmanager
    async def connect(self, session: str, progress: Progress) -> AsyncIterator[Sequence[Instance]]:
        lease = await self.supervisor.acquire(session, "search", progress)
        try:
            yield [_ContainerInstance(self.supervisor, self.client, lease, progress)]
        finally:
            self.leases.release(lease.id)


@dataclass
class _ContainerInstance:
    """The container, as the holder of one lease uses it. Its URL may change with each restart."""

    supervisor: Supervisor
    client: SearxngClient
    lease: Lease
    progress: Progress

    name = ManagedBackend.name
    detects_blocks = True
    is_cooling_down = False

    async def catalogue(self) -> Catalogue:
        return await self._send(self.client.catalogue)

    async def search(self, form: Mapping[str, str]) -> Reply:
        return await self._send(lambda url: self.client.search(url, form))

    async def _send(self, request: Callable[[str], Awaitable[T]]) -> T:
        """Send a request to the container's URL, and once more if the container had gone."""
        try:
            return await request(await self.supervisor.url_for(self.lease, self.progress))
        except TimedOut:
            self.supervisor.mark_unhealthy()  # If it hangs, it is replaced for the next search.
            raise
        except Unreachable:
            self.supervisor.mark_unhealthy()  # It crashed, or an update replaced it.
        return await request(await self.supervisor.url_for(self.lease, self.progress))
