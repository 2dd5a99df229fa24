"""What the daemon holds, second by second, and whether that levels off."""

import asyncio
import os
import re
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from statistics import median
from typing import NamedTuple

from daemon import Daemon
from ledger import Ledger

_MB = 1 << 20
_PARTS = 4
_REPORT_SECONDS = 30


class Gauge(NamedTuple):
    read: Callable[[Daemon], float]
    slack: float  # The growth that chance explains, from the middle of the run to its end.


def _memory(pid: int) -> float:
    """What it has allocated. Its PSS would move with every process that shares a library."""
    with suppress(OSError):
        sizes = re.findall(r"(?:RssAnon|VmSwap):\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
        return sum(map(int, sizes)) / 1024
    return 0


def _cache(daemon: Daemon) -> float:
    size = 0
    for suffix in ("", "-wal"):
        with suppress(FileNotFoundError):
            size += os.path.getsize(daemon.paths.cache + suffix)
    return size / _MB


GAUGES = {
    "daemon, MB": Gauge(lambda daemon: _memory(daemon.pid), 5),
    "largest child, MB": Gauge(lambda daemon: max(map(_memory, daemon.descendants()), default=0), 8),
    "children": Gauge(lambda daemon: len(daemon.descendants()), 2),
    "descriptors": Gauge(lambda daemon: len(os.listdir(f"/proc/{daemon.pid}/fd")), 12),
    "threads": Gauge(lambda daemon: len(os.listdir(f"/proc/{daemon.pid}/task")), 4),
    "cache file, MB": Gauge(_cache, 2),
}


async def record(daemon: Daemon, seconds: float) -> dict[str, list[float]]:
    samples: dict[str, list[float]] = {name: [] for name in GAUGES}
    began = reported = time.monotonic()
    while (now := time.monotonic()) < began + seconds:
        with suppress(FileNotFoundError):  # A daemon that has ended is reported when the run does.
            for name, gauge in GAUGES.items():
                samples[name].append(gauge.read(daemon))
        await asyncio.to_thread(daemon.check_log)
        if now - reported > _REPORT_SECONDS:
            reported, latest = now, "; ".join(f"{name} {series[-1]:.0f}" for name, series in samples.items())
            print(f"{began + seconds - now:4.0f} s left: {latest}", flush=True)
        await asyncio.sleep(0.5)
    return samples


def judge(samples: Mapping[str, Sequence[float]], ledger: Ledger) -> None:
    """The first quarter is for warming up. The last may exceed the second by the gauge's slack."""
    ledger.notes.append(f"{'median of each quarter':24}" + "".join(f"{n + 1:8}" for n in range(_PARTS)))
    for name, series in samples.items():
        if len(series) < _PARTS:
            ledger.violate("a gauge could not be read", name)
            continue
        size = len(series) / _PARTS
        levels = [median(series[round(n * size) : round((n + 1) * size)]) for n in range(_PARTS)]
        ledger.notes.append(f"{name:24}" + "".join(f"{level:8.1f}" for level in levels))
        if (growth := levels[-1] - levels[1]) > GAUGES[name].slack:
            ledger.violate(f"{name} did not level off", f"it grew by {growth:.1f}")
