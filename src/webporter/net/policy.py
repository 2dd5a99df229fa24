"""Decides which hosts, ports and addresses may be dialled. Pure."""

from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass

from webporter.errors import UnsafeUrl
from webporter.net.addresses import Address, Network, Reason, unwrap, why_not_public
from webporter.net.urls import Target


@dataclass(frozen=True, slots=True)
class Pinned:
    """A target with the addresses that were checked for it. The fetcher dials nothing else."""

    target: Target
    addresses: tuple[Address, ...]


@dataclass(frozen=True, slots=True)
class Policy:
    ports: Container[int]
    networks: Sequence[Network] = ()

    def check(self, target: Target) -> None:
        """Apply the rules that need no DNS."""
        if f".{target.host.rstrip('.')}".endswith(".localhost"):
            raise UnsafeUrl(
                f"{target.host} is this machine; to read a server here, use its address, and list that in "
                "the allow_networks setting",
                reason=Reason.LOOPBACK,
            )
        if target.literal:
            self.admit(target, [target.literal])
        if target.port not in self.ports:
            raise UnsafeUrl(f"port {target.port} is not allowed; add it to the allow_ports setting")

    def admit(self, target: Target, answers: Sequence[Address]) -> Pinned:
        # One bad answer refuses the name: the connector may pick any of them.
        for address in answers:
            reason = why_not_public(address)
            if reason and not any(unwrap(address) in network for network in self.networks):
                subject = f"{target.host} is" if target.literal else f"{target.host} resolves to {address},"
                raise UnsafeUrl(
                    f"{subject} a non-public address ({reason}); if agents may read it, add it to the "
                    "allow_networks setting",
                    reason=reason,
                )
        return Pinned(target, tuple(answers))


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
