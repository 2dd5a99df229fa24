import asyncio
import json

import pytest

from webporter.errors import BudgetSpent, Busy, DomainRefused, InvalidParams, Unavailable, UnvouchedUrl
from webporter.sessions import registry
from webporter.sessions.registry import IDLE_SECONDS, SessionRegistry
from webporter.sessions.session import MOST_DIGESTS
from webporter.sessions.storage import SessionLimits, SessionStorage

STRICT = SessionLimits(policy="strict", max_reads=5)
# A file in the first format, which every later version must open.
FORMAT_1 = {
    "format": 1,
    "terms": {
        "policy": "strict",
        "max_searches": 3,
        "max_reads": 5,
        "allowed_domains": ["docs.example"],
        "blocked_domains": [],
    },
    "searches": 2,
    "reads": 1,
    "allowed": ["xLzFqbmOJAZglTgDKp2spg=="],
    "found": [],
    "seen": [],
}


class Clock:
    now = 0

    def __call__(self):
        return self.now


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
async def sessions(tmp_path, clock):
    storage = SessionStorage(tmp_path)
    yield SessionRegistry(STRICT, storage, clock)
    await storage.close()


async def test_only_a_named_session_expires_and_using_it_restarts_the_time(sessions, clock):
    opened = await sessions.open(STRICT)
    for name in ("busy", "idle", "connection"):
        sessions.use(name, is_connection=name == "connection")
    clock.now = IDLE_SECONDS - 1
    sessions.use("busy")
    clock.now = IDLE_SECONDS
    assert {session.name for session in sessions.all()} == {opened.name, "busy", "connection"}


async def test_no_number_of_sessions_gives_one_its_budget_back(sessions, clock, monkeypatch):
    monkeypatch.setattr(registry, "MOST_OPENED", 1)
    first = sessions.use("first")
    first.reads.spent = 1
    for number in range(registry.MOST_NAMED - 1):
        sessions.use(str(number)).reads.spent = 1
    await sessions.open(STRICT)
    with pytest.raises(Busy):
        sessions.use("one too many")
    with pytest.raises(Busy):
        await sessions.open(STRICT)
    assert sessions.use("first") is first
    assert sessions.use("a connection", is_connection=True)
    clock.now = IDLE_SECONDS
    assert sessions.use("one too many")


async def test_the_longest_idle_session_with_nothing_to_lose_makes_room(sessions, monkeypatch):
    monkeypatch.setattr(registry, "MOST_NAMED", 4)
    sessions.use("spent").reads.spent = 1
    await sessions.use("vouched").allow(["given"])
    sessions.use("used again")
    sessions.use("idle").searches.spent = 1  # Searches are unlimited here.
    sessions.use("used again")
    sessions.use("new")
    assert [session.name for session in sessions.all()] == ["spent", "vouched", "used again", "new"]


MISTAKES = {
    "quoted": lambda name: f'"{name}"',
    "short": lambda name: name[:-1],
    "headless": lambda name: name[2:],
    "abbreviated": lambda name: name[:10],
    "mistyped": lambda name: f"{name[:7]}o{name[8:]}",
    "upper-case": str.upper,
    "socket": lambda name: f"/data/sessions/{name}/agent.sock",
    "of-a-closed-one": lambda _: '"s-0123456789abcdef"',
}


@pytest.mark.parametrize("mistype", MISTAKES.values(), ids=list(MISTAKES))
async def test_a_mistyped_id_gets_no_session(sessions, mistype):
    opened = await sessions.open(STRICT)
    with pytest.raises(InvalidParams, match="without quotes"):
        sessions.use(mistype(opened.name))
    assert sessions.all() == [opened]


async def test_names_that_only_come_near_an_id_are_free(sessions):
    folder = f"cwd:/data/sessions/{(await sessions.open(STRICT)).name}"
    names = ["s-1", "s-20260101", "python-0123456789abcdef", "docs-0123456789abcdef", folder]
    assert [sessions.use(name).name for name in names] == names


async def test_a_closed_session_allows_nothing_more(sessions):
    session = sessions.use("a")
    access = session.access(session.reads)
    await access.charge()
    await sessions.close("a")
    with pytest.raises(DomainRefused, match="was closed"):
        access.check_host("docs.example")
    with pytest.raises(BudgetSpent, match="was closed"):
        await access.charge()


async def test_old_hits_are_dropped_and_the_operator_s_urls_stay(sessions):
    session = sessions.use("a")
    await session.allow(["given"])
    await session.record_hits(map(str, range(MOST_DIGESTS + 1)))
    assert session.check_provenance("given", False) == session.check_provenance("1", False) == []
    with pytest.raises(UnvouchedUrl):
        session.check_provenance("0", False)
    with pytest.raises(InvalidParams, match="10,000"):
        await session.allow([f"more {n}" for n in range(MOST_DIGESTS)])
    assert session.count_vouched() == MOST_DIGESTS + 1


@pytest.mark.parametrize("is_also_cancelled", [False, True])
async def test_closing_a_session_ends_its_running_requests(sessions, is_also_cancelled):
    async def request():
        with sessions.use("a").while_open():
            await asyncio.Event().wait()

    running = asyncio.create_task(request())
    await asyncio.sleep(0)
    if is_also_cancelled:
        running.cancel()
    await sessions.close("a")
    with pytest.raises(asyncio.CancelledError if is_also_cancelled else Unavailable):
        await running


async def test_a_closed_session_s_name_does_not_get_the_defaults(sessions):
    name = (await sessions.open(STRICT)).name
    assert [await sessions.close(name), await sessions.close(name)] == [True, False]
    with pytest.raises(InvalidParams, match="closed"):
        sessions.use(name)
    assert await sessions.restore() == []


async def test_the_first_format_opens_and_other_files_are_left_alone(sessions, tmp_path):
    files = {"good": json.dumps(FORMAT_1), "newer": json.dumps(FORMAT_1 | {"format": 2}), "cut": '{"form'}
    for name, text in files.items():
        (tmp_path / f"{name}.json").write_text(text)
    [session] = await sessions.restore()
    assert (session.name, session.searches.spent, session.reads.limit) == ("good", 2, 5)
    assert session.check_provenance("https://docs.example/", False) == []
    assert not session.domains.allows("other.example")
    assert {file.stem: file.read_text() for file in tmp_path.iterdir()} == files


async def test_a_full_disk_lifts_no_limit(sessions, tmp_path):
    session = await sessions.open(STRICT)
    (tmp_path / f"{session.name}.draft").symlink_to("/dev/full")
    await session.access(session.reads).charge()
    (tmp_path / f"{session.name}.draft").unlink()
    await session.access(session.reads).charge()
    assert [restored.reads.spent for restored in await sessions.restore()] == [2]


async def test_a_session_that_cannot_be_stored_is_not_opened(tmp_path):
    sessions = SessionRegistry(STRICT, SessionStorage(tmp_path / "missing" / "sessions"))
    with pytest.raises(Unavailable, match="cannot write"):
        await sessions.open(STRICT)
    assert sessions.all() == []
