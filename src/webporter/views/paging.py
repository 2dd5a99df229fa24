"""The default view: a document in pieces of limited size, which join exactly."""

import re

from webporter.errors import InvalidParams
from webporter.extract import sections
from webporter.extract.document import Document, Section
from webporter.views import anchors
from webporter.views.base import View, ViewOptions, Warnings

_PARAGRAPH_ENDS = ("\n\n", "\n\r\n")
_WORD_ENDS = (" ", "\t", "。", "，", ",", "\n")
_HEADING = re.compile(r"#{1,6} ")
_NOT_SPACE = re.compile(r"\S")
_TABLE_ROW = re.compile(r"[ >]{0,40}\|")
# Only an opening fence names a language, and a closing one seldom follows an empty line.
_OPENING_FENCE = re.compile(r"```(?:[a-z]|(?<=\n\n```))")
# Only this many characters on each side of a cut are read, so that a cut costs the same in any document.
_SCAN_DISTANCE = 20_000
# This covers a read's default size. Stored texts are split by it, so raising it needs a migration.
BEGINNING_CHARS = 20_000


def render(document: Document, options: ViewOptions) -> View:
    """Return one piece of the document, or of the section that the URL's fragment names."""
    return within(document, options, *anchors.narrow(document, options))


def within(document: Document, options: ViewOptions, section: Section | None, warnings: Warnings) -> View:
    """Return one piece of a section, or of the document if there is none or the offset lies outside it."""
    if not section:
        return piece(document.content, options.offset, options.max_chars, warnings=warnings)
    if options.offset and not section.start <= options.offset < section.end:
        return piece(document.content, options.offset, options.max_chars)  # The caller has left the section.
    return piece(document.content, options.offset or section.start, options.max_chars, section.end, warnings)


def piece(text: str, offset: int, max_chars: int, end: int | None = None, warnings: Warnings = ()) -> View:
    """Return the piece of `text[:end]` that starts at `offset`."""
    end = len(text) if end is None else end
    cut = piece_end(text, offset, max_chars, end)
    return View(text[offset:cut], offset, cut if cut < end else None, warnings)


def piece_of_lines(text: str, offset: int, max_chars: int, warnings: Warnings = ()) -> View:
    """Return the piece of a list that starts at `offset`. It cuts a line only if no whole line fits."""
    cut = piece_end(text, offset, max_chars)
    if cut < len(text):
        cut = _after_last(text, ("\n",), offset, offset + max_chars) or cut
    return View(text[offset:cut], offset, cut if cut < len(text) else None, warnings)


def piece_end(text: str, offset: int, max_chars: int, end: int | None = None) -> int:
    """Return where the piece that starts at `offset` should end, which is never past `end`.

    It does not end just after a heading, or inside a code block that one piece could hold.
    """
    end = len(text) if end is None else min(end, len(text))
    if offset > end:
        message = (
            f"offset {offset} is past the end of the text, which is at {end}; if it has grown, use fresh"
        )
        raise InvalidParams(message, parameter="offset")
    limit = offset + max_chars
    if limit >= end:
        return end
    earliest = max(offset, limit - _SCAN_DISTANCE)
    cut = boundary(text, earliest, limit)
    if fence := _fence_around(text, cut, min(end, limit + min(max_chars, _SCAN_DISTANCE))):
        if fence.end <= limit:
            return min(limit, fence.end + 1)
        if fence.start > offset and fence.is_closed and fence.end - fence.start <= max_chars:
            cut = fence.start
    return _before_headings(text, earliest, cut)


def beginning_end(text: str) -> int:
    """Return where a text's beginning ends, which is all that its first piece depends on.

    A first piece of up to `BEGINNING_CHARS` is the same whether it is cut from the beginning or from all
    the text. So the beginning includes the code block and the line that the largest such piece would end in.
    """
    scan_end = min(len(text), BEGINNING_CHARS + _SCAN_DISTANCE)
    blocks = (fence.end for fence in sections.fences(text, 0, scan_end) if fence.start < BEGINNING_CHARS)
    end = text.find("\n", max([BEGINNING_CHARS, *blocks]), scan_end) + 1 or scan_end
    return len(text) if text[:end].isspace() else end  # Only all of the text shows whether it is blank.


def boundary(text: str, start: int, limit: int) -> int:
    """Return where to cut `text[start:limit]`: after a paragraph if possible, else a line, else a word."""
    # Give up at most half of the piece for a better cut, or more to keep a table row or a word whole.
    middle = (start + limit) // 2
    if paragraph := _after_last(text, _PARAGRAPH_ENDS, middle, limit):
        return paragraph
    line = _after_last(text, ("\n",), start, limit)
    if line and (line > middle or _TABLE_ROW.match(text, line)):
        return line
    return _after_last(text, _WORD_ENDS, start, limit) or limit


def _after_last(text: str, separators: tuple[str, ...], start: int, limit: int) -> int:
    """Return the offset after the last separator in `text[start:limit]`, or 0 if there is none."""
    after = 0
    for separator in separators:
        if (at := text.rfind(separator, start, limit)) >= 0:
            start, after = at, max(after, at + len(separator))  # Only a later separator can do better.
    return after


def _fence_around(text: str, cut: int, scan_end: int) -> sections.Fence | None:
    """Return the code block that contains the cut, if there is one."""
    start = max(0, cut - _SCAN_DISTANCE)
    line_end = text.find("\n", cut, scan_end) + 1 or scan_end
    if text.find("`", start, line_end) < 0 and text.find("~", start, line_end) < 0:
        return None  # Most texts have no code, and this is much quicker than looking for fences.
    if start:
        # In the middle of a text, the first fence might close a block. Start at one that surely opens one.
        if not (opening := _OPENING_FENCE.search(text, start, cut)):
            return None
        start = max(start, text.rfind("\n", start, opening.start()) + 1)
    fence = next((fence for fence in sections.fences(text, start, scan_end) if fence.end > cut), None)
    return fence if fence and fence.start < cut else None


def _before_headings(text: str, earliest: int, cut: int) -> int:
    """Move the cut before any headings that would end the piece, unless the piece has nothing else."""
    for _ in range(6):
        if not text.endswith("\n", earliest, cut):
            break
        end = _end_without_spaces(text, earliest, cut)
        line = text.rfind("\n", earliest, end) + 1
        if not (line and _HEADING.match(text, line, end) and _NOT_SPACE.search(text, earliest, line)):
            break
        cut = line
    return cut


def _end_without_spaces(text: str, start: int, end: int) -> int:
    """Return where `text[start:end].rstrip()` ends. Nearly always, this copies only the last characters."""
    near = max(start, end - 100)
    if kept := text[near:end].rstrip():
        return near + len(kept)
    return start + len(text[start:near].rstrip())
