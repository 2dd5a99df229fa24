"""The few lines of a text that hold the most of some keywords."""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import islice

from webporter.text import one_line
from webporter.views import words

_LENGTH = 300
_LEAD = 60  # Shown before the first keyword.
_MOST_PLACES = 200  # For each spelling.
_ACCENTED = re.compile(r"[\u00c0-\u024f\u1e00-\u1eff]")


def of(text: str, keywords: Sequence[Sequence[str]]) -> str:
    """Each keyword comes in all its spellings. With none in the text, this is its opening."""
    folded = _folded(text)
    places = sorted(
        (place, keyword)
        for keyword, spellings in enumerate(keywords)
        for spelling in spellings
        for place in _places(folded, spelling)
    )

    def keywords_from(first: int) -> int:
        last = bisect_left(places, (places[first][0] + _LENGTH - 2 * _LEAD,))
        return len({keyword for _, keyword in places[first:last]})

    return _around(text, places[max(range(len(places)), key=keywords_from)][0] if places else 0)


def _folded(text: str) -> str:
    """Without case and accents, and with every character where it was."""
    return _ACCENTED.sub(lambda letter: unicodedata.normalize("NFD", letter[0])[0], text).lower()


def _places(folded: str, spelling: str) -> Iterator[int]:
    stem = words.stem(_folded(spelling))
    opening = stem[:-1] if len(stem) > 3 and stem.endswith("i") else stem  # That i may stand for a y.
    literal = re.escape(opening).replace(r"\ ", r"[\W_]")
    # Looking back from its end lets the engine skip ahead to the literal.
    pattern = rf"{literal}(?<![a-z]{literal})" if words.WORD.match(opening) else literal
    return (found.start() for found in islice(re.finditer(pattern, folded), _MOST_PLACES))


def _around(text: str, place: int) -> str:
    """From the start of the line if that is near, and in whole words where there are any."""
    start = max(0, place - _LEAD)
    line = text.rfind("\n", start, place) + 1
    is_mid_line = start > 0 and not line
    start = max(start, text.find(" ", start, place) + 1 if is_mid_line else line)
    end = start + _LENGTH
    is_cut = end < len(text)
    if is_cut and (space := text.rfind(" ", end - _LEAD, end)) > 0:
        end = space
    return "…" * is_mid_line + one_line(text[start:end]) + "…" * is_cut
