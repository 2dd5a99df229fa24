"""Runs a call of a tool in the daemon: checks that it is offered, gets its file, and sets its deadline."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass

from webporter import params
from webporter.concurrency import Progress
from webporter.errors import Error, InvalidParams, Timeout, TooLarge, Unavailable
from webporter.hub.table import TOOLS
from webporter.hub.tool import Call, Json, Services, Tool
from webporter.net import urls
from webporter.net.client import Request
from webporter.read.body_memory import BodyMemory
from webporter.read.cache import read_deadline
from webporter.read.convert import Uploads
from webporter.read.download import Download, Downloader
from webporter.sessions.session import Session


@dataclass
class Hub:
    services: Services
    downloader: Downloader
    uploads: Uploads

    def __post_init__(self) -> None:
        self._memory = BodyMemory()

    async def offered(self) -> list[str]:
        """Return the names of the tools that the settings allow and this machine can run."""
        names = []
        for name in TOOLS:
            with suppress(Error):
                await self._offered_tool(name)
                names.append(name)
        return names

    async def call(self, request: params.HubCall, session: Session, progress: Progress) -> Json:
        async with AsyncExitStack() as stack:
            stack.enter_context(session.while_open())
            # This comes first, so that a refused call frees its upload too.
            file = stack.enter_context(self.uploads.finished(request.upload, b"")) if request.upload else b""
            tool, given = await self._offered_tool(request.name), dict(request.arguments)
            url = given.pop(tool.url_field, None) if tool.file_prefix else None
            arguments, source = tool.parse(given), {}
            if tool.file_prefix:
                if bool(url) == bool(request.upload):
                    raise InvalidParams(f"give exactly one of {tool.base64_field} and {tool.url_field}")
                if url:
                    file = await stack.enter_async_context(self._downloaded(str(url), session))
                self._check_size(file)
                source = {"source": url or tool.base64_field}
            seconds = tool.seconds or self.services.settings.read_timeout
            call = Call(self.services, session.name, progress, time.monotonic() + seconds, file)
            try:
                async with asyncio.timeout(seconds):
                    return source | await tool.run(arguments, call)
            except TimeoutError as error:
                remedy = "give it less" if tool.seconds else "try again, or raise the read_timeout setting"
                raise Timeout(f"{request.name} did not finish in {seconds:g} s; {remedy}") from error

    async def _offered_tool(self, name: str) -> Tool:
        if name not in self.services.settings.hub_tools or name not in TOOLS:
            raise Unavailable(f"{name} is turned off; add it to the hub_tools setting")
        await TOOLS[name].check(self.services)
        return TOOLS[name]

    def _check_size(self, file: bytes) -> None:
        if not file:
            raise InvalidParams("the file is empty; check that it was saved whole")
        if len(file) > (limit := self.services.settings.max_document_bytes):
            raise TooLarge(f"the file has more than {limit:,} bytes; raise the max_document_bytes setting")

    @asynccontextmanager
    async def _downloaded(self, typed_url: str, session: Session) -> AsyncIterator[bytes]:
        """Yield the file at a URL, fetched under the rules of a fresh read. It is not cached."""
        url, access = urls.parse_typed(typed_url), session.access(session.reads)
        access.check_host(url.host)  # Before the URL policy, whose remedy would not help with this refusal.
        session.check_provenance(url.href, is_supervised=True)
        self.downloader.client.check(url, access)
        with self._memory.reservation(session.name) as memory:
            async with read_deadline(self.services.settings.read_timeout, url) as deadline:
                request = Request(url, access, deadline, accepts_images=True, accepts_audio=True)
                download = await self.downloader.download(request, False, memory)
            assert isinstance(download, Download)  # The request was not conditional.
            yield download.resource.body
