"""Merges, ranks and filters the hits of a search. No I/O."""

import re
from collections.abc import Hashable, Iterable, Sequence
from typing import TypeVar
from urllib.parse import unquote

from ada_url import URL
from msgspec import field
from msgspec.structs import asdict, replace

from webporter import params
from webporter.access import DomainLists
from webporter.ranking.relevance import QueryTerms
from webporter.results import Found, Hit, Notice, WarningKind
from webporter.search.replies import TRACKER

AnyFound = TypeVar("AnyFound", bound=Found)

# The label that marks a mobile site, as in m.example.org and en.m.wikipedia.org.
_MOBILE_LABEL = re.compile(r"^([^.]+\.)??(?:m|mobile|amp)\.(?=[^.]+\.[^.]+)")
_OFF_TOPIC_WEIGHT = 0.1  # Above zero, so that hits with no word of the query are still ordered by votes.


class Unfiltered(Found, kw_only=True):
    """A result as the cache keeps it and identical searches share it, before any caller's filters."""

    answer_sources: dict[str, str] = field(default_factory=dict)  # Each answer's URL, if it is known.


def rank(hits: Iterable[Hit], query: str) -> list[Hit]:
    """Merge the hits for each page and sort them, best first. Hits with a malformed URL are dropped.

    `hits` must come in the engines' order, which counts towards the score.
    """
    pages: dict[Hashable, list[Hit]] = {}
    for hit in hits:
        if URL.can_parse(hit.url):
            pages.setdefault(_page_key(hit.url), []).append(hit)
    terms = QueryTerms(query)
    merged = map(_merge, pages.values())
    scored = (_score(hit, position, terms) for position, hit in enumerate(merged, 1))
    return sorted(scored, key=lambda hit: -hit.score)


def _page_key(address: str) -> Hashable:
    """Return a value that is equal for all URLs of one page."""
    url = URL(address)
    parameters = sorted(part for part in url.search[1:].split("&") if part and not TRACKER.match(part))
    route = url.hash if url.hash.startswith(("#/", "#!")) else ""  # A single-page application's path.
    host = _MOBILE_LABEL.sub(r"\1", url.host).removeprefix("www.")
    if host.endswith(".blogspot.com"):  # It marks its mobile pages with a parameter.
        parameters = [part for part in parameters if part not in ("m=0", "m=1")]
    return host, unquote(url.pathname).rstrip("/"), tuple(parameters), route


def _plainness(hit: Hit) -> tuple[bool, bool, int]:
    """Return a sort key that prefers the desktop site, then HTTPS, and then the shorter URL."""
    url = URL(hit.url)
    return bool(_MOBILE_LABEL.match(url.host)), url.protocol != "https:", len(hit.url)


def _merge(duplicates: Sequence[Hit]) -> Hit:
    return replace(
        min(duplicates, key=_plainness),
        title=next((hit.title for hit in duplicates if hit.title), ""),
        snippet=max((hit.snippet for hit in duplicates), key=len),
        published=next((hit.published for hit in duplicates if hit.published), None),
        engines=sorted({engine for hit in duplicates for engine in hit.engines}),
    )


def _score(hit: Hit, position: int, terms: QueryTerms) -> Hit:
    """Score the hit as relevance times the engines' votes, so that votes cannot lift an off-topic hit."""
    relevance = terms.share_in(f"{hit.title} {hit.snippet} {unquote(hit.url[:500])}")
    votes = max(1, len(hit.engines)) * (1 + position**-0.5) / 2
    score = (_OFF_TOPIC_WEIGHT + (1 - _OFF_TOPIC_WEIGHT) * relevance) * votes / (votes + 1)
    return replace(hit, score=round(score, 3), relevance=round(relevance, 2))


def apply_filters(found: Unfiltered, request: params.Search, relevance_floor: float) -> Found:
    """Return what one caller gets of a shared result, after its domain lists, the floor and its limit."""
    domains = DomainLists(request.allowed_domains, request.blocked_domains)

    def is_allowed(url: str) -> bool:
        return URL.can_parse(url) and domains.allows(URL(url).hostname)

    # The lists cannot judge an answer whose source is unknown, so any list drops it.
    sources = found.answer_sources
    answers = [text for text in found.answers if not domains or is_allowed(sources.get(text, ""))]
    allowed = [hit for hit in found.results if is_allowed(hit.url)]
    hits = [hit for hit in allowed if hit.relevance is None or hit.relevance >= relevance_floor]
    if allowed and not hits:
        message = (
            "no result shares enough of the query; try other words, or lower the relevance_floor setting"
        )
        found = with_warning(found, WarningKind.ALL_OFF_TOPIC, message)
    elif found.results and not hits and (request.allowed_domains or request.blocked_domains):
        message = "the domain lists removed every result; try other words, fewer domains or the next page"
        found = with_warning(found, WarningKind.ALL_FILTERED, message)
    fields = asdict(replace(found, query=request.query, results=hits[: request.limit], answers=answers))
    del fields["answer_sources"]
    return Found(**fields)


def with_warning(found: AnyFound, kind: WarningKind, message: str) -> AnyFound:
    """Return a copy with one more warning. Identical searches share the original."""
    return replace(found, warnings=[*found.warnings, Notice(kind, message)])
