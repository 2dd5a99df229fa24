import asyncio
import sqlite3
import stat
import threading
import tracemalloc
from contextlib import closing, suppress

import pytest

from webporter.results import ClearedCache
from webporter.store.database import CacheFailed
from webporter.store.searches import Searches

from support.instance import until

BIG = bytes(500_000)  # More than the empty file takes.


async def put(database, keys, value=b"found"):
    for key in keys:
        await Searches(database, 3600).put(key, value, is_partial=False)


async def held(database, keys="abcde"):
    return "".join([key for key in keys if await Searches(database, 3600).get(key)])


def execute(path, statement):
    with closing(sqlite3.connect(path)) as connection:
        return connection.execute(statement).fetchall()


@pytest.mark.parametrize("existing", [False, True])
async def test_its_files_are_private_and_a_commit_is_there_for_the_next_daemon(opened, path, existing):
    if existing:
        path.touch()
        path.chmod(0o644)
    async with opened() as database:
        await put(database, "a")
        modes = {file.name: stat.S_IMODE(file.stat().st_mode) for file in path.parent.iterdir()}
        assert modes == {path.name + suffix: 0o600 for suffix in ("", "-wal", "-shm")}
        async with opened() as successor:
            assert await held(successor) == "a"


async def test_a_newer_format_is_left_alone_and_memory_serves_instead(opened, path):
    execute(path, "PRAGMA user_version = 1000")
    before = path.read_bytes()
    async with opened() as database:
        await put(database, "a")
        assert await held(database) == "a"
        assert (await database.stats())["problem"]
    assert {file: file.read_bytes() for file in path.parent.iterdir()} == {path: before}


async def test_memory_serves_when_the_file_cannot_be_made(opened, path):
    path.mkdir()
    async with opened() as database:
        await put(database, "a")
        assert await held(database) == "a"
        assert database.problem


DAMAGE = {
    "not-a-database": lambda data: b"junk" * 1000,
    "cut-short": lambda data: data[:16384],
    "overwritten-past-the-first-page": lambda data: data[:8192].ljust(len(data), b"\xff"),
}


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=list(DAMAGE))
async def test_a_corrupt_file_is_set_aside_and_costs_one_lookup_at_most(opened, path, damage):
    async with opened() as database:
        await put(database, "a", BIG)
    path.write_bytes(damaged := damage(path.read_bytes()))
    async with opened() as database:
        with suppress(CacheFailed):
            await held(database)
        await put(database, "b")
    async with opened() as database:
        assert (await held(database), database.problem) == ("b", None)
    assert path.with_suffix(".sqlite3.corrupt").read_bytes()[100:] == damaged[100:]  # Past the header.


async def test_the_oldest_entries_make_room_and_the_file_keeps_to_its_bound(opened, path):
    async with opened(2_000_000) as database:
        await put(database, "abcde", BIG)
        assert await held(database) == "cde"
    assert path.stat().st_size <= 2_000_000


async def test_a_lowered_bound_applies_from_the_start(opened):
    async with opened(2_000_000) as database:
        await put(database, "abc", BIG)
    async with opened(1_000_000) as database:
        assert await held(database) == "c"
    async with opened(100_000) as database:
        assert await held(database) == ""


async def test_what_can_never_fit_is_refused_and_evicts_nothing(opened):
    async with opened(1 << 20) as database:
        await put(database, "a")
        with pytest.raises(CacheFailed):
            await put(database, "b", bytes(1 << 20))
        assert await held(database) == "a"


async def test_clearing_counts_what_went_and_frees_the_disk(opened, path):
    async with opened(2_000_000) as database:
        await put(database, "ab", BIG)
        assert await database.clear() == ClearedCache(snapshots=0, searches=2)
        assert await held(database) == ""
        assert sum(file.stat().st_size for file in path.parent.iterdir()) < len(BIG)


async def test_a_lookup_does_not_wait_for_a_slow_query(opened):
    began, looked = threading.Event(), threading.Event()
    async with opened() as database:
        await put(database, "a")
        await database._searcher.create_function("stall", 0, lambda: began.set() or looked.wait(10))
        slow = asyncio.create_task(database.slow_rows("SELECT stall()"))
        await asyncio.to_thread(began.wait)
        assert await held(database) == "a"
        looked.set()
        assert await slow == [(True,)]


async def test_no_thread_keeps_a_large_row_that_it_last_worked_on(opened):
    async with opened(16 << 20) as database:
        tracemalloc.start()
        try:
            await put(database, "a", bytes(4 << 20))
            assert await held(database, "a") == "a"
            await until(lambda: tracemalloc.get_traced_memory()[0] < 1 << 20, seconds=5)
        finally:
            tracemalloc.stop()


async def test_a_lookup_neither_sees_a_draft_nor_waits_for_it(opened):
    drafted, looked = threading.Event(), threading.Event()

    def draft(writer):
        writer.execute("DELETE FROM searches")
        drafted.set()
        looked.wait(60)
        raise KeyError

    async with opened() as database:
        await put(database, "a")
        writing = asyncio.create_task(database.write(draft))
        await until(drafted.is_set)
        assert (await held(database), writing.done()) == ("a", False)
        looked.set()
        with pytest.raises(KeyError):
            await writing
        await put(database, "b")
        assert await held(database) == "ab"


async def test_listeners_hear_of_a_write_whose_caller_has_left(opened):
    begun, left, heard = threading.Event(), threading.Event(), []
    async with opened() as database:
        database.change_listeners.append(heard.append)
        writing = asyncio.create_task(database.write(lambda _: begun.set() or left.wait(60), ["url"]))
        await until(begun.is_set)
        writing.cancel()
        await asyncio.wait([writing])
        left.set()
        await until(lambda: heard == [["url"]])
