"""The soak's checks can fail. The soak itself is too long for this suite."""

import asyncio
import importlib
import json
import socket
import sys
from types import SimpleNamespace

import pytest

MODULES = ["soak", "clients", "daemon", "faults", "gauges", "ledger", "line", "web", "work"]


@pytest.fixture
def soak(pytestconfig, monkeypatch):
    """Its modules, whose names some folders of tests have too."""
    monkeypatch.syspath_prepend(pytestconfig.rootpath / "contrib/soak")
    hidden = {name: sys.modules.pop(name) for name in MODULES if name in sys.modules}
    try:
        return SimpleNamespace(**{name: importlib.import_module(name) for name in MODULES})
    finally:
        for name in MODULES:
            sys.modules.pop(name, None)
        sys.modules.update(hidden)


# What a daemon sends for a read of mark1x, as offsets from its id and bodies, and the promise that it breaks.
PAGE = {"result": {"content": "mark1x"}}
DAEMONS = {
    "sound": ([(0, PAGE)], None),
    "silent": ([], "no answer"),
    "twice": ([(0, PAGE), (0, PAGE)], "came twice"),
    "another-connections": ([(0, PAGE), (1000, PAGE)], "another's connection"),
    "another-page": ([(0, {"result": {"url": "mark1x", "content": "mark2x"}})], "was another's"),
    "no-page": ([(0, {"result": {"url": "mark1x", "content": ""}})], "lacked its page"),
    "failure": ([(0, {"error": {"message": "", "data": {"kind": "extract_failed"}}})], "no fault explains"),
}


@pytest.mark.parametrize(("answers", "broken"), DAEMONS.values(), ids=list(DAEMONS))
async def test_each_request_must_get_one_answer_and_its_own(soak, answers, broken):
    ledger, (near, far) = soak.ledger.Ledger(), socket.socketpair()
    with ledger.fault("worker killed"):
        pass  # It is over before the request, and so excuses nothing.
    await asyncio.sleep(0.001)
    line = soak.line.Line(*await asyncio.open_unix_connection(sock=near), ledger)
    job = soak.ledger.Job("read", {}, "mark1x")
    request_id, answer = line.send(job.method, job.params)
    with far:
        far.recv(1000)
        for offset, body in answers:
            far.sendall(json.dumps({"id": request_id + offset, **body}).encode() + b"\n")
    ledger.settle("socket", job, soak.clients.answer_in(await line.wait(answer)))
    await line.finish()
    assert [broken in promise for promise in ledger.violations] == ([True] if broken else [])


SERIES = {
    "flat": (lambda second: 50, True),
    "warming-up": (lambda second: min(second, 100), True),
    "spiky": (lambda second: 50 + 500 * (second % 10 == 0), True),
    "leaking": (lambda second: 50 + second / 10, False),
}


@pytest.mark.parametrize(("level", "passes"), SERIES.values(), ids=list(SERIES))
def test_every_gauge_must_level_off(soak, level, passes):
    ledger = soak.ledger.Ledger()
    soak.gauges.judge(dict.fromkeys(soak.gauges.GAUGES, tuple(map(level, range(480)))), ledger)
    assert len(ledger.violations) == (0 if passes else len(soak.gauges.GAUGES))
