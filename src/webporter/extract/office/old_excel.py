"""Rewrites an Excel file from before 2007 as an xlsx file, since only that can be prepared for anydoc."""

import io
import re
from bisect import bisect_left
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from xml.sax.saxutils import escape, quoteattr

import olefile
import xlrd

from webporter.extract.office import marks
from webporter.extract.office.prepared import DAMAGE, Parts, broken, encrypted

_SCHEMAS = "http://schemas.openxmlformats.org"
_RELATIONS = f"{_SCHEMAS}/officeDocument/2006/relationships"
_NAMESPACES = f'xmlns="{_SCHEMAS}/spreadsheetml/2006/main" xmlns:r="{_RELATIONS}"'
_NOT_XML = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")
_LOCAL_FORMATS = (14, 22)  # They depend on the reader's country.
_HEIGHTS = {1: 1, 2: -1}  # By a font's escapement.


def as_xlsx(body: bytes) -> Parts | None:
    """Return the parts of a workbook with the same cells, or None if xlrd does not understand the file."""
    stream = _workbook_stream(body)
    try:
        book = xlrd.open_workbook(
            file_contents=stream, logfile=io.StringIO(), formatting_info=True, ragged_rows=True
        )
        parts = dict(_parts(book))
    except Exception as error:  # xlrd has no common class for its errors, and many are failed assertions.
        if "encrypted" in str(error):
            raise encrypted() from error
        return None
    return {name: _NOT_XML.sub("", part).encode() for name, part in parts.items()}


def _workbook_stream(body: bytes) -> bytes:
    """xlrd could find this itself, but it never returns from some damaged files."""
    try:
        with olefile.OleFileIO(io.BytesIO(body)) as streams:
            return bytes(streams.openstream("Workbook" if streams.exists("Workbook") else "Book").read())
    except DAMAGE as error:
        raise broken() from error


def _parts(book: xlrd.Book) -> Iterator[tuple[str, str]]:
    entries, relations = "", [("styles", "styles.xml")]
    for number, sheet in enumerate(book.sheets(), 1):
        state = "hidden" if sheet.visibility else "visible"
        name = quoteattr(sheet.name)
        entries += f'<sheet name={name} sheetId="{number}" state="{state}" r:id="r{number}"/>'
        relations.append(("worksheet", f"worksheets/sheet{number}.xml"))
        yield f"xl/worksheets/sheet{number}.xml", _sheet(book, sheet)
    codes = "".join(
        f'<numFmt numFmtId="{key}" formatCode={quoteattr(known.format_str)}/>'
        for key, known in book.format_map.items()
        if known.format_str and key not in _LOCAL_FORMATS
    )
    styles = "".join(f'<xf numFmtId="{style.format_key}"/>' for style in book.xf_list)
    properties = f'<workbookPr date1904="{book.datemode}"/>'
    yield "xl/styles.xml", _root("styleSheet", f"<numFmts>{codes}</numFmts><cellXfs>{styles}</cellXfs>")
    yield "xl/workbook.xml", _root("workbook", f"{properties}<sheets>{entries}</sheets>")
    yield "xl/_rels/workbook.xml.rels", _relations(relations)
    yield "_rels/.rels", _relations([("officeDocument", "xl/workbook.xml")])


def _sheet(book: xlrd.Book, sheet: xlrd.sheet.Sheet) -> str:
    """Return a sheet with at most two empty rows together. anydoc spends time on every empty cell."""
    used = [row for row in range(sheet.nrows) if any(value != "" for value in sheet.row_values(row))]
    place = partial(bisect_left, sorted({row + below for row in used for below in range(3)}))
    rows = "".join(
        f'<row r="{place(row) + 1}">{"".join(_cells(book, sheet, row, place(row)))}</row>' for row in used
    )
    merged = "".join(
        f'<mergeCell ref="{xlrd.cellname(place(top), left)}:{xlrd.cellname(place(bottom) - 1, right - 1)}"/>'
        for top, bottom, left, right in sheet.merged_cells
        if place(top) < place(bottom)
    )
    return _root("worksheet", f"<sheetData>{rows}</sheetData><mergeCells>{merged}</mergeCells>")


def _cells(book: xlrd.Book, sheet: xlrd.sheet.Sheet, row: int, new_row: int) -> Iterator[str]:
    for column, cell in enumerate(sheet.row(row)):
        start = f'<c r="{xlrd.cellname(new_row, column)}" s="{cell.xf_index}"'
        if cell.ctype == xlrd.XL_CELL_TEXT:
            later_runs = sheet.rich_text_runlist_map.get((row, column), ())
            runs = [(0, book.xf_list[cell.xf_index].font_index), *later_runs, (None, None)]
            text = "".join(
                marks.written(cell.value[first:end], _style(book.font_list[font]))
                for (first, font), (end, _) in pairwise(runs)
            )
            yield f'{start} t="inlineStr"><is><t>{escape(text)}</t></is></c>'
        elif cell.ctype == xlrd.XL_CELL_ERROR:
            yield f'{start} t="e"><v>{xlrd.error_text_from_code[cell.value]}</v></c>'
        elif cell.ctype == xlrd.XL_CELL_BOOLEAN:
            yield f'{start} t="b"><v>{cell.value}</v></c>'
        elif cell.value != "":
            yield f"{start}><v>{cell.value}</v></c>"


def _style(font: xlrd.formatting.Font) -> marks.Style:
    height = marks.of_height(_HEIGHTS.get(font.escapement, 0))
    return marks.of_font(font.name) | height | {marks.STRUCK: bool(font.struck_out)}


def _root(tag: str, content: str) -> str:
    return f"<{tag} {_NAMESPACES}>{content}</{tag}>"


def _relations(targets: list[tuple[str, str]]) -> str:
    entries = "".join(
        f'<Relationship Id="r{number}" Type="{_RELATIONS}/{kind}" Target="{target}"/>'
        for number, (kind, target) in enumerate(targets)
    )
    return f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">{entries}</Relationships>'
