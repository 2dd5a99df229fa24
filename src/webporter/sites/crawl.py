"""One visit to a site: what is known of its pages, and the reading that adds to it."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from http import HTTPStatus

from webporter.errors import BudgetSpent, Error, HttpStatus, RobotsDisallowed, UnsupportedType
from webporter.extract import formats, media_types
from webporter.net import urls
from webporter.ranking import hints, terms
from webporter.ranking.passages import AnalyzedPassage
from webporter.read.memory_cache import CachedPage
from webporter.read.rendering import is_rendered
from webporter.results import Notice, WarningKind
from webporter.sites import folders
from webporter.sites.editions import Editions
from webporter.sites.fetcher import Fetcher, NewAccess
from webporter.store.database import CacheFailed
from webporter.store.pages import Snapshot
from webporter.store.sites import Changes, KnownPage, ReadPage, Site, SiteStore
from webporter.workers import site_jobs

_MOST_HINT_CHARACTERS = 8 << 20  # Of one site.
_URLS_AT_ONCE = 200
_GONE = (HTTPStatus.NOT_FOUND, HTTPStatus.GONE)


@dataclass(frozen=True, slots=True)
class UnstoredPage:
    """A page that is searched from memory, because its site forbids storing it or the cache failed."""

    url: str
    snapshot: Snapshot
    passages: Sequence[AnalyzedPassage]


def analysis_of(engine: str) -> str:
    """Name the code that makes the passages of a page in this format."""
    return f"{engine} {formats.REVISIONS.get(engine)} {terms.REVISION}"


def has_moved(snapshot: Snapshot) -> bool:
    """Return whether a page's final URL is its own, and not that of its Markdown or of an API."""
    return bool(snapshot.redirects) and not media_types.is_markdown(snapshot.content_type, snapshot.final_url)


class Crawl:
    """Reads pages under `folder`, which is the site's own folder or one within it."""

    def __init__(
        self,
        site: Site,
        folder: str,
        store: SiteStore,
        fetcher: Fetcher,
        new_access: NewAccess,
        *,
        with_hints: bool,
    ) -> None:
        self.site = site
        self.folder = folder
        self.store = store
        self.fetcher = fetcher
        self.new_access = new_access
        self.with_hints = with_hints  # Without it, a page gets only the hints that name it.
        self.pages: list[KnownPage] = []  # In the order in which they became known.
        self.contents_pages: dict[str, KnownPage] = {}
        self.sphinx_root = ""
        self.versions: dict[str, Snapshot] = {}  # Of the pages that this crawl has read, by URL.
        self.unstored: dict[str, UnstoredPage] = {}
        self.failures: dict[str, Error] = {}
        self.fetched = 0  # How many pages needed the network.
        self.dropped = 0  # How many stored pages turned out to be gone.
        self.changes = Changes()
        self.unsaved_size = 0
        self._by_identity: dict[str, KnownPage] = {}
        self._editions = Editions(folder)
        self._hint_room = _MOST_HINT_CHARACTERS

    async def load(self) -> None:
        """Load what other crawls have stored, apart from the pages that this one knows."""
        self.site = await self.store.covering(self.site.folder, self.site.partition)
        self._editions.left_out = tuple({*self._editions.left_out, *self.site.left_out.split()})
        known = await self.store.known_pages(self.site, self.folder)
        await self._look_for_editions(page.url for page in known)
        for page in known:
            if self._by_identity.setdefault(folders.identity(page.url), page) is page:
                self.pages.append(page)
                self._hint_room -= sum(map(len, page.hints))

    async def save(self) -> bool:
        """Store what has been learned. Return False if the site has been removed meanwhile."""
        if self.changes == Changes() or not (self.site.id or self.changes.read):
            return True  # A site is stored with its first page.
        changes, self.changes, self.unsaved_size = self.changes, Changes(), 0
        try:
            site = await self.store.save(self.site, changes)
        except CacheFailed:
            for url, page in changes.read.items():
                self.unstored[url] = UnstoredPage(url, self.versions[url], page.passages)
            raise
        self.site = site or self.site
        return site is not None

    def is_left_out(self, url: str) -> bool:
        """Return whether a page is in another version or translation than the one that is read."""
        return f"{url}/".startswith(self._editions.left_out)

    def wanted_pages(self) -> list[KnownPage]:
        return [page for page in self.pages if not (page.is_excluded or self.is_left_out(page.url))]

    def notices(self) -> list[Notice]:
        """Tell the caller which versions and translations are left out, if any."""
        if not (others := sorted(url for url in self.site.left_out.split() if url.startswith(self.folder))):
            return []
        named = ", ".join(others[:2]) + (f" and {len(others) - 2} more" if others[2:] else "")
        message = f"other versions or translations are left out: {named}; give one as the site to use it"
        return [Notice(WarningKind.PARTIAL_SITE, message)]

    def know(self, url: str) -> KnownPage:
        """Return the entry for a URL, which is added if it is new."""
        if not (page := self._by_identity.get(identity := folders.identity(url))):
            page = self._by_identity[identity] = self.changes.known[url] = KnownPage(url)
            self.pages.append(page)
            self._add_hints(page, [hints.of(folders.words(self.folder, url))])
        return page

    async def learn(self, found: Mapping[str, Iterable[str]]) -> None:
        """Add the pages that links or a published index name, with the hints about each."""
        new: list[str] = []
        async for url in _taking_turns(found):
            if page := self._by_identity.get(folders.identity(url)):
                self._describe(page, found[url])
            elif folders.is_page_of(self.folder, url):
                new.append(url)
        await self._look_for_editions(new)
        async for url in _taking_turns(new):
            if len(self.pages) < site_jobs.MOST_URLS and not self.is_left_out(url):
                self._describe(self.know(folders.without_markers(url)), found[url])

    async def _look_for_editions(self, page_urls: Iterable[str]) -> None:
        async for url in _taking_turns(page_urls):
            self._editions.add(url)
        if self._editions.review():
            self.changes.left_out = self._editions.left_out
            self.unstored = {url: page for url, page in self.unstored.items() if not self.is_left_out(url)}

    async def read(self, page: KnownPage, max_age: float) -> None:
        """Read a page, and note its passages and links, or its failure. Only a spent budget is raised."""
        access = self.new_access(page.url)
        try:
            route = urls.typed_fragment(page.url)
            read = await self.fetcher.page(urls.parse(page.url), access, max_age, route)
            self.fetched += read.cache_state != "hit"
            await self.add(page, read)
        except BudgetSpent:
            raise
        except Error as error:
            self.fetched += 1
            self.fail(page, error)

    def fail(self, page: KnownPage, error: Error) -> None:
        """Note that a page could not be read. One that the site had and has removed is no failure."""
        if not (_is_permanent(error) and (page.snapshot or page.is_excluded)):
            self.failures[page.url] = error
        page.failed_at = time.time()
        self.changes.known[page.url] = page
        if _is_permanent(error):
            self._exclude(page)

    async def add(self, page: KnownPage, read: CachedPage) -> None:
        """Note a page that has been read."""
        final = read.snapshot.final_url
        if has_moved(read.snapshot) and (version := self._editions.follow(page.url, final)):
            self.changes.left_out = self._editions.left_out
            await self.learn({version: [], final: []})
        if self._leads_elsewhere(page, read.snapshot):
            self._exclude(page)
        else:
            if (page.snapshot, page.analysis) != (read.snapshot.id, analysis_of(read.document.engine)):
                await self._analyze(page, read)
            page.failed_at, page.is_excluded, page.checked_at = 0, False, time.time()
            self.versions[page.url] = read.snapshot
        self.changes.known[page.url] = page

    async def _analyze(self, page: KnownPage, read: CachedPage) -> None:
        snapshot, document = read.snapshot, read.document
        job = site_jobs.AnalyzePage(
            document, snapshot.final_url, self.folder, self.with_hints, is_rendered(snapshot)
        )
        analyzed = await self.fetcher.cache.workers.run(job, self.new_access(page.url).session)
        await self.learn(analyzed.links)
        if self.is_left_out(page.url):
            return
        if self.folder.startswith(analyzed.sphinx_root) and analyzed.sphinx_root.count("/") > 2:
            self.sphinx_root = analyzed.sphinx_root
        for url in analyzed.contents_pages:
            if listing := self._by_identity.get(folders.identity(url)):
                self.contents_pages[listing.url] = listing
        passages = [] if folders.is_contents_page(page.url) else analyzed.passages
        if read.body is not None:  # The cache keeps the body in memory only if it is not in the file.
            self.unstored[page.url] = UnstoredPage(page.url, snapshot, passages)
            return
        page.snapshot, page.analysis = snapshot.id, analysis_of(document.engine)
        size = len(document.content) + len(document.links.lines)
        self.changes.read[page.url] = ReadPage(page.url, snapshot.id, page.analysis, size, passages)
        self.unsaved_size += size + snapshot.size // 8

    async def describe_links(self, page: KnownPage) -> None:
        """Add what a list of contents says beside its links. The page must have been read."""
        if snapshot := self.versions.get(page.url):
            access = self.new_access(page.url)
            with suppress(Error):
                linked = await self.fetcher.with_links(snapshot, access)
                if linked:
                    job = site_jobs.DescribeLinks(linked.document, snapshot.final_url, self.folder)
                    await self.learn(await self.fetcher.cache.workers.run(job, access.session))

    def _leads_elsewhere(self, page: KnownPage, snapshot: Snapshot) -> bool:
        """Return whether a page redirects out of the site, or to a page that is read under its own URL."""
        final = snapshot.final_url
        if final == page.url or not has_moved(snapshot):
            return False
        if not folders.is_page_of(self.folder, final):
            return True
        target = self._by_identity.setdefault(folders.identity(final), page)
        return target is not page

    def _exclude(self, page: KnownPage) -> None:
        self.dropped += bool(page.snapshot)
        page.failed_at, page.is_excluded, page.snapshot = time.time(), True, ""

    def _describe(self, page: KnownPage, lines: Iterable[str]) -> None:
        if self.with_hints or len(page.hints) < 2:
            self._add_hints(page, lines)

    def _add_hints(self, page: KnownPage, lines: Iterable[str]) -> None:
        for line in lines:
            if line and line not in page.hints and len(line) < self._hint_room:
                page.hints[line] = None
                self._hint_room -= len(line)
                self.changes.hinted[page.url] = page


async def _taking_turns(page_urls: Iterable[str]) -> AsyncIterator[str]:
    """Yield the URLs, and let other tasks run now and then."""
    for number, url in enumerate(page_urls, 1):
        if not number % _URLS_AT_ONCE:
            await asyncio.sleep(0)
        yield url


def _is_permanent(error: Error) -> bool:
    """Return whether a failure shows that a URL is no page for this site's index."""
    if isinstance(error, HttpStatus):
        return error.details.get("status") in _GONE
    if isinstance(error, RobotsDisallowed):
        return not error.details.get("is_temporary")
    return isinstance(error, UnsupportedType)
