"""Joins the spans of a column into lines, and notes what their shape says about them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from webporter.extract.pdf.spans import Span

# The dots before a page number, in a table of contents or an index.
_LEADER = re.compile(r"(?:(?: ?\.){5,200}|(?: \.){2,4}) *(?=[\divxlc][\divxlc, –]*$)")
_COMMENT = re.compile(r"(?<!\S)(#+|//|/\*) .*")
_CELL_GAP = 1.6  # In ems. Justified text can stretch a space nearly so far.
_WIDEST_LISTING = 200


@dataclass(frozen=True, slots=True)
class Line:
    text: str
    left: float
    right: float
    baseline: float
    size: float
    room: float  # What is left free before the column's right edge.
    last_cell: float  # Where the text resumes after its last wide gap; `left` if it has none.
    is_code: bool
    has_leader: bool

    @property
    def pitch(self) -> float:
        """The mean width of a character."""
        return max(1.0, (self.right - self.left) / len(self.text))

    @property
    def has_cells(self) -> bool:
        return self.last_cell != self.left or self.has_leader


def of_column(spans: Sequence[Span]) -> list[Line]:
    ends = sorted(span.right for span in spans)
    edge = ends[len(ends) * 19 // 20]  # Not the furthest: a long URL may run into the margin.
    return [_line(row, edge) for row in _rows(spans)]


def spaces(distance: float, pitch: float) -> str:
    return " " * min(round(distance / pitch), _WIDEST_LISTING)


def _rows(spans: Sequence[Span]) -> Iterator[list[Span]]:
    row = [spans[0]]
    for previous, span in pairwise(spans):
        if not (span.is_level_with(previous) and span.left > previous.left):
            yield row
            row = []
        row.append(span)
    yield row


def _line(row: Sequence[Span], edge: float) -> Line:
    main = max(row, key=lambda span: len(span.text))
    is_code = _is_code(row)
    pitch = max(1.0, (main.right - main.left) / len(main.text))
    text, last_cell = row[0].text, row[0].left
    for previous, span in pairwise(row):
        gap = span.left - previous.right
        opens_cell = gap > _CELL_GAP * main.size
        if opens_cell:
            last_cell = span.left
        text += (spaces(gap, pitch) or " ") if is_code else ("  " if opens_cell else " ")
        text += span.text
    leaders = 0
    if not is_code and (". ." in text or "..." in text):
        text, leaders = _LEADER.subn(" … ", text)
    left, right = row[0].left, row[-1].right
    return Line(text, left, right, main.baseline, main.size, edge - right, last_cell, is_code, leaders > 0)


def _is_code(row: Sequence[Span]) -> bool:
    """Some listings set their comments in the type of prose."""
    if not row[0].monospaced:
        return False
    code = _COMMENT.sub("", " ".join(span.text for span in row))
    return sum(span.monospaced + 1 for span in row) > 0.9 * len(code)
