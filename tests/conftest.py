import gc
import os
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest
import trustme
from aiohttp import web
from yarl import URL

from webporter.daemon import logs

from support.dns import Dns
from support.fake_daemon import FakeDaemon
from support.forking import DaemonForker
from support.guard import loopback_only
from support.instance import Instance
from support.proxy import FakeProxy
from support.shared_pool import SharedPool
from support.site import PRIVATE, PUBLIC, Site


def pytest_addoption(parser):
    parser.addoption("--fail-on-skip", action="store_true", help="fail a test whose optional part is missing")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    # CI can install programs and models, but not the kernel's features, whose reasons start like this.
    if report.skipped and item.config.getoption("fail_on_skip") and "this system " not in report.longrepr[2]:
        report.outcome, report.longrepr = "failed", report.longrepr[2]
    return report


def pytest_configure(config):
    # Without cached bytecode, each run rewrites every test's assertions and each process compiles the source.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    sys.dont_write_bytecode = False
    gc.set_threshold(20_000)  # At the default of 700, this large process spends much of its time collecting.
    if config.getoption("markexpr") == "live":
        return
    cleanup = ExitStack()
    config.add_cleanup(cleanup.close)
    # Each daemon's aiohttp parses this file on import, and the system's has over a hundred CAs.
    os.environ["SSL_CERT_FILE"] = cleanup.enter_context(trustme.CA().cert_pem.tempfile())
    record = cleanup.enter_context(tempfile.NamedTemporaryFile(prefix="left-loopback-"))  # noqa: SIM115
    os.environ[loopback_only.RECORD_VARIABLE] = record.name
    os.environ["PYTHONPATH"] = str(Path(loopback_only.__file__).parent)
    loopback_only.install()


def pytest_collection_finish():
    gc.freeze()  # The modules and tests last for the whole run, so the collector need not visit them again.


@pytest.fixture(scope="session")
def daemon_forker():
    return DaemonForker()


@pytest.fixture(scope="session")
def shared_pool():
    pool = SharedPool()
    yield pool
    pool.shut_down()


@pytest.fixture(autouse=True)
def stays_on_loopback():
    yield
    if path := os.environ.get(loopback_only.RECORD_VARIABLE):
        attempts = Path(path).read_text()
        Path(path).write_text("")
        assert not attempts, "traffic tried to leave loopback"


@pytest.fixture
def dns():
    server = Dns()
    yield server
    server.close()


@pytest.fixture
async def make_site():
    runners = []

    async def make(host=PUBLIC, port=None, tls=None):
        site = Site()
        runner = web.ServerRunner(web.Server(site.handle, handler_cancellation=True), shutdown_timeout=0.1)
        runners.append(runner)
        await runner.setup()
        await web.TCPSite(runner, host, port or 0, ssl_context=tls).start()
        site.port = runner.addresses[0][1]
        site.url = str(URL.build(scheme="https" if tls else "http", host=host, port=site.port))
        return site

    yield make
    for runner in runners:
        await runner.cleanup()


@pytest.fixture
async def site(make_site):
    return await make_site()


@pytest.fixture
async def private_site(make_site):
    return await make_site(PRIVATE)


@pytest.fixture
async def proxy():
    async with FakeProxy() as proxy:
        yield proxy


@pytest.fixture
async def instance(dns, daemon_forker, request):
    """It may read `site`, resolves names with `dns`, and finds no container runtime.

    So `auto` picks the embedded backend, whose requests the guard refuses: set another before searching.
    """
    forker = None if request.node.get_closest_marker("fresh_interpreter") else daemon_forker
    # pytest's own folders are too deep for a socket's path.
    with tempfile.TemporaryDirectory(prefix="webporter-") as folder:
        instance = Instance(folder, forker)
        instance.set(allow_networks=PUBLIC, allow_ports="*", nameservers=dns.address, search_rate=0)
        instance.env |= {"DOCKER_HOST": f"unix://{folder}/no-engine.sock", "XDG_CONFIG_HOME": f"{folder}/xdg"}
        yield instance
        await instance.close()


@pytest.fixture
def inside(instance, monkeypatch):
    """The instance, with this process in its environment. A variable set with `monkeypatch` adds to that.

    A daemon that a client in this process starts is forked.
    """
    if instance.forker:
        monkeypatch.setattr("subprocess.run", instance.forker.run)
    for name in os.environ.keys() - instance.env.keys() - {"PYTEST_CURRENT_TEST"}:
        monkeypatch.delenv(name)
    for name, value in instance.env.items():
        monkeypatch.setenv(name, value)
    return instance


@pytest.fixture
def fake_daemon(inside, monkeypatch):
    daemon = FakeDaemon(f"{inside.folder}/fake.sock")
    inside.set(socket=daemon.path)
    monkeypatch.setenv("WEBPORTER_SOCKET", daemon.path)
    yield daemon
    daemon.close()


@pytest.fixture
def request_log(monkeypatch):
    """The lines that servers in this process log for their requests."""
    lines = []
    monkeypatch.setattr(logs, "add_line", lambda level, text: lines.append(text))
    return lines


@pytest.fixture
def no_garbage_collection():
    """Turn off the collector, so that only what is in no reference cycle is freed."""
    gc.disable()
    yield
    gc.enable()
