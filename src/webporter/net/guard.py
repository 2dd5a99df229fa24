"""Turns a target into the addresses that may be dialled for it, or refuses it."""

from collections.abc import Callable, Iterable
from contextlib import suppress

from webporter.errors import DnsFailed, UnsafeUrl
from webporter.net.addresses import why_not_public
from webporter.net.policy import Pinned, Policy, same_local_host
from webporter.net.resolver import Resolver
from webporter.net.urls import Target


class Guard:
    def __init__(self, policy: Policy, resolver: Resolver, searxng: Callable[[], Iterable[Target]]) -> None:
        self._policy = policy
        self._resolver = resolver
        self._searxng = searxng

    def check(self, target: Target) -> None:
        self._policy.check(target)

    async def pin(self, target: Target) -> Pinned:
        self.check(target)
        pinned = self._policy.admit(target, await self._resolver.resolve(target))
        for endpoint in self._searxng():
            if await self._reaches(pinned, endpoint):
                raise UnsafeUrl(f"{target.origin} is SearXNG, which is never read; use `search` instead")
        return pinned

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
