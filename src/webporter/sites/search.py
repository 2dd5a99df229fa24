"""One question put to a site: read what may answer it, rank the passages, and check the hits."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import quote

from webporter.concurrency import Progress
from webporter.errors import DomainRefused, Error, Timeout, UnsafeUrl
from webporter.net import urls
from webporter.ranking import passages
from webporter.ranking.passages import MOST_PASSAGES, Question, Ranked
from webporter.results import Hit, Notice, WarningKind, timestamp
from webporter.sites import CHECK_SECONDS, DISCOVERY_SECONDS
from webporter.sites.crawl import Crawl, analysis_of
from webporter.sites.discovery import RETRY_SECONDS, Discovery, Limits
from webporter.sites.semantic import SemanticRanking
from webporter.store.database import CacheFailed
from webporter.store.pages import PageKey, Snapshot

_MOST_ROUNDS = 3  # A hit that has changed changes the ranking, which may bring up other hits to check.
_GOOD_COVERAGE = 0.75  # With such a hit, a search reads no page that nothing points it to.


@dataclass
class SiteSearch:
    crawl: Crawl
    question: Question
    limits: Limits
    progress: Progress
    by_meaning: SemanticRanking | None = None

    def __post_init__(self) -> None:
        self.warnings: list[Notice] = []
        self.snapshots: dict[str, Snapshot] = {}  # Of the hits' pages, by URL.
        self._problem: Error | None = None  # What ended the discovery early.
        self._is_whole = False  # Every known page had been read when the search began.
        self._hidden: set[str] = set()  # The URLs of pages that the caller may not see.

    async def discover(self, start_url: str, turn: asyncio.Lock) -> None:
        """Read more of the site, unless all is stored and recent. After a failure, the search goes on."""
        crawl, now = self.crawl, time.time()
        failed_since = now - RETRY_SECONDS
        known, read, failed, checked_at = await crawl.store.coverage(crawl.site, crawl.folder, failed_since)
        is_recent = 0 <= now - min(checked_at, crawl.site.probed_at) < self.limits.site_ttl
        if read and known <= read + failed and is_recent:
            self._is_whole = known <= read
            await self._save()
            return
        discovery = Discovery(crawl, self.question, self.limits, self.progress)
        try:
            async with asyncio.timeout(DISCOVERY_SECONDS), turn:
                await crawl.load()  # Another search may have had the turn before.
                await discovery.read_promising_pages(start_url)
                await self._save()
                if not any(entry.coverage >= _GOOD_COVERAGE for entry in await self.rank()):
                    await discovery.read_other_pages()
                    await self._save()
        except TimeoutError:
            self._problem = Timeout(f"the site sent too few pages in {DISCOVERY_SECONDS} s; ask again")
        except Error as error:
            self._problem = error
        await self._save()

    async def rank(self) -> list[Ranked]:
        """Return the best passages of the pages that have been read, best first."""
        crawl, question = self.crawl, self.question
        postings = await crawl.store.postings(crawl.site, crawl.folder, question)
        unstored = {-number: page for number, page in enumerate(crawl.unstored.values(), 1)}
        for page_id, page in unstored.items():
            postings.add_page(page_id, page.passages, question.terms)
        nearest = self.by_meaning.nearest if self.by_meaning else ()
        scores = await asyncio.to_thread(passages.shortlist, question, postings, also=nearest)
        texts = await crawl.store.passages(score.id for score in scores)
        for score in scores:
            page_id, position = divmod(score.id, MOST_PASSAGES)
            if page_id in unstored:
                texts[score.id] = unstored[page_id].url, unstored[page_id].passages[position].passage
        ranked = await asyncio.to_thread(passages.rescore, question, scores, texts)
        ranked = [entry for entry in ranked if entry.url not in self._hidden]
        return await self.by_meaning.rerank(ranked) if self.by_meaning else ranked

    async def hits(self, limit: int, max_age: float) -> list[Hit]:
        """Return the best sections. A page that is older than `max_age` or its lifetime is checked."""
        stale: set[str] = set()
        ranked, deadline = await self.rank(), time.monotonic() + CHECK_SECONDS
        for rounds_left in reversed(range(_MOST_ROUNDS)):
            sections = passages.select(ranked, limit)
            pages = {entry.url: entry.page_id for entry, *_ in sections if entry.url not in stale}
            due = [url for url, page_id in pages.items() if not await self._is_current(url, page_id, max_age)]
            stale.update(due)
            if not (due and rounds_left):
                break
            allowed = [url for url in due if url not in self._hidden]
            if await self._check(allowed, max_age, deadline) or allowed != due:
                ranked = await self.rank()
            for url in due:
                if version := self.crawl.versions.get(url):
                    self.snapshots[url] = version
        shown = [section for section in sections if section[0].url in self.snapshots]
        self.snapshots = {entry.url: self.snapshots[entry.url] for entry, *_ in shown}
        if unchecked := stale.intersection(self.snapshots).difference(self.crawl.versions):
            hours = (time.time() - min(self.snapshots[url].fetched_at for url in unchecked)) / 3600
            message = (
                f"some hits could not be checked with the site; their copies are up to {hours:.1f} hours old"
            )
            self.warnings.append(Notice(WarningKind.STALE_HITS, message))
        await self._report_coverage()
        return [_hit(section, self.snapshots[section[0].url], ranked[0].score) for section in shown]

    async def _is_current(self, url: str, page_id: int, max_age: float) -> bool:
        """Note the snapshot that a page's passages are from, and return whether it needs no check."""
        crawl = self.crawl
        if version := crawl.versions.get(url):
            self.snapshots[url] = version
            return True
        pages = crawl.fetcher.cache.store
        snapshot_id, analysis = await crawl.store.version(page_id) or ("", "")
        if not (snapshot := await pages.get(snapshot_id)) or not await self._may_show(snapshot):
            self._hidden.add(url)
            return False
        self.snapshots[url] = snapshot
        latest = await pages.latest(PageKey(snapshot.url, snapshot.variant))
        is_fresh = 0 <= time.time() - snapshot.fetched_at < min(max_age, snapshot.lifetime)
        return is_fresh and latest == snapshot and analysis == analysis_of(analysis.partition(" ")[0])

    async def _may_show(self, snapshot: Snapshot) -> bool:
        """Return whether today's settings and the session's domain lists allow where a page came from."""
        with suppress(UnsafeUrl, DomainRefused):
            await self.crawl.fetcher.client.check_stored(snapshot.hops, snapshot.private_addresses)
            for hop in snapshot.redirects:
                self.crawl.new_access(snapshot.url).check_host(urls.parse(hop).host)
            return True
        return False

    async def _check(self, due: Sequence[str], max_age: float, deadline: float) -> bool:
        """Ask the site about these pages, and return whether any has changed. Late answers are ignored."""
        crawl = self.crawl

        async def check(url: str) -> None:
            with suppress(Error, TimeoutError):
                async with asyncio.timeout(deadline - time.monotonic()):
                    await crawl.read(crawl.know(url), max_age)

        await crawl.load()
        await asyncio.gather(*map(check, due))
        has_changed = bool(crawl.changes.read or crawl.unstored) or any(
            crawl.know(url).snapshot != self.snapshots[url].id for url in due
        )
        await self._save()
        return has_changed

    async def _save(self) -> None:
        try:
            await self.crawl.save()
        except CacheFailed as error:
            if (warning := Notice(WarningKind.NOT_CACHED, error.message)) not in self.warnings:
                self.warnings.append(warning)

    async def _report_coverage(self) -> None:
        """Warn if only some of the known pages were searched. If none was, raise the reason."""
        crawl = self.crawl
        if self._is_whole and not crawl.pages:
            return
        known, read, *_ = await crawl.store.coverage(crawl.site, crawl.folder)
        read, known = read + len(crawl.unstored), max(known, len(crawl.wanted_pages()))
        if not read and (problem := next(iter(crawl.failures.values()), self._problem)):
            raise problem
        if read < known:
            remedy = "asking again or in other words reads more, and `webporter site index` reads them all"
            message = f"searched {read:,} of the {known:,} pages known under {crawl.folder}"
            message += f"; {self._problem.message if self._problem else remedy}"
            self.warnings.append(Notice(WarningKind.PARTIAL_SITE, message))


def _hit(section: Sequence[Ranked], snapshot: Snapshot, best_score: float) -> Hit:
    best = section[0]
    anchor = quote(best.passage.anchor, safe="!$&'()*+,/:;=?@")
    return Hit(
        url=f"{best.url}#{anchor}" if anchor and "#" not in best.url else best.url,
        title=best.passage.title or best.url,
        snippet="",
        published=None,
        engines=[],
        score=round(best.score / best_score, 3),
        relevance=round(best.coverage, 3),
        passages=passages.in_reading_order(section),
        snapshot=snapshot.id,
        offset=min(entry.passage.start for entry in section),
        fetched_at=timestamp(snapshot.fetched_at),
    )
