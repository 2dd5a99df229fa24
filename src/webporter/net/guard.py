"""The SSRF guard, which decides what hosts, ports and addresses a request may connect to.

`Policy` holds the rules and uses no network. `Guard` resolves a URL's host and applies them to the answer.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress

from msgspec import Struct

from webporter.errors import DnsFailed, UnsafeUrl
from webporter.net.addresses import Address, Network, Reason, unwrap, why_local, why_not_public
from webporter.net.proxy import Proxy
from webporter.net.resolver import Resolver
from webporter.net.urls import Url

_INTERNAL_NAMES = {
    "localhost.localdomain": Reason.LOOPBACK,
    "metadata.google.internal": Reason.METADATA,
    "metadata.goog": Reason.METADATA,
}


class Pinned(Struct, frozen=True):
    """A URL with the addresses that were checked for it. The transport connects to no others.

    `addresses` is empty only when a trusted proxy is to resolve the name.
    """

    url: Url
    addresses: tuple[Address, ...]


class Policy(Struct, frozen=True):
    """The allowed ports, and the non-public networks that are allowed beside the public ones."""

    ports: Collection[int]
    networks: Sequence[Network] = ()
    own_addresses: Callable[[], Iterable[Address]] = tuple  # Lists the addresses of this machine.

    def check(self, url: Url) -> None:
        """Raise `UnsafeUrl` if the URL breaks a rule that needs no DNS."""
        if f".{url.host.rstrip('.')}".endswith(".localhost"):
            raise UnsafeUrl(
                f"{url.host} is this machine (loopback); to read a server here, use its address, and "
                f"list that in the allow_networks setting{self._port_advice(url)}",
                reason=Reason.LOOPBACK,
                setting="allow_networks",
            )
        if url.literal:
            self._check_address(url, url.literal)
        if url.port not in self.ports:
            raise UnsafeUrl(self._port_refusal(url.port), setting="allow_ports")

    def admit(self, url: Url, answers: Sequence[Address]) -> Pinned:
        """Pin the URL to the addresses that its host resolved to, or raise `UnsafeUrl`."""
        # One bad answer refuses the name, because the connector may pick any of them.
        for address in answers:
            self._check_address(url, address)
        return Pinned(url, tuple(answers))

    def _check_address(self, url: Url, address: Address) -> None:
        for network in self.networks:
            if unwrap(address) in network:
                return
        if reason := self.why_restricted(address):
            message = _address_refusal(url, address, reason) + self._port_advice(url)
            raise UnsafeUrl(message, reason=reason, setting="allow_networks")

    def why_restricted(self, address: Address) -> Reason | None:
        """Return why an address may be read only if it is in an allowed network, or None if it is public."""
        return why_not_public(address) or why_local(address, self.own_addresses())

    def admit_unresolved(self, url: Url) -> Pinned:
        """Admit a name that a trusted proxy will resolve, unless the name itself is an internal one."""
        name = url.host.rstrip(".")
        if reason := _INTERNAL_NAMES.get(name, None if "." in name else Reason.PRIVATE):
            raise UnsafeUrl(
                f"{url.host} names a non-public host ({reason}); if agents may read it, add it to the "
                "no_proxy setting, and its address to allow_networks",
                reason=reason,
            )
        return Pinned(url, ())

    def _port_advice(self, url: Url) -> str:
        """Mention a port that would be refused next, so that the user edits the settings only once."""
        return "" if url.port in self.ports else f". Also, {self._port_refusal(url.port)}"

    def _port_refusal(self, port: int) -> str:
        if not port:
            return "port 0 cannot be connected to; check the URL"
        # The message gives the whole list, because setting allow_ports replaces the default ports.
        ports = sorted({*self.ports, port})
        return f"port {port} is not allowed; the setting allow_ports = {ports} allows it"


class Guard(Struct, frozen=True):
    """Resolves a URL to the addresses that may be connected to, or refuses it. SearXNG is always refused."""

    policy: Policy
    resolver: Resolver
    searxng_urls: Callable[[], Iterable[Url]]
    proxy: Proxy | None = None

    async def pin(self, url: Url) -> Pinned:
        self.policy.check(url)
        pinned = await self._resolve(url)
        for searxng in self.searxng_urls():
            if await self._is_same_server(pinned, searxng):
                raise searxng_refusal(url)
        return pinned

    async def _resolve(self, url: Url) -> Pinned:
        proxy = self.proxy
        if url.literal or not (proxy and proxy.is_used_for(url.host, url.port)):
            return self.policy.admit(url, await self.resolver.resolve(url))
        if proxy.is_trusted:
            return self.policy.admit_unresolved(url)
        try:
            return self.policy.admit(url, await self.resolver.resolve(url))
        except DnsFailed as error:
            raise DnsFailed(
                f"{error.message}. If only the proxy can resolve names here, set trust_proxy, which lets "
                "the proxy resolve them unchecked"
            ) from error

    async def _is_same_server(self, pinned: Pinned, other: Url) -> bool:
        if pinned.url.port != other.port:
            return False
        if pinned.url.host.rstrip(".") == other.host.rstrip("."):
            return True
        # A public address may serve unrelated sites too, so `SearxngAliases` judges those.
        if any(map(why_not_public, pinned.addresses)):
            with suppress(DnsFailed):
                return same_local_host(pinned.addresses, await self.resolver.resolve(other))
        return False


def searxng_refusal(url: Url) -> UnsafeUrl:
    return UnsafeUrl(f"{url.origin} is SearXNG, which is never read; use `search` instead")


def same_local_host(ours: Iterable[Address], theirs: Iterable[Address]) -> bool:
    """Return whether two DNS answers share a non-public host. A public one may serve unrelated sites."""
    return not _local_hosts(ours).isdisjoint(_local_hosts(theirs))


def _local_hosts(addresses: Iterable[Address]) -> set[Address | Reason]:
    # A server that listens on every interface answers at all of this machine's loopback addresses.
    return {
        Reason.LOOPBACK if reason in (Reason.LOOPBACK, Reason.UNSPECIFIED) else unwrap(address)
        for address in addresses
        if (reason := why_not_public(address))
    }


def _address_refusal(url: Url, address: Address, reason: Reason) -> str:
    subject = f"{url.host} is" if url.literal else f"{url.host} resolves to {address},"
    remedy = f"if agents may read it, add {unwrap(address)} to the allow_networks setting"
    if reason is Reason.BENCHMARKING and not url.literal and unwrap(address).version == 4:
        remedy = (
            "a VPN such as Clash, Surge or sing-box seems to answer DNS with fake addresses. Set proxy to "
            "its HTTP port along with trust_proxy, or add 198.18.0.0/15 to the allow_networks setting; "
            "either lets the VPN resolve names unchecked"
        )
    return f"{subject} a non-public address ({reason}); {remedy}"
