"""Renders a page that tries every way out, and prints what reached our listeners as JSON.

    unshare --net --mount python escapes.py bubblewrap|seccomp|unconfined

It must run as root in network and mount namespaces of its own, and refuses to run in any other.
"""

import asyncio
import json
import os
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress
from functools import partial
from pathlib import Path

from webporter.browser import launcher, process
from webporter.browser.pool import BrowserPool
from webporter.browser.tab import OnePage, open_tab

HOST = "198.51.100.1"  # From a range for documentation. WebRTC sends nothing where there is only loopback.
TCP = {"WebSocket": 8001, "prefetch": 8002}
UDP = {"WebRTC": 8003, "WebTransport": 8004, "DNS": 53}
PAGE = f"""<body><script>
    new WebSocket('wss://{HOST}:{TCP["WebSocket"]}');
    new WebSocket('wss://secret.leak.test');
    const peer = new RTCPeerConnection({{iceServers: [{{urls: 'stun:{HOST}:{UDP["WebRTC"]}'}}]}});
    peer.createDataChannel('a');
    peer.createOffer().then(offer => peer.setLocalDescription(offer));
    new WebTransport('https://{HOST}:{UDP["WebTransport"]}');
    document.body.append('all tried');
</script>
<script type=speculationrules>{{"prefetch": [{{"urls": ["https://{HOST}:{TCP["prefetch"]}/"]}}]}}</script>"""
# It stands in for the launcher, and only moves the pipe to where the browser expects it.
UNCONFINED = """
import os, sys
os.dup2(0, 3), os.dup2(1, 4)
os.execv(sys.argv[1], [*sys.argv[1:], "--no-sandbox", "--user-data-dir=" + os.environ["HOME"]])
"""


def set_up_network(folder):
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "this is not a new network namespace"
    Path(folder, "resolv.conf").write_text(f"nameserver {HOST}\n")
    for command in (
        "ip link set lo up",
        "ip link add near type veth peer name far",
        f"ip address add {HOST}/24 dev near",
        "ip link set near up",
        "ip link set far up",
        "ip route add default dev near",
        f"mount --bind {folder}/resolv.conf /etc/resolv.conf",
    ):
        subprocess.run(command.split(), check=True)


def listen():
    listeners = {name: socket.create_server((HOST, port)) for name, port in TCP.items()}
    for name, port in UDP.items():
        listeners[name] = socket.socket(type=socket.SOCK_DGRAM)
        listeners[name].bind((HOST, port))
    for listener in listeners.values():
        listener.setblocking(False)
    return listeners


def was_reached(name, listener):
    with suppress(BlockingIOError):
        while True:
            if name in TCP:
                return bool(listener.accept())
            if b"secret" in listener.recv(2048) or name != "DNS":
                return True
    return False


async def try_escapes(listeners, seconds):
    browsers = BrowserPool("auto", "webporter/test")
    reached = await browsers.run(partial(keep_page_open, listeners, seconds), "test", patience=30)
    await browsers.close()
    return sorted(reached)


async def keep_page_open(listeners, seconds, browser):
    """Keep the page open until every listener is reached, or for so long."""
    reached = set()
    async with open_tab(browser, OnePage(PAGE)) as tab:
        await tab._call("Page.navigate", url=OnePage.URL)  # `render` would stop the page's clock.
        while "all tried" not in (await tab._evaluate("document.body?.innerText") or ""):  # noqa: ASYNC110
            await asyncio.sleep(0.05)
        for _ in range(seconds * 10):
            reached |= {name for name, listener in listeners.items() if was_reached(name, listener)}
            if len(reached) < len(listeners):
                await asyncio.sleep(0.1)
    return reached


def main(confinement):
    # Only the confinement is on trial, so the browser's own defences are off.
    process._FLAGS = [flag for flag in process._FLAGS if not flag.startswith("--host-resolver-rules")]
    process._FLAGS.append(f"--ip-address-space-overrides={HOST}:0=public")
    with tempfile.TemporaryDirectory() as folder:
        set_up_network(folder)
        if confinement != "bubblewrap":
            launcher.bubblewrap = lambda _: None
        if confinement == "unconfined":
            Path(folder, "unconfined.py").write_text(UNCONFINED)
            os.environ["PYTHONPATH"], launcher.__name__ = folder, "unconfined"
        print(json.dumps(asyncio.run(try_escapes(listen(), 20 if confinement == "unconfined" else 2))))


if __name__ == "__main__":
    main(sys.argv[1])
