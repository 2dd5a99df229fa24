"""Answers many callers' lookups with one query, since a trip to SQLite's thread costs more than a lookup."""

import asyncio
from itertools import islice

import msgspec

from webporter.store.database import CacheFailed, Database, Row

LOOKUP_SECONDS = 1
_MOST_LOOKUPS_AT_ONCE = 32
_QUIET_TURNS = 4  # It takes three turns of the event loop to receive, decode and start a request.


class BatchedQuery:
    """A query whose one parameter is a JSON array, with an array of values for each lookup.

    It must give at most one row for each lookup, and begin that row with the lookup's index in the array.
    """

    def __init__(self, database: Database, query: str) -> None:
        self._database = database
        self._query = query
        self._waiting: dict[asyncio.Future[Row | None], tuple[object, ...]] = {}
        self._runner: asyncio.Task[None] | None = None

    def row(self, *values: object) -> asyncio.Future[Row | None]:
        """Return the future row for these values, without its index, or None if there is none.

        It fails with `CacheFailed` if the query stalls, so the caller needs no timer of its own.
        """
        future = asyncio.get_running_loop().create_future()
        self._waiting[future] = values
        if not self._runner:
            self._runner = asyncio.create_task(self._run_while_any_wait())
        return future

    async def _run_while_any_wait(self) -> None:
        while self._waiting:
            await self._let_others_join()
            futures = list(islice(self._waiting, _MOST_LOOKUPS_AT_ONCE))
            wanted = msgspec.json.encode(list(map(self._waiting.pop, futures))).decode()
            try:
                async with asyncio.timeout(LOOKUP_SECONDS):
                    rows = {row[0]: row[1:] for row in await self._database.rows(self._query, wanted)}
            except TimeoutError:
                self._fail_all(futures, CacheFailed("the cache file is slow; check the disk"))
            except Exception as error:
                self._fail_all(futures, error)
            else:
                for index, future in enumerate(futures):
                    if not future.cancelled():
                        future.set_result(rows.get(index))
        self._runner = None

    async def _let_others_join(self) -> None:
        """Let the requests that are arriving reach their lookups, until the batch stops growing."""
        quiet_turns = 0
        while quiet_turns < _QUIET_TURNS and (count := len(self._waiting)) < _MOST_LOOKUPS_AT_ONCE:
            await asyncio.sleep(0)
            quiet_turns = quiet_turns + 1 if len(self._waiting) == count else 0

    def _fail_all(self, running: list[asyncio.Future[Row | None]], error: Exception) -> None:
        for future in (*running, *self._waiting):
            if not future.cancelled():
                future.set_exception(error)
        self._waiting.clear()
