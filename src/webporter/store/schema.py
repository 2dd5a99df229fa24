"""The format of the cache file, and the migrations from the formats that earlier releases wrote."""

import sqlite3
from collections.abc import Mapping

VERSION = 6  # Stored as SQLite's user_version.

_COUNTS = """
    -- `status` reads these, since counting would take time in proportion to the cache.
    CREATE TABLE counts (pages INTEGER NOT NULL, snapshots INTEGER NOT NULL, searches INTEGER NOT NULL);
    INSERT INTO counts SELECT count(DISTINCT url), count(*), (SELECT count(*) FROM searches) FROM snapshots;
    CREATE TRIGGER snapshot_added AFTER INSERT ON snapshots BEGIN
        UPDATE counts SET snapshots = snapshots + 1,
            pages = pages + NOT EXISTS (SELECT 1 FROM snapshots WHERE url = new.url AND id != new.id);
    END;
    CREATE TRIGGER snapshot_removed AFTER DELETE ON snapshots BEGIN
        UPDATE counts SET snapshots = snapshots - 1,
            pages = pages - NOT EXISTS (SELECT 1 FROM snapshots WHERE url = old.url);
    END;
    CREATE TRIGGER search_added AFTER INSERT ON searches BEGIN
        UPDATE counts SET searches = searches + 1;
    END;
    CREATE TRIGGER search_removed AFTER DELETE ON searches BEGIN
        UPDATE counts SET searches = searches - 1;
    END;
"""
_SITES = """
    -- A site is a folder that has been searched or indexed. Each confined session has its own.
    CREATE TABLE sites (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        folder TEXT NOT NULL,
        cache_partition TEXT NOT NULL,
        probed_at REAL NOT NULL DEFAULT 0,  -- when its published indexes were last looked for
        started_at REAL,  -- when `site index` last began; null for a site that was only searched
        finished_at REAL,  -- null until that run ends
        left_out TEXT NOT NULL DEFAULT '',  -- the folders of its other versions and translations, one a line
        UNIQUE (folder, cache_partition)
    );
    -- Every page that a site is known to have, whether or not it has been read.
    CREATE TABLE site_urls (
        site INTEGER NOT NULL REFERENCES sites ON DELETE CASCADE,
        url TEXT NOT NULL,
        failed_at REAL NOT NULL,  -- 0 if the last attempt did not fail
        is_excluded INTEGER NOT NULL,  -- it is gone, forbidden, or no page of this site
        PRIMARY KEY (site, url)
    ) WITHOUT ROWID;
    -- What links and published indexes say about a page: a line of terms for each mention.
    CREATE TABLE site_hints (
        site INTEGER NOT NULL REFERENCES sites ON DELETE CASCADE,
        url TEXT NOT NULL,
        hints TEXT NOT NULL,
        PRIMARY KEY (site, url)
    );
    -- The pages that have been read. One that changes gets a new id, and no id is used twice.
    CREATE TABLE site_pages (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        site INTEGER NOT NULL REFERENCES sites ON DELETE CASCADE,
        url TEXT NOT NULL,
        snapshot TEXT NOT NULL REFERENCES snapshots ON DELETE CASCADE,
        analysis TEXT NOT NULL,  -- names the revisions of the code that made its passages
        checked_at REAL NOT NULL,
        passage_count INTEGER NOT NULL,
        size INTEGER NOT NULL  -- an estimate of all that the page takes in this file
    );
    CREATE INDEX site_pages_by_url ON site_pages (site, url);
    CREATE INDEX site_pages_by_snapshot ON site_pages (snapshot);
    -- A passage's id is its page's id times 8192, plus its position in the page.
    CREATE TABLE passages (
        id INTEGER PRIMARY KEY,
        start INTEGER NOT NULL,
        end INTEGER NOT NULL,
        anchor TEXT NOT NULL,
        title TEXT NOT NULL,
        name TEXT NOT NULL,
        text TEXT NOT NULL,
        tokens TEXT NOT NULL  -- each is a site's id, a term and its strength, as in 3:retri:7
    );
    CREATE VIRTUAL TABLE passage_index USING fts5 (
        tokens, content = passages, content_rowid = id, detail = none, columnsize = 0,
        tokenize = "ascii tokenchars ':+#'"
    );
    CREATE VIRTUAL TABLE passage_tokens USING fts5vocab (passage_index, row);
    -- The vectors of a page's passages, one after another, with the semantic extra.
    CREATE TABLE page_vectors (
        page INTEGER PRIMARY KEY REFERENCES site_pages ON DELETE CASCADE,
        model TEXT NOT NULL,
        signs BLOB NOT NULL,  -- a bit for each number; it comes first, so that a scan need not read the rest
        vectors BLOB NOT NULL  -- a byte for each number
    );
    CREATE TRIGGER site_page_removed AFTER DELETE ON site_pages BEGIN
        INSERT INTO passage_index (passage_index, rowid, tokens)
        SELECT 'delete', id, tokens FROM passages WHERE id BETWEEN old.id * 8192 AND old.id * 8192 + 8191;
        DELETE FROM passages WHERE id BETWEEN old.id * 8192 AND old.id * 8192 + 8191;
        UPDATE snapshots SET is_kept = 0 WHERE id = old.snapshot AND NOT EXISTS (
            SELECT 1 FROM site_pages JOIN sites ON sites.id = site
            WHERE snapshot = old.snapshot AND started_at IS NOT NULL
        );
        DELETE FROM sites WHERE id = old.site AND started_at IS NULL
            AND NOT EXISTS (SELECT 1 FROM site_pages WHERE site = old.site);
    END;
"""
_HISTORY_ADDED = """
    CREATE TRIGGER history_added AFTER INSERT ON history BEGIN
        INSERT INTO history_text (rowid, title, url, content)
        SELECT new.id, searchable(title), new.url, searchable(content)
        FROM documents WHERE snapshot = new.snapshot AND options = new.options;
    END;
"""
_SCHEMA = f"""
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
        used_at REAL NOT NULL,
        variant TEXT NOT NULL DEFAULT '',
        requested_at REAL NOT NULL DEFAULT 0,
        lifetime REAL NOT NULL DEFAULT 9e999,  -- infinity
        stated_lifetime REAL,
        private_addresses TEXT NOT NULL DEFAULT 'null',  -- JSON
        next_url TEXT NOT NULL DEFAULT '',
        is_kept INTEGER NOT NULL DEFAULT 0  -- an indexed site has it, so it is not evicted
    );
    CREATE INDEX snapshots_by_key ON snapshots (url, variant, requested_at, fetched_at);
    CREATE INDEX snapshots_by_use ON snapshots (is_kept, used_at);

    -- Bodies have a table of their own, so that changing a snapshot's time does not write its body again.
    CREATE TABLE bodies (
        snapshot TEXT PRIMARY KEY REFERENCES snapshots ON DELETE CASCADE,
        body BLOB NOT NULL  -- compressed with Zstandard
    );

    CREATE TABLE documents (
        snapshot TEXT NOT NULL REFERENCES snapshots ON DELETE CASCADE,
        options TEXT NOT NULL,
        has_link_urls INTEGER NOT NULL,
        format TEXT NOT NULL,
        revision INTEGER NOT NULL,
        title TEXT NOT NULL,
        -- SQLite reads a row only up to the last column that is asked for, and most reads need no `rest`.
        beginning TEXT NOT NULL,
        details BLOB NOT NULL,  -- JSON
        links TEXT NOT NULL,  -- not in `details`, which they would make slow to decode
        rest_length INTEGER NOT NULL DEFAULT 0,  -- in characters
        rest TEXT NOT NULL DEFAULT '',
        content TEXT AS (beginning || rest),
        PRIMARY KEY (snapshot, options)
    );

    CREATE TABLE searches (
        key TEXT PRIMARY KEY,
        stored_at REAL NOT NULL,
        is_partial INTEGER NOT NULL,
        found BLOB NOT NULL  -- JSON
    );
    CREATE INDEX searches_by_age ON searches (stored_at);

    -- The document that represents each page in the full-text index. `id` is its row in `history_text`.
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

    {_HISTORY_ADDED}
    CREATE TRIGGER history_removed AFTER DELETE ON history BEGIN
        DELETE FROM history_text WHERE rowid = old.id;
    END;
    {_COUNTS}
    {_SITES}
"""

# Each script takes a file from its key's version to the next. A released one is never edited.
_MIGRATIONS = {
    # Format 4 appended the variant to the URL, and began the options with the extractor's revision.
    4: f"""
    ALTER TABLE snapshots ADD COLUMN variant TEXT NOT NULL DEFAULT '';
    ALTER TABLE snapshots ADD COLUMN requested_at REAL NOT NULL DEFAULT 0;
    ALTER TABLE snapshots ADD COLUMN lifetime REAL NOT NULL DEFAULT 9e999;
    ALTER TABLE snapshots ADD COLUMN stated_lifetime REAL;
    ALTER TABLE snapshots ADD COLUMN private_addresses TEXT NOT NULL DEFAULT 'null';
    ALTER TABLE snapshots ADD COLUMN next_url TEXT NOT NULL DEFAULT '';
    UPDATE snapshots SET url = replace(url, '#html', ''), variant = 'html' WHERE url GLOB '*#html';
    ALTER TABLE snapshots ADD COLUMN is_kept INTEGER NOT NULL DEFAULT 0;
    DROP INDEX snapshots_by_use;
    CREATE INDEX snapshots_by_use ON snapshots (is_kept, used_at);
    DROP INDEX snapshots_by_url;
    CREATE INDEX snapshots_by_key ON snapshots (url, variant, requested_at, fetched_at);

    UPDATE bodies SET body = compress(body) WHERE NOT is_zstd;
    ALTER TABLE bodies DROP COLUMN is_zstd;

    CREATE TABLE new_documents (
        snapshot TEXT NOT NULL REFERENCES snapshots ON DELETE CASCADE,
        options TEXT NOT NULL,
        has_link_urls INTEGER NOT NULL,
        format TEXT NOT NULL,
        revision INTEGER NOT NULL,
        title TEXT NOT NULL,
        content TEXT NOT NULL,
        details BLOB NOT NULL,
        links TEXT NOT NULL,
        PRIMARY KEY (snapshot, options)
    );
    INSERT OR REPLACE INTO new_documents
    SELECT snapshot, ltrim(options, '0123456789 '), options GLOB '*links=1*', engine,
        CAST(options AS INTEGER), title, content, details, ''
    FROM documents ORDER BY rowid;
    UPDATE history SET options = ltrim(options, '0123456789 ');
    DROP TABLE documents;
    PRAGMA legacy_alter_table = ON;  -- Otherwise the rename fails on the trigger that names `documents`.
    ALTER TABLE new_documents RENAME TO documents;
    PRAGMA legacy_alter_table = OFF;
    {_COUNTS}
    {_SITES}
    """,
    # Format 5 kept a text in one column. All of it becomes the beginning, so no row has to be written.
    5: f"""
    DROP TRIGGER history_added;
    ALTER TABLE documents RENAME COLUMN content TO beginning;
    ALTER TABLE documents ADD COLUMN rest_length INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE documents ADD COLUMN rest TEXT NOT NULL DEFAULT '';
    ALTER TABLE documents ADD COLUMN content TEXT AS (beginning || rest);
    {_HISTORY_ADDED}
    """,
}


class UnknownFormat(Exception):
    """This version cannot read the file, which must be left as it is."""


def prepare(connection: sqlite3.Connection, migrations: Mapping[int, str] = _MIGRATIONS) -> None:
    """Create the tables, or bring them up to date. Each migration happens wholly or not at all."""
    [(version,)] = connection.execute("PRAGMA user_version")
    if version > VERSION:
        raise UnknownFormat(f"its format {version} is newer than this webporter's {VERSION}")
    if version not in (0, *migrations, VERSION):
        raise UnknownFormat(f"no release wrote its format {version}; delete the file")
    connection.executescript(
        """
        PRAGMA page_size = 8192;  -- For a new file. A text then takes half as many reads as with the default.
        PRAGMA auto_vacuum = FULL;
        PRAGMA journal_mode = WAL;
        PRAGMA synchronous = NORMAL;
        PRAGMA wal_autocheckpoint = 500;  -- In pages, so at about 4 MiB.
        PRAGMA journal_size_limit = 5242880;  -- A little more, or it would be cut and grow again each time.
        PRAGMA foreign_keys = ON;
        PRAGMA secure_delete = ON;  -- Only some builds have this by default.
        """
    )
    steps = {old + 1: migrations[old] for old in range(version, VERSION)} if version else {VERSION: _SCHEMA}
    for new, script in steps.items():
        connection.executescript(f"BEGIN; {script}; PRAGMA user_version = {new}; COMMIT")
