"""What /proc shows of a daemon."""

import re
from contextlib import suppress
from pathlib import Path


def _parents():
    """Of every live process."""
    parents = {}
    for stat in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            state, parent = (stat / "stat").read_text().rpartition(") ")[2].split()[:2]
            if state != "Z":
                parents[int(stat.name)] = int(parent)
    return parents


def descendants(pid):
    parents, family = _parents(), [pid]
    for member in family:
        family += [child for child, parent in parents.items() if parent == member]
    return family[1:]


def workers(pid):
    """The children of its forker."""
    parents = _parents()
    return [child for child, parent in parents.items() if parents.get(parent) == pid]


def living(pids):
    return _parents().keys() & map(int, pids)


def context_switches(pid):
    """Of each thread of the process and its descendants."""
    switches = {}
    for process in (pid, *descendants(pid)):
        with suppress(OSError):
            for thread in Path(f"/proc/{process}/task").iterdir():
                counts = re.findall(r"ctxt_switches:\s*(\d+)", (thread / "status").read_text())
                switches[thread.name] = sum(map(int, counts))
    return switches


def connections_to(port):
    """How many TCP connections on this machine lead to the port, and are still held at the dialling end."""
    rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:]]
    return sum(row[2].endswith(f":{port:04X}") and row[9] != "0" for row in rows)
