"""The gateway's life, from the port to the last answer."""

import asyncio
import logging
import os
import signal
from collections.abc import Callable

from aiohttp import web
from aiohttp.http import HttpProcessingError

from webporter.errors import Unavailable
from webporter.gateways.http.routes import Gateway

log = logging.getLogger(__name__)

_HOST = "127.0.0.1"
_DRAIN_SECONDS = 5
_BACKLOG = 1024


async def serve(port: int, gateway: Gateway, on_ready: Callable[[str], None]) -> None:
    """Return after a signal to stop. `on_ready` is given the URL."""
    stopping = asyncio.Event()
    for signal_number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(signal_number, stopping.set)
    log.addFilter(_is_our_fault)
    runner = web.AppRunner(
        gateway.application(),
        handler_cancellation=True,
        shutdown_timeout=_DRAIN_SECONDS / 2,  # aiohttp waits this long twice.
        logger=log,
        access_log=None,
    )
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, _HOST, port, backlog=_BACKLOG).start()
        except OSError as error:
            raise Unavailable(
                f"cannot listen on {_HOST}:{port}: {os.strerror(error.errno or 0)}; choose another --port"
            ) from error
        on_ready(f"http://{_HOST}:{runner.addresses[0][1]}")
        await stopping.wait()
    finally:
        await runner.cleanup()


def _is_our_fault(record: logging.LogRecord) -> bool:
    """aiohttp would log a malformed request by quoting the line, and a token with it."""
    fault = record.exc_info and record.exc_info[1]
    return not isinstance(fault, HttpProcessingError | web.RequestPayloadError)
