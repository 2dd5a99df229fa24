"""One GET to addresses that the guard has pinned. aiohttp's exceptions end here."""

import asyncio
import os
import socket
import ssl
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from contextvars import ContextVar
from ipaddress import ip_address

import aiohttp
import yarl
from aiohttp.abc import AbstractResolver, ResolveResult
from aiohttp.client_proto import ResponseHandler

from webporter.errors import Error, FetchFailed, Timeout, UnsafeUrl
from webporter.net import codings
from webporter.net.policy import Pinned
from webporter.net.tunnel import Tunnels
from webporter.net.urls import Target

_LONGEST_LIST = 32_768
_MOST_CONNECTIONS = 128
# aiohttp bounds no total. These make it as much as a page's body may take.
_LONGEST_HEADER, _MOST_HEADERS = 64 << 10, 320

# aiohttp takes no addresses with a request, so they travel beside it, in the task's context.
_pinned: ContextVar[Pinned] = ContextVar("pinned")


class _PinnedResolver(AbstractResolver):
    async def resolve(self, host: str, port: int = 0, family: int = 0) -> list[ResolveResult]:
        return [
            ResolveResult(
                hostname=host,
                host=str(address),
                port=port,
                family=socket.AF_INET if address.version == 4 else socket.AF_INET6,
                proto=0,
                flags=socket.AI_NUMERICHOST,
            )
            for address in _pinned.get().addresses
        ]

    async def close(self) -> None:
        pass


def _open_socket(info: aiohttp.AddrInfoType) -> socket.socket:
    """The backstop: aiohttp asks no resolver about a host that it takes for an address."""
    family, kind, protocol, _, (host, *_) = info
    if ip_address(host) not in _pinned.get().addresses:
        raise UnsafeUrl(f"{host} is not an address that was checked; give the URL in its plain form")
    return socket.socket(family, kind, protocol)


class _ProxyConnector(aiohttp.BaseConnector):
    """aiohttp's own support would tunnel only https, and to the name."""

    def __init__(self, tunnels: Tunnels, tls: ssl.SSLContext, per_host: int) -> None:
        super().__init__(limit=_MOST_CONNECTIONS, limit_per_host=per_host)
        self._tunnels = tunnels
        self._tls = tls

    async def _create_connection(
        self,
        req: aiohttp.ClientRequest,
        traces: object,
        timeout: aiohttp.ClientTimeout,  # noqa: ASYNC109
    ) -> ResponseHandler:
        loop, pinned = asyncio.get_running_loop(), _pinned.get()
        connection = await (self._tunnels.dial() if req.proxy else self._tunnels.open(pinned))
        tls, name = (self._tls, pinned.target.host.rstrip(".")) if req.is_ssl() else (None, None)
        try:
            async with asyncio.timeout(timeout.sock_connect):
                _, protocol = await loop.create_connection(
                    lambda: ResponseHandler(loop), sock=connection, ssl=tls, server_hostname=name
                )
        except ssl.SSLCertVerificationError as error:
            raise aiohttp.ClientConnectorCertificateError(req.connection_key, error) from error
        except ssl.SSLError as error:
            raise aiohttp.ClientConnectorSSLError(req.connection_key, error) from error
        return protocol


class Response:
    """A reply whose body has not been read yet."""

    def __init__(self, target: Target, reply: aiohttp.ClientResponse) -> None:
        self.target = target
        self.status = reply.status
        self._reply = reply
        self._received = bytearray()

    def header(self, name: str) -> str:
        """The first value, or "" if there is none."""
        return _in_ascii(self._reply.headers.get(name, ""))

    def listed(self, name: str) -> str:
        """All values of a header that may be repeated, as one list."""
        return _in_ascii(", ".join(self._reply.headers.getall(name, ()))[:_LONGEST_LIST])

    async def first_bytes(self) -> bytes | None:
        """Enough for a signature, or None if the body is compressed."""
        while len(self._received) < 8 and (chunk := await self._reply.content.readany()):
            self._received += chunk
        return None if "Content-Encoding" in self._reply.headers else bytes(self._received[:8])

    async def body(self, limit: int) -> bytes:
        received = self._received
        if (self._reply.content_length or len(received)) > limit:
            raise codings.too_large(limit)
        async for chunk in self._reply.content.iter_any():
            received += chunk
            if len(received) > limit:
                raise codings.too_large(limit)
        if coding := ",".join(self._reply.headers.getall("Content-Encoding", ())):
            return await asyncio.to_thread(codings.decode, bytes(received), coding, limit)
        return bytes(received)


class Transport:
    """Each route has a pool of its own, in which a connection serves only the origin it was opened for."""

    def __init__(
        self,
        *,
        tls: ssl.SSLContext,
        user_agent: str,
        connect_timeout: float,
        per_host: int,
        tunnels: Tunnels | None = None,
    ) -> None:
        direct = aiohttp.TCPConnector(
            resolver=_PinnedResolver(),
            use_dns_cache=False,
            socket_factory=_open_socket,
            ssl=tls,
            limit=_MOST_CONNECTIONS,
            limit_per_host=per_host,
        )
        self._tunnels = tunnels
        self._direct = self._proxied = _session(direct, user_agent, connect_timeout)
        if tunnels:
            self._proxied = _session(_ProxyConnector(tunnels, tls, per_host), user_agent, connect_timeout)

    async def route(self, pinned: Pinned) -> Tunnels | None:
        """None is the direct one."""
        return self._tunnels if self._tunnels and await self._tunnels.carries(pinned) else None

    @asynccontextmanager
    async def get(self, pinned: Pinned, headers: Mapping[str, str]) -> AsyncIterator[Response]:
        """The caller sets the deadline."""
        tunnels = await self.route(pinned)
        _pinned.set(pinned)
        try:
            async with await self._send(pinned, headers, tunnels) as reply:
                yield Response(pinned.target, reply)
        except (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError) as error:
            by_way_of = f" (through the proxy {tunnels.proxy})" if tunnels else ""
            raise _translate(error, pinned.target.origin + by_way_of) from error

    async def close(self) -> None:
        await self._direct.close()
        await self._proxied.close()

    async def _send(
        self, pinned: Pinned, headers: Mapping[str, str], tunnels: Tunnels | None
    ) -> aiohttp.ClientResponse:
        # Left to encode the URL again, yarl would break signed ones.
        url = yarl.URL(pinned.target.href, encoded=True)
        if tunnels is None:
            return await self._direct.get(url, headers=headers, allow_redirects=False)
        # Handed a plain request, a proxy looks its name up afresh, or puts the address in Host. So even
        # plain http is tunnelled, unless it has no name or the proxy is trusted with it.
        if url.scheme == "https" or (pinned.addresses and not pinned.target.literal):
            return await self._proxied.get(url, headers=headers, allow_redirects=False)
        proxy = tunnels.proxy
        reply = await self._proxied.get(
            url, headers={**headers, **proxy.headers}, allow_redirects=False, proxy=f"http://{proxy}"
        )
        if reply.status == 407:
            reply.close()
            raise tunnels.credentials_refused(407, " ".join(reply.headers.getall("Proxy-Authenticate", ())))
        return reply


def _session(
    connector: aiohttp.BaseConnector, user_agent: str, connect_timeout: float
) -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        connector=connector,
        headers={"User-Agent": user_agent, "Accept-Encoding": codings.ACCEPTED},
        cookie_jar=aiohttp.DummyCookieJar(),
        timeout=aiohttp.ClientTimeout(total=None, sock_connect=connect_timeout),
        auto_decompress=False,
        max_line_size=_LONGEST_HEADER,
        max_field_size=_LONGEST_HEADER,
        max_headers=_MOST_HEADERS,
    )


def _in_ascii(value: str) -> str:
    """Other bytes are percent-encoded, as URLs need them."""
    raw = value.encode(errors="surrogateescape")
    return "".join(chr(byte) if 0x20 <= byte < 0x7F else f"%{byte:02X}" for byte in raw)


def _translate(error: Exception, origin: str) -> Error:
    """aiohttp's messages may hold the whole URL, tokens and all, so none is passed on."""
    match error:
        case aiohttp.ClientConnectorCertificateError(certificate_error=cause):
            return FetchFailed(
                f"the certificate of {origin} was refused: {getattr(cause, 'verify_message', cause)}. "
                "If your company's CA signed it, name that CA in the ca_file setting"
            )
        case aiohttp.ClientSSLError(os_error=cause):
            reason = getattr(cause, "reason", cause)
            return FetchFailed(f"TLS with {origin} failed ({reason}); check that this port speaks https")
        case TimeoutError():
            return Timeout(f"{origin} accepted no connection in time; try again, or raise connect_timeout")
        case aiohttp.ClientConnectorError(os_error=cause):
            # asyncio words every reason as "Connect call failed".
            reason = os.strerror(cause.errno) if cause.errno else cause
            return FetchFailed(f"cannot connect to {origin}: {reason}; check the URL")
        case aiohttp.ClientResponseError() | aiohttp.http.HttpProcessingError():
            return FetchFailed(
                f"{origin} did not answer in valid HTTP, or its headers were too large; "
                "check the URL's scheme and port"
            )
    return FetchFailed(f"{origin} broke off its answer; try again")
