"""Decides which hosts, ports and addresses may be dialled. Pure."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from webporter.errors import UnsafeUrl
from webporter.net.addresses import Address, Network, Reason, unwrap, why_not_public
from webporter.net.urls import Target

_FAKE_IPS = "198.18.0.0/15"
_WELL_KNOWN = {
    "localhost.localdomain": Reason.LOOPBACK,
    "metadata.google.internal": Reason.METADATA,
    "metadata.goog": Reason.METADATA,
}


@dataclass(frozen=True, slots=True)
class Pinned:
    """A target with the addresses that were checked for it. The fetcher dials nothing else.

    It has none only where a trusted proxy is to resolve the name.
    """

    target: Target
    addresses: tuple[Address, ...]


@dataclass(frozen=True, slots=True)
class Policy:
    ports: Collection[int]
    networks: Sequence[Network] = ()

    def check(self, target: Target) -> None:
        """Apply the rules that need no DNS."""
        if f".{target.host.rstrip('.')}".endswith(".localhost"):
            raise UnsafeUrl(
                f"{target.host} is this machine (loopback); to read a server here, use its address, and "
                f"list that in the allow_networks setting{self._port_too(target)}",
                reason=Reason.LOOPBACK,
                setting="allow_networks",
            )
        if target.literal:
            self.admit(target, [target.literal])
        if target.port not in self.ports:
            raise UnsafeUrl(self._port_refusal(target.port), setting="allow_ports")

    def admit(self, target: Target, answers: Sequence[Address]) -> Pinned:
        # One bad answer refuses the name: the connector may pick any of them.
        for address in answers:
            reason = why_not_public(address)
            if reason and not any(unwrap(address) in network for network in self.networks):
                message = _refusal(target, address, reason) + self._port_too(target)
                raise UnsafeUrl(message, reason=reason, setting="allow_networks")
        return Pinned(target, tuple(answers))

    def entrust(self, target: Target) -> Pinned:
        """Leave a name to the proxy, unless it leads inside on its face."""
        name = target.host.rstrip(".")
        if reason := _WELL_KNOWN.get(name, None if "." in name else Reason.PRIVATE):
            raise UnsafeUrl(
                f"{target.host} names a non-public host ({reason}); if agents may read it, add it to the "
                "no_proxy setting, and its address to allow_networks",
                reason=reason,
            )
        return Pinned(target, ())

    def _port_too(self, target: Target) -> str:
        """So that one edit of the settings is enough."""
        return "" if target.port in self.ports else f". Also, {self._port_refusal(target.port)}"

    def _port_refusal(self, port: int) -> str:
        """The whole list, since a value replaces the default ports."""
        if not port:
            return "port 0 leads nowhere; check the URL"
        return (
            f"port {port} is not allowed; the setting allow_ports = {sorted({*self.ports, port})} allows it"
        )


def _refusal(target: Target, address: Address, reason: Reason) -> str:
    subject = f"{target.host} is" if target.literal else f"{target.host} resolves to {address},"
    remedy = f"if agents may read it, add {unwrap(address)} to the allow_networks setting"
    if reason is Reason.BENCHMARKING and not target.literal and unwrap(address).version == 4:
        remedy = (
            "a VPN such as Clash, Surge or sing-box seems to answer DNS with stand-ins. Set proxy to its "
            f"HTTP port along with trust_proxy, or add {_FAKE_IPS} to the allow_networks setting; either "
            "leaves it to the VPN where a name leads"
        )
    return f"{subject} a non-public address ({reason}); {remedy}"


def same_local_host(ours: Iterable[Address], theirs: Iterable[Address]) -> bool:
    """Whether two answers lead to one machine inside. A public address may serve unrelated sites."""
    return not _local_hosts(ours).isdisjoint(_local_hosts(theirs))


def _local_hosts(addresses: Iterable[Address]) -> set[Address | Reason]:
    # A server that listens on every interface answers at all of this machine's loopback addresses.
    return {
        Reason.LOOPBACK if reason in (Reason.LOOPBACK, Reason.UNSPECIFIED) else unwrap(address)
        for address in addresses
        if (reason := why_not_public(address))
    }
