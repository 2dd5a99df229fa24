"""Marks the text of an RTF file, and removes what is hidden or deleted, before anydoc parses it."""

import re
from collections.abc import Iterator

from webporter.extract.office import marks
from webporter.extract.office.marks import CODE, END, HIDDEN, TAB, Style
from webporter.extract.office.prepared import Prepared, broken

_TOKEN = re.compile(
    rb"(?P<text>(?:[^\\{}\r\n]|\\'\w\w|\\[\\{}~_-]"
    rb"|\\(?:u-?\d+|tab|e[nm]dash|[lr](?:dbl)?quote)(?![a-z]) ?)++)"
    rb"|\\(?P<word>[a-zA-Z]+)(?P<number>-?\d{1,9})? ?|\\.|.",
    re.DOTALL,
)
_FONT = re.compile(rb"\\f(\d{1,9})(?=\\f[a-z]| (?:Symbol|Courier))((?:[^{};]|\{[^{}]*\}){1,200});")
_NOT_A_FONTS_NAME = re.compile(rb"\{[^{}]*\}|\\[a-z]+-?\d*")
_SYMBOL_FIELD = re.compile(
    rb'\{\\field\{\\\*\\fldinst SYMBOL (\d{1,3}) \\\\f "(\w+)"[^{}]*\}\{\\fldrslt[\\\w]*\}\}'
)
_HEADING_STYLE = re.compile(rb" [Hh]eading ([1-9]);\}")  # LibreOffice may give such a style no level.
_TAB = re.compile(rb"\\tab\b ?|\t")
_CHANGE = re.compile(rb"\\(deleted|revised)\b")

_DATA, _DELETED = "data", "deleted"  # More keys of a style.
# The groups that hold settings, pictures or labels, and the groups inside them that hold text again.
_DATA_GROUPS = {b"fonttbl", b"colortbl", b"stylesheet", b"info", b"pict", b"listtext", b"pntext", b"fldinst"}
_TEXT_GROUPS = {b"shptxt", b"footnote"}


def prepare(body: bytes) -> Prepared:
    body = body.replace(rb"{\*\annotation", rb"{\footnote Comment: ")
    body = _SYMBOL_FIELD.sub(
        lambda field: _escaped(marks.marked(chr(int(field[1])), marks.of_font(field[2].decode()))), body
    )
    body = _HEADING_STYLE.sub(lambda name: rb"\outlinelevel%d%b" % (int(name[1]) - 1, name[0]), body)
    file = Prepared("rtf", b"".join(_rewritten(body)))
    if _CHANGE.search(body):
        file.note_tracked_changes()
    return file


def _rewritten(body: bytes) -> Iterator[bytes]:
    """Yield the file piece by piece. Formatting lasts until it is changed, or until its group ends."""
    fonts = {
        int(number): marks.of_font(_NOT_A_FONTS_NAME.sub(b"", name).decode("latin-1"))
        for number, name in reversed(_FONT.findall(body))  # The table of fonts comes first, and wins.
    }
    outer: list[Style] = []
    style: Style = {}
    position = 0
    while token := _TOKEN.match(body, position):
        piece, position = token[0], token.end()
        if token["text"] and not style.get(_DATA):
            piece = _marked(piece, style)
        elif token["word"] == b"bin":  # So many raw bytes follow.
            position += max(0, int(token["number"] or 0))
            piece = body[token.start() : position]
        elif token["word"]:
            style = _after(style, token["word"], int(token["number"] or 1), fonts)
        elif piece == rb"\*":
            style = style | {_DATA: True}
        elif piece == b"{":
            outer.append(style)
        elif piece == b"}":
            style = outer.pop()
        yield piece
        if not outer:
            return
    raise broken()


def _after(style: Style, word: bytes, number: int, fonts: dict[int, Style]) -> Style:
    """Return the style that a control word leaves."""
    match word:
        case b"plain":
            return {_DATA: style.get(_DATA, False)}
        case b"f":
            return style | fonts.get(number, marks.of_font(""))
        case b"super" | b"sub":
            return style | marks.of_height(number if word == b"super" else -number)
        case b"up" | b"dn" if number >= marks.SCRIPT_HALF_POINTS:
            return style | marks.of_height(1 if word == b"up" else -1)
        case b"nosupersub" | b"up" | b"dn" if word == b"nosupersub" or not number:
            return style | marks.of_height(0)
        case b"v" | b"deleted":
            return style | {HIDDEN if word == b"v" else _DELETED: bool(number)}
    return style | {_DATA: word in _DATA_GROUPS} if word in _DATA_GROUPS or word in _TEXT_GROUPS else style


def _marked(text: bytes, style: Style) -> bytes:
    if style.get(HIDDEN) or style.get(_DELETED):
        return b"{}"  # It still ends the control word before it.
    if not (start := marks.names(style)):
        return text
    if CODE in start:
        text = _TAB.sub(lambda _: _escaped(TAB), text)
    return _escaped(start) + text + _escaped(END)


def _escaped(text: str) -> bytes:
    codes = (code - 0x10000 if code > 0x7FFF else code for code in map(ord, text))
    return rb"{\uc0%b}" % b"".join(rb"\u%d " % code for code in codes)
