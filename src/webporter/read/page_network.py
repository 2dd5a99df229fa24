"""Answers the requests of a page in the browser, from the cache or through the guarded client."""

import asyncio
import hashlib
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum, auto
from http import HTTPStatus

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from webporter.browser.tab import Reply, TabRequest
from webporter.errors import DomainRefused, Error, RobotsDisallowed, TooLarge, UnsafeUrl
from webporter.extract import blocked_pages, formats, media_types
from webporter.net import urls
from webporter.net.client import GuardedClient, Request, Validators
from webporter.net.freshness import Freshness
from webporter.net.transport import Response
from webporter.read.download import Download, NotModified
from webporter.read.records import revalidated
from webporter.store.database import CacheFailed
from webporter.store.index import UNINDEXED_OPTIONS
from webporter.store.pages import PageKey, PageStore, Snapshot, StoredDocument

MOST_BYTES = 64 << 20
MOST_AT_ONCE = 8

_ASSETS = {"Script", "Stylesheet"}
_DATA = {"XHR", "Fetch", "EventSource", "Document"}
_NEEDED = _ASSETS | _DATA  # Without one of these, the page may lack text.
_WANTED = _NEEDED | {"Other"}  # That is the kind of a worker's script.
_WANTED_FOR_SCREENSHOT = _WANTED | {"Image", "Font"}
# Not Cookie or Authorization: a script must not log in, or answer a bot check.
_REQUEST_HEADERS = ("Accept", "Origin", "Referer", "X-Requested-With")
_REPLY_HEADERS = (
    "Content-Type", "Location", "Link", "X-Content-Type-Options", "Cross-Origin-Resource-Policy",
    "Access-Control-Allow-Origin", "Access-Control-Allow-Credentials", "Access-Control-Expose-Headers",
)  # fmt: skip
_REFUSING_STATUSES = {401, 403}


class Gap(StrEnum):
    """A reason why a rendered page may be incomplete."""

    NOT_GET = auto()
    REFUSED = auto()
    ROBOTS = auto()
    FAILED = auto()
    OVER_LIMIT = auto()
    WEBSOCKET = auto()
    UNSETTLED = auto()


_GAPS_BY_ERROR = {
    RobotsDisallowed.kind: Gap.ROBOTS,
    UnsafeUrl.kind: Gap.REFUSED,
    DomainRefused.kind: Gap.REFUSED,
    TooLarge.kind: Gap.OVER_LIMIT,
}


class _Answer(Struct, frozen=True):
    """A reply, with what it means for storing the page that used it."""

    reply: Reply
    lifetime: float
    private_addresses: frozenset[str]
    is_storable: bool = True


@dataclass
class PageNetwork:
    """The network of one render. It also records what was refused, and how long the result stays fresh."""

    client: GuardedClient
    store: PageStore
    page: Download  # The page itself, which has been downloaded already.
    size_limit: int  # For one reply.
    max_age: float | None  # As for a page.
    loads_images: bool

    def __post_init__(self) -> None:
        self.gaps: set[Gap] = set()
        self.destination: str | None = None  # Where the page first tried to go instead.
        self.lifetime = self.page.lifetime
        self.is_storable = self.page.freshness.is_storable
        self.private_addresses = set(self.page.request.private_addresses)
        self._origin = self.page.request.url.origin
        self._cookies = self.page.request.cookies
        self._has_loaded = False
        self._bytes_left = MOST_BYTES
        self._slots = asyncio.Semaphore(MOST_AT_ONCE)

    async def answer(self, asked: TabRequest) -> Reply | None:
        if asked.is_navigation:
            return self._navigate(asked)
        if asked.method == "OPTIONS" and "access-control-request-method" in asked.headers:
            return _allow_preflight(asked.headers)
        if asked.kind not in (_WANTED_FOR_SCREENSHOT if self.loads_images else _WANTED):
            return None
        if asked.method != "GET":
            self._record(Gap.NOT_GET, asked)
            return None
        try:
            return await self._get(asked)
        except Error as error:
            self._record(_GAPS_BY_ERROR.get(error.kind, Gap.FAILED), asked)
            if isinstance(error, DomainRefused) and not self.page.request.access.cache_partition:
                self.lifetime = 0  # Sessions with other domain lists share the result.
            return None

    def _navigate(self, asked: TabRequest) -> Reply | None:
        """Give the browser the page, and then keep it there. The source decides whether to follow it."""
        resource = self.page.resource
        if not self._has_loaded:
            self._has_loaded = True
            is_declared = media_types.essence(resource.content_type) in formats.HTML.media_types
            content_type = resource.content_type if is_declared else "text/html"
            return Reply(HTTPStatus.OK, {"Content-Type": content_type}, resource.body)
        if asked.method != "GET":
            self.gaps.add(Gap.NOT_GET)
        elif asked.url.partition("#")[0] != resource.url:
            self.destination = self.destination or asked.url
        return None

    async def _get(self, asked: TabRequest) -> Reply | None:
        request = self._request(asked)
        is_own = request.url.origin == self._origin
        if asked.kind == "Document" and not is_own:
            return None  # Another site's frame is not this page's text, and would cost another process.
        async with self._slots:
            if self._bytes_left <= 0:
                raise TooLarge("the page has used all its bytes")
            answer = await (self._asset(request) if asked.kind in _ASSETS else self._download(request))
        reply = answer.reply
        self._bytes_left -= len(reply.body)
        self.private_addresses |= answer.private_addresses
        is_own_script = is_own and asked.kind == "Script"
        if reply.status in _REFUSING_STATUSES:
            self._record(Gap.REFUSED, asked)
        elif reply.status == HTTPStatus.TOO_MANY_REQUESTS or reply.status >= (400 if is_own_script else 500):
            # A 404 for data is no gap, since apps ask for files that are optional.
            self._record(Gap.FAILED, asked)
        elif reply.status < 300 and reply.body and (asked.kind in _DATA or is_own_script):
            # The page's text may come from this reply, so it must not be kept for longer.
            self.lifetime = min(self.lifetime, answer.lifetime)
            self.is_storable &= answer.is_storable
        return reply

    def _record(self, gap: Gap, asked: TabRequest) -> None:
        if asked.kind in _NEEDED:
            self.gaps.add(gap)
            if gap is Gap.FAILED:
                self.lifetime = 0  # The next attempt may do better.

    def _request(self, asked: TabRequest) -> Request:
        page, url = self.page.request, urls.parse(asked.url)
        # A script chooses the URL and reads the reply, so only the page's own origin gets its credentials.
        is_own = url.origin == asked.headers.get("origin", self._origin) == self._origin
        given = {name: asked.headers.get(name.lower(), "") for name in _REQUEST_HEADERS}
        headers = {
            name: value for name, value in given.items() if value and value.isascii() and value.isprintable()
        }
        request = Request(
            url,
            page.access,
            page.deadline,
            accept=headers.pop("Accept", "*/*"),
            headers=headers,
            uses_site_headers=is_own,
            follows_redirects=False,  # The browser must see each hop, or it would mistake the reply's origin.
            is_public_only=not page.is_private,
        )
        return replace(request, cookies=self._cookies) if is_own else request

    async def _download(self, request: Request) -> _Answer:
        async with self.client.get(request) as (last, response):
            return await self._read(last, response)

    async def _read(self, request: Request, response: Response) -> _Answer:
        blocked_pages.check_headers(response.header)
        if request.uses_site_headers:
            self._cookies = self._cookies.updated(request.url, response.set_cookie_headers)
        body = await response.body(max(0, min(self.size_limit, self._bytes_left)))
        headers = {name: value for name in _REPLY_HEADERS if (value := response.header(name))}
        freshness = response.freshness()
        return _Answer(
            Reply(response.status, headers, body),
            freshness.remaining(response.header("Last-Modified")),
            frozenset(request.private_addresses),
            freshness.is_storable,
        )

    async def _asset(self, request: Request) -> _Answer:
        """Return a script or a stylesheet, from the cache if it is fresh there or its site confirms it."""
        self.client.check(request.url, request.access)
        # As in a browser, each site has its own copies. So has each kind of request.
        kind = f"{request.uses_site_headers:d}{request.is_public_only:d}{'Origin' in request.headers:d}"
        key = PageKey(request.url.href, f"asset {kind} {self._origin}@{request.access.cache_partition}")
        stored, reply = await self._stored(key) or (None, None)
        if stored and reply:
            left = min(self.max_age or 0, stored.lifetime) - (age := time.time() - stored.fetched_at)
            if age >= 0 and left > 0:
                return _Answer(reply, stored.lifetime - age, frozenset(stored.private_addresses or ()))
            request = replace(request, validators=Validators(key.url, stored.etag, stored.last_modified))
        requested_at = self.store.database.next_time()
        async with self.client.get(request) as (last, response):
            answer, freshness = await self._read(last, response), response.freshness()
            validators = Validators(key.url, response.header("ETag"), response.header("Last-Modified"))
        with suppress(CacheFailed):
            if stored and reply and answer.reply.status == HTTPStatus.NOT_MODIFIED:
                confirmed = revalidated(stored, NotModified(last, freshness), requested_at)
                answer = replace(answer, reply=reply, lifetime=confirmed.lifetime)
                await self.store.record_revalidation(confirmed)
            elif answer.reply.status == HTTPStatus.OK and answer.is_storable:
                snapshot = await asyncio.to_thread(
                    _snapshot, key, answer, validators, freshness, requested_at
                )
                headers = msgspec.json.encode(answer.reply.headers)
                document = StoredDocument(UNINDEXED_OPTIONS, False, "asset", 0, "", "", headers)
                await self.store.add(snapshot, answer.reply.body, document)
        return answer

    async def _stored(self, key: PageKey) -> tuple[Snapshot, Reply] | None:
        """Return an asset's latest copy, unless it is damaged or the settings no longer allow its source."""
        with suppress(CacheFailed, UnsafeUrl, ValueError):
            if self.max_age is not None and (snapshot := await self.store.latest(key)):
                await self.client.check_stored(snapshot.hops, snapshot.private_addresses)
                document = await self.store.document(snapshot.id, UNINDEXED_OPTIONS)
                if document and (body := await self.store.body(snapshot.id)) is not None:
                    self.store.database.record_use(snapshot.id)
                    headers = msgspec.json.decode(document.details, type=dict[str, str])
                    return snapshot, Reply(HTTPStatus.OK, headers, body)
        return None


def _snapshot(
    key: PageKey, answer: _Answer, validators: Validators, freshness: Freshness, requested_at: float
) -> Snapshot:
    digest = hashlib.sha256(f"{key.url}#{key.variant}\n".encode())
    digest.update(answer.reply.body)
    return Snapshot(
        id=digest.hexdigest()[:16],
        url=key.url,
        variant=key.variant,
        final_url=key.url,
        redirects=(),
        status=HTTPStatus.OK.value,
        content_type=answer.reply.headers.get("Content-Type", ""),
        etag=validators.etag,
        last_modified=validators.last_modified,
        size=len(answer.reply.body),
        fetched_at=time.time(),
        requested_at=requested_at,
        lifetime=answer.lifetime,
        stated_lifetime=freshness.stated_lifetime,
        private_addresses=sorted(answer.private_addresses),
    )


def _allow_preflight(headers: Mapping[str, str]) -> Reply:
    """Answer a CORS preflight without the site. The request itself must still be a GET that it allows."""
    return Reply(
        HTTPStatus.NO_CONTENT,
        {
            "Access-Control-Allow-Origin": headers.get("origin", "*"),
            "Access-Control-Allow-Credentials": "true",
            "Access-Control-Allow-Methods": headers["access-control-request-method"],
            "Access-Control-Allow-Headers": headers.get("access-control-request-headers", ""),
        },
    )
