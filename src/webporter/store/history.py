"""The full-text index of the pages in the cache. An entry leaves with its snapshot."""

import json
from collections.abc import Sequence
from itertools import chain
from sqlite3 import Connection
from typing import NamedTuple

from webporter.store import fulltext
from webporter.store.database import Database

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
# Much of one word is no match for some of each, so the share of the words weighs on BM25.
_BEST = """
    WITH shares AS (
        SELECT history_text.rowid AS id, 1.0 * count(*) / json_array_length(?1) AS share
        FROM json_each(?1) AS word CROSS JOIN history_text WHERE history_text MATCH word.value GROUP BY 1
    ), best AS (
        SELECT id, share, -bm25(history_text, 8, 3, 1) * share * share AS score
        FROM history_text CROSS JOIN shares ON id = history_text.rowid WHERE history_text MATCH ?2
        ORDER BY score DESC, id DESC LIMIT ?3
    )
    SELECT history.url, snapshot, options, fetched_at, share, score
    FROM best CROSS JOIN history USING (id) CROSS JOIN snapshots ON snapshots.id = snapshot
    ORDER BY score DESC, best.id DESC
"""


class Match(NamedTuple):
    """`share` is how many of the words the page has, from 0 to 1."""

    url: str
    snapshot: str
    options: str
    fetched_at: float
    share: float
    score: float


class Index:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def best(self, words: Sequence[Sequence[str]], phrases: Sequence[str], limit: int) -> list[Match]:
        """The pages with any of the words, each given in all its spellings. `phrases` only add to a score."""
        if not words:
            return []
        each = json.dumps([fulltext.any_of(spellings) for spellings in words], ensure_ascii=False)
        values = each, fulltext.any_of(chain(*words, phrases)), limit
        rows = await self._database.read(lambda reader: reader.execute(_BEST, values).fetchall())
        return [Match(*row) for row in rows]

    async def text(self, match: Match) -> tuple[str, str] | None:
        """The title and the content that were indexed; None if the page has left the cache since."""
        query = "SELECT title, substr(content, 1, ?) FROM documents WHERE snapshot = ? AND options = ?"
        return await self._database.row(query, fulltext.INDEXED_CHARACTERS, match.snapshot, match.options)


def enter(writer: Connection, snapshot: str) -> None:
    """Let the snapshot stand for its page, unless a later one does."""
    for candidate in writer.execute(_CANDIDATE, (snapshot,)).fetchall():
        if not writer.execute(_AS_GOOD, candidate).fetchall():
            writer.execute(f"DELETE FROM history WHERE {_SAME_PAGE}", candidate[:2])
            writer.execute("INSERT INTO history VALUES (NULL, ?, ?, ?, ?)", candidate[:4])
