"""The passages that best match a query, each under its offset and heading path."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

from webporter.extract import markdown, sections
from webporter.extract.document import Document, Section
from webporter.views import ranking, splitting, titles
from webporter.views.query import Kind, Query
from webporter.views.splitting import Passage, Span, Table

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
    clues = Query(query)
    hits = ranking.rank(content, everything, clues)[:_MOST_HITS]
    if not hits:
        return []

    page = _Page(content, max_chars, list(dict.fromkeys(part.table for part in everything if part.table)))
    for place, hit in enumerate(hits):
        if (table := _table_asked_for(hit.passage, content, clues)) and page.add(table):
            continue
        if not page.add(hit.passage) and place < _MOST_POINTED_TO:
            page.point_to(hit.passage)
    if hits[0].is_named:
        for sequel in _sequels(hits[0].passage, everything):
            if not page.add(sequel):
                break
    start = hits[0].passage.start
    return page.excerpts() or [Excerpt(start, start, f"[offset {start}]"[:max_chars])]


def _table_asked_for(passage: Passage, content: str, query: Query) -> Passage | None:
    """All of the table, if the passage matches in its caption or header."""
    if not (table := passage.table) or passage.start >= table.body:
        return None
    if all(clue.kind is Kind.COMMON_WORD for clue in query.count(content[passage.start : table.body])):
        return None
    return replace(passage, whole=Span(table.start, table.end))


def _sequels(first: Passage, everything: Sequence[Passage]) -> Iterator[Passage]:
    """Whoever names a section wants more than its first lines, though the rest may not repeat the name."""
    after = everything.index(first) + 1
    return takewhile(lambda passage: passage.path == first.path, everything[after : after + _MOST_SEQUELS])


class _Page:
    """Takes passages while they fit, and joins those that touch."""

    def __init__(self, content: str, max_chars: int, tables: Sequence[Table]) -> None:
        self._content = content
        self._max_chars = max_chars
        self._tables = tables
        self._shown: list[tuple[Passage, Excerpt]] = []
        self._pointed_to: set[Span] = set()

    def excerpts(self) -> list[Excerpt]:
        return [excerpt for _, excerpt in self._shown]

    def add(self, passage: Passage) -> bool:
        """Show the passage with all of its code block or row, if there is room."""
        if whole := passage.whole:
            table = passage.table
            start = table.start if table and whole.start == table.body else whole.start
            passage = replace(passage, start=min(passage.start, start), end=whole.end)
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
        kind = "table row" if passage.table else "code block"
        note = f"[A {kind} of {whole.end - whole.start} characters at offset {whole.start} does not fit.]"
        stop = max(passage.start, (passage.table or whole).start)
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
        if (table := passage.table) and table.body <= passage.start:
            text = self._content[table.start : table.body] + text
        notes = note or "\n".join(self._rows_left_out(passage))
        parts = _label(passage, self._content, self._max_chars // 4), _with_fences_closed(text), notes
        return Excerpt(passage.start, passage.end, _GAP.join(filter(None, parts)))

    def _rows_left_out(self, passage: Passage) -> Iterator[str]:
        """Some rows under their header look like a whole table, so say that they are not."""
        for table in self._tables:
            start, end = max(passage.start, table.body), min(passage.end, table.end)
            if start < end and (start, end) != (table.body, table.end):
                shown = self._content.count("\n", start, end) + 1
                rows = self._content.count("\n", table.body, table.end) + 1
                yield f"[{shown} of {rows} rows. The whole table is at offset {table.start}.]"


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
