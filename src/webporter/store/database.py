"""The connection, its transactions and the bound on its size. SQLite's exceptions end here."""

import asyncio
import logging
import os
import sqlite3
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any

import aiosqlite

from webporter.errors import Unavailable
from webporter.store import schema

log = logging.getLogger(__name__)

_IN_MEMORY_BYTES = 32 << 20
_CORRUPT = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_CROWDED = 0.8
_INDEX_COMMAND = "INSERT INTO history_text (history_text) VALUES (?)"
_LEAST_RECENT = """
    SELECT * FROM (SELECT used_at, id, NULL FROM snapshots ORDER BY used_at LIMIT 1)
    UNION ALL SELECT * FROM (SELECT stored_at, NULL, key FROM searches ORDER BY stored_at LIMIT 1)
    ORDER BY 1 LIMIT 1
"""


class CacheFailed(Unavailable):
    """The cache could not be read or written. A read or a search goes on without it."""


class Database:
    _connection: aiosqlite.Connection

    def __init__(self, path: str, max_bytes: int) -> None:
        """Use `open`."""
        self._path = path
        self._turn = asyncio.Lock()  # Tasks share the connection, and must not see each other's drafts.
        self._used: dict[str, float] = {}
        self._replacement: asyncio.Task[None] | None = None
        self._most_pages = 0  # Since the index was last compacted.
        self.max_bytes = max_bytes
        self.problem: str | None = None

    @classmethod
    async def open(cls, path: str, max_bytes: int) -> "Database":
        """A corrupt file is set aside. Any other that cannot be used is left alone, and memory serves."""
        database = cls(path, max_bytes)
        await database._attach(_open_or_replace)
        with suppress(CacheFailed):
            async with database._exclusively():
                await database._evict()  # The bound may have been lowered.
        return database

    async def close(self) -> None:
        try:
            async with self.transaction():
                pass  # Saves the times of use.
        except CacheFailed as error:
            log.warning("%s", error)
        await self._connection.close()

    async def rows(self, query: str, *values: object) -> list[tuple[Any, ...]]:
        async with self._exclusively():
            return list(map(tuple, await self._connection.execute_fetchall(query, values)))

    async def row(self, query: str, *values: object) -> tuple[Any, ...] | None:
        return next(iter(await self.rows(query, *values)), None)

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[aiosqlite.Connection]:
        """Commit the block's writes, with room made for them. If they cannot fit, nothing changes."""
        async with self._exclusively():
            try:
                await self._connection.execute("BEGIN IMMEDIATE")
                used, self._used = self._used, {}
                await self._connection.executemany(
                    "UPDATE snapshots SET used_at = ?2 WHERE id = ?1", used.items()
                )
                yield self._connection
                if await self._evict() and not await self._connection.execute_fetchall(_LEAST_RECENT):
                    raise CacheFailed("the entry is larger than the cache; raise the cache_max_bytes setting")
                await self._connection.commit()
            except BaseException:
                await self._connection.rollback()
                raise

    def note_use(self, snapshot: str) -> None:
        """Only eviction needs this, so it waits for the next write, and a cache hit writes nothing."""
        self._used[snapshot] = time.time()

    async def stats(self) -> dict[str, object]:
        counts = "SELECT count(DISTINCT url), count(*), (SELECT count(*) FROM searches) FROM snapshots"
        async with self._exclusively():
            [(pages, snapshots, searches)] = await self._connection.execute_fetchall(counts)
            size = await self._size()
        return {
            "pages": pages,
            "snapshots": snapshots,
            "searches": searches,
            "bytes": size,
            "max_bytes": self.max_bytes,
            "problem": self.problem,
        }

    async def clear(self) -> dict[str, int]:
        async with self.transaction() as connection:
            snapshots = await connection.execute("DELETE FROM snapshots")
            searches = await connection.execute("DELETE FROM searches")
            await connection.execute(_INDEX_COMMAND, ("rebuild",))  # Or the pages' words would stay in it.
        await self.row("PRAGMA wal_checkpoint(TRUNCATE)")
        return {"snapshots": snapshots.rowcount, "searches": searches.rowcount}

    @asynccontextmanager
    async def _exclusively(self) -> AsyncIterator[None]:
        async with self._turn:
            if self._replacement:
                await asyncio.shield(self._replacement)
            try:
                yield
            except sqlite3.Error as error:
                if _is_corruption(error):
                    # A task of its own, so that a caller who leaves does not leave it half done.
                    self._replacement = asyncio.create_task(self._start_afresh())
                    raise CacheFailed("the cache was corrupt and starts afresh; try again") from error
                raise CacheFailed(
                    f"the cache failed ({error}); check the disk, or delete cache.sqlite3 in the data folder "
                    "after `webporter shutdown`"
                ) from error

    async def _attach(self, connect: Callable[[str], Awaitable[aiosqlite.Connection]]) -> None:
        try:
            self._connection = await connect(self._path)
        except (schema.NewerFormat, sqlite3.Error, OSError) as error:
            self.problem = f"{self._path} is not in use, so the cache ends with the daemon: {error}"
            log.warning("%s", self.problem)
            self.max_bytes = min(self.max_bytes, _IN_MEMORY_BYTES)
            self._connection = await _connect(":memory:")

    async def _start_afresh(self) -> None:
        await self._connection.close()
        await self._attach(_replace)

    async def _size(self) -> int:
        # FTS5 holds its latest changes in memory until a commit or a savepoint.
        await self._connection.execute("SAVEPOINT measuring")
        await self._connection.execute("RELEASE measuring")
        [(size,)] = await self._connection.execute_fetchall(
            "SELECT (page_count - freelist_count) * page_size "
            "FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
        )
        return int(size)

    async def _evict(self) -> int:
        """Return how many entries went."""
        evicted = 0
        while await self._size() > self.max_bytes:
            if await self._compact_if_crowded():
                continue
            if not (rows := await self._connection.execute_fetchall(_LEAST_RECENT)):
                break
            [(_, snapshot, search)] = rows
            await self._connection.execute("DELETE FROM snapshots WHERE id = ?", (snapshot,))
            await self._connection.execute("DELETE FROM searches WHERE key = ?", (search,))
            evicted += 1
        return evicted

    async def _compact_if_crowded(self) -> bool:
        """A removed page's words take twice their room until FTS5 merges them away, which usually keeps up.

        When it does not, they crowd out live pages. Compacting costs too much to do before that shows.
        """
        [(pages,)] = await self._connection.execute_fetchall("SELECT count(*) FROM history")
        is_crowded: bool = pages < _CROWDED * self._most_pages
        if is_crowded:
            await self._connection.execute(_INDEX_COMMAND, ("optimize",))
        if is_crowded or pages > self._most_pages:
            self._most_pages = pages
        return is_crowded


def _is_corruption(error: sqlite3.Error) -> bool:
    # Errors that Python's module raises by itself have no code.
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in _CORRUPT


async def _open_or_replace(path: str) -> aiosqlite.Connection:
    await asyncio.to_thread(_create_private, path)
    try:
        return await _connect(path)
    except sqlite3.Error as error:
        if not _is_corruption(error):
            raise
    return await _replace(path)


async def _replace(path: str) -> aiosqlite.Connection:
    log.warning("the cache is corrupt; it is now %s.corrupt", path)
    await asyncio.to_thread(os.replace, path, f"{path}.corrupt")
    await asyncio.to_thread(_create_private, path)
    return await _connect(path)


def _create_private(path: str) -> None:
    # SQLite gives its journal files the mode of this one.
    os.close(os.open(path, os.O_RDWR | os.O_CREAT, 0o600))
    os.chmod(path, 0o600)  # One restored from a backup may have lost it.


async def _connect(path: str) -> aiosqlite.Connection:
    connection = await aiosqlite.connect(path, isolation_level=None)
    try:
        await schema.prepare(connection)
    except BaseException:
        await connection.close()
        raise
    return connection
