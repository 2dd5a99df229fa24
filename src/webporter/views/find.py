"""The passages that best match a query, each under its offset and heading path."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

from webporter.extract import markdown, sections
from webporter.extract.document import Document, Section
from webporter.views import ranking, splitting, titles
from webporter.views.query import Query
from webporter.views.splitting import Passage, Span

_PASSAGE_SIZE = 400
_SMALLEST_PASSAGE = 40
_MOST_HITS = 30
_MOST_POINTED_TO = 3
_MOST_SEQUELS = 4
_LONGEST_TITLE = 60
_GAP = "\n\n"


@dataclass(frozen=True, slots=True)
class Excerpt:
    """`text` shows `content[start:end]`, under a line that says where that is."""

    start: int
    end: int
    text: str


def passages(document: Document, query: str, max_chars: int, within: Section | None = None) -> str:
    """Best first, in at most `max_chars` characters. Empty only if nothing matches."""
    return _GAP.join(excerpt.text for excerpt in excerpts(document, query, max_chars, within))


def excerpts(document: Document, query: str, max_chars: int, within: Section | None = None) -> list[Excerpt]:
    """What `passages` shows, one by one."""
    content = document.content
    span = Span(within.start, within.end) if within else Span(0, len(content))
    size = max(_SMALLEST_PASSAGE, min(_PASSAGE_SIZE, max_chars // 4))
    everything = list(splitting.split(document, span, size))
    hits = ranking.rank(content, everything, Query(query))[:_MOST_HITS]
    if not hits:
        return []

    page = _Page(content, max_chars)
    for place, hit in enumerate(hits):
        if not page.add(hit.passage) and place < _MOST_POINTED_TO:
            page.point_to(hit.passage)
    if hits[0].is_named:
        for sequel in _sequels(hits[0].passage, everything):
            if not page.add(sequel):
                break
    start = hits[0].passage.start
    return page.excerpts() or [Excerpt(start, start, f"[offset {start}]"[:max_chars])]


def _sequels(first: Passage, everything: Sequence[Passage]) -> Iterator[Passage]:
    """Whoever names a section wants more than its first lines, though the rest may not repeat the name."""
    after = everything.index(first) + 1
    return takewhile(lambda passage: passage.path == first.path, everything[after : after + _MOST_SEQUELS])


class _Page:
    """Takes passages while they fit, and joins those that touch."""

    def __init__(self, content: str, max_chars: int) -> None:
        self._content = content
        self._max_chars = max_chars
        self._shown: list[tuple[Passage, Excerpt]] = []
        self._pointed_to: set[Span] = set()

    def excerpts(self) -> list[Excerpt]:
        return [excerpt for _, excerpt in self._shown]

    def add(self, passage: Passage) -> bool:
        """Show the passage with all of its code block or row, if there is room."""
        if whole := passage.whole:
            passage = replace(passage, start=min(passage.start, whole.start), end=whole.end)
        if passage.end - passage.start > self._max_chars or whole in self._pointed_to:
            return False
        touching = [n for n, (other, _) in enumerate(self._shown) if self._touch(passage, other)]
        run = [passage, *(self._shown[n][0] for n in touching)]
        joined = replace(min(run, key=lambda part: part.start), end=max(part.end for part in run))
        shown = [entry for n, entry in enumerate(self._shown) if n not in touching]
        shown.insert(min(touching, default=len(shown)), (joined, self._excerpt(joined)))
        return self._accept(shown)

    def point_to(self, passage: Passage) -> None:
        """Show what leads up to a code block or row that does not fit, and say where that is."""
        whole = passage.whole
        if not whole or whole in self._pointed_to:
            return
        kind = "table row" if passage.header else "code block"
        note = f"[A {kind} of {whole.end - whole.start} characters at offset {whole.start} does not fit.]"
        stop = max(passage.start, (passage.header or whole).start)
        for end in (stop, passage.start):
            lead = Passage(passage.start, end, passage.path, whole)
            if self._accept([*self._shown, (lead, self._excerpt(lead, note))]):
                self._pointed_to.add(whole)
                return

    def _accept(self, shown: list[tuple[Passage, Excerpt]]) -> bool:
        fits = sum(len(excerpt.text) + len(_GAP) for _, excerpt in shown) - len(_GAP) <= self._max_chars
        if fits:
            self._shown = shown
        return fits

    def _touch(self, one: Passage, other: Passage) -> bool:
        start, end = min(one.end, other.end), max(one.start, other.start)
        if other.whole in self._pointed_to or end - start > 2 * len(_GAP):
            return False
        return end < start or (one.path == other.path and not self._content[start:end].strip())

    def _excerpt(self, passage: Passage, note: str = "") -> Excerpt:
        text = self._content[passage.start : passage.end].rstrip()
        if passage.header and passage.header.end <= passage.start:
            text = self._content[slice(*passage.header)] + text
        parts = _label(passage, self._content, self._max_chars // 4), _with_fences_closed(text), note
        return Excerpt(passage.start, passage.end, _GAP.join(filter(None, parts)))


def _label(passage: Passage, content: str, longest_path: int) -> str:
    """A long path loses its outermost titles. A term that the passage shows is not repeated."""
    path = [
        titles.shortened(section.title, _LONGEST_TITLE)
        for section in titles.with_synonyms_joined(passage.path, content)
        if section.is_heading or not passage.start <= section.start < passage.end
    ]
    while len(path) > 1 and len(" > ".join(path)) > longest_path:
        del path[0]
    return f"[offset {passage.start}] {' > '.join(path)}".rstrip()


def _with_fences_closed(text: str) -> str:
    """Marks that open a block and never close it would swallow the excerpts after them, so quote them."""
    if all(fence.is_closed for fence in sections.fences(text, 0, len(text))):
        return text
    return markdown.fence(text, "")
