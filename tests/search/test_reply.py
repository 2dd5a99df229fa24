import msgspec
import pytest

from webporter.errors import EnginesBlocked
from webporter.results import Hit
from webporter.search.reply import Reply, interpret

from support.fake_searxng import reply


def found_in(body, asked=("alpha",)):
    return interpret(msgspec.convert(body, Reply), "q", "external", set(asked))


@pytest.fixture
def replay(recorded):
    def replay(number):
        record = recorded(number)
        return found_in(record["body"], record["request"]["params"].get("engines", "alpha").split(","))

    return replay


RECORDED = {
    "merged": (1, 6, [], [], []),
    "infobox-only": (2, 1, [], [], []),
    "rich": (3, 4, ["Release 3 is the newest."], ["latest release", "release notes"], []),
    "answerer": (4, 0, ["ed225a88-f18d-4fe5-8f40-27d8a5b1cd98"], [], []),
    "nothing-found": (5, 0, [], [], []),
    "some-failed": (6, 3, [], ["asyncio gather", "asyncio taskgroup example"], ["engines_failed"]),
}


@pytest.mark.parametrize(
    ("number", "hits", "answers", "suggestions", "warnings"), RECORDED.values(), ids=list(RECORDED)
)
def test_recorded_replies_are_understood(replay, number, hits, answers, suggestions, warnings):
    found = replay(number)
    assert (len(found.results), found.answers) == (hits, answers)
    assert found.suggestions[: len(suggestions)] == suggestions
    assert [warning.kind for warning in found.warnings] == warnings


def test_a_hit_carries_the_results_fields(replay):
    assert replay(1).results[1] == Hit(
        url="https://blog.example.com/structured-concurrency",
        title="Structured concurrency in asyncio",
        snippet="Why a task group beats gather & friends.",
        published=None,
        engines=["alpha", "beta web"],
        score=3,
    )
    dates = [hit.published for hit in replay(3).results]
    assert dates == ["2026-03-14T09:30:00+00:00", "2025-11-02T00:00:00", None, None]


def test_an_infobox_is_a_hit(replay):
    [hit] = replay(2).results
    assert (hit.title, hit.url) == ("Event loop", "https://wiki.example.org/wiki/Event_loop")


@pytest.mark.parametrize("number", [7, 8, 9], ids=["failed", "suspended", "translated"])
def test_when_every_engine_fails_each_reason_is_given(replay, recorded, number):
    with pytest.raises(EnginesBlocked) as caught:
        replay(number)
    assert caught.value.details["engines"] == dict(recorded(number)["body"]["unresponsive_engines"])


DOUBTS = {
    "one-failed-one-found-nothing": (reply(failed=["a"]), ["a", "b"], "engines_failed"),
    "failed-after-delivering": (reply("https://a.example/", failed=["a"]), ["a"], "engines_failed"),
    "none-could-be-asked": (reply(), [], "no_engine_asked"),
}


@pytest.mark.parametrize(("body", "asked", "kind"), DOUBTS.values(), ids=list(DOUBTS))
def test_a_doubtful_answer_has_a_warning(body, asked, kind):
    assert [warning.kind for warning in found_in(body, asked).warnings] == [kind]


def test_only_web_urls_are_hits_and_each_only_once():
    body = reply("magnet:?xt=1", "https://a.example/", "javascript:f()", None, "https://a.example/")
    assert [hit.url for hit in found_in(body).results] == ["https://a.example/"]


def test_an_answer_may_be_a_string_or_have_no_text():
    assert found_in(reply() | {"answers": ["42", {"translations": []}]}).answers == ["42"]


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
    [hit] = found_in({"results": [{"url": "https://a.example/", "title": given, "content": given}]}).results
    assert (hit.title, hit.snippet) == (shown, shown)
