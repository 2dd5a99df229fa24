"""What runs inside a worker process."""

import gc
import multiprocessing
import os
import pickle
import signal
import socket
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress

from selectolax.lexbor import SelectolaxError

from webporter import system
from webporter.errors import Error, ExtractFailed

Job = Callable[[], object]

TAKEN = b"!"


def serve(line: socket.socket, memory_limit: int) -> None:
    """Do one job after another until the daemon hangs up."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the daemon, which lets its reads finish.
    threading.Thread(target=_end_with_the_daemon, daemon=True).start()
    system.limit_memory(memory_limit)
    # A page makes many objects and next to no cycles, so collecting at the usual pace only costs time.
    gc.freeze()
    gc.set_threshold(100_000)
    with suppress(OSError, EOFError, pickle.UnpicklingError), line.makefile("rb") as jobs:
        while jobs.peek():
            line.sendall(TAKEN)
            line.sendall(pickle.dumps(_attempt(pickle.load(jobs))))


def _attempt(job: Job) -> object:
    """The job's result, or an exception."""
    try:
        return job()
    except Error as error:
        return error
    except (MemoryError, SelectolaxError):
        pass  # Leaving the handler frees the half-built page, and there is memory to answer with.
    except Exception:
        return RuntimeError(traceback.format_exc())
    return ExtractFailed("the page's markup needs more memory than a worker may use; try another source")


def _end_with_the_daemon() -> None:
    if daemon := multiprocessing.parent_process():
        daemon.join()
        os._exit(0)
