"""Gets a page and its document from memory, from the cache file, or else from its sources."""

import asyncio
import math
import time
from collections import Counter
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from http import HTTPStatus

from cachetools import TTLCache
from msgspec import Struct, field
from msgspec.structs import replace

from webporter.access import RequestAccess
from webporter.concurrency import Progress, SingleFlight, no_progress
from webporter.errors import Busy, HttpStatus, InvalidParams, Timeout, UnsafeUrl, UnsupportedType
from webporter.extract import media_types
from webporter.extract.document import Document, Options, Resource
from webporter.net import urls
from webporter.net.client import Request, Validators
from webporter.net.urls import Url
from webporter.read.body_memory import BodyMemory, Reservation
from webporter.read.download import Downloader, NotModified
from webporter.read.memory_cache import CachedPage, MemoryCache
from webporter.read.ocr import Ocr
from webporter.read.records import decode_document, encode_document, new_snapshot, revalidated
from webporter.read.sources.base import (
    DEFAULT_VARIANT,
    HTML_VARIANT,
    RENDERED_VARIANT,
    FetchContext,
    Fetched,
    Rendering,
    Source,
)
from webporter.read.transcriber import Transcriber
from webporter.results import Image, Notice, WarningKind
from webporter.store.database import CacheFailed
from webporter.store.pages import PageKey, PageStore, Snapshot
from webporter.workers import jobs
from webporter.workers.pool import WorkerPool

ANY_AGE = math.inf

_HASHED_INLINE_BYTES = 512 << 10  # Hashing less takes no longer than handing it to a thread.
_SIMULTANEOUS_SECONDS = 1  # Requests that bypass the cache share a fetch only if they are this close.
_MOST_RECENT_FETCHES = 10_000
_BUSY_LOADS = 4  # With this many, a session's next load may wait in a queue behind them.
_MOST_ALLOWED_ADDRESSES = 256


class PageRequest(Struct, frozen=True):
    """Which page a caller wants, how it is to be extracted, and how old it may be."""

    url: Url
    options: Options
    access: RequestAccess
    # In seconds; the site may allow less. None bypasses the cache, while 0 still allows a revalidation.
    # ANY_AGE takes the latest stored version, whatever the site allows.
    max_age: float | None
    variant: str = DEFAULT_VARIANT
    rendering: Rendering = field(default_factory=Rendering)
    accepts_images: bool = False  # Otherwise an image is refused, and not downloaded.
    accepts_audio: bool = False  # The same, for a recording.
    # The document may then come without its sections, its links and the text after `paging.beginning_end`.
    needs_only_beginning: bool = False
    progress: Progress = no_progress

    @property
    def key(self) -> PageKey:
        url, partition = self.url.href, self.access.cache_partition
        if self.variant == RENDERED_VARIANT:
            url = urls.with_route(url, self.rendering.route)
        return PageKey(url, f"{self.variant}@{partition}" if partition else self.variant)

    def accepts(self, snapshot: Snapshot) -> bool:
        """Return whether a stored version is fresh enough. After a clock is set back, none is."""
        age = time.time() - snapshot.fetched_at
        return self.max_age == ANY_AGE or 0 <= age < min(self.max_age or 0, snapshot.lifetime)


@asynccontextmanager
async def read_deadline(seconds: float, url: Url) -> AsyncIterator[float]:
    """Raise `Timeout` if the block takes longer than `seconds`. Yield that moment on the monotonic clock."""
    try:
        async with asyncio.timeout(seconds):
            yield time.monotonic() + seconds
    except TimeoutError as error:
        raise Timeout(
            f"the page from {url.origin} was not fetched and converted in {seconds:g} s; "
            "try again, or raise the read_timeout setting"
        ) from error


@dataclass
class PageCache:
    """Serves stored pages while they are fresh, and fetches each other page once for all who want it."""

    store: PageStore
    sources: Sequence[Source]
    downloader: Downloader
    workers: WorkerPool
    ocr: Ocr
    transcriber: Transcriber
    timeout: float

    def __post_init__(self) -> None:
        self._loads: SingleFlight[CachedPage] = SingleFlight()
        self._extractions: SingleFlight[Document | None] = SingleFlight()
        self._last_bypasses: TTLCache[PageKey, float] = TTLCache(_MOST_RECENT_FETCHES, self.timeout)
        self._no_store_times: TTLCache[PageKey, float] = TTLCache(_MOST_RECENT_FETCHES, self.timeout)
        self._loads_by_session: Counter[str] = Counter()
        self._allowed_addresses: set[str] = set()
        self._body_memory = BodyMemory()
        self._memory = MemoryCache()
        self.store.database.change_listeners.append(self._memory.drop)

    def get_from_memory(self, request: PageRequest, snapshot_id: str | None = None) -> CachedPage | None:
        """Return the page if it is in memory, and is fresh or else is the snapshot that was asked for."""
        page = self._memory.get(request.key, snapshot_id, request.options)
        if page is None or self._forbidden_host(page.snapshot, request.access):
            return None
        if not (
            request.access.may_see_snapshot(snapshot_id) if snapshot_id else request.accepts(page.snapshot)
        ):
            return None
        return page

    async def get_from_file(self, request: PageRequest) -> CachedPage | None:
        """Return a fresh page of ordinary size with a single query, which has a deadline of its own."""
        if not request.max_age:
            return None
        key, options, changes_before = request.key, request.options, self._memory.changes
        is_worth_keeping = self._memory.record_miss(key)
        whole = is_worth_keeping or not request.needs_only_beginning
        try:
            found = await self.store.latest_if_small(key, options.key, whole=whole)
            if not (found and request.accepts(found[0])):
                return None
            snapshot, stored = found
            await self._check_origin(snapshot)
        except (CacheFailed, UnsafeUrl):
            return None
        document = decode_document(stored, only_text=not whole)
        if not (document and document.serves(options)) or self._forbidden_host(snapshot, request.access):
            return None
        omitted = 0 if whole else stored.rest_length
        page = CachedPage(snapshot, "hit", options, document, omitted_characters=omitted)
        if is_worth_keeping:
            self._memory.put(key, None, page, changes_before)
        return page

    async def get(self, request: PageRequest) -> CachedPage:
        """Return the stored page if it is fresh or its site confirms it, and otherwise fetch it.

        For most stored pages, `get_from_memory` and `get_from_file` are quicker.
        """
        access = request.access
        page = await self._share_load(request)
        if host := self._forbidden_host(page.snapshot, access):
            # It may be only the page's Markdown that is on the forbidden host.
            if request.variant == DEFAULT_VARIANT and media_types.is_markdown(page.snapshot.content_type):
                return await self.get(replace(request, variant=HTML_VARIANT))
            access.check_host(host)
        return await self.with_options(page, request) or await self.get(request)  # It was evicted meanwhile.

    async def get_snapshot(self, request: PageRequest, snapshot_id: str) -> CachedPage | None:
        """Return exactly this version of the page, however old it is, or None if it is not held."""
        if not request.access.may_see_snapshot(snapshot_id):
            return None
        unstored, changes_before = self._memory.unstored.get(snapshot_id), self._memory.changes
        snapshot = unstored.snapshot if unstored else None
        with suppress(CacheFailed):
            snapshot = snapshot or await self.store.get(snapshot_id)
        if snapshot is None:
            return None
        if request.url.href not in (url.partition("#")[0] for url in (snapshot.url, snapshot.final_url)):
            message = f"snapshot {snapshot_id!r} is of another URL; give the URL that it was read from"
            raise InvalidParams(message)
        if host := self._forbidden_host(snapshot, request.access):
            request.access.check_host(host)
        if unstored:
            if page := await self.with_options(unstored, request):
                self._memory.unstored.put(snapshot_id, page)  # The next piece will have the same options.
            return page
        await self._check_origin(snapshot)
        if document := await self._document(snapshot, request):
            page = CachedPage(snapshot, "hit", request.options, document)
            self._memory.put(request.key, snapshot_id, page, changes_before)
            return page
        return None

    async def latest_snapshot(self, request: PageRequest) -> Snapshot | None:
        """Return the page's latest snapshot, however old, if the session may see it."""
        stored, access = await self._latest(request), request.access
        is_visible = (
            stored and access.may_see_snapshot(stored.id) and not self._forbidden_host(stored, access)
        )
        return stored if is_visible else None

    async def scaled_image(self, page: CachedPage, session: str) -> Image:
        """Return a page that is an image, at a size that a model takes."""
        with self._body_memory.reservation(session) as reservation:
            await reservation.reserve(page.snapshot.size)
            if (body := page.body or await self.store.body(page.snapshot.id)) is None:
                raise Busy("the image has just been evicted from the cache; read it again")
            return await self.workers.run(jobs.ScaleImage(body), session)

    async def _share_load(self, request: PageRequest) -> CachedPage:
        """Load the page, or wait for an identical request.

        A load is not joined once a later request has bypassed the cache. One that a busy session starts is
        not joined by other sessions, which would then wait in that session's queues.
        """
        now, last_bypass = time.monotonic(), self._last_bypasses.get(request.key, -math.inf)
        if request.max_age is None and now - last_bypass > _SIMULTANEOUS_SECONDS:
            last_bypass = self._last_bypasses[request.key] = now
        session, running = request.access.session, self._loads.is_running
        shared = (request.key, request.max_age, last_bypass, request.rendering.screenshot)
        is_busy = self._loads_by_session[session] >= _BUSY_LOADS
        key = (shared, session) if running((shared, session)) or (is_busy and not running(shared)) else shared
        self._loads_by_session[session] += 1
        try:
            return await self._loads.run(
                key,
                lambda report: self._load(replace(request, progress=report)),
                request.progress,
                request.access,
            )
        except UnsupportedType as error:
            needs = error.details.get("needs")
            if not (
                (needs == "ocr" and request.accepts_images) or (needs == "audio" and request.accepts_audio)
            ):
                raise
            return await self._load(request)  # It joined a caller who wanted no image or recording.
        finally:
            self._loads_by_session[session] -= 1
            if not self._loads_by_session[session]:
                del self._loads_by_session[session]

    async def _load(self, request: PageRequest) -> CachedPage:
        # The shared call has a deadline of its own, or new callers could keep a stalled one alive for ever.
        async with read_deadline(self.timeout, request.url) as deadline:
            # It looks in the file again, because another call may have stored the page and ended meanwhile.
            changes_before = self._memory.changes
            stored = None if request.max_age is None else await self._latest(request)
            if stored is None or not request.accepts(stored):
                return await self._fetch(request, stored, deadline)
            if document := await self._document(stored, request):
                page = CachedPage(stored, "hit", request.options, document)
                self._memory.put(request.key, None, page, changes_before)
                return page
            return await self._fetch(request, None, deadline)

    async def _latest(self, request: PageRequest) -> Snapshot | None:
        """Return the latest snapshot, unless it came from a place that the settings no longer allow."""
        with suppress(CacheFailed, UnsafeUrl):
            if stored := await self.store.latest(request.key):
                await self._check_origin(stored)
                return stored
        return None

    async def _fetch(self, request: PageRequest, stored: Snapshot | None, deadline: float) -> CachedPage:
        """Fetch the page, or revalidate `stored`. A body that cannot be extracted is not stored."""
        requested_at = self.store.database.next_time()
        with self._body_memory.reservation(request.access.session) as reservation:
            try:
                fetched = await self._ask_sources(request, stored, deadline, reservation)
            except HttpStatus as error:
                if error.details["status"] in (HTTPStatus.NOT_FOUND, HTTPStatus.GONE):
                    with suppress(CacheFailed):
                        await self.store.expire(request.key, requested_at)
                raise
            if isinstance(fetched, Fetched):
                whole = await self._complete(
                    fetched.document, fetched.download.resource.body, request, deadline
                )
                page = await self._add(request, replace(fetched, document=whole), requested_at)
                return replace(page, screenshot=fetched.screenshot)
        if stored and fetched.freshness.is_storable:
            confirmed = revalidated(stored, fetched, requested_at)
            with suppress(CacheFailed):
                await self.store.record_revalidation(confirmed)
            if document := await self._document(confirmed, request):
                return CachedPage(confirmed, "revalidated", request.options, document)
        return await self._fetch(request, None, deadline)  # It was evicted, or may no longer be stored.

    async def _ask_sources(
        self, request: PageRequest, stored: Snapshot | None, deadline: float, reservation: Reservation
    ) -> Fetched | NotModified:
        url = request.url
        validators = Validators(stored.final_url, stored.etag, stored.last_modified) if stored else None
        first = Request(
            url,
            request.access,
            deadline,
            accepts_images=request.accepts_images,
            accepts_audio=request.accepts_audio,
            validators=validators,
        )
        await request.access.charge()  # The client would too, but a spent budget should start no worker.
        with self.workers.keep_warm():  # The workers start while the page is downloading.
            for source in self.sources:
                if source.variant == request.variant:
                    own = replace(first, exempt_hosts=source.hosts(url))
                    context = FetchContext(
                        own,
                        self.timeout,
                        request.options,
                        self.downloader,
                        self.workers,
                        reservation,
                        request.rendering,
                        request.max_age,
                    )
                    if fetched := await source.fetch(url, context):
                        return fetched
        raise LookupError(f"no source of the variant {request.variant!r} takes every URL")

    async def _add(self, request: PageRequest, fetched: Fetched, requested_at: float) -> CachedPage:
        """Store a page that was fetched. If its site forbids that, hold it in memory for paging."""
        download, body = fetched.download, fetched.download.resource.body
        if len(body) < _HASHED_INLINE_BYTES:
            snapshot = new_snapshot(request.key, download, requested_at)
        else:
            snapshot = await asyncio.to_thread(new_snapshot, request.key, download, requested_at)
        page = CachedPage(snapshot, "miss", request.options, fetched.document, body)
        last_no_store = self._no_store_times.get(request.key, 0)
        is_forbidden_since = requested_at < last_no_store  # By the answer to a later request.
        if not download.freshness.is_storable or is_forbidden_since:
            self._no_store_times[request.key] = max(requested_at, last_no_store)
            with suppress(CacheFailed):
                await self.store.delete_before(snapshot)
            if self._memory.unstored.put(snapshot.id, replace(page, cache_state="hit")):
                return page
            problem = "the site forbids storing the page, and it is too large to hold in memory"
        else:
            try:
                await self.store.add(snapshot, body, encode_document(fetched.document, request.options))
                return replace(page, body=None)
            except CacheFailed as error:
                problem = error.message
        return replace(page, warnings=(Notice(WarningKind.NOT_CACHED, problem),))

    async def with_options(self, page: CachedPage, request: PageRequest) -> CachedPage | None:
        """Return the page with the document for the request's options, or None if it has been evicted."""
        if page.options == request.options:
            return page
        document = await self._document(page.snapshot, request, page.body)
        return replace(page, options=request.options, document=document) if document else None

    async def _document(
        self, snapshot: Snapshot, request: PageRequest, body: bytes | None = None
    ) -> Document | None:
        """Return a snapshot's document, extracting it if need be, or None if the snapshot was evicted."""
        key = (snapshot.id, request.options)
        return await self._extractions.run(
            key,
            lambda report: self._load_document(snapshot, replace(request, progress=report), body),
            request.progress,
        )

    async def _load_document(
        self, snapshot: Snapshot, request: PageRequest, body: bytes | None
    ) -> Document | None:
        options, session, deadline = request.options, request.access.session, time.monotonic() + self.timeout
        stored = None
        with suppress(CacheFailed):
            stored = decode_document(await self.store.document(snapshot.id, options.key))
        if stored and stored.serves(options):
            return stored
        with self._body_memory.reservation(session) as reservation:
            await reservation.reserve(snapshot.size)
            with suppress(CacheFailed):
                body = await self.store.body(snapshot.id) if body is None else body
            if body is None:
                return None
            job = jobs.Extract(Resource(snapshot.final_url, snapshot.content_type, body), options)
            document = await self.workers.run(job, session)
            document = await self._complete(document, body, request, deadline)
        if stored:  # It lacked only the links, and may have warnings from the download.
            document = replace(stored, links=document.links)
        with suppress(CacheFailed):  # This stores nothing unless the snapshot is in the file.
            await self.store.add_document(snapshot.id, encode_document(document, options))
        return document

    async def _complete(
        self, document: Document, body: bytes, request: PageRequest, deadline: float
    ) -> Document:
        """Add the text that a worker cannot extract: that of scanned pages, and of speech."""
        options, session = request.options, request.access.session
        document = await self.ocr.complete(document, body, session, deadline, options.ocr_from)
        return await self.transcriber.complete(
            document, body, session, deadline, options.audio_from, request.progress
        )

    async def _check_origin(self, snapshot: Snapshot) -> None:
        """Raise `UnsafeUrl` if the snapshot came from a place that the settings no longer allow."""
        addresses = snapshot.private_addresses
        # The request's own URL has been checked already, so most snapshots leave nothing to check.
        if snapshot.redirects or addresses is None or not self._allowed_addresses.issuperset(addresses):
            await self.downloader.client.check_stored(snapshot.hops, addresses)
            if len(self._allowed_addresses) < _MOST_ALLOWED_ADDRESSES:
                self._allowed_addresses.update(addresses or ())

    def _forbidden_host(self, snapshot: Snapshot, access: RequestAccess) -> str | None:
        """Return a host outside the session's domain lists that the snapshot's download went through."""
        if not access.domains:
            return None
        url = urls.parse(snapshot.url)
        exempt = {host for source in self.sources for host in source.hosts(url)}
        hosts = (urls.parse(redirect).host for redirect in snapshot.redirects)
        return next((host for host in hosts if host not in exempt and not access.domains.allows(host)), None)
