"""Stores snapshots of pages: the downloaded body, and the documents that were extracted from it."""

import asyncio
import math
from collections.abc import Sequence
from sqlite3 import Connection
from typing import NamedTuple

import msgspec

from webporter.store.batching import BatchedQuery
from webporter.store.database import CacheFailed, Database, Row, decompress
from webporter.store.index import index_snapshot


class PageKey(msgspec.Struct, frozen=True):
    """What a page is cached under. A variant is another rendition of one URL, such as its HTML."""

    url: str
    variant: str = ""


class Snapshot(msgspec.Struct, frozen=True):
    """One version of a page, as it was downloaded."""

    id: str
    url: str
    variant: str
    final_url: str
    redirects: Sequence[str]
    status: int
    content_type: str
    etag: str
    last_modified: str
    size: int
    fetched_at: float  # When the site last sent or confirmed it.
    requested_at: float = 0  # When that request began, by `Database.next_time`. The highest is the latest.
    lifetime: float = math.inf  # For how many seconds after `fetched_at` the site allows reusing it.
    stated_lifetime: float | None = None  # What its headers stated, which a revalidation may leave out.
    next_url: str = ""  # Of the next page, if its Link header named one.
    private_addresses: Sequence[str] | None = ()  # The non-public ones that it came from. None if unknown.

    @property
    def hops(self) -> list[str]:
        return [self.url, *self.redirects]


class StoredDocument(NamedTuple):
    """A row of `documents`. The store compares `options` only for equality, and does not read `details`."""

    options: str
    has_link_urls: bool
    format: str
    revision: int
    title: str
    content: str
    details: bytes
    links: str = ""
    rest_length: int = 0  # So many of the content's last characters are stored apart from its beginning.


_FIELDS = Snapshot.__struct_fields__
_COLUMNS, _VALUES = ", ".join(_FIELDS), ", ".join(f":{name}" for name in _FIELDS)
_DOCUMENT_COLUMNS = ", ".join(StoredDocument._fields)
_SMALL_BODY_BYTES = 2 << 20
_LATEST_FIRST = "ORDER BY requested_at DESC, fetched_at DESC LIMIT 1"
_LATEST_WITH_DOCUMENTS = f"""
    WITH wanted (place, wanted_url, wanted_variant, wanted_options, wants_whole) AS (
        SELECT key, json_extract(value, '$[0]'), json_extract(value, '$[1]'), json_extract(value, '$[2]'),
            json_extract(value, '$[3]')
        FROM json_each(?)
    )
    SELECT place, {_COLUMNS}, options, has_link_urls, format, revision, title,
        CAST(iif(wants_whole, content, beginning) AS BLOB), details, iif(wants_whole, links, ''),
        rest_length
    FROM wanted CROSS JOIN snapshots CROSS JOIN documents
    WHERE snapshots.rowid = (
        SELECT rowid FROM snapshots WHERE url = wanted_url AND variant = wanted_variant {_LATEST_FIRST}
    ) AND size < {_SMALL_BODY_BYTES} AND snapshot = id AND options = wanted_options
"""
# This writes every column, which also repairs a row that the disk has damaged. A slow request that began
# before the one that is recorded changes nothing.
_UPDATE = f"""
    SET ({_COLUMNS}, used_at) = ({_VALUES}, max(used_at, :requested_at))
    WHERE id = :id AND requested_at <= :requested_at
"""
_ADD_SNAPSHOT = f"""
    INSERT INTO snapshots ({_COLUMNS}, used_at) VALUES ({_VALUES}, :requested_at)
    ON CONFLICT (id) DO UPDATE {_UPDATE}
"""
_ADD_DOCUMENT = """
    INSERT OR REPLACE INTO documents
    SELECT id, :options, :has_link_urls, :format, :revision, :title, :beginning, :details, :links,
        :rest_length, :rest
    FROM snapshots WHERE id = :snapshot
"""
_UNINDEX_CHANGED_TEXT = """
    DELETE FROM history WHERE snapshot = ?1 AND options = ?2
    AND NOT EXISTS (SELECT 1 FROM documents WHERE snapshot = ?1 AND options = ?2 AND content = ?3)
"""


class PageStore:
    """Reads and writes the snapshots in the cache."""

    def __init__(self, database: Database) -> None:
        self.database = database
        self._lookups = BatchedQuery(database, _LATEST_WITH_DOCUMENTS)

    async def latest(self, key: PageKey) -> Snapshot | None:
        query = f"SELECT {_COLUMNS} FROM snapshots WHERE url = ? AND variant = ? {_LATEST_FIRST}"
        return _snapshot(await self.database.row(query, key.url, key.variant))

    async def urls_with_variant(self, variant: str, most: int) -> list[str]:
        """Return the URLs that have a snapshot of this variant, in any cache partition."""
        query = "SELECT DISTINCT url FROM snapshots WHERE variant = ?1 OR variant GLOB ?1 || '@*' LIMIT ?2"
        return [url for (url,) in await self.database.rows(query, variant, most)]

    async def latest_if_small(
        self, key: PageKey, options: str, *, whole: bool
    ) -> tuple[Snapshot, StoredDocument] | None:
        """Return the latest snapshot and its document, if both exist and the page is small.

        Without `whole`, the document has no links, and only the beginning of its content.
        """
        row = await self._lookups.row(key.url, key.variant, options, whole)
        if not (row and (snapshot := _snapshot(row[: len(_FIELDS)]))):
            return None
        *first, content, details, links, rest_length = row[len(_FIELDS) :]
        try:  # Decoded here and not on SQLite's thread, the text is still in the CPU's cache when it is used.
            return snapshot, StoredDocument._make((*first, content.decode(), details, links, rest_length))
        except UnicodeDecodeError:
            return None

    async def get(self, snapshot_id: str) -> Snapshot | None:
        return _snapshot(
            await self.database.row(f"SELECT {_COLUMNS} FROM snapshots WHERE id = ?", snapshot_id)
        )

    async def has_other_versions(self, snapshot: Snapshot) -> bool:
        query = "SELECT 1 FROM snapshots WHERE url = ? AND variant = ? AND id != ? LIMIT 1"
        return bool(await self.database.row(query, snapshot.url, snapshot.variant, snapshot.id))

    async def body(self, snapshot_id: str) -> bytes | None:
        """Return a snapshot's body. A damaged one counts as missing, and the next download replaces it."""
        row = await self.database.row("SELECT body FROM bodies WHERE snapshot = ?", snapshot_id)
        return await asyncio.to_thread(decompress, row[0]) if row else None

    async def document(self, snapshot_id: str, options: str) -> StoredDocument | None:
        query = f"SELECT {_DOCUMENT_COLUMNS} FROM documents WHERE snapshot = ? AND options = ?"
        row = await self.database.row(query, snapshot_id, options)
        return StoredDocument(*row) if row else None

    async def add(self, snapshot: Snapshot, body: bytes, document: StoredDocument) -> None:
        # Storing such a page would evict everything else, and then the page too.
        if len(body) + len(document.content) > self.database.max_bytes:
            raise CacheFailed("the page is larger than the whole cache; raise the cache_max_bytes setting")
        await self.database.write(lambda writer: insert(writer, snapshot, body, document), [snapshot.url])

    async def add_document(self, snapshot_id: str, document: StoredDocument) -> None:
        await self.database.write(lambda writer: _insert_document(writer, snapshot_id, document))

    async def record_revalidation(self, snapshot: Snapshot) -> None:
        """Record that the site still had this version at `snapshot.fetched_at`."""

        def update(writer: Connection) -> None:
            writer.execute(f"UPDATE snapshots {_UPDATE}", _values(snapshot))
            index_snapshot(writer, snapshot.id)

        await self.database.write(update, [snapshot.url])

    async def delete_before(self, snapshot: Snapshot) -> None:
        """Delete the page's earlier versions, so that none of them passes for its latest."""
        key = PageKey(snapshot.url, snapshot.variant)
        await self._change_earlier("DELETE FROM snapshots", key, snapshot.requested_at)

    async def expire(self, key: PageKey, requested_at: float) -> None:
        """Make stale the page's versions that were requested before this time."""
        await self._change_earlier("UPDATE snapshots SET lifetime = 0", key, requested_at)

    async def _change_earlier(self, statement: str, key: PageKey, requested_at: float) -> None:
        earlier, values = (
            "WHERE url = ? AND variant = ? AND requested_at < ?",
            (key.url, key.variant, requested_at),
        )
        if await self.database.row(f"SELECT 1 FROM snapshots {earlier} LIMIT 1", *values):
            await self.database.write(
                lambda writer: writer.execute(f"{statement} {earlier}", values), [key.url]
            )


def insert(writer: Connection, snapshot: Snapshot, body: bytes, document: StoredDocument) -> None:
    """Write a page within the caller's transaction."""
    writer.execute(_ADD_SNAPSHOT, _values(snapshot))
    writer.execute("INSERT OR REPLACE INTO bodies VALUES (?, compress(?))", (snapshot.id, body))
    _insert_document(writer, snapshot.id, document)


def _insert_document(writer: Connection, snapshot_id: str, document: StoredDocument) -> None:
    writer.execute(_UNINDEX_CHANGED_TEXT, (snapshot_id, document.options, document.content))
    text, split = document.content, len(document.content) - document.rest_length
    parts = {"snapshot": snapshot_id, "beginning": text[:split], "rest": text[split:]}
    writer.execute(_ADD_DOCUMENT, document._asdict() | parts)
    index_snapshot(writer, snapshot_id)


def _values(snapshot: Snapshot) -> dict[str, object]:
    lists = {"redirects": snapshot.redirects, "private_addresses": snapshot.private_addresses}
    encoded = {name: msgspec.json.encode(value).decode() for name, value in lists.items()}
    return msgspec.structs.asdict(snapshot) | encoded


def _snapshot(row: Row | None) -> Snapshot | None:
    """Return the snapshot in a row of `_COLUMNS`. A damaged row counts as missing."""
    if row is None:
        return None
    snapshot_id, url, variant, final_url, redirects, *others, addresses = row
    try:
        redirects, addresses = msgspec.json.decode(redirects), msgspec.json.decode(addresses)
    except ValueError:
        return None
    return Snapshot(*[snapshot_id, url, variant, final_url, redirects, *others, addresses])
