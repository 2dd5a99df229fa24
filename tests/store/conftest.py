from contextlib import asynccontextmanager

import pytest

from webporter.store.database import Database


@pytest.fixture
def path(tmp_path):
    return tmp_path / "cache.sqlite3"


@pytest.fixture
def opened(path):
    @asynccontextmanager
    async def opened(max_bytes=1 << 20):
        database = await Database.open(str(path), max_bytes)
        try:
            yield database
        finally:
            await database.close()

    return opened
