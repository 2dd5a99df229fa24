import asyncio
import math
import resource
import ssl
from contextlib import AsyncExitStack, contextmanager
from dataclasses import dataclass
from ipaddress import ip_network

import pytest

from webporter.access import Budget, RequestAccess
from webporter.net import urls
from webporter.net.certificates import TlsContext
from webporter.net.client import GuardedClient, Request
from webporter.net.guard import Guard, Policy
from webporter.net.intermediates import Intermediates
from webporter.net.proxy import Bypass, Proxy
from webporter.net.resolver import Resolver
from webporter.net.throttle import Throttle
from webporter.net.transport import Transport
from webporter.net.tunnel import Tunnels

from support.site import PUBLIC


@dataclass
class Client:
    guarded: GuardedClient
    redirects: list[str] | None = None

    def request(self, url, access=None, **options):
        return Request(urls.parse(url), access or RequestAccess("test", Budget("reads")), math.inf, **options)

    async def get(self, url, limit=1 << 20, **options):
        async with self.guarded.get(self.request(url, **options)) as (last, response):
            self.redirects = list(last.redirects)
            return await response.body(limit)


@pytest.fixture
async def make_client(dns):
    async with AsyncExitStack() as stack:

        def make(
            networks=(PUBLIC,),
            ports=range(1, 65536),
            searxng=(),
            ca=None,
            connect_timeout=30,
            proxy=None,
            robots=None,
            no_proxy="",
            trust_proxy=False,
            trust_store=None,
        ):
            tls = trust_store.context() if trust_store else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            if ca:
                ca.configure_trust(tls)
            resolver = Resolver([dns.address])
            stack.push_async_callback(resolver.close)
            proxy = proxy and Proxy.parse(proxy, Bypass.parse_all(no_proxy), trust_proxy)
            tunnels = proxy and Tunnels(proxy, resolver, user_agent="porter/1", timeout=connect_timeout)
            transport = Transport(
                tls=TlsContext(lambda: tls),
                user_agent="porter/1",
                connect_timeout=connect_timeout,
                per_host=6,
                tunnels=tunnels,
            )
            stack.push_async_callback(transport.close)
            policy = Policy(ports, [ip_network(network) for network in networks])
            guard = Guard(policy, resolver, lambda: map(urls.parse, searxng), proxy)
            intermediates = trust_store and Intermediates(transport, trust_store)
            return Client(GuardedClient(guard, transport, Throttle(6), robots, intermediates))

        yield make


@pytest.fixture
async def client(make_client):
    return make_client()


@pytest.fixture
def no_descriptors():
    """Gives a context manager in which this process can open no file or socket."""

    @contextmanager
    def exhausted():
        limits = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (3, limits[1]))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_NOFILE, limits)

    return exhausted


@pytest.fixture
async def raw_site():
    """Serve bytes that no HTTP library would send, and hang up. Gives the URL."""
    async with AsyncExitStack() as stack:

        async def serve(reply):
            async def answer(reader, writer):
                await reader.readuntil(b"\r\n\r\n")
                writer.write(reply)
                writer.close()

            server = await stack.enter_async_context(await asyncio.start_server(answer, PUBLIC))
            return f"http://{PUBLIC}:{server.sockets[0].getsockname()[1]}/"

        yield serve
