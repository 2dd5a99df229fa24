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

from webporter.errors import Error, FetchFailed, Timeout, UnsafeUrl
from webporter.net import codings
from webporter.net.policy import Pinned
from webporter.net.urls import Target

_LONGEST_LIST = 32_768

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
    def __init__(
        self, *, tls: ssl.SSLContext, user_agent: str, connect_timeout: float, per_host: int
    ) -> None:
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(
                resolver=_PinnedResolver(),
                use_dns_cache=False,
                socket_factory=_open_socket,
                ssl=tls,
                limit=128,
                limit_per_host=per_host,
            ),
            headers={"User-Agent": user_agent, "Accept-Encoding": codings.ACCEPTED},
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(total=None, sock_connect=connect_timeout),
            auto_decompress=False,
            max_line_size=131_072,
            max_field_size=131_072,
            max_headers=512,
        )

    @asynccontextmanager
    async def get(self, pinned: Pinned, headers: Mapping[str, str]) -> AsyncIterator[Response]:
        """The caller sets the deadline."""
        target = pinned.target
        _pinned.set(pinned)
        try:
            # Left to encode the URL again, yarl would break signed ones.
            url = yarl.URL(target.href, encoded=True)
            async with self._session.get(url, headers=headers, allow_redirects=False) as reply:
                yield Response(target, reply)
        except (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError) as error:
            raise _translate(error, target.origin) from error

    async def close(self) -> None:
        await self._session.close()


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
            return FetchFailed(f"{origin} did not answer in valid HTTP; check the URL's scheme and port")
    return FetchFailed(f"{origin} broke off its answer; try again")
