import time

import pytest

from webporter.errors import Busy, EnginesBlocked
from webporter.search.gate import Gate

from support.fake_searxng import reply

HIT = "https://docs.example/"


def failing(*blocked, reason="CAPTCHA"):
    """An instance at which these engines fail and any other finds something."""

    def answer(form):
        asked = set(form["engines"].split(","))
        return reply(*[HIT] * bool(asked - set(blocked)), failed=asked & set(blocked), reason=reason)

    return answer


def kinds(found):
    return [warning.kind for warning in found.warnings]


async def test_a_reserve_stands_in_until_a_blocked_engine_has_rested(search, upstream, advance):
    upstream.engines.append("mojeek")
    upstream.reply = failing("brave")
    assert [kinds(await search("first")), kinds(await search("second"))] == [["engines_failed"], []]
    await advance(3601)
    await search("third")
    assert await upstream.sent("engines") == ["brave,yandex", "yandex,mojeek", "brave,yandex"]


async def test_a_resting_engine_without_a_reserve_is_a_warning(search, upstream):
    upstream.reply = failing("brave")
    await search("first")
    assert kinds(await search("second")) == ["engines_failed"]
    assert (await upstream.sent("engines"))[-1] == "yandex"


async def test_a_reserve_rescues_the_search_that_met_the_outage(search, upstream):
    upstream.engines.append("mojeek")
    upstream.reply = failing("brave", "yandex")
    found = await search()
    assert (len(found.results), kinds(found)) == (1, ["engines_failed"])
    assert await upstream.sent("engines") == ["brave,yandex", "mojeek"]


async def test_the_reserves_need_a_turn_of_their_own(make_search, backend, upstream):
    upstream.engines.append("mojeek")
    upstream.reply = failing("brave", "yandex")
    with pytest.raises(Busy):
        await make_search(backend, Gate(slots=1, per_minute=0.001, burst=1, timeout=0.01))()
    assert len(upstream.searches) == 1


async def test_blocked_engines_are_named_and_then_left_alone(search, upstream):
    upstream.engines.append("mojeek")
    upstream.reply = failing(*upstream.engines)
    with pytest.raises(EnginesBlocked) as caught:
        await search()
    assert caught.value.details["engines"] == dict.fromkeys(upstream.engines, "CAPTCHA")
    for options in ({}, {"engines": "brave"}):
        with pytest.raises(EnginesBlocked, match="CAPTCHA"):
            await search(**options)
    assert len(upstream.searches) == 2


async def test_search_works_as_soon_as_the_network_is_back(search, upstream, health):
    upstream.reply = failing("brave", "yandex", reason="timeout")
    for _ in range(3):
        with pytest.raises(EnginesBlocked):
            await search()
    assert len(health.resting(upstream.url)) == 2
    upstream.reply = failing()
    assert (await search()).results


@pytest.mark.parametrize("number", [7, 8, 9], ids=["failed", "suspended", "translated"])
async def test_when_every_engine_fails_each_reason_is_given(search, upstream, recorded, number):
    upstream.reply = recorded(number)["body"]
    reasons = dict(upstream.reply["unresponsive_engines"])
    upstream.engines = list(reasons)
    with pytest.raises(EnginesBlocked) as caught:
        await search(engines=upstream.engines)
    assert caught.value.details["engines"] == reasons


async def test_a_silent_encyclopaedia_does_not_hide_an_outage(search, upstream):
    upstream.engines.append("wikipedia")
    upstream.reply = reply(failed=["brave"])
    with pytest.raises(EnginesBlocked):
        await search(engines="brave,wikipedia")


DOUBTS = {
    "nothing-found": (reply(), []),
    "one-failed-one-found-nothing": (reply(failed=["brave"]), ["engines_failed"]),
    "failed-after-delivering": (reply(HIT, failed=["brave", "yandex"]), ["engines_failed"]),
    "only-an-answer": (reply(failed=["brave", "yandex"]) | {"answers": ["42"]}, ["engines_failed"]),
    "a-word-was-taken": (reply(HIT) | {"query": "lease"}, ["query_changed"]),
    "every-word-was-searched": (reply(HIT) | {"query": "lease slot"}, []),
}


@pytest.mark.parametrize(("body", "expected"), DOUBTS.values(), ids=list(DOUBTS))
async def test_only_a_doubtful_answer_has_a_warning(search, upstream, body, expected):
    upstream.reply = body
    assert kinds(await search("lease slot")) == expected


async def test_an_option_that_no_engine_supports_is_a_warning_and_no_query(search, upstream):
    upstream.site.add("/config", '{"engines": [{"name": "brave", "paging": false}]}')
    assert (kinds(await search(page=2)), upstream.searches) == (["no_engine_asked"], [])


@pytest.mark.parametrize(("failed", "is_kept"), [([], True), (["brave"], False)], ids=["whole", "partial"])
async def test_a_partial_answer_is_cached_only_briefly(search, upstream, monkeypatch, failed, is_kept):
    upstream.reply = reply(HIT, failed=failed)
    await search()
    assert (await search()).cached
    monkeypatch.setattr("time.time", lambda before=time.time: before() + 61)
    assert (await search()).cached is is_kept
