"""A connection reports every request to its logger, whatever the outcome."""

import re

import pytest


async def test_each_request_leaves_one_line_with_its_outcome(rpc, request_log):
    rpc.send("echo", session="two\nlines")
    rpc.send("refuse")
    rpc.write(b"nonsense")
    rpc.send("cancel", id=rpc.send("wait"))
    for _ in range(5):
        await rpc.receive()
    lines = [dict(field.split("=") for field in line.split()) for line in request_log]
    assert len("\n".join(request_log).splitlines()) == 5
    assert {line["method"]: line["outcome"] for line in lines} == {
        "-": "parse_error", "cancel": "ok", "echo": "ok", "refuse": "http_status", "wait": "cancelled",
    }  # fmt: skip


SESSIONS = {
    "valid": ("echo", {"session": "me"}, "me"),
    "wrong-parameter": ("echo", {"session": "me", "nonsense": 1}, "me"),
    "wrong-method": ("nonsense", {"session": "me"}, "me"),
    "wrong-session": ("echo", {"session": "x" * 201}, "connection-[0-9a-f]+"),
}


@pytest.mark.parametrize(("method", "given", "logged"), SESSIONS.values(), ids=list(SESSIONS))
async def test_even_a_refused_request_is_logged_under_its_session(rpc, request_log, method, given, logged):
    rpc.send(method, **given)
    await rpc.receive()
    assert re.search(f'session="{logged}"', "\n".join(request_log))


async def test_a_quiet_method_is_not_logged(rpc, request_log):
    await rpc.call("quiet_echo")
    await rpc.call("echo")
    assert [line.split()[0] for line in request_log] == ["method=echo"]
