"""Keeps the SearXNG container running for as long as anyone holds a lease on it."""

import asyncio
import logging
import os
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from webporter.concurrency import BackgroundTasks, Progress, SingleFlight, no_progress
from webporter.container.async_docker import AsyncDocker
from webporter.container.endpoint import Endpoint
from webporter.container.leases import Lease, LeaseKind, Leases
from webporter.container.spec import ContainerConfig, ContainerSpec, RunningContainer
from webporter.errors import Unavailable
from webporter.results import ImageUpdate, StopOutcome

log = logging.getLogger(__name__)

PULL_SECONDS = 1800
_RETRY_START_SECONDS = 60  # After a failed pull or start, `prepare` waits this long before it tries again.
_RESTART_DELAYS = (0.2, 2, 10)
_CRASH_WINDOW_SECONDS = 300
# Under Podman, or Docker's live-restore, a container runs on while its runtime cannot be reached.
_STOP_RETRY_DELAYS = (10, 60, 600)


@dataclass
class Supervisor:
    """Starts the container for the first lease, restarts it after a crash, and stops it when it is idle."""

    docker: AsyncDocker
    config: ContainerConfig
    is_healthy: Callable[[str], Awaitable[bool]]  # Returns whether SearXNG answers at a URL.
    startup_timeout: float
    idle_timeout: float  # With 0, an idle container is never stopped.

    def __post_init__(self) -> None:
        self.leases = Leases(on_last_release=self._on_idle)
        self.running: RunningContainer | None = None  # As last seen. `find` asks Docker instead.
        self.endpoint = Endpoint(os.path.join(os.path.dirname(self.config.secret_file), "endpoint.json"))
        self.obstacle: str | None = None  # Why the container is not ready: a first pull, or a failed start.
        self._retry_at = 0.0
        self._tasks = BackgroundTasks()
        self._starts: SingleFlight[str] = SingleFlight(outlives_callers=True)
        # A pull, and the wait for a container's exit. Each holds a thread and cannot be interrupted.
        self._long_calls: SingleFlight[None] = SingleFlight(outlives_callers=True)
        self._transition = asyncio.Lock()  # Held while the container is started, adopted or stopped.
        self._crash_watcher: asyncio.Task[None] | None = None  # Set while the container counts as healthy.
        self._crash_times: list[float] = []
        self._idle_timer: asyncio.TimerHandle | None = None
        self._is_stop_pending = False  # A stop was asked for, and waits for the last lease.

    async def open(self) -> None:
        """Take over a container that an earlier daemon left running.

        If there may be one, wait for Docker's answer, so that the guard knows its URLs from the first read.
        If not, leave Docker alone: its SDK is large, and a daemon that only reads never needs it.
        """
        is_stopped = await self.endpoint.load()
        # No container starts without these files.
        if not is_stopped and any(map(os.path.exists, (self.config.secret_file, self.config.settings_file))):
            await self._adopt()

    async def close(self) -> None:
        """End all background work, and stop the container."""
        self._cancel_idle_timer()
        await self._tasks.close()
        running = self.running
        with suppress(Unavailable):
            # Docker is asked too, because an adoption or a stop may have been cancelled halfway.
            if running or self._starts.is_running("start") or await self.find():
                await self._stop_now()
        await self._starts.wait("start")
        for key in ("pull", running):
            self._long_calls.abort(key, "the daemon is shutting down; try again")
            await self._long_calls.wait(key)

    # Using the container

    async def prepare(self) -> bool:
        """Return whether a search should wait for the container. If not, `obstacle` says why.

        It should not wait for a pull, nor for a start after one has failed. Those run in the background.
        """
        if self.running and self._crash_watcher:
            return True
        if not self.obstacle:
            try:
                if await self.image_id() is not None:
                    return True
                self.obstacle = f"{self.config.image} is being pulled, and is used as soon as it is here"
            except Unavailable as error:
                self._record_failure(error)
        if asyncio.get_running_loop().time() >= self._retry_at and not self._starts.is_running("start"):
            self._tasks.start(self._start_without_lease())
        return False

    async def acquire(self, holder: str, kind: LeaseKind, progress: Progress, owner: object = None) -> Lease:
        """Return a new lease once SearXNG answers. It keeps running until the lease is released."""
        lease = self.leases.acquire(holder, kind, owner)
        self._cancel_idle_timer()
        try:
            await self.ensure_running(progress)
        except BaseException:
            self.leases.release(lease.id)
            raise
        return lease

    async def url_for(self, lease: Lease, progress: Progress) -> str:
        """Return SearXNG's URL once it answers. Raise Unavailable if a forced stop has ended the lease."""
        if lease not in self.leases:
            raise Unavailable("SearXNG was stopped by force; try again to start it")
        return await self.ensure_running(progress)

    async def ensure_running(self, progress: Progress) -> str:
        """Return SearXNG's URL once it answers. Callers that arrive together share one start."""
        if self.running and self._crash_watcher:
            return self.running.url
        return await self._starts.run("start", self._start, progress)

    def mark_unhealthy(self) -> None:
        """Make the next `ensure_running` check the container, and replace it if need be."""
        if self._crash_watcher:
            self._crash_watcher.cancel()
            self._crash_watcher = None

    # The operator's commands

    async def up(self, holder: str, progress: Progress) -> str:
        """Keep the container running until `stop`, and return its URL. This replaces an earlier `up`."""
        self._is_stop_pending = False
        lease = await self.acquire(holder, "up", progress)
        self.leases.release_where(lambda other: other.kind == "up" and other.since < lease.since)
        return await self.url_for(lease, progress)

    async def stop(self, force: bool, owner: object = None) -> StopOutcome:
        """End the leases of `up` and of `owner`, or all with `force`. Stop once no other lease is left."""
        self.leases.release_where(
            lambda lease: force or lease.kind == "up" or (owner is not None and lease.owner is owner)
        )
        if self.leases:
            self._is_stop_pending = True
            return StopOutcome(stopped=False, leases=self.leases.describe())
        return StopOutcome(stopped=await self._stop_now(), leases=[])

    async def update(self, progress: Progress) -> ImageUpdate:
        """Pull the image, and replace a running container if its image is no longer the newest."""
        before = await self.image_id()
        await self._long_calls.run("pull", self._pull, progress)
        after = await self.image_id()
        self.obstacle, self._retry_at = None, 0  # The new image deserves a try at once.
        if self.running:
            self.mark_unhealthy()
            # Releasing the lease starts the idle timer. Without that, the new container might never stop.
            lease = await self.acquire("update", "warm", progress)
            self.leases.release(lease.id)
        return ImageUpdate(image=self.config.image, id=after, updated=after != before)

    async def logs(self, tail: int) -> str:
        text = await self.docker.call(lambda docker: docker.logs(tail))
        if text is None:
            raise Unavailable("there is no container yet, and so no log; `webporter up` makes one")
        return text

    async def find(self) -> RunningContainer | None:
        """Ask Docker for the running container, whoever started it."""
        return await self.docker.call(lambda docker: docker.find_running(), seconds=5)

    async def image_id(self) -> str | None:
        """Return the id of the configured image, or None if it has not been pulled."""
        return await self.docker.call(lambda docker: docker.image_id(self.config.image))

    # Starting

    async def _adopt(self) -> None:
        with suppress(Unavailable):  # Reads need no Docker, and the first search will report the problem.
            async with self._transition:
                self.running = await self.find()
                await self.endpoint.set(self.running)
            if self.running and not self.leases:
                self._on_idle()

    async def _start_without_lease(self) -> None:
        await self.ensure_running(no_progress)
        if not self.leases:
            self._on_idle()

    async def _start(self, progress: Progress) -> str:
        try:
            url = await self._pull_and_start(progress)
        except Unavailable as error:
            self._record_failure(error)
            raise
        self.obstacle, self._retry_at = None, 0
        return url

    def _record_failure(self, error: Unavailable) -> None:
        self.obstacle = error.message
        self._retry_at = asyncio.get_running_loop().time() + _RETRY_START_SECONDS

    async def _pull_and_start(self, progress: Progress) -> str:
        if await self.image_id() is None:
            await self._long_calls.run("pull", self._pull, progress)
        spec = await asyncio.to_thread(self.config.build_spec)
        progress("starting SearXNG")
        async with self._transition:
            await self._stop_if_hung()
            await self._open_relay()
            try:
                async with asyncio.timeout(self.startup_timeout):
                    running = await self._run_until_healthy(spec)
            except TimeoutError as error:
                await self._stop_container()
                raise Unavailable(
                    f"SearXNG was not ready after {self.startup_timeout:g} s; see `webporter logs`, "
                    "or raise the startup_timeout setting"
                ) from error
            self._crash_watcher = self._tasks.start(self._restart_after_crash(running))
        log.info("SearXNG is ready at %s", running.url)
        return running.url

    async def _pull(self, progress: Progress) -> None:
        await self.docker.pull(self.config.image, "searxng_image", progress, PULL_SECONDS)

    async def _stop_if_hung(self) -> None:
        """Stop a container that was healthy once, unless it answers within half the startup timeout."""
        if self.running and self._long_calls.is_running(self.running):
            with suppress(TimeoutError):
                async with asyncio.timeout(self.startup_timeout / 2):
                    if await self.is_healthy(self.running.url):
                        return
            log.warning("SearXNG has stopped answering")
            await self._stop_container()

    async def _open_relay(self) -> None:
        if relay := self.config.proxy_relay:
            try:
                await relay.open()
            except OSError as error:
                raise Unavailable(
                    f"cannot offer the proxy to the container in {relay.folder}: {error}; delete that folder"
                ) from error

    async def _run_until_healthy(self, spec: ContainerSpec) -> RunningContainer:
        # A container that was found running may have been about to exit, so it gets a second try.
        for _ in range(2 if self.running else 1):
            await self.endpoint.expect_change()
            self.running = await self.docker.change(lambda docker: docker.start(spec))
            await self.endpoint.set(self.running)
            while self.running:
                if await self.is_healthy(self.running.url):
                    return self.running
                await asyncio.sleep(0.1)
                self.running = await self.find()
        last_lines = (await self.logs(tail=5)).strip()
        raise Unavailable(
            f"SearXNG ended as it started. Check {self.config.settings_file}; `webporter init "
            f"--force-templates` restores it. The end of its log:\n{last_lines}"
        )

    async def _restart_after_crash(self, running: RunningContainer) -> None:
        """Wait for the container to exit, then restart it if it is leased and has not crashed too often."""
        await self._long_calls.run(running, lambda _: self._wait_for_exit(running))
        log.warning("SearXNG ended unexpectedly")
        self._crash_watcher = self.running = None
        now = time.monotonic()
        self._crash_times = [crash for crash in self._crash_times if now - crash < _CRASH_WINDOW_SECONDS]
        if len(self._crash_times) >= len(_RESTART_DELAYS):
            log.warning("SearXNG keeps crashing, so it stays down until the next search")
            return
        self._crash_times.append(now)
        await asyncio.sleep(_RESTART_DELAYS[len(self._crash_times) - 1])
        if self.leases:
            await self.ensure_running(no_progress)

    async def _wait_for_exit(self, running: RunningContainer) -> None:
        with suppress(Unavailable):  # If Docker itself has ended, its containers may have ended with it.
            await self.docker.call(lambda docker: docker.wait(running), seconds=None)

    # Stopping

    def _on_idle(self) -> None:
        """Schedule the stop that follows the last lease: at once if it was asked for, or else when idle."""
        if self._is_stop_pending or self.idle_timeout:
            self._schedule_stop(0 if self._is_stop_pending else self.idle_timeout, *_STOP_RETRY_DELAYS)
        self._is_stop_pending = False

    def _schedule_stop(self, delay: float, *retry_delays: float) -> None:
        self._cancel_idle_timer()
        self._idle_timer = asyncio.get_running_loop().call_later(
            delay, lambda: self._tasks.start(self._stop_if_idle(retry_delays))
        )

    def _cancel_idle_timer(self) -> None:
        if self._idle_timer:
            self._idle_timer.cancel()

    async def _stop_if_idle(self, retry_delays: Sequence[float]) -> None:
        await self._starts.wait("start")  # A start goes on after the caller that caused it has left.
        try:
            if not self.leases:
                await self._stop_now()
        except Unavailable:
            if retry_delays and not self.leases:
                self._schedule_stop(*retry_delays)
            raise

    async def _stop_now(self) -> bool:
        """Abort any start, stop the container, and return whether it was running."""
        self.mark_unhealthy()
        self._starts.abort("start", "SearXNG was stopped while it started; try again")
        async with self._transition:
            return await self._stop_container()

    async def _stop_container(self) -> bool:
        """Stop the container, and return whether it was running. The caller holds the transition lock."""
        self.mark_unhealthy()
        was_running = await self.docker.change(lambda docker: docker.stop())
        self.running = None
        await self.endpoint.set(None)
        if relay := self.config.proxy_relay:
            await relay.close()
        if was_running:
            log.info("SearXNG stopped")
        return was_running
