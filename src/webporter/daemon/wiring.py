"""Builds the daemon's parts from its settings. Each is given only what it uses, and closed in reverse."""

import asyncio
import ssl
from contextlib import AsyncExitStack
from ipaddress import ip_network
from pathlib import Path

from webporter.daemon.doors import Doors
from webporter.daemon.methods import Methods
from webporter.daemon.server import DRAIN_SECONDS
from webporter.daemon.session_methods import SessionMethods
from webporter.daemon.settings import Settings
from webporter.daemon.startup import Startup
from webporter.daemon.tools import Tools
from webporter.net import urls
from webporter.net.fetch import Fetcher
from webporter.net.guard import Guard
from webporter.net.pacing import Pacer
from webporter.net.policy import Policy
from webporter.net.resolver import Resolver
from webporter.net.robots import Robots
from webporter.net.transport import Transport
from webporter.paths import Paths
from webporter.read.download import Downloader, Limits
from webporter.read.history import History
from webporter.read.reader import Reader
from webporter.read.sources import Sources
from webporter.read.versions import Versions
from webporter.read.workers import Workers
from webporter.search import library
from webporter.search.automatic import Automatic
from webporter.search.backend import Backend
from webporter.search.checkup import Checkup
from webporter.search.container import Container, Recipe
from webporter.search.embedded import Embedded
from webporter.search.engine_calls import EngineCalls
from webporter.search.external import External
from webporter.search.gate import Gate
from webporter.search.health import Health
from webporter.search.owned import Owned
from webporter.search.roster import Roster
from webporter.search.searcher import Searcher
from webporter.search.searxng import Searxng
from webporter.search.upstream import Upstream
from webporter.sessions.ledger import Ledger
from webporter.sessions.record import Terms
from webporter.sessions.registry import Sessions
from webporter.store.database import Database
from webporter.store.history import Index
from webporter.store.searches import Searches
from webporter.store.snapshots import Snapshots

_ROBOTS_SECONDS = 3


async def assemble(stack: AsyncExitStack, startup: Startup, stopping: asyncio.Event) -> Methods:
    settings, paths = startup.settings, startup.paths
    database = await Database.open(paths.cache, int(settings.cache_max_bytes))
    stack.push_async_callback(database.close)
    tls = tls_context(settings)
    searxng = make_searxng(settings, tls)
    stack.push_async_callback(searxng.aclose)
    backend = make_backend(settings, paths, searxng)
    backend.open()
    stack.push_async_callback(backend.close)
    gate = Gate(
        slots=settings.search_concurrency,
        per_minute=settings.search_rate,
        burst=settings.search_burst,
        timeout=settings.queue_timeout,
    )
    upstream = Upstream(backend, gate, Health(), settings.queue_timeout)
    roster = Roster(settings.engines, settings.reserve_engines)
    searcher = Searcher(
        upstream,
        roster,
        Searches(database, settings.search_ttl),
        origin=settings.searxng_image if settings.may_own_container else " ".join(backend.urls()),
        floor=settings.relevance_floor,
    )
    reader = make_reader(stack, settings, tls, Snapshots(database), backend)
    ledger = Ledger(folder := Path(paths.data, "sessions"))
    stack.push_async_callback(ledger.close)
    terms = Terms(
        policy=settings.url_policy, max_searches=settings.max_searches, max_reads=settings.max_reads
    )
    sessions = Sessions(terms, ledger)
    tools = Tools(sessions, searcher, reader, History(Index(database)))
    doors = Doors(folder, tools.for_anyone)
    stack.push_async_callback(doors.drain, DRAIN_SECONDS)
    for session in await sessions.restore():
        await doors.reopen(session.name)
    checkup = Checkup(upstream, roster)
    return Methods(
        startup, tools, SessionMethods(sessions, doors), checkup, backend, gate, database, stopping
    )


def tls_context(settings: Settings) -> ssl.SSLContext:
    context = ssl.create_default_context()
    context.set_alpn_protocols(["http/1.1"])
    if settings.ca_file:
        context.load_verify_locations(settings.ca_file)
    return context


def make_searxng(settings: Settings, tls: ssl.SSLContext) -> Searxng:
    return Searxng(
        tls=tls,
        nameservers=settings.nameservers,
        user_agent=settings.user_agent,
        timeout=settings.search_timeout,
    )


def make_container(settings: Settings, paths: Paths, searxng: Searxng) -> Container:
    recipe = Recipe(
        settings.searxng_image,
        settings.searxng_port,
        paths.searxng_settings,
        paths.secret,
        settings.startup_timeout,
    )
    return Container(EngineCalls(paths.instance), recipe, searxng.is_healthy)


def make_backend(settings: Settings, paths: Paths, searxng: Searxng) -> Backend:
    if settings.search_backend == "embedded":
        return make_embedded(settings)
    if not settings.may_own_container:
        return External(settings.searxng_url, searxng)
    owned = Owned(make_container(settings, paths, searxng), searxng, settings.idle_timeout)
    return Automatic(owned, make_embedded(settings)) if can_fall_back(settings) else owned


def can_fall_back(settings: Settings) -> bool:
    """Whether the embedded backend takes over when no container engine answers."""
    return settings.search_backend == "auto" and library.is_installed()


def make_embedded(settings: Settings) -> Embedded:
    return Embedded(
        library.Library(
            timeout=settings.search_timeout, searches=settings.search_concurrency, ca_file=settings.ca_file
        )
    )


def make_reader(
    stack: AsyncExitStack, settings: Settings, tls: ssl.SSLContext, snapshots: Snapshots, backend: Backend
) -> Reader:
    policy = Policy(
        ports=range(1, 65536) if "*" in settings.allow_ports else set(map(int, settings.allow_ports)),
        networks=[ip_network(network) for network in settings.allow_networks],
    )
    resolver = Resolver(settings.nameservers)
    stack.push_async_callback(resolver.close)
    guard = Guard(policy, resolver, searxng=lambda: map(urls.parse, backend.urls()))
    transport = Transport(
        tls=tls,
        user_agent=settings.user_agent,
        connect_timeout=settings.connect_timeout,
        per_host=settings.host_concurrency,
    )
    stack.push_async_callback(transport.close)
    fetcher = Fetcher(guard, transport)
    robots = Robots(
        fetcher,
        agent=settings.user_agent,
        exempt=settings.robots_exempt,
        ttl=settings.robots_ttl,
        timeout=min(_ROBOTS_SECONDS, settings.read_timeout / 4),
    )
    workers = Workers()
    stack.push_async_callback(workers.close)
    limits = Limits(settings.max_response_bytes, settings.max_document_bytes)
    pacer = Pacer(settings.host_concurrency)
    downloader = Downloader(fetcher, pacer, robots if settings.respect_robots else None, limits)
    timeout = settings.read_timeout
    versions = Versions(Sources(downloader, workers, timeout), workers, snapshots, timeout)
    return Reader(
        guard, versions, workers, timeout=timeout, ttl=settings.read_ttl, max_chars=settings.max_chars
    )
