"""Corrects the text of a Word file from before 2007 in place. [MS-DOC] describes the structures.

Nothing can be inserted into such a file, but a character can be replaced. Text that is deleted or hidden
becomes optional hyphens, which are not shown, and a symbol becomes the character that its font draws.
"""

import io
import re
import struct
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from operator import itemgetter

import olefile

from webporter.extract.office import marks
from webporter.extract.office.prepared import DAMAGE, Prepared

# The places in the file's header that point into its table stream.
_CHARACTER_PAGES, _FONT_NAMES, _PIECES = 0xFA, 0x112, 0x1A2
_WORD_97, _ENCRYPTED, _SECOND_TABLE = 0xC1, 0x100, 0x200
_DELETED, _INSERTED, _HIDDEN, _FONT, _SYMBOL = 0x0800, 0x0801, 0x083C, 0x4A4F, 0x6A09
# By the top three bits of a property. None means that it varies.
_OPERAND_BYTES = (1, 1, 2, 4, 2, 2, None, 3)
_IS_ON = (b"\x01", b"\x81")
_PAGE_BYTES, _FONT_NAME_AT = 512, 40
_IS_ONE_BYTE = 1 << 30
_STRUCTURE = "\x07\x0c\x13\x14\x15"  # The ends of cells and sections, and the parts of fields.
_OPTIONAL_HYPHEN = "\x1f"


def prepare(body: bytes) -> Prepared:
    """Return the file with its text corrected, or as it is if its structures are not the expected ones."""
    file = Prepared("doc", body)
    with (
        suppress(*DAMAGE),
        olefile.OleFileIO(copy := io.BytesIO(body)) as streams,
    ):
        main = bytearray(streams.openstream("WordDocument").read())
        version, flags = struct.unpack_from("<2xH6xH", main)
        if version >= _WORD_97 and not flags & _ENCRYPTED:
            _correct(file, main, streams.openstream("1Table" if flags & _SECOND_TABLE else "0Table").read())
            streams.write_stream("WordDocument", bytes(main))
            file.body = copy.getvalue()
    return file


def _correct(file: Prepared, main: bytearray, table: bytes) -> None:
    def structure(place: int) -> bytes:
        start, size = struct.unpack_from("<II", main, place)
        return table[start : start + size]

    fonts, pieces = list(_fonts(structure(_FONT_NAMES))), sorted(_pieces(structure(_PIECES)))
    code = []  # The text, with a null for each word in another font.
    for start, end, properties in sorted(_runs(main, structure(_CHARACTER_PAGES)), key=itemgetter(0)):
        if properties.get(_DELETED) in _IS_ON or properties.get(_INSERTED) in _IS_ON:
            file.note_tracked_changes()
        first_piece = max(0, bisect_right(pieces, (start,)) - 1)
        for first, last, encoding in pieces[first_piece : bisect_right(pieces, (end,))]:
            place = slice(max(start, first), min(end, last))
            text = main[place].decode(encoding, "replace")
            if (corrected := _corrected(text, properties, fonts)) != text:
                main[place] = corrected.encode(encoding, "replace")
            is_code = marks.CODE in _font(properties, fonts)
            code.append(corrected if is_code else re.sub(r"[!-\uffff]+", "\0", corrected))
    paragraphs = re.split("[\r\a]", "".join(code).replace("\v", "\n").replace(_OPTIONAL_HYPHEN, ""))
    file.code = [text for text in paragraphs if text.strip() and "\0" not in text]


def _corrected(text: str, properties: dict[int, bytes], fonts: list[str]) -> str:
    if properties.get(_DELETED) in _IS_ON or properties.get(_HIDDEN) in _IS_ON:
        # A character above U+FFFF takes two places in UTF-16.
        blanks = (one if one in _STRUCTURE else _OPTIONAL_HYPHEN * (1 + (one > "\uffff")) for one in text)
        return "".join(blanks)
    if symbol := properties.get(_SYMBOL):
        font, code = struct.unpack("<HH", symbol)
        return marks.as_drawn(chr(code) * len(text), fonts[font])
    return marks.as_drawn(text, _font(properties, fonts))


def _font(properties: dict[int, bytes], fonts: list[str]) -> str:
    return fonts[int.from_bytes(properties[_FONT], "little")] if _FONT in properties else ""


def _fonts(names: bytes) -> Iterator[str]:
    """Yield the marks of each font."""
    position = 4
    while position < len(names):
        entry = names[position : position + 1 + names[position]]
        name = entry[_FONT_NAME_AT:].decode("utf-16-le", "replace").partition("\0")[0]
        yield marks.names(marks.of_font(name))
        position += len(entry)


def _pieces(clx: bytes) -> Iterator[tuple[int, int, str]]:
    """Yield where each piece of the text starts and ends in the main stream, and its encoding."""
    while clx[0] == 1:  # Formatting comes before the table.
        clx = clx[3 + int.from_bytes(clx[1:3], "little") :]
    count = (len(clx) - 9) // 12
    for index, (first, end) in enumerate(pairwise(struct.unpack_from(f"<{count + 1}I", clx, 5))):
        [place] = struct.unpack_from("<I", clx, 11 + 4 * count + 8 * index)
        if place & _IS_ONE_BYTE:
            yield (start := (place - _IS_ONE_BYTE) // 2), start + end - first, "cp1252"
        else:
            yield place, place + 2 * (end - first), "utf-16-le"


def _runs(main: bytearray, index: bytes) -> Iterator[tuple[int, int, dict[int, bytes]]]:
    """Yield where each run starts and ends, and the properties that it does not inherit."""
    count = (len(index) - 4) // 8
    for number in set(struct.unpack_from(f"<{count}I", index, 4 * count + 4)):
        page = bytes(main[number * _PAGE_BYTES : (number + 1) * _PAGE_BYTES])
        edges = struct.unpack_from(f"<{page[-1] + 1}I", page)
        for (start, end), half in zip(pairwise(edges), page[4 * len(edges) :], strict=False):
            yield start, end, dict(_properties(page[2 * half + 1 :][: page[2 * half]])) if half else {}


def _properties(group: bytes) -> Iterator[tuple[int, bytes]]:
    while len(group) > 2:
        code = int.from_bytes(group[:2], "little")
        end = 2 + (_OPERAND_BYTES[code >> 13] or 1 + group[2])
        yield code, group[2:end]
        group = group[end:]
