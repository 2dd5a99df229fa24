import asyncio

import pytest

from webporter.store import batching
from webporter.store.batching import BatchedQuery
from webporter.store.database import CacheFailed

DOUBLE_THE_ODD = """
    SELECT key, 2 * number FROM (SELECT key, json_extract(value, '$[0]') AS number FROM json_each(?))
    WHERE number % 2 ORDER BY key DESC
"""


async def test_lookups_that_wait_together_share_queries_and_get_their_own_rows(opened, monkeypatch):
    async with opened() as database:
        queries, rows = [], database.rows
        monkeypatch.setattr(database, "rows", lambda *query: queries.append(query) or rows(*query))
        query = BatchedQuery(database, DOUBLE_THE_ODD)
        cancelled, *others = map(query.row, range(40))
        cancelled.cancel()
        assert await asyncio.gather(*others) == [(2 * n,) if n % 2 else None for n in range(1, 40)]
        assert len(queries) == 2


async def test_lookups_that_arrive_in_successive_turns_of_the_loop_share_a_query(opened, monkeypatch):
    async with opened() as database:
        queries, rows = [], database.rows
        monkeypatch.setattr(database, "rows", lambda *query: queries.append(query) or rows(*query))
        query, lookups = BatchedQuery(database, DOUBLE_THE_ODD), []
        for number in range(20):
            lookups.append(query.row(number))
            await asyncio.sleep(0)
        await asyncio.gather(*lookups)
        assert len(queries) == 1


@pytest.mark.parametrize("fault", ["stall", "error"])
async def test_a_fault_fails_all_that_wait_and_no_later_lookup(opened, monkeypatch, fault):
    async def faulty(*_):
        if fault == "stall":
            await asyncio.Event().wait()
        raise CacheFailed("broken")

    async with opened() as database:
        query = BatchedQuery(database, DOUBLE_THE_ODD)
        with monkeypatch.context() as patch:
            patch.setattr(batching, "LOOKUP_SECONDS", 0.01)
            patch.setattr(database, "rows", faulty)
            outcomes = await asyncio.gather(*map(query.row, range(40)), return_exceptions=True)
        assert {type(outcome) for outcome in outcomes} == {CacheFailed}
        assert await query.row(1) == (2,)
