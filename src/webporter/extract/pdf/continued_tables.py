"""Repeats a table's header where the table goes on at the top of the next page without one."""

import re
from collections.abc import Sequence
from itertools import chain

from webporter.extract.pdf.cells import has_titles_over_numbers
from webporter.extract.pdf.file import PdfPage
from webporter.extract.pdf.lines import Line
from webporter.extract.pdf.spans import Table

_CONTINUED = re.compile(r"(?i)\bcont(inued|inues|['’]d|\.)")


def with_headers(pages: Sequence[PdfPage], body_size: float) -> list[PdfPage]:
    """Return the pages, with a header on each table that continues the last one of the page before."""
    result: list[PdfPage] = []
    for page in pages:
        before = _first_table(result[-1].lines[::-1], body_size) if result else None
        first = _first_table(page.lines, body_size=0)
        if before and first and (table := _continued(before, first)):
            whole = first._replace(table=table)
            result.append(page._replace(lines=[whole if line is first else line for line in page.lines]))
        else:
            result.append(page)
    return result


def _first_table(lines: Sequence[Line], body_size: float) -> Line | None:
    """Return the first line if it is a table. Footnotes and a remark such as "continued" are passed over."""
    for line in lines:
        if line.table:
            return line
        if line.size > 0.9 * body_size and not _CONTINUED.search(line.text):
            break
    return None


def _continued(before: Line, line: Line) -> Table | None:
    """Return the table of `line` under the header of the one before, if it has none of its own."""
    if not (before.table and before.table.has_header and line.table) or line.is_bold:
        return None
    header, rows = before.table.rows[0], line.table.rows
    if len(rows[0]) < len(header) and abs(line.left - before.left) < line.size:
        rows = _in_columns(line.table, before.table.columns) or rows
    elif not 0.7 < (line.right - line.left) / max(1, before.right - before.left) < 1.4:
        return None
    if len(rows[0]) != len(header):
        return None
    same_titles = sum(old == new != "" for old, new in zip(header, rows[0], strict=True))
    if 2 * same_titles >= len(header) or has_titles_over_numbers(rows):
        return None
    return before.table._replace(rows=[header, *rows])


def _in_columns(table: Table, columns: Sequence[tuple[float, float]]) -> list[list[str]]:
    """Return the rows with the columns that are empty on this page, or nothing if they do not line up."""
    own = list(enumerate(table.columns))
    sources = [
        [number for number, (start, end) in own if min(end, right) - max(start, left) > 1]
        for left, right in columns
    ]
    if max(map(len, sources)) > 1 or list(chain(*sources)) != list(range(len(table.columns))):
        return []
    return [[row[source[0]] if source else "" for source in sources] for row in table.rows]
