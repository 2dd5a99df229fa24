"""The one deadline over a whole read."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from webporter.errors import Timeout
from webporter.net.urls import Target


@asynccontextmanager
async def deadline(seconds: float, target: Target) -> AsyncIterator[float]:
    """Yield when the time runs out, on the monotonic clock."""
    try:
        async with asyncio.timeout(seconds):
            yield time.monotonic() + seconds
    except TimeoutError as error:
        raise Timeout(
            f"the page from {target.origin} was not fetched and converted in {seconds:g} s; "
            "try again, or raise the read_timeout setting"
        ) from error
