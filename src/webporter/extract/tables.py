"""Lays a table's cells out on a grid."""

from collections.abc import Callable

from selectolax.lexbor import LexborNode

from webporter.extract import markdown
from webporter.extract.elements import is_hidden, whole_number

_WIDEST_SPAN = 50
_LONGEST_DATA_CELL = 2000

Row = list[LexborNode]


def data_rows(table: LexborNode) -> list[Row] | None:
    """None if the table only arranges the page, or holds blocks that a Markdown cell would ruin."""
    if table.attributes.get("role") == "presentation" or table.css_first("td table, pre, td h1, td h2"):
        return None
    groups = sorted(_shown(table, "thead", "tbody", "tfoot"), key=lambda group: group.tag == "tfoot")
    rows = [cells for group in groups for row in _shown(group, "tr") if (cells := _shown(row, "td", "th"))]
    if max(map(len, rows), default=0) < 2:
        return None
    if table.css_first("th"):
        return rows
    is_wordy = any(len(cell.text(strip=True)) > _LONGEST_DATA_CELL for row in rows for cell in row)
    return None if len(rows) < 2 or is_wordy else rows


def render(rows: list[Row], text_of: Callable[[LexborNode], str]) -> str:
    """A cell that spans rows repeats in each, so that every row reads on its own."""
    grid: list[dict[int, str]] = [{} for _ in rows]
    for number, row in enumerate(rows):
        column = 0
        for cell in row:
            while column in grid[number]:
                column += 1
            text = text_of(cell)
            width = min(whole_number(cell, "colspan", 1), _WIDEST_SPAN)
            height = whole_number(cell, "rowspan", 1) or len(rows)
            for line in grid[number : number + height]:
                line.update(dict.fromkeys(range(column, column + width), ""))
                line[column] = text
    columns = sorted({column for line in grid for column, text in line.items() if text} | grid[0].keys())
    lines = [[line.get(column, "") for column in columns] for line in grid]
    if not any(map(any, lines)):
        return ""
    header = lines.pop(0) if _is_header(rows[0]) else [""] * len(columns)
    return markdown.table(header, [line for line in lines if any(line)])


def _is_header(row: Row) -> bool:
    group = row[0].parent and row[0].parent.parent
    return (group is not None and group.tag == "thead") or all(cell.tag == "th" for cell in row[1:] or row)


def _shown(parent: LexborNode, *tags: str) -> list[LexborNode]:
    return [node for node in parent.iter() if node.tag in tags and not is_hidden(node, node.attributes)]
