import pytest

from webporter.errors import InvalidParams, UnvouchedUrl

from support.fake_searxng import reply
from support.site import article


def kinds(page):
    return [warning["kind"] for warning in page["warnings"]]


async def test_only_the_whole_url_of_a_hit_is_vouched_for(start, searxng, site, dns, at):
    rpc = await start(url_policy="strict")
    site.add("/hit", article('<a href="/linked">More</a>'))
    hit = at("docs.test", "/hit?page=1")
    searxng.reply = reply(hit + "#intro", at("docs.test", "/beyond-the-limit"))
    await rpc.call("search", query=at("leak.test", "/asked-for"), limit=1)
    same = [hit, hit + "#other", hit.replace("docs", "DOCS"), f"<{hit}>", hit.replace("/hit", "/a/../hit")]
    assert {await rpc.outcome("read", url=url, links=True) for url in same} == {"ok"}
    others = [
        hit + "&key=secret",
        hit.replace("page=1", "page=2"),
        hit.replace("/hit", "/HIT"),
        hit.replace("/hit", "/%68it"),
        hit.replace("http:", "https:"),
        at("secret.docs.test", "/hit?page=1"),
        at("docs.test", "/linked"),
        at("docs.test", "/beyond-the-limit"),
        at("leak.test", "/asked-for"),
    ]
    assert {await rpc.outcome("read", url=url) for url in others} == {"unvouched_url"}
    assert {request.path for request in site.requests} == {"/robots.txt", "/hit"}
    assert set(dns.asked) == {"docs.test"}


async def test_the_cache_vouches_for_nothing(start, site):
    rpc = await start(url_policy="strict")
    url = site.add("/a", article())
    await rpc.call("session.allow", id="first", urls=url)
    page = await rpc.call("read", url=url, session="first")
    await rpc.call("history", query="lease", session="my agent")
    for asked in [{}, {"snapshot": page["snapshot"]}, {"offset": 5}]:
        with pytest.raises(UnvouchedUrl, match="session allow 'my agent' URL") as refusal:
            await rpc.call("read", url=url, session="my agent", **asked)
        assert refusal.value.details == {"session": "my agent"}


async def test_a_read_vouches_for_its_final_url_and_no_other_hop(start, site):
    rpc = await start(url_policy="strict")
    final = site.add("/final", article())
    between = site.redirect("/between", final)
    await rpc.call("session.allow", id="a", urls=[first := site.redirect("/first", between)])
    outcomes = [await rpc.outcome("read", url=url, session="a") for url in (final, first, final, between)]
    assert outcomes == ["unvouched_url", "ok", "ok", "unvouched_url"]


async def test_a_hit_that_the_search_read_vouches_for_its_final_url(start, searxng, site):
    rpc = await start(url_policy="strict")
    searxng.reply = reply(site.redirect("/hit", final := site.add("/final", article())))
    for read, outcome in enumerate(["unvouched_url", "ok"]):
        await rpc.call("search", query="leases", read=read)
        assert await rpc.outcome("read", url=final) == outcome


POLICIES = {
    "unset": ("", False, ["unvouched_url"]),
    "unset-and-supervised": ("", True, None),
    "warn-and-supervised": ("warn", True, ["unvouched_url"]),
    "off": ("off", True, []),
    "strict": ("strict", False, None),
}


@pytest.mark.parametrize(("policy", "supervised", "warnings"), POLICIES.values(), ids=POLICIES)
async def test_the_policy_decides_about_an_unvouched_url(start, site, policy, supervised, warnings):
    rpc = await start(url_policy=policy)
    rpc.send("read", url=site.add("/a", article()), supervised=supervised)
    answer = await rpc.receive()
    assert (kinds(answer["result"]) if "result" in answer else None) == warnings


async def test_a_connection_is_a_session_until_it_closes(start, inside, searxng, site):
    operator = await start(url_policy="strict")
    searxng.reply = reply(url := site.add("/a", article()))
    agent = await inside.connect()
    await agent.call("search", query="leases")
    assert [await rpc.outcome("read", url=url) for rpc in (agent, operator)] == ["ok", "unvouched_url"]
    with pytest.raises(UnvouchedUrl) as refusal:
        await agent.call("read", url=(other := site.add("/b", article())))
    await operator.call("session.allow", id=(name := refusal.value.details["session"]), urls=[other])
    assert await agent.outcome("read", url=other) == "ok"
    agent.writer.write_eof()
    await agent.reader.read()
    assert name not in [session["id"] for session in (await operator.call("session.list"))["sessions"]]


async def test_vouching_takes_urls_as_typed_and_all_or_none(start, site):
    rpc = await start(url_policy="strict")
    url = site.add("/a,b", article())
    with pytest.raises(InvalidParams, match="number 2"):
        await rpc.call("session.allow", id="a", urls=[url, "file:///etc/passwd"])
    assert await rpc.outcome("read", url=url, session="a") == "unvouched_url"
    assert (await rpc.call("session.allow", id="a", urls=f" <{url}#top>\r\n"))["allowed"] == 1
    assert await rpc.outcome("read", url=url, session="a") == "ok"
