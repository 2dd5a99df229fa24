"""Reads the indexes that sites publish: sitemaps, llms.txt, and the search data of MkDocs and Sphinx.

Each reader yields a reference to a page together with some text about that page.
"""

import html
import re
import zlib
from collections.abc import Callable, Iterator
from typing import Literal

import msgspec

from webporter.errors import ExtractFailed, TooLarge

LARGEST_FILE = 16 << 20  # Once decompressed.
_LONGEST_NOTE = 800

Kind = Literal["sitemap", "llms", "llms-full", "mkdocs", "sphinx"]
Mentions = Iterator[tuple[str, str]]

_LOCATION = re.compile(r"<loc>\s*+(?:<!\[CDATA\[)?([^<\]\s]{1,2000})")
_URL = r"(?:(?!\]\()[^\s()<>]|\([^\s()<>]{0,200}+\)){1,2000}+"
_LISTED_LINK = re.compile(rf"(?:\]\(<?|(?=https?://))({_URL})")
# Generators of llms-full.txt name a page's source under its title, or in front matter above it.
_SOURCE = re.compile(
    r"""^(?:# (.{1,300})\s{1,4})?\W{0,5}(?:source|url)\W{0,4}?:[ *<"']{1,4}((?:https?:)?/[^\s<>"']+)""",
    re.I | re.M,
)
_HEADING = re.compile(r"^(?=#{1,3} )", re.MULTILINE)
_TAG = re.compile(r"<[^<>]*>")
_BARE_KEY = re.compile(r'("(?:[^"\\]|\\.)*+")|(?<=[{,])(\w+)(?=:)')


class _MkDocsEntry(msgspec.Struct):
    location: str
    title: str = ""
    text: str = ""


class _MkDocsIndex(msgspec.Struct):
    docs: list[_MkDocsEntry]


class _SphinxIndex(msgspec.Struct):
    """Pages are given by their positions in `docnames`."""

    docnames: list[str]
    titles: list[str]
    terms: dict[str, int | list[int]]
    titleterms: dict[str, int | list[int]] = {}
    alltitles: dict[str, list[tuple[int, str | None]]] = {}


def decode(body: bytes) -> str:
    """Return the text of an index file, which may be gzipped."""
    if body.startswith(b"\x1f\x8b"):
        try:
            body = zlib.decompressobj(zlib.MAX_WBITS | 16).decompress(body, LARGEST_FILE + 1)
        except zlib.error as error:
            raise ExtractFailed("the index file's compression is damaged") from error
    if len(body) > LARGEST_FILE:
        raise TooLarge("the index file is too large")
    return body.decode("utf-8-sig", errors="replace")


def is_list_of_sitemaps(text: str) -> bool:
    return "<sitemapindex" in text[:2000]


def mentions(kind: Kind, text: str) -> Mentions:
    """Yield what an index says. Many sites answer any URL with a page of HTML, which says nothing."""
    if not text[:1000].lstrip().lower().startswith(("<!doctype html", "<html")):
        try:
            yield from _READERS[kind](text)
        except msgspec.DecodeError as error:
            raise ExtractFailed(f"the index file is malformed: {error}") from error


def _sitemap(text: str) -> Mentions:
    return ((html.unescape(location), "") for location in _LOCATION.findall(text))


def _llms(text: str) -> Mentions:
    for line in text.split("\n"):
        about = _LISTED_LINK.sub(" ", line[:_LONGEST_NOTE])
        yield from ((reference.rstrip(".,:;"), about) for reference in _LISTED_LINK.findall(line))


def _llms_full(text: str) -> Mentions:
    parts = _SOURCE.split(text)
    for title, reference, content in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        for section in (title or "", *_HEADING.split(content)):
            yield reference, section


def _mkdocs(text: str) -> Mentions:
    for entry in msgspec.json.decode(text, type=_MkDocsIndex).docs:
        reference = f"../{entry.location}"  # The file is in search/.
        yield reference, entry.title
        yield reference, f"{entry.title} {html.unescape(_TAG.sub(' ', entry.text))}"


def _sphinx(text: str) -> Mentions:
    """The references lack an ending, since the file does not say whether it is `.html` or `/`."""
    data = text[text.find("(") + 1 : text.rfind(")")]
    if not data.startswith('{"'):  # Before version 5, Sphinx left most keys without quotes.
        data = _BARE_KEY.sub(lambda found: found[1] or f'"{found[2]}"', data)
    index = msgspec.json.decode(data, type=_SphinxIndex)
    names = dict(enumerate(index.docnames))
    titles = (html.unescape(_TAG.sub("", title)) for title in index.titles)
    yield from zip(index.docnames, titles, strict=False)
    for title, places in index.alltitles.items():
        yield from ((names[page], title) for page, _ in places if page in names)
    for pages_by_word in (index.titleterms, index.terms):
        words: dict[int, list[str]] = {}
        for word, pages in pages_by_word.items():
            for page in [pages] if isinstance(pages, int) else pages:
                words.setdefault(page, []).append(word)
        yield from ((names[page], " ".join(found)) for page, found in words.items() if page in names)


_READERS: dict[Kind, Callable[[str], Mentions]] = {
    "sitemap": _sitemap,
    "llms": _llms,
    "llms-full": _llms_full,
    "mkdocs": _mkdocs,
    "sphinx": _sphinx,
}
