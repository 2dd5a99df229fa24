import tempfile

import pytest

from support.fake_engine import FakeEngine
from support.fake_searxng import FakeSearxng


@pytest.fixture
def searxng(instance, private_site):
    """The instance's external SearXNG."""
    searxng = FakeSearxng(private_site)
    instance.set(searxng_url=searxng.url)
    return searxng


@pytest.fixture
async def engine(instance, searxng):
    """The instance's container engine, whose container answers as `searxng`."""
    instance.set(searxng_url=None, search_backend="container")
    engine = FakeEngine(searxng.site.port)
    with tempfile.TemporaryDirectory(prefix="webporter-") as folder:
        engine.path = f"{folder}/engine.sock"
        instance.env["DOCKER_HOST"] = f"unix://{engine.path}"
        await engine.listen(engine.path)
        yield engine
        await instance.close()
        await engine.close()
