"""SearXNG's HTTP interface. It has a session of its own, apart from the guarded one that reads pages."""

import asyncio
import base64
import json
import ssl
import time
from collections.abc import Mapping, Sequence
from typing import TypeVar
from urllib.parse import unquote_to_bytes

import aiohttp
import msgspec
from yarl import URL

from webporter.errors import SearchFailed
from webporter.search.catalogue import Catalogue
from webporter.search.reply import Reply
from webporter.text import one_line

T = TypeVar("T")

_LONGEST_REPLY = 8 << 20
_CATALOGUE_SECONDS = 60


class Unreachable(SearchFailed):
    """The connection to the instance failed."""


def shown(instance: str) -> str:
    """An instance's URL without its credentials."""
    return str(URL(instance).with_user(None))


class Searxng:
    def __init__(
        self, *, tls: ssl.SSLContext, nameservers: Sequence[str], user_agent: str, timeout: float
    ) -> None:
        self._timeout = timeout
        self._catalogues: dict[str, tuple[float, Catalogue]] = {}
        self._resolver = aiohttp.AsyncResolver(nameservers=list(nameservers) or None)
        self._session = aiohttp.ClientSession(
            # aiohttp does not resend a POST that met a pooled connection just as the server closed it.
            connector=aiohttp.TCPConnector(ssl=tls, resolver=self._resolver, force_close=True),
            headers={"User-Agent": user_agent},
            cookie_jar=aiohttp.DummyCookieJar(),
        )

    async def aclose(self) -> None:
        await self._session.close()
        await self._resolver.close()

    async def is_healthy(self, instance: str) -> bool:
        try:
            status, _ = await self._request(instance, "healthz")
        except SearchFailed:
            return False
        return status == 200

    async def check_json(self, instance: str) -> None:
        """Raise unless the instance serves JSON. With no query, no engine is asked."""
        status, body = await self._request(instance, "search", {"format": "json"})
        if status not in (200, 400):
            raise _refusal(instance, status, body)

    async def catalogue(self, instance: str) -> Catalogue:
        now = time.monotonic()
        self._catalogues = {url: kept for url, kept in self._catalogues.items() if kept[0] > now}
        if kept := self._catalogues.get(instance):
            return kept[1]
        catalogue = await self._decoded(Catalogue, instance, "config")
        self._catalogues[instance] = (now + _CATALOGUE_SECONDS, catalogue)
        return catalogue

    async def search(self, instance: str, form: Mapping[str, str]) -> Reply:
        return await self._decoded(Reply, instance, "search", form)

    async def _decoded(
        self, shape: type[T], instance: str, path: str, form: Mapping[str, str] | None = None
    ) -> T:
        status, body = await self._request(instance, path, form)
        if status != 200:
            raise _refusal(instance, status, body)
        try:
            # An engine may cut a snippet inside an emoji, and msgspec refuses the half that is left.
            whole = json.dumps(json.loads(body), ensure_ascii=False).encode(errors="ignore")
            return msgspec.json.decode(whole, type=shape)
        except (ValueError, RecursionError) as error:
            raise SearchFailed(
                f"{shown(instance)}/{path} did not answer as SearXNG does ({error}); check searxng_url"
            ) from error

    async def _request(
        self, instance: str, path: str, form: Mapping[str, str] | None = None
    ) -> tuple[int, bytes]:
        body = bytearray()
        try:
            async with (
                asyncio.timeout(self._timeout),
                # A POST keeps the query out of access logs. A redirect may lead to any third party.
                self._session.request(
                    "POST" if form else "GET",
                    f"{shown(instance)}/{path}",
                    data=form,
                    headers=_authorization(instance),
                    allow_redirects=False,
                ) as response,
            ):
                async for chunk in response.content.iter_any():
                    body += chunk
                    if len(body) > _LONGEST_REPLY:
                        raise SearchFailed(f"{shown(instance)} sent too long a reply; check searxng_url")
                return response.status, bytes(body)
        except TimeoutError as error:
            raise SearchFailed(
                f"SearXNG at {shown(instance)} gave no answer in {self._timeout:g} s; try again, or raise "
                "the search_timeout setting"
            ) from error
        except aiohttp.ClientError as error:
            cause = error if isinstance(error, aiohttp.ClientConnectorError) else "the connection broke"
            raise Unreachable(
                f"cannot reach SearXNG at {shown(instance)}: {cause}. Check that it runs (`webporter doctor`)"
            ) from error


def _authorization(instance: str) -> dict[str, str]:
    """The credentials' own bytes, as a browser sends them. aiohttp would insist on Latin-1."""
    url = URL(instance, encoded=True)
    if not (url.raw_user or url.raw_password):
        return {}
    credentials = unquote_to_bytes(f"{url.raw_user or ''}:{url.raw_password or ''}")
    return {"Authorization": f"Basic {base64.b64encode(credentials).decode()}"}


def _refusal(instance: str, status: int, body: bytes) -> SearchFailed:
    if 300 <= status < 400:
        remedy = "a redirect is never followed, so set searxng_url to the instance's final address"
    else:
        remedy = {
            400: f"change the search, of which it said {one_line(body[:200].decode(errors='replace'))}",
            401: "put its user name and password in searxng_url",
            403: "JSON is off there: add json to search.formats in its settings.yml, and restart it",
            404: "check that searxng_url is the instance's root",
            429: "its limiter is on; wait, or set server.limiter to false in its settings.yml",
        }.get(status, "try again, or look at its logs")
    return SearchFailed(f"SearXNG at {shown(instance)} answered {status}; {remedy}", status=status)
