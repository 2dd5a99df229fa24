"""Cuts a text into pieces that join exactly."""

from webporter.errors import InvalidParams

_BOUNDARIES = ("\n\n", "\n", " ", "。", "\t")


def piece_end(text: str, offset: int, max_chars: int) -> int:
    """Where the piece that starts at `offset` ends: after a paragraph if it can, else a line, else a word."""
    if offset > len(text):
        raise InvalidParams(f"offset {offset} is past the end of the page, which has {len(text)} characters")
    limit = offset + max_chars
    if limit >= len(text):
        return len(text)
    # A good boundary may cost half of the piece; only an unbroken word may cost more.
    for earliest in (offset + max_chars // 2, offset):
        for boundary in _BOUNDARIES:
            if (found := text.rfind(boundary, earliest, limit)) >= 0:
                return found + len(boundary)
    return limit
