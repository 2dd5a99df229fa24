import asyncio
import json
import socket
import tempfile

import pytest

from webporter import params
from webporter.daemon.logs import log_request
from webporter.daemon.methods import mcp as attach
from webporter.errors import HttpStatus
from webporter.results import Found
from webporter.rpc.connection import MOST_RUNNING
from webporter.rpc.messages import Caller, Method
from webporter.rpc.server import MOST_PENDING, Server

from support.instance import Rpc, until
from support.mcp_lines import HELLO, check_bad_lines, shake_hands


class SearchOnly:
    """A server that has only `search` and `mcp.attach`. The query tells a search how to behave."""

    def __init__(self):
        self.go = asyncio.Event()
        self.callers, self.closed = [], []
        self.waiting = 0
        self.table = {"search": Method.of(self.search)}
        self.table["mcp.attach"] = attach.method(self.table, 100_000)
        self.server = Server(self.table, self.closed.append, log_request=log_request)

    async def search(self, request: params.Search, caller: Caller) -> Found:
        self.callers.append(caller)
        if request.query == "wait":
            self.waiting += 1
            try:
                await self.go.wait()
            finally:
                await asyncio.sleep(0.01)  # A clean-up that waits must be allowed to finish.
                self.waiting -= 1
        if request.query == "crash":
            raise KeyError("secret")
        answers = ["x" * 60_000] if request.query == "long" else []
        return Found(query="", results=[], answers=answers, suggestions=[], backend="", warnings=[])


@pytest.fixture
async def service():
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as listener:
        service = SearchOnly()
        listener.bind(f"{folder}/socket")
        accepting = await service.server.listen(listener)
        service.rpc = Rpc(*await asyncio.open_unix_connection(f"{folder}/socket"))
        yield service
        accepting.close()
        service.rpc.writer.transport.abort()
        await service.server.drain(0)


@pytest.fixture
async def mcp(service):
    await service.rpc.call("mcp.attach", session="mine")
    await shake_hands(service.rpc)
    return service.rpc


def search(mcp, query, **arguments):
    return mcp.send("tools/call", name="web_search", arguments={"query": query, **arguments})


async def failure(mcp):
    result = (await mcp.receive())["result"]
    assert result["isError"]
    return result["content"][0]["text"]


async def test_earlier_requests_are_answered_first_and_lines_behind_it_are_mcp(service):
    rpc = service.rpc
    sent = [rpc.send("search", query="wait"), rpc.send("mcp.attach"), rpc.send("initialize", **HELLO)]
    sent.append(search(rpc, "wait"))
    rpc.writer.write_eof()
    await until(lambda: service.waiting)
    service.go.set()
    answers = [json.loads(line) for line in (await rpc.reader.read()).splitlines()]
    assert [answer["id"] for answer in answers if "result" in answer] == sent
    assert service.callers[1].session == service.callers[1].connection.name


async def test_a_refused_attach_leaves_the_connection_as_it_was(service):
    service.rpc.write([{"jsonrpc": "2.0", "id": 1, "method": "mcp.attach"}])
    assert json.loads(await service.rpc.reader.readline())[0]["error"]["data"]["kind"] == "invalid_request"
    service.rpc.send("mcp.attach", colour="red")
    assert (await service.rpc.receive())["error"]["data"]["kind"] == "invalid_params"
    assert (await service.rpc.call("search", query="a"))["results"] == []


async def test_no_bad_line_ends_the_connection(mcp):
    await check_bad_lines(mcp)


@pytest.mark.parametrize("name", ["session", "supervised", "progress", ""])
async def test_an_unlisted_argument_is_refused_by_name(mcp, service, name):
    search(mcp, "a", **{name: "true"})
    refusal, _, allowed = (await failure(mcp)).partition("Allowed: ")
    assert f"argument {name} is unknown" in refusal
    assert ("session" in allowed, service.callers) == (False, [])


async def test_a_tool_is_looked_up_when_called_and_runs_in_the_attached_session(mcp, service):
    async def read(request: params.Read, caller: Caller) -> None:
        caller.progress("a stray byte: \udce9")
        raise HttpStatus(f"{caller.session} {request.max_chars + 1} \udce9")

    service.table["read"] = Method.of(read)
    arguments = {"url": "u", "max_chars": "5", "find": None}
    mcp.send("tools/call", name="web_read", arguments=arguments, _meta={"progressToken": 1})
    assert "mine 6 ?" in await failure(mcp)
    assert mcp.progress == ["reading", "a stray byte: ?"]


async def test_each_request_has_one_line_in_the_log_and_a_crash_is_a_tool_error(mcp, request_log):
    search(mcp, "crash")
    assert "secret" not in await failure(mcp)
    await mcp.call("tools/list")
    mcp.write(b"secret")
    await mcp.receive()
    assert [line.partition(" ms=")[0] for line in request_log] == [
        'method=search session="mine" outcome=internal',
        'method=mcp session="mine" outcome=ok',
        'method=mcp session="mine" outcome=parse_error',
    ]


async def test_a_cancelled_call_is_not_answered_and_holds_nothing_up(mcp, service):
    to_cancel = search(mcp, "wait")
    await until(lambda: service.waiting)
    mcp.write({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": to_cancel}})
    await until(lambda: not service.waiting)
    mcp.writer.write_eof()
    assert await mcp.reader.read() == b""


async def test_an_id_in_flight_cannot_be_used_again(mcp, service):
    first = search(mcp, "wait")
    mcp.write({"jsonrpc": "2.0", "id": first, "method": "ping"})
    assert (await mcp.receive())["error"]["data"]["kind"] == "invalid_request"
    service.go.set()
    assert "content" in (await mcp.receive())["result"]


async def test_a_flood_is_bounded_and_hanging_up_ends_it(mcp, service):
    before = len(asyncio.all_tasks())
    for _ in range(4 * MOST_PENDING):
        search(mcp, "wait")
    await until(lambda: len(asyncio.all_tasks()) > 3 * MOST_PENDING)
    for _ in range(10 * MOST_PENDING):
        await asyncio.sleep(0)
    assert service.waiting == MOST_RUNNING
    assert len(asyncio.all_tasks()) < 5 * MOST_PENDING
    mcp.writer.transport.abort()
    await until(lambda: service.closed)
    assert service.waiting == 0
    await until(lambda: len(asyncio.all_tasks()) < before)


async def test_no_work_starts_while_replies_are_unread(mcp, service):
    sent = {search(mcp, "long") for _ in range(200)}
    for _ in range(3000):
        await asyncio.sleep(0)
    assert 0 < len(service.callers) < 100
    assert {(await mcp.receive())["id"] for _ in sent} == sent


async def test_a_drain_lets_a_call_finish_and_refuses_the_next(mcp, service):
    search(mcp, "wait")
    await until(lambda: service.waiting)
    drain = asyncio.create_task(service.server.drain(60))
    search(mcp, "late")
    assert "shutting down" in await failure(mcp)
    service.go.set()
    assert not (await mcp.receive())["result"]["isError"]
    await drain


async def test_a_call_that_outlasts_the_drain_is_told_why(mcp, service):
    search(mcp, "wait")
    await until(lambda: service.waiting)
    await service.server.drain(0)
    assert "shutting down" in await failure(mcp)
