"""SearXNG's JSON reply, and what it says was found. Pure."""

import html
import re
from html.entities import html5

from msgspec import Struct, field

from webporter.results import Hit
from webporter.text import one_line

# Only a pair is highlighting. A lone <b>, like Vec<u8>, is what the page is about.
_HIGHLIGHT = re.compile(r"<(b|strong|em|i|mark|span)(?: [^<>]*)?>([^<]*)</\1>")
_ENTITY = re.compile(r"&(#\d{1,7};|#[xX][\da-fA-F]{1,6};|\w+;)")
_LONGEST_TEXT = 2000
_MOST_HITS = 500


class Result(Struct):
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
    results: list[Result]
    query: str | None = None
    infoboxes: tuple[_Infobox, ...] = ()
    answers: tuple[_Answer | str, ...] = ()
    corrections: tuple[str, ...] = ()
    suggestions: tuple[str, ...] = ()
    unresponsive_engines: tuple[tuple[str, ...], ...] = ()
    milliseconds: dict[str, float] = {}  # What each engine took. Not in the JSON, but in a header.

    def hits(self) -> list[Hit]:
        """Not yet merged or scored. An infobox leads, as the page that the query names."""
        boxes = [box.as_result() for box in self.infoboxes]
        answers = [answer.as_result() for answer in self.answers if not isinstance(answer, str)]
        return [
            Hit(
                url=one_line(result.url or ""),
                title=_plain(result.title),
                snippet=_plain(result.content),
                published=result.published and one_line(result.published),
                engines=sorted(result.engines),
                score=0,
            )
            for result in (*boxes, *self.results, *answers)[:_MOST_HITS]
            if _is_web_url(result.url)
        ]

    def answer_texts(self) -> list[str]:
        texts = (_plain(answer if isinstance(answer, str) else answer.text()) for answer in self.answers)
        return list(filter(None, texts))

    def other_queries(self) -> list[str]:
        return [_plain(text) for text in (*sorted(self.corrections), *sorted(self.suggestions))]

    def failures(self) -> dict[str, str]:
        """Each engine that failed, and why."""
        return {one_line(e[0]): one_line(" ".join(e[1:]))[:200] for e in self.unresponsive_engines if e}


def _is_web_url(url: str | None) -> bool:
    return one_line(url or "").lower().startswith(("http://", "https://"))


def _plain(text: str | None) -> str:
    return one_line(_ENTITY.sub(_unescape, _HIGHLIGHT.sub(r"\2", (text or "")[:_LONGEST_TEXT])))


def _unescape(entity: re.Match[str]) -> str:
    """Whole entities only: left to itself, html.unescape makes `¶ms` of `&params`."""
    return html.unescape(entity[0]) if entity[1].startswith("#") else html5.get(entity[1], entity[0])
