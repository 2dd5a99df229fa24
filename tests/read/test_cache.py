"""Pages in memory are never served once the file says otherwise."""

import pytest
from msgspec.structs import replace

from webporter.errors import InvalidParams
from webporter.extract import formats
from webporter.read import memory_cache
from webporter.store.pages import PageStore
from webporter.workers.pool import WorkerPool

from support.instance import until
from support.site import article


async def hot(read, url):
    """By the third read it comes from memory."""
    return [await read(url) for _ in range(3)][-1]


async def test_a_hot_page_needs_no_lookup_and_follows_a_fresh_fetch(read, site, monkeypatch):
    first = await hot(read, url := site.add("/a", "One two", "text/plain"))
    with monkeypatch.context() as patch:
        patch.setattr(read.database, "rows", None)
        assert (await read(url, snapshot=first.snapshot, offset=4)).content == "two"
        assert (await read(url)).cache_state == "hit"
    site.add("/a", "Three", "text/plain")
    await read(url, fresh=True)
    assert (await hot(read, url)).content == "Three"
    assert (await read(url, snapshot=first.snapshot)).content == "One two"


async def test_a_hot_page_goes_with_the_cache(read, site):
    page = await hot(read, url := site.add("/a", "One", "text/plain"))
    await read.database.clear()
    with pytest.raises(InvalidParams, match="evicted"):
        await read(url, snapshot=page.snapshot)
    assert not (await read(url)).cached


async def test_use_in_memory_keeps_a_page_from_eviction_and_eviction_ends_it(make_read, site):
    read = await make_read(cache_max_bytes="1 MiB")
    used, left = (site.add(path, "Text", "text/plain") for path in ("/used", "/left"))
    await hot(read, used), await hot(read, left)
    for number in range(8):
        await read(used)
        await read(site.add(f"/{number}", f"{number} filler " * 15_000, "text/plain"))
    assert [(await read(url)).cached for url in (used, left)] == [True, False]


async def test_memory_is_bounded(make_read, site, monkeypatch):
    monkeypatch.setattr(memory_cache, "RECENT_BYTES", 20_000)  # Four small pages fit.
    monkeypatch.setattr(memory_cache, "LONG_BYTES", 10_000)
    read, texts = (
        await make_read(),
        {"/a": "A", "/b": "B", "/huge": "H" * 10_000, "/c": "C", "/d": "D", "/e": "E"},
    )
    urls = {path: site.add(path, text, "text/plain") for path, text in texts.items()}
    for path in ("/a", "/b", "/huge", "/a", "/c", "/d", "/e"):
        await hot(read, urls[path])
    lookups, latest = [], PageStore.latest_if_small
    monkeypatch.setattr(
        PageStore,
        "latest_if_small",
        lambda store, key, *rest, **named: lookups.append(key.url) or latest(store, key, *rest, **named),
    )
    for path in ("/a", "/c", "/huge", "/b"):
        await read(urls[path])
    assert lookups == [urls["/huge"], urls["/b"]]


async def test_a_page_that_is_read_only_now_and_then_is_not_kept_in_memory(read, site, monkeypatch):
    monkeypatch.setattr(memory_cache, "REMEMBERED_MISSES", 1)
    url, other = site.add("/a", article()), site.add("/b", article())
    for each in (url, other, url, other):
        await read(each)
    assert not read.service.cache._memory._recent
    await read(other)
    assert len(read.service.cache._memory._recent) == 1


async def test_a_page_that_was_read_without_its_menus_still_has_them(read, site, monkeypatch):
    monkeypatch.setattr(memory_cache, "REMEMBERED_MISSES", 0)
    await read(url := site.add("/a", "<nav><a href='/menu'>Menu</a></nav>" + article()), links=True)
    for wants_list in (False, True):
        page = await read(url, links=True, list_links=wants_list)
        assert (page.cached, "/menu" in page.content) == (True, wants_list)


async def test_a_page_that_is_loaded_only_for_its_text_gives_the_same_result(read, site, monkeypatch):
    monkeypatch.setattr(memory_cache, "REMEMBERED_MISSES", 0)
    head = "<html lang='de'><meta name='author' content='Ada'><meta name='date' content='2020-01-02'>"
    url = site.add("/a", head + article("<h2 id='ü'>Größe</h2><p>Eins\u200b.</p>"))
    fetched, stored = await read(url), await read(url)
    assert (fetched.author, fetched.language) == ("Ada", "de")
    assert stored == replace(fetched, cached=True, cache_state="hit")
    assert (await read(f"{url}#ü")).content.startswith("## Größe")


LONG_TEXTS = {
    "prose": "Größe and size, in one more sentence.\n\n" * 2000,
    "code-across-the-limit": "Some prose.\n\n" * 1400 + "```\n" + "a = 1\n\n" * 900 + "```" + "\nEnd." * 3000,
    "one-line": "word " * 20_000,
    "blank-beginning": "\n" * 30_000 + "At last.",
    "blank": " \n" * 30_000,
}


@pytest.mark.parametrize("text", LONG_TEXTS.values(), ids=list(LONG_TEXTS))
@pytest.mark.parametrize("max_chars", [100, 20_000, 30_000])
async def test_a_first_piece_from_the_file_is_that_of_the_fetch(read, site, monkeypatch, text, max_chars):
    monkeypatch.setattr(memory_cache, "REMEMBERED_MISSES", 0)
    url = site.add("/a", text, "text/plain; charset=utf-8")
    fetched, stored = await read(url, max_chars=max_chars), await read(url, max_chars=max_chars)
    assert stored == replace(fetched, cached=True, cache_state="hit")
    rest = await read(url, offset=stored.next_offset, max_chars=len(text))
    assert stored.content + rest.content == text


async def test_a_first_piece_does_not_load_the_rest_of_the_text(read, site, monkeypatch):
    monkeypatch.setattr(memory_cache, "REMEMBERED_MISSES", 0)
    await read(url := site.add("/a", LONG_TEXTS["prose"], "text/plain; charset=utf-8"))
    await read.database.write(lambda writer: writer.execute("UPDATE documents SET rest = ''").close())
    assert (await read(url)).total_characters == len(LONG_TEXTS["prose"])


async def test_memory_does_not_take_a_page_that_was_replaced_during_its_lookup(read, site, monkeypatch):
    await read(url := site.add("/a", "Old", "text/plain"))
    site.add("/a", "New", "text/plain")
    look_up = PageStore.latest_if_small

    async def overtaken(store, *key, **named):
        monkeypatch.setattr(PageStore, "latest_if_small", look_up)
        found = await look_up(store, *key, **named)
        await read(url, fresh=True)
        return found

    monkeypatch.setattr(PageStore, "latest_if_small", overtaken)
    assert [(await read(url)).content for _ in range(2)] == ["Old", "New"]


async def test_a_new_revision_of_a_format_extracts_only_its_pages_again(read, site, monkeypatch):
    text, html = site.add("/text", "Text", "text/plain"), site.add("/html", article())
    await read(text), await read(html)
    await read.database.write(
        lambda writer: writer.execute("UPDATE documents SET beginning = 'Stored'").close()
    )
    monkeypatch.setitem(formats.REVISIONS, "raw", formats.TEXT.revision + 1)
    assert [(await read(url, max_chars=99)).content for url in (text, html)] == ["Text", "Stored"]
    assert len(site.seen("/text")) == 1


async def test_a_view_is_made_once_for_each_version(read, site, monkeypatch):
    url = site.add("/a", "One two", "text/plain")
    first = await read(url, find="two")
    with monkeypatch.context() as patch:
        patch.setattr(WorkerPool, "run", None)
        assert (await read(url, find="two")).content == first.content
    site.add("/a", "Two three", "text/plain")
    assert "Two three" in (await read(url, find="two", fresh=True)).content


async def test_a_long_text_is_loaded_once_for_all_its_pieces_and_then_released(make_read, site, monkeypatch):
    monkeypatch.setattr(memory_cache, "RECENT_BYTES", 1000)
    read = await make_read()
    first = await read(url := site.add("/", "line\n" * 1000, "text/plain"), max_chars=100)
    await read(url, snapshot=first.snapshot, offset=100)
    with monkeypatch.context() as patch:
        patch.setattr(read.database, "rows", None)
        assert (await read(url, snapshot=first.snapshot, offset=4995)).content == "line\n"
    long = read.service.cache._memory._long
    long._idle_seconds = 0
    await read(url, snapshot=first.snapshot)
    await until(lambda: not long.pages)
