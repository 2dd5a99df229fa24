"""What runs inside a worker process."""

import multiprocessing
import os
import signal
import threading

from selectolax.lexbor import SelectolaxError

from webporter import system
from webporter.errors import ExtractFailed
from webporter.extract.convert import convert
from webporter.extract.document import Document, Options, Source


def prepare(memory_limit: int) -> None:
    # pebble's own handler cannot run while the parser is in C.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_end_with_the_daemon, daemon=True).start()
    system.limit_memory(memory_limit)


def extract(source: Source, options: Options) -> Document:
    try:
        return convert(source, options)
    except (MemoryError, SelectolaxError):
        pass  # Leaving the handler frees the half-built page, and there is memory to raise with.
    raise ExtractFailed("the page's markup needs more memory than a worker may use; try another source")


def _end_with_the_daemon() -> None:
    if daemon := multiprocessing.parent_process():
        daemon.join()
        os._exit(0)
