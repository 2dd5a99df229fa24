"""What a page says about itself: in its head, in JSON-LD, and in microdata."""

import html
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from email.utils import parsedate_to_datetime
from typing import Any

from selectolax.lexbor import LexborHTMLParser, LexborNode

from webporter.text import one_line

_LONGEST_TITLE = 500
_LONGEST_NAME = 200
_AUTHOR_METAS = ("author", "article:author", "citation_author", "dc.creator", "parsely-author")
_DATE_METAS = (
    "article:published_time", "datepublished", "citation_publication_date", "citation_date", "dc.date.issued",
    "dcterms.issued", "dc.date", "date", "pubdate", "publish-date", "parsely-pub-date",
)  # fmt: skip
_WORK = re.compile(r"Article|Posting|Question|Recipe|Report|HowTo|WebPage|QAPage")
_NUMERIC_DATE = re.compile(r"(\d{4})[-/](\d\d?)[-/](\d\d?)")
_LANGUAGE = re.compile(r"[a-zA-Z]{2,3}(?:[-_][a-zA-Z0-9]{2,8})*(?![\w-])")

Thing = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Metadata:
    title: str
    description: str
    kinds: str  # Its schema.org and Open Graph types.
    article: str  # The whole text, where JSON-LD holds it.
    author: str | None
    published: str | None
    language: str | None


def read(tree: LexborHTMLParser, elements: dict[str, list[LexborNode]]) -> Metadata:
    """`elements` holds the page's meta, script, title and time elements, by tag."""
    metas: dict[str, str] = {}
    for meta in elements["meta"]:
        get = meta.attributes.get
        if name := get("name") or get("property") or get("itemprop") or get("http-equiv"):
            metas.setdefault(name.lower(), get("content") or "")
    things = [thing for script in elements["script"] for thing in _things(script)]
    works = [thing for thing in things if _WORK.search(str(thing.get("@type")))]
    titles = [
        title.text() for title in elements["title"] if title.parent and title.parent.tag in ("head", "body")
    ]
    root_language = tree.root and tree.root.attributes.get("lang")
    language = _LANGUAGE.match(root_language or metas.get("content-language") or metas.get("og:locale") or "")
    return Metadata(
        title=one_line(next(iter(titles), "") or metas.get("og:title", ""))[:_LONGEST_TITLE],
        description=metas.get("description") or metas.get("og:description", ""),
        kinds=" ".join([metas.get("og:type", ""), *(str(thing.get("@type")) for thing in things)]),
        article=max(
            (text for work in works if isinstance(text := work.get("articleBody"), str)), key=len, default=""
        ),
        author=next(filter(None, map(_as_name, _authors(tree, metas, works, things))), None),
        published=next(filter(None, map(_as_date, _dates(metas, works, elements["time"]))), None),
        language=language[0].replace("_", "-") if language else None,
    )


def _things(script: LexborNode) -> list[Thing]:
    if script.attrs.get("type") != "application/ld+json":
        return []
    try:
        value = json.loads(script.text(), strict=False)
    except (ValueError, RecursionError):
        return []
    tops = _objects(value)
    return tops + [
        inner for top in tops for key in ("@graph", "mainEntity") for inner in _objects(top.get(key))
    ]


def _objects(value: object) -> list[Thing]:
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, dict)]


def _authors(
    tree: LexborHTMLParser, metas: dict[str, str], works: list[Thing], things: list[Thing]
) -> Iterator[object]:
    names = {str(thing["@id"]): thing.get("name") for thing in things if "@id" in thing}
    for work in works:
        authors = author if isinstance(author := work.get("author"), list) else [author]
        named = (a.get("name") or names.get(str(a.get("@id"))) if isinstance(a, dict) else a for a in authors)
        yield ", ".join(name for name in named if isinstance(name, str))
    yield from map(metas.get, _AUTHOR_METAS)
    if byline := tree.css_first("[itemprop=author], a[rel=author]"):
        name = byline.css_first("[itemprop=name]") or byline
        yield name.attributes.get("content") or name.text()


def _dates(metas: dict[str, str], works: list[Thing], times: list[LexborNode]) -> Iterator[object]:
    yield from (work.get("datePublished") for work in works)
    yield from map(metas.get, _DATE_METAS)
    # Among several, one is the page's own only if it says so.
    for time in times:
        attributes = time.attributes
        if len(times) == 1 or "publish" in f"{attributes.get('itemprop')} {attributes.get('class')}".lower():
            yield attributes.get("datetime")


def _as_name(value: object) -> str | None:
    name = one_line(html.unescape(value)) if isinstance(value, str) else ""
    return name if 0 < len(name) <= _LONGEST_NAME and "://" not in name else None


def _as_date(value: object) -> str | None:
    """An ISO date. Day and month in numbers could stand either way round, so they are not read."""
    text = value.strip() if isinstance(value, str) else ""
    with suppress(ValueError):
        if found := _NUMERIC_DATE.match(text):
            return date(*map(int, found.groups())).isoformat()
    for parse in (parsedate_to_datetime, _spelled_date) if text else ():
        with suppress(ValueError, OverflowError):
            return parse(text).date().isoformat()
    return None


def _spelled_date(text: str) -> datetime:
    return parsedate_to_datetime(" ".join(text.split()[:3]) + " 00:00")
