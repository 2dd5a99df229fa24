"""Writes lines as Markdown's paragraphs and listings. A line end stays unless the text merely wrapped."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise, starmap

from webporter.extract import markdown
from webporter.extract.pdf.hyphens import Vocabulary, is_broken
from webporter.extract.pdf.lines import Line, spaces

_BULLET = re.compile(r"[•◦▪■●‣] *(?=\S)|[-*] +")
_NUMBERED = re.compile(r"(\d{1,3}[.)]|\[\d{1,3}\]|\(?[a-z]\)) ")
_FIRST_WORD = re.compile(r"[^\s\u3000-\u9fff]*.?")
_SENTENCE_ENDS = tuple(".:!?。：")
_TIGHTEST, _LOOSEST = 1.0, 2.5  # The range of distances between a paragraph's baselines, in ems.
_SHORTEST_FULL_LINE = 10  # In ems.


def _leading(lines: Sequence[Line]) -> float:
    """The usual distance between a paragraph's baselines, in ems."""
    distances = sorted(
        distance
        for line, following in pairwise(lines)
        if _is_full(line, following) and _TIGHTEST <= (distance := _distance(line, following)) <= _LOOSEST
    )
    return distances[len(distances) // 3] if len(distances) > 2 else 1.25


class Typesetting:
    """What holds throughout a document, and the blocks that follow from it."""

    def __init__(self, lines: Sequence[Line]) -> None:
        self._vocabulary = Vocabulary(line.text for line in lines)
        self._paragraph_gap = 1.15 * _leading(lines)

    def blocks(self, lines: Sequence[Line]) -> Iterator[str]:
        block: list[Line] = []
        for line in lines:
            if block and not self._belongs(line, block):
                yield self._written(block)
                block = []
            block.append(line)
        if block:
            yield self._written(block)

    def _belongs(self, line: Line, block: Sequence[Line]) -> bool:
        above = block[-1]
        if block[0].is_code:
            return line.is_code and 0 < _distance(above, line) < 3 * self._paragraph_gap
        if line.is_code:  # A paragraph's last line may hold nothing but a name or a URL.
            return self._wraps(above, line) and abs(line.left - above.left) < 0.5 * line.size
        if self._wraps(above, line):
            return True
        is_indented = 0.8 < (line.left - above.left) / line.size < 3 and above.text.endswith(_SENTENCE_ENDS)
        return self._is_next_line(above, line) and not is_indented

    def _is_next_line(self, above: Line, line: Line) -> bool:
        return 0 < _distance(above, line) < self._paragraph_gap and 0.85 < line.size / above.size < 1.15

    def _wraps(self, above: Line, line: Line) -> bool:
        """Whether `line` is there only because `above` had no room for it."""
        if line.has_cells or above.has_leader or _BULLET.match(line.text):
            return False
        ends_sentence = above.text.endswith(_SENTENCE_ENDS)
        is_midway = line.text[0].islower() and not ends_sentence
        if line.baseline < above.baseline:  # The top of the next column.
            return is_midway and _is_full(above, line) and line.left > above.right
        if not self._is_next_line(above, line):
            return False
        indent = (line.left - above.last_cell) / line.size
        # Text that steps out to the left is the next row of a table, or the next term of a list.
        if indent < -1 and (above.has_cells or _is_item(line) or (ends_sentence and not _is_long(line))):
            return False
        if is_broken(above.text):
            return True
        opens_block = line.is_code or _NUMBERED.match(line.text) or (indent > 0.8 and not _is_item(above))
        return not (ends_sentence and opens_block) and _is_full(above, line, slack=4 if is_midway else 0.5)

    def _written(self, block: Sequence[Line]) -> str:
        return _listing(block) if block[0].is_code else self._paragraph(block)

    def _paragraph(self, block: Sequence[Line]) -> str:
        text = "".join([*starmap(self._ended, pairwise(block)), block[-1].text]).replace("\xad", "")
        return "\n".join(map(_escaped, text.split("\n")))

    def _ended(self, line: Line, following: Line) -> str:
        if self._wraps(line, following):
            return self._vocabulary.ending(line.text, following.text)
        return line.text + "\n"


def _distance(above: Line, line: Line) -> float:
    return (line.baseline - above.baseline) / max(above.size, line.size)


def _is_full(line: Line, following: Line, slack: float = 0.5) -> bool:
    """Whether the following line's first word, and `slack` ems more, would not have fitted on this one."""
    first_word = _FIRST_WORD.match(following.text)
    needed = (first_word.end() if first_word else 0) * following.pitch + slack * line.size
    return line.room < needed and _is_long(line)


def _is_long(line: Line) -> bool:
    return line.right - line.left > _SHORTEST_FULL_LINE * line.size


def _is_item(line: Line) -> bool:
    return bool(_BULLET.match(line.text) or _NUMBERED.match(line.text))


def _escaped(line: str) -> str:
    bullet = _BULLET.match(line)
    marker, text = ("- ", line[bullet.end() :]) if bullet else ("", line)
    return marker + markdown.paragraph(markdown.prose(text, escape_backticks=False))


def _listing(block: Sequence[Line]) -> str:
    margin = min(line.left for line in block)
    pitch = sorted(line.pitch for line in block)[len(block) // 2]
    rows = [spaces(line.left - margin, pitch) + line.text for line in block]
    step = min([1.4, *(_distance(*pair) for pair in pairwise(block))])
    for number, pair in enumerate(pairwise(block)):
        rows[number] += "\n" * (round(_distance(*pair) / max(step, _TIGHTEST)) - 1)
    return markdown.fence("\n".join(rows), "")
