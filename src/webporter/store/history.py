"""The full-text index of the pages in the cache. An entry leaves with its snapshot."""

from collections.abc import Sequence
from contextlib import suppress
from sqlite3 import Connection

from webporter.store import fulltext, matching
from webporter.store.database import CacheFailed, Database
from webporter.store.matching import Match

# Of a snapshot's documents, the one with the most text that is not links' URLs.
_CANDIDATE = """
    SELECT replace(url, '#html', ''), final_url, id, options, fetched_at
    FROM snapshots JOIN documents ON snapshot = id WHERE id = ?
    ORDER BY instr(options, 'links=1'), length(content) DESC LIMIT 1
"""
_SAME_PAGE = "(history.url = ?1 OR history.final_url = ?2)"
_AS_GOOD = f"""
    SELECT 1 FROM history JOIN snapshots ON snapshots.id = snapshot
    WHERE {_SAME_PAGE} AND (snapshot = ?3 AND options = ?4 OR fetched_at > ?5)
"""


class Index:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def best(self, words: Sequence[Sequence[str]], phrases: Sequence[str], limit: int) -> list[Match]:
        if not words:
            return []
        return await self._database.scan(lambda reader: matching.best(reader, words, phrases, limit))

    async def text(self, match: Match) -> tuple[str, str] | None:
        """The title and the content that were indexed; None if they have gone since, or are damaged."""
        query = "SELECT title, substr(content, 1, ?) FROM documents WHERE snapshot = ? AND options = ?"
        with suppress(CacheFailed):
            return await self._database.row(query, fulltext.INDEXED_CHARACTERS, match.snapshot, match.options)
        return None


def enter(writer: Connection, snapshot: str) -> None:
    """Let the snapshot stand for its page, unless a later one does."""
    for candidate in writer.execute(_CANDIDATE, (snapshot,)).fetchall():
        if not writer.execute(_AS_GOOD, candidate).fetchall():
            writer.execute(f"DELETE FROM history WHERE {_SAME_PAGE}", candidate[:2])
            writer.execute("INSERT INTO history VALUES (NULL, ?, ?, ?, ?)", candidate[:4])
