"""Tells a table of data from one that only arranges the page, and lays its cells out on a grid."""

from collections.abc import Callable

from selectolax.lexbor import LexborNode

from webporter.extract.html.blocks import Cell, Table
from webporter.extract.html.visibility import Sight

_WIDEST_SPAN = 100
_LONGEST_DATA_CELL = 1000
_LONGEST_KEY = 80
_LONGEST_REPEAT = 200
_MOST_SLOTS_A_CELL = 50  # Of the grid, on average. A few odd rows or spans must not square its size.

Row = list[LexborNode]


def rows_of(table: LexborNode, sight: Sight) -> list[Row]:
    def shown(parent: LexborNode, *tags: str) -> list[LexborNode]:
        return [
            node
            for node in parent.iter()
            if node.tag in tags and not ((attributes := node.attributes) and sight.hides(node, attributes))
        ]

    groups = sorted(shown(table, "thead", "tbody", "tfoot"), key=lambda group: group.tag == "tfoot")
    return [cells for group in groups for row in shown(group, "tr") if (cells := shown(row, "td", "th"))]


def holds_data(table: LexborNode, rows: list[Row]) -> bool:
    if not rows or table.attributes.get("role") in ("presentation", "none") or table.css_first("h1"):
        return False
    width = max(map(len, rows))
    if width * len(rows) > _MOST_SLOTS_A_CELL * sum(map(len, rows)):
        return False
    if width == 1:
        return is_headed_column(rows) and not table.css_first("p, div, pre, td table, ul, ol")
    if len(rows) > 1 and header_rows(rows) and len(rows[0]) > 1:
        return True
    if table.css_first("td table, td h2, blockquote") or (table.css_first("pre") and not _is_keyed(rows)):
        return False
    is_wordy = any(len(cell.text(strip=True)) > _LONGEST_DATA_CELL for row in rows for cell in row)
    return not is_wordy and (len(rows) > 1 or bool(table.css_first("th")))


def _is_keyed(rows: list[Row]) -> bool:
    """Whether the rows are alike, and each opens with a short name."""
    return all(
        len(row) == len(rows[0])
        and 0 < len(row[0].text(strip=True)) <= _LONGEST_KEY
        and not row[0].css_first("pre")
        for row in rows
    )


def is_headed_column(rows: list[Row]) -> bool:
    return len(rows) > 1 and max(map(len, rows)) == 1 and header_rows(rows) == 1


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
    spare = _MOST_SLOTS_A_CELL * sum(map(len, table.rows))
    for number, row in enumerate(table.rows):
        column = 0
        for cell in row:
            while column in lines[number]:
                column += 1
            text = text_of(cell)
            # Above other headers, a wide one belongs to each of them.
            beside = text if number < table.header_rows - 1 else ""
            width, height = min(cell.width, _WIDEST_SPAN), min(cell.height or len(lines), len(lines) - number)
            width, height = (width, height) if spare > 0 else (1, 1)
            spare -= max(width, 1) * height
            for line in lines[number : number + height]:
                line.update(dict.fromkeys(range(column, column + width), beside))
                line[column] = text
                text = text if len(text) <= _LONGEST_REPEAT else "(as above)"
    filled = {column for line in lines for column, text in line.items() if text}
    columns = sorted(filled | set(range(len(table.rows[0]))))
    texts = [[line.get(column, "") for column in columns] for line in lines]
    stacked = zip(*texts[: table.header_rows] or [[""] * len(columns)], strict=True)
    header = [" / ".join(dict.fromkeys(filter(None, names))) for names in stacked]
    return header, [line for line in texts[table.header_rows :] if any(line)]
