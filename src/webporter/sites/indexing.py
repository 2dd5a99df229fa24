"""Reads a whole site, for `site.index`."""

import asyncio
import math
import time
from dataclasses import dataclass

from webporter.concurrency import Progress
from webporter.errors import BudgetSpent, Unavailable
from webporter.results import Notice, WarningKind
from webporter.sites import LONGEST_RUN_SECONDS, discovery
from webporter.sites.crawl import Crawl
from webporter.store.database import CacheFailed
from webporter.store.sites import KEPT_SHARE, KnownPage

_READERS = 2  # More would occupy the workers that ordinary reads need.
_PROGRESS_SECONDS = 0.2
# Each save has a fixed cost, while other writes wait for a large one.
_SAVE_SECONDS, _SAVE_SIZE = 5, 500_000
_MOST_FAILURES_IN_A_ROW = 25


@dataclass
class Indexing:
    """One run over the pages of a site, in the order in which they become known."""

    crawl: Crawl
    max_pages: int
    max_age: float  # Of a stored page that is taken without asking the site.
    progress: Progress

    def __post_init__(self) -> None:
        self.stop_reason: Notice | None = None
        self.unstored = 0  # How many pages could not be stored.
        self._next = 0  # The position in `crawl.pages`.
        self._done = 0
        self._failures_in_a_row = 0
        self._saved_at, self._reported_at = time.monotonic(), -math.inf

    async def run(self) -> None:
        """Read until no page is left, or there is a reason to stop. What was read is saved in any case."""
        try:
            async with asyncio.timeout(LONGEST_RUN_SECONDS):
                await discovery.read_published_indexes(self.crawl)
                await self._save()
                await self._read_all()
        except TimeoutError:
            hours = LONGEST_RUN_SECONDS // 3600
            self._stop_early(f"indexing stopped after {hours} hours; run it again to continue")
        except BudgetSpent as error:
            self._stop_early(error.message)
        finally:
            await asyncio.shield(self._save())
        if not self.stop_reason:
            await self.crawl.store.finish_indexing(self.crawl.site)
            if self._next < len(self.crawl.pages):
                self._stop_early(
                    f"the site has more than {self.max_pages:,} pages; raise max_pages to read the others"
                )

    def _stop_early(self, reason: str) -> None:
        self.stop_reason = Notice(WarningKind.PARTIAL_SITE, reason)

    async def _read_all(self) -> None:
        running: set[asyncio.Task[None]] = set()
        try:
            async with asyncio.TaskGroup() as group:
                while True:
                    while len(running) < _READERS and (page := self._next_page()):
                        running.add(group.create_task(self._read(page)))
                    if not running:
                        return
                    _, running = await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)
        except* (BudgetSpent, Unavailable) as failures:
            raise failures.exceptions[0] from None

    def _next_page(self) -> KnownPage | None:
        """Return the next page that this run has not read. It may have been stopped and continued."""
        crawl = self.crawl
        while self._next < min(len(crawl.pages), self.max_pages) and not self.stop_reason:
            page = crawl.pages[self._next]
            self._next += 1
            was_read = page.snapshot and page.checked_at >= (crawl.site.started_at or 0)
            was_tried = page.url in crawl.versions or page.url in crawl.failures
            if not (was_read or was_tried or crawl.is_left_out(page.url)):
                return page
            self._done += 1
        return None

    async def _read(self, page: KnownPage) -> None:
        crawl = self.crawl
        await crawl.read(page, self.max_age)
        self.unstored += bool(crawl.unstored.pop(page.url, None))
        self._done += 1
        has_failed = page.url in crawl.failures and not page.is_excluded
        self._failures_in_a_row = self._failures_in_a_row + 1 if has_failed else 0
        if self._failures_in_a_row == _MOST_FAILURES_IN_A_ROW:
            problem = f"{_MOST_FAILURES_IN_A_ROW} pages in a row failed"
            self._stop_early(f"{problem}; index the site again later to continue")
        now = time.monotonic()
        if now - self._reported_at >= _PROGRESS_SECONDS:
            self._reported_at = now
            self.progress(f"read {self._done} of {min(len(crawl.pages), self.max_pages)} pages")
        largest = min(_SAVE_SIZE, crawl.store.database.max_bytes // 100)
        if crawl.unsaved_size >= largest or now - self._saved_at >= _SAVE_SECONDS:
            await self._save()

    async def _save(self) -> None:
        self._saved_at = time.monotonic()
        try:
            if not await self.crawl.save():
                raise Unavailable("the site was removed from the cache during the run; index it again")
        except CacheFailed as error:
            self.stop_reason = Notice(WarningKind.NOT_CACHED, f"the site does not fit: {error.message}")
        if not await self.crawl.store.has_room():
            message = (
                f"the site does not fit, since indexed sites may take {KEPT_SHARE:.0%} of the cache; raise "
                "the cache_max_bytes setting or remove a site, and index it again"
            )
            self.stop_reason = Notice(WarningKind.NOT_CACHED, message)
