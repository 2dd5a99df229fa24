"""The five kinds of client. Each works until the run ends, and settles every request in the ledger."""

import asyncio
import json
import re
import time
from asyncio.subprocess import DEVNULL, PIPE, Process
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace

from daemon import COMMAND, Daemon
from ledger import LOST, Answer, Job, Ledger
from line import LONGEST, PATIENCE, Line, Message
from work import Work

_CANCELLED_SHARE = 0.05
_HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "soak", "version": "1"}}
_MCP_ARGUMENTS = {"url", "query", "max_chars", "find", "links", "fresh", "read"}


@dataclass(frozen=True)
class Scene:
    daemon: Daemon
    door: str  # The socket of an opened session.
    work: Work
    ledger: Ledger
    ending: asyncio.Event = field(default_factory=asyncio.Event)

    async def goes_on_after(self, seconds: float) -> bool:
        """Pause for about that long."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self.ending.wait(), seconds * self.work.chance.uniform(0.5, 1.5))
        return not self.ending.is_set()


async def on_socket(scene: Scene) -> None:
    await _converse(scene, "socket", scene.daemon.paths.socket, scene.work.for_the_operator)


async def in_session(scene: Scene) -> None:
    await _converse(scene, "session", scene.door, scene.work.for_anyone)


async def after_changes(scene: Scene) -> None:
    """The cache must never give back the version before one that it has answered with."""
    name = f"page{scene.work.chance.getrandbits(32)}"
    while await scene.goes_on_after(0.5):
        jobs = scene.work.revise(name)
        with suppress(OSError):  # The clients on the socket judge a refused connection.
            line = await Line.to(scene.daemon.paths.socket, scene.ledger)
            for job in jobs:
                heard = answer_in(await line.call(job.method, job.params))
                scene.ledger.settle("changes", job, heard)
                if heard.outcome != "ok":
                    break
            await line.finish()


async def through_mcp(scene: Scene) -> None:
    while not scene.ending.is_set():
        opening = Job("initialize", {}, "")
        pump = await asyncio.create_subprocess_exec(
            *COMMAND, "mcp", stdin=PIPE, stdout=PIPE, stderr=DEVNULL, limit=LONGEST
        )
        line = Line(pump.stdout, pump.stdin, scene.ledger)
        if "result" in (await line.call("initialize", _HELLO) or {}):
            line.notify("notifications/initialized", {})
            while await scene.goes_on_after(0.5):
                await _call_tool(scene, line, scene.work.for_anyone())
        else:
            scene.ledger.settle("mcp", opening, Answer("unavailable"))
        await line.finish()
        await pump.wait()


async def at_command_line(scene: Scene) -> None:
    while await scene.goes_on_after(1.5):
        job = scene.work.for_anyone()
        process = await start_command(job)
        try:
            output, _ = await asyncio.wait_for(process.communicate(), PATIENCE)
            printed = json.loads(output)  # Which also refuses a second answer.
        except (TimeoutError, ValueError) as error:
            scene.ledger.violate("a command printed no single answer", f"{job}: {error!r}")
            await kill(process)
        else:
            outcome = printed["error"]["kind"] if process.returncode else "ok"
            scene.ledger.settle("command", job, Answer(outcome, _content(printed)))


async def start_command(job: Job) -> Process:
    words = [job.params["url"], "--json"] if job.method == "read" else [job.params["query"]]
    return await asyncio.create_subprocess_exec(*COMMAND, job.method, *words, stdout=PIPE, stderr=DEVNULL)


async def kill(process: Process) -> None:
    with suppress(ProcessLookupError):
        process.kill()
    await process.communicate()


def answer_in(message: Message | None) -> Answer:
    if message is None:
        return Answer(LOST)
    if error := message.get("error"):
        return Answer(error["data"]["kind"], error["message"])
    return Answer("ok", _content(message["result"]))


def _content(result: Message) -> str:
    """Less the URL or query, which would bear the right mark whatever came with it."""
    return str(result.get("content") or result.get("results") or result.get("error") or "")


async def _converse(scene: Scene, client: str, socket: str, next_job: Callable[[], Job]) -> None:
    """Bursts of requests, on connections that last a while."""
    chance = scene.work.chance
    while await scene.goes_on_after(0.1):
        connected = time.monotonic()
        try:
            line = await Line.to(socket, scene.ledger)
        except OSError as error:
            if LOST not in scene.ledger.excused_since(connected):
                scene.ledger.violate("a connection was refused", f"{client}: {error}")
            continue
        while chance.random() < 0.95 and await scene.goes_on_after(0.5) and line.is_open:
            burst = [next_job() for _ in range(chance.randint(1, 3))]
            await asyncio.gather(*(_call(scene, client, line, job, connected) for job in burst))
        await line.finish()


async def _call(scene: Scene, client: str, line: Line, job: Job, connected: float) -> None:
    request_id, answer = line.send(job.method, job.params)
    if scene.work.chance.random() < _CANCELLED_SHARE:
        job = replace(job, expected=job.expected | {"cancelled"})
        scene.ledger.faults["cancel"] += 1
        await asyncio.sleep(scene.work.chance.random() / 50)
        await line.call("cancel", {"id": request_id})
    heard = answer_in(await line.wait(answer))
    if heard.outcome == LOST:  # Which may have happened before the request was made.
        job = replace(job, began=connected)
    scene.ledger.settle(client, job, heard)


async def _call_tool(scene: Scene, line: Line, job: Job) -> None:
    arguments = {name: value for name, value in job.params.items() if name in _MCP_ARGUMENTS}
    request_id, answer = line.send("tools/call", {"name": f"web_{job.method}", "arguments": arguments})
    if scene.work.chance.random() < _CANCELLED_SHARE:  # In MCP, such a call is owed no answer.
        scene.ledger.faults["cancel"] += 1
        line.notify("notifications/cancelled", {"requestId": request_id})
        return
    message = await line.wait(answer)
    if message is None or "error" in message:
        scene.ledger.settle("mcp", job, Answer("refused" if message else LOST, str(message)))
        return
    text = message["result"]["content"][0]["text"]
    failure = re.match(r"Failed \((\w+)\)", text)
    scene.ledger.settle("mcp", job, Answer(failure[1] if failure else "ok", text))
