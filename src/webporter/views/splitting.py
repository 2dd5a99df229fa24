"""Splits a document into passages: short stretches that each lie in one section."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

from webporter.extract import sections
from webporter.extract.document import Document, Section
from webporter.views import paging

_TABLE = re.compile(r"^([ >]*+\|.*\n[ >]*+\|(?=[ :|]*+-)[ :|-]++\r?\n)(?:[ >]*+\|.*\n?)++", re.MULTILINE)
_LINE = re.compile(r".+")
# It ends at an empty line, or before the next item of a list.
_PARAGRAPH = re.compile(r"^(?![ \t>\r]*+$).+(?:\n(?![ \t>\r]*+(?:$|[-+*] |\d+[.)] )).+)*+", re.MULTILINE)
# A line that only announces what follows: a label, a caption, a title within a quotation, or "For example:".
_LEAD_IN = re.compile(r"[ >]*+(?:\*\*(?:(?!\*\*).)+\*\*:?|#{1,6} .+|Table [\w.-]*\d[.:] .+|.{1,80}:)\r?")
_LONGEST_LEAD_IN = 200
_DEEPEST_PATH = 10


class Span(NamedTuple):
    start: int
    end: int


class Table(NamedTuple):
    start: int
    body: int  # Where its header ends.
    end: int


@dataclass(frozen=True, slots=True)
class Passage:
    start: int
    end: int
    path: tuple[Section, ...] = ()  # The sections that it lies in or opens, outermost first.
    whole: Span | None = None  # The code block or table row that it ends in, which must not be shown in part.
    table: Table | None = None  # That of the row.


def split(document: Document, span: Span, size: int) -> Iterator[Passage]:
    """Short blocks are gathered up to `size` characters, and those over twice that are cut."""
    content = document.content
    held: Passage | None = None
    for block in _with_lead_ins(document, _blocks(document, span, size)):
        if held and _belong_together(held, block, content, size):
            block = replace(block, start=held.start)
        elif held:
            yield held
        held = block
    if held:
        yield held


def _with_lead_ins(document: Document, blocks: Iterator[Passage]) -> Iterator[Passage]:
    """Each block with its path, and joined to the lines that announce it, so that no passage ends on one."""
    paths = _Paths(document.sections)
    lead: Passage | None = None
    for block in blocks:
        block = replace(block, path=paths.at(block.start))
        announces = _is_lead_in(block, document.content)
        if lead and (not lead.path or block.start < lead.path[-1].end):
            block = replace(block, start=lead.start)
        elif lead:
            yield lead
        lead = block if announces and block.end - block.start <= _LONGEST_LEAD_IN else None
        if not lead:
            yield block
    if lead:
        yield lead


def _is_lead_in(block: Passage, content: str) -> bool:
    is_title = bool(block.path) and block.path[-1].start >= block.start
    return not (block.whole or is_title) and bool(_LEAD_IN.fullmatch(content, block.start, block.end))


def _belong_together(held: Passage, block: Passage, content: str, size: int) -> bool:
    if held.whole or held.end - held.start > size:
        return False
    if held.path and held.path[-1].start >= held.start:
        # A title says little without what follows it, even if that is another title's.
        is_bare_title = content.find("\n", held.path[-1].start, held.end) < 0
        if is_bare_title and block.start < held.path[-1].end:
            return True
    if held.path != block.path or block.table:
        return False
    return bool(block.whole) or block.end - held.start <= size


class _Paths:
    """The sections around each of a rising series of offsets."""

    def __init__(self, in_order: Sequence[Section]) -> None:
        self._ahead = list(reversed(in_order))
        self._path: tuple[Section, ...] = ()

    def at(self, offset: int) -> tuple[Section, ...]:
        path = list(self._path)
        while self._ahead and self._ahead[-1].start <= offset:
            path.append(self._ahead.pop())
        self._path = tuple(section for section in path if section.end > offset)[-_DEEPEST_PATH:]
        return self._path


def _blocks(document: Document, span: Span, size: int) -> Iterator[Passage]:
    content = document.content
    edges = sorted({edge for section in document.sections for edge in (section.start, section.end)})

    def between_fences(start: int, end: int) -> Iterator[Passage]:
        for stretch in pairwise([start, *edges[bisect_right(edges, start) : bisect_left(edges, end)], end]):
            yield from _rows_and_paragraphs(content, Span(*stretch), size)

    # In plain text, a line of tildes underlines a title.
    is_plain = document.engine == "pdf" or (document.engine == "raw" and not document.sections)
    position = span.start
    for fence in sections.fences(content, *span, tildes=not is_plain):
        if fence.is_closed:
            yield from between_fences(position, fence.start)
            code = Span(fence.start, fence.end)
            yield from (Passage(*piece, whole=code) for piece in _pieces(content, code, size))
            position = fence.end
    yield from between_fences(position, span.end)


def _rows_and_paragraphs(content: str, span: Span, size: int) -> Iterator[Passage]:
    position = span.start
    for table in _TABLE.finditer(content, *span):
        yield from _paragraphs(content, Span(position, table.start()), size)
        extent = Table(table.start(), table.end(1), table.end() - table[0].endswith("\n"))
        for line in _LINE.finditer(content, extent.body, extent.end):
            row = Span(*line.span())
            # The header is searched once, with the first row.
            searched = Span(extent.start, row.end) if row.start == extent.body else row
            yield from (
                Passage(*piece, whole=row, table=extent) for piece in _pieces(content, searched, size)
            )
        position = table.end()
    yield from _paragraphs(content, Span(position, span.end), size)


def _paragraphs(content: str, span: Span, size: int) -> Iterator[Passage]:
    for paragraph in _PARAGRAPH.finditer(content, *span):
        yield from (Passage(*piece) for piece in _pieces(content, Span(*paragraph.span()), size))


def _pieces(content: str, span: Span, size: int) -> Iterator[Span]:
    start, end = span
    while end - start > 2 * size:
        cut = paging.boundary(content, start, start + size)
        yield Span(start, cut)
        start = cut
    yield Span(start, end)
