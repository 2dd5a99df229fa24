"""A read from end to end: check the URL, get the page, and return the part of it that was asked for."""

import asyncio
import sys
import time
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

from cachetools import LRUCache
from msgspec.structs import replace

from webporter import params
from webporter.access import RequestAccess
from webporter.concurrency import Progress, no_progress
from webporter.errors import DnsFailed, Error, FetchFailed, HttpStatus, InvalidParams, Timeout
from webporter.extract import formats, media_types
from webporter.extract.document import Document, Options
from webporter.net import urls
from webporter.net.client import GuardedClient
from webporter.read import rendering
from webporter.read.cache import ANY_AGE, PageCache, PageRequest, read_deadline
from webporter.read.embedder import CALL_SECONDS, Embedder
from webporter.read.memory_cache import CachedPage
from webporter.read.sources.base import DEFAULT_VARIANT, HTML_VARIANT, RAW_VARIANT, Rendering
from webporter.results import Hit, Image, Notice, Page, WarningKind, timestamp
from webporter.store.database import CacheFailed
from webporter.store.pages import Snapshot
from webporter.views import anchors, table
from webporter.views.base import View
from webporter.views.table import ViewRequest
from webporter.workers import jobs
from webporter.workers.models import speech_jobs
from webporter.workers.models.embedding_jobs import Candidate
from webporter.workers.pool import WorkerPool

HIT_SECONDS = 10  # A search's whole answer waits for the slowest of the hits that it reads.
_HIT_CHARACTERS = 1500
_VIEW_CACHE_BYTES = 4 << 20
_VIEW_KEY_BYTES = 16 << 10  # A key may hold a long fragment or query.


@dataclass
class ReadService:
    """Serves `read`, and reads the hits of a search. The three numbers come from the settings."""

    client: GuardedClient
    cache: PageCache
    workers: WorkerPool
    timeout: float
    ttl: float
    max_chars: int
    embedder: Embedder | None = None

    def __post_init__(self) -> None:
        # Agents on one task ask for the same views. A snapshot never changes, so these never go stale.
        self._views: LRUCache[Hashable, View] = LRUCache(_VIEW_CACHE_BYTES, _view_size)

    async def read(
        self,
        read: params.Read,
        access: RequestAccess,
        last_snapshot: str | None = None,
        progress: Progress = no_progress,
    ) -> Page:
        """Read a page. `last_snapshot` is the version of it that the session saw last, if any."""
        fragment = urls.typed_fragment(read.url)
        view = ViewRequest.of(read, fragment, self.max_chars)
        options, route = Options.of(read), urls.route_in(fragment)
        request = PageRequest(
            rendering=Rendering(_when_to_render(read), route, read.screenshot),
            url=self._checked(read.url, access),
            options=options,
            access=access,
            max_age=None if read.fresh or read.screenshot else self.ttl,
            variant=RAW_VARIANT if options.mode == "raw" else DEFAULT_VARIANT,
            accepts_images=read.ocr or read.accept_image,
            accepts_audio=speech_jobs.is_installed(),
            needs_only_beginning=view.needs_only_beginning,
            progress=progress,
        )
        try:
            return await self._read(read, request, view, last_snapshot)
        except (DnsFailed, FetchFailed, HttpStatus, Timeout) as error:
            if not read.snapshot and (stored := await self.cache.latest_snapshot(request)):
                raise _with_snapshot_hint(error, stored) from error
            raise

    async def add_passages(
        self, hit: Hit, search: params.Search, access: RequestAccess
    ) -> tuple[Hit, Snapshot | None]:
        """Return the hit with its page's best passages, or with the error, and the version that was read."""
        try:
            url, max_age = self._checked(hit.url, access), None if search.fresh else self.ttl
            how = Rendering(route=urls.route_in(urls.typed_fragment(hit.url)))
            request = PageRequest(url, Options(), access, max_age, rendering=how)
            async with asyncio.timeout(HIT_SECONDS), read_deadline(self.timeout, request.url):
                page = await self._stored(request) or await self.cache.get(request)
                self.cache.store.database.record_use(page.snapshot.id)
                job = jobs.FindPassages(page.document, search.query, _HIT_CHARACTERS)
                passages = await self.workers.run(job, access.session)
            passages = passages and (await self._by_meaning(job, access.session) or passages)
            return replace(hit, passages=passages), page.snapshot
        except TimeoutError:
            failure: Error = Timeout(
                f"the page was not read in {HIT_SECONDS:g} s; read it by itself, which waits longer"
            )
        except Error as error:
            failure = error
        return replace(hit, error=failure.describe()), None

    async def _by_meaning(self, job: jobs.FindPassages, session: str) -> list[str] | None:
        """Choose a hit's passages again with the embedding model. Return None if that cannot be done now."""
        if not (self.embedder and await self.embedder.is_ready()):
            return None
        deadline = time.monotonic() + CALL_SECONDS
        with suppress(Error, TimeoutError):
            async with asyncio.timeout(CALL_SECONDS):
                shortlist = jobs.ShortlistPassages(job.document, job.query, job.max_chars)
                if len(texts := await self.workers.run(shortlist, session)) > 1:
                    found = await self.embedder.compare(
                        job.query, [*map(Candidate, texts)], session, deadline
                    )
                    return await self.workers.run(replace(job, similarities=found), session)
        return None

    def _checked(self, typed_url: str, access: RequestAccess) -> urls.Url:
        url = urls.parse_typed(typed_url)
        self.client.check(url, access)
        return url

    async def _read(
        self, read: params.Read, request: PageRequest, view: ViewRequest, last_snapshot: str | None
    ) -> Page:
        # `snapshot` wins over `fresh`, and `fresh` over continuing at `offset`.
        continues = bool(read.offset) and request.max_age is not None
        snapshot_id = read.snapshot or (last_snapshot if continues else None)
        page = in_memory = self.cache.get_from_memory(request, snapshot_id)
        if not (page or snapshot_id or read.offset):
            page = await self.cache.get_from_file(request)
        is_settled = page and (snapshot_id or not (read.offset or _needs_html(page, request, view)))
        if page and is_settled and not (view.needs_worker or _format_of(page).is_picture):
            # This is how most hits end. Nothing is left to wait for, so it needs no timer.
            self.cache.store.database.record_use(page.snapshot.id)
            piece = self._shared_piece(page, view) if in_memory else table.render(page.document, view)
            return _page(read, page, piece)
        async with read_deadline(self.timeout, request.url):
            if snapshot_id and (page := page or await self.cache.get_snapshot(request, snapshot_id)):
                return await self._result(read, page, view, request)
            if read.snapshot:
                problem = f"snapshot {read.snapshot!r} is unknown or was evicted"
                raise InvalidParams(f"{problem}; read again from offset 0 without it")
            if continues and not last_snapshot:
                request = replace(request, max_age=ANY_AGE)
            if snapshot_id or read.offset:
                page = page or await self._stored(request)
            page = page or await self.cache.get(request)
            if _needs_html(page, request, view):
                page = await self._html_if_better(page, request, view)
            if read.offset and (doubt := await self._why_pieces_may_not_join(page, last_snapshot)):
                message = f"{doubt}, so this piece may not join the earlier ones"
                page = replace(page, warnings=(*page.warnings, Notice(WarningKind.REFETCHED, message)))
            return await self._result(read, page, view, request)

    async def _stored(self, request: PageRequest) -> CachedPage | None:
        return self.cache.get_from_memory(request) or await self.cache.get_from_file(request)

    def _shared_piece(self, page: CachedPage, view: ViewRequest) -> View:
        """Return a piece of a page that is in use, and keep it for the next caller."""
        key = _view_key(page, view)
        return self._views.get(key) or self._keep_view(key, table.render(page.document, view))

    async def _view_from_worker(self, page: CachedPage, view: ViewRequest, session: str) -> View:
        if kept := self._views.get(key := _view_key(page, view)):
            return kept
        job = jobs.RenderView(page.document, replace(view, base_url=page.snapshot.final_url))
        return self._keep_view(key, await self.workers.run(job, session))

    def _keep_view(self, key: Hashable, view: View) -> View:
        with suppress(ValueError):  # The view is larger than the cache.
            self._views[key] = view
        return view

    async def _why_pieces_may_not_join(self, page: CachedPage, last_snapshot: str | None) -> str | None:
        if last_snapshot:
            return (
                None if page.snapshot.id == last_snapshot else "the page has changed since it was last read"
            )
        if page.cache_state == "miss":
            return "no stored version was left to continue"
        with suppress(CacheFailed):
            if await self.cache.store.has_other_versions(page.snapshot):
                return "the page has changed, and no snapshot was given"
        return None

    async def _result(
        self, read: params.Read, page: CachedPage, view: ViewRequest, request: PageRequest
    ) -> Page:
        self.cache.store.database.record_use(page.snapshot.id)
        if _names_lines_of_source(page, view):
            page = await self.cache.with_options(page, replace(request, options=Options(mode="raw"))) or page
        is_image = _format_of(page).is_picture
        if is_image and not request.accepts_images:  # Another caller had it stored.
            declared = media_types.essence(page.snapshot.content_type)
            raise formats.image_refusal(declared if declared in formats.IMAGE.media_types else "image/*")
        if view.needs_worker:
            rendered = await self._view_from_worker(page, view, request.access.session)
        else:
            rendered = table.render(page.document, view)
        result = _page(read, page, rendered)
        if is_image and read.accept_image:
            result.image = await self.cache.scaled_image(page, request.access.session)
        return result

    async def _html_if_better(
        self, markdown: CachedPage, request: PageRequest, view: ViewRequest
    ) -> CachedPage:
        """Return the page's HTML variant if it has what the site's Markdown lacks, or else the Markdown."""
        needs_menus = _needs_menus(request, view)
        with suppress(Error, TimeoutError):
            async with asyncio.timeout(self.timeout / 2):  # This leaves time to return the Markdown.
                for_html = replace(request, variant=HTML_VARIANT)
                html = await self._stored(for_html) or await self.cache.get(for_html)
            if needs_menus or anchors.section_at(html.document, view.anchor):
                return html
        if needs_menus:
            message = "the page's HTML could not be read; this is the site's Markdown"
            warning = Notice(WarningKind.MARKDOWN_ONLY, message)
            return replace(markdown, warnings=(*markdown.warnings, warning))
        return markdown


def _when_to_render(read: params.Read) -> params.Render:
    """Raise `InvalidParams` if the read asks for the browser, and also for something that excludes it."""
    if not (read.screenshot or read.render == "always"):
        return read.render
    conflicts = {
        "the mode raw": read.mode == "raw",
        "render never": read.render == "never",
        "snapshot": read.screenshot and read.snapshot,
    }
    if other := next(filter(conflicts.get, conflicts), None):
        asked = "screenshot" if read.screenshot else "render"
        raise InvalidParams(f"{asked} and {other} exclude each other; give only one of them")
    return "always"


def _format_of(page: CachedPage) -> formats.Format:
    return formats.BY_NAME[page.document.engine]


def _names_lines_of_source(page: CachedPage, view: ViewRequest) -> bool:
    """Return whether the URL names lines of a file, such as a notebook, whose document has other lines."""
    has_other_lines = _format_of(page).has_source_lines
    return has_other_lines and not view.section and bool(anchors.LINE_RANGE.fullmatch(view.anchor))


def _needs_menus(request: PageRequest, view: ViewRequest) -> bool:
    """Return whether the read asks for more than the page's content, which is all that its Markdown has."""
    return request.options.mode == "full" or (view.view == "links" and not view.section)


def _needs_html(page: CachedPage, request: PageRequest, view: ViewRequest) -> bool:
    """Return whether the page is a site's Markdown, and lacks the menus or the anchor that is wanted."""
    needs_menus = _needs_menus(request, view)
    if not (needs_menus or view.anchor) or request.variant == RAW_VARIANT:
        return False
    is_markdown = media_types.is_markdown(page.snapshot.content_type, page.snapshot.final_url)
    is_markdown_file = media_types.is_markdown("", request.url.href)
    if not is_markdown or page.document.engine != formats.TEXT.name or is_markdown_file:
        return False
    return needs_menus or not anchors.section_at(page.document, view.anchor)


def _view_key(page: CachedPage, view: ViewRequest) -> Hashable:
    # Another run of OCR may have got through more of the same snapshot's pages.
    return page.snapshot.id, page.options, len(page.document.content), view


def _view_size(view: View) -> int:
    return 2 * sys.getsizeof(view.content) + _VIEW_KEY_BYTES  # Once sent, a string also keeps its UTF-8.


def _with_snapshot_hint(error: Error, stored: Snapshot) -> Error:
    """Return a copy of the error that names a stored version. Identical requests share the original."""
    day = datetime.fromtimestamp(stored.fetched_at, UTC).date()
    message = f"{error.message}. To read the page as it was on {day}, give the snapshot {stored.id}"
    return Error.rebuild(error.code, message, error.kind, **error.details, snapshot=stored.id)


def page_of(url: str, document: Document, view: View, content_type: str, size: int, when: float) -> Page:
    """Return the result for a view of a document, with nothing in it that only a site or the cache knows."""
    return Page(
        url=url,
        final_url=url,
        redirects=[],
        status=200,
        content_type=media_types.essence(content_type),
        engine=document.engine,
        title=document.title,
        author=document.author,
        published=document.published,
        language=document.language,
        pages=document.pages,
        content=view.content,
        offset=view.offset,
        next_offset=view.next_offset,
        characters=len(view.content),
        total_characters=len(document.content),
        truncated=view.next_offset is not None,
        bytes=size,
        snapshot="",
        fetched_at=timestamp(when),
        cached=False,
        cache_state="miss",
        warnings=[Notice(*warning) for warning in document.warnings + view.warnings],
    )


def _page(read: params.Read, page: CachedPage, view: View) -> Page:
    snapshot, document = page.snapshot, page.document
    result = page_of(read.url, document, view, snapshot.content_type, snapshot.size, snapshot.fetched_at)
    result.final_url = snapshot.final_url
    result.redirects += snapshot.redirects
    result.status = snapshot.status
    result.snapshot = snapshot.id
    result.total_characters += page.omitted_characters
    result.cached = page.cache_state != "miss"
    result.cache_state = page.cache_state
    if page.screenshot:
        result.image = Image("image/png", page.screenshot)
    warnings = [*page.warnings, *result.warnings]
    if rendering.is_rendered(snapshot):
        result.rendered = True
        warnings += rendering.warnings_of_rendered(snapshot)
    if "#" in snapshot.url:  # The fragment was the app's route.
        warnings = [warning for warning in warnings if warning.kind != WarningKind.UNKNOWN_FRAGMENT]
    if snapshot.next_url:
        warnings.append(Notice(WarningKind.NEXT_PAGE, f"the site has a next page at {snapshot.next_url}"))
    if read.offset and not read.fresh and read.offset == len(document.content) and not view.content:
        message = "this version of the page ends here; to see whether it has grown, read it with fresh"
        warnings.append(Notice(WarningKind.EMPTY_PAGE, message))
    if not document.content or document.content.isspace():
        row = _format_of(page) if snapshot.size else formats.TEXT
        if row.why_empty and (read.ocr or not row.is_picture):
            warnings.append(Notice(WarningKind.EMPTY_PAGE, row.why_empty))
    result.warnings = warnings
    return result
