"""Finds the headings on each page: where a bookmark's title is printed, and where the type stands out."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from webporter.extract.pdf.cells import CAPTION
from webporter.extract.pdf.file import Bookmark, PdfPage
from webporter.extract.pdf.lines import Line
from webporter.extract.pdf.spans import group

_MOST_LINES = 3
_LONGEST, _LONGEST_IN_BODY_SIZE = 200, 100  # In characters.
_LARGER = 1.12  # Type stands out by size alone if it is this many times the size of the body's.
_NUMBERING = re.compile(r"(chapter|appendix|part|section|第)?([a-z]?\d*|[ivx]+)章?")
_SECTION_NUMBER = re.compile(r"((?:\d{1,2}|[A-Z](?=\.))(?:\.\d{1,3})*)\.? +(?=\S)")
_NUMBER_WORD = re.compile(
    r"(?i:one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|[a-z]{3,5}teen)"
)
_CHAPTER_LABEL = re.compile(rf"(?i:chapter|appendix|part)( \w{{1,9}})?\.?|\d{{1,2}}|{_NUMBER_WORD.pattern}")
_TWO_LETTERS = re.compile(r"[^\W\d_]{2}")


class Heading(NamedTuple):
    """A heading that is printed as `lines[start:end]` of its page.

    That is empty for a bookmark whose title only opens a line, and `start` is -1 if it is not on the page.
    """

    title: str
    level: int
    start: int
    end: int
    is_in_outline: bool = True


class _Rank(NamedTuple):
    size: int
    depth: int  # How many parts the heading's number has: two for "3.1", and none if it has no number.

    def is_above(self, other: "_Rank") -> bool:
        return self.size > other.size or (self.size == other.size and self.depth > 1 and not other.depth)


def body_size(pages: Sequence[PdfPage]) -> float:
    """Return the size of the font that most of the prose is in."""
    lengths: Counter[float] = Counter()
    for line in (line for page in pages for line in page.lines):
        lengths[round(line.size, 1)] += 1 if line.is_code or line.table else len(line.text)
    return max(lengths, key=lengths.__getitem__, default=1)


def find(pages: Sequence[PdfPage], size: float) -> list[list[Heading]]:
    """Return each page's headings from top to bottom. Bookmarks, if any, are the whole outline."""
    printed = [list(_printed(page, size)) for page in pages]
    if not any(page.bookmarks for page in pages):
        return _ranked(pages, printed)
    found, level = [], 0
    for page, places in zip(pages, printed, strict=True):
        marked = _locate_bookmarks(page)
        taken = {index for h in marked for index in range(h.start, max(h.end, h.start + 1))}
        others = [Heading("", 0, p.start, p.stop, is_in_outline=False) for p in places if taken.isdisjoint(p)]
        headings = sorted(marked + others, key=lambda heading: heading.start)
        for number, heading in enumerate(headings):
            if heading.is_in_outline:
                level = heading.level
            else:
                headings[number] = heading._replace(level=level + 1)
        found.append(headings)
    return found


def text_of(lines: Sequence[Line]) -> str:
    return " ".join(word for line in lines for word in line.text.split())


def _printed(page: PdfPage, size: float) -> Iterator[range]:
    """Yield the runs of lines that look like headings."""
    lines = page.lines
    if len(prose := [line.size for line in lines if len(line.text) > 50 and not line.table]) > 5:
        size = max(size, sorted(prose)[len(prose) * 4 // 5])  # This page may be in larger type than the rest.
    runs = group(range(len(lines)), lambda run, index: _continues(lines[run[-1]], lines[index]))
    label = None
    for run in runs:
        start, end = run[0], run[-1] + 1
        above, below = lines[start - 1] if start else None, lines[end] if end < len(lines) else None
        if len(run) <= _MOST_LINES and lines[start].turns == lines[0].turns:
            is_prominent = lines[start].size >= _LARGER * size
            if is_prominent and _CHAPTER_LABEL.fullmatch(text_of(lines[start:end])):
                label = None if _NUMBER_WORD.fullmatch(lines[start].text) else start  # It joins the title.
                continue
            if _is_heading(lines[start:end], above, below, size):
                yield range(start if label is None else label, end)
        label = None


def _continues(above: Line, line: Line) -> bool:
    """Return whether two lines are in one paragraph, and in the same type."""
    is_alike = abs(above.size - line.size) < 0.3 and above.is_bold == line.is_bold
    is_alike = is_alike and (line.is_italic or not above.is_italic or above.room < 2 * above.size)
    is_numbered = line.is_bold and _SECTION_NUMBER.match(line.text)
    return is_alike and 0 < line.baseline - above.baseline < 1.55 * line.size and not is_numbered


def _is_heading(lines: Sequence[Line], above: Line | None, below: Line | None, size: float) -> bool:
    first, text = lines[0], text_of(lines)
    number = _SECTION_NUMBER.match(first.text)
    title = first.text[number.end() :] if number else first.text
    if any(line.table or line.has_leader for line in lines) or "  " in title or not _reads_as_title(text):
        return False
    if first.size >= _LARGER * size:
        is_sentence = len(text) > 60 and (text.endswith(".") or text.split()[0].islower())
        return not is_sentence and (first.is_bold or not first.is_code)
    is_prose = len(text) > _LONGEST_IN_BODY_SIZE or text.endswith((".", ":"))
    if is_prose or first.is_code or first.size < 0.93 * size or below is None:
        return False
    is_apart = above is None or not 0 <= first.baseline - above.baseline < 1.45 * size
    opens_text = below.baseline > first.baseline and (below.size > 0.8 * size or below.table)
    if not (is_apart and opens_text):
        return False
    if first.is_bold:
        return bool(number) or not text[0].islower()
    # In the body's own weight, it takes a short line that has a section's number, capitals or italics.
    is_short = len(lines) == 1 and first.room > 2 * size and title[0].isupper() and not text[-1].isdigit()
    is_marked = (text.isupper() and title.replace(" ", "").isalpha()) or (first.is_italic and text.istitle())
    opens_prose = len(below.text) > 40 and not (below.is_code or below.table)
    return is_short and ((number is not None and "." in number[1]) or (is_marked and opens_prose))


def _reads_as_title(text: str) -> bool:
    is_fragment = text.endswith((",", ";")) or text[0] in "•▪◦" or " = " in text
    if is_fragment or len(text) > _LONGEST or CAPTION.match(text):
        return False
    return bool(_TWO_LETTERS.search(text))


def _ranked(pages: Sequence[PdfPage], printed: Sequence[Sequence[range]]) -> list[list[Heading]]:
    """Give each heading a level, by the headings before it that it stands under."""
    found: list[list[Heading]] = []
    parents: list[_Rank] = []
    ranks = _ranks(pages, printed)
    for page, places in zip(pages, printed, strict=True):
        found.append([])
        for place in places:
            title, rank = text_of(page.lines[place.start : place.stop]), next(ranks)
            if rank.depth > 1 and any(0 < parent.depth < rank.depth for parent in parents):
                while not 0 < parents[-1].depth < rank.depth:  # Numbers are surer than sizes.
                    parents.pop()
            else:
                while parents and not parents[-1].is_above(rank):
                    parents.pop()
            parents.append(rank)
            found[-1].append(Heading(title, len(parents), place.start, place.stop))
    return found


def _ranks(pages: Sequence[PdfPage], printed: Sequence[Sequence[range]]) -> Iterator[_Rank]:
    """Return each heading's rank. What is between sections 2.4 and 2.5 is part of 2.4, however large it is.

    Otherwise a large label in a figure would end the section that the figure is in.
    """
    runs = [page.lines[p.start : p.stop] for page, places in zip(pages, printed, strict=True) for p in places]
    numbers = [_number_parts(text_of(run)) for run in runs]
    sizes = [round(run[-1].size) for run in runs]
    for before, after in pairwise(index for index, number in enumerate(numbers) if number):
        if numbers[before][0] == numbers[after][0] and numbers[before] < numbers[after]:
            sizes[before + 1 : after] = (min(size, sizes[before] - 1) for size in sizes[before + 1 : after])
    return map(_Rank, sizes, map(len, numbers))


def _number_parts(title: str) -> list[str]:
    """Return the parts of a title's section number, padded so that they sort as numbers."""
    number = _SECTION_NUMBER.match(title)
    return [part.zfill(3) for part in number[1].split(".")] if number else []


def _locate_bookmarks(page: PdfPage) -> list[Heading]:
    lines = ["" if line.table else _normalize(line.text) for line in page.lines] if page.bookmarks else []

    def plausibility(heading: Heading) -> tuple[bool, int, bool]:
        # A running header repeats the title, but it is on the first line and in a font that is no larger.
        return heading.end > heading.start, round(page.lines[heading.start].size), heading.start > 0

    headings = []
    for bookmark in page.bookmarks:
        if heading := max(_possible_headings(bookmark, lines), key=plausibility, default=None):
            for used in range(heading.start, max(heading.end, heading.start + 1)):
                lines[used] = ""  # No other bookmark may match this line.
        headings.append(heading or Heading(*bookmark, -1, -1))
    return headings


def _possible_headings(bookmark: Bookmark, lines: Sequence[str]) -> Iterator[Heading]:
    """Yield the places where normalized lines are the bookmark's title, perhaps numbered, or open with it."""
    if not (title := _normalize(bookmark.title)):
        return
    for start, line in enumerate(lines):
        text = ""
        for end, part in enumerate(lines[start : start + _MOST_LINES], start + 1):
            if not part:
                break
            if (text := text + part).endswith(title) and _NUMBERING.fullmatch(text.removesuffix(title)):
                yield Heading(*bookmark, start, end)
                break
        if line.lstrip("0123456789").startswith(title) or line.startswith(title):
            yield Heading(*bookmark, start, start)


def _normalize(text: str) -> str:
    """Remove case, spacing and punctuation, in which a bookmark often differs from its heading."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", text).casefold())
