"""What the sources that use an API share: their requests, paging, revalidation, and the way back to the page.

A source only fetches. It stores the replies as the page's body, and `extract.apis` writes the document.
"""

import asyncio
import re
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Awaitable, Callable, Iterator, Mapping, Set
from contextlib import contextmanager, suppress
from http import HTTPStatus
from typing import NamedTuple
from urllib.parse import quote, unquote

import msgspec
from msgspec.structs import replace

from webporter.errors import (
    Challenge,
    Error,
    FetchFailed,
    HttpStatus,
    NeedsJavascript,
    RobotsDisallowed,
    Timeout,
    TooLarge,
)
from webporter.extract.apis.replies import CONTENT_TYPE, Replies, Value
from webporter.extract.document import Resource
from webporter.net import quotas, urls
from webporter.net.client import Request, Validators
from webporter.net.freshness import Freshness
from webporter.net.transport import Response
from webporter.net.urls import Url
from webporter.read.download import Download, NotModified
from webporter.read.sources.base import DEFAULT_VARIANT, FetchContext, Fetched
from webporter.read.sources.web import fetch_page
from webporter.results import WarningKind
from webporter.text import one_line
from webporter.workers import jobs

MOST_REQUESTS = 12  # For one page.
_SHARE_OF_TIME = 2 / 3  # Of what is left of the read's time. The rest is for the page, if the API fails.
_MOST_REF_PARTS = 3  # A branch such as feature/login/form has three.
_ERROR_BYTES = 16 << 10
_ETAGS_PREFIX = "replies "  # Starts a snapshot's ETag that lists each reply's. No site's ETag has a space.
_NEXT_LINK = re.compile(r'rel="?next\b')
_ERROR_MESSAGE = re.compile(r'"(?:error_)?message" ?: ?"([^"\\]{1,200})')
_REFUSAL = re.compile(r"secondary rate limit|throttle_violation")  # GitHub's and Stack Exchange's.
_STATED_WAIT = re.compile(r"available in (\d{1,9}) seconds")


class Plan(NamedTuple):
    """How to read one URL. `collect` makes the requests, and returns the kind of page that they describe."""

    root: str  # The URL at which the API's paths start.
    collect: Callable[["Api"], Awaitable[str]]


class ApiSource(ABC):
    """A source that reads some of a site's URLs through its API, or else through their pages."""

    variant = DEFAULT_VARIANT

    @abstractmethod
    def plan(self, url: Url) -> Plan | None:
        """Return how to read the URL, or None if it is not this source's."""

    def hosts(self, url: Url) -> Set[str]:
        return {urls.parse(plan.root).host} if (plan := self.plan(url)) else set()

    async def fetch(self, url: Url, context: FetchContext) -> Fetched | NotModified | None:
        if (plan := self.plan(url)) is None:
            return None
        api = Api(context, urls.parse(plan.root))
        try:
            return await api.revalidate() or await api.page(await plan.collect(api))
        except Error as failure:
            return await self.fall_back(context, plan, failure)

    async def fall_back(self, context: FetchContext, plan: Plan, failure: Error) -> Fetched | NotModified:
        return await read_page_instead(context, failure)


def root_at(host: str, page: Url) -> str:
    """Return the origin of an API that has a host of its own. It keeps a port that the page's URL gives."""
    scheme, _, authority = page.origin.partition("://")
    return f"{scheme}://{host}:{page.port}" if ":" in authority else f"https://{host}"


def path_of(url: Url) -> str:
    """Return the URL's path, still percent-encoded, without a final slash."""
    return url.href.removeprefix(url.origin).partition("?")[0].rstrip("/")


def ref_splits(path: str) -> Iterator[tuple[str, str]]:
    """Yield the likeliest ways to divide a URL's path into a ref and a file's path. Both may have slashes."""
    parts = path.removeprefix("refs/heads/").removeprefix("refs/tags/").split("/")
    for count in range(1, min(len(parts), _MOST_REF_PARTS) + 1):
        yield quote(unquote("/".join(parts[:count])), safe=""), "/".join(parts[count:])


async def read_page_instead(context: FetchContext, failure: Error) -> Fetched:
    """Read the page itself, with a warning that says why."""
    try:
        page = await fetch_page(replace(context.request, validators=None), context, prefers_markdown=True)
    except Error as error:
        # That the item is gone, or when to try again, helps more than that the page is closed to programs.
        is_conclusive = failure.details.get("status") in (404, 410) or "retry_after" in failure.details
        main = failure if is_conclusive and isinstance(error, Challenge | RobotsDisallowed) else error
        message = f"{failure.message}. The page itself failed too: {error.message}"
        if isinstance(error, NeedsJavascript):  # The browser may still read it, and then gives the warning.
            raise NeedsJavascript(message, source_failed=_warning(failure)) from error
        raise Error.rebuild(main.code, message, main.kind, **main.details) from error
    assert isinstance(page, Fetched), "only a conditional request is answered with NotModified"
    return with_warning(page, failure)


def with_warning(page: Fetched, failure: Error) -> Fetched:
    """Mark a page that was read instead of the API. It is never reused, so the next read tries the API."""
    download, document = page.download, page.document
    warnings = (*document.warnings, (WarningKind.SOURCE_FAILED, _warning(failure)))
    return Fetched(
        replace(download, request=replace(download.request, lifetime=0), etag="", last_modified=""),
        replace(document, warnings=warnings),
    )


def _warning(failure: Error) -> str:
    return f"this is the site's page, which may have less: {failure.message}"


def has_stored_replies(request: Request) -> bool:
    """Return whether the page's stored version came from an API, whose ETags mean nothing to the page."""
    return bool(request.validators and request.validators.etag.startswith(_ETAGS_PREFIX))


class Api:
    """The requests that one read sends to an API, one at a time, and the replies that it has kept."""

    def __init__(self, context: FetchContext, root: Url) -> None:
        self.replies = Replies()
        self._context = context
        self._root = root
        page, now = context.request, time.monotonic()
        deadline = now + (page.deadline - now) * _SHARE_OF_TIME
        self._request = replace(
            page, url=root, deadline=deadline, accept="application/json", validators=None, api_host=root.host
        )
        self._sent = 0
        self._kept: list[Download] = []
        self._changed: dict[str, Download] = {}  # What revalidation has downloaded, so that it is not wasted.
        self._has_failed_part = False

    async def get(self, path: str, part: str = "") -> Download:
        """Request a path of the API, or a whole URL of it. With `part`, keep the reply under that name."""
        url = urls.parse(path if path.startswith("http") else self._root.href.rstrip("/") + path)
        if not (reply := self._changed.pop(url.href, None)):
            self._sent += 1
            answer = await self._send(replace(self._request, url=url))
            assert isinstance(answer, Download), "only a conditional request is answered with NotModified"
            reply = answer
        if part:
            self.keep(part, reply)
        return reply

    def keep(self, part: str, reply: Download) -> None:
        """Make a reply part of the page."""
        self._kept.append(reply)
        self.replies.parts.setdefault(part, []).append(msgspec.Raw(reply.resource.body))

    async def get_pages(self, first_pages: Mapping[str, str], most_pages: int = MOST_REQUESTS) -> None:
        """Fetch lists that have numbered pages, taking turns so that a long one leaves requests for the rest.

        The failure of a list's first page is raised. That of a later page only cuts the list short.
        """
        pending = deque((part, 1) for part in first_pages)
        while pending:
            part, number = pending.popleft()
            path = first_pages[part]
            if number == 1:
                reply = await self.get(path, part)
            elif number > most_pages:
                self.replies.cut[part] = "a read takes only the latest"
                continue
            elif later := await self.get_more(f"{path}{'&' if '?' in path else '?'}page={number}", part):
                reply = later
            else:
                continue
            if _NEXT_LINK.search(reply.link_header):
                pending.append((part, number + 1))

    async def get_more(self, path: str, part: str) -> Download | None:
        """Fetch and keep a reply that the page can do without. If that is not possible, record why."""
        if self.may_continue(part):
            with self.optional(part):
                return await self.get(path, part)
        return None

    def may_continue(self, part: str) -> bool:
        """Return whether the read has a request left. If not, record that the part is cut short."""
        if self._sent >= MOST_REQUESTS:
            self.replies.cut[part] = f"a read makes at most {MOST_REQUESTS} requests"
            return False
        return True

    @contextmanager
    def optional(self, part: str) -> Iterator[None]:
        """If the block fails, record that the part is cut short, and go on."""
        try:
            yield
        except Error as error:
            self.replies.cut[part] = error.message
            self._has_failed_part = True

    async def pick(self, reply: Download, *paths: str) -> list[list[Value]]:
        """Return the values at each path of keys in a reply, which a worker parses."""
        return await self._context.run(jobs.PickValues(reply.resource.body, paths))

    def hold(self, seconds: float) -> None:
        """Let no read ask this API for so long."""
        self._context.client.hold_api(self._request, seconds)

    async def revalidate(self) -> NotModified | None:
        """Ask whether each reply of the stored page is still current, and stop at the first that is not."""
        stored = self._context.request.validators
        if not (stored and has_stored_replies(self._context.request)):
            return None
        confirmations = []
        for href, etag in _stored_etags(stored.etag).items():
            request = replace(self._request, url=urls.parse(href), validators=Validators(href, etag, ""))
            if request.url.host != self._root.host:
                return None
            if isinstance(answer := await self._send(request), Download):
                self._changed[href] = answer
                self._sent += 1
                return None
            confirmations.append(answer)
        return NotModified(*self._combined(confirmations)) if confirmations else None

    async def page(self, kind: str) -> Fetched:
        """Return the replies as one download of the page's URL, with the document that they make."""
        self.replies.kind = kind
        context, kept = self._context, self._kept
        await context.reserve(self._size())
        resource = Resource(context.request.url.href, CONTENT_TYPE, msgspec.json.encode(self.replies))
        request, freshness = self._combined(kept)
        etags = {reply.resource.url: reply.etag for reply in kept}
        can_revalidate = all(etags.values()) and not self._has_failed_part
        download = Download(
            request=replace(request, lifetime=0) if self._has_failed_part else request,
            resource=resource,
            status=HTTPStatus.OK.value,
            etag=_ETAGS_PREFIX + msgspec.json.encode(etags).decode() if can_revalidate else "",
            last_modified="",
            link_header="",
            freshness=freshness,
            received_at=kept[0].received_at,
        )
        return Fetched(download, await context.run(jobs.Extract(resource, context.options)))

    def _combined(self, answers: list[Download] | list[NotModified]) -> tuple[Request, Freshness]:
        """Return the page's request and freshness. It may be kept and reused only as every reply may."""
        freshness = min((answer.freshness for answer in answers), key=Freshness.remaining)
        is_storable = all(answer.freshness.is_storable for answer in answers)
        addresses = {address for answer in answers for address in answer.request.private_addresses}
        request = replace(self._context.request, private_addresses=addresses)
        return request, freshness._replace(is_storable=is_storable)

    def _size(self) -> int:
        return sum(len(reply.resource.body) for reply in self._kept)

    async def _send(self, first: Request) -> Download | NotModified:
        origin, context = self._root.origin, self._context
        try:
            async with (
                asyncio.timeout(first.deadline - time.monotonic()),
                context.client.get(first) as (request, response),
            ):
                # A stored page does not list these redirects, so no session could check them later.
                if any(urls.parse(hop).host != self._root.host for hop in request.redirects):
                    raise FetchFailed(f"the API at {origin} redirected to another host")
                if response.status == HTTPStatus.NOT_MODIFIED and first.validators:
                    return NotModified(request, response.freshness())
                if response.status != HTTPStatus.OK:
                    raise await self._error_of(response)
                body = await context.read_body(response, already_read=self._size())
        except TimeoutError as error:
            raise Timeout(f"the API at {origin} did not answer in time") from error
        except TooLarge as error:
            raise TooLarge("the API's replies are larger than the max_response_bytes setting") from error
        return Download(
            request=request,
            resource=Resource(request.url.href, "application/json", body),
            status=response.status,
            etag=response.header("ETag"),
            last_modified="",
            link_header=response.header_list("Link"),
            freshness=response.freshness(),
            received_at=time.time(),
        )

    async def _error_of(self, response: Response) -> HttpStatus:
        """Return the error for a bad status. Its text may report a spent quota that no header does."""
        text = ""
        with suppress(TooLarge):
            text = (await response.body(_ERROR_BYTES)).decode(errors="replace")
        seconds = quotas.wait_asked_for(response.status, response.header)
        if _REFUSAL.search(text):
            stated = _STATED_WAIT.search(text)
            seconds = seconds or (int(stated[1]) if stated else quotas.DEFAULT_WAIT)
            self.hold(seconds)
        said = f" ({one_line(found[1])})" if (found := _ERROR_MESSAGE.search(text)) else ""
        message = f"the API at {self._root.origin} answered {response.status}{said}"
        if response.status == HTTPStatus.UNAUTHORIZED:
            message += ", so it needs a valid token in the site_headers setting"
        if not seconds:
            return HttpStatus(message, status=response.status)
        seconds = round(min(seconds, quotas.LONGEST_WAIT))
        message += f", and its quota is spent for the next {seconds:,} s"
        return HttpStatus(message, status=response.status, retry_after=seconds)


def _stored_etags(etag: str) -> dict[str, str]:
    """Return the ETag of each URL. A page that was read instead of the API may have sent any text."""
    with suppress(msgspec.DecodeError):
        return msgspec.json.decode(etag.removeprefix(_ETAGS_PREFIX), type=dict[str, str])
    return {}
