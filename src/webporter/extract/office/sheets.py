"""Writes the sheets of a workbook, with each cell as it is shown and each of a sheet's tables on its own."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import pairwise

import anydoc

from webporter.extract import markdown
from webporter.extract.office.prepared import HIDDEN_LABEL
from webporter.extract.office.prose import plain_text

_Cells = dict[tuple[int, int], str]  # The cells that have text, by row and column.

MOST_FORMATTED_CELLS = 250_000  # anydoc takes nearly 3 KB of memory for each.

_SHEET = re.compile(r"^## (.*)\n\n((?:\|.*\n?)+)", re.MULTILINE)
_LONGEST_REPEATED = 200
_MOST_TITLES = 3


def is_too_large_to_format(overview: str) -> bool:
    return overview.count(" |") > MOST_FORMATTED_CELLS


def of_xlsx(body: bytes, overview: str) -> str | None:
    """Return office-oxide's `overview`, which has the charts and comments, with anydoc's cells in it.

    Return None if anydoc cannot read the workbook.
    """
    try:
        sheets = dict(_sheets(anydoc.to_document(body, "xlsx")))
    except (anydoc.MalformedError, anydoc.ResourceLimitError):
        return None
    tables = dict(_SHEET.findall(overview))
    if tables and (only := sheets.get("")):  # anydoc does not name a workbook's only visible sheet.
        cells = set(only.split("|"))
        sheets = {max(tables, key=lambda name: len(cells.intersection(tables[name].split("|")))): only}
    sheets = {name.replace("\\", "").strip(): text for name, text in sheets.items()}

    def with_shown_cells(sheet: re.Match[str]) -> str:
        name = sheet[1].replace("\\", "").strip()
        if text := sheets.get(name):
            return f"## {sheet[1]}\n\n{text}\n"
        if text := sheets.get(name + HIDDEN_LABEL):  # In an xls file, only anydoc's copy has the label.
            return f"## {sheet[1]}{HIDDEN_LABEL}\n\n{text}\n"
        return f"## {sheet[1]}{HIDDEN_LABEL}\n\n{sheet[2]}"

    return _SHEET.sub(with_shown_cells, overview)


def of_ods(body: bytes) -> str:
    sheets = _sheets(anydoc.to_document(body, "ods"))
    return "\n\n".join(f"## {name}\n\n{text}" if name else text for name, text in sheets)


def _sheets(document: anydoc.Document) -> Iterator[tuple[str, str]]:
    """Yield the name and the Markdown of each sheet that has cells."""
    name = ""
    for block in document.blocks:
        if block.kind == "heading":
            name = plain_text(block.content or ()).strip()
        elif block.table and (cells := _cells(block.table)):
            regions = [region for band in _bands(cells) for region in _side_by_side(band)]
            yield name, "\n\n".join(_as_markdown(region, is_alone=len(regions) == 1) for region in regions)


def _cells(table: anydoc.Table) -> _Cells:
    """Return a sheet's cells. One that spans rows is repeated, so that each row is complete."""
    cells = {}
    for row, slots in enumerate(table.grid):
        for column, slot in enumerate(slots):
            if (cell := slot.cell) and (blocks := cell.blocks):
                if text := "\n".join([plain_text(block.content or ()) for block in blocks]).strip():
                    cells[row, column] = text
            elif slot.origin_col == column and (above := cells.get((row - 1, column))):
                cells[row, column] = above if len(above) <= _LONGEST_REPEATED else "(as above)"
    return cells


def _bands(cells: _Cells) -> Iterator[_Cells]:
    """Split at empty rows, except at one that only separates groups of a table's rows."""
    band: _Cells = {}
    top = left = previous = 0
    for (row, column), text in cells.items():
        gap = row - previous - 1
        if band and (gap > 1 or (gap == 1 and (len(band) == previous - top + 1 or column < left))):
            yield band
            band = {}
        if not band:
            top, left = row, column
        band[row, column], previous, left = text, row, min(left, column)
    yield band


def _side_by_side(cells: _Cells) -> Iterator[_Cells]:
    """Split at empty columns, where the table on the right starts in another row than the one on the left."""
    tops: dict[int, int] = {}
    for row, column in cells:
        tops.setdefault(column, row)
    columns = sorted(tops)
    starts = columns[:1]
    for before, column in pairwise(columns):
        is_table = column > before + 1 and column + 1 in tops  # A lone column holds notes on the rows.
        if is_table and min(tops[column], tops[column + 1]) != min(tops[before], tops[starts[-1]]):
            starts.append(column)
    regions: list[_Cells] = [{} for _ in starts]
    for (row, column), text in cells.items():
        regions[bisect_right(starts, column) - 1][row, column] = text
    return iter(regions)


def _as_markdown(cells: _Cells, is_alone: bool) -> str:
    """Return a table whose first row is its header. A single cell above the header is its title."""
    columns = sorted({column for _, column in cells})
    filled_rows = dict.fromkeys(row for row, _ in cells)
    rows = [[cells.get((row, column), "") for column in columns] for row in filled_rows]
    titles: list[str] = []
    while len(rows) > 2 and len(columns) > 1 and _is_title(rows[0]) and len(titles) < _MOST_TITLES:
        titles.append(rows.pop(0)[0])
    if len(cells) == 1 and not is_alone:
        return markdown.paragraph(rows[0][0])
    return "\n\n".join([*map(markdown.paragraph, titles), markdown.table(rows[0], rows[1:])])


def _is_title(row: Sequence[str]) -> bool:
    return not any(row[1:])
