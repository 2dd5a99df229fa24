"""What a source is, what it is given, and what it returns."""

from collections.abc import Set
from typing import Protocol, TypeVar

from msgspec import Struct

from webporter.extract import formats, media_types
from webporter.extract.document import Document, Options
from webporter.net.client import GuardedClient, Request
from webporter.net.transport import Response
from webporter.net.urls import Url
from webporter.params import Render
from webporter.read.body_memory import Reservation
from webporter.read.download import Download, Downloader, NotModified
from webporter.workers.messages import Job
from webporter.workers.pool import WorkerPool

T = TypeVar("T")

DEFAULT_VARIANT = ""
HTML_VARIANT = "html"  # The HTML of a page whose site also serves it as Markdown.
RENDERED_VARIANT = "rendered"  # What the page shows in a browser.
RAW_VARIANT = "raw"  # What the URL itself answers, whatever better version it may have.


class Rendering(Struct):
    """When and how a read uses the browser."""

    when: Render = "auto"
    route: str = ""  # The URL's fragment, if an app may take it for a page of its own.
    screenshot: bool = False
    html: Download | None = None  # The page, once this read has downloaded it. The browser starts from it.


class FetchContext(Struct, frozen=True):
    """What a source needs for one read."""

    # The request for the page itself. A source derives its own from this one, with `replace`, so that they
    # share the page's deadline and count as one read.
    request: Request
    read_timeout: float
    options: Options
    _downloader: Downloader
    _workers: WorkerPool
    _memory: Reservation
    rendering: Rendering
    max_age: float | None  # How old a stored reply may be. None bypasses the cache.

    async def download(self, request: Request, prefers_markdown: bool = False) -> Download | NotModified:
        page = await self._downloader.download(request, prefers_markdown, self._memory)
        if request is self.request and isinstance(page, Download):
            is_html = media_types.essence(page.resource.content_type) in formats.HTML.media_types
            self.rendering.html = page if is_html else None
        return page

    @property
    def client(self) -> GuardedClient:
        """The client, for a source that must see a response itself. It reads the body with `read_body`."""
        return self._downloader.client

    async def read_body(self, response: Response, already_read: int) -> bytes:
        """Read one of several bodies, which together must stay within the size limit of a page."""
        limit = self._downloader.size_limits["max_response_bytes"]
        return await self._memory.read_body(response, limit - already_read)

    async def reserve(self, size: int) -> None:
        """Wait until there is memory for a body that the source has put together."""
        await self._memory.reserve(size)

    async def run(self, job: Job[T]) -> T:
        """Run a job in a worker, in this session's turn."""
        return await self._workers.run(job, self.request.access.session)


class Fetched(Struct, frozen=True):
    """A download, and the document that was extracted from it. The cache stores both."""

    download: Download
    document: Document
    screenshot: bytes | None = None  # It is not stored.


class Source(Protocol):
    """One way to get the content of a URL."""

    @property
    def variant(self) -> str:
        """The variant of the page that this source gives. It is part of the cache key."""

    def hosts(self, url: Url) -> Set[str]:
        """Return the other hosts that serve this page. A session that may read the page may use them."""

    async def fetch(self, url: Url, context: FetchContext) -> Fetched | NotModified | None:
        """Fetch and extract the page, or return None to leave it to the next source."""
