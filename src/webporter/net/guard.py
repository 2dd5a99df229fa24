"""Turns a target into the addresses that may be dialled for it, or refuses it."""

from collections.abc import Callable, Iterable
from contextlib import suppress

from webporter.errors import DnsFailed, UnsafeUrl
from webporter.net.addresses import why_not_public
from webporter.net.policy import Pinned, Policy, same_local_host
from webporter.net.proxy import Proxy
from webporter.net.resolver import Resolver
from webporter.net.urls import Target


class Guard:
    def __init__(
        self,
        policy: Policy,
        resolver: Resolver,
        searxng: Callable[[], Iterable[Target]],
        proxy: Proxy | None = None,
    ) -> None:
        self._policy = policy
        self._resolver = resolver
        self._searxng = searxng
        self._proxy = proxy

    def check(self, target: Target) -> None:
        self._policy.check(target)

    async def pin(self, target: Target) -> Pinned:
        self.check(target)
        pinned = await self._locate(target)
        for endpoint in self._searxng():
            if await self._reaches(pinned, endpoint):
                raise UnsafeUrl(f"{target.origin} is SearXNG, which is never read; use `search` instead")
        return pinned

    async def _locate(self, target: Target) -> Pinned:
        proxy = self._proxy
        if target.literal or not (proxy and proxy.carries(target.host, target.port)):
            return self._policy.admit(target, await self._resolver.resolve(target))
        if proxy.is_trusted:
            return self._policy.entrust(target)
        try:
            return self._policy.admit(target, await self._resolver.resolve(target))
        except DnsFailed as error:
            raise DnsFailed(
                f"{error.message}. If only the proxy can resolve names here, set trust_proxy, which leaves "
                "it to the proxy where a name leads"
            ) from error

    async def _reaches(self, pinned: Pinned, endpoint: Target) -> bool:
        if pinned.target.port != endpoint.port:
            return False
        if pinned.target.host.rstrip(".") == endpoint.host.rstrip("."):
            return True
        # Only an address inside allow_networks can be another name for it; the rest need no second lookup.
        if any(map(why_not_public, pinned.addresses)):
            with suppress(DnsFailed):
                return same_local_host(pinned.addresses, await self._resolver.resolve(endpoint))
        return False
