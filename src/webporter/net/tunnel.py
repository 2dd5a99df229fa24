"""Opens CONNECT tunnels through the proxy, to the addresses that the guard has pinned."""

import asyncio
import os
import re
import socket
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from itertools import zip_longest

from msgspec import Struct

from webporter.errors import DnsFailed, Error, FetchFailed, Timeout
from webporter.net import shortage, urls
from webporter.net.addresses import Address
from webporter.net.guard import Pinned
from webporter.net.proxy import Proxy, authority, is_this_machine
from webporter.net.resolver import Resolver

_MOST_ADDRESSES = 3  # Each may take connect_timeout, and all of them should fit in a read's deadline.
_LONGEST_HEAD = 65_536
_HEAD_END = re.compile(rb"\n\r?\n")
_STATUS = re.compile(rb"HTTP/1\.\d +(\d{3})\b")


class Tunnels(Struct, frozen=True):
    """Connects through one proxy. Errors quote only its status, since its text might echo the credentials."""

    proxy: Proxy
    resolver: Resolver
    user_agent: str
    timeout: float

    async def is_used_for(self, pinned: Pinned) -> bool:
        if not self.proxy.is_used_for(pinned.url.host, pinned.url.port, pinned.addresses):
            return False
        # A proxy on another machine would connect to its own loopback, which nobody has allowed.
        return not _has_loopback(pinned.addresses) or _has_loopback(await self._proxy_addresses())

    async def connect_to_proxy(self) -> socket.socket:
        try:
            return await connect_to_any(await self._proxy_addresses(), self.proxy.port, self.timeout)
        except OSError as error:
            shortage.raise_if_shortage(error)
            reason = os.strerror(error.errno) if error.errno else f"no answer in {self.timeout:g} s"
            raise FetchFailed(
                f"cannot connect to the proxy {self.proxy}: {reason}; start it, or correct the proxy setting"
            ) from error

    async def open(self, pinned: Pinned) -> socket.socket:
        """Return a tunnel to one of the pinned addresses, or to the host's name if none is pinned."""
        hosts = [str(address) for address in _in_connection_order(pinned.addresses)] or [pinned.url.host]
        failures: dict[str, int | None] = {}
        for destination in (authority(host, pinned.url.port) for host in hosts):
            with ExitStack() as unless_opened:
                connection = unless_opened.enter_context(await self.connect_to_proxy())
                status = await self._request_tunnel(connection, destination)
                if status and 200 <= status < 300:
                    unless_opened.pop_all()
                    return connection
                failures[destination] = status
        raise self._tunnel_error(pinned, failures)

    def credentials_refused(self, status: int, challenge: str) -> Error:
        """Return the error for a refused login. `challenge` is the Proxy-Authenticate header."""
        if challenge.strip() and "basic" not in challenge.lower():
            remedy = "it does not offer Basic, the only scheme supported; put a relay such as px before it"
        elif self.proxy.credentials:
            remedy = "correct the user and password in the proxy setting, writing any % in them as %25"
        else:
            remedy = f"give them in the proxy setting, as http://user:password@{self.proxy}"
        return FetchFailed(f"the proxy {self.proxy} wants valid credentials ({status}); {remedy}")

    async def _proxy_addresses(self) -> list[Address]:
        try:
            return await self.resolver.resolve(urls.parse(f"http://{self.proxy}"))
        except DnsFailed as error:
            raise DnsFailed(f"the proxy setting names a host that is not found: {error.message}") from error

    async def _request_tunnel(self, connection: socket.socket, destination: str) -> int | None:
        """Send CONNECT, and return the proxy's status, or None if it does not answer in time."""
        headers = {"Host": destination, "User-Agent": self.user_agent, **self.proxy.headers}
        lines = [f"CONNECT {destination} HTTP/1.1", *map(": ".join, headers.items())]
        try:
            async with asyncio.timeout(self.timeout):
                head = await _exchange(connection, "\r\n".join([*lines, "", ""]).encode())
        except TimeoutError:
            return None
        except OSError as error:
            shortage.raise_if_shortage(error)
            head = b""
        if not (match := _STATUS.match(head)):
            raise FetchFailed(
                f"the proxy {self.proxy} hung up, or did not answer in HTTP; check that the proxy setting "
                "names its HTTP port, and not one for SOCKS or TLS"
            )
        if (status := int(match[1])) in (401, 407):  # tinyproxy answers a wrong password with 401.
            challenges = re.findall(r"(?im)^proxy-authenticate:(.*)", head.decode("latin-1"))
            raise self.credentials_refused(status, " ".join(challenges))
        return status

    def _tunnel_error(self, pinned: Pinned, failures: dict[str, int | None]) -> Error:
        url = pinned.url
        outcomes = ", ".join(f"{target} ({status or 'no answer'})" for target, status in failures.items())
        problem = f"the proxy {self.proxy} opened no tunnel for {url.origin} to {outcomes}"
        statuses = [status for status in failures.values() if status]
        if not statuses:
            return Timeout(f"{problem}; it or the site has stalled, so try again, or raise connect_timeout")
        is_refusal = any(status not in (500, 502, 503, 504) for status in statuses)
        remedies = ["ask its operator to allow that" if is_refusal else "check that the site is up"]
        if pinned.addresses and not url.literal:
            if url.href.startswith("http:"):
                problem += ". Only a tunnel keeps plain http to the address that was checked"
                remedies = ["use the https URL"] if is_refusal else remedies
            remedies.append(
                "if the proxy refuses tunnels to addresses or to this port, set trust_proxy, which lets the "
                "proxy resolve names unchecked"
            )
        return FetchFailed(f"{problem}; {'; or '.join(remedies)}; or list the host in no_proxy")


async def connect_to_any(addresses: Sequence[Address], port: int, seconds: float) -> socket.socket:
    """Connect to the first address that accepts within `seconds`, or raise the `OSError` of the last."""
    *others, last = _in_connection_order(addresses)
    for address in others:
        with suppress(OSError):
            return await _connect(address, port, seconds)
    return await _connect(last, port, seconds)


def _has_loopback(addresses: Sequence[Address]) -> bool:
    return any(is_this_machine(str(address)) for address in addresses)


def _in_connection_order(addresses: Sequence[Address]) -> list[Address]:
    """Alternate between IPv4 and IPv6, starting with IPv4, which every proxy has."""
    families = ([address for address in addresses if address.version == version] for version in (4, 6))
    return [address for pair in zip_longest(*families) for address in pair if address][:_MOST_ADDRESSES]


async def _connect(address: Address, port: int, seconds: float) -> socket.socket:
    with ExitStack() as unless_connected:
        family = socket.AF_INET if address.version == 4 else socket.AF_INET6
        connection = unless_connected.enter_context(socket.socket(family))
        connection.setblocking(False)
        async with asyncio.timeout(seconds):
            await asyncio.get_running_loop().sock_connect(connection, (str(address), port))
        unless_connected.pop_all()
        return connection


async def _exchange(connection: socket.socket, request: bytes) -> bytes:
    """Send a request and return the head of its response, or b"" if the head never ends.

    This cannot consume bytes of the site, because an HTTP or TLS server waits for its client to begin.
    """
    loop, head = asyncio.get_running_loop(), b""
    await loop.sock_sendall(connection, request)
    while not _HEAD_END.search(head):
        if len(head) > _LONGEST_HEAD or not (piece := await loop.sock_recv(connection, 4096)):
            return b""
        head += piece
    return head
