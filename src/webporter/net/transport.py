"""Sends one GET to the addresses that the guard has pinned, and turns aiohttp's exceptions into ours."""

import asyncio
import os
import ssl
import time
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, contextmanager

import aiohttp
import yarl

from webporter.errors import Error, FetchFailed, Timeout
from webporter.net import connectors, content_encoding, shortage
from webporter.net.certificates import TlsContext
from webporter.net.freshness import Freshness
from webporter.net.guard import Pinned
from webporter.net.throttle import Paused
from webporter.net.tunnel import Tunnels, connect_to_any

_LONGEST_HEADER_LIST = 32_768
# aiohttp has no limit on all headers together. The product of these equals the default limit on a body.
_LONGEST_HEADER, _MOST_HEADERS = 64 << 10, 320
_UNKNOWN_ISSUER_CODES = {2, 20, 21}  # OpenSSL's X509_V_ERR_UNABLE_TO_* for an issuer that it cannot find.


class UnknownIssuer(FetchFailed):
    """The chain from a site's certificate stops before it reaches a trusted root."""

    def __init__(self, origin: str) -> None:
        super().__init__(
            f"the certificate of {origin} was refused, because its issuer is unknown. Either the site omits "
            "an intermediate certificate, which its operator must add, or the CA is not trusted here. If "
            "your company's CA signed it, name that CA in the ca_file setting"
        )


class Response:
    """A response whose body has not been read yet."""

    def __init__(self, reply: aiohttp.ClientResponse) -> None:
        self.status = reply.status
        self.pause: Paused | None = None  # The client sets this if the response began a pause.
        self.secrets: Sequence[bytes] = ()  # If the site repeats one of these, asterisks take its place.
        self._reply = reply
        self._received = bytearray()
        self._coding = ",".join(reply.headers.getall("Content-Encoding", ()))

    def header(self, name: str) -> str:
        """Return a header's first value, or "" if there is none."""
        return _in_ascii(self._masked_text(self._reply.headers.get(name, "")))

    def header_list(self, name: str) -> str:
        """Return all values of a header that may be repeated, joined by commas."""
        joined = ", ".join(self._reply.headers.getall(name, ()))
        return _in_ascii(self._masked_text(joined)[:_LONGEST_HEADER_LIST])

    @property
    def set_cookie_headers(self) -> list[str]:
        return list(map(self._masked_text, self._reply.headers.getall("Set-Cookie", [])))

    @property
    def known_length(self) -> int | None:
        """The body's length, if the site announced it and the body is not compressed."""
        return None if content_encoding.is_compressed(self._coding) else self._reply.content_length

    def freshness(self) -> Freshness:
        return Freshness.of(self.header_list, time.time(), self.status)

    async def first_bytes(self) -> bytes:
        """Return enough of the body to see a file signature, or nothing if the body is compressed."""
        while len(self._received) < 8 and (chunk := await self._reply.content.readany()):
            self._received += chunk
        return b"" if content_encoding.is_compressed(self._coding) else bytes(self._received[:8])

    async def body(self, limit: int) -> bytes:
        """Return the decompressed body. Over `limit` bytes, raise `TooLarge`; a higher one may follow."""
        await self.receive(limit)
        body = bytes(self._received)
        if self._coding:
            body = await asyncio.to_thread(content_encoding.decode, body, self._coding, limit)
        return await asyncio.to_thread(self._masked, body) if self.secrets else body

    async def receive(self, limit: int) -> None:
        """Wait for the rest of the body, without decompressing it. Over `limit` bytes, raise `TooLarge`."""
        received = self._received
        if (self._reply.content_length or len(received)) > limit:
            raise content_encoding.too_large(limit)
        async for chunk in self._reply.content.iter_any():
            received += chunk
            if len(received) > limit:
                raise content_encoding.too_large(limit)

    def _masked(self, data: bytes) -> bytes:
        for secret in self.secrets:
            data = data.replace(secret, b"*" * len(secret))
        return data

    def _masked_text(self, text: str) -> str:
        return self._masked(text.encode(errors="surrogateescape")).decode(errors="surrogateescape")


class Transport:
    """Holds the connection pools, one direct and one for the proxy. A connection serves only one origin."""

    def __init__(
        self,
        *,
        tls: TlsContext,
        user_agent: str,
        connect_timeout: float,
        per_host: int,
        tunnels: Tunnels | None = None,
    ) -> None:
        self._tls = tls
        self._connect_timeout = connect_timeout
        self._tunnels = tunnels
        self._direct = self._proxied = _session(
            connectors.DirectConnector(per_host), user_agent, connect_timeout
        )
        if tunnels:
            self._proxied = _session(
                connectors.ProxyConnector(tunnels, per_host), user_agent, connect_timeout
            )

    async def route(self, pinned: Pinned) -> Tunnels | None:
        """Return the proxy's tunnels if the request goes through the proxy, or None if it goes direct."""
        return self._tunnels if self._tunnels and await self._tunnels.is_used_for(pinned) else None

    @asynccontextmanager
    async def get(
        self,
        pinned: Pinned,
        headers: Mapping[str, str],
        *,
        tls: ssl.SSLContext | None = None,
        may_reuse: bool = True,
        on_connected: Callable[[], None] | None = None,
    ) -> AsyncIterator[Response]:
        """Send the request and yield its response. The caller sets the deadline.

        `tls` replaces the usual context. Without `may_reuse`, the request gets a new connection.
        """
        tunnels, tls = await self.route(pinned), tls or await self._tls.get()
        connectors.destination.set(connectors.Destination(pinned, may_reuse, on_connected))
        with _translating_errors(pinned, tunnels):
            async with await self._send(pinned, headers, tls, tunnels) as reply:
                yield Response(reply)

    async def handshake(self, pinned: Pinned, tls: ssl.SSLContext) -> bytes:
        """Make a TLS handshake and hang up, without a request. Return the site's certificate, in DER."""
        tunnels, url, seconds = await self.route(pinned), pinned.url, self._connect_timeout
        with _translating_errors(pinned, tunnels):
            connection = await (
                tunnels.open(pinned) if tunnels else connect_to_any(pinned.addresses, url.port, seconds)
            )
            async with asyncio.timeout(seconds):
                stream, _ = await asyncio.get_running_loop().create_connection(
                    asyncio.Protocol, sock=connection, ssl=tls, server_hostname=url.host.rstrip(".")
                )
        session = stream.get_extra_info("ssl_object")
        stream.abort()
        return (session and session.getpeercert(binary_form=True)) or b""

    async def close(self) -> None:
        await self._direct.close()
        await self._proxied.close()

    async def _send(
        self, pinned: Pinned, headers: Mapping[str, str], tls: ssl.SSLContext, tunnels: Tunnels | None
    ) -> aiohttp.ClientResponse:
        # yarl would otherwise encode the URL again, which breaks signed ones.
        url = yarl.URL(pinned.url.href, encoded=True)
        session = self._proxied if tunnels else self._direct
        # Given a plain request, a proxy would resolve the name again, or put the address in Host. So http
        # is tunnelled too, unless the host is an address or the proxy is trusted to resolve it.
        if not tunnels or url.scheme == "https" or (pinned.addresses and not pinned.url.literal):
            return await session.get(url, headers=headers, allow_redirects=False, ssl=tls)
        proxy = tunnels.proxy
        reply = await session.get(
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
        headers={"User-Agent": user_agent, "Accept-Encoding": content_encoding.ACCEPTED},
        cookie_jar=aiohttp.DummyCookieJar(),
        timeout=aiohttp.ClientTimeout(total=None, sock_connect=connect_timeout),
        auto_decompress=False,
        max_line_size=_LONGEST_HEADER,
        max_field_size=_LONGEST_HEADER,
        max_headers=_MOST_HEADERS,
    )


def _in_ascii(value: str) -> str:
    """Percent-encode all but printable ASCII, as a URL in a header needs."""
    raw = value.encode(errors="surrogateescape")
    return "".join(chr(byte) if 0x20 <= byte < 0x7F else f"%{byte:02X}" for byte in raw)


@contextmanager
def _translating_errors(pinned: Pinned, tunnels: Tunnels | None) -> Iterator[None]:
    try:
        yield
    except (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError, MemoryError) as error:
        cause = (error.__cause__ or error) if isinstance(error, aiohttp.ClientSSLError) else error
        shortage.raise_if_shortage(cause)
        via_proxy = f" (through the proxy {tunnels.proxy})" if tunnels else ""
        raise _translate(cause, pinned.url.origin + via_proxy) from error


def _translate(error: BaseException, origin: str) -> Error:
    """Return our error for one of aiohttp's, whose message is dropped because it may hold a URL's tokens."""
    match error:
        case ssl.SSLCertVerificationError(verify_code=code) if code in _UNKNOWN_ISSUER_CODES:
            return UnknownIssuer(origin)
        case ssl.SSLCertVerificationError():
            return FetchFailed(
                f"the certificate of {origin} was refused: {getattr(error, 'verify_message', error)}. "
                "If your company's CA signed it, name that CA in the ca_file setting"
            )
        case ssl.SSLError():
            reason = getattr(error, "reason", error)
            return FetchFailed(f"TLS with {origin} failed ({reason}); check that this port speaks https")
        case TimeoutError():
            return Timeout(f"{origin} accepted no connection in time; try again, or raise connect_timeout")
        case aiohttp.ClientConnectorError(os_error=cause):
            # asyncio words every reason as "Connect call failed".
            reason = os.strerror(cause.errno) if cause.errno else str(cause) or "the connection was closed"
            return FetchFailed(f"cannot connect to {origin}: {reason}; check the URL")
        case aiohttp.ClientResponseError() | aiohttp.http.HttpProcessingError():
            return FetchFailed(
                f"{origin} did not answer in valid HTTP, or its headers were too large; "
                "check the URL's scheme and port"
            )
    return FetchFailed(f"{origin} broke off its answer; try again")
