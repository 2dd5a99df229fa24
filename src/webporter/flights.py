"""Merges identical requests in flight."""

import asyncio
from collections.abc import Callable, Coroutine, Hashable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from webporter.errors import BudgetSpent, DomainRefused, Error
from webporter.permit import Permit
from webporter.progress import Audience, Progress

T = TypeVar("T")


@dataclass
class _Flight(Generic[T]):
    task: asyncio.Task[T]
    audience: Audience
    permit: Permit | None


class Flights(Generic[T]):
    """The first caller of a key starts the work and later ones share it. It ends when the last one leaves."""

    def __init__(self) -> None:
        self._flights: dict[Hashable, _Flight[T]] = {}

    async def join(
        self,
        key: Hashable,
        work: Callable[[Progress], Coroutine[Any, Any, T]],
        progress: Progress,
        permit: Permit | None = None,
    ) -> T:
        """`permit` is the one that `work` runs under. What another's refuses, this caller tries itself."""
        while True:
            flight = self._flights.get(key)
            if flight is None or flight.task.done():
                audience = Audience()
                task = asyncio.create_task(work(audience.tell))
                flight = self._flights[key] = _Flight(task, audience, permit)
            try:
                return await self._ride(key, flight, progress)
            except Error as error:
                # With domain lists, any failure may have come from a hop that was not this caller's to take.
                is_personal = isinstance(error, BudgetSpent | DomainRefused) or (permit and permit.domains)
                if flight.permit == permit or not is_personal:
                    raise

    async def _ride(self, key: Hashable, flight: _Flight[T], progress: Progress) -> T:
        try:
            with flight.audience.joined(progress):
                return await asyncio.shield(flight.task)
        finally:
            if not flight.audience:
                if self._flights.get(key) is flight:
                    del self._flights[key]
                flight.task.cancel()
                await asyncio.gather(flight.task, return_exceptions=True)
