import json
import math
import os
import signal
from dataclasses import replace

import pytest
from aiohttp import web
from msgspec import structs

from webporter import params
from webporter.access import Budget, RequestAccess
from webporter.browser.tab import TabRequest
from webporter.errors import Challenge, InvalidParams, NeedsJavascript, UnvouchedUrl
from webporter.extract.document import Resource
from webporter.net import urls
from webporter.net.client import Request
from webporter.net.freshness import Freshness
from webporter.read import page_network
from webporter.read.download import Download
from webporter.read.history import History
from webporter.read.page_network import Gap, PageNetwork
from webporter.store.pages import PageStore

from support import processes
from support.browser import FILL, app, browsers_under, needs_browser
from support.instance import until
from support.site import ARTICLE_TEXT, article

HALF_FILLED = article("<p id=root>Loading…</p><script>root.textContent = 'It costs 5 euros.'</script>")
ROUTES = app(f"{FILL} show(`This is route ${{location.hash.slice(2) || 'home'}}.`)")


@pytest.fixture
async def render(make_read):
    return await make_read(browser="auto")


def warnings(page):
    return {warning.kind: warning.message for warning in page.warnings}


FRAGMENTS = {
    "route": ("/guide/start", "/guide/start"),
    "old-route": ("!guide", "!guide"),
    "parameters": ("tab=api", "tab=api"),
    "encoded-once": ("/a b%20é", "/a%20b%20%C3%A9"),
    "home": ("/", ""),
    "anchor": ("install", ""),
    "highlight": (":~:text=a", ""),
}


@pytest.mark.parametrize(("fragment", "route"), FRAGMENTS.values(), ids=list(FRAGMENTS))
def test_only_some_fragments_are_routes(fragment, route):
    assert urls.route_in(fragment) == route


async def test_without_a_browser_the_remedy_is_named(read, site):
    with pytest.raises(NeedsJavascript, match="browser setting is none"):
        await read(site.add("/app", app()))
    with pytest.raises(NeedsJavascript, match="read with render"):
        await read(f"{site.url}/app", render="never")
    for _ in range(3):  # From the site, the file and memory.
        page = await read(site.add("/half", HALF_FILLED))
        assert "browser setting is none" in warnings(page)["unfinished_page"]
    assert (len(site.seen("/half")), page.rendered) == (1, False)
    access = RequestAccess("another", Budget("reads"))
    await read.service.read(params.Read(url=page.url), access)
    assert access.budget.spent == 0


ROUTED = {"route": ("#/guide", True), "old-route": ("#!guide", True), "section": ("#/pets", False)}


@pytest.mark.parametrize(("fragment", "needs_browser"), ROUTED.values(), ids=list(ROUTED))
async def test_a_complete_page_does_not_pass_for_its_routes(read, site, fragment, needs_browser):
    url = site.add("/home", article(f"<h2 id=/pets>Pets</h2><p>{ARTICLE_TEXT}</p>"))
    for _ in range(3):  # From the site, the file and memory.
        assert (
            "app's route" in warnings(await read(url + fragment)).get("unfinished_page", "")
        ) == needs_browser


async def test_a_plain_read_does_not_look_for_a_rendered_variant(read, site, monkeypatch):
    variants, latest = [], PageStore.latest
    monkeypatch.setattr(PageStore, "latest", lambda s, key: variants.append(key.variant) or latest(s, key))
    await read(site.add("/plain", article()))
    assert variants == [""]


CONFLICTS = {
    "raw": {"render": "always", "mode": "raw"},
    "never": {"screenshot": True, "render": "never"},
    "snapshot": {"screenshot": True, "snapshot": "0" * 16},
}


@pytest.mark.parametrize("options", CONFLICTS.values(), ids=list(CONFLICTS))
async def test_conflicting_parameters_are_refused(read, site, options):
    with pytest.raises(InvalidParams, match="exclude each other"):
        await read(site.url, **options)


@needs_browser
async def test_a_rendered_route_is_an_ordinary_snapshot(render, site):
    url = site.add("/app", ROUTES)
    home, guide = await render(url), await render(f"{url}#/guide")
    assert ("route home" in home.content, "route guide" in guide.content) == (True, True)
    assert len(site.seen("/app")) == 2  # The browser starts from the download that was found empty.
    assert (guide.rendered, guide.final_url, guide.warnings) == (True, f"{url}#/guide", [])
    requests = len(site.requests)
    render.service.cache = replace(
        render.service.cache
    )  # As after a restart, it knows only what the file holds.
    assert (await render(f"{url}#/guide", mode="full", find="route")).snapshot == guide.snapshot
    assert (await render(f"{url}#/guide", snapshot=guide.snapshot, offset=9)).content == guide.content[9:]
    assert len(site.requests) == requests
    found = await History(render.database, render.service.client, render.service.workers).search("lease", 8)
    assert {hit.url for hit in found.results} == {url, f"{url}#/guide"}


@needs_browser
async def test_a_read_outlives_a_browser_that_is_killed(render, site):
    earlier = set(browsers_under(os.getpid()))  # Other tests may share this process.

    async def kill_once(request):
        if len(site.seen("/data")) == 1:
            os.kill(next(pid for pid in browsers_under(os.getpid()) if pid not in earlier), signal.SIGKILL)
        return web.Response(text="It costs 5 euros.")

    site.add("/data", kill_once)
    page = await render(site.add("/app", app(FILL + "fetch('/data').then(r => r.text()).then(show)")))
    assert ("5 euros" in page.content, page.warnings, len(site.seen("/data"))) == (True, [], 2)


@needs_browser
async def test_a_half_filled_page_is_rendered_unless_that_is_forbidden(render, site):
    url = site.add("/half", HALF_FILLED)
    page = await render(url)
    assert ("5 euros" in page.content, page.warnings) == (True, [])
    page = await render(url, render="never")
    assert ("5 euros" in page.content, list(warnings(page))) == (False, ["unfinished_page"])


@needs_browser
async def test_scripts_are_cached_as_their_site_allows_and_stay_out_of_history(render, site):
    async def checked(request):
        is_current = request.headers.get("If-None-Match") == '"1"'
        headers = {"Content-Type": "text/javascript", "Cache-Control": "no-cache", "ETag": '"1"'}
        return (
            web.Response(status=304) if is_current else web.Response(text="show('checked')", headers=headers)
        )

    site.add(
        "/lasting.js", "show('lasting') // zebra", "text/javascript", headers={"Cache-Control": "max-age=99"}
    )
    site.add("/checked.js", checked)
    site.add("/secret.js", "show('secret')", "text/javascript", headers={"Cache-Control": "no-store"})
    names = ["lasting", "checked", "secret"]
    markup = app() + "".join(f"<script src=/{name}.js></script>" for name in names)
    for path in ("/one", "/two"):
        assert (await render(site.add(path, markup))).content.split()[-3:] == names
    sent = {name: ["If-None-Match" in each.headers for each in site.seen(f"/{name}.js")] for name in names}
    assert sent == {"lasting": [False], "checked": [False, True], "secret": [False, False]}
    # A page that was built from a no-store script is not stored either.
    assert not (
        await History(render.database, render.service.client, render.service.workers).search("zebra lease", 8)
    ).results


@needs_browser
async def test_what_a_page_was_refused_is_said_for_as_long_as_it_is_cached(render, site, private_site):
    site.add("/robots.txt", "User-agent: *\nDisallow: /closed", "text/plain")
    site.redirect("/away", private_site.url)
    attempts = f"""
        fetch('/write', {{method: 'POST'}}); fetch('/closed'); fetch('/away'); fetch('{private_site.url}');
        new WebSocket('ws{private_site.url[4:]}'); new Image().src = '/picture';
    """
    url = site.add("/app", app(FILL + attempts))
    first, again = await render(url), await render(url, mode="full")
    for cause in ("only GET", "robots.txt", "refused by the guard", "WebSocket"):
        assert cause in warnings(first)["incomplete_render"]
    assert (again.cached, again.warnings) == (True, first.warnings)
    assert {request.path for request in site.requests} == {"/robots.txt", "/app", "/away"}
    assert not private_site.requests


@needs_browser
async def test_a_script_gets_no_other_origins_credentials(make_read, make_site):
    own, other = await make_site(), await make_site()

    async def greet(request):
        known = "X-Token" in request.headers
        text = f"{request.query['to']}:{known}:{request.headers.get('Cookie')}"
        return web.Response(text=text, headers={"Access-Control-Allow-Origin": "*"})

    own.add("/greet", greet)
    own.redirect("/away", other.add("/greet", greet) + "?to=redirected")
    targets = json.dumps(["/greet?to=own", f"{other.url}/greet?to=other", "/away"])
    script = f"document.cookie = 'solved=1'; {targets}.map(u => fetch(u).then(r => r.text()).then(show))"
    read = await make_read(
        browser="auto", site_headers={s.url: {"X-Token": "hunter22"} for s in (own, other)}
    )
    page = await read(own.add("/app", app(script), headers={"Set-Cookie": "visit=1"}), mode="full")
    assert sorted(page.content.split()) == ["other:False:None", "own:True:visit=1", "redirected:False:None"]


@needs_browser
async def test_a_scripts_redirect_is_followed_but_not_past_a_bot_check(render, site):
    site.add("/guide", article())
    page = await render(site.add("/app", app("location.replace(['/gu', 'ide'].join(''))")))
    assert (page.redirects, ARTICLE_TEXT in page.content) == ([f"{site.url}/guide"], True)
    check = "<title>Just a moment...</title><script>fetch('/solved')</script>"
    with pytest.raises(Challenge):
        await render(site.add("/check", check), render="always")
    assert not site.seen("/solved")


@pytest.fixture
def network_of(read, site):
    """The network of a page on `site`, which needs no browser."""

    def make(is_private=True):
        request = Request(urls.parse(site.url), RequestAccess("test", Budget("reads")), math.inf)
        resource = Resource(site.url, "text/html", b"")
        page = Download(
            structs.replace(request, is_private=is_private), resource, 200, "", "", "", Freshness(), 0
        )
        return PageNetwork(read.service.client, read.service.cache.store, page, 1000, 3600, False)

    return make


def fetch(url, kind="XHR"):
    return TabRequest(url, "GET", kind, {}, is_navigation=False)


async def test_a_public_page_may_not_use_the_allowed_networks(network_of, site):
    network = network_of(is_private=False)
    assert await network.answer(fetch(site.add("/inner", "secret"))) is None
    assert (network.gaps, site.requests) == ({Gap.REFUSED}, [])


REPLIES = {
    "fine": ({}, set(), math.inf),
    "short-lived": ({"headers": {"Cache-Control": "max-age=5"}}, set(), 5),
    "optional-file": ({"status": 404}, set(), math.inf),
    "login": ({"status": 401}, {Gap.REFUSED}, math.inf),
    "outage": ({"status": 502}, {Gap.FAILED}, 0),
    "bot-check": ({"headers": {"cf-mitigated": "challenge"}}, {Gap.FAILED}, 0),
    "too-large": ({"body": "x" * 1001}, {Gap.OVER_LIMIT}, math.inf),
}


@pytest.mark.parametrize(("reply", "gaps", "lifetime"), REPLIES.values(), ids=list(REPLIES))
async def test_a_pages_data_decides_its_warning_and_lifetime(network_of, site, reply, gaps, lifetime):
    network = network_of()
    await network.answer(fetch(site.add("/data", **{"body": "{}"} | reply)))
    assert (network.gaps, network.lifetime) == (gaps, lifetime)


async def test_a_missing_script_is_a_gap(network_of, site):
    network = network_of()
    await network.answer(fetch(f"{site.url}/gone.js", "Script"))
    assert network.gaps == {Gap.FAILED}


async def test_a_pages_bytes_are_bounded(network_of, site, monkeypatch):
    monkeypatch.setattr(page_network, "MOST_BYTES", 2000)
    network, url = network_of(), site.add("/data", "x" * 1000)
    assert [bool(await network.answer(fetch(url))) for _ in range(3)] == [True, True, False]
    assert len(site.seen("/data")) == 2


@needs_browser
async def test_a_daemon_renders_within_a_sessions_limits_and_its_browser_dies_with_it(
    instance, site, tmp_path
):
    instance.set(browser="auto")
    rpc, url = await instance.rpc(), site.add("/app", ROUTES + "<script src=/a.js></script>")
    opened = await rpc.call("session.open", max_reads=2)
    await rpc.call("session.allow", id=opened["id"], urls=[f"{url}#/guide"])
    agent = await instance.connect(opened["socket"])
    assert "route guide" in (await agent.call("read", url=f"{url}#/guide"))["content"]
    assert [each["reads"] for each in (await rpc.call("session.list"))["sessions"] if each["socket"]] == [1]
    with pytest.raises(UnvouchedUrl):  # The page's scripts could send the route to their site.
        await agent.call("read", url=f"{url}#/the-users-password")

    done = await instance.run("read", url, "--screenshot", tmp_path / "page.png")
    assert ("route home" in done.stdout, (tmp_path / "page.png").read_bytes()[1:4]) == (True, b"PNG")
    running = browsers_under(instance.daemon.pid)
    assert running
    await instance.stop(signal.SIGKILL)
    await until(lambda: not processes.living(running))


@needs_browser
async def test_a_crawl_follows_an_apps_routes(instance, site):
    instance.set(browser="auto")
    menu = "<nav><a href='#/'>Home</a> <a href='#/zebras?id=top'>Animals</a></nav>"
    rpc, url = await instance.rpc(), site.add("/docs/", ROUTES + menu)
    await rpc.call("site.index", url=url)
    found = await rpc.call("search", query="zebras", site=url)
    assert [hit["url"] for hit in found["results"]] == [f"{url}#/zebras"]
