"""Finds a page's columns and tables, puts their spans in reading order, and joins the spans into lines.

Position decides the order. The order of drawing only tells whether text that stands side by side is two
columns or the cells of a table. A gutter is the gap between two columns, and an em is the font's size.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, groupby, pairwise
from operator import attrgetter

from webporter.extract.pdf import cells, formulas, listings, ruled_tables, rules, unruled_tables
from webporter.extract.pdf.lines import Line, make_line
from webporter.extract.pdf.spans import Row, Span, distance, group, rows_of, runs_leftwards, width

_MOST_NESTED_COLUMNS = 4
_GUTTERS_TRIED = 6
_NARROWEST_COLUMN = 10  # In ems, as are the next two.
_BLANK_LINE = 1.7  # Baselines further apart than this have a blank line between them.
_HEADER_GAP = 2.2  # A first or last row that is further than this from the next is a header or a footer.


def lines(spans: Sequence[Span], strokes: Sequence[rules.Stroke] = ()) -> list[Line]:
    """Return a page's lines in reading order. Text that runs in another direction than most comes last."""
    characters: Counter[int] = Counter()
    for span in spans:
        characters[span.turns] += len(span.text)
    found: list[Line] = []
    for turns, _ in characters.most_common():
        if not (upright := [span for span in spans if span.turns == turns]):
            continue
        drawn = rules.upright(strokes, turns)
        sideways = [span for span in spans if span.turns != turns]
        rejoined = formulas.rejoin(upright, drawn.horizontal)
        upright, spans = ruled_tables.replace_tables(rejoined, sideways, drawn)
        for column in _columns(upright, _MOST_NESTED_COLUMNS):
            found += _column_lines(column, drawn.horizontal)
    return found


def _column_lines(rows: Sequence[Row], horizontal: Sequence[rules.Rule]) -> Iterator[Line]:
    # The column's edge is not the furthest end of a span, as a long URL may run into the margin.
    ends = sorted(span.right for span in chain(*rows))
    edge = ends[len(ends) * 19 // 20]
    for is_listing, run in listings.divide(rows):
        if is_listing:
            yield from (make_line(row, edge, is_listing=True) for row in run)
            continue
        for part in unruled_tables.divide(run, horizontal):
            yield from (make_line(row, edge) for row in group(_in_reading_order(part), _is_same_line))


def _is_same_line(row: Row, span: Span) -> bool:
    return span.is_level_with(row[-1]) and span.left > row[-1].left and not (span.table or row[-1].table)


def _columns(spans: Sequence[Span], depth: int) -> Iterator[list[Row]]:
    """Yield each part of the page that is read from top to bottom, splitting at most `depth` times over."""
    rows = rows_of(spans)
    gutter = _gutter(rows)
    undivided: list[Row] = []
    for band in _bands(rows, gutter):
        left = [span for span in chain(*band) if span.right <= gutter]
        right = [span for span in chain(*band) if span.right > gutter]
        if not depth or _crosses(band[0], gutter) or not _are_columns(left, right):
            undivided += band
            continue
        if undivided:
            yield undivided
            undivided = []
        for side in (right, left) if runs_leftwards("".join(span.text for span in left)) else (left, right):
            yield from _columns(side, depth - 1)
    if undivided:
        yield undivided


def _gutter(rows: Sequence[Row]) -> float:
    """Return the likeliest gutter: just before a common left edge, with the most text on both its sides."""

    def text_on_smaller_side(x: float) -> int:
        clear = [span for row in rows if not _crosses(row, x) for span in row]
        on_the_left = sum(len(span.text) for span in clear if span.right <= x)
        return min(on_the_left, sum(len(span.text) for span in clear) - on_the_left)

    edges: Counter[float] = Counter()
    for span in chain(*rows):
        edges[span.left // 2 * 2 - 2] += len(span.text)
    return max(sorted(x for x, _ in edges.most_common(_GUTTERS_TRIED)), key=text_on_smaller_side)


def _crosses(row: Row, x: float) -> bool:
    return any(span.left < x < span.right for span in row)


def _bands(rows: list[Row], gutter: float) -> Iterator[list[Row]]:
    """Yield runs of rows that all cross the gutter or all leave it clear. A header or footer stands alone."""
    start = 1 if len(rows) > 2 and distance(rows[0], rows[1]) > _HEADER_GAP else 0
    end = -1 if len(rows) > 2 and distance(rows[-2], rows[-1]) > _HEADER_GAP else len(rows)
    for part in rows[:start], rows[start:end], rows[end:]:
        yield from (list(band) for _, band in groupby(part, lambda row: _crosses(row, gutter)))


def _are_columns(left: Sequence[Span], right: Sequence[Span]) -> bool:
    """Return whether the two sides of a gutter are columns of text, and not parts of a table."""
    if not (_is_column_sized(left) and _is_column_sized(right)) or _are_values(left, right):
        return False
    # A table is drawn row by row, so the drawing keeps changing sides.
    sides = sorted((span.draw_order, side) for side, spans in enumerate((left, right)) for span in spans)
    changes = sum(before != after for (_, before), (_, after) in pairwise(sides))
    return changes <= 1 + min(len(left), len(right)) // 8 or (_is_prose(left) and _is_prose(right))


def _are_values(left: Sequence[Span], right: Sequence[Span]) -> bool:
    """Return whether the right side is mostly numbers, each level with some text on the left."""
    baselines = {round(span.baseline) for span in left}
    values = sum(cells.is_number(span.text) and round(span.baseline) in baselines for span in right)
    return values > 0.6 * len(right) and not _is_prose(left)


def _is_column_sized(spans: Sequence[Span]) -> bool:
    has_lines = len(spans) > 1 or any(span.table for span in spans)
    return has_lines and width(spans) >= _NARROWEST_COLUMN * spans[0].size


def _is_prose(spans: Sequence[Span]) -> bool:
    """Return whether most spans fill their line. If they form several columns, only the first is judged."""
    edge = min(span.left for span in spans)
    first_column = [span for span in spans if span.left < edge + _NARROWEST_COLUMN * span.size]
    widest = width(first_column)
    full = sum(span.right - span.left > 0.75 * widest and not span.monospaced for span in first_column)
    return _is_column_sized(first_column) and full >= max(4, 0.7 * len(first_column))


def _in_reading_order(rows: Sequence[Row]) -> list[Span]:
    """Return the spans as drawn where that is readable, which keeps a cell's lines together. Else by rows."""
    ordered: list[Span] = []
    for paragraph in group(rows, lambda above, row: not distance(above[-1], row) > _BLANK_LINE):
        by_rows = list(chain(*paragraph))
        as_drawn = sorted(by_rows, key=attrgetter("draw_order"))
        ordered += as_drawn if all(_may_follow(*pair) for pair in pairwise(as_drawn)) else by_rows
    return ordered


def _may_follow(span: Span, following: Span) -> bool:
    is_lower = following.baseline > span.baseline and not following.is_level_with(span)
    return is_lower or following.left > span.right - 0.5 * span.size
