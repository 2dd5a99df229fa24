"""Keeps the file to its bound. All of it runs in the writer's thread."""

from sqlite3 import Connection

_CROWDED = 0.8
_LEAST_RECENT = """
    SELECT * FROM (SELECT used_at, id, url, NULL FROM snapshots ORDER BY used_at LIMIT 1)
    UNION ALL SELECT * FROM (SELECT stored_at, NULL, NULL, key FROM searches ORDER BY stored_at LIMIT 1)
    ORDER BY 1 LIMIT 1
"""


class Evictor:
    def __init__(self) -> None:
        self._most_pages = 0  # Since the index was last compacted.

    def make_room(self, connection: Connection, max_bytes: int) -> list[str | None]:
        """Return the URL of each snapshot that went, and None for each search."""
        evicted = []
        while _settled_size(connection) > max_bytes:
            if self._compact_if_crowded(connection):
                continue
            if not (row := connection.execute(_LEAST_RECENT).fetchone()):
                break
            _, snapshot, url, search = row
            connection.execute("DELETE FROM snapshots WHERE id = ?", (snapshot,))
            connection.execute("DELETE FROM searches WHERE key = ?", (search,))
            evicted.append(url)
        return evicted

    def _compact_if_crowded(self, connection: Connection) -> bool:
        """A removed page's words take twice their room until FTS5 merges them away, which usually keeps up.

        When it does not, they crowd out live pages. Compacting costs too much to do before that shows.
        """
        [(pages,)] = connection.execute("SELECT count(*) FROM history")
        is_crowded: bool = pages < _CROWDED * self._most_pages
        if is_crowded:
            connection.execute("INSERT INTO history_text (history_text) VALUES ('optimize')")
        if is_crowded or pages > self._most_pages:
            self._most_pages = pages
        return is_crowded


def is_empty(connection: Connection) -> bool:
    return not connection.execute(_LEAST_RECENT).fetchall()


def size(connection: Connection) -> int:
    [(pages,)], [(free,)], [(page_size,)] = (
        connection.execute(f"PRAGMA {name}").fetchall()
        for name in ("page_count", "freelist_count", "page_size")
    )
    return int((pages - free) * page_size)


def _settled_size(connection: Connection) -> int:
    # FTS5 holds its latest changes in memory until a commit or a savepoint.
    connection.execute("SAVEPOINT measuring")
    connection.execute("RELEASE measuring")
    return size(connection)
