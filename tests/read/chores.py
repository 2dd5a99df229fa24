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


def _state_and_parent(process):
    try:
        return Path(f"/proc/{process}/stat").read_text().rpartition(") ")[2].split()[:2]
    except OSError:
        return "Z", None


def is_running(process):
    return _state_and_parent(process)[0] != "Z"


def descendants(process):
    everyone = filter(str.isdigit, os.listdir("/proc"))
    children = [other for other in everyone if _state_and_parent(other)[1] == str(process)]
    return children + [later for child in children for later in descendants(child)]
