"""Builds the daemon's parts from its settings. Each is given only what it uses, and closed in reverse."""

import asyncio
import ssl
from contextlib import AsyncExitStack
from functools import cache, partial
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
from webporter.net.authorities import Authorities
from webporter.net.fetch import Fetcher
from webporter.net.guard import Guard
from webporter.net.pacing import Pacer
from webporter.net.policy import Policy
from webporter.net.proxy import Bypass, Proxy, is_this_machine
from webporter.net.resolver import Resolver
from webporter.net.robots import Robots
from webporter.net.transport import Transport
from webporter.net.tunnel import Tunnels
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
from webporter.search.egress import Egress
from webporter.search.embedded import Embedded
from webporter.search.engine_calls import EngineCalls
from webporter.search.external import External
from webporter.search.gate import Gate
from webporter.search.health import Health
from webporter.search.owned import Owned
from webporter.search.relay import Relay
from webporter.search.roster import Roster
from webporter.search.searcher import Searcher
from webporter.search.searxng import Searxng
from webporter.search.source import Route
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
    tools = Tools(sessions, searcher, reader, History(Index(database)), settings.max_chars)
    doors = Doors(folder, tools.for_models)
    stack.push_async_callback(doors.drain, DRAIN_SECONDS)
    for session in await sessions.restore():
        await doors.reopen(session.name)
    checkup = Checkup(upstream, roster)
    return Methods(
        startup, tools, SessionMethods(sessions, doors), checkup, backend, gate, database, stopping
    )


def tls_context(settings: Settings) -> ssl.SSLContext:
    return Authorities.find(settings.ca_file).context()


def make_proxy(settings: Settings) -> Proxy | None:
    if not settings.proxy:
        return None
    return Proxy.parse(settings.proxy, Bypass.parse_all(" ".join(settings.no_proxy)), settings.trust_proxy)


def make_route(settings: Settings) -> Route:
    """For the hosts that searches go to. They are the operator's choice, so the proxy resolves them."""
    proxy = make_proxy(settings)

    def route(url: str) -> Proxy | None:
        if proxy is None:
            return None
        target = urls.parse(url)
        return proxy if proxy.carries(target.host, target.port) and not is_this_machine(target.host) else None

    return route


def make_searxng(settings: Settings, tls: ssl.SSLContext) -> Searxng:
    return Searxng(
        tls=tls,
        nameservers=settings.nameservers,
        user_agent=settings.user_agent,
        timeout=settings.search_timeout,
        route=make_route(settings),
    )


def make_container(settings: Settings, paths: Paths, searxng: Searxng) -> Container:
    recipe = Recipe(
        settings.searxng_image,
        settings.searxng_port,
        paths.searxng_settings,
        paths.secret,
        settings.startup_timeout,
        make_egress(settings, paths),
    )
    return Container(EngineCalls(paths.instance), recipe, searxng.is_healthy)


def make_egress(settings: Settings, paths: Paths) -> Egress:
    authorities, proxy = Authorities.find(settings.ca_file).bundle, make_proxy(settings)
    if proxy is None or Bypass("*") in proxy.bypass:
        return Egress(authorities)
    relay = Relay(f"{paths.data}/relay", proxy.host, proxy.port) if is_this_machine(proxy.host) else None
    return Egress(authorities, proxy.secret_url, relay)


def make_backend(settings: Settings, paths: Paths, searxng: Searxng) -> Backend:
    if settings.search_backend == "embedded":
        return make_embedded(settings, paths)
    if not settings.may_own_container:
        return External(settings.searxng_url, searxng)
    owned = Owned(make_container(settings, paths, searxng), searxng, settings.idle_timeout)
    return Automatic(owned, make_embedded(settings, paths)) if can_fall_back(settings) else owned


def can_fall_back(settings: Settings) -> bool:
    """Whether the embedded backend takes over when no container engine answers."""
    return settings.search_backend == "auto" and library.is_installed()


def make_embedded(settings: Settings, paths: Paths) -> Embedded:
    write_bundle = partial(Authorities.find(settings.ca_file).write_bundle, f"{paths.data}/authorities.pem")
    return Embedded(
        library.Library(
            timeout=settings.search_timeout,
            searches=settings.search_concurrency,
            authorities=cache(write_bundle),
            route=make_route(settings),
        )
    )


def make_guard(stack: AsyncExitStack, settings: Settings, backend: Backend) -> Guard:
    policy = Policy(
        ports=range(1, 65536) if "*" in settings.allow_ports else set(map(int, settings.allow_ports)),
        networks=[ip_network(network) for network in settings.allow_networks],
    )
    resolver = Resolver(settings.nameservers)
    stack.push_async_callback(resolver.close)
    return Guard(policy, resolver, lambda: map(urls.parse, backend.urls()), make_proxy(settings))


def make_tunnels(stack: AsyncExitStack, settings: Settings) -> Tunnels | None:
    if (proxy := make_proxy(settings)) is None:
        return None
    resolver = Resolver(settings.nameservers, completes_names=True)  # A proxy often has a short name.
    stack.push_async_callback(resolver.close)
    return Tunnels(proxy, resolver, user_agent=settings.user_agent, timeout=settings.connect_timeout)


def make_transport(stack: AsyncExitStack, settings: Settings, tls: ssl.SSLContext) -> Transport:
    transport = Transport(
        tls=tls,
        user_agent=settings.user_agent,
        connect_timeout=settings.connect_timeout,
        per_host=settings.host_concurrency,
        tunnels=make_tunnels(stack, settings),
    )
    stack.push_async_callback(transport.close)
    return transport


def make_reader(
    stack: AsyncExitStack, settings: Settings, tls: ssl.SSLContext, snapshots: Snapshots, backend: Backend
) -> Reader:
    guard = make_guard(stack, settings, backend)
    fetcher = Fetcher(guard, make_transport(stack, settings, tls))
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
