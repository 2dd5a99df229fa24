"""SearXNG's reply to a search, and the hits and answers that it holds. No I/O."""

import html
import re
from collections.abc import Iterable
from html.entities import html5

from msgspec import Struct, field

from webporter.results import Hit
from webporter.text import one_line

# Only a pair of tags is highlighting. A lone <b>, like the <u8> of Vec<u8>, belongs to the text.
_HIGHLIGHT = re.compile(r"<(b|strong|em|i|mark|span)(?: [^<>]*)?>([^<]*)</\1>")
_ENTITY = re.compile(r"&(#\d{1,7};|#[xX][\da-fA-F]{1,6};|\w+;)")
_LONGEST_TEXT = 2000
_MOST_HITS = 500
# `ref` and `source` are not listed, because on code hosts they choose what the page shows.
TRACKER = re.compile(
    r"(utm_\w+|[gd]clid|[gw]braid|fbclid|msclkid|yclid|igshid|srsltid|mc_[ce]id|_ga|_gl|_hs(enc|mi)|mkt_tok)(=|$)",
    re.IGNORECASE,
)
# SearXNG's own code names itself so. It reacts to a query's first word, and does not search.
_NOT_ENGINES = ("plugin:", "answerer:")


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
    kept = [parameter for parameter in parameters if not TRACKER.match(parameter)]
    if kept == parameters:
        return url
    return base + ("?" + "&".join(kept) if kept else "") + hash_sign + fragment


def _plain_text(text: str | None) -> str:
    return one_line(_ENTITY.sub(_unescape, _HIGHLIGHT.sub(r"\2", (text or "")[:_LONGEST_TEXT])))


def _unescape(entity: re.Match[str]) -> str:
    """Decode one complete entity. On a whole text, html.unescape would turn `&params` into `¶ms`."""
    return html.unescape(entity[0]) if entity[1].startswith("#") else html5.get(entity[1], entity[0])
