"""A block's running text as Markdown."""

import re
from collections.abc import Iterable, Sequence
from itertools import groupby
from operator import itemgetter

from webporter.extract import markdown
from webporter.extract.html.blocks import LINE_BREAK, Mark, Run, Span
from webporter.extract.html.links import Links
from webporter.text import visible

_DELIMITERS = {Mark.STRONG: "**", Mark.EMPHASIS: "*", Mark.STRUCK: "~~", Mark.MATH: "$"}
_VERBATIM = (Mark.CODE, Mark.MATH, Mark.FOOTNOTE)
_TEXT, _SPANS = itemgetter(0), itemgetter(1)  # Of a run.
_PLAIN = (Mark.CONTROL, Mark.AUTHOR)
_PLAIN_WITHOUT_LINKS = (Mark.LINK, *_PLAIN)
_CODE = Span(Mark.CODE)
_LOWERED_DIGITS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_INDEX = re.compile(r"[\w+−=,-]{1,12}")  # Anything longer is small print.
_SPACES = re.compile(r"[^\S\u3000]+")


def render(runs: Sequence[Run], links: Links | None, ignored: Iterable[Mark] = ()) -> str:
    """Without `links`, a link is only its text."""
    text = "".join(map(_TEXT, runs))
    # One backtick alone starts nothing.
    escape_backticks = "`" in text and (text.count("`") > 1 or any(_CODE in spans for _, spans in runs))
    if any(map(_SPANS, runs)):
        text = _Renderer(links, ignored, escape_backticks).runs(runs, 0)
    else:
        text = markdown.prose(text, escape_backticks)
    if LINE_BREAK not in text:
        return _tidy(text)
    return "\n".join(filter(None, map(_tidy, text.split(LINE_BREAK))))


def _tidy(line: str) -> str:
    if (line := line.strip()).isprintable() and "  " not in line:
        return line
    line = visible(line.replace("\xad", ""))
    return _SPACES.sub(" ", line).strip() if "\u3000" in line else " ".join(line.split())


class _Renderer:
    def __init__(self, links: Links | None, ignored: Iterable[Mark], escape_backticks: bool) -> None:
        self._links = links
        self._ignored = (*ignored, *(_PLAIN if links else _PLAIN_WITHOUT_LINKS))
        self._escape_backticks = escape_backticks

    def runs(self, runs: Sequence[Run], depth: int) -> str:
        if len(runs) == 1:
            ((text, spans),) = runs
            if len(spans) > depth:
                return self._span(spans[depth], runs, depth)
            return markdown.prose(text, self._escape_backticks)
        pieces = [""]
        for spans, group in groupby(runs, lambda run: run[1][depth : depth + 1]):
            if spans:
                text = self._span(spans[0], list(group), depth)
                pieces[-1:] = markdown.before_span(pieces[-1], text), text
            else:
                pieces.append(markdown.prose("".join(map(_TEXT, group)), self._escape_backticks))
        return "".join(pieces)

    def _span(self, span: Span, runs: Sequence[Run], depth: int) -> str:
        if span.mark in _VERBATIM:
            text = visible("".join(map(_TEXT, runs))).replace(LINE_BREAK, " ")
        else:
            text = self.runs(runs, depth + 1)
        if span.mark in self._ignored or not (core := text.strip()):
            return text
        return text.replace(core, self._enclose(span, core), 1)  # Delimiters must touch the text.

    def _enclose(self, span: Span, text: str) -> str:
        if delimiter := _DELIMITERS.get(span.mark):
            return delimiter + text + delimiter
        url = self._links.absolute(span.target) if self._links else None
        match span.mark:
            case Mark.CODE:
                return markdown.code_span(text)
            case Mark.LINK if url:
                return markdown.link(text, url)
            case Mark.IMAGE:
                return "!" + markdown.link(text, url)
            case Mark.FOOTNOTE:
                return f"[^{text}]"
            case Mark.RAISED if text[0] != "[" and text not in ("st", "nd", "rd", "th", "®", "™"):
                # Unmarked, 2 to the 10th would read as 210.
                return f"^{text}" if text.lstrip("-−").isalnum() else f"^({text})"
            case Mark.LOWERED if text.isdecimal():
                return text.translate(_LOWERED_DIGITS)
            case Mark.LOWERED if _INDEX.fullmatch(index := text.strip("*`")):
                return f"_{index}" if index.isalnum() else f"_({index})"
        return text
