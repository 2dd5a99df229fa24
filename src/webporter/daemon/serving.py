"""Serves until the daemon is told to stop or is upgraded, and lets the last requests finish."""

import asyncio
import logging
import os
import signal
from collections.abc import Callable, Mapping
from contextlib import AsyncExitStack
from socket import socket

from webporter import __version__
from webporter.config.loader import Startup
from webporter.daemon import inheritance, listener, logs
from webporter.daemon.app import assemble
from webporter.daemon.installation import Installation
from webporter.daemon.upgrade import HOLD_SECONDS, UpgradeWatcher
from webporter.errors import Error
from webporter.net.shortage import LoopErrorHandler
from webporter.rpc.server import DRAIN_SECONDS, Server
from webporter.workers.pool import WorkerPool
from webporter.workers.server_process import ServerProcess

log = logging.getLogger(__name__)

_CLIENT_GRACE_SECONDS = 15  # A client waits a little more than this beyond `read_timeout`.


def run(
    startup: Startup,
    installation: Installation,
    environment: Mapping[str, str],
    log_file: str | None,
    on_ready: Callable[[], None],
    fork_server: ServerProcess | None,
) -> dict[str, socket]:
    """Serve. After an upgrade, return the listening sockets by path, and after any other stop, none."""
    hold_seconds = min(HOLD_SECONDS, startup.settings.read_timeout + _CLIENT_GRACE_SECONDS)
    upgrades = UpgradeWatcher(installation, environment, hold_seconds)
    with logs.writing_to(log_file):
        if startup.protect_secrets():
            log.warning("%s holds a password or token, so its mode is now 0600", startup.paths.config)
        try:
            sockets = asyncio.run(_serve(startup, upgrades, on_ready, fork_server))
        except Exception as error:
            if log_file:  # In the background, the traceback on stderr would be lost.
                log.error("failed: %s", error, exc_info=not isinstance(error, Error))
            raise
        log.info("stopped")
    return sockets


async def _serve(
    startup: Startup,
    upgrades: UpgradeWatcher,
    on_ready: Callable[[], None],
    fork_server: ServerProcess | None,
) -> dict[str, socket]:
    stopping, path = asyncio.Event(), startup.paths.socket
    files = {startup.paths.lock: listener.file_identity(startup.paths.lock)}
    kept: dict[str, socket] = {}
    asyncio.get_running_loop().set_exception_handler(LoopErrorHandler())
    for signal_number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(signal_number, stopping.set)
    async with AsyncExitStack() as stack:
        workers = WorkerPool()
        stack.push_async_callback(workers.close)
        if fork_server:
            workers.adopt(fork_server)
        app = await assemble(stack, startup, stopping, workers)
        app.session_sockets.dispatch = upgrades.dispatch
        server = Server(
            app.table, app.on_disconnect, log_request=logs.log_request, dispatch=upgrades.dispatch
        )
        with listener.listening(path, is_kept=lambda: bool(kept)) as listening:
            inheritance.close_unused()
            address = listening.getsockname()
            if isinstance(address, str):  # An abstract socket has no file to watch.
                files[address] = listener.file_identity(address)
            accepting = await server.listen(listening)
            log.info("webporter %s listens at %s, pid %d", __version__, address, os.getpid())
            with listener.watching_for_deletion(files, stopping.set):
                listener.notify_systemd("READY=1")
                on_ready()
                await _wait_for_stop_or_upgrade(stopping, upgrades)
            if stopping.is_set():
                listener.notify_systemd("STOPPING=1")
            else:  # These copies go on listening, so new clients wait for the new daemon.
                kept |= {path: accepting.sockets[0].dup(), **app.session_sockets.copy_listeners()}
            accepting.close()
        if kept:
            await asyncio.gather(server.close_for_restart(), app.session_sockets.close_for_restart())
        else:
            await asyncio.gather(server.drain(DRAIN_SECONDS), app.session_sockets.drain(DRAIN_SECONDS))
    return {} if stopping.is_set() else kept


async def _wait_for_stop_or_upgrade(stopping: asyncio.Event, upgrades: UpgradeWatcher) -> None:
    async def wait_for_upgrade() -> None:
        await upgrades.wait_for_new_build()
        await upgrades.finish_requests(DRAIN_SECONDS)

    async with asyncio.TaskGroup() as group:
        waits = [group.create_task(stopping.wait()), group.create_task(wait_for_upgrade())]
        await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
        for wait in waits:
            wait.cancel()
