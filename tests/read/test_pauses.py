import asyncio

import pytest
from aiohttp import web

from webporter.errors import HttpStatus

from support.pauses import Clock


@pytest.fixture
def clock(monkeypatch):
    return Clock(monkeypatch)


def refusing(times, seconds, status=429):
    refusals = [web.Response(status=status, headers={"Retry-After": str(seconds)}) for _ in range(times)]

    async def answer(request):
        return refusals.pop() if refusals else web.Response(text="page")

    return answer


async def test_a_short_pause_is_waited_out_with_one_retry(read, site, clock):
    assert (await read(site.add("/once", refusing(1, 3, status=503)))).content == "page"
    with pytest.raises(HttpStatus) as caught:
        await read(site.add("/twice", refusing(2, 4)))
    assert caught.value.details == {"status": 429, "retry_after": 4}
    assert (clock.waits, len(site.seen("/twice"))) == ([3, 4], 2)


async def test_a_long_pause_fails_every_fetch_from_that_origin_alone(make_read, make_site, site, clock):
    read, other = await make_read(host_concurrency=1), await make_site()
    stored = await read(site.add("/stored", "page", "text/plain"))
    urls = [site.add(f"/{number}", refusing(1, 120)) for number in range(3)]
    urls.append(other.redirect("/moved", urls[0]))
    site.requests.clear()
    errors = await asyncio.gather(*map(read, urls), return_exceptions=True)
    assert [(error.kind, error.details["retry_after"]) for error in errors] == [("http_status", 120)] * 4
    assert (await read(stored.url)).cached
    assert (await read(other.add("/", "page", "text/plain"))).content == "page"
    assert (len(site.requests), clock.waits) == (1, [])


async def test_a_page_does_not_wait_long_for_its_markdown(read, site, clock):
    site.add("/page.md", refusing(1, 20))
    link = {"Link": '</page.md>; rel="alternate"; type="text/markdown"'}
    assert "page" in (await read(site.add("/", "<p>The page itself.</p>", headers=link))).content
    assert (len(site.seen("/page.md")), clock.waits) == (1, [])


async def test_an_origin_gets_no_more_requests_at_once_than_the_setting(make_read, make_site, site):
    read, other = await make_read(host_concurrency=2), await make_site()
    arrivals, release = asyncio.Queue(), asyncio.Event()

    async def held(request):
        arrivals.put_nowait(request)
        await release.wait()
        return web.Response(text="page")

    reads = asyncio.gather(*(read(site.add(f"/{number}", held)) for number in range(5)))
    for _ in range(2):
        await arrivals.get()
    await read(other.add("/", "page", "text/plain"))
    assert arrivals.empty()
    release.set()
    assert [page.content for page in await reads] == ["page"] * 5
