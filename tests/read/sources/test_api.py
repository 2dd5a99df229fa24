"""What all the sources that use an API share, shown with a GitHub issue."""

import asyncio
import time

import pytest
from aiohttp import web

from webporter import params
from webporter.access import Budget, Domain, DomainLists, RequestAccess
from webporter.errors import HttpStatus, InvalidParams, NeedsJavascript, RobotsDisallowed
from webporter.net import urls
from webporter.read.history import History
from webporter.sites.fetcher import Fetcher

from support.browser import FILL, app, needs_browser
from support.site import ARTICLE_TEXT, article

ISSUE, PAGE = "/repos/acme/jobs/issues/7", "/acme/jobs/issues/7"


def add_issue(api, count, headers=None):
    comments = [{"id": n, "body": f"Remark {n} on [leases](/wiki/{n})."} for n in range(count)]
    api.add(ISSUE, {"title": "Twice", "state": "open", "comments": count}, headers=headers)
    api.add(f"{ISSUE}/comments", comments)
    return comments


@pytest.fixture
def url(api):
    api.serve_hosts("github.com", "api.github.com")
    api.site.add(PAGE, article())
    return api.url("github.com", PAGE)


async def test_a_read_stops_at_its_bound_and_says_how_much_is_missing(api, read, url):
    add_issue(api, 1500)
    page = await read(url, max_chars=200_000)
    assert len(api.asked("/")) == 12
    note = "This has 1,100 of the 1,500 comments, because a read makes at most 12 requests."
    assert page.content.endswith(f"Remark 1099 on [leases](/wiki/1099).\n\n{note}")
    assert [(warning.kind, warning.message) for warning in page.warnings] == [("left_out", note)]


async def test_a_later_page_that_fails_leaves_the_rest_and_is_tried_again(api, read, url):
    comments = add_issue(api, 150)
    api.add(
        f"{ISSUE}/comments", lambda request: web.Response(status=502) if "page" in request.query else comments
    )
    assert "100 of the 150 comments, because the API" in (await read(url)).warnings[0].message
    add_issue(api, 150)
    assert "Remark 149" in (await read(url)).content


async def test_every_reply_is_revalidated_even_by_a_later_daemon(api, make_read, url):
    comments = add_issue(api, 2)
    first = await (await make_read())(url)
    read = await make_read(read_ttl=0)
    again = await read(url)
    assert (again.cache_state, again.snapshot) == ("revalidated", first.snapshot)
    assert all("If-None-Match" in request.headers for request in api.site.requests[2:])
    comments[1]["body"] = "Edited."
    assert "Edited." in (await read(url)).content
    assert len(api.asked(f"{ISSUE}/comments")) == 3


async def test_the_strictest_reply_decides_how_the_page_is_kept(api, read, url):
    comments = add_issue(api, 1)
    api.add(f"{ISSUE}/comments", comments, headers={"Cache-Control": "no-store"})
    assert [(await read(url)).cache_state for _ in range(2)] == ["miss", "miss"]
    assert not (
        await History(read.database, read.service.client, read.service.workers).search("remark", 5)
    ).results


async def test_a_page_keeps_the_warning_of_a_failed_api_when_its_links_are_listed(api, read, url):
    api.add(ISSUE, lambda _: web.Response(status=500))
    snapshot = (await read(url, links=True)).snapshot
    listed = await read(url, list_links=True, snapshot=snapshot)
    assert "source_failed" in [warning.kind for warning in listed.warnings]


async def test_a_stored_page_serves_other_options_views_and_history(api, read, url):
    add_issue(api, 2)
    first = await read(url)
    assert (await read(url, tables=False, snapshot=first.snapshot)).content == first.content
    assert "Remark 1" in (await read(url, find="remark 1")).content
    assert api.url("github.com", "/wiki/1") in (await read(url, list_links=True)).content
    [hit] = (
        await History(read.database, read.service.client, read.service.workers).search("remark", 5)
    ).results
    assert (hit.url, hit.title, len(api.asked("/"))) == (url, "Twice", 2)
    assert (await read(url, mode="raw")).content == article()


async def test_the_requests_have_the_pages_permission_and_count_as_one_read(api, read, url):
    add_issue(api, 150)
    api.site.add("/robots.txt", "User-agent: *\nDisallow: /", "text/plain")
    lists = DomainLists(blocked=(Domain("api.github.com"),))
    access = RequestAccess("test", Budget("reads", limit=1), lists)
    assert (await read.service.read(params.Read(url=url), access)).engine == "api"
    assert access.budget.spent == 1
    assert "Twice" in (await read(api.url("api.github.com", ISSUE))).content


FAILURES = {
    "server-error": lambda: web.Response(status=500),
    "not-json": lambda: web.Response(text="<html>Sign in"),
    "empty": lambda: web.Response(),
    "other-json": lambda: web.json_response({"title": ["?"]}),
    "deeply-nested": lambda: web.Response(text="[" * 100_000),
    "too-large": lambda: web.Response(text=" " * 300_000),
    "to-another-host": lambda: web.Response(status=302, headers={"Location": "//github.com:1/"}),
}


@pytest.mark.parametrize("answer", FAILURES.values(), ids=list(FAILURES))
async def test_when_the_api_fails_the_page_is_read_until_it_is_back(api, make_read, url, answer):
    read = await make_read(max_response_bytes=200_000)
    api.add(ISSUE, lambda _: answer())
    page = await read(url)
    assert ARTICLE_TEXT in page.content
    assert [warning.kind for warning in page.warnings] == ["source_failed"]
    add_issue(api, 0)
    assert (await read(url)).engine == "api"


async def test_a_stalled_api_leaves_time_for_the_page(api, read, make_read, url, monkeypatch):
    monkeypatch.setattr("webporter.read.sources.api._SHARE_OF_TIME", 0.01)
    api.site.add(ISSUE, lambda _: asyncio.Event().wait())
    assert "did not answer in time" in (await read(url)).warnings[0].message


LATER = str(int(time.time()) + 3000)
REFUSALS = {
    "primary": (403, "API rate limit exceeded", {"x-ratelimit-remaining": "0", "x-ratelimit-reset": LATER}),
    "retry-after": (403, "Slow down", {"retry-after": "90"}),
    "secondary": (403, "You have exceeded a secondary rate limit.", {}),
    "gitlab": (429, "Retry later", {"RateLimit-Remaining": "0", "RateLimit-Reset": LATER}),
}


@pytest.mark.parametrize(("status", "message", "headers"), REFUSALS.values(), ids=list(REFUSALS))
async def test_a_spent_quota_is_remembered_for_every_session(api, read, url, status, message, headers):
    api.add(ISSUE, {"message": message}, status, headers)
    for session in ("first", "second"):
        assert "is spent for the next" in (await read(url, session)).warnings[0].message
    assert len(api.asked("/repos")) == 1


async def test_the_last_request_of_a_quota_is_used_and_the_next_waits_for_the_reset(
    api, read, url, monkeypatch
):
    add_issue(api, 0, headers=REFUSALS["primary"][2])
    assert [(await read(url, fresh=True)).engine for _ in range(2)] == ["api", "html"]
    monkeypatch.setattr(time, "time", lambda: int(LATER) + 1)
    assert (await read(url, fresh=True)).engine == "api"


@pytest.mark.parametrize(("status", "kind"), [(410, HttpStatus), (500, RobotsDisallowed)])
async def test_when_both_fail_the_error_has_both_causes(api, read, url, status, kind):
    api.site.add("/robots.txt", "User-agent: *\nDisallow: /", "text/plain")
    api.add(ISSUE, {"message": "This issue was deleted"}, status)
    with pytest.raises(kind, match=r"This issue was deleted.*robots\.txt"):
        await read(url)


async def test_an_unset_variable_fails_only_the_reads_of_its_origin(api, make_read, url):
    origin = api.url("api.github.com", "")
    read = await make_read(site_headers={origin: {"Authorization": "Bearer ${NOT_SET_ANYWHERE}"}})
    with pytest.raises(InvalidParams, match="NOT_SET_ANYWHERE"):
        await read(origin + ISSUE)
    assert "NOT_SET_ANYWHERE" in (await read(url)).warnings[0].message
    assert not api.asked("/repos")


@needs_browser
@pytest.mark.parametrize("half", ["", article("<p id=root>Loading…</p>")], ids=["empty", "unfinished"])
async def test_a_page_that_is_rendered_instead_warns_until_the_api_is_back(api, make_read, url, half):
    read = await make_read(browser="auto")
    api.site.add(
        PAGE, f"{half}<script>root.textContent = 'Done.'</script>" if half else app(f"{FILL} show('Done.')")
    )
    for _ in range(2):
        page = await read(url)
        assert (page.rendered, [warning.kind for warning in page.warnings]) == (True, ["source_failed"])
    add_issue(api, 0)
    assert (await read(url)).engine == "api"


async def test_an_empty_page_names_the_apis_failure_and_the_browser(api, read, url):
    api.site.add(PAGE, app())
    with pytest.raises(NeedsJavascript, match=r"answered 404.*empty until.*browser setting is none"):
        await read(url)


async def test_a_crawl_spends_no_quota_and_leaves_the_api_to_later_reads(api, read, url):
    add_issue(api, 1)
    fetcher = Fetcher(read.service.client, read.service.cache, host_concurrency=2)
    page = await fetcher.page(urls.parse(url), RequestAccess("test", Budget("reads")), 900)
    assert (page.document.engine, api.asked("/repos")) == ("html", [])
    assert (await read(url)).engine == "api"
    assert (await read(url, snapshot=page.snapshot.id)).engine == "html"
