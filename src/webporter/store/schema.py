"""The file's format. Version N is the first N migrations; a released one is never edited."""

import sqlite3
from collections.abc import Sequence

from webporter.store import fulltext

MIGRATIONS = (
    """
    CREATE TABLE snapshots (
        id TEXT PRIMARY KEY,
        url TEXT NOT NULL,
        final_url TEXT NOT NULL,
        redirects TEXT NOT NULL,  -- a JSON list
        status INTEGER NOT NULL,
        content_type TEXT NOT NULL,
        etag TEXT NOT NULL,
        last_modified TEXT NOT NULL,
        size INTEGER NOT NULL,
        fetched_at REAL NOT NULL,  -- also set by a revalidation
        used_at REAL NOT NULL
    );
    CREATE INDEX snapshots_by_url ON snapshots (url, fetched_at);
    CREATE INDEX snapshots_by_use ON snapshots (used_at);

    -- Apart from the snapshot, so that changing a time does not write the body again.
    CREATE TABLE bodies (
        snapshot TEXT PRIMARY KEY REFERENCES snapshots ON DELETE CASCADE,
        body BLOB NOT NULL
    );

    CREATE TABLE documents (
        snapshot TEXT NOT NULL REFERENCES snapshots ON DELETE CASCADE,
        options TEXT NOT NULL,
        engine TEXT NOT NULL,
        title TEXT NOT NULL,
        content TEXT NOT NULL,
        PRIMARY KEY (snapshot, options)
    );

    CREATE TABLE searches (
        key TEXT PRIMARY KEY,
        stored_at REAL NOT NULL,
        is_partial INTEGER NOT NULL,
        found BLOB NOT NULL  -- JSON
    );
    CREATE INDEX searches_by_age ON searches (stored_at);
    """,
    "ALTER TABLE documents ADD COLUMN details BLOB NOT NULL DEFAULT '{}'",
    """
    -- Which document stands for each page in the history. `id` is its row in `history_text`.
    CREATE TABLE history (
        id INTEGER PRIMARY KEY,
        url TEXT NOT NULL UNIQUE,
        final_url TEXT NOT NULL UNIQUE,
        snapshot TEXT NOT NULL UNIQUE REFERENCES snapshots ON DELETE CASCADE,
        options TEXT NOT NULL
    );

    CREATE VIRTUAL TABLE history_text USING fts5 (
        title, url, content, tokenize = "porter unicode61 remove_diacritics 2 categories 'L* N* M*'"
    );
    -- A removed page takes room until its part of the index is merged, so merge early.
    INSERT INTO history_text (history_text, rank) VALUES ('automerge', 2);

    CREATE TRIGGER history_added AFTER INSERT ON history BEGIN
        INSERT INTO history_text (rowid, title, url, content)
        SELECT new.id, searchable(title), new.url, searchable(content)
        FROM documents WHERE snapshot = new.snapshot AND options = new.options;
    END;
    CREATE TRIGGER history_removed AFTER DELETE ON history BEGIN
        DELETE FROM history_text WHERE rowid = old.id;
    END;

    INSERT OR IGNORE INTO history (url, final_url, snapshot, options)
    SELECT replace(url, '#html', ''), final_url, id, options FROM snapshots JOIN documents ON snapshot = id
    ORDER BY fetched_at DESC, instr(options, 'links=1'), length(content) DESC
    """,
    "ALTER TABLE bodies ADD COLUMN is_zstd INTEGER NOT NULL DEFAULT 0",
)


class NewerFormat(Exception):
    """The file was written by a later version, and must be left as it is."""


def prepare(connection: sqlite3.Connection, migrations: Sequence[str] = MIGRATIONS) -> None:
    """Bring the file up to date. Each migration happens wholly or not at all."""
    [(version,)] = connection.execute("PRAGMA user_version")
    if version > len(migrations):
        raise NewerFormat(f"its format {version} is newer than this webporter's {len(migrations)}")
    connection.executescript(
        """
        PRAGMA auto_vacuum = FULL;
        PRAGMA journal_mode = WAL;
        PRAGMA synchronous = NORMAL;
        PRAGMA journal_size_limit = 1048576;
        PRAGMA foreign_keys = ON;
        PRAGMA secure_delete = ON;  -- Only some builds have this by default.
        """
    )
    connection.create_function("searchable", 1, fulltext.searchable, deterministic=True)
    for number, script in enumerate(migrations[version:], version + 1):
        connection.executescript(f"BEGIN; {script}; PRAGMA user_version = {number}; COMMIT")
