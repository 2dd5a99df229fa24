"""The HTTP client that every request for a page goes through."""

import asyncio
import math
import ssl
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence, Set
from contextlib import (
    AbstractAsyncContextManager,
    AsyncExitStack,
    asynccontextmanager,
    contextmanager,
    nullcontext,
    suppress,
)
from dataclasses import dataclass, field
from functools import partial
from ipaddress import ip_address

from msgspec import Struct
from msgspec.structs import replace

from webporter.access import RequestAccess, covers
from webporter.concurrency import SingleFlight
from webporter.errors import (
    Busy,
    DnsFailed,
    DomainRefused,
    Error,
    FetchFailed,
    RobotsDisallowed,
    TooManyRedirects,
    UnsafeUrl,
)
from webporter.net import intermediates, quotas, robots, urls
from webporter.net.cookies import CookieJar
from webporter.net.guard import Guard, Pinned
from webporter.net.intermediates import Intermediates
from webporter.net.robots import FetchTimer, RobotsCache, RobotsTxt
from webporter.net.searxng_aliases import SearxngAliases
from webporter.net.site_headers import SiteHeaders, secrets_in
from webporter.net.throttle import Throttle
from webporter.net.transport import Response, Transport, UnknownIssuer
from webporter.net.urls import Url

MOST_REDIRECTS = 5
_STORED_LOOKUP_SECONDS = 1
_REDIRECT_STATUSES = {301, 302, 303, 307, 308}


class Validators(Struct, frozen=True):
    """The ETag and Last-Modified of a stored response. They are sent only to the URL that issued them."""

    url: str
    etag: str
    last_modified: str

    def headers_for(self, url: Url) -> dict[str, str]:
        headers = {"If-None-Match": self.etag, "If-Modified-Since": self.last_modified}
        return {name: value for name, value in headers.items() if value and url.href == self.url}


class Request(Struct, frozen=True):
    """A GET request on behalf of a session."""

    url: Url
    access: RequestAccess
    deadline: float  # On the monotonic clock. It limits waits in queues; the caller enforces it.
    accept: str = "*/*"
    accepts_images: bool = False
    accepts_audio: bool = False
    validators: Validators | None = None
    redirects: Sequence[str] = ()  # The URLs that the page has led to so far, ending with `url`.
    exempt_hosts: Set[str] = frozenset()  # The session's domain lists do not apply to these.
    private_addresses: Set[str] = frozenset()  # The non-public addresses of this URL and the earlier ones.
    lifetime: float = math.inf  # For how many seconds the responses that led to `url` stay fresh.
    cookies: CookieJar = CookieJar()  # What the responses of this chain have set.
    api_host: str = ""  # The host of the API that a source is asking. robots.txt does not govern it.
    # Whether it carries its origin's `site_headers`. A request that a page's scripts choose must not.
    uses_site_headers: bool = True
    headers: Mapping[str, str] = {}  # Further ones, for every hop.
    follows_redirects: bool = True
    is_public_only: bool = False  # Even the networks that the settings allow are refused.
    is_private: bool = False  # Whether `url` itself was found at a non-public address.

    def redirected(self, reference: str, lifetime: float = math.inf) -> "Request":
        """Return the request for the URL that this one points to, by a Location header or in its content."""
        if len(self.redirects) >= MOST_REDIRECTS:
            raise TooManyRedirects(
                f"{self.url.origin} redirected more than {MOST_REDIRECTS} times; the page may need a login "
                "or a browser, so try another source"
            )
        with _redirected_by(self.url.origin):
            url = urls.parse(reference, self.url.href)
        redirects, lifetime = (*self.redirects, url.href), min(self.lifetime, lifetime)
        return replace(self, url=url, redirects=redirects, lifetime=lifetime, is_private=False)


_Send = Callable[[Request, Pinned], AbstractAsyncContextManager[Response]]


@dataclass
class GuardedClient:
    """Sends requests, and follows their redirects, under all the rules that protect this machine and sites.

    The first URL and each redirect must pass the session's domain lists, the SSRF guard, the origin's
    throttle and its robots.txt. The session's budget is charged once.
    """

    guard: Guard
    transport: Transport
    throttle: Throttle
    robots_cache: RobotsCache | None  # Without one, robots.txt is not consulted.
    intermediates: Intermediates | None = None  # Without this, a missing certificate is not fetched.
    site_headers: SiteHeaders = field(default_factory=SiteHeaders)

    def __post_init__(self) -> None:
        self._quotas = quotas.Quotas()
        self._searxng_aliases = SearxngAliases(self.guard, self.transport)
        self._robots_fetches: SingleFlight[RobotsTxt] = SingleFlight()
        self._certificate_fetches: SingleFlight[ssl.SSLContext] = SingleFlight()

    def check(self, url: Url, access: RequestAccess) -> None:
        """Raise if the URL is refused by a rule that needs no network. Cached pages must pass this too."""
        self.guard.policy.check(url)
        access.check_host(url.host)

    async def check_stored(self, hops: Sequence[str], private_addresses: Sequence[str] | None) -> None:
        """Raise `UnsafeUrl` if today's settings would refuse the download that a stored page came from.

        `hops` are its URL and redirects. If its addresses were not recorded, the names are resolved again.
        """
        policy = self.guard.policy
        for url in map(urls.parse, hops):
            policy.check(url)
            if private_addresses is None:
                with suppress(DnsFailed, TimeoutError):  # Stored pages stay readable offline.
                    async with asyncio.timeout(_STORED_LOOKUP_SECONDS):
                        await self.guard.pin(url)
        if private_addresses:
            policy.admit(urls.parse(hops[0]), [ip_address(address) for address in private_addresses])

    @asynccontextmanager
    async def get(self, request: Request) -> AsyncIterator[tuple[Request, Response]]:
        """Yield the last request of the chain of redirects, and its response, whose body is still unread."""
        await request.access.charge()
        async with self._follow(request, self._send_for_page) as exchange:
            yield exchange

    def hold_api(self, request: Request, seconds: float) -> None:
        """Let no source ask this request's API for so long. An API may ask for that in a reply's body."""
        self._quotas.hold(*self._quota_key(request), seconds)

    async def robots_txt(self, request: Request) -> RobotsTxt:
        """Return the robots.txt that governs a request. One that the site fails to send allows everything."""
        pinned = await self._pin(request, redirected_by=None)
        async with self.throttle.slot(request.url.origin, request.access.session, request.deadline):
            return await self._robots_txt(request, pinned)

    @asynccontextmanager
    async def _follow(
        self, request: Request, send: _Send, pinned: Pinned | None = None
    ) -> AsyncIterator[tuple[Request, Response]]:
        """Check and send each request of a chain of redirects. With `pinned`, the first needs no check."""
        pinned = pinned or await self._pin(request, redirected_by="the page" if request.redirects else None)
        while True:
            url = request.url
            if private := set(map(str, filter(self.guard.policy.why_restricted, pinned.addresses))):
                if request.is_public_only:
                    raise UnsafeUrl(f"{url.host} is not public, so a public page may not request it")
                addresses = request.private_addresses | private
                request = replace(request, private_addresses=addresses, is_private=True)
            async with send(request, pinned) as response:
                if set_cookies := response.set_cookie_headers:
                    request = replace(request, cookies=request.cookies.updated(url, set_cookies))
                location = response.header("Location")
                if response.status not in _REDIRECT_STATUSES or not (location and request.follows_redirects):
                    yield request, response
                    return
            request = request.redirected(location, response.freshness().remaining())
            pinned = await self._pin(request, redirected_by=url.origin)

    async def _pin(self, request: Request, redirected_by: str | None) -> Pinned:
        """Apply the session's domain lists and the guard to the request's URL."""
        if request.url.host not in request.exempt_hosts:
            request.access.check_host(request.url.host)
        with _redirected_by(redirected_by) if redirected_by else nullcontext():
            return await self.guard.pin(request.url)

    @asynccontextmanager
    async def _send_for_page(self, request: Request, pinned: Pinned) -> AsyncIterator[Response]:
        """Send a request in one of its origin's slots, provided that robots.txt allows it.

        The requests that the page needs first, for robots.txt and for certificates, use the same slot.
        """
        url = request.url
        if is_for_source := url.host == request.api_host:
            await self._quotas.wait(*self._quota_key(request), request.deadline)
        is_api = is_for_source or quotas.is_public_api(url)
        async with self.throttle.slot(url.origin, request.access.session, request.deadline):
            robots_txt = RobotsTxt() if is_api else await self._robots_txt(request, pinned)
            if not await robots_txt.allows(url):
                raise RobotsDisallowed(
                    f"the robots.txt of {url.origin} forbids this page; use another source, or add "
                    f"{url.host} to the robots_exempt setting"
                )
            async with self._send_completing_certificates(request, pinned) as response:
                retry_after = response.header("Retry-After")
                response.pause = self.throttle.record_response(url.origin, response.status, retry_after)
                if is_api and (seconds := quotas.wait_asked_for(response.status, response.header)):
                    self.hold_api(request, seconds)
                yield response

    def _quota_key(self, request: Request) -> tuple[str, bool]:
        origin = request.url.origin
        return origin, origin in self.site_headers.by_origin and not request.access.cache_partition

    @asynccontextmanager
    async def _send_completing_certificates(
        self, request: Request, pinned: Pinned, timer: FetchTimer | None = None
    ) -> AsyncIterator[Response]:
        """Send a request. If the site omits an intermediate certificate, fetch that and try again."""
        origin, known = request.url.origin, self.intermediates
        async with AsyncExitStack() as stack:
            try:
                tls = known.contexts.get(origin) if known else None
                response = await stack.enter_async_context(self._send(request, pinned, tls, timer))
            except UnknownIssuer:
                if known is None:
                    raise
                download = partial(self._download_certificate, request)
                tls = await self._certificate_fetches.run(
                    origin, lambda _: known.complete(pinned, download), access=request.access
                )
                response = await stack.enter_async_context(self._send(request, pinned, tls, timer))
            yield response

    @asynccontextmanager
    async def _send(
        self,
        request: Request,
        pinned: Pinned,
        tls: ssl.SSLContext | None = None,
        timer: FetchTimer | None = None,
    ) -> AsyncIterator[Response]:
        """Send one request. `timer` runs from the moment when it has a connection."""
        await self._searxng_aliases.check(pinned, tls)
        headers = {"Accept": request.accept, **request.headers, **request.cookies.headers_for(request.url)}
        if request.validators:
            headers |= request.validators.headers_for(request.url)
        configured: Mapping[str, str] = {}
        if request.uses_site_headers:
            configured = self.site_headers.for_request(pinned, request.access, self.guard.policy)
        headers |= configured
        # A timed request gets a new connection, since a dead one from the pool would look like a slow site.
        exchange = self.transport.get(
            pinned, headers, tls=tls, may_reuse=not timer, on_connected=timer.start if timer else None
        )
        try:
            async with exchange as response:
                response.secrets = list(secrets_in(configured))
                yield response
        finally:
            if timer:
                timer.stop()

    async def _download_certificate(self, page: Request, url: Url) -> bytes:
        request = Request(url, page.access, page.deadline, uses_site_headers=False)
        async with self._follow(request, self._send) as (last, response):
            if response.status != 200:
                raise FetchFailed(f"{last.url.origin} answered {response.status}")
            return await response.body(intermediates.LARGEST_FILE)

    async def _robots_txt(self, page: Request, pinned: Pinned) -> RobotsTxt:
        url, cache = page.url, self.robots_cache
        if cache is None or covers(cache.exempt, url.host):
            return RobotsTxt()
        try:
            return cache.by_origin.get(url.origin) or await self._robots_fetches.run(
                url.origin, lambda _: self._fetch_robots_txt(page, pinned, cache), access=page.access
            )
        except DomainRefused:
            return RobotsTxt()  # This is not cached, because other sessions may follow the file's redirect.

    async def _fetch_robots_txt(self, page: Request, pinned: Pinned, cache: RobotsCache) -> RobotsTxt:
        """Fetch and keep a robots.txt. A failure that may be ours is raised, and nothing is kept."""
        url = urls.parse("/robots.txt", page.url.href)
        request = Request(
            url,
            page.access,
            page.deadline,
            "text/plain, */*;q=0.5",
            exempt_hosts=page.exempt_hosts,
            uses_site_headers=False,  # Every session shares the answer.
        )
        timer = FetchTimer(cache.fetch_timeout)
        send = partial(self._send_completing_certificates, timer=timer)
        body = None
        try:
            async with (
                timer.enforced(),
                self._follow(request, send, replace(pinned, url=url)) as (_, response),
            ):
                if 200 <= response.status < 300:
                    await response.receive(robots.LARGEST_FILE)
                    timer.stop()  # Decompressing may have to wait for one of our threads.
                    body = await response.body(robots.LARGEST_FILE)
                elif response.status != 429 and response.status < 500:
                    body = b""  # The site has no such file.
        except (Busy, DomainRefused):
            raise
        except (Error, TimeoutError):
            if not timer.has_started:
                raise  # The site was never reached, perhaps because our network is down.
        return await cache.add(url.origin, body)


@contextmanager
def _redirected_by(sender: str) -> Iterator[None]:
    """Say in a refusal that the URL came from `sender`, since the caller never saw that URL."""
    try:
        yield
    except UnsafeUrl as refusal:
        message = f"{sender} redirected to a URL that was refused: {refusal.message}"
        raise UnsafeUrl(message, **refusal.details) from refusal
