"""Prepares an xlsx file, so that the libraries keep its hidden cells, date formats and rich text."""

import re
from xml.etree.ElementTree import Element, SubElement
from xml.sax.saxutils import escape

from webporter.extract.office import dates, marks
from webporter.extract.office.prepared import HIDDEN_LABEL, Parts, Prepared, child, editing, parse
from webporter.text import one_line

_DATE = "\ufdda"
_TAGGED_DATE = re.compile(rf"{_DATE}(\d+){_DATE}(-?)(\d+\.\d+)")
_FIRST_FREE_FORMAT = 5000

_HIDDEN_ROW = re.compile(rb'(<(?:row|col) [^<>]*?)\bhidden="\w+"')
_FORMULA_WITHOUT_VALUE = re.compile(rb'<c (r="\w+")[^<>]*><f>([^<]+)</f>(?:<v ?/>|<v></v>)?</c>')
_PRINTED_MARGINS = re.compile(rb"<(odd|even|first)(Header|Footer)>[^<]*</\1\2>")
_SHARED_TEXT_CELL = re.compile(rb'<c (r="\w+")(?: s="(\d{1,9})")? t="s"><v>(\d{1,9})</v></c>')
_TELLING_FONT = re.compile(rb'<vertAlign val="su|<strike(?! val="(0|false))|"(Symbol|Wingdings)"')
_DRAWN_TEXT = re.compile(rb"(?<=<a:t>)[^<]+")


def prepare(file: Prepared, parts: Parts) -> None:
    """Rewrite a workbook's parts in place."""
    with editing(parts, "xl/workbook.xml") as workbook:
        file.is_from_1904 = child(workbook, "workbookPr").get("date1904") in ("1", "true")
        for sheet in workbook.iter("sheet"):
            if sheet.attrib.pop("state", "visible") != "visible":
                sheet.set("name", sheet.get("name", "") + HIDDEN_LABEL)
    with editing(parts, "xl/styles.xml") as styles:
        file.date_formats = _tag_dates(styles)
    strings = parts.get("xl/sharedStrings.xml", b"")
    has_rich_text = _TELLING_FONT.search(strings + parts.get("xl/styles.xml", b""))
    rich_text = _RichText(styles, parse(strings)) if has_rich_text else None
    for name, part in parts.items():
        if name.startswith("xl/worksheets/") and name.endswith(".xml"):  # A sheet is too large for a tree.
            part = _PRINTED_MARGINS.sub(b"", _HIDDEN_ROW.sub(rb"\1", part) if b" hidden=" in part else part)
            part = _SHARED_TEXT_CELL.sub(rich_text.rewrite, part) if rich_text else part
            parts[name] = _FORMULA_WITHOUT_VALUE.sub(rb'<c \1 t="inlineStr"><is><t>=\2</t></is></c>', part)
        elif name.startswith("xl/drawings/"):  # office-oxide trims each run of a text box.
            parts[name] = _DRAWN_TEXT.sub(lambda text: text[0].replace(b" ", b"&#32;"), part)


def with_dates(text: str, file: Prepared) -> str:
    """Replace the tags that the prepared formats printed with the dates that they stand for."""
    codes = {str(index): code for index, code in enumerate(file.date_formats)}

    def written(tag: re.Match[str]) -> str:
        if tag[1] not in codes:
            return tag[0]
        date = dates.write(float(tag[3]), codes[tag[1]], file.is_from_1904)
        return tag[2] + one_line(date).replace("|", r"\|")

    return _TAGGED_DATE.sub(written, text)


def _tag_dates(styles: Element) -> list[str]:
    """Replace each date format with one that prints the format's index and the value. Return the old ones."""
    if not len(formats := child(styles, "numFmts")):
        styles[:] = [formats, *(one for one in styles if one is not formats)]
    codes = dates.BUILT_IN | {one.get("numFmtId", ""): one.get("formatCode", "") for one in formats}
    codes = {key: code for key, code in codes.items() if dates.is_date_format(code)}
    new_keys = {key: str(_FIRST_FREE_FORMAT + index) for index, key in enumerate(codes)}
    for index, key in enumerate(new_keys.values()):
        SubElement(formats, "numFmt", numFmtId=key, formatCode=f'"{_DATE}{index}{_DATE}"0.0000000000')
    for style in child(styles, "cellXfs"):
        if new_key := new_keys.get(style.get("numFmtId", "")):
            style.set("numFmtId", new_key)
    return list(codes.values())


class _RichText:
    """Spells out the texts whose font changes their meaning, such as those that are raised or struck out."""

    def __init__(self, styles: Element, strings: Element) -> None:
        fonts = {str(index): _style(font) for index, font in enumerate(child(styles, "fonts"))}
        font_ids = (style.get("fontId", "") for style in child(styles, "cellXfs"))
        self._styles = {index: fonts.get(font_id, {}) for index, font_id in enumerate(font_ids)}
        self._texts = dict(enumerate(strings))

    def rewrite(self, cell: re.Match[bytes]) -> bytes:
        shared, of_cell = self._texts.get(int(cell[3]), Element("")), self._styles.get(int(cell[2] or 0), {})
        runs = [
            (child(run, "t").text or "", _style(child(run, "rPr")) or of_cell)
            for run in (shared, *shared.iterfind("r"))
        ]
        if (text := "".join(marks.written(*run) for run in runs)) == "".join(plain for plain, _ in runs):
            return cell[0]
        return b'<c %b t="inlineStr"><is><t>%b</t></is></c>' % (cell[1], escape(text).encode())


def _style(font: Element) -> marks.Style:
    style: marks.Style = {}
    for setting in font:
        value = setting.get("val", "")
        if setting.tag in ("name", "rFont"):
            style |= marks.of_font(value)
        elif setting.tag == "vertAlign":
            style |= marks.of_height(marks.HEIGHTS.get(value, 0))
        elif setting.tag == "strike":
            style[marks.STRUCK] = value not in ("0", "false")
    return style
