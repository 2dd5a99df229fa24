import asyncio

import pytest

from webporter import loose
from webporter.errors import EnginesBlocked, InvalidParams, SearchFailed
from webporter.params import Search
from webporter.progress import unheard
from webporter.search.backend import External
from webporter.search.gate import Gate
from webporter.search.searcher import Searcher
from webporter.store.database import Database
from webporter.store.searches import Searches

from support.fake_searxng import FakeSearxng, reply
from support.instance import until


@pytest.fixture
def external(client):
    return lambda *instances: External(instances, client.is_healthy)


@pytest.fixture
def backend(external, upstream):
    return external(upstream.url)


@pytest.fixture
def gate():
    return Gate(slots=1, per_minute=0, burst=1, timeout=60)


@pytest.fixture
async def make_search(client, gate, tmp_path):
    database = await Database.open(str(tmp_path / "cache"), 1 << 20)

    def make(backend):
        cache = Searches(database, ttl=3600)
        searcher = Searcher(backend, client, gate, cache, engines=["brave", "yandex", "absent"], source="")

        async def search(query="lease", **options):
            return await searcher.search(loose.build(Search, {"query": query, **options}), "me", unheard)

        return search

    yield make
    await database.close()


@pytest.fixture
def search(make_search, backend):
    return make_search(backend)


async def test_options_and_engines_reach_searxng(search, upstream):
    found = await search(time_range="day")
    form = await upstream.searches[0].post()
    assert (form["q"], form["time_range"], form["engines"]) == ("lease", "day", "brave,yandex")
    assert (found.backend, found.cached, len(found.results)) == ("external", False, 1)


async def test_a_repeat_comes_from_the_cache_and_takes_no_slot(search, upstream, gate):
    first = await search("a lease")
    async with gate.slot(unheard):
        again = await search("A  Lease?")
    assert (again.cached, again.query, again.results) == (True, "A  Lease?", first.results)
    assert len(upstream.searches) == 1


async def test_fresh_asks_again_and_renews_the_cache(search, upstream):
    await search()
    upstream.reply = reply("https://new.example/")
    assert not (await search(fresh=True)).cached
    assert (await search()).results[0].url == "https://new.example/"


OUTAGES = {
    "all-failed": (reply(failed=["brave", "yandex"]), EnginesBlocked),
    "nonsense": ({}, SearchFailed),
    "no-hits-and-one-failed": (reply(failed=["brave"]), object),
}


@pytest.mark.parametrize(("outage", "outcome"), OUTAGES.values(), ids=list(OUTAGES))
async def test_an_outage_leaves_nothing_behind(search, upstream, backend, gate, outage, outcome):
    working, upstream.reply = upstream.reply, outage
    assert isinstance(*await asyncio.gather(search(), return_exceptions=True), outcome)
    assert (len(backend.leases), gate.running) == (0, 0)
    upstream.reply = working
    assert (await search()).results


async def test_twins_share_a_request_that_outlives_the_first_of_them(search, upstream):
    upstream.reply = reply("https://a.example/", "https://b.example/")
    upstream.answering.clear()
    twins = [search(), search("LEASE", limit=1), search(blocked_domains="a.example")]
    first, *others = map(asyncio.create_task, twins)
    await until(lambda: upstream.searches)
    first.cancel()
    await asyncio.wait([first])
    upstream.answering.set()
    urls = [[hit.url for hit in found.results] for found in await asyncio.gather(*others)]
    assert urls == [["https://a.example/"], ["https://b.example/"]]
    assert len(upstream.searches) == 1


async def test_a_cancelled_search_frees_its_lease_and_slot(search, upstream, backend, gate):
    upstream.answering.clear()
    task = asyncio.create_task(search())
    await until(lambda: upstream.searches)
    assert (len(backend.leases), gate.running) == (1, 1)
    task.cancel()
    await asyncio.wait([task])
    assert (len(backend.leases), gate.running) == (0, 0)


URLS = [
    "https://a.example/",
    "https://docs.a.example:8443/",
    "https://a.example@ba.example/a.example",
    "https://bücher.example/",
    "https://not a host/",
]
FILTERS = {
    "none": ({}, [0, 1, 2, 3]),
    "allowed": ({"allowed_domains": "a.example"}, [0, 1]),
    "blocked": ({"blocked_domains": "a.example"}, [2, 3]),
    "blocked-wins": ({"allowed_domains": "a.example", "blocked_domains": "docs.a.example"}, [0]),
    "punycode": ({"allowed_domains": "xn--bcher-kva.example"}, [3]),
    "limit-comes-last": ({"blocked_domains": "a.example", "limit": 1}, [2]),
}


@pytest.mark.parametrize(("options", "kept"), FILTERS.values(), ids=list(FILTERS))
async def test_domain_lists_filter_one_answer_and_not_the_cache(search, upstream, options, kept):
    upstream.reply = reply(*URLS)
    assert [URLS.index(hit.url) for hit in (await search(**options)).results] == kept
    assert len((await search()).results) == 4


EMPTIED = {
    "by-allowed": (URLS, {"allowed_domains": "b.example"}, ["all_filtered"]),
    "by-blocked": (URLS, {"blocked_domains": "example"}, ["all_filtered"]),
    "one-is-left": (URLS, {"allowed_domains": "docs.a.example"}, []),
    "there-were-none": ([], {"allowed_domains": "b.example"}, []),
}


@pytest.mark.parametrize(("urls", "options", "kinds"), EMPTIED.values(), ids=list(EMPTIED))
async def test_only_the_caller_whose_lists_left_nothing_is_warned(search, upstream, urls, options, kinds):
    upstream.reply = reply(*urls)
    filtered, twin = await asyncio.gather(search(**options), search())
    assert [warning.kind for warning in filtered.warnings] == kinds
    assert twin.warnings == (await search()).warnings == []


async def test_results_too_large_for_the_cache_come_with_a_warning(search, upstream):
    upstream.reply = reply("https://a.example/" + "a" * (2 << 20))
    found = await search()
    assert (len(found.results), [warning.kind for warning in found.warnings]) == (1, ["not_cached"])


MISTAKES = {
    "invisible-query": {"query": "\u200b"},
    "engines-and-categories": {"engines": "brave", "categories": "general"},
    "unknown-engine": {"engines": "absent"},
}


@pytest.mark.parametrize("options", MISTAKES.values(), ids=list(MISTAKES))
async def test_a_mistaken_search_asks_no_engine(search, upstream, options):
    with pytest.raises(InvalidParams):
        await search(**options)
    assert not upstream.searches


FAULTS = {
    "none": (lambda first: None, 0),
    "refuses": (lambda first: first.site.add("/search", status=429), 1),
    "unreachable": (lambda first: setattr(first, "url", "http://absent.example"), 1),
    "blocked": (lambda first: setattr(first, "reply", reply(failed=["brave"])), 1),
    "lacks-the-engine": (lambda first: first.engines.remove("brave"), 1),
}


@pytest.mark.parametrize(("fault", "asked_second"), FAULTS.values(), ids=list(FAULTS))
async def test_instances_are_tried_in_order(make_search, external, site, upstream, fault, asked_second):
    first = FakeSearxng(site)
    fault(first)
    assert (await make_search(external(first.url, upstream.url))(engines="brave")).results
    assert len(upstream.searches) == asked_second


async def test_when_every_instance_fails_each_cause_is_named(make_search, external, site, upstream):
    FakeSearxng(site).engines.remove("brave")
    upstream.site.add("/search", status=403)
    search = make_search(external(site.url, upstream.url, "http://me:hunter2@absent.example"))
    with pytest.raises(SearchFailed, match=r"(?s)brave.*search\.formats.*absent\.example") as caught:
        await search(engines="brave")
    assert "hunter2" not in caught.value.message


async def test_status_names_the_first_instance_that_answers(external, site, upstream):
    status = await external(site.url, upstream.url.replace("//", "//me:hunter2@")).status()
    assert (status["searxng_running"], status["url"]) == (True, upstream.url)
    status = await external(site.url, "http://absent.example").status()
    assert (status["searxng_running"], status["url"]) == (False, site.url)


async def test_status_does_not_wait_for_a_silent_instance(advance):
    status = asyncio.create_task(External(["http://silent.example"], lambda _: asyncio.Future()).status())
    await advance(0)
    await advance(3)
    assert not (await status)["searxng_running"]
