"""Reads a page's characters from PDFium, and joins them into words and spans."""

import ctypes
import math
import re
import sys
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import groupby
from statistics import median
from typing import NamedTuple

import pypdfium2
from pypdfium2 import raw

from webporter.extract.pdf import fonts
from webporter.extract.pdf.spans import RIGHT_TO_LEFT, SCRIPT_SCALE, Span, Word, group, script, turned
from webporter.text import visible

_Box = tuple[float, float, float, float]  # Left, top, right and bottom, with y growing upwards as in PDF.

# PDFium gives U+0002 or U+FFFE in place of a hyphen and the line break after it.
_WORD = re.compile(r"[^\s\x02\ufffe]+[\x02\ufffe]?")
# Where the direction changes, PDFium may join words that stand far apart.
_WORD_OF_ONE_DIRECTION = re.compile(
    rf"[^\w\s]{{0,3}}[{RIGHT_TO_LEFT}](?:[{RIGHT_TO_LEFT}]|[^\w\s])*|[^\s{RIGHT_TO_LEFT}]+"
)
_RIGHT_TO_LEFT = re.compile(f"[{RIGHT_TO_LEFT}]")
_NARROW_LETTER = re.compile("[ilI]")
_ALEF_LAM = re.compile("[\u0622\u0623\u0625\u0627]\u0644")
_INNER_DIGIT = re.compile(r"\d(?:[^\W\d]|\W+$)")  # It may be raised, though the word's two ends are not.
_WIDE_GAP = 0.9  # In ems: more than a space, and less than a gutter or two monospaced spaces.
_THIN_SPACE, _KERN = 0.15, 0.03  # In ems. A wider gap is a space; the second applies where the file has one.
_REPLACEMENTS = str.maketrans(
    {"\x02": "-", "\ufffe": "-", "ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl"}
    | {"\xad": ""}
    | dict.fromkeys("\uf0a7\uf0b7", "•")  # Word draws its bullets with symbol fonts.
)
# TeX draws an accent as a character of its own. These are the combining marks that they stand for.
_ACCENTS = {
    "`": "\u0300", "´": "\u0301", "ˆ": "\u0302", "˜": "\u0303", "¯": "\u0304", "˘": "\u0306", "˙": "\u0307",
    "¨": "\u0308", "˚": "\u030a", "˝": "\u030b", "ˇ": "\u030c", "¸": "\u0327", "˛": "\u0328",
}  # fmt: skip
_ACCENT = re.compile(f"[{''.join(_ACCENTS)}]")
_ACCENT_REACH = 120  # In characters. PDFium may put an accent as far from its letter as the end of the line.
# A ligature that the font does not name arrives as a control character, beside the rest of its word.
_UNNAMED = r"(?:[\x0b\x0c\x0e\x0f\x1b-\x1f]|\r(?!\n))"
_UNNAMED_LIGATURE = re.compile(rf"{_UNNAMED}(?:(?=[a-z]{{2}})|(?<=[a-z].)(?=[a-z])|(?<=[a-z]{{2}}.| o.))")
_TEX_LIGATURES = dict(zip("\x0b\x0c\r\x0e\x0f\x1b\x1c\x1d\x1e\x1f", "ﬀﬁﬂﬃﬄ" * 2, strict=True))
_SMALLEST_SIZE = 1.5  # In points. A bitmap font gives a size below this, whatever its real one.


class _Style(NamedTuple):
    turns: int
    size: float
    baseline: float


class _Piece(NamedTuple):
    """A word, or as much of one as is in a single size and on a single baseline."""

    start: int
    end: int
    box: _Box
    style: _Style

    @property
    def width(self) -> float:
        """In ems."""
        return (self.box[2] - self.box[0]) / self.style.size


class SpanReader:
    """Reads one page. Calls into PDFium are slow, so it measures only the two ends of most words."""

    def __init__(self, page: pypdfium2.PdfTextPage, trust_spaces: bool) -> None:
        """Without `trust_spaces`, gaps decide where words end, which is twice as slow."""
        self._trust_spaces = trust_spaces
        self._page = page.raw
        self._box, self._matrix = raw.FS_RECTF(), raw.FS_MATRIX()
        self._edges = memoryview(self._box).cast("B").cast("f")
        self._font_name = ctypes.create_string_buffer(256)
        self._flags = ctypes.c_int()
        self._x, self._y = ctypes.c_double(), ctypes.c_double()
        self._monospaced_fonts: set[bytes] = set()  # Those that only their widths show to be so.
        self._text = self._as_drawn(self._with_accents_on_letters(_text(page)))
        self._has_both_directions = bool(_RIGHT_TO_LEFT.search(self._text))

    def spans(self) -> list[Span]:
        runs = group(self._pieces(), _adjoins)
        self._monospaced_fonts = {name for run in runs if (name := self._evenly_wide_font(run))}
        return [span for span in map(self._span, runs) if span]

    def _evenly_wide_font(self, run: Sequence[_Piece]) -> bytes | None:
        """Return the name of a run's font, if the widths of its words and of an "i" show it is monospaced."""
        if len(run) < 4 or not fonts.has_one_pitch((self._text[p.start : p.end], p.width) for p in run):
            return None
        for piece in run:
            if narrow := _NARROW_LETTER.search(self._text, piece.start, piece.end):
                left, _, right, _ = self._measure(narrow.start(), piece.style.turns)
                is_wide = right - left > 0.45 * piece.style.size
                return self._font(narrow.start()).name if is_wide else None
        return None

    def _with_accents_on_letters(self, text: str) -> str:
        """Put each accent on the letter that it is drawn over, and leave a line break in its place."""
        if not _ACCENT.search(text):
            return text
        characters = list(text)
        for accent in _ACCENT.finditer(text):
            if (index := self._letter_under(accent.start(), text)) is not None:
                letter = characters[index].replace("\u0131", "i")  # An accented i is drawn without its dot.
                if len(accented := unicodedata.normalize("NFC", letter + _ACCENTS[accent[0]])) == 1:
                    characters[index], characters[accent.start()] = accented, "\n"
        return "".join(characters)

    def _letter_under(self, accent: int, text: str) -> int | None:
        left, top, right, bottom = self._measure(accent)
        x, y = (left + right) / 2, (top + bottom) / 2
        for step in range(1, 3 if text[accent] == "`" else _ACCENT_REACH):  # Most backticks are not accents.
            for index in accent + step, accent - step:
                if 0 <= index < len(text) and text[index].isalpha() and text[index] not in _ACCENTS:
                    left, top, right, bottom = self._measure(index)
                    if left < x < right and bottom < y < top:
                        return index
        return None

    def _as_drawn(self, text: str) -> str:
        """Correct the characters that PDFium reports differently from how they look."""

        def hyphen(soft: re.Match[str]) -> str:
            """Some fonts call every hyphen a soft one. A true soft hyphen takes no room within a line."""
            left, _, right, _ = self._measure(soft.start())
            return "-" if right - left > 0.5 else soft[0]

        def ligature(code: re.Match[str]) -> str:
            """Only TeX's bitmap fonts, which have no names, are known to keep ligatures at these codes."""
            return "\ufffd" if self._font(code.start()).name else _TEX_LIGATURES[code[0]]

        def in_order(pair: re.Match[str]) -> str:
            """PDFium reverses two Arabic letters that are drawn as one shape."""
            is_one_shape = self._measure(pair.start()) == self._measure(pair.start() + 1)
            return pair[0][::-1] if is_one_shape else pair[0]

        return _ALEF_LAM.sub(in_order, _UNNAMED_LIGATURE.sub(ligature, re.sub("\xad", hyphen, text)))

    def _pieces(self) -> Iterator[_Piece]:
        style, top, bottom = _Style(0, 1, 0), math.inf, math.inf
        pattern = _WORD_OF_ONE_DIRECTION if self._has_both_directions else _WORD
        for word in pattern.finditer(self._text):
            start, end = word.span()
            first = self._measure(start, style.turns)
            if first[1] != top or first[3] != bottom:  # Otherwise it is in the last word's style.
                style = self._style(start)
                _, top, _, bottom = first = self._measure(start, style.turns)
            last = self._measure(end - 1, style.turns) if end - start > 1 else first
            is_even = (last[1] == top and last[3] == bottom) or self._style(end - 1) == style
            # A file may also step from one cell of a table to the next by the spacing of a word's letters.
            is_stretched = last[2] - first[0] > (0.6 * (end - start) + 0.8) * style.size and word[0].isascii()
            if is_even and self._trust_spaces and not (is_stretched or _INNER_DIGIT.search(word[0])):
                left, right = (first[0], last[2]) if first[0] <= last[0] else (last[0], first[2])
                yield _Piece(start, end, (left, top, right, bottom), style)
            else:
                yield from self._pieces_of_word(start, end, style)

    def _pieces_of_word(self, start: int, end: int, style: _Style) -> Iterator[_Piece]:
        """Measure each character, and cut the word where its style changes or a gap shows a space."""
        left, top, right, bottom = self._measure(start, style.turns)
        widest_gap = (_WIDE_GAP if self._trust_spaces else _THIN_SPACE) * style.size
        for index in range(start + 1, end):
            box = self._measure(index, style.turns)
            following = style if box[1] == top and box[3] == bottom else self._style(index)
            if following != style or box[0] - right > widest_gap:
                yield _Piece(start, index, (left, top, right, bottom), style)
                start, style, (left, top, right, bottom) = index, following, box
            else:
                left, right = min(left, box[0]), max(right, box[2])
        yield _Piece(start, end, (left, top, right, bottom), style)

    def _span(self, pieces: list[_Piece]) -> Span | None:
        main, draw_order = pieces[0].style, pieces[0].start
        if any(piece.style != main for piece in pieces):
            main = _main_style(pieces)
            if not self._has_both_directions and any(_shift(piece.style, main) for piece in pieces):
                pieces.sort(key=lambda piece: piece.box[0])  # An exponent may be drawn before its base.
        if not (words := self._words(pieces, main)):
            return None
        texts, lefts, rights = zip(*words, strict=True)
        text, (turns, size, baseline) = " ".join(texts), main
        span = Span(text, min(lefts), max(rights), baseline, size, 0, turns, draw_order, words)
        first, is_numbered = self._font(pieces[0].start), len(words) > 1 and text.lstrip("^_")[:1].isdigit()
        if first.is_bold or first.is_italic or self._is_monospaced(first, pieces[0]) or is_numbered:
            return self._with_fonts(span, pieces, main)
        return span

    def _words(self, pieces: Sequence[_Piece], main: _Style) -> list[Word]:
        plain = [
            Word(self._text[start:end], box[0], box[2]) for start, end, box, style in pieces if style == main
        ]
        text = self._text[pieces[0].start : pieces[-1].end]
        is_plain = self._trust_spaces and len(plain) == len(pieces)
        if is_plain and " ".join([word.text for word in plain]) == text == _clean(text):
            return plain  # This is the usual case, and much faster.
        words: list[Word] = []
        for parts in group(pieces, self._continues_word):
            start, end, (left, _, right, _), style = parts[0]
            if len(parts) == 1 and style == main:
                text = _clean(self._text[start:end])
            else:
                text = self._with_scripts(parts, main)
                left, right = min(part.box[0] for part in parts), max(part.box[2] for part in parts)
            if text:
                words.append(Word(text, left, right))
        return words

    def _continues_word(self, word: Sequence[_Piece], piece: _Piece) -> bool:
        last = word[-1]
        between = self._text[last.end : piece.start]
        if between == " " and self._trust_spaces and last.style == piece.style:
            return False
        ends = self._text[last.end - 1] + self._text[piece.start]
        if self._has_both_directions and ends.isalpha() and len(_RIGHT_TO_LEFT.findall(ends)) == 1:
            return False
        gap = _gap(last, piece)
        if between and abs(last.style.size - piece.style.size) < 0.5:
            if between == " ":
                return not self._trust_spaces and abs(gap) <= _KERN
            if abs(last.style.baseline - piece.style.baseline) > 0.2 * piece.style.size:
                return False
        return gap <= _THIN_SPACE  # PDFium adds a line break or a space wherever the baseline moves.

    def _with_scripts(self, word: Sequence[_Piece], main: _Style) -> str:
        """Return a word's text, with its superscripts and subscripts marked."""
        text, ends_in_script = "", False
        for sign, pieces in groupby(word, lambda piece: _shift(piece.style, main)):
            if not (part := _clean("".join(self._text[piece.start : piece.end] for piece in pieces))):
                continue
            if ends_in_script and not sign and part[0].isalnum():
                text += " "  # Otherwise it would read as more of the exponent.
            text += script(sign, part) if sign else part
            ends_in_script = bool(sign) and text[-1].isascii() and text[-1].isalnum()
        return text

    def _with_fonts(self, span: Span, pieces: Sequence[_Piece], main: _Style) -> Span:
        """Look up the font of every word, which is only worth while in what may be code or a heading."""
        found = [(piece, self._font(piece.start)) for piece in pieces if not _shift(piece.style, main)]
        monospaced = sum(p.end - p.start + 1 for p, font in found if self._is_monospaced(font, p))
        # A heading may hold a name in a monospaced font that has no bold form.
        styled = [font for piece, font in found if font.is_bold or not self._is_monospaced(font, piece)]
        labels = [self._text[piece.end - 1] for piece, font in found if font.is_bold]
        is_labelled_code = labels[-1:] == [":"] and len(labels) < len(found)  # As in "Example: ls -l".
        return span._replace(
            monospaced=min(max(0, monospaced - 1), len(span.text)),
            is_bold=bool(styled) and all(font.is_bold for font in styled) and not is_labelled_code,
            is_italic=bool(styled) and all(font.is_italic for font in styled),
            is_letter_spaced=self._is_letter_spaced(pieces),
        )

    def _is_monospaced(self, font: fonts.Font, piece: _Piece) -> bool:
        # The flag counts only for ASCII, because Chinese and Japanese prose has a fixed pitch too.
        is_flagged = font.has_fixed_pitch and self._text[piece.start : piece.end].isascii()
        return is_flagged or font.is_monospaced or font.name in self._monospaced_fonts

    def _is_letter_spaced(self, pieces: Sequence[_Piece]) -> bool:
        start, end, _, style = max(pieces, key=lambda piece: piece.end - piece.start)
        if end - start < 2:
            return False
        gap = self._measure(start + 1, style.turns)[0] - self._measure(start, style.turns)[2]
        return gap > _KERN * style.size

    def _measure(self, index: int, turns: int = 0) -> _Box:
        """Return a character's box, on a page turned so that the text is upright."""
        raw.FPDFText_GetLooseCharBox(self._page, index, self._box)
        left, top, right, bottom = self._edges
        while turns:
            left, top, right, bottom, turns = bottom, -left, top, -right, turns - 1
        return left, top, right, bottom

    def _style(self, index: int) -> _Style:
        matrix, x, y = self._matrix, self._x, self._y
        raw.FPDFText_GetMatrix(self._page, index, matrix)
        raw.FPDFText_GetCharOrigin(self._page, index, x, y)
        size = abs(raw.FPDFText_GetFontSize(self._page, index)) * math.hypot(matrix.c, matrix.d)
        turns = round(math.atan2(matrix.b, matrix.a) / (math.pi / 2)) % 4
        size = size if size > _SMALLEST_SIZE else self._estimated_size
        return _Style(turns, size, turned(x.value, y.value, turns)[1])

    @cached_property
    def _estimated_size(self) -> float:
        """The size of the page's type, to judge by the width of an average letter."""
        boxes = [self._measure(word.start() + 1) for word in re.finditer(r"\S\S", self._text[:2000])]
        return max(_SMALLEST_SIZE, 2.2 * median([right - left for left, _, right, _ in boxes] or [0]))

    def _font(self, index: int) -> fonts.Font:
        self._font_name.value = b""
        raw.FPDFText_GetFontInfo(self._page, index, self._font_name, len(self._font_name), self._flags)
        return fonts.classify(self._font_name.value, self._flags.value)


def _text(page: pypdfium2.PdfTextPage) -> str:
    """Return the page's text, with exactly one character for each of PDFium's character indexes."""
    text: str = page.get_text_range()
    if len(text) == page.count_chars():
        return text
    codes = (raw.FPDFText_GetUnicode(page, index) for index in range(page.count_chars()))
    return "".join(chr(code) if code <= sys.maxunicode else "\ufffd" for code in codes)


def _gap(piece: _Piece, other: _Piece) -> float:
    """Return the space between two pieces in ems, whichever is on the left."""
    space = max(other.box[0] - piece.box[2], piece.box[0] - other.box[2])
    return space / max(piece.style.size, other.style.size)


def _adjoins(span: Sequence[_Piece], piece: _Piece) -> bool:
    """Return whether a piece is on the same line as the end of a span, with no wide gap between them."""
    last = span[-1]
    if piece.style is last.style and 0 <= piece.box[0] - last.box[2] < _WIDE_GAP * last.style.size:
        return True  # The usual case, which is worth a shortcut.
    size = max(last.style.size, piece.style.size)
    if _gap(last, piece) >= _WIDE_GAP:
        return False
    levels = last.style.baseline, span[0].style.baseline  # A subscript may come straight after a superscript.
    may_be_script = min(last.style.size, piece.style.size) < SCRIPT_SCALE * max(size, span[0].style.size)
    reach = 0.6 if may_be_script or last.end == piece.start else 0.3
    is_level = any(abs(piece.style.baseline - baseline) < reach * size for baseline in levels)
    return is_level and piece.style.turns == last.style.turns


def _main_style(pieces: Sequence[_Piece]) -> _Style:
    """Return the style of most of the text, or the larger one that this text is an exponent or index of."""
    lengths: Counter[_Style] = Counter()
    for piece in pieces:
        lengths[piece.style] += piece.end - piece.start
    commonest = max(lengths, key=lambda style: lengths[style])
    # A drop capital or a large operator is no base for a line of text.
    bases = [
        style
        for style, length in lengths.items()
        if _shift(commonest, style) and style.size < 1.6 * commonest.size and lengths[commonest] < 12 * length
    ]
    return max(bases, key=lambda style: lengths[style], default=commonest)


def _shift(style: _Style, main: _Style) -> str:
    """Return "^" for a superscript, "_" for a subscript, and otherwise nothing."""
    if style.size > SCRIPT_SCALE * main.size:
        return ""
    rise = (main.baseline - style.baseline) / main.size
    return "^" if rise > 0.2 else "_" if rise < -0.08 else ""


def _clean(text: str) -> str:
    """Join surrogate pairs, spell out ligatures, and remove invisible characters."""
    if text.isascii() and text.isprintable():
        return text
    paired = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # PDFium counts in UTF-16.
    return visible(paired.translate(_REPLACEMENTS)).strip()
