"""Tells a table of data from one that only arranges the page, and lays its cells out on a grid."""

from collections.abc import Callable

from selectolax.lexbor import LexborNode

from webporter.extract.html.blocks import Cell, Table
from webporter.extract.html.visibility import Sight

_WIDEST_SPAN = 100
_LONGEST_DATA_CELL = 1000
_LONGEST_REPEAT = 200

Row = list[LexborNode]


def data_rows(table: LexborNode, sight: Sight) -> list[Row] | None:
    """None for a layout table."""

    def shown(parent: LexborNode, *tags: str) -> list[LexborNode]:
        return [node for node in parent.iter() if node.tag in tags and not sight.hides(node, node.attributes)]

    if table.attributes.get("role") in ("presentation", "none"):
        return None
    groups = sorted(shown(table, "thead", "tbody", "tfoot"), key=lambda group: group.tag == "tfoot")
    rows = [cells for group in groups for row in shown(group, "tr") if (cells := shown(row, "td", "th"))]
    if max(map(len, rows), default=0) < 2 or table.css_first("h1"):
        return None
    if len(rows) > 1 and header_rows(rows) and len(rows[0]) > 1:
        return rows
    if table.css_first("td table, pre, td h2, blockquote"):
        return None
    is_wordy = any(len(cell.text(strip=True)) > _LONGEST_DATA_CELL for row in rows for cell in row)
    return None if is_wordy or (len(rows) < 2 and not table.css_first("th")) else rows


def header_rows(rows: list[Row]) -> int:
    count = 0
    while count < max(1, len(rows) - 1) and _is_header(rows[count]):
        count += 1
    return count


def _is_header(row: Row) -> bool:
    group = row[0].parent and row[0].parent.parent
    return (group is not None and group.tag == "thead") or all(cell.tag == "th" for cell in row[1:] or row)


def grid(table: Table, text_of: Callable[[Cell], str]) -> tuple[list[str], list[list[str]]]:
    """The header and the rows. A cell that spans rows repeats in each, so that every row reads on its own."""
    lines: list[dict[int, str]] = [{} for _ in table.rows]
    for number, row in enumerate(table.rows):
        column = 0
        for cell in row:
            while column in lines[number]:
                column += 1
            text = text_of(cell)
            # Above other headers, a wide one belongs to each of them.
            beside = text if number < table.header_rows - 1 else ""
            for line in lines[number : number + (cell.height or len(lines))]:
                line.update(dict.fromkeys(range(column, column + min(cell.width, _WIDEST_SPAN)), beside))
                line[column] = text
                text = text if len(text) <= _LONGEST_REPEAT else "(as above)"
    filled = {column for line in lines for column, text in line.items() if text}
    columns = sorted(filled | set(range(len(table.rows[0]))))
    texts = [[line.get(column, "") for column in columns] for line in lines]
    stacked = zip(*texts[: table.header_rows] or [[""] * len(columns)], strict=True)
    header = [" / ".join(dict.fromkeys(filter(None, names))) for names in stacked]
    return header, [line for line in texts[table.header_rows :] if any(line)]
