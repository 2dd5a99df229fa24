"""Parses the proxy and no_proxy settings, and decides which connections use the proxy."""

import base64
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from ipaddress import ip_address, ip_network
from urllib.parse import quote_from_bytes, unquote_to_bytes

from msgspec import Struct

from webporter.access import Domain, covers
from webporter.net.addresses import Address, Network, Reason, unwrap, why_not_public

# A password may be typed raw, with / ? # or @ in it, so it runs to the last @.
_URL = re.compile(r"(?:(?P<scheme>[a-z][a-z0-9+.-]*)://)?(?:(?P<user>.*)@)?(?P<authority>[^@/?#\s]+)/?", re.I)
_HOST_AND_PORT = re.compile(r"(\[.+\]|[^:]+)(?::(\d+))?")
_SHORT_NETWORK = re.compile(r"(\d+(?:\.\d+){0,2})(?:(?:\.\*)+|/(\d+))")  # 192.168.* and 169.254/16
_WILDCARD = re.compile(r"\*|\*[\w-][\w.-]*|[\w.-]+\*", re.ASCII)  # Also *corp.example and build-*
_SHORT_NAMES = "<local>"


class Bypass(Struct, frozen=True):
    """One entry of no_proxy."""

    hosts: Network | Domain | str
    port: int | None = None

    @classmethod
    def parse_all(cls, text: str) -> list["Bypass"]:
        """Parse a list of entries. An error omits credentials, in case a proxy's URL was pasted here."""
        bypasses = []
        for entry in re.findall(r"[^\s,;|]+", text):
            try:
                bypasses.append(cls._parse(entry.lower()))
            except ValueError as error:
                raise ValueError(
                    f"has the entry {entry.rpartition('@')[2][:80]!r}, which would match nothing; write a "
                    "domain, an address or a network, such as .corp.example or 10.0.0.0/8"
                ) from error
        return bypasses

    @classmethod
    def _parse(cls, entry: str) -> "Bypass":
        with suppress(ValueError):
            return cls(_network(entry))
        host, port = _split_port(re.sub(r"^https?://", "", entry).rstrip("/"))
        with suppress(ValueError):
            return cls(_network(host), port)
        if "/" in host:  # A mistyped network, which would otherwise be taken for a URL.
            raise ValueError(entry)
        return cls(host if host == _SHORT_NAMES or _WILDCARD.fullmatch(host) else Domain.parse(host), port)

    def matches_name(self, host: str) -> bool:
        if isinstance(self.hosts, Domain):
            return covers([self.hosts], host)
        if self.hosts == _SHORT_NAMES:
            return not re.search("[.:]", host)
        return isinstance(self.hosts, str) and fnmatchcase(host.rstrip("."), self.hosts.rstrip("."))

    def matches_address(self, address: Address) -> bool:
        return not isinstance(self.hosts, str) and unwrap(address) in self.hosts


@dataclass(frozen=True, slots=True)
class Proxy:
    """An HTTP proxy. `str` gives its host and port, which are safe to show. A trusted one resolves names."""

    host: str
    port: int
    credentials: bytes = field(default=b"", repr=False)
    bypass: Sequence[Bypass] = ()
    is_trusted: bool = False

    @classmethod
    def parse(cls, typed: str, bypass: Iterable[Bypass] = (), is_trusted: bool = False) -> "Proxy":
        match = _URL.fullmatch(typed.strip())
        if not match or (match["scheme"] or "http").lower() != "http":
            raise ValueError("not an HTTP proxy")
        host, port = _split_port(match["authority"])
        user, _, password = (match["user"] or "").encode(errors="surrogateescape").partition(b":")
        credentials = unquote_to_bytes(user + b":" + password) if match["user"] else b""
        return cls(Domain.parse(host).strip("[]"), port or 80, credentials, tuple(bypass), is_trusted)

    def __str__(self) -> str:
        return authority(self.host, self.port)

    @property
    def secret_url(self) -> str:
        """The URL with its credentials, percent-encoded so that other clients parse them correctly."""
        user, _, password = (quote_from_bytes(part, safe="") for part in self.credentials.partition(b":"))
        return f"http://{user}:{password}@{self}" if self.credentials else f"http://{self}"

    @property
    def headers(self) -> dict[str, str]:
        basic = base64.b64encode(self.credentials).decode()
        return {"Proxy-Authorization": f"Basic {basic}"} if basic else {}

    def is_used_for(self, host: str, port: int, addresses: Sequence[Address] = ()) -> bool:
        """Return whether a connection goes through the proxy. `addresses` are the host's, if known."""
        with suppress(ValueError):
            addresses = [ip_address(host)]
        entries = [entry for entry in self.bypass if entry.port in (None, port)]
        if any(entry.matches_name(host) for entry in entries):
            return False
        is_bypassed = [any(entry.matches_address(one) for entry in entries) for one in addresses]
        return not (is_bypassed and all(is_bypassed))


def is_this_machine(host: str) -> bool:
    try:
        return why_not_public(ip_address(host)) in (Reason.LOOPBACK, Reason.UNSPECIFIED)
    except ValueError:
        return covers([Domain("localhost")], host)


def authority(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def _split_port(authority: str) -> tuple[str, int | None]:
    match = _HOST_AND_PORT.fullmatch(authority)
    if not match or not 1 <= int(match[2] or 1) <= 65535:
        raise ValueError("not a host and a port")
    return match[1], int(match[2]) if match[2] else None


def _network(text: str) -> Network:
    if match := _SHORT_NETWORK.fullmatch(text):
        octets = match[1].count(".") + 1
        text = f"{match[1]}{'.0' * (4 - octets)}/{match[2] or 8 * octets}"
    return ip_network(re.sub(r"^\[(.+)\](?=/|$)", r"\1", text), strict=False)
