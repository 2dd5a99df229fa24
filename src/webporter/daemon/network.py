"""Builds the parts of `net` from the settings, for the daemon and for `doctor`."""

import os
from collections.abc import Callable, Iterable
from contextlib import AsyncExitStack
from ipaddress import ip_network
from pathlib import Path

from webporter.client.paths import Paths
from webporter.config import site_headers
from webporter.config.settings import Settings
from webporter.net import interfaces, urls
from webporter.net.certificates import TlsContext, TrustStore
from webporter.net.client import GuardedClient
from webporter.net.guard import Guard, Policy
from webporter.net.intermediates import Intermediates
from webporter.net.proxy import Bypass, Proxy
from webporter.net.resolver import Resolver
from webporter.net.robots import RobotsCache
from webporter.net.site_headers import SiteHeaders
from webporter.net.throttle import Throttle
from webporter.net.transport import Transport
from webporter.net.tunnel import Tunnels
from webporter.workers.models.files import ModelStore

_ROBOTS_SECONDS = 3


def tls_context(settings: Settings) -> TlsContext:
    return TlsContext(TrustStore.find(settings.ca_file).context)


def make_proxy(settings: Settings) -> Proxy | None:
    if not settings.proxy:
        return None
    return Proxy.parse(settings.proxy, Bypass.parse_all(" ".join(settings.no_proxy)), settings.trust_proxy)


def make_model_store(settings: Settings, paths: Paths) -> ModelStore:
    return ModelStore(Path(paths.data, "models"), make_proxy(settings), settings.ca_file)


def make_guard(stack: AsyncExitStack, settings: Settings, searxng_urls: Callable[[], Iterable[str]]) -> Guard:
    policy = Policy(
        ports=range(1, 65536) if "*" in settings.allow_ports else set(map(int, settings.allow_ports)),
        networks=[ip_network(network) for network in settings.allow_networks],
        own_addresses=interfaces.own_addresses,
    )
    resolver = Resolver(settings.nameservers)
    stack.push_async_callback(resolver.close)
    return Guard(policy, resolver, lambda: map(urls.parse, searxng_urls()), make_proxy(settings))


def make_tunnels(stack: AsyncExitStack, settings: Settings) -> Tunnels | None:
    """Return the connections to the proxy, or None if there is no proxy."""
    if (proxy := make_proxy(settings)) is None:
        return None
    resolver = Resolver(settings.nameservers, completes_names=True)  # A proxy often has a short name.
    stack.push_async_callback(resolver.close)
    return Tunnels(proxy, resolver, user_agent=settings.user_agent, timeout=settings.connect_timeout)


def make_transport(stack: AsyncExitStack, settings: Settings, tls: TlsContext) -> Transport:
    transport = Transport(
        tls=tls,
        user_agent=settings.user_agent,
        connect_timeout=settings.connect_timeout,
        per_host=settings.host_concurrency,
        tunnels=make_tunnels(stack, settings),
    )
    stack.push_async_callback(transport.close)
    return transport


def make_site_headers(settings: Settings) -> SiteHeaders:
    return SiteHeaders(*site_headers.with_variables(settings.site_headers, os.environ))


def make_client(
    stack: AsyncExitStack, settings: Settings, tls: TlsContext, searxng_urls: Callable[[], Iterable[str]]
) -> GuardedClient:
    robots = RobotsCache(
        user_agent=settings.user_agent,
        exempt=settings.robots_exempt,
        ttl=settings.robots_ttl,
        fetch_timeout=min(_ROBOTS_SECONDS, settings.read_timeout / 4),
    )
    transport = make_transport(stack, settings, tls)
    return GuardedClient(
        make_guard(stack, settings, searxng_urls),
        transport,
        Throttle(settings.host_concurrency),
        robots if settings.respect_robots else None,
        Intermediates(transport, TrustStore.find(settings.ca_file)),
        make_site_headers(settings),
    )
