"""The results of `read` and `search`."""

from typing import Literal

from msgspec import Struct


class Notice(Struct, frozen=True):
    """An entry of `warnings`."""

    kind: str
    message: str


class Page(Struct, kw_only=True):
    url: str
    final_url: str
    redirects: list[str]
    status: int
    content_type: str
    engine: str
    title: str
    author: str | None
    published: str | None
    language: str | None
    pages: int | None
    content: str
    offset: int
    next_offset: int | None
    characters: int
    total_characters: int
    truncated: bool
    bytes: int
    snapshot: str
    fetched_at: str
    cached: bool
    cache_state: Literal["hit", "revalidated", "miss"]
    warnings: list[Notice]


class Hit(Struct, frozen=True, kw_only=True):
    url: str
    title: str
    snippet: str
    published: str | None
    engines: list[str]
    score: float


class Found(Struct, kw_only=True):
    query: str
    results: list[Hit]
    answers: list[str]
    suggestions: list[str]
    backend: str
    cached: bool = False
    warnings: list[Notice]
