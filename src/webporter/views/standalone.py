"""Cuts a document into passages that can be read by themselves, and analyzes them for passage search.

Every page of a site goes through this, so it looks only for places to cut. `find`, which has one page, can
afford to parse each block in `passages.py`.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from webporter.extract import sections
from webporter.extract.document import Document, Section
from webporter.extract.sections import Fence
from webporter.ranking import terms
from webporter.ranking.passages import MOST_PASSAGES, AnalyzedPassage, Passage
from webporter.views import titles

_SMALLEST, _USUAL, _LARGEST = 100, 400, 800  # Characters in a passage.
_MOST_CHARACTERS = 1_000_000  # Of one page.
_LONGEST_TITLE = 60
_LONGEST_ANCHOR = 200
_DEEPEST_PATH = 10
_LONGEST_FRAME = 400  # Of a table's header or a code block's fence, which each piece repeats.
# An empty line, or the start of an item or a row. What introduces code or a list stays with it.
_BLOCK_END = re.compile(r"\n(?<![:\n]\n)(?<!\*\*\n)(?:[ >]*+\n(?![ >]*+```)|(?=[ >]*+(?:[-*+|]|\d+\.) ))")
_TABLE_HEADER = re.compile(r"\|.*\n\|(?=[ :|]*+-)[ :|-]++\n")
_LINK_TEXT = re.compile(r"\t(.*)")
_LINE_MARKUP = " \t>-*"


class _Place(NamedTuple):
    """A section, with what it takes over from those around it."""

    end: int
    name: str
    path: str
    anchor: str
    context: frozenset[str]  # The terms of the path.


def analyze(document: Document) -> list[AnalyzedPassage]:
    """Return a document's passages with their terms. Lists of links are left out."""
    return list(islice(_analyzed(document), MOST_PASSAGES))


def _analyzed(document: Document) -> Iterator[AnalyzedPassage]:
    content = document.content[:_MOST_CHARACTERS]
    # In plain text, a line of tildes underlines a title and does not open a code block.
    fences = [f for f in sections.fences(content, 0, len(content), tildes=False) if f.is_closed]
    link_texts = {"", *_LINK_TEXT.findall(document.links.lines)}
    for start, end, place, name in _stretches(document, content):
        for piece_start, piece_end in _pieces(content, start, end, fences):
            text = content[piece_start:piece_end].rstrip()
            if not _has_only_links(text, link_texts):
                shown = _framed(text, content, start, piece_start, fences)
                passage = Passage(piece_start, piece_end, place.anchor, place.path, name, shown)
                yield AnalyzedPassage(passage, terms.with_strengths(text, name, place.context))
            name = ""


def _stretches(document: Document, content: str) -> Iterator[tuple[int, int, _Place, str]]:
    """Yield the start and end of each stretch between sections' edges, its section, and the name it opens.

    A title alone says little, so it is joined to the section that follows, as `-n` is to `--dry-run`.
    """
    # A page's title often only adds the site's name to a heading that spans all of it.
    first = document.sections[0] if document.sections else None
    is_spanned = first and first.is_heading and first.start < _USUAL and first.end >= len(content)
    title = "" if is_spanned else titles.shorten(document.title, _LONGEST_TITLE)
    around = [_Place(len(content), title, title, "", terms.of_title(title))]
    start, name = 0, ""
    previous: Section | None = None
    for section in (*(each for each in document.sections if each.start < len(content)), None):
        edge = section.start if section else len(content)
        while len(around) > 1 and around[-1].end <= edge:
            closed = around.pop()
            yield start, closed.end, closed, name
            start, name = max(start, closed.end), ""
        is_only_titles = name and previous and "\n" not in content[previous.start : edge].rstrip()
        if not (section and is_only_titles):
            yield start, edge, around[-1], name
            start = edge
        if section:
            shares_definition = previous and not previous.is_heading and previous.end == section.end
            is_synonym = is_only_titles and shares_definition
            synonym = around.pop() if is_synonym or len(around) > _DEEPEST_PATH else None
            around.append(_place(section, around[-1], synonym if is_synonym else None))
            name, previous = around[-1].name, section


def _place(section: Section, outer: _Place, synonym: _Place | None) -> _Place:
    name = section.title if section.is_heading else titles.name(section.title)
    name = titles.shorten(f"{synonym.name}, {name}" if synonym else name, _LONGEST_TITLE)
    own: Sequence[str] = section.anchors
    if len(own) > 1:
        # Some belong to buttons above the heading, and numbered ones do not last.
        letters = _letters(section.title)
        own = sorted(own, key=lambda anchor: (_letters(anchor) != letters, anchor[-1:].isdigit()))
    anchors = (synonym.anchor if synonym else "", *own, outer.anchor)
    anchor = next((each for each in anchors if 0 < len(each) <= _LONGEST_ANCHOR), "")
    path = f"{outer.path} > {name}" if outer.path not in ("", name) else name
    return _Place(min(section.end, outer.end), name, path, anchor, outer.context | terms.of_title(name))


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text[:_LONGEST_ANCHOR].lower()))


def _pieces(content: str, start: int, end: int, fences: Sequence[Fence]) -> Iterator[tuple[int, int]]:
    while start < end:
        if content[start] == "\n":
            start += 1
        else:
            cut = end if end - start <= _USUAL + _SMALLEST else _cut(content, start, end, fences)
            yield start, cut
            start = cut


def _cut(content: str, start: int, end: int, fences: Sequence[Fence]) -> int:
    """Return the last end of a block within the usual size, or else the first after it, or else any break."""
    limit, cut = min(end, start + _LARGEST), 0
    for found in _BLOCK_END.finditer(content, start + _SMALLEST, limit):
        if cut and found.start() > start + _USUAL:
            break
        if not _fence_around(found.start(), fences):
            cut = found.end()
    if cut or limit == end:
        return cut or end
    marks = ("\n",) if _fence_around(start + _USUAL, fences) else ("\n", ". ", " ")
    breaks = ((content.rfind(mark, start + _SMALLEST, start + _USUAL + _SMALLEST), mark) for mark in marks)
    return next((at + len(mark) for at, mark in breaks if at >= 0), start + _USUAL)


def _fence_around(offset: int, fences: Sequence[Fence]) -> Fence | None:
    before = bisect_left(fences, (offset,))
    return fences[before - 1] if before and offset < fences[before - 1].end else None


def _has_only_links(text: str, link_texts: set[str]) -> bool:
    if text[text.rfind("\n") + 1 :].strip(_LINE_MARKUP).replace("`", "") not in link_texts:
        return False  # Most passages are settled by their last line.
    return all(line.strip(_LINE_MARKUP) in link_texts for line in text.replace("`", "").split("\n"))


def _framed(text: str, content: str, stretch_start: int, start: int, fences: Sequence[Fence]) -> str:
    """Return a piece's text, with its table's header or its code's fences if these were cut off."""
    before = after = ""
    if fence := _fence_around(start, fences):
        before = content[fence.start : content.find("\n", fence.start) + 1]
    elif text.startswith("| "):
        gap = content.rfind("\n\n", stretch_start, start)
        header = _TABLE_HEADER.match(content, gap + 2 if gap >= 0 else stretch_start, start)
        before = header[0] if header else ""
    if fence := _fence_around(start + len(text), fences):
        after = content[content.rfind("\n", 0, fence.end) : fence.end]
    return before + text + after if len(before) + len(after) <= _LONGEST_FRAME else text
