"""Opens the cache's file, and sets a corrupt one aside."""

import logging
import os
import sqlite3
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import aiosqlite

from webporter.store import schema

log = logging.getLogger(__name__)

T = TypeVar("T")

_CORRUPT = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


class Link(aiosqlite.Connection):
    """A connection with its thread."""

    @classmethod
    async def made_by(cls, connect: Callable[[str], sqlite3.Connection], path: str) -> "Link":
        link = cls(lambda: connect(path), iter_chunk_size=64)
        await link
        return link

    async def run(self, work: Callable[[sqlite3.Connection], T]) -> T:
        """Do all of it in one trip to the thread. A trip for each statement costs more than most of them."""
        # The thread keeps its last call and result while it waits, and either may hold a large page.
        waiting, done, connection = [work], list[T](), self._conn
        await self._execute(lambda: done.append(waiting.pop()(connection)))  # type: ignore[no-untyped-call]
        return done.pop()


def is_corruption(error: sqlite3.Error) -> bool:
    # Errors that Python's module raises by itself have no code.
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in _CORRUPT


def open_or_replace(path: str) -> sqlite3.Connection:
    _create_private(path)
    try:
        return for_writing(path)
    except sqlite3.Error as error:
        if not is_corruption(error):
            raise
    return replace(path)


def replace(path: str) -> sqlite3.Connection:
    log.warning("the cache is corrupt; it is now %s.corrupt", path)
    os.replace(path, f"{path}.corrupt")
    _create_private(path)
    return for_writing(path)


def emptied(path: str) -> sqlite3.Connection:
    # A journal is left only if the disk had no room to merge it.
    for part in (path, f"{path}-wal", f"{path}-shm"):
        Path(part).unlink(missing_ok=True)
    _create_private(path)
    return for_writing(path)


def for_writing(path: str) -> sqlite3.Connection:
    connection = sqlite3.connect(path, isolation_level=None)
    try:
        schema.prepare(connection)
    except BaseException:
        connection.close()
        raise
    return connection


def for_reading(path: str) -> sqlite3.Connection:
    connection = sqlite3.connect(path, isolation_level=None)
    # Reading opens the journal now, while it is surely the writer's.
    connection.executescript("PRAGMA query_only = ON; SELECT count(*) FROM sqlite_schema")
    return connection


def _create_private(path: str) -> None:
    # SQLite gives its journal files the mode of this one.
    os.close(os.open(path, os.O_RDWR | os.O_CREAT, 0o600))
    os.chmod(path, 0o600)  # One restored from a backup may have lost it.
