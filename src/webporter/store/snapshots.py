"""Fetched bodies, and the documents made from them."""

import json
import time
from dataclasses import dataclass
from typing import NamedTuple

from webporter.store import history
from webporter.store.database import CacheFailed, Database

_COLUMNS = "id, url, final_url, redirects, status, content_type, etag, last_modified, size, fetched_at"
_ADD_DOCUMENT = "INSERT OR IGNORE INTO documents SELECT id, ?2, ?3, ?4, ?5, ?6 FROM snapshots WHERE id = ?1"


@dataclass(frozen=True, slots=True)
class Snapshot:
    """One version of a page."""

    id: str
    url: str
    final_url: str
    redirects: list[str]
    status: int
    content_type: str
    etag: str
    last_modified: str
    size: int
    fetched_at: float


class Rendering(NamedTuple):
    """A document. `details` is JSON that only the reader looks into."""

    engine: str
    title: str
    content: str
    details: bytes


class Snapshots:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def latest(self, url: str) -> Snapshot | None:
        return await self._find("url = ? ORDER BY fetched_at DESC LIMIT 1", url)

    async def named(self, snapshot: str) -> Snapshot | None:
        return await self._find("id = ?", snapshot)

    async def body(self, snapshot: str) -> bytes | None:
        row = await self._database.row("SELECT body FROM bodies WHERE snapshot = ?", snapshot)
        return row[0] if row else None

    async def document(self, snapshot: str, options: str) -> Rendering | None:
        query = "SELECT engine, title, content, details FROM documents WHERE snapshot = ? AND options = ?"
        row = await self._database.row(query, snapshot, options)
        return Rendering(*row) if row else None

    async def add(self, snapshot: Snapshot, body: bytes, options: str, document: Rendering) -> None:
        # Storing it would only empty the cache, and then evict it too.
        if len(body) + len(document.content) > self._database.max_bytes:
            raise CacheFailed("the page is larger than the whole cache; raise the cache_max_bytes setting")
        async with self._database.transaction() as connection:
            await connection.execute(
                f"INSERT INTO snapshots ({_COLUMNS}, used_at) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) "
                "ON CONFLICT (id) DO UPDATE SET redirects = excluded.redirects, etag = excluded.etag, "
                "last_modified = excluded.last_modified, fetched_at = excluded.fetched_at, "
                "used_at = excluded.used_at",
                (
                    snapshot.id,
                    snapshot.url,
                    snapshot.final_url,
                    json.dumps(snapshot.redirects),
                    snapshot.status,
                    snapshot.content_type,
                    snapshot.etag,
                    snapshot.last_modified,
                    snapshot.size,
                    snapshot.fetched_at,
                    time.time(),
                ),
            )
            await connection.execute("INSERT OR IGNORE INTO bodies VALUES (?, ?)", (snapshot.id, body))
            await connection.execute(_ADD_DOCUMENT, (snapshot.id, options, *document))
            await history.enter(connection, snapshot.id)

    async def add_document(self, snapshot: str, options: str, document: Rendering) -> None:
        async with self._database.transaction() as connection:
            await connection.execute(_ADD_DOCUMENT, (snapshot, options, *document))
            await history.enter(connection, snapshot)

    async def confirm(self, snapshot: Snapshot) -> None:
        """Record that the site still had this version at `fetched_at`."""
        async with self._database.transaction() as connection:
            await connection.execute(
                "UPDATE snapshots SET fetched_at = ? WHERE id = ?", (snapshot.fetched_at, snapshot.id)
            )
            await history.enter(connection, snapshot.id)

    async def _find(self, condition: str, value: str) -> Snapshot | None:
        row = await self._database.row(f"SELECT {_COLUMNS} FROM snapshots WHERE {condition}", value)
        if row is None:
            return None
        name, url, final_url, redirects, *rest = row
        self._database.note_use(name)
        return Snapshot(name, url, final_url, json.loads(redirects), *rest)
