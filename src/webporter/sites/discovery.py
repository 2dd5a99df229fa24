"""Finds a site's pages: from its published indexes, then its lists of contents, then its links."""

import asyncio
import time
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from webporter.access import RequestAccess
from webporter.concurrency import Progress
from webporter.errors import BudgetSpent, Error
from webporter.extract.site_indexes import Kind
from webporter.net import urls
from webporter.ranking import hints
from webporter.ranking.passages import Question
from webporter.sites import folders
from webporter.sites.crawl import Crawl
from webporter.store.sites import KnownPage
from webporter.workers import site_jobs

RETRY_SECONDS = 600  # A search does not ask again this soon for a page that failed.
_MOST_SITEMAPS = 10
_MOST_CONTENTS_PAGES = 3
_BATCH = 3  # Pages that are read before their links are weighed.


class Limits(NamedTuple):
    """The settings of these names."""

    site_fetches: int
    site_ttl: float
    read_ttl: float


async def read_published_indexes(crawl: Crawl) -> bool:
    """Learn pages from the site's index files, as one read. Return whether one had the pages' full text."""
    probe = _Probe(crawl, crawl.new_access(""))
    folder, root = crawl.folder, urls.parse("/", crawl.folder).href
    await probe.access.charge()
    robots = await crawl.fetcher.robots_txt(urls.parse(folder), probe.access)
    has_full_text = (
        await probe.first("sphinx", [f"{probe.sphinx_root}searchindex.js"])
        or await probe.first("mkdocs", [f"{folder}search/search_index.json"])
        or (crawl.with_hints and await probe.first("llms-full", [f"{folder}llms-full.txt"]))
    )
    if not has_full_text:
        await probe.first("llms", [f"{folder}llms.txt", f"{root}llms.txt"])
        # robots.txt may name any URL, but a crawl keeps to its origin.
        listed = [url for url in robots.sitemaps if url.startswith(root)][:_MOST_SITEMAPS]
        own = [f"{folder}sitemap.xml", f"{folder}sitemap.xml.gz"]
        await probe.first("sitemap", [*own, *(listed or [f"{root}sitemap.xml"])])
    crawl.changes.probed_at = time.time()
    return has_full_text


class _Probe:
    """Looks for index files. One that is missing, too large or malformed is passed over."""

    def __init__(self, crawl: Crawl, access: RequestAccess) -> None:
        self.access = access
        self._crawl = crawl
        self._sitemaps_left = _MOST_SITEMAPS
        # Every page of a Sphinx site links to the index at its root, which may be above the folder.
        self.sphinx_root = crawl.sphinx_root or crawl.folder

    async def first(self, kind: Kind, places: Iterable[str]) -> bool:
        """Read the first of these files that names a page of the site. Return whether there was one."""
        for url in dict.fromkeys(places):
            if await self._read(kind, url):
                return True
        return False

    async def _read(self, kind: Kind, url: str) -> bool:
        crawl = self._crawl
        try:
            final_url, body = await crawl.fetcher.index_file(urls.parse(url), self.access)
            has_endings = not crawl.pages[1:] or any(page.url.endswith(".html") for page in crawl.pages)
            job = site_jobs.ReadIndexFile(kind, final_url, body, crawl.folder, crawl.with_hints, has_endings)
            file = await crawl.fetcher.cache.workers.run(job, self.access.session)
        except Error:
            return False
        await crawl.learn(file.pages)
        found = bool(file.pages)
        for sitemap in sorted(file.sitemaps, key=lambda url: not url.startswith(crawl.folder)):
            if self._sitemaps_left:
                self._sitemaps_left -= 1
                found |= await self._read("sitemap", sitemap)
        return found


class Discovery:
    """Reads the pages that are most likely to answer one question, within a number of fetches."""

    def __init__(self, crawl: Crawl, question: Question, limits: Limits, progress: Progress) -> None:
        self._crawl = crawl
        self._question = question
        self._fetches, self._ttl, self._max_age = limits
        self._progress = progress
        self._tried: set[str] = set()

    async def read_promising_pages(self, start_url: str) -> None:
        """Read the pages whose hints match best, unless earlier questions have read them."""
        crawl = self._crawl
        if not 0 <= time.time() - crawl.site.probed_at < self._ttl and self._left():
            await self._read([start := crawl.know(start_url)])
            crawl.fetched += 1
            if not await read_published_indexes(crawl):
                await self._read_contents_pages(start)
        while self._left():
            known = {page.url: page for page in crawl.wanted_pages()}
            # The hints are copied, because they are ranked in a thread.
            mentioned = {
                url: list(page.hints) for url, page in known.items() if not folders.is_contents_page(url)
            }
            best = (await asyncio.to_thread(hints.rank, self._question, mentioned))[: self._fetches]
            if not await self._read([known[url] for url in best]):
                return

    async def read_other_pages(self) -> None:
        """Spend the remaining fetches on the pages that have never been read, nearest to the start first."""
        while await self._read([page for page in self._crawl.pages if not page.snapshot]):
            pass

    async def _read_contents_pages(self, start: KnownPage) -> None:
        crawl = self._crawl
        await crawl.describe_links(start)
        # mdBook's menu is made by a script, and no page links to the copy that lies beside the print version.
        for url in [page.url for page in crawl.pages if page.url.endswith("/print.html")][:1]:
            await crawl.learn({urls.parse("toc.html", url).href: []})
        for _ in range(_MOST_CONTENTS_PAGES):
            named = [page for page in crawl.pages if folders.is_contents_page(page.url)]
            # An index such as genindex-all is the whole one.
            named.sort(key=lambda page: "all" not in page.url)
            listings = [*crawl.contents_pages.values(), *named]
            for page in await self._read(listings, 1):
                await crawl.describe_links(page)

    async def _read(self, pages: Sequence[KnownPage], most: int = _BATCH) -> list[KnownPage]:
        """Read the first few of the pages that are due, at the same time, and return them."""
        batch = list(filter(self._is_due, pages))[: min(most, self._left())]
        self._tried.update(page.url for page in batch)
        if batch:
            self._progress(f"reading {batch[0].url}")
        try:
            async with asyncio.TaskGroup() as group:
                for page in batch:
                    group.create_task(self._crawl.read(page, self._max_age))
        except* BudgetSpent as spent:
            raise spent.exceptions[0] from None
        return batch

    def _is_due(self, page: KnownPage) -> bool:
        now = time.time()
        is_recent = page.snapshot and 0 <= now - page.checked_at < self._ttl
        has_failed = 0 <= now - page.failed_at < (self._ttl if page.is_excluded else RETRY_SECONDS)
        was_tried = page.url in self._tried or page.url in self._crawl.versions
        return not (is_recent or has_failed or was_tried or self._crawl.is_left_out(page.url))

    def _left(self) -> int:
        """Return how many more pages may be fetched. With a spent budget, one more is tried, and refused."""
        budget = self._crawl.new_access("").budget
        left = max(0, self._fetches - self._crawl.fetched)
        return min(left, max(1, budget.limit - budget.spent)) if budget.limit else left
