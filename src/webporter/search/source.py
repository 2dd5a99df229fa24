"""What answers a query: SearXNG, or the library that stands in for it."""

from collections.abc import Callable, Mapping
from typing import Protocol

from webporter.errors import SearchFailed
from webporter.search.catalogue import Catalogue
from webporter.search.reply import Reply


class Proxy(Protocol):
    """The operator's proxy. As text, it is a host and a port."""

    @property
    def secret_url(self) -> str: ...

    @property
    def headers(self) -> dict[str, str]: ...


# The proxy, if any, for a URL.
Route = Callable[[str], Proxy | None]


def direct(url: str) -> None:
    """The route of a machine without a proxy."""


class Throttled(SearchFailed):
    """The instance wants no request for so many seconds. If it did not say how many, they are a guess."""

    def __init__(self, message: str, seconds: float, *, is_guess: bool = False) -> None:
        super().__init__(message, status=429)
        self.seconds = seconds
        self.is_guess = is_guess


class Source(Protocol):
    sees_blocks: bool
    """Whether an engine that refuses can be told from one that finds nothing."""

    async def catalogue(self, instance: str) -> Catalogue: ...

    async def search(self, instance: str, form: Mapping[str, str]) -> Reply: ...
