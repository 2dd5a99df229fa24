"""What a site search returns, and how it keeps its hits current."""

import pytest

from webporter.errors import InvalidParams

NO_CACHE = {"Cache-Control": "no-cache"}


async def test_a_hit_is_a_section_that_its_url_and_its_offset_both_lead_to(sites, manual):
    manual.front({"x.html": "Timing"})
    url = manual.page("x.html", "<h2>Retries</h2><h3 id='étalé 1'>Spread</h3><p>Add jitter.</p>", "Timing")
    found = await sites.search("jitter", manual.url)
    [hit] = found.results
    assert (found.backend, hit.url) == ("site", f"{url}#%C3%A9tal%C3%A9%201")
    assert (hit.title, hit.score, hit.relevance) == ("Timing > Retries > Spread", 1, 1)
    assert (await sites.read(hit.url)).content.strip() == "### Spread\n\nAdd jitter."
    assert (await sites.read(url, snapshot=hit.snapshot, offset=hit.offset)).content.startswith(
        hit.passages[0]
    )


async def test_the_menu_of_a_page_that_was_only_read_is_followed_without_a_new_download(sites, manual, site):
    manual.page("", "<nav hidden><a href=x.html>Timing</a></nav>")
    url = manual.page("x.html", "<h2 id=spread>Spread</h2><p>Add jitter.</p>")
    await sites.read(manual.url)
    assert await sites.urls("jitter", manual.url) == [f"{url}#spread"]
    assert [request.path for request in site.requests].count("/docs/") == 1


async def test_a_stale_hit_is_checked_and_follows_its_page(sites, manual, site):
    manual.chapters(2, **NO_CACHE)
    await sites.index(manual.url)
    manual.fetched()
    assert await sites.urls("word0", manual.url) == [f"{manual.url}0.html#own"]
    assert [(r.path, "If-None-Match" in r.headers) for r in site.requests] == [("/docs/0.html", True)]

    manual.page("0.html", "<h2 id='new'>New</h2><p>Now word0 means more.</p>", **NO_CACHE)
    assert await sites.urls("word0", manual.url) == [f"{manual.url}0.html#new"]

    site.add("/docs/0.html", status=503)
    found = await sites.search("word0", manual.url)
    assert (len(found.results), [warning.kind for warning in found.warnings]) == (1, ["stale_hits"])

    site.add("/docs/0.html", status=404)
    found = await sites.search("word0", manual.url)
    assert (found.results, found.warnings) == ([], [])


async def test_a_hit_follows_a_newer_version_that_a_read_stored_or_that_fresh_finds(sites, manual):
    manual.chapters(1)
    await sites.index(manual.url)
    url = manual.page("0.html", "<h2 id='second'>Second</h2><p>word0</p>")
    assert await sites.urls("word0", manual.url) == [f"{url}#own"]
    await sites.read(url, fresh=True)
    assert await sites.urls("word0", manual.url) == [f"{url}#second"]
    manual.page("0.html", "<h2 id='third'>Third</h2><p>word0</p>")
    assert await sites.urls("word0", manual.url, fresh=True) == [f"{url}#third"]


async def test_pages_that_may_not_be_stored_are_searched_from_memory(sites, manual, tmp_path):
    manual.chapters(2, **{"Cache-Control": "no-store"})
    for _ in range(2):
        assert await sites.urls("word1", manual.url) == [f"{manual.url}1.html#own"]
    assert not any(b"word1" in file.read_bytes() for file in tmp_path.glob("cache*"))


async def test_a_folder_within_an_indexed_site_is_searched_without_the_network(sites, manual, site):
    manual.front({"api/a.html": "A", "api2/a.html": "B"})
    inside = manual.page("api/a.html", "<p>A heron waits.</p>")
    manual.page("api2/a.html", "<p>A heron flies.</p>")
    await sites.index(manual.url)
    site.requests.clear()
    assert (await sites.urls("heron", f"{manual.url}api/"), site.requests) == ([inside], [])


async def test_a_page_from_a_network_that_is_no_longer_allowed_is_no_hit(make_sites, manual, dns, site):
    dns.add("docs.test", "127.0.0.2")
    manual.chapters(1)
    await (await make_sites()).index(url := f"http://docs.test:{site.port}/docs/")
    assert await (await make_sites(allow_networks="127.0.0.3")).urls("word0", url) == []


REFUSED = {
    "no-word": ("?!", "", {}),
    "engines": ("a", "", {"engines": ("brave",)}),
    "secret": ("a", "?token=b", {}),
}


@pytest.mark.parametrize(("query", "ending", "options"), REFUSED.values(), ids=list(REFUSED))
async def test_a_request_that_makes_no_sense_for_a_site_is_refused(
    sites, manual, site, query, ending, options
):
    with pytest.raises(InvalidParams):
        await sites.search(query, manual.url + ending, **options)
    assert not site.requests


async def test_any_text_is_a_question(sites, manual):
    manual.front({"x.html": "X"})
    url = manual.page("x.html", "<p>C++ 连接池 café NEAR ½ \ufdfa</p>")
    for query in ('"c++ (', "如何配置连接池", "CAFE*", "NEAR(\0 ' OR", "½ \ufdfa"):
        assert await sites.urls(query, manual.url) == [url], query


async def test_a_page_that_needs_its_scripts_counts_as_failed_without_a_browser(sites, manual, site):
    manual.chapters(1, {"app.html": "App"})
    site.add("/docs/app.html", "<title>App</title><div id=root></div><script src=/app.js></script>")
    assert [failure.kind for failure in (await sites.index(manual.url)).failures] == ["needs_javascript"]
    site.requests.clear()
    found = await sites.search("word0", manual.url)
    assert (len(found.results), "2 of the 3" in found.warnings[0].message, site.requests) == (1, True, [])
