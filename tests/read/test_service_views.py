"""Modes, views and documents, seen through a whole reader."""

import re

import pytest

from webporter.errors import InvalidParams, TooLarge, UnsupportedType

from support import office_files, pdfs
from support.site import ARTICLE_TEXT, article

STEPS = "".join(
    f"<p>Step {number} asks the daemon for another minute of the lease.</p>" for number in range(12)
)
MANUAL = article(
    f"<h2 id=renewal>Renewal</h2>{STEPS}<h2 id=expiry>Expiry</h2>"
    "<p>When the time is up, the daemon calls <code>reap_lease</code> and stops the container.</p>"
)


def kinds(page):
    return [warning.kind for warning in page.warnings]


async def test_every_mode_and_view_comes_from_one_fetch(read, site):
    whole = await read(url := site.add("/", MANUAL))
    modes = {mode: await read(url, mode=mode) for mode in ("precision", "recall", "full")}
    assert all(ARTICLE_TEXT in page.content for page in modes.values())
    assert ["Pricing" in page.content for page in (modes["precision"], modes["full"])] == [False, True]

    outline = (await read(url, outline=True)).content
    start, length = map(int, re.search(r"Expiry \((\d+)\+(\d+)\)", outline).groups())
    expiry = whole.content[start : start + length]
    assert expiry.startswith("## Expiry")
    for page in await read(url, section="expiry"), await read(url, section="#expiry"):
        assert (page.content, page.offset, page.truncated, kinds(page)) == (expiry, start, False, [])

    found = (await read(url, find="reap_lease", max_chars=200)).content
    assert len(found) <= 200
    assert "reap_lease" in found
    assert start <= int(re.match(r"\[offset (\d+)\]", found)[1]) < start + length
    assert kinds(await read(url, find="zebra")) == ["no_match"]
    assert len(site.seen("/")) == 1


async def test_a_fragment_narrows_every_view_until_the_offset_leaves_its_section(read, site):
    whole = (await read(url := site.add("/", MANUAL))).content
    start, end = whole.index("## Renewal"), whole.index("## Expiry")
    asks = {
        "known": ("#renewal", {}, whole[start:end], ["narrowed"]),
        "inside": ("#renewal", {"offset": start + 5}, whole[start + 5 : end], ["narrowed"]),
        "beyond": ("#renewal", {"offset": end}, whole[end:], []),
        "unknown": ("#nowhere", {}, whole, ["unknown_fragment"]),
        "overruled": ("#renewal", {"section": "Expiry"}, whole[end:], []),
        "find": ("#renewal", {"find": "reap"}, "", ["narrowed", "no_match"]),
    }
    for name, (fragment, options, content, warnings) in asks.items():
        page = await read(url + fragment, **options)
        assert (page.content, kinds(page)) == (content, warnings), name
    assert "Expiry" not in (await read(f"{url}#renewal", outline=True)).content


MISTAKES = [
    {"outline": True, "find": "lease"},
    {"section": "Nowhere", "find": "lease"},
    {"find": "lease", "offset": 5},
    {"section": "Nowhere"},
    {"section": "Expiry", "offset": 5},
    {"section": "Renewal", "offset": 100_000},
]


async def test_a_view_that_cannot_be_given_is_refused(read, site):
    for options in MISTAKES:
        with pytest.raises(InvalidParams):
            await read(site.add("/", MANUAL), **options)


async def test_only_a_page_that_has_markup_and_no_text_suggests_a_login(read, site):
    pages = [await read(site.add("/none", status=204)), await read(site.add("/blank", "<p> </p>"))]
    assert [kinds(page) for page in pages] == [["empty_page"]] * 2
    assert ["login" in page.warnings[0].message for page in pages] == [False, True]


async def test_documents_have_a_size_limit_of_their_own(make_read, site):
    pdf = pdfs.pdf(pdfs.text("Queues are fair"))
    roomy = await make_read(max_response_bytes=100, max_document_bytes=len(pdf))
    tight = await make_read(max_document_bytes=len(pdf) - 1)
    for number, label in enumerate(["application/pdf", "application/octet-stream"]):
        with pytest.raises(TooLarge, match="max_document_bytes"):
            await tight(url := site.add(f"/{number}", pdf, label))
        assert (await roomy(url)).engine == "pdf"
    with pytest.raises(TooLarge, match="max_response_bytes"):
        await roomy(site.add("/text", "a" * 101, "application/octet-stream"))


async def test_a_stored_document_keeps_its_details(read, make_read, site):
    pages, bookmarks = (pdfs.lines("Leases", "one"), pdfs.MISSING_PAGE), [pdfs.Bookmark("Leases", 1)]
    body = pdfs.pdf(*pages, info={"Author": "Ada"}, bookmarks=bookmarks)
    await read(url := site.add("/", body, "application/pdf"))
    page = await (await make_read())(f"{url}#page=2")
    assert (page.cached, page.author, page.pages, page.content) == (True, "Ada", 2, "[Page 2]")
    assert kinds(page) == ["broken_pages", "narrowed"]


@pytest.mark.fresh_interpreter
async def test_the_daemon_reads_documents_and_leaves_the_parsers_and_the_model_to_workers(instance, site):
    word = office_files.zipped(office_files.word(office_files.paragraph("Queues are fair")))
    bodies = {
        "html": article("<p>Queues are fair</p>"),
        "pdf": pdfs.pdf(pdfs.text("Queues are fair")),
        "office": word,
    }
    rpc = await instance.rpc()
    for engine, body in bodies.items():
        page = await rpc.call(
            "read", url=site.add(f"/{engine}", body, "application/octet-stream"), find="fair"
        )
        assert (page["engine"], "Queues are fair" in page["content"]) == (engine, True)
    with open(f"/proc/{instance.daemon.pid}/maps") as maps:  # noqa: ASYNC230
        assert set(re.findall("msgspec|numpy|pdfium|office_oxide", maps.read())) == {"msgspec"}


async def test_a_section_narrows_find_and_the_outline(read, site):
    url = site.add("/", MANUAL)
    assert "Step" not in (found := await read(url, section="Expiry", find="daemon")).content
    assert "reap_lease" in found.content
    assert re.findall(
        r"## (\w+)", (await read(f"{url}#renewal", section="Expiry", outline=True)).content
    ) == ["Expiry"]


async def test_the_links_of_markdown_are_relative_to_where_it_came_from(read, site):
    page = await read(site.add("/docs/a.md", "[Next](b.md)", "text/plain"), list_links=True)
    assert page.content == f"- [Next]({site.url}/docs/b.md)\n"


async def test_raw_text_can_be_paged_and_searched(read, site):
    first = await read(url := site.add("/", MANUAL), mode="raw", max_chars=300)
    rest = await read(url, mode="raw", offset=first.next_offset)
    assert (first.content + rest.content, first.engine) == (MANUAL, "raw")
    assert "<code>reap_lease</code>" in (await read(url, mode="raw", find="reap_lease")).content
    assert len(site.seen("/")) == 1


async def test_raw_html_is_decoded_as_it_declares(read, site):
    source = "<meta charset=koi8-r><p>Да"
    page = await read(site.add("/", source.encode("koi8-r"), "text/html"), mode="raw")
    assert (page.content, kinds(page)) == (source, [])


async def test_a_binary_file_has_no_raw_text(read, site):
    with pytest.raises(UnsupportedType, match="without raw"):
        await read(site.add("/", pdfs.pdf(pdfs.text("Queues")), "application/pdf"), mode="raw")


async def test_a_list_of_contents_is_no_passage_in_the_history(instance, site):
    contents = "".join(f"<li><a href=/{number}>Zebra crossings, part {number}</a>" for number in range(80))
    page = article(f"<h2>Stripes</h2><p>A zebra has many.</p><pre>x</pre><ul>{contents}</ul>")
    rpc = await instance.rpc()
    assert "part 79" in (await rpc.call("read", url=site.add("/", page)))["content"]
    [hit] = (await rpc.call("history", query="zebra part 79"))["results"]
    assert hit["passages"]
    assert "part 79" not in "".join(hit["passages"])


async def test_the_source_of_a_page_stays_out_of_the_history(instance, site):
    rpc, url = await instance.rpc(), site.add("/", MANUAL + "<!-- zebra -->")
    await rpc.call("read", url=url, mode="raw")
    assert (await rpc.call("history", query="lease"))["results"] == []
    snapshot = (await rpc.call("read", url=url))["snapshot"]
    for options in {"snapshot": snapshot}, {"fresh": True}:
        assert "zebra" in (await rpc.call("read", url=url, mode="raw", **options))["content"]
    assert (await rpc.call("history", query="zebra"))["results"] == []
    assert [hit["snapshot"] for hit in (await rpc.call("history", query="lease"))["results"]] == [snapshot]


async def test_the_source_that_an_opened_session_read_stays_out_of_the_history(instance, site):
    rpc, url = await instance.rpc(), site.add("/", MANUAL + "<!-- zebra -->")
    session = await instance.connect((await rpc.call("session.open", policy="off"))["socket"])
    snapshot = (await session.call("read", url=url))["snapshot"]
    for options in {}, {"snapshot": snapshot}:
        assert "zebra" in (await session.call("read", url=url, mode="raw", **options))["content"]
    assert (await rpc.call("history", query="zebra"))["results"] == []
    assert [hit["snapshot"] for hit in (await rpc.call("history", query="lease"))["results"]] == [snapshot]


async def test_find_returns_less_by_default_on_every_socket(instance, site):
    rpc = await instance.rpc()
    url = site.add("/", ("A needle. " * 38 + "\n\n") * 100, "text/plain")
    session = await instance.connect((await rpc.call("session.open", policy="off"))["socket"])
    for client in rpc, session:
        assert 5000 < (await client.call("read", url=url, find="needle"))["characters"] <= 6000
        assert (await client.call("read", url=url, find="needle", max_chars=9000))["characters"] > 6000
