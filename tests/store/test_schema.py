import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from webporter.store import schema
from webporter.store.index import Index
from webporter.store.pages import PageKey, PageStore, Snapshot, StoredDocument

FORMAT_4 = Path(__file__).parents[1] / "contract/caches/4.sqlite3"
STRUCTURE = """
    SELECT item.type, item.name, field.name, field.type, field."notnull", field.pk, indexed.name
    FROM sqlite_schema AS item LEFT JOIN pragma_table_info(item.name) AS field
    LEFT JOIN pragma_index_info(item.name) AS indexed
    ORDER BY item.name, field.cid, indexed.seqno
"""


def execute(path, query):
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        return connection.execute(query).fetchall()


async def test_a_migrated_file_has_the_structure_of_a_new_one(opened, path):
    structures = []
    for original in (None, FORMAT_4, path):
        if original == FORMAT_4:
            shutil.copyfile(original, path)
        async with opened() as database:
            assert database.problem is None
        assert execute(path, "SELECT * FROM pragma_user_version, pragma_journal_mode") == [
            (schema.VERSION, "wal")
        ]
        structures.append(execute(path, STRUCTURE))
    assert structures[0] == structures[1] == structures[2]


async def test_format_4_keeps_its_html_variants_plain_bodies_and_latest_documents(opened, path):
    shutil.copyfile(FORMAT_4, path)
    with closing(sqlite3.connect(path, isolation_level=None)) as old:
        old.create_function("searchable", 1, str)
        old.executescript("""
            INSERT INTO snapshots VALUES ('s', 'http://a/#html', 'http://a/', '[]', 200, '', '', '', 4, 1, 1);
            INSERT INTO bodies VALUES ('s', CAST('body' AS BLOB), 0);
            INSERT INTO documents VALUES
                ('s', '7 links=1 tables=1 full', 'html', '', 'walrus before', '{}'),
                ('s', '8 links=1 tables=1 full', 'html', '', 'walrus after', '{}');
            INSERT INTO history VALUES (NULL, 'http://a/', 'http://a/', 's', '8 links=1 tables=1 full');
        """)
    async with opened() as database:
        pages, index = PageStore(database), Index(database)
        assert await pages.latest(PageKey("http://a/")) is None
        assert (await pages.latest(PageKey("http://a/", "html"))).id == "s"
        assert await pages.body("s") == b"body"
        document = await pages.document("s", "links=1 tables=1 full")
        assert (document.has_link_urls, document.format, document.revision) == (True, "html", 8)
        [match] = await index.search([["walrus"]], [], 8)
        assert (await pages.document(match.snapshot, match.options)).content == "walrus after"


async def test_a_migrated_file_indexes_the_rest_of_a_new_text(opened, path):
    shutil.copyfile(FORMAT_4, path)
    snapshot = Snapshot("s", "http://a/", "", "http://a/", [], 200, "", "", "", 4, 1)
    document = StoredDocument("", False, "html", 1, "", "Größe\0 of a walrus", b"{}", rest_length=7)
    async with opened() as database:
        await PageStore(database).add(snapshot, b"body", document)
        assert await PageStore(database).document("s", "") == document
        assert [match.snapshot for match in await Index(database).search([["walrus"]], [], 8)] == ["s"]


def test_a_migration_that_fails_leaves_the_file_as_it_was(path):
    shutil.copyfile(FORMAT_4, path)
    with (
        closing(sqlite3.connect(path, isolation_level=None)) as connection,
        pytest.raises(sqlite3.OperationalError),
    ):
        schema.prepare(connection, {4: "DELETE FROM searches; DROP TABLE missing", 5: ""})
    assert execute(path, "SELECT user_version, count(*) FROM searches, pragma_user_version") == [(4, 1)]


async def test_a_format_that_no_release_wrote_is_left_alone(opened, path):
    execute(path, "PRAGMA user_version = 3")
    before = path.read_bytes()
    async with opened() as database:
        assert "delete the file" in database.problem
    assert path.read_bytes() == before
