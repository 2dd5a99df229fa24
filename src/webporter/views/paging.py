"""Cuts a text into pieces that join exactly."""

import re

from webporter.errors import InvalidParams
from webporter.extract import sections
from webporter.extract.sections import Fence

_PARAGRAPH_ENDS = ("\n\n", "\n\r\n")
_WORD_ENDS = (" ", "\t", "。", "，", ",")
_HEADING = re.compile(r"#{1,6} ")
_TABLE_ROW = re.compile(r"[ >]{0,40}\|")
# Only an opening fence names a language; a closing one seldom follows an empty line.
_OPENING_FENCE = re.compile(r"```(?:[a-z]|(?<=\n\n```))")

# Only this many characters either side of a cut are read, so that it costs the same in any document.
_REACH = 20_000


def piece_end(text: str, offset: int, max_chars: int, end: int | None = None) -> int:
    """Where the piece that starts at `offset` ends, which is never past `end`.

    That is after a paragraph if it can be, else a line, else a word; not just after a heading;
    and not inside a code block that one piece could hold.
    """
    end = len(text) if end is None else min(end, len(text))
    if offset > end:
        message = f"offset {offset} is past the end of the text, which is at {end}"
        raise InvalidParams(message, parameter="offset")
    limit = offset + max_chars
    if limit >= end:
        return end
    earliest = max(offset, limit - _REACH)
    cut = boundary(text, earliest, limit)
    if fence := _fence_around(text, cut, min(end, limit + min(max_chars, _REACH))):
        if fence.end <= limit:
            return min(limit, fence.end + 1)
        if fence.start > offset and fence.is_closed and fence.end - fence.start <= max_chars:
            cut = fence.start
    return _before_headings(text, earliest, cut)


def boundary(text: str, start: int, limit: int) -> int:
    """The best place to cut `text[start:limit]`, going by its lines alone."""
    # A good boundary may cost half of the piece; only a table's row or an unbroken word may cost more.
    middle = (start + limit) // 2
    line = _after_last(text, ("\n",), start, limit)
    return (
        _after_last(text, _PARAGRAPH_ENDS, middle, limit)
        or (line if line > middle or _TABLE_ROW.match(text, line) else 0)
        or _after_last(text, (*_WORD_ENDS, "\n"), start, limit)
        or limit
    )


def _after_last(text: str, marks: tuple[str, ...], start: int, limit: int) -> int:
    after = 0
    for mark in marks:
        if (at := text.rfind(mark, start, limit)) >= 0:
            start, after = at, max(after, at + len(mark))  # The other marks count only if they come later.
    return after


def _fence_around(text: str, cut: int, horizon: int) -> Fence | None:
    start = max(0, cut - _REACH)
    if start:
        # In mid-text the first marks may as well close a block, so begin with some that surely open one.
        if not (opening := _OPENING_FENCE.search(text, start, cut)):
            return None
        start = max(start, text.rfind("\n", start, opening.start()) + 1)
    fence = next((fence for fence in sections.fences(text, start, horizon) if fence.end > cut), None)
    return fence if fence and fence.start < cut else None


def _before_headings(text: str, earliest: int, cut: int) -> int:
    """Leave the headings that would end the piece to the next one, unless they are all that it has."""
    kept = text[earliest:cut]
    if not kept.endswith("\n"):
        return cut
    for _ in range(6):
        before, line_end, last_line = kept.rstrip().rpartition("\n")
        if not (before.strip() and _HEADING.match(last_line)):
            break
        kept = before + line_end
    return earliest + len(kept)
