import msgspec
import pytest

from webporter.results import Hit
from webporter.search.reply import Reply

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
    "answerer": (4, 0, ["ed225a88-f18d-4fe5-8f40-27d8a5b1cd98"], []),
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
