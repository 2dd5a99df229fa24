import asyncio
import socket
import time

import pytest
from aiohttp import web

from webporter.errors import HttpStatus, InvalidParams, Timeout, UnsafeUrl, UnsupportedType
from webporter.workers.pool import WorkerPool

from support.instance import until
from support.site import ARTICLE_TEXT, article

LINK = "<p>See <a href='/renewal'>how a lease is renewed</a> before you rely on one for long.</p>"
LONG = "".join(f"Paragraph {number} is about 東京 and 🚀.\n\n" for number in range(100))


class Held:
    """A page that is answered only once it is released."""

    def __init__(self):
        self.asked, self.released = asyncio.Event(), asyncio.Event()

    async def __call__(self, request):
        self.asked.set()
        await self.released.wait()
        return web.Response(text=article(LINK), content_type="text/html")


def kinds(page):
    return [warning.kind for warning in page.warnings]


async def test_a_page_says_where_it_came_from(read, site):
    final = site.add("/new", article())
    page = await read(url := site.redirect("/old", "/new", 301))
    assert (page.url, page.final_url, page.redirects, page.status) == (url, final, [final], 200)
    assert (page.content_type, page.engine, page.cached, page.truncated) == (
        "text/html",
        "html",
        False,
        False,
    )
    assert ARTICLE_TEXT in page.content


async def test_one_fetch_serves_every_option_and_spelling_and_the_next_daemon(read, make_read, site):
    first = await read(url := site.add("/page", article(LINK)))
    later = [
        await read(url, links=True),
        await read(url, max_chars=10, tables=False),
        await read(url.replace("http", "HTTP") + "#nothing"),
        await (await make_read())(url),
    ]
    assert {(page.cache_state, page.snapshot) for page in later} == {("hit", first.snapshot)}
    assert ["/renewal" in page.content for page in (first, *later)] == [False, True, False, False, False]
    assert len(site.seen("/page")) == 1


async def test_a_page_is_fresh_for_its_lifetime_from_the_last_confirmation(read, site, monkeypatch):
    await read(url := site.add("/", "page", "text/plain", headers={"ETag": '"1"'}))
    site.add("/", status=304)
    states, now = [], time.time
    for later in (3000, 4000, 7000):
        monkeypatch.setattr(time, "time", lambda later=later: now() + later)
        states.append((await read(url)).cache_state)
    assert states == ["hit", "revalidated", "hit"]


async def test_the_cache_is_no_way_round_the_urls_rules(read, make_read, site):
    page = await read(site.add("/", article()))
    stricter = await make_read(allow_networks=None)
    for snapshot in (None, page.snapshot):
        with pytest.raises(UnsafeUrl):
            await stricter(page.url, snapshot=snapshot)


@pytest.mark.parametrize("by_name", [False, True])
async def test_pieces_join_exactly_though_the_page_is_stale_and_has_changed(make_read, site, by_name):
    read = await make_read(read_ttl=0, max_chars=500)
    pieces = [await read(url := site.add("/", LONG, "text/plain; charset=utf-8"))]
    site.add("/", "changed", "text/plain")
    if by_name:
        assert (await read(url)).content == "changed"
    while (offset := pieces[-1].next_offset) is not None:
        pieces.append(await read(url, offset=offset, snapshot=pieces[0].snapshot if by_name else None))
    assert "".join(piece.content for piece in pieces) == LONG
    assert all(piece.characters == len(piece.content) <= 500 for piece in pieces)
    assert {piece.total_characters for piece in pieces} == {len(LONG)}
    assert len(site.seen("/")) == 1 + by_name


async def test_a_page_that_changes_back_is_the_latest_again(read, site):
    pages = [await read(site.add("/", text, "text/plain"), fresh=True) for text in "aba"]
    assert pages[0].snapshot == pages[2].snapshot != pages[1].snapshot
    assert (await read(pages[0].url)).content == "a"


async def test_a_continuation_that_cannot_be_exact_is_refused_or_warned_of(read, site):
    page = await read(url := site.add("/", LONG, "text/plain; charset=utf-8"))
    with pytest.raises(InvalidParams):
        await read(f"{url}other", snapshot=page.snapshot)
    with pytest.raises(InvalidParams):
        await read(url, offset=len(LONG) + 1)
    await read.database.clear()
    with pytest.raises(InvalidParams):
        await read(url, offset=10, snapshot=page.snapshot)
    assert kinds(await read(url, offset=10)) == ["refetched"]


async def test_the_least_recently_read_page_is_evicted(make_read, site):
    read = await make_read(cache_max_bytes="2 MiB")
    kept, dropped = [
        await read(site.add(path, "a" * 200_000, "text/plain")) for path in ("/kept", "/dropped")
    ]
    for number in range(10):
        assert (await read(kept.url)).cached
        await read(site.add(f"/{number}", "a" * 200_000, "text/plain"))
    assert (await read.database.stats())["bytes"] <= 2 << 20
    with pytest.raises(InvalidParams):
        await read(dropped.url, snapshot=dropped.snapshot)


@pytest.mark.parametrize("text", ["a" * 600_000, "語" * 110_000], ids=["ascii", "wide-characters"])
async def test_a_page_too_large_for_the_cache_is_read_with_a_warning_and_evicts_nothing(
    make_read, site, text
):
    read = await make_read(cache_max_bytes=500_000)
    small = await read(site.add("/small", "page", "text/plain"))
    page = await read(site.add("/large", text, "text/plain; charset=utf-8"))
    assert (page.total_characters, kinds(page)) == (len(text), ["not_cached"])
    assert (await read(small.url)).cached


async def test_twins_share_one_fetch_whatever_their_options_and_whoever_leaves(read, site):
    url = site.add("/", held := Held())
    leaver = asyncio.create_task(read(url))
    await held.asked.wait()
    twins = asyncio.gather(read(url), read(url, links=True), read(f"{url}#nothing", max_chars=20))
    await read(site.add("/other", article()))  # It is not held up, and by its end the twins have joined.
    leaver.cancel()
    await asyncio.wait([leaver])
    held.released.set()
    pages = await twins
    assert ["/renewal" in page.content for page in pages] == [False, True, False]
    assert len(site.seen("/")) == 1


async def test_the_last_caller_to_leave_hangs_up_and_frees_the_hosts_slot(make_read, site):
    read, url = await make_read(host_concurrency=1), site.add("/", held := Held())
    leaver = asyncio.create_task(read(url))
    await held.asked.wait()
    leaver.cancel()
    await until(lambda: site.seen("/")[0].transport is None)
    held.released.set()
    assert not (await read(url)).cached


FAILURES = {
    "status": ({"status": 503}, HttpStatus),
    "extraction": ({"body": b"\x7fELF\x00"}, UnsupportedType),
}


@pytest.mark.parametrize(("failure", "kind"), FAILURES.values(), ids=list(FAILURES))
async def test_a_failure_is_never_cached_and_spares_the_stored_version(read, site, failure, kind):
    with pytest.raises(kind):
        await read(url := site.add("/", **failure))
    assert (await read.database.stats())["snapshots"] == 0
    await read(site.add("/", "page", "text/plain"))
    with pytest.raises(kind):
        await read(site.add("/", **failure), fresh=True)
    assert (await read(url)).content == "page"


async def drip(request):
    await (response := web.StreamResponse(headers={"Content-Type": "text/plain"})).prepare(request)
    while True:
        await response.write(b"a")
        await asyncio.sleep(0.01)


async def dawdle(request):
    await asyncio.sleep(0.1)  # Each hop is in time; together they are not.
    raise web.HTTPFound("/")


@pytest.mark.parametrize("page", [drip, dawdle])
async def test_one_deadline_covers_the_whole_fetch(make_read, site, page):
    with pytest.raises(Timeout):
        await (await make_read(read_timeout=0.3))(site.add("/", page))


async def test_the_deadline_covers_dns(make_read):
    with socket.socket(type=socket.SOCK_DGRAM) as silent:
        silent.bind(("127.0.0.1", 0))
        read = await make_read(read_timeout=0.1, nameservers=f"127.0.0.1:{silent.getsockname()[1]}")
        with pytest.raises(Timeout):
            await read("http://docs.test/")


async def test_the_deadline_covers_extraction(make_read, site, monkeypatch):
    monkeypatch.setattr(WorkerPool, "run", lambda *arguments: asyncio.Future())
    with pytest.raises(Timeout):
        await (await make_read(read_timeout=0.5))(site.add("/", article()))


async def test_a_silent_robots_txt_does_not_cost_the_page(make_read, site, monkeypatch):
    monkeypatch.setattr("webporter.daemon.network._ROBOTS_SECONDS", 0.05)
    site.add("/robots.txt", Held())
    read = await make_read(host_concurrency=1)
    assert (await read(site.add("/", "page", "text/plain"))).content == "page"


async def test_a_failure_points_to_the_copy_that_is_stored(read, site):
    url = site.add("/", "As it was", "text/plain")
    await read(url)
    site.add("/", "Down", "text/plain", status=500)
    with pytest.raises(HttpStatus) as caught:
        await read(url, fresh=True)
    assert caught.value.details["status"] == 500
    assert (await read(url, snapshot=caught.value.details["snapshot"])).content == "As it was"


DAMAGE = {
    "details": "UPDATE documents SET details = x'7b7b'",
    "text": "UPDATE documents SET beginning = CAST(x'ff' AS TEXT)",
    "redirects": "UPDATE snapshots SET redirects = '[['",
    "label": "UPDATE snapshots SET content_type = CAST(x'ff' AS TEXT)",
}


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=list(DAMAGE))
async def test_a_damaged_row_costs_no_read_and_is_mended(read, site, damage):
    url = site.add("/", "Sound", "text/plain")
    await read(url)
    await read.database.write(lambda writer: writer.execute(damage).fetchall())
    first, second = await read(url), await read(url)
    assert (first.content, second.content, second.cached) == ("Sound", "Sound", True)
