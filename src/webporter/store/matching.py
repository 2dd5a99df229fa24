"""Finds the best pages for a query in about the same time, however many the index holds.

Scoring costs time for each page that matches. So a word that many pages have is common: all pages with a
rare word are scored, and of those with only common ones, the latest.
"""

import json
from collections.abc import Sequence
from itertools import chain
from sqlite3 import Connection
from typing import NamedTuple

from webporter.store import fulltext

MOST_SCORED = 1000

_HORIZON = "SELECT rowid FROM history_text WHERE history_text MATCH ? ORDER BY rowid DESC LIMIT 1 OFFSET ?"
# Much of one word is no match for some of each, so the share of the words weighs on BM25.
_BEST = """
    WITH shares AS (
        SELECT history_text.rowid AS id, 1.0 * count(*) / json_array_length(:each) AS share
        FROM json_each(:each) AS word CROSS JOIN history_text
        WHERE history_text MATCH word.value AND history_text.rowid > :horizon GROUP BY 1
    ), best AS (
        SELECT id, share, -bm25(history_text, 8, 3, 1) * share * share AS score
        FROM history_text CROSS JOIN shares ON id = history_text.rowid
        WHERE history_text MATCH :whole AND history_text.rowid > :horizon
        ORDER BY score DESC, id DESC LIMIT :limit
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


def best(
    reader: Connection, words: Sequence[Sequence[str]], phrases: Sequence[str], limit: int
) -> list[Match]:
    """The pages with any of the words, each given in all its spellings. `phrases` only add to a score."""

    def horizon(query: str) -> int:
        """No more than MOST_SCORED pages after this one match. For a rare word it is 0."""
        return next((int(row[0]) for row in reader.execute(_HORIZON, (query, MOST_SCORED)).fetchall()), 0)

    def top(whole: str, required: Sequence[str] = (), after: int = 0) -> list[Match]:
        each = json.dumps([_all_of(word, *required) for word in horizons], ensure_ascii=False)
        values = {"each": each, "whole": _all_of(whole, *required), "horizon": after, "limit": limit}
        return [Match(*row) for row in reader.execute(_BEST, values)]

    horizons = {word: horizon(word) for word in map(fulltext.any_of, words)}
    rare, common = [word for word in horizons if not horizons[word]], list(filter(horizons.get, horizons))
    # To weigh a phrase, FTS5 reads every page that has its rarest word.
    telling = [phrase for phrase in phrases if not all(horizon(fulltext.any_of([w])) for w in phrase.split())]
    anything = fulltext.any_of(chain(*words, telling))
    if not common:
        return top(anything)
    found = top(common[0], common, horizon(_all_of(*common)))
    if len(found) < limit:
        least_common = min(common, key=horizons.__getitem__)
        found += top(anything, [least_common], horizons[least_common])
    if rare:
        found += top(anything, [" OR ".join(rare)])
    ranked: dict[str, Match] = {}
    for match in sorted(found, key=lambda match: -match.score):
        ranked.setdefault(match.url, match)
    return list(ranked.values())[:limit]


def _all_of(*queries: str) -> str:
    return " AND ".join(f"({query})" for query in dict.fromkeys(queries))
