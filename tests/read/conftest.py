from contextlib import AsyncExitStack

import pytest

from webporter import params
from webporter.access import Budget, RequestAccess

from support.reader import make_reader


@pytest.fixture
async def make_read(dns, shared_pool, tmp_path):
    """A test's readers share one cache file, like successive daemons."""
    async with AsyncExitStack() as stack:

        async def make(**overrides):
            service, _ = await make_reader(stack, dns, shared_pool, tmp_path, overrides)

            async def read(url, session="test", **options):
                return await service.read(
                    params.Read(url=url, **options), RequestAccess(session, Budget("reads"))
                )

            read.service = service
            read.database = service.cache.store.database
            return read

        yield make


@pytest.fixture
async def read(make_read):
    return await make_read()
