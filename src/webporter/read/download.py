"""Asks a site for a page, or whether the stored version still holds."""

import asyncio
import hashlib
import time
from dataclasses import replace
from http import HTTPStatus

from webporter.errors import HttpStatus
from webporter.extract import media
from webporter.net.fetch import Fetcher
from webporter.net.robots import Robots
from webporter.net.transport import Response
from webporter.net.urls import Target
from webporter.store.snapshots import Snapshot

_ACCEPT = "text/html, application/xhtml+xml, text/*;q=0.9, */*;q=0.8"
_PHRASES = {status.value: status.phrase for status in HTTPStatus}
_REMEDIES = {
    401: "the page needs a login, so try another source",
    403: "the site may bar programs or need a login, so try another source",
    404: "check the URL, or search for the page",
    410: "search for where the page went",
    429: "wait before reading from this site again",
}


class Downloader:
    def __init__(self, fetcher: Fetcher, robots: Robots | None, max_bytes: int) -> None:
        self._fetcher = fetcher
        self._robots = robots
        self._max_bytes = max_bytes

    async def download(self, target: Target, stored: Snapshot | None) -> tuple[Snapshot, bytes | None]:
        """The body is None if the site confirmed the stored version."""

        async def prepare(hop: Target) -> dict[str, str]:
            if self._robots:
                await self._robots.check(hop)
            return {"Accept": _ACCEPT, **_validators(stored, hop)}

        async with self._fetcher.open(target, prepare) as (response, redirects):
            if stored and response.status == HTTPStatus.NOT_MODIFIED and _validators(stored, response.target):
                return replace(stored, fetched_at=time.time()), None
            if not 200 <= response.status < 300:
                raise _status_error(response)
            content_type = response.header("Content-Type")[:200]
            media.check_label(content_type)
            body = await response.body(self._max_bytes)
        snapshot = Snapshot(
            id=await asyncio.to_thread(_name, f"{target.href} {response.target.href} {content_type}", body),
            url=target.href,
            final_url=response.target.href,
            redirects=redirects,
            status=response.status,
            content_type=content_type,
            etag=response.header("ETag"),
            last_modified=response.header("Last-Modified"),
            size=len(body),
            fetched_at=time.time(),
        )
        return snapshot, body


def _validators(stored: Snapshot | None, hop: Target) -> dict[str, str]:
    # They mean something only to the URL that issued them.
    if stored is None or stored.final_url != hop.href:
        return {}
    headers = {"If-None-Match": stored.etag, "If-Modified-Since": stored.last_modified}
    return {name: value for name, value in headers.items() if value}


def _name(identity: str, body: bytes) -> str:
    """A page that has not changed keeps its snapshot's name."""
    digest = hashlib.sha256(identity.encode() + b"\n")
    digest.update(body)
    return digest.hexdigest()[:16]


def _status_error(response: Response) -> HttpStatus:
    status = f"{response.status} {_PHRASES.get(response.status, '')}".strip()
    remedy = _REMEDIES.get(response.status, "try again later" if response.status >= 500 else "check the URL")
    return HttpStatus(f"{response.target.origin} answered {status}; {remedy}", status=response.status)
