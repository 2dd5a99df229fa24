"""Merges identical requests in flight."""

import asyncio
from collections.abc import Callable, Coroutine, Hashable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from webporter.progress import Audience, Progress

T = TypeVar("T")


@dataclass
class _Flight(Generic[T]):
    task: asyncio.Task[T]
    audience: Audience


class Flights(Generic[T]):
    """The first caller of a key starts the work and later ones share it. It ends when the last one leaves."""

    def __init__(self) -> None:
        self._flights: dict[Hashable, _Flight[T]] = {}

    async def join(
        self, key: Hashable, work: Callable[[Progress], Coroutine[Any, Any, T]], progress: Progress
    ) -> T:
        flight = self._flights.get(key)
        if flight is None or flight.task.done():
            audience = Audience()
            flight = self._flights[key] = _Flight(asyncio.create_task(work(audience.tell)), audience)
        try:
            with flight.audience.joined(progress):
                return await asyncio.shield(flight.task)
        finally:
            if not flight.audience:
                if self._flights.get(key) is flight:
                    del self._flights[key]
                flight.task.cancel()
                await asyncio.gather(flight.task, return_exceptions=True)
