"""An HTTP proxy on loopback. It finds only the names in `names`, and dials only loopback."""

import asyncio
import base64
from contextlib import closing, suppress
from urllib.parse import urlsplit

from support.guard.loopback_only import is_loopback


class FakeProxy:
    """`replies` maps a request's target, or "*", to bytes to send in place of serving it; None stalls."""

    def __init__(self):
        self.names = {}
        self.replies = {}
        self.credentials = None
        self.requests = []  # Of each connection, the first: its method and target.
        self._tasks = []

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._accept, "127.0.0.1")
        self.address = f"127.0.0.1:{self._server.sockets[0].getsockname()[1]}"
        return self

    async def __aexit__(self, *_):
        self._server.close()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def _accept(self, reader, writer):
        self._tasks.append(asyncio.create_task(self._serve(reader, writer)))

    async def _serve(self, reader, writer):
        with closing(writer), suppress(OSError, EOFError):
            head = await reader.readuntil(b"\r\n\r\n")
            method, target, _ = head.decode().split(" ", 2)
            self.requests.append(f"{method} {target}")
            if self.credentials and b": Basic " + base64.b64encode(self.credentials) + b"\r\n" not in head:
                return writer.write(reply(407, 'Proxy-Authenticate: Basic realm="test"'))
            if (canned := self.replies.get(target, self.replies.get("*", False))) is not False:
                return await reader.read() if canned is None else writer.write(canned)
            url = urlsplit(f"//{target}" if method == "CONNECT" else target)
            if not is_loopback(host := self.names.get(url.hostname, url.hostname)):
                return writer.write(reply(502))
            try:
                far_reader, far_writer = await asyncio.open_connection(host, url.port)
            except OSError:
                return writer.write(reply(503))
            if method == "CONNECT":
                writer.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
            else:
                far_writer.write(_passed_on(head, f"http://{url.netloc}"))
            return await asyncio.gather(_pour(reader, far_writer), _pour(far_reader, writer))


def reply(status, *headers):
    return "\r\n".join([f"HTTP/1.1 {status} No", "Content-Length: 0", *headers, "", ""]).encode()


def _passed_on(head, origin):
    lines = head.replace(origin.encode(), b"", 1).split(b"\r\n")[:-2]
    kept = [line for line in lines if not line.lower().startswith((b"proxy-", b"connection:"))]
    return b"\r\n".join([*kept, b"Connection: close", b"", b""])


async def _pour(source, sink):
    with closing(sink):
        while piece := await source.read(1 << 16):
            sink.write(piece)
