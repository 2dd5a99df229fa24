import sqlite3
from contextlib import closing

import pytest

from webporter.store.schema import MIGRATIONS, prepare

FIRST = "CREATE TABLE notes (text); INSERT INTO notes VALUES ('kept')"
SECOND = "ALTER TABLE notes ADD COLUMN stars DEFAULT 5"


def migrated(path, migrations, query="SELECT * FROM notes, pragma_user_version"):
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        prepare(connection, migrations)
        return connection.execute(query).fetchall()


def test_each_migration_runs_once_and_keeps_the_data(path):
    assert migrated(path, [FIRST]) == [("kept", 1)]
    for _ in range(2):
        assert migrated(path, [FIRST, SECOND]) == [("kept", 5, 2)]


def test_a_migration_that_fails_leaves_the_version_before_it(path):
    with pytest.raises(sqlite3.OperationalError):
        migrated(path, [FIRST, f"{SECOND}; DROP TABLE missing"])
    assert migrated(path, [FIRST]) == [("kept", 1)]


@pytest.mark.parametrize("version", range(len(MIGRATIONS)))
def test_every_earlier_format_reaches_the_current_one_in_wal_mode(path, version):
    query = "SELECT * FROM pragma_user_version, pragma_journal_mode"
    migrated(path, MIGRATIONS[:version], query)
    assert migrated(path, MIGRATIONS, query) == [(len(MIGRATIONS), "wal")]
