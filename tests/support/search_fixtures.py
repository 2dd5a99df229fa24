"""The fixtures that the tests of `search` and `container` share."""

import asyncio
import ssl
import tempfile
from pathlib import Path

import pytest

from webporter.container.async_docker import AsyncDocker
from webporter.container.spec import ContainerConfig
from webporter.container.supervisor import Supervisor
from webporter.net.certificates import TlsContext
from webporter.search.backends.searxng import SearxngClient

from support.fake_docker import FakeDocker
from support.fake_searxng import FakeSearxng


@pytest.fixture
def upstream(private_site):
    return FakeSearxng(private_site)


@pytest.fixture
async def make_client(dns):
    clients = []

    def make(timeout=60):
        tls = TlsContext(lambda: ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT))
        clients.append(SearxngClient(tls=tls, nameservers=[dns.address], user_agent="test", timeout=timeout))
        return clients[-1]

    yield make
    for client in clients:
        await client.aclose()


@pytest.fixture
async def client(make_client):
    return make_client()


@pytest.fixture
def folder():
    """Short enough for a socket's path."""
    with tempfile.TemporaryDirectory(prefix="webporter-") as path:
        yield Path(path)


@pytest.fixture
async def fake_docker(upstream, folder, monkeypatch):
    """The only container runtime that this process can find. Its container answers as `upstream`."""
    for name in ("DOCKER_CONTEXT", "DOCKER_TLS_VERIFY", "DOCKER_CERT_PATH"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("DOCKER_HOST", f"unix://{folder}/fake.sock")
    monkeypatch.setenv("DOCKER_CONFIG", str(folder))
    fake_docker = FakeDocker(upstream.site.port)
    await fake_docker.listen(f"{folder}/fake.sock")
    yield fake_docker
    await fake_docker.close()


@pytest.fixture
async def make_supervisor(fake_docker, client, folder):
    supervisors = []

    def make(startup_timeout=60, idle_timeout=0, port=0):
        config = ContainerConfig("searxng.invalid/image", port, f"{folder}/settings.yml", f"{folder}/secret")
        timeouts = {"startup_timeout": startup_timeout, "idle_timeout": idle_timeout}
        supervisors.append(Supervisor(AsyncDocker("test"), config, client.is_healthy, **timeouts))
        return supervisors[-1]

    yield make
    for supervisor in reversed(supervisors):
        await supervisor.close()


@pytest.fixture
async def advance(monkeypatch):
    """Moves the event loop's clock on, and lets the timers that fall due run."""
    loop = asyncio.get_running_loop()

    async def advance(seconds):
        monkeypatch.setattr(loop, "time", lambda before=loop.time: before() + seconds)
        for _ in range(20):
            await asyncio.sleep(0)

    return advance
