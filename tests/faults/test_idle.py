"""Idle, no thread of the daemon or its children is ever scheduled."""

import asyncio

from faults import processes

from support.site import PUBLIC, article

QUIET_SECONDS = 1.5


async def is_quiet(pid):
    before = processes.context_switches(pid)
    await asyncio.sleep(QUIET_SECONDS)
    return processes.context_switches(pid) == before


async def test_after_its_work_the_daemon_wakes_for_nothing(instance, engine, site, dns):
    dns.add("docs.test", PUBLIC)
    site.add("/", article())
    rpc, mcp = await instance.rpc(), await instance.rpc()
    await rpc.call("read", url=f"http://docs.test:{site.port}/")
    await rpc.call("search", query="leases")
    await rpc.call("session.open")
    await mcp.call("mcp.attach")
    assert engine.is_running
    await asyncio.sleep(0.3)
    # What the work left behind may still end: a kept connection, or a worker.
    for _ in range(5):
        if await is_quiet(instance.daemon.pid):
            return
    raise AssertionError("the daemon keeps waking")
