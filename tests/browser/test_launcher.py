import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from webporter.browser import launcher
from webporter.browser.pool import BrowserPool
from webporter.browser.process import BrowserProcess
from webporter.browser.tab import OnePage, open_tab
from webporter.errors import Unavailable

from support.browser import browsers_under, needs, needs_browser, needs_root

pytestmark = needs_browser

REACHED = {
    "unconfined": ["DNS", "WebRTC", "WebSocket", "WebTransport", "prefetch"],
    "seccomp": [],
    "bubblewrap": [],
}


@needs("ip", "unshare")
@needs_root
@pytest.mark.parametrize(("confinement", "reached"), REACHED.items(), ids=list(REACHED))
def test_only_an_unconfined_browser_reaches_the_network(confinement, reached):
    script = Path(__file__).with_name("escapes.py")
    command = ["unshare", "--net", "--mount", sys.executable, script, confinement]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == reached


@pytest.mark.parametrize("has_bubblewrap", [True, False], ids=["bubblewrap", "seccomp"])
async def test_the_browser_keeps_its_own_sandbox(has_bubblewrap, monkeypatch):
    if not has_bubblewrap:
        monkeypatch.setattr(launcher, "bubblewrap", lambda _: None)
    browsers = BrowserPool("auto", "webporter/test")
    filters, sees_our_files = {}, {}

    def inspect_processes():
        for process in (Path(f"/proc/{pid}") for pid in browsers_under(os.getpid())):
            command = (process / "cmdline").read_text()
            if command.startswith("/usr/lib/chromium/"):
                role = found[1] if (found := re.search(r"--type=(\w+)", command)) else "browser"
                filters[role] = int(
                    re.search(r"Seccomp_filters:\s*(\d+)", (process / "status").read_text())[1]
                )
                sees_our_files[role] = os.path.exists(f"{process}/root{__file__}")

    async def render_in(browser):
        async with open_tab(browser, OnePage("<p>text")) as tab:
            await tab.render(OnePage.URL, 30, 1000)
            inspect_processes()

    await browsers.run(render_in, "one", patience=30)
    await browsers.close()
    assert filters["renderer"] > filters["browser"] > 0
    assert (sees_our_files["renderer"], sees_our_files["browser"]) == (False, not has_bubblewrap)


def test_the_filter_refuses_every_way_to_a_socket(tmp_path):
    attempts = f"""
import socket
from webporter.workers import sandbox
listener = socket.socket(socket.AF_UNIX)
listener.bind({str(tmp_path / "s")!r}), listener.listen()
sandbox.install_filter(sandbox.offline_filter())
for attempt in (
    lambda: socket.socket(socket.AF_INET),
    lambda: socket.socket(socket.AF_INET6, socket.SOCK_DGRAM),
    lambda: socket.socket(socket.AF_UNIX).connect(listener.getsockname()),
    lambda: sandbox._call("syscall", 425, 1, bytes(120)),  # io_uring_setup
    socket.socketpair,
):
    try:
        print(attempt() and "allowed")
    except PermissionError:
        print("refused")
"""
    done = subprocess.run([sys.executable, "-c", attempts], capture_output=True, text=True, check=True)
    assert done.stdout.split() == ["refused"] * 4 + ["allowed"]


async def test_a_killed_trial_of_bubblewrap_starts_no_browser_without_it(monkeypatch):
    monkeypatch.setattr(launcher, "bubblewrap", lambda _: ["sh", "-c", "kill -9 $$"])
    with pytest.raises(Unavailable, match="a signal ended bubblewrap"):
        await BrowserProcess.start("/bin/false", "agent")
