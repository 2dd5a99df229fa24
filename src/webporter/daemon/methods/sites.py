"""The methods that index, list and remove sites."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from webporter import params, results
from webporter.daemon.lazy import Lazy
from webporter.daemon.methods.agent import session_of
from webporter.errors import InvalidParams
from webporter.net import urls
from webporter.rpc.messages import Caller, Method
from webporter.sessions.registry import SessionRegistry
from webporter.sessions.session import Session

if TYPE_CHECKING:
    from webporter.daemon.searches import Searches


@dataclass
class SiteMethods:
    sessions: SessionRegistry
    searches: Lazy["Searches"]

    def __post_init__(self) -> None:
        self.table = {
            "site.index": Method.of(self.index),
            "site.list": Method.of(self.list),
            "site.remove": Method.of(self.remove),
        }

    async def index(self, request: params.IndexSite, caller: Caller) -> results.IndexReport:
        """Read every page under a URL's folder, and keep them for `search` with `site`."""
        session, url = self._session(caller), urls.parse_typed(request.url)
        session.read_access(url.href).check_host(url.host)
        session.check_provenance(url.href, is_supervised=False)
        with session.while_open():
            sites = (await self.searches.get()).sites
            return await sites.index(url, request.max_pages, session.read_access, caller.progress)

    async def list(self, request: params.Params, caller: Caller) -> results.SiteList:
        """Describe each indexed site."""
        self._session(caller)
        sites = (await self.searches.get()).sites
        return results.SiteList(await sites.indexed())

    async def remove(self, request: params.RemoveSite, caller: Caller) -> results.RemovedSite:
        """Remove a site and its pages from the cache."""
        session, url = self._session(caller), urls.parse_typed(request.url)
        sites = (await self.searches.get()).sites
        return await sites.remove(url, session.read_access)

    def _session(self, caller: Caller) -> Session:
        session = session_of(caller, self.sessions)
        if session.is_confined:
            raise InvalidParams(f"session {session.name!r} may not manage sites; use search with site")
        return session
