"""Builds the search backends from the settings."""

from contextlib import AsyncExitStack
from functools import cache, partial

from webporter.client.paths import Paths
from webporter.config.settings import Settings
from webporter.container.async_docker import AsyncDocker
from webporter.container.relay import Relay
from webporter.container.spec import ContainerConfig
from webporter.container.supervisor import Supervisor
from webporter.daemon.network import make_proxy
from webporter.net import urls
from webporter.net.certificates import TlsContext, TrustStore
from webporter.net.proxy import Bypass, Proxy, is_this_machine
from webporter.search.backends import ddgs
from webporter.search.backends.base import BackendSelector, Route
from webporter.search.backends.external import ExternalBackend
from webporter.search.backends.managed import ManagedBackend
from webporter.search.backends.searxng import SearxngClient


async def start_backends(
    stack: AsyncExitStack, settings: Settings, paths: Paths, tls: TlsContext
) -> BackendSelector:
    """Build the backends, and start the supervisor. Closing `stack` stops the container."""
    backends = make_backends(stack, settings, paths, tls)
    if supervisor := backends.configured.supervisor:
        stack.push_async_callback(supervisor.close)
        await supervisor.open()
    return backends


def make_backends(
    stack: AsyncExitStack, settings: Settings, paths: Paths, tls: TlsContext
) -> BackendSelector:
    """Build the search backends. This starts nothing, and closing `stack` does not stop the container."""
    if settings.search_backend == "embedded":
        return BackendSelector(_make_ddgs(stack, settings, paths))
    client = SearxngClient(
        tls=tls,
        nameservers=settings.nameservers,
        user_agent=settings.user_agent,
        timeout=settings.search_timeout,
        route=_make_search_route(settings),
    )
    stack.push_async_callback(client.aclose)
    if not settings.may_own_container:
        return BackendSelector(ExternalBackend(settings.searxng_url, client))
    supervisor = Supervisor(
        AsyncDocker(paths.instance),
        make_container_config(settings, paths),
        client.is_healthy,
        startup_timeout=settings.startup_timeout,
        idle_timeout=settings.idle_timeout,
    )
    can_fall_back = settings.search_backend == "auto" and ddgs.is_installed()
    fallback = _make_ddgs(stack, settings, paths) if can_fall_back else None
    return BackendSelector(ManagedBackend(supervisor, client), fallback)


def make_container_config(settings: Settings, paths: Paths) -> ContainerConfig:
    proxy, proxy_url, relay = make_proxy(settings), "", None
    if proxy and Bypass("*") not in proxy.bypass:
        proxy_url = proxy.secret_url
        if is_this_machine(proxy.host):
            relay = Relay(f"{paths.data}/relay", proxy.host, proxy.port)
    return ContainerConfig(
        image=settings.searxng_image,
        port=settings.searxng_port,
        settings_file=paths.searxng_settings,
        secret_file=paths.secret,
        read_ca_bundle=TrustStore.find(settings.ca_file).bundle,
        proxy_url=proxy_url,
        proxy_relay=relay,
    )


def _make_ddgs(stack: AsyncExitStack, settings: Settings, paths: Paths) -> ddgs.DdgsBackend:
    write_bundle = partial(TrustStore.find(settings.ca_file).write_bundle, f"{paths.data}/authorities.pem")
    backend = ddgs.DdgsBackend(
        timeout=settings.search_timeout,
        searches=settings.search_concurrency,
        ca_bundle_path=cache(write_bundle),
        route=_make_search_route(settings),
    )
    stack.callback(backend.close)
    return backend


def _make_search_route(settings: Settings) -> Route:
    """Return the route for searches. The operator chose their hosts, so the proxy may resolve the names."""
    proxy = make_proxy(settings)

    def route(url: str) -> Proxy | None:
        if proxy is None:
            return None
        target = urls.parse(url)
        is_direct = is_this_machine(target.host) or not proxy.is_used_for(target.host, target.port)
        return None if is_direct else proxy

    return route
