"""Writes the words that tesseract found as Markdown. Their positions give indentation, and a table's rows."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby, pairwise
from statistics import fmean, median
from typing import NamedTuple

from msgspec import Struct

from webporter.extract import markdown
from webporter.text import one_line

_CELL_GAP = 2.5  # Words that are this many heights apart are in different cells.
_MOST_WORDS_IN_CELL = 3
_FEWEST_SPLIT_CELLS = 4
_FEWEST_PITCHES = 6
_PITCH_TOLERANCE = 0.04
_EVEN_SHARE = 0.6  # In a monospaced font, at least this share of the pitches are within the tolerance.
_WIDEST_CODE = 300
_MOST_PIXELS = 1 << 31  # Tesseract counts in 32 bits, so a larger number is not a position.


class PageText(Struct, frozen=True):
    """A page as Markdown, and tesseract's mean confidence in its words, from 0 to 100."""

    markdown: str
    confidence: float = 0
    has_split_rows: bool = False  # Tesseract took a table's columns for columns of text.


class Word(NamedTuple):
    """A word that tesseract found. Its box is in pixels, and its confidence from 0 to 100."""

    paragraph: tuple[int, int]
    line: int
    left: int
    top: int
    width: int
    height: int
    confidence: float
    text: str


_Line = list[Word]


def lay_out(tsv: str) -> PageText:
    """Return the page that tesseract's TSV describes."""
    if not (paragraphs := parse(tsv)):
        return PageText("")
    lines = [line for paragraph in paragraphs for line in paragraph]
    words = [word for line in lines for word in line]
    height, confidence = median(word.height for word in words), fmean(word.confidence for word in words)
    rows = _rows(lines, height)
    if pitch := _pitch(lines):
        return PageText(markdown.fence(_listing(rows, pitch), ""), confidence)
    texts = ("\n".join(_with_cells(line, height) for line in paragraph) for paragraph in paragraphs)
    is_short = Counter(len(line) <= _MOST_WORDS_IN_CELL for row in rows if len(row) > 1 for line in row)
    has_split_rows = is_short[True] >= max(_FEWEST_SPLIT_CELLS, is_short[False])
    return PageText("\n\n".join(map(markdown.paragraph, texts)), confidence, has_split_rows)


def parse(tsv: str) -> list[list[list[Word]]]:
    """Return the paragraphs in tesseract's TSV. A paragraph has lines, and a line has words."""
    return [
        [list(line) for _, line in groupby(paragraph, lambda word: word.line)]
        for _, paragraph in groupby(_words(tsv), lambda word: word.paragraph)
    ]


def _words(tsv: str) -> Iterator[Word]:
    for record in tsv.split("\n"):
        with suppress(ValueError):  # The header, and the last line.
            _, _, block, paragraph, line, _, left, top, width, height, confidence, text = record.split("\t")
            box = int(left), int(top), int(width), int(height)
            if (text := one_line(text)) and max(map(abs, box)) < _MOST_PIXELS:
                yield Word((int(block), int(paragraph)), int(line), *box, float(confidence), text)


def _middle(line: _Line) -> float:
    return median(word.top + word.height / 2 for word in line)


def _rows(lines: Sequence[_Line], height: float) -> list[list[_Line]]:
    """Group the lines that are side by side, from top to bottom."""
    rows: list[list[_Line]] = []
    for line in sorted(lines, key=_middle):
        if not rows or _middle(line) - _middle(rows[-1][0]) > height / 2:
            rows.append([])
        rows[-1].append(line)
    return rows


def _pitch(lines: Sequence[_Line]) -> float | None:
    """Return the width of a character, if the page is upright and in a monospaced font."""
    pitches = [
        (following.left - word.left) / (len(word.text) + 1)
        for line in lines
        for word, following in pairwise(line)
        if len(word.text) > 2 and following.left - word.left - word.width < 2 * word.height
    ]
    if len(pitches) < _FEWEST_PITCHES or (pitch := median(pitches)) < 1:
        return None
    even = [one for one in pitches if abs(one / pitch - 1) <= _PITCH_TOLERANCE]
    return fmean(even) if even and len(even) >= _EVEN_SHARE * len(pitches) else None


def _listing(rows: Sequence[Sequence[_Line]], pitch: float) -> str:
    """Return monospaced text with its indentation, its alignment and its blank lines."""
    margin = min(line[0].left for row in rows for line in row)
    steps = [0, *(_middle(below[0]) - _middle(above[0]) for above, below in pairwise(rows))]
    usual_step, texts = median(steps[1:] or steps), []
    for row, step in zip(rows, steps, strict=True):
        text, end = "", 0
        for word in sorted((word for line in row for word in line), key=lambda word: word.left):
            column = min(round((word.left - margin) / pitch), _WIDEST_CODE)
            is_aligned = not text or word.left - end > 2.5 * pitch
            text = (text and text + " ").ljust(column if is_aligned else 0) + word.text
            end = word.left + word.width
        texts.append("\n" * (step > 1.5 * usual_step) + text)
    return "\n".join(texts)


def _with_cells(line: _Line, height: float) -> str:
    gaps = (following.left - word.left - word.width for word, following in pairwise(line))
    separators = ["", *(" | " if gap > _CELL_GAP * height else " " for gap in gaps)]
    return "".join(separator + word.text for separator, word in zip(separators, line, strict=True))
