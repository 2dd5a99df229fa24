"""The injected faults. Stalls and resets are part of the workload, and clients cancel their own requests."""

import asyncio
import os
import signal
from collections.abc import Awaitable, Callable
from contextlib import suppress

from clients import SoakRun, kill, start_command, to_answer
from connection import Connection

_DAEMON_KILLS = 3


async def repeat(fault: Callable[[SoakRun], Awaitable[None]], run: SoakRun) -> None:
    while await run.continues_after(INTERVALS[fault]):
        with suppress(ConnectionError, FileNotFoundError, ProcessLookupError):  # Its target has just gone.
            await fault(run)


async def kill_the_daemon(run: SoakRun, within: float) -> None:
    for _ in range(_DAEMON_KILLS):
        await asyncio.sleep(within / _DAEMON_KILLS)
        with run.results.fault("daemon killed"):
            await run.daemon.kill_and_replace()


async def kill_a_worker(run: SoakRun) -> None:
    """Kill one of the daemon's child processes: a worker, the fork server or any other but the browser."""
    if children := run.daemon.descendants():
        with run.results.fault("worker killed", lasts_after=0.5):
            os.kill(run.workload.random.choice(children), signal.SIGKILL)


async def kill_the_browser(run: SoakRun) -> None:
    """Kill any one of the browser's processes, such as the page's renderer."""
    if processes := run.daemon.browser_processes():
        with run.results.fault("browser killed"):
            os.kill(run.workload.random.choice(processes), signal.SIGKILL)


async def kill_a_command(run: SoakRun) -> None:
    process = await start_command(run.workload.faulty_read())
    await asyncio.sleep(run.workload.random.random())
    with run.results.fault("client killed"):
        await kill(process)


async def disconnect(run: SoakRun) -> None:
    """Disconnect while holding a lease, with requests in flight."""
    connection = await Connection.to(run.daemon.paths.socket, run.results)
    connection.send("lease.acquire", {})
    for job in (run.workload.agent_job() for _ in range(10)):
        connection.send(job.method, job.params)
    await asyncio.sleep(run.workload.random.random() / 10)
    with run.results.fault("disconnect"):
        connection.abort()


async def stop_reading(run: SoakRun) -> None:
    """Ask for more than the socket holds, and read it only much later, or never."""
    jobs = [run.workload.read() for _ in range(60)]
    connection = await Connection.to(run.daemon.paths.socket, run.results)
    with run.results.fault("client stopped reading"):
        connection.stop_reading()
        answers = [connection.send(job.method, job.params)[1] for job in jobs]
        await run.continues_after(5)
    if run.workload.random.random() < 0.5:
        for job, answer in zip(jobs, answers, strict=True):
            run.results.record("slow reader", job, to_answer(await connection.wait(answer)))
    connection.abort()


async def break_searxng(run: SoakRun) -> None:
    web = run.workload.web
    # A stalled search fails at its timeout, and so does an identical one that joined it after the outage.
    with run.results.fault("SearXNG outage", lasts_after=3):
        web.outage = run.workload.random.choice(web.OUTAGES)
        await run.continues_after(1.5)
        web.outage = None


# The average number of seconds between two faults of each kind.
INTERVALS = {
    kill_a_worker: 5,
    kill_the_browser: 30,
    kill_a_command: 3,
    disconnect: 2,
    stop_reading: 5,
    break_searxng: 15,
}
