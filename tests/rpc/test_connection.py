import asyncio
import json
import weakref

import pytest

from webporter.rpc import connection
from webporter.rpc.connection import MOST_RUNNING
from webporter.rpc.server import MOST_PENDING

from support.instance import until


def message(method, request_id=None, **params):
    identity = {} if request_id is None else {"id": request_id}
    return {"jsonrpc": "2.0", "method": method, "params": params, **identity}


def outcome(answer):
    return answer["error"]["data"]["kind"] if "error" in answer else answer["result"]


async def run_loop(count):
    """Run the event loop `count` times. The server shares it, and reads one line each time."""
    for _ in range(count):
        await asyncio.sleep(0)


async def test_requests_are_answered_as_they_finish(rpc, service):
    slow, quick = rpc.send("wait"), rpc.send("echo")
    assert (await rpc.receive())["id"] == quick
    service.go.set()
    assert (await rpc.receive())["id"] == slow


async def test_a_batch_answers_all_but_its_notifications(rpc):
    rpc.write([message("echo", 1, text="a"), message("echo"), 5, message("nothing", 2)])
    answers = {answer["id"]: outcome(answer) for answer in await rpc.receive()}
    assert answers == {1: "a", None: "invalid_request", 2: "method_not_found"}


async def test_notifications_run_and_get_no_answer_even_if_they_fail(rpc, service):
    for line in (message("echo"), message("crash"), message("nothing"), [message("echo")] * 2):
        rpc.write(line)
    rpc.writer.write_eof()
    assert await rpc.reader.read() == b""
    assert service.started == 3


async def test_a_batch_limits_the_size_of_its_replies(rpc, monkeypatch):
    monkeypatch.setattr(connection, "_LONGEST_BATCH_REPLY", 1500)
    rpc.write([message("echo", number, text="x", times=1000) for number in range(2)])
    assert [outcome(answer) for answer in await rpc.receive()] == ["x" * 1000, "too_large"]


@pytest.mark.parametrize(("asked", "received"), [(True, ["half-way"]), (False, [])])
async def test_progress_is_sent_only_when_asked_for(rpc, asked, received):
    await rpc.call("echo", progress=asked)
    assert rpc.progress == received


async def test_without_a_name_the_session_is_the_connection(rpc, service):
    service.go.set()
    other = await service.connect()
    assert await rpc.call("wait") == await rpc.call("wait") != await other.call("wait")
    assert await rpc.call("wait", session="mine") == "mine"


@pytest.mark.parametrize("typed", [int, str])
async def test_cancel_ends_that_request_alone(rpc, service, typed):
    to_cancel, _ = rpc.send("wait"), rpc.send("wait")
    cancel = rpc.send("cancel", id=typed(to_cancel))
    answers = {answer["id"]: answer for answer in (await rpc.receive(), await rpc.receive())}
    assert (answers[to_cancel]["error"]["code"], answers[cancel]["result"], service.waiting) == (
        -32800,
        True,
        1,
    )


@pytest.mark.usefixtures("no_garbage_collection")
@pytest.mark.parametrize("disconnects", [False, True], ids=["cancel", "disconnect"])
async def test_a_cancelled_request_is_freed_without_a_garbage_collection(rpc, service, disconnects):
    await rpc.call("echo")
    others = weakref.WeakSet(asyncio.all_tasks())
    request_id = rpc.send("wait")
    await until(lambda: service.waiting)
    (task,) = map(weakref.ref, asyncio.all_tasks().difference(others))
    if disconnects:
        rpc.close()
    else:
        rpc.send("cancel", id=request_id)
    await until(lambda: not service.waiting)
    await run_loop(50)
    assert task() is None


async def test_cancel_does_not_reach_another_connection(rpc, service):
    request_id = rpc.send("wait")
    await until(lambda: service.waiting)
    assert await (await service.connect()).call("cancel", id=request_id) is False
    assert service.waiting == 1


@pytest.mark.parametrize("count", [1, MOST_PENDING + 10], ids=["one", "while-not-being-read"])
async def test_closing_cancels_the_requests(rpc, service, count):
    for _ in range(count):
        rpc.send("wait")
    await until(lambda: service.waiting)
    rpc.close()
    await until(lambda: service.closed)
    assert service.waiting == 0


async def test_half_closing_cancels_nothing(rpc, service):
    rpc.send("wait", session="patient")
    rpc.writer.write_eof()
    await run_loop(50)
    service.go.set()
    assert json.loads(await rpc.reader.read())["result"] == "patient"


async def test_a_full_connection_can_still_cancel(rpc, service):
    queued = [rpc.send("wait") for _ in range(MOST_RUNNING + 5)][-1]
    rpc.send("cancel", id=queued)
    assert {outcome(await rpc.receive()), outcome(await rpc.receive())} == {True, "cancelled"}
    assert service.waiting == MOST_RUNNING


async def test_a_flood_waits_in_the_socket_and_is_answered_in_the_end(rpc, service):
    before = len(asyncio.all_tasks())
    flood = {rpc.send("wait") for _ in range(4 * MOST_PENDING)}
    await run_loop(10 * len(flood))
    assert len(asyncio.all_tasks()) - before < 3 * MOST_PENDING
    assert await (await service.connect()).call("echo", text="others go on") == "others go on"
    service.go.set()
    assert {(await rpc.receive())["id"] for _ in flood} == flood


async def test_no_work_starts_while_replies_are_unread(rpc, service):
    for _ in range(100):
        rpc.send("echo", text="x", times=60_000)
    await run_loop(1000)
    assert 0 < service.started < 50
    assert all([len((await rpc.receive())["result"]) == 60_000 for _ in range(100)])
