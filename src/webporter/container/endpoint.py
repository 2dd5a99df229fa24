"""Remembers where the container answers, so that the guard can refuse it even if Docker cannot be asked."""

import asyncio
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import msgspec

from webporter.container.spec import RunningContainer


class Endpoint:
    """The container's URLs, with a copy in a file for the next daemon.

    The file holds an empty list if the container is stopped, and is missing if its state is unknown.
    """

    def __init__(self, path: str) -> None:
        self.urls: Sequence[str] = ()
        self._path = Path(path)
        self._thread = ThreadPoolExecutor(1, "endpoint")  # One thread keeps the writes in order.

    async def load(self) -> bool:
        """Read the file, and return whether it says that the container is stopped."""
        with suppress(OSError, ValueError):
            self.urls = msgspec.json.decode(await asyncio.to_thread(self._path.read_bytes), type=list[str])
            return not self.urls
        return False

    async def set(self, running: RunningContainer | None) -> None:
        self.urls = (running.url, *running.inner_urls) if running else ()
        encoded = msgspec.json.encode(self.urls)
        with suppress(OSError):  # The next daemon then asks Docker.
            await asyncio.wrap_future(self._thread.submit(self._path.write_bytes, encoded))

    async def expect_change(self) -> None:
        """Delete the file before a start, since the daemon may die before it learns the new URLs."""
        with suppress(OSError):
            await asyncio.wrap_future(self._thread.submit(self._path.unlink))
