"""Notices that the socket or the lock has gone. After a logout or an `rm -r`, no client could end us."""

import asyncio
import logging
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress

from webporter import system
from webporter.daemon.listener import identity

log = logging.getLogger(__name__)

_POLL_SECONDS = 1


@contextmanager
def watching(files: Mapping[str, object], on_loss: Callable[[], None]) -> Iterator[None]:
    """`files` holds each path's `identity`. They are polled only where the system cannot tell of a change."""
    loop = asyncio.get_running_loop()
    watch = system.watch_for_removal(list(files))
    next_look: asyncio.Handle

    def look() -> None:
        nonlocal next_look
        if watch is None:
            next_look = loop.call_later(_POLL_SECONDS, look)
        else:
            with suppress(BlockingIOError):
                os.read(watch, 1 << 16)
        if gone := [path for path, ours in files.items() if identity(path) != ours]:
            log.warning("%s was deleted; making way for a new daemon", gone[0])
            on_loss()

    next_look = loop.call_soon(look)  # One may have gone before the watch began.
    if watch is None:
        log.info("the socket and the lock cannot be watched, so they are checked every %d s", _POLL_SECONDS)
    else:
        loop.add_reader(watch, look)
    try:
        yield
    finally:
        next_look.cancel()
        if watch is not None:
            loop.remove_reader(watch)
            os.close(watch)
