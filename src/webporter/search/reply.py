"""SearXNG's JSON reply, and what it says was found. Pure."""

import html
import re
from collections.abc import Set
from html.entities import html5

from msgspec import Struct, field

from webporter.errors import EnginesBlocked
from webporter.results import Found, Hit, Notice
from webporter.text import one_line

# Only a pair is highlighting. A lone <b>, like Vec<u8>, is what the page is about.
_HIGHLIGHT = re.compile(r"<(b|strong|em|i|mark|span)(?: [^<>]*)?>([^<]*)</\1>")
_ENTITY = re.compile(r"&(#\d{1,7};|#[xX][\da-fA-F]{1,6};|\w+;)")
_LONGEST_TEXT = 2000


class _Result(Struct):
    url: str | None = None
    title: str | None = None
    content: str | None = None
    published: str | None = field(default=None, name="publishedDate")
    engines: tuple[str, ...] = ()
    score: float = 0


class _Infobox(_Result):
    infobox: str | None = None
    id: str | None = None


class _Answer(Struct):
    answer: str | None = None


class Reply(Struct):
    results: list[_Result]
    infoboxes: tuple[_Infobox, ...] = ()
    answers: tuple[_Answer | str, ...] = ()
    corrections: tuple[str, ...] = ()
    suggestions: tuple[str, ...] = ()
    unresponsive_engines: tuple[tuple[str, ...], ...] = ()


def interpret(reply: Reply, query: str, backend: str, asked: Set[str]) -> Found:
    """SearXNG answers 200 even when every engine failed; this raises then."""
    hits = _hits(reply)
    failed = {entry[0]: one_line(" ".join(entry[1:])) for entry in reply.unresponsive_engines if entry}
    failures = ", ".join(f"{one_line(name)} ({reason})" for name, reason in failed.items())
    if failed and not hits and asked <= failed.keys():
        raise EnginesBlocked(
            f"every engine failed: {failures}. Check the network, wait a few minutes, or name other engines",
            engines=failed,
        )
    warnings = []
    if failed:
        warnings.append(Notice("engines_failed", f"results may be missing; these failed: {failures}"))
    elif not asked and not hits:
        problem = "none of the chosen engines is enabled and supports this page and time range"
        warnings.append(Notice("no_engine_asked", f"{problem}; drop the option, or name other engines"))
    answers = (answer if isinstance(answer, str) else answer.answer for answer in reply.answers)
    return Found(
        query=query,
        results=hits,
        answers=[_plain(answer) for answer in answers if answer],
        suggestions=[_plain(text) for text in (*sorted(reply.corrections), *sorted(reply.suggestions))],
        backend=backend,
        warnings=warnings,
    )


def _hits(reply: Reply) -> list[Hit]:
    entries = [(result.url, result.title, result) for result in reply.results]
    entries += [(box.id or box.url, box.infobox, box) for box in reply.infoboxes]
    hits: dict[str, Hit] = {}
    for url, title, entry in entries:
        if (url := one_line(url or "")).lower().startswith(("http://", "https://")) and url not in hits:
            hits[url] = Hit(
                url=url,
                title=_plain(title),
                snippet=_plain(entry.content),
                published=entry.published,
                engines=sorted(entry.engines),
                score=round(entry.score, 3),
            )
    return list(hits.values())


def _plain(text: str | None) -> str:
    return one_line(_ENTITY.sub(_unescape, _HIGHLIGHT.sub(r"\2", (text or "")[:_LONGEST_TEXT])))


def _unescape(entity: re.Match[str]) -> str:
    """Whole entities only: left to itself, html.unescape makes `¶ms` of `&params`."""
    return html.unescape(entity[0]) if entity[1].startswith("#") else html5.get(entity[1], entity[0])
