"""Collects the running text of one block."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from webporter.extract import markdown
from webporter.text import visible

_WHITESPACE = re.compile(r"[^\S\u3000]+")
_SPACES = re.compile(r" {2,}")


class _Code(str):
    """A piece that becomes a code span. It stays bare until the end, so that neighbours can merge."""


@dataclass(slots=True)
class _Span:
    opening: str
    closing: str
    start: int


class Inline:
    def __init__(self) -> None:
        self._pieces: list[str] = []
        self._spans: list[_Span] = []

    def text(self, text: str) -> None:
        self._pieces.append(_WHITESPACE.sub(" ", visible(text).replace("\xad", "")))

    def markup(self, markup: str) -> None:
        self._pieces.append(markup)

    def code(self, code: str) -> None:
        code = _WHITESPACE.sub(" ", code)
        span_start = self._spans[-1].start if self._spans else 0
        if len(self._pieces) > span_start and isinstance(self._pieces[-1], _Code):
            code = self._pieces.pop() + code
        self._pieces.append(_Code(code))

    @contextmanager
    def span(self, opening: str, closing: str) -> Iterator[None]:
        """Enclose what is added meanwhile. A span that crosses blocks is closed and reopened in each."""
        if any(span.opening == opening for span in self._spans):
            yield
            return
        self._spans.append(_Span(opening, closing, len(self._pieces)))
        yield
        self._enclose(self._spans.pop())

    def take(self) -> str:
        if not self._pieces:
            return ""
        for span in reversed(self._spans):
            self._enclose(span)
            span.start = 0
        lines = _SPACES.sub(" ", self._pop_from(0)).split("\n")
        return re.sub(r"\n{3,}", "\n\n", "\n".join(line.strip() for line in lines)).strip()

    def _enclose(self, span: _Span) -> None:
        text = self._pop_from(span.start)
        if core := text.strip():
            text = text.replace(core, span.opening + core + span.closing, 1)
        self._pieces.append(text)

    def _pop_from(self, start: int) -> str:
        pieces = self._pieces[start:]
        del self._pieces[start:]
        return "".join(_code_span(piece) if isinstance(piece, _Code) else piece for piece in pieces)


def _code_span(code: str) -> str:
    core = code.strip()
    return code.replace(core, markdown.code_span(core), 1) if core else code
