import asyncio
import json
import os
import re
import stat

import pytest
from aiohttp import web

from support.instance import until

pytestmark = pytest.mark.fresh_interpreter


async def test_sigterm_lets_a_read_in_flight_finish(instance, site):
    go = asyncio.Event()

    async def slow(request):
        await go.wait()
        return web.Response(text="worth the wait")

    rpc, idle = await instance.start(), await instance.rpc()
    assert stat.S_IMODE(os.stat(instance.paths.socket).st_mode) == 0o600
    rpc.send("read", url=site.add("/slow", slow))
    await until(lambda: site.seen("/slow"))
    instance.daemon.terminate()
    assert await idle.reader.read() == b""
    assert not (instance.folder / "daemon.sock").exists()
    go.set()
    assert json.loads(await rpc.reader.read())["result"]["content"] == "worth the wait"
    assert await instance.daemon.wait() == 0
    assert "Traceback" not in (instance.folder / "stderr.log").read_text()


@pytest.mark.parametrize("file", ["daemon.sock", "daemon.lock"])
async def test_the_daemon_stops_when_its_socket_or_lock_is_deleted(instance, file):
    await (await instance.start()).call("hello")
    (instance.folder / file).unlink()
    try:
        assert await asyncio.wait_for(instance.daemon.wait(), 30) == 0
    finally:
        if instance.daemon.returncode is None:
            instance.daemon.kill()


@pytest.mark.parametrize(("proxy", "mode"), [("me:secret@127.0.0.1:9", 0o600), ("127.0.0.1:9", 0o644)])
async def test_a_config_file_with_a_password_is_made_private(instance, proxy, mode):
    (config := instance.folder / "config.toml").write_text(f'proxy = "http://{proxy}"')
    config.chmod(0o644)
    await instance.start()
    assert stat.S_IMODE(config.stat().st_mode) == mode


async def test_a_daemon_that_only_reads_loads_neither_docker_nor_what_searches_need(instance, site):
    def loaded():
        log = (instance.folder / "stderr.log").read_text()
        return set(re.findall(r"\| +webporter\.(container\.docker|ranking|sites\.crawl)\n", log))

    instance.set(search_backend="container", semantic_model="none")
    instance.env["PYTHONPROFILEIMPORTTIME"] = "1"
    rpc = await instance.start()
    await rpc.call("read", url=site.add("/", "some text", "text/plain"), find="text")
    assert loaded() == set()
    await rpc.call("status")
    await rpc.call("history", query="text")
    assert loaded() >= {"container.docker", "ranking", "sites.crawl"}
