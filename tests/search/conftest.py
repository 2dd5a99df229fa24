import asyncio
import json
import ssl
import tempfile
from pathlib import Path

import pytest

from webporter.search.container import Container, Recipe
from webporter.search.engine_calls import EngineCalls
from webporter.search.searxng import Searxng

from support.fake_engine import FakeEngine
from support.fake_searxng import FakeSearxng


@pytest.fixture
def recorded():
    """Loads a reply that a real SearXNG gave, by the number in its file's name."""

    def load(number):
        [path] = Path(__file__).with_name("replies").glob(f"{number:02}-*.json")
        return json.loads(path.read_text())

    return load


@pytest.fixture
def upstream(private_site):
    return FakeSearxng(private_site)


@pytest.fixture
async def make_client(dns):
    clients = []

    def make(timeout=60):
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        clients.append(Searxng(tls=tls, nameservers=[dns.address], user_agent="test", timeout=timeout))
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
async def engine(upstream, folder, monkeypatch):
    """The only engine that this process can find. Its container answers as `upstream`."""
    for name in ("DOCKER_CONTEXT", "DOCKER_TLS_VERIFY", "DOCKER_CERT_PATH"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("DOCKER_HOST", f"unix://{folder}/engine.sock")
    monkeypatch.setenv("DOCKER_CONFIG", str(folder))
    engine = FakeEngine(upstream.site.port)
    await engine.listen(f"{folder}/engine.sock")
    yield engine
    await engine.close()


@pytest.fixture
async def make_container(engine, client, folder):
    containers = []

    def make(startup_timeout=60, image="searxng.invalid/image", port=0):
        recipe = Recipe(image, port, f"{folder}/settings.yml", f"{folder}/secret", startup_timeout)
        containers.append(Container(EngineCalls("test"), recipe, client.is_healthy))
        return containers[-1]

    yield make
    for container in containers:
        container.doubt()


@pytest.fixture
async def advance(monkeypatch):
    """Moves the event loop's clock on, and lets the timers that fall due run."""
    loop = asyncio.get_running_loop()

    async def advance(seconds):
        monkeypatch.setattr(loop, "time", lambda before=loop.time: before() + seconds)
        for _ in range(20):
            await asyncio.sleep(0)

    return advance
