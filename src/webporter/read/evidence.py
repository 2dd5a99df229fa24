"""Reads a search's first hits, and gives each the passages that match the query."""

import asyncio
from collections.abc import Awaitable, Callable

from msgspec.structs import replace

from webporter import params
from webporter.errors import Error, Timeout
from webporter.results import Found, Hit

SECONDS = 10  # The whole answer waits for its slowest page.
_CHARACTERS = 1500

# Given a URL, the search that found it, and the most characters to return.
Passages = Callable[[str, params.Search, int], Awaitable[list[str]]]


async def attach(found: Found, search: params.Search, passages: Passages, seconds: float = SECONDS) -> Found:
    async def with_evidence(hit: Hit) -> Hit:
        try:
            async with asyncio.timeout(seconds):
                return replace(hit, passages=await passages(hit.url, search, _CHARACTERS))
        except TimeoutError:
            late = Timeout(f"the page was not read in {seconds:g} s; read it by itself, which waits longer")
            return replace(hit, error=late.describe())
        except Error as error:
            return replace(hit, error=error.describe())

    async with asyncio.TaskGroup() as group:
        reads = [group.create_task(with_evidence(hit)) for hit in found.results[: search.read]]
    return replace(found, results=[*(read.result() for read in reads), *found.results[search.read :]])
