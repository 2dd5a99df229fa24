import msgspec
import pytest

from webporter.ranking.relevance import QueryTerms
from webporter.results import Hit
from webporter.search.replies import Reply
from webporter.search.results import rank

from support.fake_searxng import reply


def parsed(body):
    return msgspec.convert(body, Reply)


@pytest.fixture
def replay(recorded):
    return lambda number: parsed(recorded(number)["body"])


RECORDED = {
    "merged": (1, 6, [], []),
    "infobox-only": (2, 1, [], []),
    "rich": (3, 5, ["Release 3 is the newest."], ["latest release", "release notes"]),
    "answerer": (4, 0, [], []),
    "nothing-found": (5, 0, [], []),
    "some-failed": (6, 3, [], ["asyncio gather", "asyncio taskgroup example"]),
}


@pytest.mark.parametrize(("number", "hits", "answers", "suggestions"), RECORDED.values(), ids=list(RECORDED))
def test_recorded_replies_are_understood(replay, number, hits, answers, suggestions):
    answer = replay(number)
    assert (len(answer.hits()), answer.answer_texts()) == (hits, answers)
    assert answer.other_queries()[: len(suggestions)] == suggestions


def test_a_hit_carries_the_results_fields(replay):
    assert replay(1).hits()[1] == Hit(
        url="https://blog.example.com/structured-concurrency",
        title="Structured concurrency in asyncio",
        snippet="Why a task group beats gather & friends.",
        published=None,
        engines=["alpha", "beta web"],
        score=0,
    )
    dates = [hit.published for hit in replay(3).hits()]
    assert list(filter(None, dates)) == ["2026-03-14T09:30:00+00:00", "2025-11-02T00:00:00"]


def test_an_infobox_is_a_hit(replay):
    [hit] = replay(2).hits()
    assert (hit.title, hit.url) == ("Event loop", "https://wiki.example.org/wiki/Event_loop")


def test_an_infobox_whose_id_is_no_url_has_its_first_link():
    box = {"infobox": "Lease", "id": "Q1", "urls": [{"url": "https://a.example/"}]}
    assert [hit.url for hit in parsed(reply() | {"infoboxes": [box]}).hits()] == ["https://a.example/"]


def test_an_answer_with_a_source_is_a_hit_too(replay):
    hit = replay(3).hits()[-1]
    assert (hit.url, hit.snippet) == ("https://news.example.org/releases", "Release 3 is the newest.")


def test_only_web_urls_are_hits():
    body = reply("magnet:?xt=1", "https://a.example/", "javascript:f()", None)
    assert [hit.url for hit in parsed(body).hits()] == ["https://a.example/"]


def test_an_answer_may_be_a_string_or_a_translation_or_have_no_text():
    answers = ["42", {"translations": [{"text": "bail"}]}, {"current": {}}]
    assert parsed(reply() | {"answers": answers}).answer_texts() == ["42", "bail"]


TEXTS = {
    "highlight": ('a <span class="hit">b</span>', "a b"),
    "generics": ("Vec<u8> and the <b> tag", "Vec<u8> and the <b> tag"),
    "escaped-markup": ("&lt;b&gt;x&lt;/b&gt;", "<b>x</b>"),
    "numeric-entities": ("it&#39;s &#x41;", "it's A"),
    "address-of": ("f(&params); p = &current;", "f(&params); p = &current;"),
    "query-string": ("?a=1&copy=2&region=eu", "?a=1&copy=2&region=eu"),
    "invisible": ("a\u202e\x1b&#x200b;\n b", "a b"),
    "null": (None, ""),
}


@pytest.mark.parametrize(("given", "shown"), TEXTS.values(), ids=list(TEXTS))
def test_text_loses_its_markup_and_keeps_its_code(given, shown):
    [hit] = parsed({"results": [{"url": "https://a.example/", "title": given, "content": given}]}).hits()
    assert (hit.title, hit.snippet) == (shown, shown)


def hit(url, title="", engines="a", snippet="", published=None):
    return Hit(url=url, title=title, snippet=snippet, published=published, engines=list(engines), score=0)


PAGE = "https://a.example/p?id=1"
OTHER_URLS = {
    "scheme": ("http://a.example/p?id=1", True),
    "www": ("https://www.a.example/p?id=1", True),
    "slash": ("https://a.example/p/?id=1", True),
    "fragment": ("https://a.example/p?id=1#top", True),
    "trackers": ("https://a.example/p?utm_source=x&id=1&gclid=2", True),
    "escape": ("https://A.example/%70?id=1", True),
    "mobile": ("https://m.a.example/p?id=1", True),
    "mobile-in-full": ("https://mobile.a.example/p?id=1", True),
    "parameter": ("https://a.example/p?id=2", False),
    "branch": ("https://a.example/p?id=1&ref=main", False),
    "path-case": ("https://a.example/P?id=1", False),
    "port": ("https://a.example:8443/p?id=1", False),
    "subdomain": ("https://www2.a.example/p?id=1", False),
    "route": ("https://a.example/p?id=1#/guide", False),
}


@pytest.mark.parametrize(("other", "is_same_page"), OTHER_URLS.values(), ids=list(OTHER_URLS))
def test_only_the_same_page_is_merged(other, is_same_page):
    urls = [each.url for each in rank([hit(other), hit(PAGE)], "q")]
    assert urls == ([PAGE] if is_same_page else [other, PAGE])


HOSTS = {
    "language-first": ("en.m.wikipedia.org", "en.wikipedia.org", True),
    "shorter-than-www": ("m.youtube.com", "www.youtube.com", True),
    "other-language": ("de.m.wikipedia.org", "en.wikipedia.org", False),
    "the-sites-own-name": ("www.mobile.de", "www.m.de", False),
}


@pytest.mark.parametrize(("mobile", "desktop", "is_copy"), HOSTS.values(), ids=list(HOSTS))
def test_a_mobile_copy_gives_way_to_its_page(mobile, desktop, is_copy):
    urls = [f"https://{host}/p" for host in (mobile, desktop)]
    assert [each.url for each in rank(map(hit, urls), "q")] == urls[is_copy:]


TRACKED = {
    "only-trackers": ("/p?utm_source=x&gclid=1#top", "/p#top"),
    "among-others": ("/p?b=%2F+&utm_medium=x&a", "/p?b=%2F+&a"),
    "none": ("/p?&ref=utm_x#a?utm_b=1", "/p?&ref=utm_x#a?utm_b=1"),
}


@pytest.mark.parametrize(("given", "shown"), TRACKED.values(), ids=list(TRACKED))
def test_a_url_loses_its_trackers_and_nothing_else(given, shown):
    assert [each.url for each in parsed(reply(f"https://a.example{given}")).hits()] == [
        f"https://a.example{shown}"
    ]


def test_a_merged_hit_has_the_best_of_its_duplicates():
    duplicates = [hit(PAGE, "", "b", "short"), hit(PAGE + "#x", "Title", "ab", "the longer", "2025-01-02")]
    [merged] = rank(duplicates, "q")
    assert (merged.title, merged.snippet, merged.published) == ("Title", "the longer", "2025-01-02")
    assert merged.engines == ["a", "b"]


ORDERS = {
    "engines-order-breaks-ties": ([("wal files", "a"), ("wal files", "a")], [0, 1]),
    "agreement-rises": ([("wal files", "a"), ("wal files", "ab")], [1, 0]),
    "more-words-rise": ([("wal", "a"), ("wal files", "a")], [1, 0]),
    "agreement-cannot-lift-junk": ([("tyres", "abcdef"), ("wal", "a")], [1, 0]),
    "agreement-orders-junk": ([("tyres", "a"), ("tyres", "ab")], [1, 0]),
}


@pytest.mark.parametrize(("given", "order"), ORDERS.values(), ids=list(ORDERS))
def test_hits_are_ranked_by_agreement_and_shared_words(given, order):
    ranked = rank([hit(f"https://a.example/{n}", *row) for n, row in enumerate(given)], "wal files")
    assert [int(each.url[-1]) for each in ranked] == order
    assert 1 > ranked[0].score > ranked[1].score > 0


SHARES = {
    "inflection": ("rotating files", "Rotate a file", 1),
    "short-plural": ("maps", "A map", 1),
    "identifier": ("task group", "asyncio.TaskGroup", 1),
    "short-word-stands-alone": ("go", "google", 0),
    "c++-is-not-c": ("c++ map", "C map", 0.5),
    "numbers-are-exact": ("E0502", "E0503", 0),
    "common-words": ("how to use the wal", "how to use the tyres", 0),
    "only-common-words": ("in is", "is", 0.5),
    "operators": ("wal site:a.example OR filetype:pdf", "wal", 1),
    "only-symbols": ("?:", "anything", 1),
    "accents": ("cafe STRASSE", "Café Straße", 1),
    "russian": ("настройка сервера", "Настройки серверов", 1),
    "chinese": ("异步编程", "Python异步编程入门", 1),
    "chinese-off-topic": ("异步编程", "轮胎保养", 0),
    "japanese": ("データベース", "データベースの設計", 1),
    "korean": ("비동기", "비동기를 사용", 1),
    "thai": ("ฐานข้อมูล", "ระบบฐานข้อมูลคือ", 1),
    "hindi": ("किताब", "किताबें", 1),
    "hindi-off-topic": ("किताब", "का तो बे", 0),
    "arabic": ("برمجة", "البَرْمَجة", 1),
}


@pytest.mark.parametrize(("query", "text", "share"), SHARES.values(), ids=list(SHARES))
def test_shared_words_are_found_in_any_script(query, text, share):
    assert QueryTerms(query).share_in(text) == share
