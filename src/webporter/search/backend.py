"""Where searches go, and the plainest case: instances that someone else runs."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar

from webporter.errors import EnginesBlocked, Error, InvalidParams, SearchFailed, Unavailable
from webporter.progress import Progress
from webporter.search.leases import Kind, Lease, Leases
from webporter.search.searxng import shown

T = TypeVar("T")

_PROBE_SECONDS = 2


class Backend(ABC):
    name: str
    leases: Leases

    @abstractmethod
    def urls(self) -> Sequence[str]:
        """Every URL that SearXNG answers at just now."""

    @abstractmethod
    async def lease(self, holder: str, kind: Kind, progress: Progress, owner: object = None) -> Lease:
        """Return once SearXNG can be asked. It stays so until the lease is released."""

    @abstractmethod
    async def ask(self, question: Callable[[str], Awaitable[T]], lease: Lease, progress: Progress) -> T:
        """Put a question to an instance, given its URL."""

    @abstractmethod
    async def status(self) -> dict[str, object]: ...

    @abstractmethod
    async def up(self, holder: str, progress: Progress) -> dict[str, object]: ...

    @abstractmethod
    async def stop(self, force: bool, owner: object = None) -> dict[str, object]: ...

    @abstractmethod
    async def logs(self, tail: int) -> str: ...

    @abstractmethod
    async def update(self, progress: Progress) -> dict[str, object]: ...

    def open(self) -> None:  # noqa: B027
        """The daemon has started."""

    async def close(self) -> None:  # noqa: B027
        """The daemon is ending."""


class External(Backend):
    name = "external"

    def __init__(self, instances: Sequence[str], is_healthy: Callable[[str], Awaitable[bool]]) -> None:
        self._instances = instances
        self._is_healthy = is_healthy
        self.leases = Leases(on_last_release=lambda: None)

    def urls(self) -> Sequence[str]:
        return [shown(instance) for instance in self._instances]

    async def lease(self, holder: str, kind: Kind, progress: Progress, owner: object = None) -> Lease:
        return self.leases.acquire(holder, kind, owner)

    async def ask(self, question: Callable[[str], Awaitable[T]], lease: Lease, progress: Progress) -> T:
        failures: dict[str, Error] = {}
        for instance in self._instances:
            if failures:
                progress(f"trying the next instance, {shown(instance)}")
            try:
                return await question(instance)
            except (SearchFailed, EnginesBlocked, InvalidParams) as error:  # The next may have the engine.
                if len(self._instances) == 1:
                    raise
                failures[shown(instance)] = error
        # The search itself is at fault only if every instance says so.
        chief = min(failures.values(), key=lambda error: isinstance(error, InvalidParams))
        causes = "".join(f"\n{url}: {error}" for url, error in failures.items())
        raise type(chief)(f"every instance failed:{causes}", **chief.details) from chief

    async def status(self) -> dict[str, object]:
        health = await asyncio.gather(*map(self._answers, self._instances))
        return {
            "backend": self.name,
            "searxng_running": any(health),
            "url": self.urls()[health.index(True) if any(health) else 0],
            "docker_available": None,
        }

    async def up(self, holder: str, progress: Progress) -> dict[str, object]:
        return {"backend": self.name, "url": self.urls()[0]}

    async def stop(self, force: bool, owner: object = None) -> dict[str, object]:
        return {"stopped": False, "leases": []}

    async def logs(self, tail: int) -> str:
        raise self._no_container()

    async def update(self, progress: Progress) -> dict[str, object]:
        raise self._no_container()

    async def _answers(self, instance: str) -> bool:
        try:
            async with asyncio.timeout(_PROBE_SECONDS):
                return await self._is_healthy(instance)
        except TimeoutError:
            return False

    def _no_container(self) -> Unavailable:
        return Unavailable(
            f"there is no container: searches go to {self.urls()[0]}. Unset searxng_url to have one"
        )
