"""Runs the blocking calls of `DockerClient` in threads, off the event loop."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

from webporter.concurrency import Progress
from webporter.errors import Unavailable

if TYPE_CHECKING:
    from webporter.container.docker import DockerClient

T = TypeVar("T")


class AsyncDocker:
    """Imports Docker's SDK at the first call, in that call's thread, because the import is slow."""

    def __init__(self, instance: str) -> None:
        self._instance = instance
        self._change_thread = ThreadPoolExecutor(1, "docker-change")

    async def change(self, operation: Callable[["DockerClient"], T]) -> T:
        """Run a start or a stop. The SDK's own timeout bounds each of its requests.

        Changes run one at a time, so a stop waits for a start even if that start's caller has given up.
        """
        return await asyncio.wrap_future(self._change_thread.submit(lambda: operation(self._client)))

    async def call(self, operation: Callable[["DockerClient"], T], seconds: float | None = 10) -> T:
        """Run any other operation, and raise Unavailable if it takes longer than `seconds`."""
        future: Future[T] = Future()
        future.set_running_or_notify_cancel()

        def run() -> None:
            try:
                future.set_result(operation(self._client))
            except Exception as error:
                future.set_exception(error)

        # A daemon thread, because a pull or a wait cannot be interrupted and must not delay the exit.
        threading.Thread(target=run, name="docker-call", daemon=True).start()
        try:
            # In Python 3.11, wait_for would lose a cancellation that arrives together with the result.
            async with asyncio.timeout(seconds):
                return await asyncio.wrap_future(future)
        except TimeoutError as error:
            message = f"Docker gave no answer in {seconds:g} s; check it with `docker info`"
            raise Unavailable(message) from error

    async def pull(self, image: str, setting: str, progress: Progress, seconds: float) -> None:
        """Pull the image that `setting` names. `progress` is called on the event loop."""
        loop = asyncio.get_running_loop()

        def report(message: str) -> None:
            loop.call_soon_threadsafe(progress, message)

        await self.call(lambda docker: docker.pull(image, report, setting), seconds)

    @cached_property
    def _client(self) -> "DockerClient":
        from webporter.container.docker import DockerClient

        return DockerClient(self._instance)
