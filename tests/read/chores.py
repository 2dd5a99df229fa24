"""Stands in for extraction inside a worker, so that no test depends on what the parser finds hard."""

import os
import signal
from pathlib import Path

from webporter.errors import UnsupportedType


def pid(_):
    return os.getpid()


def parent(_):
    return os.getppid()


def stall(folder):
    Path(folder, str(os.getpid())).touch()
    signal.pause()


def never_finish(*_):
    signal.pause()


def wait_for(fifo):
    Path(f"{fifo}.waiting").touch()
    return Path(fifo).read_text()


def allocate(size):
    return len(bytearray(size))


def refuse(media_type):
    raise UnsupportedType("not text", content_type=media_type)


def die(_):
    signal.raise_signal(signal.SIGKILL)


class Poison:
    """Kills the worker while it is still receiving its page."""

    def __reduce__(self):
        return die, (None,)
