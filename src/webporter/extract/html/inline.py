"""A block's running text as Markdown."""

import re
from collections.abc import Container, Sequence
from itertools import groupby

from webporter.extract import markdown
from webporter.extract.html.blocks import LINE_BREAK, Mark, Run, Span
from webporter.extract.html.links import Links
from webporter.text import visible

_DELIMITERS = {Mark.STRONG: "**", Mark.EMPHASIS: "*", Mark.STRUCK: "~~", Mark.MATH: "$"}
_VERBATIM = (Mark.CODE, Mark.MATH, Mark.FOOTNOTE)
_CODE = Span(Mark.CODE)
_LOWERED_DIGITS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_INDEX = re.compile(r"[\w+−=,-]{1,12}")  # Anything longer is small print.
_SPACES = re.compile(r"[^\S\u3000]+")


def render(runs: Sequence[Run], links: Links | None, ignored: Container[Mark] = ()) -> str:
    """Without `links`, a link is only its text."""
    text = "".join([text for text, _ in runs])
    # One backtick alone starts nothing.
    escape_backticks = "`" in text and (text.count("`") > 1 or any(_CODE in spans for _, spans in runs))
    if any([spans for _, spans in runs]):  # noqa: C419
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
    def __init__(self, links: Links | None, ignored: Container[Mark], escape_backticks: bool) -> None:
        self._links = links
        self._ignored = ignored
        self._escape_backticks = escape_backticks

    def runs(self, runs: Sequence[Run], depth: int) -> str:
        pieces = [""]
        for spans, group in groupby(runs, lambda run: run[1][depth : depth + 1]):
            if spans:
                text = self._span(spans[0], list(group), depth)
                pieces[-1:] = markdown.before_span(pieces[-1], text), text
            else:
                pieces.append(markdown.prose("".join([text for text, _ in group]), self._escape_backticks))
        return "".join(pieces)

    def _span(self, span: Span, runs: Sequence[Run], depth: int) -> str:
        if span.mark in _VERBATIM:
            text = visible("".join([text for text, _ in runs])).replace(LINE_BREAK, " ")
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
