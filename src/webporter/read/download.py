"""Downloads one URL: negotiates its type, applies the size limits, and turns a bad status into an error."""

import asyncio
import html
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from http import HTTPStatus

from msgspec import Struct
from msgspec.structs import replace

from webporter.errors import FetchFailed, HttpStatus, TooLarge, UnsafeUrl
from webporter.extract import blocked_pages, formats, media_types
from webporter.extract.document import Resource
from webporter.net import urls
from webporter.net.client import GuardedClient, Request
from webporter.net.freshness import Freshness
from webporter.net.throttle import Paused
from webporter.net.transport import Response
from webporter.read import transcriber
from webporter.read.body_memory import Reservation
from webporter.text import one_line

_HTML_FIRST = "text/html, application/xhtml+xml, text/*;q=0.9, */*;q=0.8"
_MARKDOWN_FIRST = "text/markdown, text/html;q=0.9, application/xhtml+xml;q=0.9, text/*;q=0.8, */*;q=0.7"
# Few sites refuse a request for Markdown with 406. Others fail to find a template for it, or suspect a bot.
_MARKDOWN_REFUSALS = {400, 403, 404, 406, 415, 500}
_CHALLENGE_STATUSES = {401, 403, 429, 503}
_LONGEST_NEXT_URL = 2000
_ERROR_BODY_BYTES = 128 << 10
_ERROR_BODY_SECONDS = 2
_ERROR_TEXT_CHARACTERS = 500
# Each alternative also matches if it is never closed, which keeps the scan linear.
_MARKUP = re.compile(
    r"<(script|style|svg|nav|title)\b.*?(?:</\1>|\Z)|<!--.*?(?:-->|\Z)|<[^>]*>?", re.IGNORECASE | re.DOTALL
)
_LINK = re.compile(r"<([^<>]+)>([^<]*)")
_LINK_PARAMETER = re.compile(r';\s*(rel|type)\s*=\s*(?:"([^"]*)"|([^\s;,]*))')
_PHRASES = {status.value: status.phrase for status in HTTPStatus}
_REMEDIES = {
    401: "the page needs a login, so try another source",
    403: "the site may bar programs or need a login, so try another source",
    404: "check the URL, or search for the page",
    410: "search for where the page went",
}
_REMEDIES_BY_CLASS = {
    3: "it gave neither the page nor a redirect that can be followed, so try another source",
    5: "try again later",
}


class Download(Struct, frozen=True):
    """A successful response. `request` is the last one, after any redirects."""

    request: Request
    resource: Resource
    status: int
    etag: str
    last_modified: str
    link_header: str
    freshness: Freshness
    received_at: float

    @property
    def lifetime(self) -> float:
        """For how many seconds it may be reused, as it and the responses that led to it allow."""
        return min(self.request.lifetime, self.freshness.remaining(self.last_modified))

    @property
    def next_url(self) -> str:
        """The URL of the next page, if the Link header names one that can be read."""
        for reference, _ in links_with_relation(self.link_header, "next"):
            with suppress(UnsafeUrl):
                if (url := urls.parse(reference, self.resource.url).href) != self.resource.url:
                    return url if len(url) <= _LONGEST_NEXT_URL else ""
        return ""


class NotModified(Struct, frozen=True):
    """The site confirmed that the stored version is still current."""

    request: Request
    freshness: Freshness


class Downloader(Struct, frozen=True):
    """Downloads pages through the guarded client."""

    client: GuardedClient
    size_limits: Mapping[formats.SizeLimit, int]

    async def download(
        self, request: Request, prefers_markdown: bool, memory: Reservation
    ) -> Download | NotModified:
        """Download a URL. If its site asks for a pause that ends in time, wait and try once more."""
        try:
            return await self._negotiate(request, prefers_markdown, memory)
        except Paused as pause:
            await self.client.throttle.wait_for_pause(pause.origin, request.deadline)
        return await self._negotiate(request, prefers_markdown, memory)

    async def _negotiate(
        self, request: Request, prefers_markdown: bool, memory: Reservation
    ) -> Download | NotModified:
        """Ask for Markdown if it is preferred, and for HTML if the site refuses that or sends it empty."""
        if prefers_markdown:
            try:
                download = await self._get(replace(request, accept=_MARKDOWN_FIRST), memory)
                if isinstance(download, NotModified) or not _is_empty_markdown(download.resource):
                    return download
            except HttpStatus as error:
                if error.details["status"] not in _MARKDOWN_REFUSALS:
                    raise
        return await self._get(replace(request, accept=_HTML_FIRST), memory)

    async def _get(self, first_request: Request, memory: Reservation) -> Download | NotModified:
        async with self.client.get(first_request) as (request, response):
            freshness, received_at = response.freshness(), time.time()
            is_conditional = request.validators and request.validators.headers_for(request.url)
            if response.status == HTTPStatus.NOT_MODIFIED and is_conditional:
                return NotModified(request, freshness)
            blocked_pages.check_headers(response.header)
            if not 200 <= response.status < 300:
                raise await _error_of(response, request.url.origin)
            content_type = response.header("Content-Type")[:200]
            formats.check_media_type(content_type, request.url.href)
            _refuse_unwanted(request, content_type, b"")
            body = await self._body(response, content_type, memory)
        _refuse_unwanted(request, "", body)
        resource = Resource(request.url.href, content_type, body)
        etag, last_modified = response.header("ETag"), response.header("Last-Modified")
        link = response.header_list("Link")
        return Download(request, resource, response.status, etag, last_modified, link, freshness, received_at)

    async def _body(self, response: Response, content_type: str, memory: Reservation) -> bytes:
        limit = formats.size_limit_by_type(content_type) or formats.size_limit_by_signature(
            await response.first_bytes()
        )
        try:
            body = await memory.read_body(response, self.size_limits[limit])
            is_gzipped = body.startswith(formats.GZIP_SIGNATURE)
            return await memory.unpack(body, self.size_limits[limit]) if is_gzipped else body
        except TooLarge as error:
            raise TooLarge(f"{error.message}; raise the {limit} setting to read it") from error


def links_with_relation(link_header: str, relation: str) -> Iterator[tuple[str, str]]:
    """Yield the reference and the media type of each such link in a Link header (RFC 8288)."""
    for link in _LINK.finditer(link_header):
        given = {name: quoted or bare for name, quoted, bare in _LINK_PARAMETER.findall(link[2].lower())}
        if relation in given.get("rel", "").split():
            yield link[1], given.get("type", "")


def _refuse_unwanted(request: Request, content_type: str, body: bytes) -> None:
    """Raise `UnsupportedType` for an image or a recording, unless the request accepts it."""
    if not request.accepts_images:
        formats.refuse_image(content_type, body)
    media_type = media_types.essence(content_type)
    if not request.accepts_audio and (media_type in media_types.AUDIO or media_types.is_audio(body)):
        raise transcriber.refusal(media_type or "audio/*")


def _is_empty_markdown(resource: Resource) -> bool:
    return not resource.body and media_types.is_markdown(resource.content_type)


async def _error_of(response: Response, origin: str) -> HttpStatus:
    """Return the error for a bad status, with the start of the body as its `body`. Raise on a bot check."""
    status, body = response.status, b""
    with suppress(TooLarge, FetchFailed, TimeoutError):
        async with asyncio.timeout(_ERROR_BODY_SECONDS):
            body = await response.body(_ERROR_BODY_BYTES)
    if status in _CHALLENGE_STATUSES:
        blocked_pages.check_markup(body.decode("latin-1"), 0)
    answer = f"{status} {_PHRASES.get(status, '')}".strip()
    remedy = _REMEDIES.get(status) or _REMEDIES_BY_CLASS.get(status // 100, "check the URL")
    error = response.pause or HttpStatus(f"{origin} answered {answer}; {remedy}", status=status)
    if text := await asyncio.to_thread(_start_of_text, body, response.header("Content-Type")):
        error.details["body"] = text
    return error


def _start_of_text(body: bytes, content_type: str) -> str:
    """Return the first words of an error's body, which often say what was wrong with the request."""
    from webporter.extract.decoding import (
        decode_text,  # It is slow to import, and the daemon seldom needs it.
    )

    text = decode_text(Resource("", content_type, body)).text
    if "\0" in text:
        return ""
    if media_types.essence(content_type) in formats.HTML.media_types and not text.lstrip().startswith("{"):
        text = html.unescape(_MARKUP.sub(" ", text))
    return one_line(text)[:_ERROR_TEXT_CHARACTERS]
