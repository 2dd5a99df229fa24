"""The cache's connections and transactions. SQLite's exceptions become `CacheFailed` here."""

import asyncio
import logging
import math
import os
import secrets
import sqlite3
import sys
import time
import traceback
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from sqlite3 import Connection
from typing import Any, TypeVar

import aiosqlite

from webporter.errors import Unavailable
from webporter.results import CacheStats, ClearedCache
from webporter.store import eviction, fulltext, schema

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

log = logging.getLogger(__name__)

T = TypeVar("T")

Row = Sequence[Any]

_IN_MEMORY_BYTES = 32 << 20
_LARGE_ROW_BYTES = 1 << 20
_NO_ROOM = "the entry is larger than the cache's room; raise the cache_max_bytes setting, or remove a site"
_COUNTS = f"SELECT pages, snapshots, searches, ({eviction.SIZE}) FROM counts"
_LAST_USE = "SELECT coalesce(max(used_at), 0) FROM snapshots WHERE is_kept IN (0, 1)"  # This uses the index.


class CacheFailed(Unavailable):
    """The cache could not be read or written. A read or a search goes on without it."""


class Database:
    """The open cache. Make one with `open`.

    It has three connections, so that a lookup waits neither for a write nor for a full-text search. The two
    that read are aiosqlite's. The one that writes runs a whole transaction as one function on its thread,
    because a trip to the thread for each statement would cost more than the statements do.
    """

    _writer: Connection
    _reader: aiosqlite.Connection
    _searcher: aiosqlite.Connection

    def __init__(self, path: str, max_bytes: int) -> None:
        self._path = path
        self._uri = Path(path).absolute().as_uri()
        self._writer_thread = ThreadPoolExecutor(1, "cache-writer")
        # Slow work waits at these locks, where a caller can be cancelled, and not in a thread's queue.
        self._write_lock, self._search_lock = asyncio.Lock(), asyncio.Lock()
        self._use_times: dict[str, float] = {}
        self._last_time = 0.0
        self._evictor = eviction.Evictor()
        self._reopening: asyncio.Task[None] | None = None
        self._write_failure: str | None = None
        self.max_bytes = max_bytes
        self.problem: str | None = None  # Why the file is not in use.
        # Each is called with the URLs whose snapshots have changed or gone, or with None if all have.
        self.change_listeners: list[Callable[[Sequence[str] | None], None]] = []

    @classmethod
    async def open(cls, path: str, max_bytes: int) -> "Database":
        """Open the file. A corrupt one is set aside; if it is otherwise unusable, the cache is in memory."""
        database = cls(path, max_bytes)
        await database._connect()
        with suppress(CacheFailed):  # The limit may have been lowered since the file was written.
            await database._on_writer(lambda writer: database._evictor.make_room(writer, database.max_bytes))
        with suppress(CacheFailed):
            [database._last_time] = await database.row(_LAST_USE) or ()
        return database

    async def close(self) -> None:
        try:
            await self.write(lambda _: None, only_deletes=True)  # This saves what `record_use` has noted.
        except CacheFailed as error:
            log.warning("%s", error)
        await self._wait_until_open()
        await self._disconnect()
        self._writer_thread.shutdown(wait=False)

    async def rows(self, query: str, *values: object) -> list[Row]:
        """Return the rows of a quick query."""
        async with self._translating_errors():
            return list(await self._reader.execute_fetchall(query, values))

    async def row(self, query: str, *values: object) -> Row | None:
        """Return the first row of a quick query, or None."""
        row = next(iter(await self.rows(query, *values)), None)
        if row and sum(map(sys.getsizeof, row)) > _LARGE_ROW_BYTES:
            await self.rows("SELECT 1")  # aiosqlite keeps its last result until the next query.
        return row

    async def slow_rows(self, query: str, values: Sequence[object] | Mapping[str, object] = ()) -> list[Row]:
        """Return the rows of a query that may take long, such as a full-text search."""
        async with self._search_lock, self._translating_errors():
            return list(await self._searcher.execute_fetchall(query, values))

    async def write(
        self, work: Callable[[Connection], T], changed_urls: Sequence[str] = (), *, only_deletes: bool = False
    ) -> T:
        """Run `work` in a transaction, and evict what no longer fits. Work that can never fit is undone."""
        loop = asyncio.get_running_loop()

        def transaction(writer: Connection) -> T:
            writer.execute("BEGIN IMMEDIATE")
            with writer:
                writer.executemany("UPDATE snapshots SET used_at = ?2 WHERE id = ?1", use_times.items())
                result = work(writer)
                evicted = self._evictor.make_room(writer, self.max_bytes)
                if evicted and not only_deletes and eviction.is_empty(writer):
                    raise CacheFailed(_NO_ROOM)
            # The listeners are called from here, because the caller may have been cancelled by now.
            loop.call_soon_threadsafe(self._notify, [*changed_urls, *filter(None, evicted)])
            return result

        async with self._write_lock:
            use_times, self._use_times = self._use_times, {}
            return await self._on_writer(transaction)

    def next_time(self) -> float:
        """Return the time, but always a later one than before, even if the clock has been set back."""
        self._last_time = max(time.time(), math.nextafter(self._last_time, math.inf))
        return self._last_time

    def record_use(self, snapshot_id: str) -> None:
        """Note that a snapshot was used, to delay its eviction. The next write saves the time."""
        self._use_times[snapshot_id] = self.next_time()

    async def stats(self) -> CacheStats:
        pages, snapshots, searches, size = await self.row(_COUNTS) or ()
        return CacheStats(
            pages=pages,
            snapshots=snapshots,
            searches=searches,
            bytes=size,
            max_bytes=self.max_bytes,
            problem=self.problem or self._write_failure,
        )

    async def clear(self) -> ClearedCache:
        """Empty the cache by starting a new file, since deleting rows takes time and room on the disk."""
        async with self._write_lock:
            before, had_file = await self.stats(), not self.problem
            await self._wait_until_open()
            self._reopening = asyncio.create_task(self._reopen(_delete_file))
            await self._wait_until_open()
        if had_file and self.problem:
            raise CacheFailed(self.problem)
        return ClearedCache(before["snapshots"], before["searches"])

    async def _on_writer(self, work: Callable[[Connection], T]) -> T:
        async with self._translating_errors(is_write=True):
            result = await asyncio.wrap_future(self._writer_thread.submit(work, self._writer))
        self._write_failure = None
        return result

    @asynccontextmanager
    async def _translating_errors(self, is_write: bool = False) -> AsyncIterator[None]:
        """Wait until the connections are open. Turn their errors into ours, and replace a corrupt file."""
        await self._wait_until_open()
        reopening = self._reopening
        try:
            yield
        except sqlite3.Error as error:
            # The traceback holds the failed cursor, whose read transaction would hide all later writes.
            traceback.clear_frames(error.__traceback__)
            if not _is_corruption(error):
                message = f"the cache failed ({error}); check the disk, or run `webporter cache clear`"
                if is_write:
                    self._write_failure = message
                raise CacheFailed(message) from error
            if self._reopening is reopening:  # Otherwise another call has met the corruption first.
                # This is a task, so that a caller who is cancelled does not leave it half done.
                self._reopening = asyncio.create_task(self._reopen(_set_aside))
            raise CacheFailed("the cache was corrupt and starts afresh; try again") from error

    async def _wait_until_open(self) -> None:
        while self._reopening and not self._reopening.done():
            await asyncio.shield(self._reopening)

    async def _reopen(self, remove_file: Callable[[str], None]) -> None:
        await self._disconnect()
        self._notify(None)
        self._write_failure, self._evictor = None, eviction.Evictor()
        await self._connect(remove_file)

    async def _connect(self, remove_file: Callable[[str], None] | None = None) -> None:
        loop, uri = asyncio.get_running_loop(), self._uri
        if not self.problem:
            try:
                self._writer = await loop.run_in_executor(
                    self._writer_thread, _open_file, self._path, uri, remove_file
                )
            except (schema.UnknownFormat, sqlite3.Error, OSError) as error:
                self.problem = f"{self._path} is not in use, so the cache ends with the daemon: {error}"
                log.warning("%s", self.problem)
                self.max_bytes = min(self.max_bytes, _IN_MEMORY_BYTES)
        if self.problem:
            uri = f"file:/{secrets.token_hex(8)}?vfs=memdb"  # Unlike :memory:, connections can share this.
            self._writer = await loop.run_in_executor(self._writer_thread, _open_writer, uri)
        self._reader, self._searcher = await _open_reader(uri), await _open_reader(uri)

    async def _disconnect(self) -> None:
        await self._reader.close()
        await self._searcher.close()
        await asyncio.wrap_future(self._writer_thread.submit(self._writer.close))

    def _notify(self, urls: Sequence[str] | None) -> None:
        for listener in self.change_listeners:
            listener(urls)


def decompress(body: bytes) -> bytes | None:
    """Undo the SQL function `compress`. Return None if the data is damaged."""
    try:
        return zstd.decompress(body)
    except zstd.ZstdError:
        return None


def _open_file(path: str, uri: str, remove_file: Callable[[str], None] | None) -> Connection:
    if remove_file:
        remove_file(path)
    os.close(os.open(path, os.O_RDWR | os.O_CREAT, 0o600))  # SQLite gives its journal files this mode too.
    os.chmod(path, 0o600)  # A file that was restored from a backup may have lost it.
    try:
        return _open_writer(uri)
    except sqlite3.Error as error:
        if remove_file or not _is_corruption(error):
            raise
    return _open_file(path, uri, _set_aside)


def _open_writer(uri: str) -> Connection:
    connection = sqlite3.connect(uri, isolation_level=None, uri=True)
    try:
        connection.create_function("searchable", 1, fulltext.searchable, deterministic=True)
        # At level 1, HTML shrinks to a sixth in less time than the rest would take to write.
        connection.create_function("compress", 1, lambda body: zstd.compress(body, 1), deterministic=True)
        schema.prepare(connection)
    except BaseException:
        connection.close()
        raise
    return connection


async def _open_reader(uri: str) -> aiosqlite.Connection:
    connection = await aiosqlite.connect(uri, isolation_level=None, uri=True)
    # The query opens the journal now, while it is certain to be the one that the writer has open.
    await connection.executescript("PRAGMA query_only = ON; SELECT count(*) FROM sqlite_schema")
    return connection


def _set_aside(path: str) -> None:
    log.warning("the cache is corrupt; it is now %s.corrupt", path)
    os.replace(path, f"{path}.corrupt")


def _delete_file(path: str) -> None:
    # A journal is left over only if the disk had no room to merge it.
    for part in (path, f"{path}-wal", f"{path}-shm"):
        Path(part).unlink(missing_ok=True)


def _is_corruption(error: sqlite3.Error) -> bool:
    # Errors that Python's module raises by itself have no code.
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
