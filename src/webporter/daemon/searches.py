"""Builds the searches of the web, of sites and of the history. A daemon that only reads never loads them."""

from contextlib import AsyncExitStack
from typing import NamedTuple

from webporter.config.loader import Startup
from webporter.config.settings import Settings
from webporter.read.history import History
from webporter.read.service import ReadService
from webporter.search.backends.base import BackendSelector
from webporter.search.cache import SearchCache
from webporter.search.engine_check import EngineChecker
from webporter.search.engines import EngineSelector
from webporter.search.health import HealthTracker
from webporter.search.health_file import HealthFile
from webporter.search.queue import SearchQueue
from webporter.search.service import SearchService
from webporter.sites.discovery import Limits
from webporter.sites.fetcher import Fetcher
from webporter.sites.semantic import SemanticIndex
from webporter.sites.service import SiteService
from webporter.store import searches
from webporter.store.database import Database
from webporter.store.sites import SiteStore

# The default engines at the time of the cache's first format. Its keys include them.
_FIRST_DEFAULT_ENGINES = ("google cse", "duckduckgo web", "brave", "yandex", "mwmbl", "wikipedia")


class Searches(NamedTuple):
    """The services that the daemon's methods use."""

    web: SearchService
    engine_checker: EngineChecker
    sites: SiteService
    history: History


async def start(
    stack: AsyncExitStack,
    startup: Startup,
    backends: BackendSelector,
    queue: SearchQueue,
    reader: ReadService,
) -> Searches:
    settings, database = startup.settings, reader.cache.store.database
    engines, health = EngineSelector(settings.engines, settings.reserve_engines), HealthTracker()
    health_file = HealthFile(f"{startup.paths.data}/engine_health.json", health)
    await health_file.open()
    stack.push_async_callback(health_file.close)
    backend = backends.configured
    origin = settings.searxng_image if backend.supervisor else " ".join(backend.urls())
    cache = _make_cache(settings, database, origin)
    return Searches(
        SearchService(backends, engines, health, queue, cache, settings.relevance_floor),
        EngineChecker(backends, engines, health, queue),
        make_site_service(stack, settings, reader),
        History(database, reader.client, reader.workers),
    )


def make_site_service(stack: AsyncExitStack, settings: Settings, reader: ReadService) -> SiteService:
    store, semantic = SiteStore(reader.cache.store.database), None
    if reader.embedder:
        semantic = SemanticIndex(store, reader.embedder)
        stack.push_async_callback(semantic.close)
        semantic.update()  # An earlier daemon may have left work.
    fetcher = Fetcher(reader.client, reader.cache, settings.host_concurrency)
    limits = Limits(settings.site_fetches, settings.site_ttl, settings.read_ttl)
    return SiteService(store, fetcher, limits, semantic)


def _make_cache(settings: Settings, database: Database, origin: str) -> SearchCache:
    """Build a cache that serves only results of these engines from `origin`, the instances or image."""
    scope = [origin, *settings.engines]
    earlier = [[origin, *_FIRST_DEFAULT_ENGINES]] if settings.engines == Settings().engines else []
    return SearchCache(
        searches.Searches(database, settings.search_ttl), scope, caseless_scopes=[scope, *earlier]
    )
