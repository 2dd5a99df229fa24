"""The pages that are kept in memory: copies of recently read ones, and those that may not be stored."""

import asyncio
import sys
from collections import OrderedDict
from collections.abc import Sequence
from typing import Generic, Literal, TypeVar

from cachetools import LRUCache
from msgspec import Struct

from webporter.extract.document import Document, Options
from webporter.results import Notice
from webporter.store.pages import PageKey, Snapshot

K = TypeVar("K")

RECENT_BYTES = 8 << 20
REMEMBERED_MISSES = 64  # About as many pages as fit in RECENT_BYTES.
LONG_BYTES, LONG_SECONDS = 128 << 20, 30
UNSTORED_BYTES, UNSTORED_SECONDS = 96 << 20, 600

_Key = tuple[PageKey, str | None, Options]  # A page, a snapshot's id or None for the latest, and the options.


class CachedPage(Struct, frozen=True):
    """A snapshot with the document for one set of options. `body` is set if the file may not have it."""

    snapshot: Snapshot
    cache_state: Literal["hit", "revalidated", "miss"]
    options: Options
    document: Document
    body: bytes | None = None
    warnings: tuple[Notice, ...] = ()
    screenshot: bytes | None = None
    omitted_characters: int = 0  # At the end of the document, if only its beginning was loaded.

    def approximate_size(self) -> int:
        snapshot, document = self.snapshot, self.document
        texts = (
            document.content,
            document.links.lines,
            snapshot.url,
            snapshot.final_url,
            *snapshot.redirects,
        )
        names = sum([len(section.title) + 100 * len(section.anchors) for section in document.sections])
        return (
            sum(map(sys.getsizeof, texts))
            + names
            + 250 * len(document.sections)
            + len(self.body or b"")
            + 4096
        )


class MemoryCache:
    """Holds copies of stored pages until the file changes, and pages whose sites forbid storing them."""

    def __init__(self) -> None:
        self._recent: LRUCache[_Key, tuple[CachedPage, int]] = LRUCache(RECENT_BYTES, lambda entry: entry[1])
        # A long text would push out all others, yet paging must not load it again for each piece.
        self._long: _ExpiringPages[_Key] = _ExpiringPages(LONG_BYTES, LONG_SECONDS)
        self.unstored: _ExpiringPages[str] = _ExpiringPages(UNSTORED_BYTES, UNSTORED_SECONDS)
        self._misses: OrderedDict[PageKey, None] = OrderedDict()
        self.changes = 0  # It grows with each change of the file.

    def get(self, page_key: PageKey, snapshot_id: str | None, options: Options) -> CachedPage | None:
        """Return the copy of a snapshot, or without an id that of the page's latest snapshot."""
        for key in ((page_key, None, options), (page_key, snapshot_id, options))[: 2 if snapshot_id else 1]:
            page = self._recent[key][0] if key in self._recent else self._long.get(key)
            if page and snapshot_id in (None, page.snapshot.id):
                return page
        return None

    def record_miss(self, page_key: PageKey) -> bool:
        """Note that a page has to be looked up in the file. Return whether it was lately, too.

        Only then is a copy worth keeping. Otherwise a crawl would push out the pages that are in use.
        """
        if page_key in self._misses:
            return True
        self._misses[page_key] = None
        if len(self._misses) > REMEMBERED_MISSES:
            self._misses.popitem(last=False)
        return False

    def put(self, page_key: PageKey, snapshot_id: str | None, page: CachedPage, changes_before: int) -> None:
        """Keep a page that was looked up by `snapshot_id`, or as the latest, unless the file changed."""
        # A snapshot can also be asked for by its final URL, of whose changes this cache would not hear.
        if changes_before == self.changes and page_key.url == page.snapshot.url:
            key, size = (page_key, snapshot_id, page.options), page.approximate_size()
            if size <= RECENT_BYTES // 4:
                self._recent[key] = page, size
            else:
                self._long.put(key, page)

    def drop(self, changed_urls: Sequence[str] | None) -> None:
        """Forget the copies of these URLs. None forgets everything."""
        self.changes += 1
        for copies in (self._recent, self._long.pages):
            for key in [key for key in copies if changed_urls is None or key[0].url in changed_urls]:
                del copies[key]
        if changed_urls is None:
            self.unstored.pages.clear()


class _ExpiringPages(Generic[K]):
    """An LRU cache that empties itself when it has not been used for a while, to give its memory back."""

    def __init__(self, max_bytes: int, idle_seconds: float) -> None:
        self.pages: LRUCache[K, CachedPage] = LRUCache(max_bytes, CachedPage.approximate_size)
        self._idle_seconds = idle_seconds
        self._timer: asyncio.TimerHandle | None = None

    def get(self, key: K) -> CachedPage | None:
        if page := self.pages.get(key):
            self._restart_timer()
        return page

    def put(self, key: K, page: CachedPage) -> bool:
        """Keep a page, and return whether it fitted."""
        try:
            self.pages[key] = page
        except ValueError:
            return False
        self._restart_timer()
        return True

    def _restart_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = asyncio.get_running_loop().call_later(self._idle_seconds, self.pages.clear)
