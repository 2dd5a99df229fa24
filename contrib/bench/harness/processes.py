"""What processes cost, as the kernel counts it."""

import asyncio
import os
import re
import resource
import subprocess
import threading
import time
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from harness.report import Failed

PATIENCE = 120
_TICKS_A_SECOND = os.sysconf("SC_CLK_TCK")
_MB_IN_KIB = 1024 / 1e6


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    output: str


def family(pid: int) -> list[int]:
    """The process, then all its descendants."""
    children = " ".join(_read(pid, f"task/{thread}/children") for thread in _threads(pid))
    return [pid, *(member for child in children.split() for member in family(int(child)))]


def megabytes(pids: Iterable[int], measure: str = "Pss") -> float:
    return sum(_field(_read(pid, "smaps_rollup"), measure) for pid in pids) * _MB_IN_KIB


def peak_megabytes(pid: int) -> float:
    """The highest RSS since `forget_peak`."""
    return _field(_read(pid, "status"), "VmHWM") * _MB_IN_KIB


def forget_peak(pid: int) -> None:
    Path(f"/proc/{pid}/clear_refs").write_text("5")


def cpu_seconds(pids: Iterable[int]) -> float:
    """With that of their children who have ended."""
    times = (_read(pid, "stat").rpartition(")")[2].split()[11:15] for pid in pids)
    return sum(int(ticks) for own in times for ticks in own) / _TICKS_A_SECOND


def context_switches(pids: Iterable[int]) -> int:
    """Of all their threads. One that sleeps undisturbed has none."""
    statuses = [_read(pid, f"task/{thread}/status") for pid in pids for thread in _threads(pid)]
    return sum(_field(s, f"{kind}_ctxt_switches") for s in statuses for kind in ("voluntary", "nonvoluntary"))


async def run(command: Sequence[str], env: Mapping[str, str]) -> Run:
    """From start to exit. In a thread, since asyncio's way to start a process would add to the time."""
    return await asyncio.to_thread(_run, command, env)


@asynccontextmanager
async def started(
    command: Sequence[str], env: Mapping[str, str]
) -> AsyncIterator[asyncio.subprocess.Process]:
    with open(Path(env["HOME"], "stderr.log"), "ab") as log:  # noqa: ASYNC230
        process = await asyncio.create_subprocess_exec(
            *command, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log, limit=1 << 24
        )
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        await process.wait()


def last_words(env: Mapping[str, str]) -> str:
    """Of the processes that were `started` in this environment."""
    return Path(env["HOME"], "stderr.log").read_text().strip().rpartition("\n")[2]


def _run(command: Sequence[str], env: Mapping[str, str]) -> Run:
    # A time-out of subprocess's own would poll for the exit, and so blur the time.
    watchdog = threading.Timer(PATIENCE, lambda: process.kill())
    watchdog.start()
    try:
        cpu_before, began = _cpu_of_children(), time.perf_counter()
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        with subprocess.Popen(command, env=env, **pipes) as process:
            output, errors = process.communicate()
        seconds = time.perf_counter() - began
    finally:
        watchdog.cancel()
    if process.returncode:
        raise Failed(f"{command[0]} ended with {process.returncode}: {errors.decode().strip()}")
    return Run(seconds, _cpu_of_children() - cpu_before, output.decode())


def _cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _threads(pid: int) -> list[str]:
    with suppress(FileNotFoundError, ProcessLookupError):
        return os.listdir(f"/proc/{pid}/task")
    return []


def _read(pid: int, name: str) -> str:
    """Nothing, of a process that has just ended."""
    with suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{pid}/{name}").read_text()
    return ""


def _field(text: str, name: str) -> int:
    found = re.search(rf"^{name}:\s*(\d+)", text, re.MULTILINE)
    return int(found[1]) if found else 0
