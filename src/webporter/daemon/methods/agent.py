"""The methods that agents call, each within the limits of the caller's session."""

import asyncio
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from msgspec.structs import replace

from webporter import params
from webporter.access import DomainLists
from webporter.concurrency import Progress
from webporter.daemon.lazy import Lazy
from webporter.errors import DomainRefused, EnginesBlocked, InvalidParams, UnsafeUrl
from webporter.net import urls
from webporter.read.service import ReadService
from webporter.results import Counters, Found, Hit, Page
from webporter.rpc.messages import Caller, Method
from webporter.sessions.registry import SessionRegistry
from webporter.sessions.session import Session
from webporter.views.table import default_size

if TYPE_CHECKING:
    from webporter.daemon.searches import Searches

# The most characters in one result over MCP or a session's socket. MCP formats a result on the event loop,
# and a sandboxed client could leave 2,000 of them unread.
MOST_CHARS = 200_000


@dataclass
class AgentMethods:
    sessions: SessionRegistry
    reader: ReadService
    searches: Lazy["Searches"]
    max_chars: int

    def __post_init__(self) -> None:
        self.counters = Counters(reads=0, cached_reads=0, searches=0, cached_searches=0)
        self.table = {
            "search": Method.of(self.search),
            "read": Method.of(self.read),
            "cancel": Method.of(self.cancel, is_urgent=True),
            "history": Method.of(self.history),
        }
        # What MCP and a session's own socket offer.
        self.sandbox_table = {name: self.table[name] for name in ("search", "read", "cancel")}
        self.sandbox_table["read"] = Method.of(self.read_bounded)

    async def search(self, request: params.Search, caller: Caller) -> Found:
        """Search the web, or the pages of one site."""
        session = session_of(caller, self.sessions)
        domains = session.domains.narrowed(DomainLists(request.allowed_domains, request.blocked_domains))
        if domains is None:
            message = f"session {session.name!r} may search only {', '.join(session.domains.allowed)}"
            raise DomainRefused(f"{message}; ask for those", session=session.name)
        request = replace(request, allowed_domains=domains.allowed, blocked_domains=domains.blocked)
        with session.while_open():
            if request.site is not None:
                return await self._search_site(
                    request, urls.parse_typed(request.site), session, caller.progress
                )
            return await self._search(request, session, caller.progress)

    async def _search_site(
        self, request: params.Search, site: urls.Url, session: Session, progress: Progress
    ) -> Found:
        domains = DomainLists(request.allowed_domains, request.blocked_domains)
        session.access(session.reads, domains).check_host(site.host)
        warnings = session.check_provenance(site.href, is_supervised=False)
        searches = await self.searches.get()
        found, versions = await searches.sites.search(
            request, site, partial(session.read_access, domains=domains), progress
        )
        self.counters["searches"] += 1
        self.counters["cached_searches"] += found.cached
        await session.record_hits(versions)
        for url, snapshot in versions.items():
            await session.record_read(url, snapshot.final_url, snapshot.id, was_charged=not found.cached)
            session.set_last_snapshot(_last_snapshot_key(url), snapshot.id)
        found.warnings += warnings
        return found

    async def _search(self, request: params.Search, session: Session, progress: Progress) -> Found:
        searches = await self.searches.get()
        try:
            found = await searches.web.search(request, session.access(session.searches), progress)
        except EnginesBlocked as outage:
            if session.is_confined:
                raise
            raise await searches.history.with_history_hint(outage, request.query) from None
        self.counters["searches"] += 1
        self.counters["cached_searches"] += found.cached
        await session.record_hits(_parsed_urls(found))
        async with asyncio.TaskGroup() as group:
            reads = [
                group.create_task(self._read_hit(hit, request, session))
                for hit in found.results[: request.read]
            ]
        return replace(found, results=[*(read.result() for read in reads), *found.results[request.read :]])

    async def _read_hit(self, hit: Hit, request: params.Search, session: Session) -> Hit:
        access = session.access(session.reads, DomainLists(request.allowed_domains, request.blocked_domains))
        with suppress(UnsafeUrl):
            access.is_prepaid = not request.fresh and session.has_paid_for(urls.page_address(hit.url))
        hit, snapshot = await self.reader.add_passages(hit, request, access)
        if snapshot:
            await session.record_read(snapshot.url, snapshot.final_url, snapshot.id, access.is_charged)
            session.set_last_snapshot(_last_snapshot_key(snapshot.url), snapshot.id)
        return hit

    async def read(self, request: params.Read, caller: Caller) -> Page:
        """Read a URL as Markdown."""
        session = session_of(caller, self.sessions)
        access, url = session.access(session.reads), urls.parse_typed(request.url)
        access.check_host(url.host)  # Before the URL policy, whose remedy would not help with this refusal.
        warnings = session.check_provenance(url.href, request.supervised)
        address = urls.page_address(request.url)
        access.check_route = lambda: session.check_provenance(address, request.supervised)
        access.is_prepaid = not (request.fresh or request.screenshot) and session.has_paid_for(address)
        key = _last_snapshot_key(address, request.mode, request.list_links)
        continued = session.last_snapshot(key) if request.offset else None
        with session.while_open():
            page = await self.reader.read(request, access, continued, caller.progress)
        session.set_last_snapshot(key, page.snapshot)
        self.counters["reads"] += 1
        self.counters["cached_reads"] += page.cached
        await session.record_read(address, page.final_url, page.snapshot, access.is_charged)
        page.warnings += warnings
        return page

    async def read_bounded(self, request: params.Read, caller: Caller) -> Page:
        """Read a URL as Markdown, a bounded piece at a time."""
        max_chars = min(request.max_chars or default_size(request, self.max_chars), MOST_CHARS)
        return await self.read(replace(request, max_chars=max_chars), caller)

    async def history(self, request: params.History, caller: Caller) -> Found:
        """Search the pages that have been read here, without the network."""
        if (session := session_of(caller, self.sessions)).is_confined:
            raise InvalidParams(f"session {session.name!r} may not see what others have read; use search")
        domains = DomainLists(request.allowed_domains, request.blocked_domains)
        searches = await self.searches.get()
        return await searches.history.search(request.query, request.limit, domains, session.name)

    async def cancel(self, request: params.Cancel, caller: Caller) -> bool:
        """End a request on this connection with code -32800. The result says whether it was in flight."""
        return caller.connection.cancel(request.id)


def session_of(caller: Caller, sessions: SessionRegistry) -> Session:
    """Return the session that a request names, or else that of its connection."""
    return sessions.use(caller.session, is_connection=caller.session == caller.connection.name)


def _last_snapshot_key(url: str, mode: str = "balanced", list_links: bool = False) -> str:
    """Return the key under which a session remembers the version of a page that it saw last.

    A page's links, full text and source may each come from another snapshot than its content does.
    """
    part = "links" if list_links else mode if mode in ("full", "raw") else "content"
    return f"{part} of {url}"


def _parsed_urls(found: Found) -> Iterator[str]:
    """Yield each hit's URL as `read` would spell it, except those that it would refuse."""
    for hit in found.results:
        with suppress(UnsafeUrl):
            yield urls.parse(hit.url).href
            yield urls.page_address(hit.url)
