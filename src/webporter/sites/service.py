"""Serves `search` with a `site`, and the methods that index, list and remove sites."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass
from http import HTTPStatus
from typing import NamedTuple
from weakref import WeakValueDictionary

from msgspec.structs import asdict

from webporter import params
from webporter.concurrency import Progress, SingleFlight
from webporter.errors import BudgetSpent, DomainRefused, Error, InvalidParams, Unavailable, UnsafeUrl
from webporter.net import urls
from webporter.net.urls import Url
from webporter.ranking.passages import Question
from webporter.read.memory_cache import CachedPage
from webporter.results import (
    Found,
    IndexedSite,
    IndexReport,
    Notice,
    PageFailure,
    RemovedSite,
    WarningKind,
    timestamp,
)
from webporter.sites import folders
from webporter.sites.crawl import Crawl, has_moved
from webporter.sites.discovery import Limits
from webporter.sites.fetcher import Fetcher, NewAccess
from webporter.sites.indexing import Indexing
from webporter.sites.search import SiteSearch
from webporter.sites.semantic import SemanticIndex
from webporter.store.index import has_secret
from webporter.store.pages import Snapshot
from webporter.store.sites import SiteStore, Summary

_MOST_LISTED_FAILURES = 20
_WEB_ONLY = ("page", "categories", "engines", "time_range")


class _Start(NamedTuple):
    """Where a caller's URL leads. Without a `page`, it was not read, or reading it gave `error`."""

    folder: str
    url: str
    page: CachedPage | None = None
    error: Error | None = None


@dataclass
class SiteService:
    store: SiteStore
    fetcher: Fetcher
    limits: Limits
    semantic: SemanticIndex | None = None

    def __post_init__(self) -> None:
        self._runs: SingleFlight[IndexReport] = SingleFlight()
        # One search at a time reads more of a site, so that the next can build on it.
        self._turns: WeakValueDictionary[tuple[str, str], asyncio.Lock] = WeakValueDictionary()

    async def search(
        self, request: params.Search, url: Url, new_access: NewAccess, progress: Progress
    ) -> tuple[Found, Mapping[str, Snapshot]]:
        """Search the pages under a URL's folder. Also return the version of each hit's page, by its URL."""
        defaults = params.Search(query="")
        if given := [name for name in _WEB_ONLY if getattr(request, name) != getattr(defaults, name)]:
            message = f"the parameter {given[0]} is for search engines; leave it out to search a site"
            raise InvalidParams(message, parameter=given[0])
        if not (question := Question(request.query)).terms:
            raise InvalidParams("the parameter query has no word to look for", parameter="query")
        partition = self._check(url, new_access)
        start = await self._known_start(url, new_access, partition)
        start = start or await self._locate(url, new_access, self.limits.read_ttl)
        site = await self.store.covering(start.folder, partition)
        crawl = Crawl(site, start.folder, self.store, self.fetcher, new_access, with_hints=True)
        if start.page or start.error:
            await self._begin(crawl, start)
        search = SiteSearch(crawl, question, self.limits, progress)
        await search.discover(start.url, self._turns.setdefault((site.folder, partition), asyncio.Lock()))
        if self.semantic:
            session = new_access(url.href).session
            search.by_meaning = await self.semantic.ranking(question, crawl.site, crawl.folder, session)
        hits = await search.hits(request.limit, 0 if request.fresh else self.limits.read_ttl)
        if self.semantic and site.started_at:
            self.semantic.update()  # The search may have stored new pages.
        found = Found(
            query=request.query,
            results=hits,
            answers=[],
            suggestions=[],
            backend="site",
            cached=not crawl.fetched,
            warnings=search.warnings + crawl.notices(),
        )
        return found, search.snapshots

    async def index(self, url: Url, max_pages: int, new_access: NewAccess, progress: Progress) -> IndexReport:
        """Read a whole site, or join the run that is reading it. A run stops when its last caller leaves."""
        self._check(url, new_access)
        progress(f"reading {url.href}")
        await self.fetcher.robots_txt(url, new_access(url.href))
        earlier = await self.store.covering(folders.candidates(url.href)[0], "")
        start = await self._locate(url, new_access, 0 if earlier.started_at else self.limits.read_ttl)
        return await self._runs.run(
            (start.folder, max_pages),
            lambda report: self._index(start, max_pages, new_access, report),
            progress,
            new_access(url.href),
        )

    async def indexed(self) -> list[IndexedSite]:
        return [await self._described(summary) for summary in await self.store.summaries()]

    async def remove(self, url: Url, new_access: NewAccess) -> RemovedSite:
        """Remove the site that a URL stands for. This needs no network."""
        # `/blog` stands for `/` only if its page says so, or a mistake would remove the wrong site.
        candidates = folders.candidates(url.href)[:1]
        if page := await self.fetcher.stored(url, new_access(url.href)):
            candidates = [_start_at(url, page).folder, *candidates]
        for folder in candidates:
            if (pages := await self.store.remove(folder)) is not None:
                return RemovedSite(folder, pages)
        raise InvalidParams(f"there is no site {candidates[0]}; see `webporter site list`")

    async def _index(
        self, start: _Start, max_pages: int, new_access: NewAccess, progress: Progress
    ) -> IndexReport:
        earlier = await self.store.covering(start.folder, "")
        site = await self.store.start_indexing(start.folder)
        crawl = Crawl(site, start.folder, self.store, self.fetcher, new_access, with_hints=False)
        await self._begin(crawl, start)
        is_refresh = earlier.id == site.id and earlier.started_at
        run = Indexing(crawl, max_pages, 0 if is_refresh else self.limits.read_ttl, progress)
        if self.semantic:
            await self.semantic.prepare()
        await run.run()
        summary = next((each for each in await self.store.summaries() if each.folder == site.folder), None)
        if not (summary and summary.pages):
            await self.store.remove(site.folder)
            raise _why_empty(crawl, run)
        if self.semantic:
            self.semantic.update()
        return _report(await self._described(summary), crawl, run)

    async def _described(self, summary: Summary) -> IndexedSite:
        return IndexedSite(
            url=summary.folder,
            pages=summary.pages,
            known_pages=summary.known,
            embedded_pages=await self.semantic.embedded_pages(summary.folder) if self.semantic else None,
            embedding_problem=self.semantic.problem if self.semantic else None,
            bytes=summary.size,
            indexed_at=timestamp(summary.finished_at or summary.started_at),
            finished=summary.finished_at is not None,
        )

    def _check(self, url: Url, new_access: NewAccess) -> str:
        """Raise if a site may not be crawled from this URL. Return the caller's part of the cache."""
        self.fetcher.client.check(url, access := new_access(url.href))
        if has_secret(url.href):
            raise InvalidParams("the site's URL seems to hold a token or key; give the URL without it")
        return access.cache_partition

    async def _known_start(self, url: Url, new_access: NewAccess, partition: str) -> _Start | None:
        """Return the folder that a URL stands for, if pages of it are stored. This needs no network."""

        async def has_pages(folder: str) -> bool:
            site = await self.store.covering(folder, partition)
            return bool(site.probed_at and await self.store.has_pages(site, folder))

        folder, *others = folders.candidates(url.href)
        if not others and await has_pages(folder):
            return _Start(folder, url.href if folders.is_page_of(folder, url.href) else folder)
        if page := await self.fetcher.stored(url, new_access(url.href)):
            start = _start_at(url, page)
            return _Start(start.folder, start.url) if await has_pages(start.folder) else None
        return None

    async def _locate(self, url: Url, new_access: NewAccess, max_age: float) -> _Start:
        """Read the start page, to learn the folder. A folder may have no such page, and still an index."""
        folder = folders.candidates(url.href)[0]
        page_url = url if folders.is_page_of(folder, url.href) else urls.parse(folder)
        try:
            return _start_at(page_url, await self.fetcher.page(page_url, new_access(page_url.href), max_age))
        except (BudgetSpent, DomainRefused, UnsafeUrl):
            raise
        except Error as error:
            if error.details.get("status") == HTTPStatus.NOT_FOUND and page_url.href != folder:
                return await self._locate(urls.parse(folder), new_access, max_age)
            return _Start(folder, page_url.href, error=error)

    async def _begin(self, crawl: Crawl, start: _Start) -> None:
        """Tell a crawl how reading its start page went."""
        await crawl.load()
        page = crawl.know(start.url)
        if start.page:
            await crawl.add(page, start.page)
        elif start.error:
            crawl.fail(page, start.error)
        crawl.fetched += not (start.page and start.page.cache_state == "hit")


def _start_at(url: Url, page: CachedPage) -> _Start:
    final = page.snapshot.final_url if has_moved(page.snapshot) else url.href
    # Markdown has no menu to show whether there are pages under it, so that is assumed.
    links = (link for link, _ in page.document.links) if page.document.links.lines else [f"{final}/"]
    return _Start(folders.of_start_page(url.href, final, links), final, page)


def _report(site: IndexedSite, crawl: Crawl, run: Indexing) -> IndexReport:
    warnings = ([run.stop_reason] if run.stop_reason else []) + crawl.notices()
    if run.unstored:
        message = (
            f"{run.unstored:,} pages were left out, since the site forbids storing them or they did not fit"
        )
        warnings.append(Notice(WarningKind.NOT_CACHED, message))
    failures = [PageFailure(url, error.kind, error.message) for url, error in crawl.failures.items()]
    return IndexReport(
        **asdict(site),
        removed=crawl.dropped,
        failed=len(failures),
        failures=failures[:_MOST_LISTED_FAILURES],
        warnings=warnings,
    )


def _why_empty(crawl: Crawl, run: Indexing) -> Error:
    if crawl.failures:
        return next(iter(crawl.failures.values()))
    if run.stop_reason:
        return Unavailable(run.stop_reason.message)
    return Unavailable(
        "no page could be stored, since the site forbids it or the cache is too small; `search --site` still "
        "works, or raise the cache_max_bytes setting"
    )
