"""Turns SearXNG's reply into hits: parses, merges, ranks and filters them. No I/O."""

import html
import re
from collections.abc import Hashable, Iterable, Sequence
from html.entities import html5
from typing import TypeVar
from urllib.parse import unquote

from ada_url import URL
from msgspec import Struct, field
from msgspec.structs import asdict, replace

from webporter import params
from webporter.access import DomainLists
from webporter.ranking.relevance import QueryTerms
from webporter.results import Found, Hit, Notice, WarningKind
from webporter.text import one_line

AnyFound = TypeVar("AnyFound", bound=Found)

# Only a pair of tags is highlighting. A lone <b>, like the <u8> of Vec<u8>, belongs to the text.
_HIGHLIGHT = re.compile(r"<(b|strong|em|i|mark|span)(?: [^<>]*)?>([^<]*)</\1>")
_ENTITY = re.compile(r"&(#\d{1,7};|#[xX][\da-fA-F]{1,6};|\w+;)")
_LONGEST_TEXT = 2000
_MOST_HITS = 500
# `ref` and `source` are not listed, because on code hosts they choose what the page shows.
_TRACKER = re.compile(
    r"(utm_\w+|[gd]clid|[gw]braid|fbclid|msclkid|yclid|igshid|srsltid|mc_[ce]id|_ga|_gl|_hs(enc|mi)|mkt_tok)(=|$)",
    re.IGNORECASE,
)
# The label that marks a mobile site, as in m.example.org and en.m.wikipedia.org.
_MOBILE_LABEL = re.compile(r"^([^.]+\.)??(?:m|mobile|amp)\.(?=[^.]+\.[^.]+)")
# SearXNG's own code names itself so. It reacts to a query's first word, and does not search.
_NOT_ENGINES = ("plugin:", "answerer:")
_OFF_TOPIC_WEIGHT = 0.1  # Above zero, so that hits with no word of the query are still ordered by votes.


class Result(Struct):
    """One entry of a reply, as SearXNG sends it."""

    url: str | None = None
    title: str | None = None
    content: str | None = None
    published: str | None = field(default=None, name="publishedDate")
    engines: tuple[str, ...] = ()


class _Link(Struct):
    url: str | None = None


class _Infobox(Result):
    infobox: str | None = None
    id: str | None = None
    urls: tuple[_Link, ...] | None = None

    def as_result(self) -> Result:
        links = (self.id, self.url, *(link.url for link in self.urls or ()))
        url = next(filter(_is_web_url, links), None)
        return Result(url, self.infobox, self.content, self.published, self.engines)


class _Translation(Struct):
    text: str = ""


class _Answer(Struct):
    answer: str | None = None
    translations: tuple[_Translation, ...] = ()
    url: str | None = None
    engine: str | None = None

    def text(self) -> str:
        return self.answer or "; ".join(translation.text for translation in self.translations)

    def as_result(self) -> Result:
        engines = (self.engine,) if self.engine else ()
        return Result(self.url if self.text() else None, content=self.text(), engines=engines)


class Unfiltered(Found, kw_only=True):
    """A result as the cache keeps it and identical searches share it, before any caller's filters."""

    answer_sources: dict[str, str] = field(default_factory=dict)  # Each answer's URL, if it is known.


class Reply(Struct):
    """SearXNG's JSON reply to a search."""

    results: list[Result]
    query: str | None = None
    infoboxes: tuple[_Infobox, ...] = ()
    answers: tuple[_Answer | str, ...] = ()
    corrections: tuple[str, ...] = ()
    suggestions: tuple[str, ...] = ()
    unresponsive_engines: tuple[tuple[str, ...], ...] = ()
    milliseconds: dict[str, float] = {}  # The time that each engine took, from the Server-Timing header.
    times_every_engine: bool = False  # Whether `milliseconds` is sure to name each engine that answered.

    def hits(self) -> list[Hit]:
        """Return the hits, unmerged and unscored. Infoboxes come first: they show what the query names."""
        boxes = [box.as_result() for box in self.infoboxes]
        answers = [answer.as_result() for answer in self._answers()]
        return [
            Hit(
                url=without_trackers(one_line(result.url or "")),
                title=_plain_text(result.title),
                snippet=_plain_text(result.content),
                published=result.published and one_line(result.published),
                engines=sorted(result.engines),
                score=0,
            )
            for result in (*boxes, *self.results, *answers)[:_MOST_HITS]
            if _is_web_url(result.url)
        ]

    def answer_texts(self) -> list[str]:
        return [_plain_text(answer.text()) for answer in self._answers()]

    def answer_sources(self) -> dict[str, str]:
        """Return the URL of each answer that has one, by the answer's text."""
        return {_plain_text(a.text()): one_line(a.url or "") for a in self._answers() if _is_web_url(a.url)}

    def has_engine_answer(self) -> bool:
        """Return whether an answer is known to come from an engine. searx does not say where from."""
        return any(answer.engine for answer in self._answers())

    def _answers(self) -> list[_Answer]:
        """Return the answers that have a text, except those that SearXNG made up itself."""
        answers = (_Answer(answer) if isinstance(answer, str) else answer for answer in self.answers)
        return [a for a in answers if _plain_text(a.text()) and not (a.engine or "").startswith(_NOT_ENGINES)]

    def skipped(self, asked: Iterable[str]) -> list[str]:
        """Return the engines that neither answered nor reported a failure, as far as the reply shows."""
        if not self.times_every_engine:
            return []
        with_results = (name for result in (*self.results, *self.infoboxes) for name in result.engines)
        heard = {*self.milliseconds, *self.failures(), *with_results}
        return [name for name in asked if name not in heard]

    def other_queries(self) -> list[str]:
        return [_plain_text(text) for text in (*sorted(self.corrections), *sorted(self.suggestions))]

    def failures(self) -> dict[str, str]:
        """Return the reason for each engine that failed."""
        return {one_line(e[0]): one_line(" ".join(e[1:]))[:200] for e in self.unresponsive_engines if e}


def _is_web_url(url: str | None) -> bool:
    return one_line(url or "").lower().startswith(("http://", "https://"))


def without_trackers(url: str) -> str:
    """Return the URL without its tracking parameters, and otherwise exactly as it was."""
    rest, hash_sign, fragment = url.partition("#")
    base, _, query = rest.partition("?")
    parameters = query.split("&")
    kept = [parameter for parameter in parameters if not _TRACKER.match(parameter)]
    if kept == parameters:
        return url
    return base + ("?" + "&".join(kept) if kept else "") + hash_sign + fragment


def _plain_text(text: str | None) -> str:
    return one_line(_ENTITY.sub(_unescape, _HIGHLIGHT.sub(r"\2", (text or "")[:_LONGEST_TEXT])))


def _unescape(entity: re.Match[str]) -> str:
    """Decode one complete entity. On a whole text, html.unescape would turn `&params` into `¶ms`."""
    return html.unescape(entity[0]) if entity[1].startswith("#") else html5.get(entity[1], entity[0])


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
    parameters = sorted(part for part in url.search[1:].split("&") if part and not _TRACKER.match(part))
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
