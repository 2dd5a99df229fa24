"""Builds the daemon's parts from its settings. An exit stack closes them in reverse order."""

import asyncio
from contextlib import AsyncExitStack
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from webporter.browser.pool import BrowserPool
from webporter.client.paths import Paths
from webporter.config.loader import Startup
from webporter.config.settings import Settings
from webporter.daemon.backends import start_backends
from webporter.daemon.lazy import Lazy
from webporter.daemon.methods import mcp
from webporter.daemon.methods.admin import AdminMethods
from webporter.daemon.methods.agent import AgentMethods
from webporter.daemon.methods.convert import ConvertMethods
from webporter.daemon.methods.hub import HubMethods
from webporter.daemon.methods.sessions import SessionMethods
from webporter.daemon.methods.sites import SiteMethods
from webporter.daemon.network import make_client, make_model_store, tls_context
from webporter.daemon.session_sockets import SessionSockets
from webporter.net.client import GuardedClient
from webporter.read.convert import ConvertService
from webporter.read.download import Downloader
from webporter.read.embedder import Embedder, embedding_files
from webporter.read.ocr import Ocr
from webporter.read.rendering import RenderedSource, RenderingCache
from webporter.read.service import ReadService
from webporter.read.sources import SOURCES
from webporter.read.transcriber import Transcriber, model_files
from webporter.rpc.messages import ClientConnection, Method
from webporter.search.backends.base import BackendSelector
from webporter.search.queue import SearchQueue
from webporter.sessions.registry import SessionRegistry
from webporter.sessions.storage import SessionLimits, SessionStorage
from webporter.store.database import Database
from webporter.store.pages import PageStore
from webporter.workers.models import embedding_jobs
from webporter.workers.pool import WorkerPool

if TYPE_CHECKING:
    from webporter.daemon.searches import Searches
    from webporter.hub.service import Hub


class App(NamedTuple):
    """What the server needs of a daemon whose parts have been built."""

    table: dict[str, Method]
    sessions: SessionRegistry
    session_sockets: SessionSockets
    backends: BackendSelector

    def on_disconnect(self, connection: ClientConnection) -> None:
        """End the leases and the session of a connection that has closed."""
        self.backends.current.leases.release_where(lambda lease: lease.owner is connection)
        self.sessions.end_connection(connection.name)


async def assemble(
    stack: AsyncExitStack, startup: Startup, stopping: asyncio.Event, workers: WorkerPool
) -> App:
    """Build and start every part but the workers, which start earlier. `shutdown` sets `stopping`."""
    settings, paths = startup.settings, startup.paths
    tls = tls_context(settings)
    database = await Database.open(paths.cache, int(settings.cache_max_bytes))
    stack.push_async_callback(database.close)

    backends = await start_backends(stack, settings, paths, tls)
    client = make_client(stack, settings, tls, backends.configured.urls)
    browsers = BrowserPool(settings.browser, settings.user_agent)
    stack.push_async_callback(browsers.close)
    speech = Transcriber(model_files(make_model_store(settings, paths), settings.audio_model))
    stack.push_async_callback(speech.model.close)
    embedder = make_embedder(stack, settings, paths)
    reader = make_read_service(settings, client, database, workers, browsers, speech, embedder)

    storage = SessionStorage(folder := Path(paths.data, "sessions"))
    stack.push_async_callback(storage.close)
    limits = SessionLimits(
        policy=settings.url_policy, max_searches=settings.max_searches, max_reads=settings.max_reads
    )
    registry = SessionRegistry(limits, storage)
    queue = SearchQueue(
        slots=settings.search_concurrency,
        per_minute=settings.search_rate,
        burst=settings.search_burst,
        timeout=settings.queue_timeout,
    )
    searches: Lazy[Searches] = Lazy("webporter.daemon.searches", stack, startup, backends, queue, reader)
    if embedder:
        await searches.get()  # This resumes the embedding of sites.
    agent = AgentMethods(registry, reader, searches, settings.max_chars)
    sockets = SessionSockets(folder, agent.sandbox_table, settings.mcp_max_chars)
    stack.push_async_callback(sockets.drain, 0)
    for session in await registry.restore():
        await sockets.reopen(session.name)

    table = agent.table | SessionMethods(registry, sockets).table | SiteMethods(registry, searches).table
    ocr, size_limits = reader.cache.ocr, reader.cache.downloader.size_limits
    converter = ConvertService(workers, ocr, speech, size_limits, settings.read_timeout, settings.max_chars)
    table |= ConvertMethods(converter).table
    hub: Lazy[Hub] = Lazy(
        "webporter.daemon.hub", stack, startup, reader.cache.downloader, converter, browsers
    )
    table |= HubMethods(registry, hub).table
    table["mcp.attach"] = mcp.method(agent.sandbox_table, settings.mcp_max_chars)
    admin = AdminMethods(startup, backends, searches, queue, database, agent.counters, stopping, table)
    return App(table | admin.table, registry, sockets, backends)


def make_embedder(stack: AsyncExitStack, settings: Settings, paths: Paths) -> Embedder | None:
    if settings.semantic_model == "none" or not embedding_jobs.is_installed():
        return None
    embedder = Embedder(embedding_files(make_model_store(settings, paths), settings.semantic_model))
    stack.push_async_callback(embedder.close)
    return embedder


def make_read_service(
    settings: Settings,
    client: GuardedClient,
    database: Database,
    workers: WorkerPool,
    browsers: BrowserPool,
    speech: Transcriber,
    embedder: Embedder | None = None,
) -> ReadService:
    downloader = Downloader(
        client,
        {
            "max_response_bytes": settings.max_response_bytes,
            "max_document_bytes": settings.max_document_bytes,
        },
    )
    timeout = settings.read_timeout
    store = PageStore(database)
    sources = (*SOURCES, RenderedSource(browsers, client, store, settings.max_response_bytes))
    cache = RenderingCache(
        store, sources, downloader, workers, Ocr(workers, settings.ocr_languages), speech, timeout, browsers
    )
    return ReadService(client, cache, workers, timeout, settings.read_ttl, settings.max_chars, embedder)
