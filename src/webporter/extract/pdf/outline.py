"""Finds the lines on a page that its bookmarks name."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from webporter.extract.pdf.file import Bookmark, Page

_MOST_LINES = 3
_NUMBERING = re.compile(r"(chapter|appendix|part|section|第)?([a-z]?\d*|[ivx]+)章?")
_NOT_ALPHANUMERIC = re.compile(r"[\W_]+")


@dataclass(frozen=True, slots=True)
class Place:
    """`lines[start:end]` is the heading. That is empty where the title only opens a line of other text."""

    bookmark: Bookmark
    start: int
    end: int


def locate(page: Page) -> tuple[list[Bookmark], list[Place]]:
    """The bookmarks whose titles are not on the page, and the places of the others, from top to bottom."""
    keys = [_key(line.text) for line in page.lines] if page.bookmarks else []

    def likeness_to_heading(place: Place) -> tuple[bool, int, bool]:
        # A running header repeats the title: on the first line, and no larger.
        return place.end > place.start, round(page.lines[place.start].size), place.start > 0

    missing, places = [], []
    for bookmark in page.bookmarks:
        if place := max(_candidates(bookmark, keys), key=likeness_to_heading, default=None):
            places.append(place)
            for taken in range(place.start, max(place.end, place.start + 1)):
                keys[taken] = ""
        else:
            missing.append(bookmark)
    return missing, sorted(places, key=lambda place: place.start)


def _candidates(bookmark: Bookmark, keys: Sequence[str]) -> Iterator[Place]:
    title = _key(bookmark.title)
    if not title:
        return
    for start, key in enumerate(keys):
        text = ""
        for end, part in enumerate(keys[start : start + _MOST_LINES], start + 1):
            text += part
            if not part:
                break
            if text.endswith(title) and _NUMBERING.fullmatch(text.removesuffix(title)):
                yield Place(bookmark, start, end)
                break
        if key.lstrip("0123456789").startswith(title) or key.startswith(title):
            yield Place(bookmark, start, start)


def _key(text: str) -> str:
    """A bookmark and its heading often differ in case, spacing and punctuation."""
    return _NOT_ALPHANUMERIC.sub("", unicodedata.normalize("NFKC", text).casefold())
