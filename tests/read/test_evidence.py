import asyncio

import msgspec

from webporter.errors import HttpStatus
from webporter.read import evidence
from webporter.results import Found, Hit


async def attached(urls, count, passages, **options):
    hits = [Hit(url=url, title="", snippet="", published=None, engines=[], score=1) for url in urls]
    found = Found(query="jitter", results=hits, answers=[], suggestions=[], backend="", warnings=[])
    return msgspec.to_builtins(await evidence.attach(found, count, passages, **options))["results"]


async def test_the_first_hits_are_read_together_and_each_has_its_own_outcome():
    everyone = asyncio.Barrier(3)

    async def passages(url, query, max_chars):
        await everyone.wait()
        if url == "refused":
            raise HttpStatus("gone", status=410)
        return await asyncio.Future() if url == "slow" else [query]

    slow, refused, good, unread = await attached(
        ["slow", "refused", "good", "last"], 3, passages, seconds=0.2
    )
    assert slow["error"]["kind"] == "timeout"
    assert refused["error"] == {"kind": "http_status", "message": "gone", "status": 410}
    assert good["passages"] == ["jitter"]
    assert [hit.keys() - unread.keys() for hit in (slow, good)] == [{"error"}, {"passages"}]


async def test_passages_come_through_the_guard_and_the_cache_and_keep_to_their_size(read, site, private_site):
    text = "".join(f"## Part {n}\n\nJitter spreads retries.\n\n## Other\n\nNothing.\n\n" for n in range(99))
    urls = [site.add("/", text, "text/markdown"), site.add("/other", "No.", "text/plain"), private_site.url]
    good, other, private = await attached(urls, 10, read.passages)
    assert all("Jitter" in passage for passage in good["passages"])
    assert 1000 < len("".join(good["passages"])) <= 1500
    assert other["passages"] == []
    assert (private["error"]["kind"], private_site.requests) == ("unsafe_url", [])
    assert (await read(urls[0])).cached
