"""The history over a real cache file. Its pages are stored directly, which needs no site."""

import random
from itertools import count

import pytest

from webporter.access import DomainLists
from webporter.read.history import History
from webporter.store import index
from webporter.store.database import Database
from webporter.store.index import has_secret
from webporter.store.pages import PageStore, Snapshot, StoredDocument


def document(content, title="", options="usual", has_link_urls=False):
    return StoredDocument(options, has_link_urls, "raw", 1, title, content, b"{}")


class AllowsAll:
    """Stands in for the guarded client, since these pages have no real URLs."""

    async def check_stored(self, hops, private_addresses):
        pass


class Cache:
    def __init__(self, database, workers):
        self.database, self.snapshots = database, PageStore(database)
        self._clock, self._workers = count(), workers

    async def add(self, url, content, title="", final_url=None, variant=""):
        now = next(self._clock)
        snapshot = Snapshot(f"s{now}", url, variant, final_url or url, [], 200, "", "", "", 0, now)
        await self.snapshots.add(snapshot, b"", document(content, title))
        return snapshot.id

    async def hits(self, query, limit=50, *domains):
        return (
            await History(self.database, AllowsAll(), self._workers).search(query, limit, *domains)
        ).results

    async def urls(self, query):
        return [hit.url for hit in await self.hits(query)]


@pytest.fixture
async def make_cache(tmp_path, shared_pool):
    databases = []

    async def make(max_bytes=1 << 20):
        databases.append(await Database.open(str(tmp_path / "cache"), max_bytes))
        return Cache(databases[-1], shared_pool)

    yield make
    for database in databases:
        await database.close()


@pytest.fixture
async def cache(make_cache):
    return await make_cache()


async def test_among_many_pages_old_ones_are_found_by_a_rare_word_or_by_all_words(cache, monkeypatch):
    monkeypatch.setattr(index, "MOST_SCORED", 3)
    await cache.add("rare", "tombstone lease")
    await cache.add("both", "lease queue")
    for number in range(6):
        for word in ("lease", "queue"):
            await cache.add(f"{word}{number}", word)
    assert set(await cache.urls("lease")) == {"lease3", "lease4", "lease5"}
    assert [(hit.url, hit.relevance) for hit in await cache.hits("lease queue", 2)] == [
        ("both", 1),
        ("lease5", 0.5),
    ]
    assert (await cache.urls("tombstone lease"))[:2] == ["rare", "lease5"]
    assert (await cache.urls("tombstone queue"))[0] == "rare"


MATCHES = {
    "unbalanced": ('tombstone "sweeper (hour', "The tombstone sweeper"),
    "operators": ("NOT sweeper AND NEAR(", "The sweeper"),
    "column-filter": ("title:sweeper^ -x*", "The sweeper"),
    "sql": ("'; DROP TABLE history; --", "drop a table"),
    "nul": ("sweeper\0x", "The sweeper"),
    "endings": ("retries", "It retried"),
    "accents": ("CAFE", "İlk Café"),
    "call": ("asyncio.gather(*tasks)", "await asyncio.gather(a)"),
    "words-for-a-name": ("task group", "a TaskGroup"),
    "name-for-words": ("maxRetryCount", "set max_retry_count"),
    "c-plus-plus": ("C++", "これはc++17です"),
    "c-sharp": ("(c#)", "in C#, a task"),
    "only-common-words": ("to be", "to be, or not"),
    "after-an-emoji": ("warning", "⚠️Warning"),
    "chinese": ("如何配置连接池", "数据库的连接池很重要"),
    "one-character": ("猫", "吾輩は猫である"),
    "latin-inside-japanese": ("sqlite", "これはSQLiteです"),
    "korean": ("검색", "검색을 합니다"),
    "thai": ("ค้นหา", "การค้นหาข้อมูล"),
    "hindi": ("किताब", "यह किताब है"),
    "russian": ("ОЧЕРЕДЬ", "эта очередь"),
    "very-long": (" ".join(f"w{n}" for n in range(9000)), "w3"),
}


@pytest.mark.parametrize(("query", "text"), MATCHES.values(), ids=list(MATCHES))
async def test_any_text_finds_its_page_and_the_snippet_shows_the_place(cache, query, text):
    filler = "Lorem ipsum. 接着连 कातिब. " * 40
    snapshot = await cache.add("wanted", f"{filler}{text} {filler}")
    await cache.add("other", filler)
    [hit] = await cache.hits(query)
    assert (hit.url, hit.snapshot) == ("wanted", snapshot)
    assert text in hit.snippet
    assert len(hit.snippet) <= 302


async def test_languages_are_told_apart_by_their_signs(cache):
    for name, text in {"c": "C, abc++ and c#top", "cpp": "C++", "cs": "C#"}.items():
        await cache.add(name, text)
    assert [await cache.urls(query) for query in ("c++", "c#")] == [["cpp"], ["cs"]]


async def test_a_query_without_words_finds_nothing(cache):
    await cache.add("page", 'a * && " _ b')
    assert [await cache.urls(query) for query in ("*", "&&", '"', "_", " ", "\ud800")] == [[]] * 6


RANKINGS = {
    "all-words-over-much-of-one": (("", "wal files rotate " + "x " * 30), ("", "wal " * 30)),
    "neighbours": (("", "wal files x y"), ("", "files x y wal")),
    "title": (("WAL files", "x y"), ("x y", "wal files")),
    "focus": (("", "wal files"), ("", "wal files " + "x " * 500)),
}


@pytest.mark.parametrize(("better", "worse"), RANKINGS.values(), ids=list(RANKINGS))
async def test_the_better_page_comes_first_though_it_is_older(cache, better, worse):
    for url, (title, content) in {"better": better, "worse": worse, "unrelated": ("", "the end")}.items():
        await cache.add(url, content, title)
    first, second = await cache.hits("the wal files")
    assert (first.url, second.url) == ("better", "worse")
    assert 1 == first.score > second.score
    assert await cache.hits("the wal files", limit=1) == [first]


async def test_the_snippet_is_where_most_of_the_words_meet(cache):
    await cache.add("page", "A lease. " * 99 + "\nThe lease expires.\n" + "It expires. " * 99)
    assert (await cache.hits("lease expires"))[0].snippet.count("The lease expires.") == 1


SAME_PAGES = {"changed": ("a", "", "a"), "as-html": ("a", "html", "a.html"), "by-another-url": ("b", "", "a")}


@pytest.mark.parametrize(("url", "variant", "final_url"), SAME_PAGES.values(), ids=list(SAME_PAGES))
async def test_a_page_has_one_entry_which_is_its_latest_version(cache, url, variant, final_url):
    old = await cache.add("a", "lease before")
    new = await cache.add(url, "lease after", final_url=final_url, variant=variant)
    await cache.snapshots.add_document(old, document("lease before, too", options="full"))
    assert [(hit.url, hit.snapshot) for hit in await cache.hits("lease")] == [(url, new)]
    assert await cache.urls("too") == []


async def test_text_that_another_mode_adds_is_found_but_not_the_urls_of_links(cache):
    snapshot = await cache.add("a", "lease")
    for options, text in {"full": "lease footer", "links": "[lease](elsewhere)"}.items():
        await cache.snapshots.add_document(snapshot, document(text, "", options, options == "links"))
    assert (await cache.urls("footer"), await cache.urls("elsewhere")) == (["a"], [])


async def test_the_index_keeps_to_the_bound_and_forgets_what_is_evicted_or_cleared(make_cache, tmp_path):
    cache, noise = await make_cache(1 << 20), random.Random(0)
    empty = (await cache.database.stats())["bytes"]
    for number in range(40):
        await cache.add(str(number), "tombstone " + noise.randbytes(10_000).hex(" ", 4))
        stats = await cache.database.stats()
        assert stats["bytes"] <= 1 << 20
        assert stats["pages"] >= min(number, 7)  # A dozen fit, and dead words must not take their room.
    for reopened in (False, True):
        cache = await make_cache(600_000) if reopened else cache
        pages = (await cache.database.stats())["pages"]
        assert 1 < pages < 40
        assert sorted(map(int, await cache.urls("tombstone"))) == list(range(40 - pages, 40))
    await cache.database.clear()
    assert await cache.urls("tombstone") == []
    assert (await cache.database.stats())["bytes"] == empty
    assert b"tombston" not in (tmp_path / "cache").read_bytes()


async def test_a_document_that_is_extracted_again_is_indexed_again(cache):
    await cache.snapshots.add_document(await cache.add("a", "lease before"), document("lease after"))
    assert (await cache.urls("after"), await cache.urls("before")) == (["a"], [])


SECRETS = [
    "X-Amz-Signature=a",
    "a=1&sig=b",
    "token=a",
    "access_token=a",
    "apiKey=a",
    "APIKEY=a",
    "key=a",
    "code=a&state=b",
    "next=%2Fa%3Ftoken%3Db",
    "hdnts=exp=1~hmac=a",
    "client%5Fsecret=a",
    "x=eyJhbGciOiJIUzI1.eyJzdWIi.c",
]
HARMLESS = [
    "q=token",
    "keyword=a",
    "monkey=1",
    "author=me",
    "design=a",
    "token=",
    "tokenizer=bert",
    "passage=2",
]


@pytest.mark.parametrize("query", SECRETS + HARMLESS)
def test_a_secret_is_recognised_by_its_parameter(query):
    assert has_secret(f"https://docs.test/token/signature?{query}") is (query in SECRETS)


async def test_a_page_whose_url_has_a_secret_is_not_shown_and_takes_no_other_s_place(cache):
    await cache.add("/public", "report with other words")
    for number in range(6):
        await cache.add(f"/private/{number}", "report")
    # The index refuses such URLs, but it may hold some from an earlier release.
    await cache.database.write(
        lambda w: w.execute("UPDATE snapshots SET url = url || '?token=a' WHERE url != '/public'")
    )
    await cache.add("/go?token=a", "report", final_url="/public")
    await cache.add("/download", "report", final_url="/file?sig=a")
    assert [(hit.url, hit.score) for hit in await cache.hits("report", limit=1)] == [("/public", 1)]


async def test_a_page_is_ranked_by_its_best_passage_which_is_returned(cache):
    filler = "Lorem ipsum dolor. " * 20
    await cache.add("apart", "\n\n".join(["A wal.", filler, filler, "A checkpoint.", filler, filler] * 2))
    await cache.add("together", "\n\n".join([filler] * 9 + ["Checkpoint the wal file. " + filler]))
    first, second = await cache.hits("wal checkpoint")
    assert (first.url, second.url) == ("together", "apart")
    assert [passage[:15] for passage in first.passages] == ["Checkpoint the "]


FILTERS = {
    "allowed": ({"allowed": ("a.test",)}, ["a.test", "docs.a.test"]),
    "blocked": ({"blocked": ("b.test", "docs.a.test")}, ["a.test"]),
    "both": ({"allowed": ("a.test",), "blocked": ("docs.a.test",)}, ["a.test"]),
}


@pytest.mark.parametrize(("lists", "hosts"), FILTERS.values(), ids=list(FILTERS))
async def test_domain_lists_filter_the_pages(cache, monkeypatch, lists, hosts):
    monkeypatch.setattr(index, "MOST_SCORED", 3 if "allowed" in lists else 99)
    for address in ("a.test/", "docs.a.test/", "b.test/a.test", *(f"b.test/{n}" for n in range(20))):
        await cache.add(f"https://{address}", "lease")
    hits = await cache.hits("lease", 2, DomainLists(**lists))
    assert sorted(hit.url for hit in hits) == [f"https://{host}/" for host in hosts]
