"""Reads a page in the browser, and decides when a read needs that."""

import asyncio
import time
from collections.abc import Iterator, Set
from contextlib import suppress
from dataclasses import dataclass

from cachetools import LRUCache
from msgspec import Struct
from msgspec.structs import replace

from webporter.browser.pool import BrowserPool
from webporter.browser.process import BrowserProcess
from webporter.browser.tab import Rendered, open_tab
from webporter.errors import Challenge, Error, NeedsJavascript, Unavailable, UnsupportedType
from webporter.extract import formats, media_types
from webporter.extract.document import Resource
from webporter.net import urls
from webporter.net.client import GuardedClient, Request
from webporter.net.urls import Url
from webporter.read.cache import PageCache, PageRequest
from webporter.read.download import Download
from webporter.read.memory_cache import CachedPage
from webporter.read.page_network import Gap, PageNetwork
from webporter.read.sources.base import DEFAULT_VARIANT, RENDERED_VARIANT, FetchContext, Fetched
from webporter.results import Notice, WarningKind
from webporter.store.database import CacheFailed
from webporter.store.pages import PageStore, Snapshot
from webporter.views import anchors
from webporter.workers import jobs

SETTLE_SECONDS = 10

_SHARE_OF_TIME = 0.6  # Of what is left of a read, for waiting for a turn and then again for the page.
_LONGEST_REDIRECT_TEXT = 300  # A page with more is worth reading itself, wherever it wants to go.
# A rendered snapshot's gaps follow this in its content type, so that they last as long as it does.
_RENDERED_TYPE = "text/html; charset=utf-8; rendered="
_MOST_REMEMBERED_URLS = 10_000
_ROUTE_NOT_SHOWN = "the URL's fragment looks like an app's route, which only the page's JavaScript can show"
_NOT_ASKED = "to run it in the browser, read with render"
_GAPS = {
    Gap.NOT_GET: "it tried to send data, and only GET requests go out",
    Gap.REFUSED: "some of its requests were refused by the guard, the domain lists or their site",
    Gap.ROBOTS: "robots.txt forbids some of its scripts or data",
    Gap.FAILED: "some of its scripts or data failed to load",
    Gap.OVER_LIMIT: "it went over the limit on requests or bytes",
    Gap.WEBSOCKET: "it wanted a WebSocket, which it cannot have",
    Gap.UNSETTLED: "it was still loading or changing when its time was up",
}


class RenderedSource(Struct, frozen=True):
    """Downloads a page, runs its scripts, and extracts what it shows then."""

    browsers: BrowserPool
    client: GuardedClient
    store: PageStore
    size_limit: int
    variant = RENDERED_VARIANT

    def hosts(self, url: Url) -> Set[str]:
        return set()

    async def fetch(self, url: Url, context: FetchContext) -> Fetched:
        if context.rendering.route:
            context.request.access.check_route()
        if page := context.rendering.html:
            await context.reserve(len(page.resource.body))
        page = page or await _download(context.request, context)
        return await self._read(page, context.rendering.route, context)

    async def _read(self, page: Download, route: str, context: FetchContext) -> Fetched:
        with suppress(NeedsJavascript):  # This raises for a bot check, whose scripts must never run.
            document = await context.run(jobs.Extract(page.resource, context.options))
            if document.engine != formats.HTML.name:
                if context.rendering.screenshot:
                    raise UnsupportedType(
                        "only an HTML page has a screenshot; read this one without it",
                        content_type=media_types.essence(page.resource.content_type)[:100],
                    )
                return Fetched(page, document)
        url = urls.with_route(page.resource.url, route)
        rendered, network = await self._render(url, page, context)
        resource = Resource(url, _RENDERED_TYPE + "+".join(sorted(network.gaps)), rendered.html)
        document = await context.run(jobs.Extract(resource, context.options))
        if network.destination and len(document.content) < _LONGEST_REDIRECT_TEXT:
            onward = await _download(page.request.redirected(network.destination, page.lifetime), context)
            return await self._read(onward, urls.route_in(network.destination.partition("#")[2]), context)
        if not (document.content.strip() or rendered.screenshot):
            cause = _explain(network.gaps) or "its scripts may be broken, or it may need a login or a click"
            raise NeedsJavascript(
                f"the page is empty even after its JavaScript ran: {cause}; try another source"
            )
        download = replace(
            page,
            request=replace(
                page.request, lifetime=network.lifetime, private_addresses=network.private_addresses
            ),
            resource=resource,
            etag="",
            freshness=page.freshness._replace(is_storable=network.is_storable),
        )
        return Fetched(download, document, rendered.screenshot)

    async def _render(self, url: str, page: Download, context: FetchContext) -> tuple[Rendered, PageNetwork]:
        def seconds() -> float:
            return _SHARE_OF_TIME * (page.request.deadline - time.monotonic())

        async def render_in(browser: BrowserProcess) -> tuple[Rendered, PageNetwork]:
            screenshot, limit = context.rendering.screenshot, self.size_limit
            network = PageNetwork(self.client, self.store, page, limit, context.max_age, screenshot)
            async with open_tab(browser, network) as tab:
                return await tab.render(url, min(SETTLE_SECONDS, seconds()), limit, screenshot), network

        rendered, network = await self.browsers.run(render_in, page.request.access.session, seconds())
        gaps = {
            Gap.UNSETTLED: not rendered.is_settled,
            Gap.WEBSOCKET: rendered.wanted_websocket,
            Gap.OVER_LIMIT: rendered.made_too_many_requests,
        }
        network.gaps.update(gap for gap, is_there in gaps.items() if is_there)
        return rendered, network


@dataclass
class RenderingCache(PageCache):
    """A page cache that gives a page's rendered variant when the read asks for it, or the page needs it."""

    browsers: BrowserPool

    def __post_init__(self) -> None:
        super().__post_init__()
        # Hashes of the URLs that may have a rendered variant. They spare every other read a query.
        self._rendered_urls: LRUCache[int, bool] = LRUCache(_MOST_REMEMBERED_URLS)
        self._knows_stored_urls = False

    def get_from_memory(self, request: PageRequest, snapshot_id: str | None = None) -> CachedPage | None:
        if snapshot_id or request.variant != DEFAULT_VARIANT:
            return super().get_from_memory(request, snapshot_id)
        if request.rendering.when != "always":
            page = super().get_from_memory(request)
            if page and not _why_unfinished(page, request):
                return page
            if not self._may_skip_to_rendered(request):
                return None
        return super().get_from_memory(_rendered(request))

    async def get_from_file(self, request: PageRequest) -> CachedPage | None:
        if request.variant != DEFAULT_VARIANT:
            return await super().get_from_file(request)
        page = None if request.rendering.when == "always" else await super().get_from_file(request)
        return page if page and not _why_unfinished(page, request) else None

    async def get(self, request: PageRequest) -> CachedPage:
        if request.variant != DEFAULT_VARIANT:
            return await super().get(request)
        if request.rendering.when == "always":
            return await self._render(request)
        try:
            page = await super().get(request)
        except NeedsJavascript as empty:
            return await self._render_empty(request, empty)
        problem = _why_unfinished(page, request)
        return await self._render_unfinished(request, page, problem) if problem else page

    async def latest_snapshot(self, request: PageRequest) -> Snapshot | None:
        rendered = _may_render(request) and await super().latest_snapshot(_rendered(request))
        return rendered or await super().latest_snapshot(request)

    async def _share_load(self, request: PageRequest) -> CachedPage:
        """Look for the rendered page first, since an app that is empty has no snapshot of its own."""
        if not self._knows_stored_urls:
            await self._recall_stored_urls()
        if request.max_age and self._may_skip_to_rendered(request):
            stored = await self._latest(_rendered(request))
            if stored and request.accepts(stored):
                return await self._get_rendered(request)
        return await super()._share_load(request)

    async def _recall_stored_urls(self) -> None:
        with suppress(CacheFailed):
            for url in await self.store.urls_with_variant(RENDERED_VARIANT, _MOST_REMEMBERED_URLS):
                self._rendered_urls[hash(url.partition("#")[0])] = True
        self._knows_stored_urls = True

    def _may_skip_to_rendered(self, request: PageRequest) -> bool:
        """Return whether a stored rendering will do at once. A source with a better version comes first."""
        return (
            hash(request.url.href) in self._rendered_urls
            and _may_render(request)
            and not any(source.hosts(request.url) for source in self.sources)
        )

    async def _render(self, request: PageRequest) -> CachedPage:
        self.browsers.find()  # Without one, fail before the budget is charged.
        self._rendered_urls[hash(request.url.href)] = True
        return await self._get_rendered(request)

    async def _get_rendered(self, request: PageRequest) -> CachedPage:
        rendered = _rendered(request)
        return await self.get_from_file(rendered) or await self.get(rendered)

    async def _render_empty(self, request: PageRequest, empty: NeedsJavascript) -> CachedPage:
        reason = _NOT_ASKED
        try:
            if _may_render(request):
                return _with_failure(await self._render(request), empty.details.get("source_failed"))
        except Unavailable as error:
            reason = error.message
        problem, _, alternative = empty.message.rpartition("; ")
        raise NeedsJavascript(f"{problem}: {reason}. Otherwise, {alternative}")

    async def _render_unfinished(self, request: PageRequest, page: CachedPage, problem: str) -> CachedPage:
        """Return the rendered page. If that fails, return `page` with a warning that says why."""
        reason = _NOT_ASKED
        try:
            if _may_render(request):
                async with asyncio.timeout(0.8 * self.timeout):  # This leaves time to return the page.
                    rendered = await self._render(request)
                return _with_failure(rendered, dict(page.document.warnings).get(WarningKind.SOURCE_FAILED))
        except TimeoutError:
            reason = "rendering it took too long"
        except Challenge:
            raise
        except Error as error:
            reason = error.message
        others = [each for each in page.document.warnings if each[0] != WarningKind.UNFINISHED_PAGE]
        warnings = (*others, (WarningKind.UNFINISHED_PAGE, f"{problem}: {reason}"))
        document = replace(page.document, warnings=warnings)
        return replace(page, document=document)


def is_rendered(snapshot: Snapshot) -> bool:
    return snapshot.variant.startswith(RENDERED_VARIANT) and snapshot.content_type.startswith(_RENDERED_TYPE)


def warnings_of_rendered(snapshot: Snapshot) -> Iterator[Notice]:
    """Yield the warning for a rendered snapshot, if it may be incomplete."""
    if cause := _explain(set(snapshot.content_type.rpartition("=")[2].split("+"))):
        yield Notice(WarningKind.INCOMPLETE_RENDER, f"the rendered page may be incomplete: {cause}")


def _explain(gaps: Set[str]) -> str:
    return "; ".join(sentence for gap, sentence in _GAPS.items() if gap in gaps)


def _may_render(request: PageRequest) -> bool:
    return request.variant == DEFAULT_VARIANT and request.rendering.when != "never"


def _rendered(request: PageRequest) -> PageRequest:
    return replace(request, variant=RENDERED_VARIANT)


def _with_failure(page: CachedPage, message: object) -> CachedPage:
    """Add the warning of the source that left the page to the browser, if one did."""
    if not message:
        return page
    warning = Notice(WarningKind.SOURCE_FAILED, str(message))
    return replace(page, warnings=(*page.warnings, warning))


def _why_unfinished(page: CachedPage, request: PageRequest) -> str | None:
    """Return why a page needs the browser although it has text, or None if it does not."""
    document, route = page.document, request.rendering.route
    has_route = route.startswith(("/", "!")) and document.engine == formats.HTML.name
    if has_route and not (is_rendered(page.snapshot) or anchors.section_at(document, route)):
        return _ROUTE_NOT_SHOWN
    return dict(document.warnings).get(WarningKind.UNFINISHED_PAGE) if document.warnings else None


async def _download(request: Request, context: FetchContext) -> Download:
    # That a page's markup is unchanged would say nothing about its data.
    page = await context.download(replace(request, validators=None))
    assert isinstance(page, Download)
    return page
