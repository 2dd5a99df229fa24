"""The daemon's life, from the lock to the last answer."""

import asyncio
import logging
import os
import resource
import signal
from collections.abc import Callable, Mapping
from contextlib import AsyncExitStack, suppress

from webporter import __version__, lock
from webporter.daemon import listener, logs, wiring
from webporter.daemon.server import DRAIN_SECONDS, Server
from webporter.daemon.startup import Startup
from webporter.errors import Error
from webporter.paths import Paths

log = logging.getLogger(__name__)

_DESCRIPTORS = 16_384  # For every socket's connections, and the sites'.
_WATCH_SECONDS = 1


def run(paths: Paths, log_file: str | None = None, on_ready: Callable[[], None] = lambda: None) -> None:
    os.umask(0o077)
    lock.acquire(paths)
    startup = Startup.read(paths)
    os.chdir("/")  # The caller's folder stays free to go, and out of the workers' import path.
    _raise_descriptor_limit()
    with logs.writing_to(log_file):
        try:
            asyncio.run(_serve(startup, on_ready))
        except Exception as error:
            if log_file:  # Nobody may be left to read stderr.
                log.error("failed: %s", error, exc_info=not isinstance(error, Error))
            raise
        log.info("stopped")


async def _serve(startup: Startup, on_ready: Callable[[], None]) -> None:
    stopping = asyncio.Event()
    for signal_number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(signal_number, stopping.set)
    async with AsyncExitStack() as stack:
        methods = await wiring.assemble(stack, startup, stopping)
        server = Server(methods.table, on_close=methods.forget)
        with listener.listening(startup.paths.socket) as socket:
            accepting = await server.listen(socket)
            log.info("webporter %s listens at %s, pid %d", __version__, socket.getsockname(), os.getpid())
            files = {path: listener.identity(path) for path in (startup.paths.lock, socket.getsockname())}
            listener.notify_systemd("READY=1")
            on_ready()
            await _while_reachable(files, stopping)
            listener.notify_systemd("STOPPING=1")
            accepting.close()
        await server.drain(DRAIN_SECONDS)


async def _while_reachable(files: Mapping[str, object], stopping: asyncio.Event) -> None:
    """A logout or an `rm -r` can take the socket or the lock away, and then no client could end us."""
    while not stopping.is_set():
        if gone := [path for path, identity in files.items() if listener.identity(path) != identity]:
            log.warning("%s was deleted; making way for a new daemon", gone[0])
            return
        with suppress(TimeoutError):
            await asyncio.wait_for(stopping.wait(), _WATCH_SECONDS)


def _raise_descriptor_limit() -> None:
    current, ceiling = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(current, min(_DESCRIPTORS, ceiling)), ceiling))
