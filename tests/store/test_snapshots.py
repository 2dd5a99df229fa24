import sqlite3
from contextlib import closing

from webporter.store import schema
from webporter.store.snapshots import Rendering, Snapshot, Snapshots

BODY = b"<p>Leases</p>" * 10_000


async def add(database, name):
    snapshot = Snapshot(name, name, name, [], 200, "text/html", "", "", len(BODY), 1)
    await Snapshots(database).add(snapshot, BODY, "options", Rendering("html", "", "Leases", b"{}"))


async def test_bodies_of_format_3_stay_as_they_are_beside_compressed_ones(opened, path):
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        schema.prepare(connection, schema.MIGRATIONS[:3])
        connection.execute("INSERT INTO snapshots VALUES ('old', '', '', '[]', 200, '', '', '', 0, 1, 1)")
        connection.execute("INSERT INTO bodies VALUES ('old', ?)", (BODY,))
    async with opened() as database:
        await add(database, "new")
        assert [await Snapshots(database).body(name) for name in ("old", "new", "none")] == [BODY, BODY, None]
        [size] = await database.row("SELECT length(body) FROM bodies WHERE snapshot = 'new'")
        assert size < len(BODY) / 100


async def test_a_damaged_body_is_gone_until_it_is_fetched_again(opened):
    async with opened() as database:
        await add(database, "a")
        await database.write(
            lambda writer: writer.execute("UPDATE bodies SET body = substr(body, 2)").close()
        )
        assert await Snapshots(database).body("a") is None
        await add(database, "a")
        assert await Snapshots(database).body("a") == BODY
