"""Removes running headers, running footers and page numbers."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from webporter.extract.pdf.file import PdfPage
from webporter.extract.pdf.lines import Line
from webporter.extract.pdf.spans import group, turned

_MARGIN, _NARROW_MARGIN = 0.18, 0.125  # As shares of the page's height.
_MOST_ROWS = 3
_GAP = 1.7  # In ems. At least this far from the nearest baseline of the page's own text.
_LONGEST = 200
_NUMBER = r"(\d{1,4}|(?=[ivx])x{0,3}(ix|iv|v?i{0,3}))"
_PAGE_NUMBER = re.compile(rf"(?i)[-–— ]*(page )?(([a-z]|\d\d?)-)?{_NUMBER}( ?(/|of) ?\d+)?[-–— ]*")
_WHOLE_NUMBER = re.compile(rf"(?<![\w.,]){_NUMBER}(?![.,]?\w)")
_DOWNLOAD_STAMP = re.compile(r"(?i)(this content )?download(ed (from|by|on)| date)\b.*\d{4}")
_IMPRINT = re.compile(r"\b(19|20)\d\d\b|©|www\.|https?://")
_FOOTNOTE = re.compile(r"[\^*∗†‡]|\d{1,3}[.)]? ?[^\W\d].*\.$|(?i:source|note)s?:")


class _Candidate(NamedTuple):
    """A line at the top or the bottom of a page, set apart from the rest."""

    line: Line
    is_footer: bool
    depth: float  # Its distance from that edge of the page, as a share of the page's height.
    page: int

    @property
    def place(self) -> tuple[bool, int]:
        return self.is_footer, round(self.depth * 200)

    @property
    def wordings(self) -> set[str]:
        """Its text, and its text with each number in turn counted from the page's own.

        Only a page number then reads the same on other pages. A bold title, such as "Step 2", has none.
        """
        text = " ".join(self.line.text.split())
        if not any(map(str.isalpha, _WHOLE_NUMBER.sub("", text))):
            return set()  # It may be a closing brace, or a row of figures.
        found = {text}
        for number in _WHOLE_NUMBER.finditer(text) if self.line.has_gaps or not self.line.is_bold else ():
            offset = int(number[0]) - self.page if number[0].isdecimal() else "roman"
            found.add(re.sub(rf"\b{number[0]}\b", f"<{offset}>", text))
        return found


def without_running_text(pages: Sequence[PdfPage], body_size: float) -> list[PdfPage]:
    """Return the pages without the text that recurs in their margins, or that is plainly a page's label."""
    candidates = [list(_candidates(page, number, body_size)) for number, page in enumerate(pages)]
    # Where a page has nothing but such lines, they may be its text, so they are no evidence.
    with_body = [found for page, found in zip(pages, candidates, strict=True) if len(found) < len(page.lines)]
    wordings: Counter[tuple[str, tuple[bool, int]]] = Counter()  # The pages that have each, at each place.
    for found in with_body:
        wordings.update({(text, candidate.place) for candidate in found for text in candidate.wordings})

    def recurs(candidate: _Candidate) -> bool:
        is_footer, place = candidate.place
        near = [(is_footer, place + step) for step in (-1, 0, 1)]
        count = max((sum(wordings[text, at] for at in near) for text in candidate.wordings), default=0)
        return count >= (2 if candidate.depth < _NARROW_MARGIN else max(2, min(4, len(pages) // 2)))

    # A header that names the section changes too often to recur, but it stands where the others do.
    places = Counter(c.place for page in candidates for c in page)
    running = Counter(c.place for page in with_body for c in page if recurs(c) or _has_page_number(c.line))
    usual = {place for place, count in running.items() if count >= max(2, len(pages) / 4, places[place] / 2)}
    cleaned = []
    for page, found in zip(pages, candidates, strict=True):
        dropped = {id(c.line) for c in found if c.place in usual or recurs(c) or _is_label(c, len(pages))}
        sideways = (line for line in page.lines if line.turns != page.lines[0].turns)
        dropped.update(id(line) for line in sideways if _DOWNLOAD_STAMP.match(line.text))
        kept = [line for line in page.lines if id(line) not in dropped]
        cleaned.append(page._replace(lines=kept))
    return cleaned if any(page.lines for page in cleaned) else list(pages)


def _candidates(page: PdfPage, number: int, body_size: float) -> Iterator[_Candidate]:
    if not page.lines:
        return
    turns = page.lines[0].turns
    top, bottom = sorted(turned(*corner, turns)[1] for corner in (page.box[:2], page.box[2:]))
    upright = sorted((line for line in page.lines if line.turns == turns), key=lambda line: line.baseline)
    rows = group(upright, lambda row, line: line.baseline - row[0].baseline < 0.5 * line.size)
    for is_footer, edge, inwards in (False, top, rows), (True, bottom, rows[::-1]):
        pending: list[_Candidate] = []
        for row, following in pairwise(inwards[: _MOST_ROWS + 1]):
            depth = abs(row[0].baseline - edge) / max(1, bottom - top)
            if depth > _MARGIN or not all(_may_be_running(line, body_size) for line in row):
                break
            pending += [_Candidate(line, is_footer, depth, number) for line in row]
            gap = abs(following[0].baseline - row[0].baseline) / min(row[0].size, following[0].size)
            if gap > _GAP:
                yield from pending
                pending = []


def _may_be_running(line: Line, body_size: float) -> bool:
    is_small = line.size < 1.25 * body_size or bool(_PAGE_NUMBER.fullmatch(line.text))
    is_line_number = line.is_code and line.text.isdigit()
    is_content = is_line_number or line.table or len(line.text) > _LONGEST or _FOOTNOTE.match(line.text)
    return is_small and not is_content


def _has_page_number(line: Line) -> bool:
    parts = line.text.split("  ")
    return len(parts) <= 3 and not line.has_leader and any(map(_PAGE_NUMBER.fullmatch, parts))


def _is_label(candidate: _Candidate, pages: int) -> bool:
    """Return whether a line that does not recur is a header or a footer all the same."""
    line = candidate.line
    if line.is_code:
        return False
    if _DOWNLOAD_STAMP.match(line.text):
        return True
    if _PAGE_NUMBER.fullmatch(line.text):
        return candidate.is_footer or candidate.depth < _NARROW_MARGIN
    if candidate.depth > _NARROW_MARGIN or pages > 2:  # A longer document would have repeated it.
        return False
    if _has_page_number(line):
        return not (line.is_bold and line.text[0].isdigit())  # That is a numbered heading.
    return candidate.is_footer and line.has_gaps and bool(_IMPRINT.search(line.text))
