"""Reads a page's title, author, date and language from its head, its JSON-LD and its microdata."""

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

from webporter.extract.html.parsing import Elements
from webporter.text import one_line

MAX_TITLE_LENGTH = 500
_MAX_AUTHOR_LENGTH = 200
_AUTHOR_METAS = ("author", "article:author", "citation_author", "dc.creator", "parsely-author")
_DATE_METAS = (
    "article:published_time", "datepublished", "citation_publication_date", "citation_date", "dc.date.issued",
    "dcterms.issued", "dc.date", "date", "pubdate", "publish-date", "parsely-pub-date",
)  # fmt: skip
_CREATIVE_WORK_TYPE = re.compile(r"Article|Posting|Question|Recipe|Report|HowTo|WebPage|QAPage")
_NUMERIC_DATE = re.compile(r"(\d{4})[-/](\d\d?)[-/](\d\d?)")
_LANGUAGE = re.compile(r"[a-zA-Z]{2,3}(?:[-_][a-zA-Z0-9]{2,8})*(?![\w-])")

JsonObject = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Metadata:
    """What a page states about itself."""

    title: str
    description: str
    schema_types: str  # Its schema.org and Open Graph types.
    article_body: str  # The whole text, if the JSON-LD includes it.
    generator: str  # The software that wrote the page.
    accepted_answer_url: str
    author: str | None
    published: str | None
    language: str | None


def read_metadata(tree: LexborHTMLParser, elements: Elements) -> Metadata:
    """Return the page's metadata."""
    metas: dict[str, str] = {}
    for meta in elements["meta"]:
        get = meta.attributes.get
        if name := get("name") or get("property") or get("itemprop") or get("http-equiv"):
            metas.setdefault(name.lower(), get("content") or "")
    objects = [item for script in elements["script"] for item in _json_ld_objects(script)]
    works = [item for item in objects if _CREATIVE_WORK_TYPE.search(str(item.get("@type")))]
    title_element = tree.css_first("head > title, body > title")  # An <svg> has titles of its own.
    title = (title_element and title_element.text()) or metas.get("og:title", "")
    bodies = (text for work in works if isinstance(text := work.get("articleBody"), str))
    answers = (answer for work in works for answer in _as_objects(work.get("acceptedAnswer")))
    root_language = tree.root and tree.root.attributes.get("lang")
    language = _LANGUAGE.match(root_language or metas.get("content-language") or metas.get("og:locale") or "")
    return Metadata(
        title=one_line(title)[:MAX_TITLE_LENGTH],
        description=metas.get("description") or metas.get("og:description", ""),
        schema_types=" ".join([metas.get("og:type", ""), *(str(item.get("@type")) for item in objects)]),
        article_body=max(bodies, key=len, default=""),
        generator=metas.get("generator", ""),
        accepted_answer_url=next(
            (url for answer in answers if isinstance(url := answer.get("url"), str)), ""
        ),
        author=next(filter(None, map(_as_name, _author_candidates(tree, metas, works, objects))), None),
        published=next(filter(None, map(_as_date, _date_candidates(metas, works, elements))), None),
        language=language[0].replace("_", "-") if language else None,
    )


def _json_ld_objects(script: LexborNode) -> list[JsonObject]:
    if script.attrs.get("type") != "application/ld+json":
        return []
    try:
        value = json.loads(script.text(), strict=False)
    except (ValueError, RecursionError):
        return []
    roots = _as_objects(value)
    nested = (root.get(key) for root in roots for key in ("@graph", "mainEntity"))
    return roots + [item for value in nested for item in _as_objects(value)]


def _as_objects(value: object) -> list[JsonObject]:
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, dict)]


def _author_candidates(
    tree: LexborHTMLParser, metas: dict[str, str], works: list[JsonObject], objects: list[JsonObject]
) -> Iterator[object]:
    """Yield the values that may name the author, most reliable first."""
    names = {str(item["@id"]): item.get("name") for item in objects if "@id" in item}
    for work in works:
        authors = author if isinstance(author := work.get("author"), list) else [author]
        named = (a.get("name") or names.get(str(a.get("@id"))) if isinstance(a, dict) else a for a in authors)
        yield ", ".join(name for name in named if isinstance(name, str))
    yield from map(metas.get, _AUTHOR_METAS)
    if byline := tree.css_first("[itemprop=author], a[rel=author]"):
        name = byline.css_first("[itemprop=name]") or byline
        yield name.attributes.get("content") or name.text()


def _date_candidates(metas: dict[str, str], works: list[JsonObject], elements: Elements) -> Iterator[object]:
    """Yield the values that may be the date of publication, most reliable first."""
    yield from (work.get("datePublished") for work in works)
    yield from map(metas.get, _DATE_METAS)
    # Among several <time> elements, only one that is named as the date of publication counts.
    for time in (times := elements["time"]):
        attrs = time.attributes
        if len(times) == 1 or "publish" in f"{attrs.get('itemprop')} {attrs.get('class')}".lower():
            yield attrs.get("datetime")


def _as_name(value: object) -> str | None:
    name = one_line(html.unescape(value)) if isinstance(value, str) else ""
    return name if 0 < len(name) <= _MAX_AUTHOR_LENGTH and "://" not in name else None


def _as_date(value: object) -> str | None:
    """Return the value as an ISO date, or None. A date like 03/05/2024 is ambiguous, and gives None."""
    text = value.strip() if isinstance(value, str) else ""
    with suppress(ValueError):
        if match := _NUMERIC_DATE.match(text):
            return date(*map(int, match.groups())).isoformat()
    for parse in (parsedate_to_datetime, _parse_date_with_month_name) if text else ():
        with suppress(ValueError, OverflowError):
            return parse(text).date().isoformat()
    return None


def _parse_date_with_month_name(text: str) -> datetime:
    return parsedate_to_datetime(" ".join(text.split()[:3]) + " 00:00")
