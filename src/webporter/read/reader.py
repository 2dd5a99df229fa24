"""A read from end to end: the URL's rules, the cache, the fetch, extraction and the piece asked for."""

import asyncio
import time
from collections.abc import Awaitable
from contextlib import suppress
from dataclasses import astuple, dataclass
from datetime import UTC, datetime
from typing import Literal, TypeVar

from webporter import params
from webporter.errors import InvalidParams, Timeout
from webporter.extract import media
from webporter.extract.document import Document, Options, Source
from webporter.flights import Flights
from webporter.net import urls
from webporter.net.guard import Guard
from webporter.net.urls import Target
from webporter.progress import unheard
from webporter.read.download import Downloader
from webporter.read.workers import Workers
from webporter.results import Notice, Page
from webporter.store.database import CacheFailed
from webporter.store.snapshots import Snapshot, Snapshots
from webporter.views import paging

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class _Version:
    """A snapshot with one document of it. It holds the body unless the cache had both."""

    snapshot: Snapshot
    cache_state: Literal["hit", "revalidated", "miss"]
    options: Options
    document: Document
    body: bytes | None = None
    warnings: tuple[Notice, ...] = ()


class Reader:
    def __init__(
        self,
        guard: Guard,
        downloader: Downloader,
        workers: Workers,
        snapshots: Snapshots,
        *,
        timeout: float,
        ttl: float,
        max_chars: int,
    ) -> None:
        self._guard = guard
        self._downloader = downloader
        self._workers = workers
        self._snapshots = snapshots
        self._timeout = timeout
        self._ttl = ttl
        self._max_chars = max_chars
        self._loads: Flights[_Version] = Flights()
        self._extractions: Flights[Document] = Flights()

    async def read(self, request: params.Read) -> Page:
        target = urls.parse_typed(request.url)
        self._guard.check(target)
        version, document = await self._in_time(self._find(target, request), target)
        return _page(request, version, document, request.max_chars or self._max_chars)

    async def _in_time(self, work: Awaitable[T], target: Target) -> T:
        try:
            async with asyncio.timeout(self._timeout):
                return await work
        except TimeoutError as error:
            raise Timeout(
                f"the page from {target.origin} was not fetched and converted in {self._timeout:g} s; "
                "try again, or raise the read_timeout setting"
            ) from error

    async def _find(self, target: Target, request: params.Read) -> tuple[_Version, Document]:
        options = Options(links=request.links, tables=request.tables)
        if request.snapshot:
            version = await self._named(target, request.snapshot, options)
            return version, version.document
        max_age = float("inf") if request.offset else None if request.fresh else self._ttl
        # The cache is consulted inside the flight, or a twin could miss both. The flight has a deadline of
        # its own, or a stream of newcomers could keep a stalled fetch alive.
        version = await self._loads.join(
            (target.href, max_age),
            lambda _: self._in_time(self._load(target, max_age, options), target),
            unheard,
        )
        if version.options == options:
            return version, version.document
        document = await self._document(version.snapshot, options, version.body)
        return (version, document) if document else await self._find(target, request)

    async def _named(self, target: Target, name: str, options: Options) -> _Version:
        snapshot = await self._snapshots.named(name)
        if snapshot and target.href not in (snapshot.url, snapshot.final_url):
            raise InvalidParams(f"snapshot {name!r} is of another URL; give the URL that it was read from")
        if snapshot and (document := await self._document(snapshot, options)):
            return _Version(snapshot, "hit", options, document)
        raise InvalidParams(
            f"snapshot {name!r} is unknown or was evicted; read again from offset 0 without it"
        )

    async def _load(self, target: Target, max_age: float | None, options: Options) -> _Version:
        """The stored version if it is at most `max_age` old or the site confirms it; else a new one."""
        stored = None
        if max_age is not None:
            with suppress(CacheFailed):
                stored = await self._snapshots.latest(target.href)
        if stored and max_age and time.time() - stored.fetched_at < max_age:
            if document := await self._document(stored, options):
                return _Version(stored, "hit", options, document)
            stored = None
        snapshot, body = await self._downloader.download(target, stored)
        if body is not None:
            return await self._keep(snapshot, body, options)
        with suppress(CacheFailed):
            await self._snapshots.confirm(snapshot)
        if document := await self._document(snapshot, options):
            return _Version(snapshot, "revalidated", options, document)
        return await self._load(target, None, options)

    async def _keep(self, snapshot: Snapshot, body: bytes, options: Options) -> _Version:
        # Extraction comes first, because a body that fails it is not to be cached.
        document = await self._workers.extract(
            Source(snapshot.final_url, snapshot.content_type, body), options
        )
        try:
            await self._snapshots.add(snapshot, body, options.key, astuple(document))
        except CacheFailed as error:
            return _Version(snapshot, "miss", options, document, body, (Notice("not_cached", error.message),))
        return _Version(snapshot, "miss", options, document, body)

    async def _document(
        self, snapshot: Snapshot, options: Options, body: bytes | None = None
    ) -> Document | None:
        """None if the snapshot has left the cache."""
        with suppress(CacheFailed):
            if stored := await self._snapshots.document(snapshot.id, options.key):
                return Document(*stored)
            if body is None:
                body = await self._snapshots.body(snapshot.id)
        if body is None:
            return None
        source = Source(snapshot.final_url, snapshot.content_type, body)

        async def extract() -> Document:
            document = await self._workers.extract(source, options)
            with suppress(CacheFailed):
                await self._snapshots.add_document(snapshot.id, options.key, astuple(document))
            return document

        return await self._extractions.join((snapshot.id, options), lambda _: extract(), unheard)


def _page(request: params.Read, version: _Version, document: Document, max_chars: int) -> Page:
    snapshot, text = version.snapshot, document.content
    end = paging.piece_end(text, request.offset, max_chars)
    warnings = list(version.warnings)
    if request.offset and version.cache_state == "miss":
        message = "no stored version was left to continue, so this piece may not join the earlier ones"
        warnings.append(Notice("refetched", message))
    if not text.strip():
        warnings.append(Notice("empty_page", "the page has no text; it may need JavaScript or a login"))
    return Page(
        url=request.url,
        final_url=snapshot.final_url,
        redirects=snapshot.redirects,
        status=snapshot.status,
        content_type=media.essence(snapshot.content_type),
        engine=document.engine,
        title=document.title,
        content=text[request.offset : end],
        offset=request.offset,
        next_offset=end if end < len(text) else None,
        characters=end - request.offset,
        total_characters=len(text),
        truncated=end < len(text),
        bytes=snapshot.size,
        snapshot=snapshot.id,
        fetched_at=datetime.fromtimestamp(snapshot.fetched_at, UTC).isoformat(timespec="seconds"),
        cached=version.cache_state != "miss",
        cache_state=version.cache_state,
        warnings=warnings,
    )
