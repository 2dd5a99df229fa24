"""Reads any URL as an ordinary page. It follows a refresh, and can prefer the site's own Markdown."""

import asyncio
import time
from collections.abc import Set
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from webporter.errors import Error, ExtractFailed, NeedsJavascript
from webporter.extract import formats, media_types
from webporter.extract.document import Document, Pointer
from webporter.net import urls
from webporter.net.client import Request
from webporter.net.urls import Url
from webporter.read.download import Download, NotModified, links_with_relation
from webporter.read.sources.base import RAW_VARIANT, FetchContext, Fetched
from webporter.workers import jobs

_DESCRIPTION_SHARE_OF_TIME = 0.7  # Of a read, which leaves some for the console's own page.
_ALTERNATE_SECONDS = 5  # The page has arrived by then, and a slow alternate must not make the read fail.


class WebSource(Struct, frozen=True):
    variant: str
    prefers_markdown: bool

    def hosts(self, url: Url) -> Set[str]:
        return set()

    async def fetch(self, url: Url, context: FetchContext) -> Fetched | NotModified:
        return await fetch_page(context.request, context, self.prefers_markdown)


class UnconvertedSource:
    """Takes the site's answer as it is. It does not ask for Markdown, and follows only HTTP's redirects."""

    variant = RAW_VARIANT

    def hosts(self, url: Url) -> Set[str]:
        return set()

    async def fetch(self, url: Url, context: FetchContext) -> Fetched | NotModified:
        page = await context.download(context.request)
        if isinstance(page, NotModified):
            return page
        return Fetched(page, await context.run(jobs.Extract(page.resource, context.options)))


async def fetch_page(
    request: Request, context: FetchContext, prefers_markdown: bool
) -> Fetched | NotModified:
    """Download and extract a page, or the better version of itself that it points to."""
    page = await context.download(request, prefers_markdown)
    if isinstance(page, NotModified):
        return page
    pointer_kinds: tuple[str, ...] = ("refresh", "openapi")
    if prefers_markdown:
        # If the header names the Markdown, the HTML need not be parsed for it. Other types are kept.
        is_html = media_types.essence(page.resource.content_type) in formats.HTML.media_types
        if not (is_html and (reference := markdown_alternate(page.link_header))):
            pointer_kinds += ("alternate",)
        elif markdown := await _fetch_alternate(page, reference, context):
            return markdown
    match await context.run(jobs.ExtractOrFindPointer(page.resource, context.options, pointer_kinds)):
        case Document() as document:
            return Fetched(page, document)
        case Pointer("refresh", reference):
            return await fetch_page(
                page.request.redirected(reference, page.lifetime), context, prefers_markdown
            )
        case Pointer("openapi", reference):
            return await _fetch_console(page, reference, context)
        case Pointer(_, reference):
            if markdown := await _fetch_alternate(page, reference, context):
                return markdown
    return Fetched(page, await context.run(jobs.Extract(page.resource, context.options)))


def markdown_alternate(link_header: str) -> str | None:
    """Return the reference to a page's Markdown that a Link header (RFC 8288) holds, if any."""
    for reference, media_type in links_with_relation(link_header, "alternate"):
        if media_types.is_markdown(media_type) and not media_types.is_llms_txt(reference):
            return reference
    return None


async def _fetch_console(page: Download, reference: str, context: FetchContext) -> Fetched | NotModified:
    """Fetch the OpenAPI document that a console shows. If that fails, read the console's page."""
    try:
        async with asyncio.timeout(context.read_timeout * _DESCRIPTION_SHARE_OF_TIME):
            return await _fetch_description(page, page, reference, context)
    except Error as error:
        problem = error.message.partition("; ")[0]
    except TimeoutError:
        problem = "it took too long"
    try:
        return Fetched(page, await context.run(jobs.Extract(page.resource, context.options)))
    except NeedsJavascript as error:
        message = f"the page is an API console, and its OpenAPI document could not be read ({problem})"
        raise NeedsJavascript(f"{message}; try another source", **error.details) from error


async def _fetch_description(
    page: Download, last: Download, reference: str, context: FetchContext
) -> Fetched | NotModified:
    """Follow a console's settings from file to file. `last` is the download that has the reference."""
    url = urls.parse(reference, page.resource.url)
    download = await context.download(last.request.redirected(url.href, last.lifetime))
    if isinstance(download, NotModified):
        return download
    match await context.run(jobs.ExtractOrFindDescription(download.resource, context.options)):
        case Pointer(_, reference):
            return await _fetch_description(page, download, reference, context)
        case Document() as document if document.engine == formats.OPENAPI.name:
            return Fetched(download, document)
    raise ExtractFailed(f"{download.resource.url} is something else, or is broken")


async def _fetch_alternate(
    page: Download, reference: str, context: FetchContext
) -> Fetched | NotModified | None:
    """Fetch the Markdown that a page points to. Return None if it fails, is slow or is not Markdown."""
    seconds = min(_ALTERNATE_SECONDS, context.read_timeout / 4)
    with suppress(Error, TimeoutError):
        request = page.request.redirected(reference, page.lifetime)
        request = replace(request, deadline=min(request.deadline, time.monotonic() + seconds))
        async with asyncio.timeout(seconds):
            download = await context.download(request, prefers_markdown=True)
        if isinstance(download, NotModified):
            return download
        resource = media_types.labelled_as_markdown(download.resource)
        document = await context.run(jobs.Extract(resource, context.options))
        is_markdown = media_types.is_markdown(resource.content_type) and document.engine == formats.TEXT.name
        if is_markdown and document.content.strip():
            # The Markdown has the page's text, so it may be stored only if the page may.
            freshness = download.freshness._replace(
                is_storable=download.freshness.is_storable and page.freshness.is_storable
            )
            return Fetched(replace(download, resource=resource, freshness=freshness), document)
    return None
