"""Puts a page's spans in reading order.

Position decides. The order of drawing settles only what position cannot: whether text that stands side by
side is two columns or the cells of a table.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, groupby, pairwise
from operator import attrgetter

from webporter.extract.pdf.spans import Span

Row = list[Span]

_MOST_NESTED_COLUMNS = 4
_GUTTERS_TRIED = 6
_NARROWEST_COLUMN = 10  # In ems, as are the distances between baselines below.
_BLANK_LINE = 1.7
_MARGIN = 2.2


def columns(spans: Sequence[Span]) -> Iterator[list[Span]]:
    """Each stretch of the page that is read from top to bottom. Text that runs another way comes last."""
    directions: Counter[int] = Counter()
    for span in spans:
        directions[span.turns] += len(span.text)
    for turns, _ in directions.most_common():
        yield from _columns([span for span in spans if span.turns == turns], _MOST_NESTED_COLUMNS)


def _columns(spans: Sequence[Span], depth: int) -> Iterator[list[Span]]:
    rows = _rows(spans)
    gutter = _gutter(rows)
    undivided: list[Row] = []
    for band in _bands(rows, gutter):
        left = [span for span in chain(*band) if span.right <= gutter]
        right = [span for span in chain(*band) if span.right > gutter]
        if not depth or _crosses(band[0], gutter) or not _are_columns(left, right):
            undivided += band
            continue
        if undivided:
            yield _downwards(undivided)
            undivided = []
        yield from _columns(left, depth - 1)
        yield from _columns(right, depth - 1)
    if undivided:
        yield _downwards(undivided)


def _rows(spans: Sequence[Span]) -> list[Row]:
    rows: list[Row] = []
    for span in sorted(spans, key=attrgetter("baseline")):
        if rows and span.is_level_with(rows[-1][0]):
            rows[-1].append(span)
        else:
            rows.append([span])
    return [sorted(row, key=attrgetter("left")) for row in rows]


def _gutter(rows: Sequence[Row]) -> float:
    """Of the places just before a common left edge, the one that has most text on both of its sides."""

    def text_beside(x: float) -> int:
        clear = [span for row in rows if not _crosses(row, x) for span in row]
        on_the_left = sum(len(span.text) for span in clear if span.right <= x)
        return min(on_the_left, sum(len(span.text) for span in clear) - on_the_left)

    edges: Counter[float] = Counter()
    for span in chain(*rows):
        edges[span.left // 2 * 2 - 2] += len(span.text)
    return max(sorted(x for x, _ in edges.most_common(_GUTTERS_TRIED)), key=text_beside)


def _crosses(row: Row, x: float) -> bool:
    return any(span.left < x < span.right for span in row)


def _bands(rows: list[Row], gutter: float) -> Iterator[list[Row]]:
    """Runs of rows that all cross the gutter, or all leave it clear. A header or footer stands alone."""
    start = 1 if len(rows) > 2 and _distance(rows[0], rows[1]) > _MARGIN else 0
    end = -1 if len(rows) > 2 and _distance(rows[-2], rows[-1]) > _MARGIN else len(rows)
    for part in rows[:start], rows[start:end], rows[end:]:
        for _, band in groupby(part, lambda row: _crosses(row, gutter)):
            yield list(band)


def _distance(above: Row, below: Row) -> float:
    return (below[0].baseline - above[0].baseline) / min(above[0].size, below[0].size)


def _are_columns(left: Sequence[Span], right: Sequence[Span]) -> bool:
    if not (_is_column_sized(left) and _is_column_sized(right)):
        return False
    # A table is drawn row by row, so it changes sides all the time.
    sides = sorted([(span.drawn, "left") for span in left] + [(span.drawn, "right") for span in right])
    changes = sum(before != after for (_, before), (_, after) in pairwise(sides))
    return changes <= 1 + min(len(left), len(right)) // 8 or (_is_prose(left) and _is_prose(right))


def _is_column_sized(spans: Sequence[Span]) -> bool:
    return len(spans) > 1 and _width(spans) >= _NARROWEST_COLUMN * spans[0].size


def _is_prose(spans: Sequence[Span]) -> bool:
    """Whether most spans fill their line. The side of a gutter may itself hold several columns."""
    edge = min(span.left for span in spans)
    first_column = [span for span in spans if span.left < edge + _NARROWEST_COLUMN * span.size]
    width = _width(first_column)
    full = sum(span.right - span.left > 0.75 * width and not span.monospaced for span in first_column)
    return _is_column_sized(first_column) and full >= max(4, 0.7 * len(first_column))


def _width(spans: Sequence[Span]) -> float:
    return max(span.right for span in spans) - min(span.left for span in spans)


def _downwards(rows: Sequence[Row]) -> list[Span]:
    """Row by row, but as drawn wherever that is a way to read: it keeps a cell of several lines together."""
    ordered: list[Span] = []
    for passage in _passages(rows):
        as_drawn = sorted(passage, key=attrgetter("drawn"))
        ordered += as_drawn if all(_may_follow(*pair) for pair in pairwise(as_drawn)) else passage
    return ordered


def _passages(rows: Sequence[Row]) -> Iterator[list[Span]]:
    passage = list(rows[0])
    for above, row in pairwise(rows):
        if _distance(above, row) > _BLANK_LINE:
            yield passage
            passage = []
        passage += row
    yield passage


def _may_follow(span: Span, following: Span) -> bool:
    is_lower = following.baseline > span.baseline and not following.is_level_with(span)
    return is_lower or following.left > span.right - 0.5 * span.size
