import asyncio
import math
import os
import re
import select
import signal
import socket
import struct
from pathlib import Path

import pypdfium2
import pytest
import pytest_asyncio

from webporter.browser import pool, tab
from webporter.browser.check import check_browser
from webporter.browser.pool import BrowserPool
from webporter.browser.tab import Reply, open_tab
from webporter.errors import Busy, ExtractFailed, TooLarge, Unavailable

from support.browser import FILL, HOG, SPIN, app, browsers_under, needs_browser
from support.instance import until

pytestmark = [needs_browser, pytest.mark.asyncio(loop_scope="module")]


class Pages:
    """A network that has these pages, and never answers a request for /stall."""

    def __init__(self, **pages):
        self.pages = pages
        self.asked = []

    async def answer(self, request):
        self.asked.append(name := request.url.rpartition("/")[2])
        if name == "stall":
            await asyncio.Event().wait()
        return Reply(200, {"Content-Type": "text/html"}, self.pages.get(name, "").encode())


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def browsers():
    """One pool for all these tests, since starting a browser costs more than a page."""
    browsers = BrowserPool("auto", "webporter/test")
    yield browsers
    await browsers.close()


async def render(browsers, page, seconds=30, most_bytes=1 << 20, screenshot=False, **others):
    return await render_with(browsers, Pages(page=page, **others), "page", seconds, most_bytes, screenshot)


async def render_with(browsers, network, name, *options):
    async def render_in(browser):
        async with open_tab(browser, network) as opened:
            return await opened.render(f"https://app.test/{name}", *options)

    return await browsers.run(render_in, "one", patience=30)


def browser_processes():
    return browsers_under(os.getpid())


SHADOW = """
    const host = root.appendChild(document.createElement('div'));
    host.innerHTML = '<b slot=a>slotted</b><i slot=none>unassigned</i>';
    host.attachShadow({mode: 'closed'}).innerHTML = '<p>before <slot name=a>fallback</slot></p>';
"""
LAZY = """
    new IntersectionObserver(([seen]) => seen.isIntersecting && show('far down')).observe(far);
"""
# A script, and the markup that it must lead to. One page runs them all, since a render is costly.
LATE_TEXT = {
    "timer": ("setTimeout(() => show('after a timer'), 2500);", "<p>after a timer</p>"),
    "request-in-a-timer": (
        "setTimeout(() => fetch('data').then(r => r.text()).then(show), 1000);",
        "<p>fetched late</p>",
    ),
    "worker": (
        "new Worker('data:,postMessage(`from a worker`)').onmessage = e => show(e.data);",
        "<p>from a worker</p>",
    ),
    "database": ("indexedDB.open('a').onsuccess = () => show('stored');", "<p>stored</p>"),
    "animation-frame": ("requestAnimationFrame(() => show('next frame'));", "<p>next frame</p>"),
    "lazy-section": (LAZY, "<p>far down</p>"),
    "lazy-section-in-a-pane": (
        "new IntersectionObserver(([e]) => e.isIntersecting && show('in a pane')).observe(inner);",
        "<p>in a pane</p>",
    ),
    "new-address": ("history.replaceState(0, '', '/v2/page#top');", '<base href="https://app.test/v2/page">'),
    "blank-page": ("setTimeout(() => { location = 'about:blank'; show('stayed') }, 900);", "<p>stayed</p>"),
    "sealed-frame": ("", '<iframe sandbox="" src="/embed">'),
    "tracking-frame": ("", '<iframe sandbox="" src="/pixel" width="1" hidden="">'),
    "shadow-root": (SHADOW, '<div><p>before <b slot="a">slotted</b></p></div>'),
    "frame": ("", '<a href="https://app.test/sub/next">framed</a>'),
    "hidden-by-a-stylesheet": ("", '<p class="gone" hidden="">gone</p>'),
    "shown-by-a-stylesheet": ("", '<p class="back">back</p>'),
    "dialogs": ("alert(1); show(`${confirm(2)} ${prompt(3)}`);", "<p>false null</p>"),
    "pop-up": ("open('popup'); show('no window');", "<p>no window</p>"),
    "download": (
        "Object.assign(document.createElement('a'), {href: 'data:,x', download: 'x'}).click(); show('kept');",
        "<p>kept</p>",
    ),
    "form": ("", '<form><input name="attributes"><input name="childNodes"></form>'),
    "identity": ("show(`${navigator.userAgent} ${navigator.onLine}`);", "<p>webporter/test true</p>"),
    "markup-in-text": ("show('<script>&amp;\\ud800');", "<p>&lt;script>&amp;amp;?</p>"),
    "replaced-built-ins": ("window.getComputedStyle = Array.from = null; show('read');", "<p>read</p>"),
}
MARKUP = """
    <style>.gone { display: none } .back { display: block }</style>
    <p class=gone>gone</p><p class=back hidden>back</p><iframe src=sub/frame></iframe>
    <form><input name=attributes><input name=childNodes></form>
    <iframe sandbox src=/embed></iframe><iframe sandbox src=/pixel width=1></iframe>
    <div style='height: 99px; overflow: auto'><div style='height: 900px'></div><hr id=inner></div>
    <div style='height: 800vh'></div><hr id=far>
"""


async def test_a_page_is_read_as_it_ends_up(browsers):
    page = app("\n".join(script for script, _ in LATE_TEXT.values()), MARKUP)
    rendered = await render(
        browsers, page, screenshot=True, data="fetched late", frame="<a href=next>framed</a>"
    )
    html = rendered.html.decode()
    assert [name for name, (_, markup) in LATE_TEXT.items() if markup not in html] == []
    assert not re.search("unassigned|fallback|<script|<style", html)
    assert rendered.is_settled
    assert struct.unpack(">16xII", rendered.screenshot[:24]) == (1280, 900)


async def test_pages_share_a_browser_but_no_storage(browsers):
    script = "show([localStorage.a, document.cookie, navigator.onLine]); localStorage.a = document.cookie = 1"
    page = app(f"onscroll = () => {{ {script} }}")  # A page that fits the window is told of a scroll too.
    await render(browsers, page)
    [first, *_] = browser_processes()
    assert b"<p>,,true</p>" in (await render(browsers, page)).html
    assert browser_processes()[0] == first


NEVER_DONE = {
    "endless-loop": f"setTimeout(() => {{ {SPIN} }})",
    "endless-loop-while-parsing": SPIN,
    "long-poll": "fetch('stall')",
    "ticker": "setInterval(() => show('tick'), 50)",
}


@pytest.mark.parametrize("script", NEVER_DONE.values(), ids=list(NEVER_DONE))
async def test_a_page_that_is_never_done_gives_what_it_has(browsers, script):
    rendered = await render(browsers, app(FILL + script), seconds=1)
    assert (b"<h1>Leases</h1>" in rendered.html, rendered.is_settled) == (True, False)


async def test_an_endless_feed_is_not_taken_to_be_done(browsers):
    grow = "const grow = () => { show('post'); root.style.height = `${scrollY + 3 * innerHeight}px` };"
    rendered = await render(browsers, app(f"{grow} grow(); onscroll = grow"))
    assert (rendered.html.count(b"post") > 2, rendered.is_settled) == (True, False)


async def test_a_page_that_stays_empty_is_not_taken_to_be_loading(browsers):
    assert (await render(browsers, app("missing()"))).is_settled


async def test_markup_is_printed_without_its_scripts_or_requests(browsers):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        logo = f"http://127.0.0.1:{listener.getsockname()[1]}/logo"
        markup = f"<p id=p>Invoice</p><img src={logo}><script>p.append(' changed')</script>"
        [page] = pypdfium2.PdfDocument(await browsers.print_pdf(markup, "one", width=4, height=6))
        assert select.select([listener], [], [], 0) == ([], [], [])
    assert (page.get_size(), page.get_textpage().get_text_range().strip()) == ((288, 432), "Invoice")


async def test_requests_and_markup_are_bounded(browsers, monkeypatch):
    monkeypatch.setattr(tab, "MOST_REQUESTS", 5)
    network = Pages(page=app(FILL + "for (let n = 0; n < 20; n++) fetch(n)"))
    rendered = await render_with(browsers, network, "page", 30, 1 << 20)
    assert (len(network.asked), rendered.made_too_many_requests) == (5, True)
    with pytest.raises(TooLarge, match="max_response_bytes"):
        await render(browsers, app(), most_bytes=100)


async def test_a_memory_hog_costs_only_its_own_page(browsers):
    with pytest.raises(ExtractFailed, match="memory"):
        await render(browsers, app(HOG))
    await until(lambda: not browser_processes())
    assert b"Leases" in (await render(browsers, app())).html


def last_process(role):
    """Of the zygotes, the last is the one that starts the tabs' processes."""
    commands = {pid: Path(f"/proc/{pid}/cmdline").read_text() for pid in browser_processes()}
    return [pid for pid, command in commands.items() if f"--type={role}" in command][-1]


async def test_a_page_does_not_fail_for_a_process_that_the_idle_browser_lost(browsers):
    await render(browsers, app())
    os.kill(last_process("zygote"), signal.SIGKILL)
    assert b"Leases" in (await render(browsers, app())).html
    os.kill(last_process("zygote"), signal.SIGKILL)
    assert (await browsers.print_pdf("<p>Invoice", "one")).startswith(b"%PDF")


async def test_a_browser_that_hangs_is_replaced(browsers, monkeypatch):
    async def open_one(browser):
        with monkeypatch.context() as patch:
            if browser is hung:  # The new browser gets the usual time.
                patch.setattr(tab, "OPEN_SECONDS", 0.1)
            async with open_tab(browser, Pages()):
                return browser

    hung = await browsers.run(identity, "one", patience=30)
    os.kill(last_process("zygote"), signal.SIGSTOP)
    assert await browsers.run(open_one, "one", patience=30) is not hung
    await until(lambda: hung.has_ended)


async def identity(browser):
    return browser


async def test_a_page_is_tried_in_no_more_than_two_browsers(browsers):
    class Killing(Pages):
        async def answer(self, request):
            if request.url.endswith("stall"):
                os.kill(browser_processes()[0], signal.SIGKILL)
            return await super().answer(request)

    network = Killing(page=app("fetch('stall')"))
    with pytest.raises(ExtractFailed, match="browser ended"):
        await render_with(browsers, network, "page", math.inf, 1 << 20)  # It must notice by itself.
    assert network.asked == ["page", "stall"] * 2


async def test_a_tab_that_stops_answering_is_not_blamed_on_the_page(browsers, monkeypatch):
    monkeypatch.setattr(tab, "_MOST_STOPS", 1)
    with pytest.raises(ExtractFailed, match="stopped answering"):
        await render_with(browsers, Pages(), "stall", 0.1, 1 << 20)  # A tab is silent while it navigates.


async def test_a_session_cannot_keep_the_browsers_from_another(browsers):
    async def ask_for_more(first):
        with pytest.raises(Busy):
            await browsers.run(identity, "greedy", patience=0.01)
        return first, await browsers.run(identity, "other", patience=0.01)

    first, second = await browsers.run(ask_for_more, "greedy", patience=30)
    assert second is not first
    await browsers.close()  # The other tests expect one browser at most.


async def test_an_idle_browser_ends(browsers, monkeypatch):
    monkeypatch.setattr(pool, "IDLE_SECONDS", 0)
    await browsers.run(identity, "one", patience=30)
    assert browser_processes()
    await until(lambda: not browser_processes())


async def test_doctor_renders_a_page():
    finding = await check_browser("auto", "webporter/test")
    assert (finding.level, "cannot see your files" in finding.message) == ("ok", True)


UNUSABLE = {
    "turned-off": ("none", "set it to auto"),
    "not-installed": ("auto", "apt install chromium-headless-shell"),
    "wrong-path": ("/nowhere/chrome", "/nowhere/chrome, which is not a program"),
    "not-a-browser": ("/bin/false", "did not start"),
}


@pytest.mark.parametrize(("setting", "remedy"), UNUSABLE.values(), ids=list(UNUSABLE))
async def test_an_unusable_browser_is_explained(setting, remedy, monkeypatch):
    monkeypatch.setenv("PATH", "/nowhere")
    with pytest.raises(Unavailable, match=remedy):
        await BrowserPool(setting, "webporter/test").print_pdf("", "one")
