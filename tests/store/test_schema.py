import sqlite3

import aiosqlite
import pytest

from webporter.store.schema import MIGRATIONS, prepare

FIRST = "CREATE TABLE notes (text); INSERT INTO notes VALUES ('kept')"
SECOND = "ALTER TABLE notes ADD COLUMN stars DEFAULT 5"


async def migrated(path, migrations, query="SELECT * FROM notes, pragma_user_version"):
    async with aiosqlite.connect(path, isolation_level=None) as connection:
        await prepare(connection, migrations)
        return await connection.execute_fetchall(query)


async def test_each_migration_runs_once_and_keeps_the_data(path):
    assert await migrated(path, [FIRST]) == [("kept", 1)]
    for _ in range(2):
        assert await migrated(path, [FIRST, SECOND]) == [("kept", 5, 2)]


async def test_a_migration_that_fails_leaves_the_version_before_it(path):
    with pytest.raises(sqlite3.OperationalError):
        await migrated(path, [FIRST, f"{SECOND}; DROP TABLE missing"])
    assert await migrated(path, [FIRST]) == [("kept", 1)]


@pytest.mark.parametrize("version", range(len(MIGRATIONS)))
async def test_every_earlier_format_reaches_the_current_one_in_wal_mode(path, version):
    query = "SELECT * FROM pragma_user_version, pragma_journal_mode"
    await migrated(path, MIGRATIONS[:version], query)
    assert await migrated(path, MIGRATIONS, query) == [(len(MIGRATIONS), "wal")]
