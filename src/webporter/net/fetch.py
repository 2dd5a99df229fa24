"""Follows redirects, with every hop through the guard."""

from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager

from webporter.errors import TooManyRedirects, UnsafeUrl
from webporter.net import urls
from webporter.net.guard import Guard
from webporter.net.transport import Response, Transport
from webporter.net.urls import Target

MOST_REDIRECTS = 5
_REDIRECTS = {301, 302, 303, 307, 308}

# Called for each hop that the guard has passed: returns the request's headers, or raises to refuse it.
Prepare = Callable[[Target], Awaitable[Mapping[str, str]]]


class Fetcher:
    def __init__(self, guard: Guard, transport: Transport) -> None:
        self._guard = guard
        self._transport = transport

    @asynccontextmanager
    async def open(self, target: Target, prepare: Prepare) -> AsyncIterator[tuple[Response, list[str]]]:
        """Yield the final response, and the URLs that redirects led to. The caller sets the deadline."""
        redirects: list[str] = []
        pinned = await self._guard.pin(target)
        while True:
            async with self._transport.get(pinned, await prepare(pinned.target)) as response:
                location = response.header("Location")
                if response.status not in _REDIRECTS or not location:
                    yield response, redirects
                    return
            if len(redirects) == MOST_REDIRECTS:
                raise TooManyRedirects(
                    f"{target.origin} redirected more than {MOST_REDIRECTS} times; the page may need "
                    "cookies or a login, so try another source"
                )
            try:
                pinned = await self._guard.pin(urls.parse(location, pinned.target.href))
            except UnsafeUrl as refusal:
                message = f"{response.target.origin} redirected to a URL that was refused: {refusal.message}"
                raise UnsafeUrl(message, **refusal.details) from refusal
            redirects.append(pinned.target.href)
