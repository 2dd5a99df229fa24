"""What is done to the daemon from outside. Stalls and resets come with the work, and cancels with clients."""

import asyncio
import os
import signal
from collections.abc import Awaitable, Callable
from contextlib import suppress

from clients import Scene, answer_in, kill, start_command
from line import Line

_DAEMON_KILLS = 3


async def recur(fault: Callable[[Scene], Awaitable[None]], scene: Scene) -> None:
    while await scene.goes_on_after(RECURRING[fault]):
        with suppress(ConnectionError, FileNotFoundError, ProcessLookupError):  # Its target has just gone.
            await fault(scene)


async def kill_the_daemon(scene: Scene, within: float) -> None:
    for _ in range(_DAEMON_KILLS):
        await asyncio.sleep(within / _DAEMON_KILLS)
        with scene.ledger.fault("daemon killed"):
            await scene.daemon.kill_and_replace()


async def kill_a_worker(scene: Scene) -> None:
    """Or the forker, or any other child."""
    if children := scene.daemon.descendants():
        with scene.ledger.fault("worker killed", aftermath=0.5):
            os.kill(scene.work.chance.choice(children), signal.SIGKILL)


async def kill_a_command(scene: Scene) -> None:
    process = await start_command(scene.work.treacherous_read())
    await asyncio.sleep(scene.work.chance.random())
    with scene.ledger.fault("client killed"):
        await kill(process)


async def hang_up(scene: Scene) -> None:
    """With a lease held, and requests in flight."""
    line = await Line.to(scene.daemon.paths.socket, scene.ledger)
    line.send("lease.acquire", {})
    for job in (scene.work.for_anyone() for _ in range(10)):
        line.send(job.method, job.params)
    await asyncio.sleep(scene.work.chance.random() / 10)
    with scene.ledger.fault("hang-up"):
        line.abort()


async def turn_deaf(scene: Scene) -> None:
    """Ask for more than the socket holds, and read it only much later, or never."""
    jobs = [scene.work.read() for _ in range(60)]
    line = await Line.to(scene.daemon.paths.socket, scene.ledger)
    with scene.ledger.fault("deaf client"):
        line.stop_reading()
        answers = [line.send(job.method, job.params)[1] for job in jobs]
        await scene.goes_on_after(5)
    if scene.work.chance.random() < 0.5:
        for job, answer in zip(jobs, answers, strict=True):
            scene.ledger.settle("deaf", job, answer_in(await line.wait(answer)))
    line.abort()


async def break_searxng(scene: Scene) -> None:
    web = scene.work.web
    # A stalled search fails at its time-out, and takes along a twin that came after the outage.
    with scene.ledger.fault("SearXNG outage", aftermath=3):
        web.outage = scene.work.chance.choice(web.OUTAGES)
        await scene.goes_on_after(1.5)
        web.outage = None


# The usual seconds between two of a kind.
RECURRING = {kill_a_worker: 5, kill_a_command: 3, hang_up: 2, turn_deaf: 5, break_searxng: 15}
