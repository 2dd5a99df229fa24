"""The client of SearXNG's HTTP interface, which the managed and external backends share."""

import asyncio
import base64
import json
import math
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple, TypeVar
from urllib.parse import unquote_to_bytes

import aiohttp
import msgspec
from cachetools import LRUCache, TTLCache
from yarl import URL

from webporter.concurrency import SingleFlight
from webporter.errors import SearchFailed
from webporter.net import throttle
from webporter.net.certificates import TlsContext
from webporter.net.resolver import AiohttpResolver
from webporter.search.backends.base import Route, Throttled
from webporter.search.engines import Catalogue
from webporter.search.replies import Reply
from webporter.text import one_line

T = TypeVar("T")

_LONGEST_REPLY = 8 << 20
_LONGEST_HEADER = 64 << 10  # Server-Timing names every engine that was asked, twice.
_CATALOGUE_SECONDS, _MOST_CATALOGUES = 60, 1000
_SHORTEST_PAUSE, _LONGEST_PAUSE = 1, 3600
_USUAL_PAUSE = 5  # After a 429 that names no time.
_PROXY_CREDENTIALS = "check the user and password in the proxy setting"
_ENGINE_TIMING = re.compile(r"\btotal_\d+_([^;,]+);dur=(\d{1,9}(?:\.\d+)?)")
# The plugins that react to a query's words, by their ids in SearXNG and in searx. `time_zone` sends those
# words to a third party. They are off in the container, and this turns them off at other instances too.
_UNWANTED_PLUGINS = (
    "calculator,hash_plugin,self_info,time_zone,tor_check,unit_converter,Hash_plugin,Self_Informations"
)


class Unreachable(SearchFailed):
    """The connection to the instance failed."""


class TimedOut(SearchFailed):
    """The instance gave no answer in time."""


class _Response(NamedTuple):
    status: int
    headers: Mapping[str, str]
    body: bytes


def without_credentials(url: str) -> str:
    """Return an instance's URL without its user and password."""
    return str(URL(url).with_user(None))


def throttled_error(url: str, seconds: float) -> Throttled:
    return Throttled(
        f"SearXNG at {without_credentials(url)} answered 429; try again in {math.ceil(seconds)} s, and if "
        "it recurs, lower the search_rate setting",
        seconds,
    )


@dataclass
class SearxngClient:
    """Each method takes an instance's URL. The operator chose those, so the guard does not check them."""

    tls: TlsContext
    nameservers: Sequence[str]
    user_agent: str
    timeout: float
    route: Route = lambda url: None

    def __post_init__(self) -> None:
        self._catalogues: TTLCache[str, Catalogue] = TTLCache(_MOST_CATALOGUES, _CATALOGUE_SECONDS)
        self._times_engines: LRUCache[str, bool] = LRUCache(_MOST_CATALOGUES)  # As each URL has shown.
        self._fetches: SingleFlight[Catalogue] = SingleFlight()
        self._resolver = AiohttpResolver(self.nameservers)
        self._session = aiohttp.ClientSession(
            # No pooling: aiohttp does not resend a POST if the server has just closed the connection.
            connector=aiohttp.TCPConnector(resolver=self._resolver, force_close=True),
            headers={"User-Agent": self.user_agent},
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(total=None),  # Its default would cut a longer search_timeout short.
            max_field_size=_LONGEST_HEADER,
        )

    async def aclose(self) -> None:
        await self._session.close()
        await self._resolver.close()

    async def is_healthy(self, url: str) -> bool:
        with suppress(SearchFailed):
            return (await self._request(url, "healthz")).status == 200
        return False

    async def check_json(self, url: str) -> None:
        """Raise unless the instance serves JSON. With no query, no engine is asked."""
        response = await self._request(url, "search", {"format": "json"})
        if response.status not in (200, 400):
            raise _status_error(url, response)

    async def catalogue(self, url: str) -> Catalogue:
        """Return the instance's engines, from the cache if they were fetched lately."""
        if cached := self._catalogues.get(url):
            return cached
        # This request does not wait in the queue, so a burst of searches must share it.
        return await self._fetches.run(url, lambda _: self.fetch_catalogue(url))

    async def search(self, url: str, form: Mapping[str, str]) -> Reply:
        response = await self._request(url, "search", {**form, "disabled_plugins": _UNWANTED_PLUGINS})
        reply = await _decode(Reply, response, url, "search")
        # A proxy may add a second header of this name.
        header = ", ".join(text for name, text in response.headers.items() if name.lower() == "server-timing")
        reply.milliseconds = {name: float(duration) for name, duration in _ENGINE_TIMING.findall(header)}
        reply.times_every_engine = self._times_every_engine(url, header, reply)
        return reply

    def _times_every_engine(self, url: str, header: str, reply: Reply) -> bool:
        """Return whether an engine that the Server-Timing header leaves out is known not to have answered."""
        if "total;dur=" not in header and not reply.milliseconds:
            return False
        if reply.milliseconds or reply.results:
            self._times_engines[url] = bool(reply.milliseconds)
        # Until an instance has shown what it does, go by `render`, which SearXNG sends and searx does not.
        return self._times_engines.get(url, "render;dur=" in header)

    async def fetch_catalogue(self, url: str) -> Catalogue:
        catalogue = await _decode(Catalogue, await self._request(url, "config"), url, "config")
        self._catalogues[url] = catalogue
        return catalogue

    async def _request(self, url: str, path: str, form: Mapping[str, str] | None = None) -> _Response:
        body = bytearray()
        base_url = without_credentials(url)
        proxy = self.route(base_url)
        is_tunnelled = url.startswith("https:")  # Then the proxy cannot see the request's headers.
        for_proxy = proxy.headers if proxy else {}
        subject = f"SearXNG at {base_url}" + (f" (through the proxy {proxy})" if proxy else "")
        try:
            async with (
                asyncio.timeout(self.timeout),
                # A POST keeps the query out of access logs. A redirect could send it to a third party.
                self._session.request(
                    "POST" if form else "GET",
                    f"{base_url}/{path}",
                    data=form,
                    ssl=await self.tls.get(),
                    headers=_authorization(url) | ({} if is_tunnelled else for_proxy),
                    proxy=f"http://{proxy}" if proxy else None,
                    proxy_headers=for_proxy if is_tunnelled else None,
                    allow_redirects=False,
                ) as response,
            ):
                async for chunk in response.content.iter_any():
                    body += chunk
                    if len(body) > _LONGEST_REPLY:
                        raise SearchFailed(f"{base_url} sent too long a reply; check searxng_url")
                return _Response(response.status, response.headers, bytes(body))
        except TimeoutError as error:
            raise TimedOut(
                f"{subject} gave no answer in {self.timeout:g} s; try again, or raise "
                "the search_timeout setting"
            ) from error
        except aiohttp.ClientError as error:
            cause = (proxy and _proxy_problem(error)) or f"{_cause(error)}. Check that it runs"
            raise Unreachable(f"cannot reach {subject}: {cause} (`webporter doctor`)") from error


async def _decode(shape: type[T], response: _Response, url: str, path: str) -> T:
    if response.status != 200:
        raise _status_error(url, response)
    try:
        return await asyncio.to_thread(_parse, shape, response.body)
    except (ValueError, RecursionError) as error:
        raise SearchFailed(
            f"{without_credentials(url)}/{path} did not answer as SearXNG does ({error}); check searxng_url"
        ) from error


def _parse(shape: type[T], body: bytes) -> T:
    with suppress(msgspec.DecodeError):
        return msgspec.json.decode(body, type=shape)
    # SearXNG's JSON may hold NaN, or half of an emoji that an engine cut. msgspec refuses both.
    loose = json.loads(body, parse_constant=lambda _: None)
    return msgspec.json.decode(json.dumps(loose, ensure_ascii=False).encode(errors="ignore"), type=shape)


def _proxy_problem(error: aiohttp.ClientError) -> str | None:
    match error:
        case aiohttp.ClientHttpProxyError(status=401 | 407 as status):
            return f"the proxy answered {status}; {_PROXY_CREDENTIALS}"
        case aiohttp.ClientHttpProxyError(status=status):
            return f"the proxy answered {status}. If it need not be used, list the instance in no_proxy"
        case aiohttp.ClientProxyConnectionError() | aiohttp.ClientConnectorDNSError():
            return f"the proxy cannot be reached, as {_cause(error)}. Check the proxy setting"
    return None


def _cause(error: aiohttp.ClientError) -> str:
    """Describe the error in plain words. aiohttp's message repeats the address and its TLS context."""
    match error:
        case aiohttp.ClientConnectorCertificateError():
            return "its certificate is not trusted (see the ca_file setting)"
        case aiohttp.ClientSSLError():
            return "the TLS handshake failed"
        case aiohttp.ClientConnectorDNSError():
            return "its name does not resolve"
        case aiohttp.ClientConnectorError():
            return os.strerror(error.errno).lower() if error.errno else "no connection could be made"
    return "the connection broke"


def _authorization(url: str) -> dict[str, str]:
    """Return the header for the URL's credentials, as a browser sends it. aiohttp allows only Latin-1."""
    parts = URL(url, encoded=True)
    if not (parts.raw_user or parts.raw_password):
        return {}
    credentials = unquote_to_bytes(f"{parts.raw_user or ''}:{parts.raw_password or ''}")
    return {"Authorization": f"Basic {base64.b64encode(credentials).decode()}"}


def _status_error(url: str, response: _Response) -> SearchFailed:
    """Return the error for an unexpected status, with its remedy."""
    status, headers, body = response
    pause = throttle.retry_after_seconds(headers.get("Retry-After", ""), _SHORTEST_PAUSE, _LONGEST_PAUSE)
    if status == 429 and pause:
        return throttled_error(url, pause)
    if 300 <= status < 400:
        remedy = "a redirect is never followed, so set searxng_url to the instance's final address"
    else:
        remedy = {
            400: f"change the search, of which it said {one_line(body[:200].decode(errors='replace'))}",
            401: "put its user name and password in searxng_url",
            403: "JSON is off there: add json to search.formats in its settings.yml, and restart it",
            404: "check that searxng_url is the instance's root",
            407: _PROXY_CREDENTIALS,
            429: "its limiter is on; wait, or set server.limiter to false in its settings.yml",
        }.get(status, "try again, or look at its logs")
    message = f"SearXNG at {without_credentials(url)} answered {status}; {remedy}"
    if status == 429:
        return Throttled(message, _USUAL_PAUSE, is_guess=True)
    return SearchFailed(message, status=status)
