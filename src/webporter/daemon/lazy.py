"""Builds a part of the daemon at its first use, so that the daemon starts sooner and stays smaller."""

import asyncio
from importlib import import_module
from typing import Generic, TypeVar

from webporter.concurrency import Progress, SingleFlight

T = TypeVar("T")


class Lazy(Generic[T]):
    """The result of `await module.start(*arguments)`. A thread imports the module, off the event loop."""

    def __init__(self, module: str, *arguments: object) -> None:
        self._module = module
        self._arguments = arguments
        self._part: T | None = None
        self._loading: SingleFlight[T] = SingleFlight()

    async def get(self) -> T:
        """Return the part. Callers that come while it loads share that work. A failure is not kept."""
        return await self._loading.run(self._module, self._load) if self._part is None else self._part

    async def _load(self, progress: Progress) -> T:
        module = await asyncio.to_thread(import_module, self._module)
        part: T = await module.start(*self._arguments)
        self._part = part
        return part
