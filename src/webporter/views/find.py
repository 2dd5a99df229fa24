"""The find view: the passages that best match a query, each under its offset and heading path."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import takewhile

from msgspec import Struct
from msgspec.structs import replace

from webporter.extract import markdown, sections
from webporter.extract.document import Document, Section
from webporter.ranking import bm25, semantic
from webporter.results import WarningKind
from webporter.views import keys, operations, titles
from webporter.views.base import View, ViewOptions
from webporter.views.passages import Passage, Span, split
from webporter.views.section import narrow

_SMALLEST_PASSAGE, _LARGEST_PASSAGE = 40, 400
_MOST_MATCHES = 30
_SHORTLIST = 16
_MOST_PLACEHOLDERS = 3  # Only the best matches get a note when their code block or row does not fit.
_MOST_CONTINUATIONS = 4
_LONGEST_WHOLE_CODE = 2000  # Of a longer code block, only the matching part is shown.
_LONGEST_TITLE = 60
_GAP = "\n\n"
# The weight of a name that a passage defines. One mention in a passage of average length is 1.
_TITLE_WEIGHT, _DEFINITION_WEIGHT = 3.0, 1.5
# A section's first passage says what it is about, while sample code has many words only by chance.
_OPENING_PRIOR, _CODE_PRIOR = 1.5, 0.8
# A line that defines a name without being a section's title.
_DEFINITION = re.compile(
    r"""^[ \t>]{0,40}+(?:
        \|\ ([^|\n]{1,100})                                  # the first cell of a row
      | (?:[-+*]\ |\d+\.\ )?(?:`|\*\*)([^`*\n]{1,100})        # code or bold words that open a line
      | (?:\w+\ ){0,3}(?:def|class|function|func|fn|struct|interface|enum|type)\ (\w+)\ ?[({:<=]
      | "([^"\n]{1,100})":                                   # a key in JSON
    )""",
    re.MULTILINE | re.VERBOSE,
)
# A paragraph that is only a name is the title of an API entry, as PDFs of reference manuals print it.
_BARE_NAME = re.compile(r"(?:\A|\n\n)([A-Za-z][^\W_]{0,40}+_\w{1,80}+)(?=\n\n|\Z)")
_LINK_TARGET = re.compile(r"\]\([^\s()]*\)")


class Excerpt(Struct, frozen=True):
    """`text` shows `content[start:end]` of the document, under a line that says where that is."""

    start: int
    end: int
    text: str


def render(document: Document, options: ViewOptions) -> View:
    """Return the best excerpts of the document, or of the section that the caller names."""
    within, warnings = (keys.locate if keys.applies_to(document) else narrow)(document, options)
    if not (found := excerpts(document, options.query, options.max_chars, within)):
        message = "nothing on the page matches; try other words, or the outline"
        is_narrowed = within.keys if isinstance(within, keys.Place) else within
        if is_narrowed:
            message = "nothing in this section matches, and the rest was not searched; try the whole page"
        return View("", 0, None, (*warnings, (WarningKind.NO_MATCH, message)))
    texts = _with_missing_words([excerpt.text for excerpt in found], document, options)
    return View(_GAP.join(texts), 0, None, warnings)


def _with_missing_words(texts: list[str], document: Document, options: ViewOptions) -> list[str]:
    """Add a note of the query's words that the page lacks, since matches of the rest look like an answer.

    The last excerpts make room for it, but the best one never does.
    """
    query = bm25.Query(options.query)
    # The excerpts usually have every word, which saves reading the whole page again.
    if query.missing_from(_GAP.join(texts)) and (missing := query.missing_from(document.content)):
        note = f"[The page does not have these words: {', '.join(missing)}.]"
        for kept in range(len(texts), 0, -1):
            if len(_GAP.join(noted := [*texts[:kept], note])) <= options.max_chars:
                return noted
    return texts


def excerpts(
    document: Document,
    query: str,
    max_chars: int,
    within: Section | keys.Place | None = None,
    similarities: Sequence[float | None] = (),
) -> list[Excerpt]:
    """Return the excerpts that fit in `max_chars`, best first. There are none only if nothing matches.

    `similarities` are those that an embedding model gave the texts from `shortlist`.
    """
    terms = bm25.Query(query)
    passages, matches = _search(document, terms, max_chars, within)
    matches = semantic.rerank_matches(matches, similarities)
    return _select(passages, matches, document.content, terms, max_chars) if matches else []


def shortlist(document: Document, query: str, max_chars: int) -> list[str]:
    """Return the texts of the best matches, for an embedding model."""
    passages, matches = _search(document, bm25.Query(query), max_chars, None)
    return [
        semantic.text_of(
            " > ".join(titles.shorten(section.title, _LONGEST_TITLE) for section in passage.path),
            document.content[passage.start : passage.end],
        )
        for passage in (passages[match.number] for match in matches[:_SHORTLIST])
    ]


def _search(
    document: Document, terms: bm25.Query, max_chars: int, within: Section | keys.Place | None
) -> tuple[list[Passage], list[bm25.Match]]:
    """Return the passages that were searched, and the matches among them, best first."""
    size = max(_SMALLEST_PASSAGE, min(_LARGEST_PASSAGE, max_chars // 4))
    passages = list(_passages(document, within, size))
    # A contents list only repeats the titles, so it is searched only if nothing else matches.
    for is_contents in (False, True):
        searched = [passage for passage in passages if passage.is_contents == is_contents]
        if matches := _rank(searched, document.content, terms):
            return searched, matches
    return [], []


def _passages(document: Document, within: Section | keys.Place | None, size: int) -> Iterator[Passage]:
    if isinstance(within, Section):
        return split(document, Span(within.start, within.end), size)
    if keys.applies_to(document):
        return keys.passages(document.content, within or keys.top_of(document), size)
    return split(document, Span(0, len(document.content)), size)


def _select(
    passages: Sequence[Passage],
    matches: Sequence[bm25.Match],
    content: str,
    query: bm25.Query,
    max_chars: int,
) -> list[Excerpt]:
    """Return the excerpts for the matches that fit, with as much around the best one as helps to read it."""
    selection = _Selection(content, max_chars, passages)
    for rank, match in enumerate(matches[:_MOST_MATCHES]):
        passage = passages[match.number]
        table = _whole_table(passage, content, query)
        is_shown = (table and selection.add(table)) or selection.add(passage)
        if not is_shown and rank < _MOST_PLACEHOLDERS:
            selection.add_placeholder(passage)
        if is_shown and rank == 0 and (opening := _opening_before(passages, match.number)):
            selection.add(opening)
    number = matches[0].number
    best, *following = passages[number : number + 1 + _MOST_CONTINUATIONS]
    for neighbour in (*following[:1], *passages[max(0, number - 1) : number]):
        if best.code and neighbour.code == best.code:  # The match may be at the edge of its piece of code.
            selection.add(neighbour)
    if max(matches[0].name_weights.values(), default=0) > _DEFINITION_WEIGHT:
        # The query names this section, so show more of it, even where it does not repeat the name.
        for passage in takewhile(lambda passage: passage.path == best.path, following):
            if not selection.add(passage):
                break
    shown = [excerpt for _, excerpt in selection.shown]
    return shown or [Excerpt(best.start, best.start, f"[offset {best.start}]"[:max_chars])]


def _opening_before(passages: Sequence[Passage], number: int) -> Passage | None:
    """Return the passage before this one, if that opens the same section and so says what it is about."""
    before = passages[number - 1]
    is_opening = number and before.path and before.path[-1].start >= before.start
    return before if is_opening and before.path == passages[number].path and not before.whole else None


def _rank(passages: Sequence[Passage], content: str, query: bm25.Query) -> list[bm25.Match]:
    previous = [None, *passages]
    return bm25.rank([_candidate(*pair, content) for pair in zip(passages, previous, strict=False)], query)


def _candidate(passage: Passage, previous: Passage | None, content: str) -> bm25.Candidate:
    text = _LINK_TARGET.sub("]", content[passage.start : passage.end])
    context = (titles.name(section.title) for section in passage.path)
    continues = previous is not None and previous.path == passage.path
    prior = (1 if continues else _OPENING_PRIOR) * (_CODE_PRIOR if passage.code else 1)
    names = _defined_names(passage, text, content)
    return bm25.Candidate(text, passage.end - passage.start, names, context, prior, continues)


def _defined_names(passage: Passage, text: str, content: str) -> Iterator[tuple[float, str, str]]:
    """Yield the weight, the name and the qualified name (`Task.cancel`) of all that a passage defines."""
    owner = ""
    for section in passage.path:
        name = titles.identifier(section.title)
        if section.start >= passage.start:
            yield _TITLE_WEIGHT, name, name if section.is_heading else owner + name
            yield from ((_TITLE_WEIGHT, other, other) for other in operations.names(section, content))
        elif not section.is_heading:
            owner = f"{name}."
    if not passage.whole:
        yield from ((_TITLE_WEIGHT, name, name) for name in _BARE_NAME.findall(text))
    for groups in _DEFINITION.findall(text):
        name = titles.identifier("".join(groups))
        yield _DEFINITION_WEIGHT, name, name


def _whole_table(passage: Passage, content: str, query: bm25.Query) -> Passage | None:
    """Return the passage extended to all of its table, if the query matches the caption or the header."""
    table = passage.table
    if not table or bm25.only_stop_words(query.count(content[passage.start : table.body])):
        return None
    return replace(passage, whole=Span(table.start, table.end))


class _Selection:
    """The passages chosen for display. It takes passages while they fit, and joins those that touch."""

    def __init__(self, content: str, max_chars: int, passages: Sequence[Passage]) -> None:
        self._content = content
        self._max_chars = max_chars
        self._tables = list(dict.fromkeys(passage.table for passage in passages if passage.table))
        self._code_blocks = list(dict.fromkeys(passage.code for passage in passages if passage.code))
        self._too_large: set[Span] = set()  # The code blocks and rows that have a placeholder.
        self.shown: list[tuple[Passage, Excerpt]] = []

    def add(self, passage: Passage) -> bool:
        """Add the passage with all of its row, or of its code block if that is short. Return if it fitted."""
        whole, table = passage.whole, passage.table
        if not whole:
            return self._add_exactly(passage)
        if whole in self._too_large:
            return False
        start = table.start if table and whole.start == table.body else whole.start
        extended = replace(passage, start=min(passage.start, start), end=whole.end)
        if table:
            return self._add_exactly(extended)
        is_short = whole.end - whole.start <= min(_LONGEST_WHOLE_CODE, self._max_chars // 2)
        return (is_short and self._add_exactly(extended)) or self._add_exactly(passage)

    def _add_exactly(self, passage: Passage) -> bool:
        if passage.end - passage.start > self._max_chars:
            return False
        touching = [n for n, (other, _) in enumerate(self.shown) if self._touch(passage, other)]
        parts = [passage, *(self.shown[n][0] for n in touching)]
        joined = replace(min(parts, key=lambda part: part.start), end=max(part.end for part in parts))
        shown = [entry for n, entry in enumerate(self.shown) if n not in touching]
        place = min(touching, default=len(shown))
        shown.insert(place, (joined, self._excerpt(joined, is_first=place == 0)))
        return self._keep_if_it_fits(shown)

    def add_placeholder(self, passage: Passage) -> None:
        """Add a note that locates a code block or row that does not fit, after its introduction."""
        if not (whole := passage.whole) or whole in self._too_large:
            return
        if any(shown.start < whole.end and whole.start < shown.end for shown, _ in self.shown):
            return
        kind = "table row" if passage.table else "code block"
        note = f"[A {kind} of {whole.end - whole.start} characters at offset {whole.start} does not fit.]"
        start = min(passage.start, whole.start)
        for end in (max(start, (passage.table or whole).start), start):
            introduction = Passage(start, end, passage.path, whole)
            excerpt = self._excerpt(introduction, is_first=not self.shown, note=note)
            if self._keep_if_it_fits([*self.shown, (introduction, excerpt)]):
                self._too_large.add(whole)
                return

    def _keep_if_it_fits(self, shown: list[tuple[Passage, Excerpt]]) -> bool:
        if fits := sum(len(excerpt.text) + len(_GAP) for _, excerpt in shown) - len(_GAP) <= self._max_chars:
            self.shown = shown
        return fits

    def _touch(self, one: Passage, other: Passage) -> bool:
        """Return whether two passages overlap, or have only a blank line between them in one section."""
        start, end = min(one.end, other.end), max(one.start, other.start)
        if other.whole in self._too_large or end - start > 2 * len(_GAP):
            return False
        return end < start or (one.path == other.path and not self._content[start:end].strip())

    def _excerpt(self, passage: Passage, is_first: bool, note: str = "") -> Excerpt:
        text = self._content[passage.start : passage.end].rstrip()
        if (table := passage.table) and table.body <= passage.start:
            text = self._content[table.start : table.body] + text
        first, last = self._code_around(passage.start), self._code_around(passage.end)
        if first:
            text = self._content[first.start : self._content.find("\n", first.start) + 1] + text
        if last:
            text += self._content[self._content.rfind("\n", 0, last.end) : last.end]
        notes = [*self._notes_on_partial_tables(passage)]
        notes += [self._note_on_partial_code(passage, code) for code in dict.fromkeys((first, last)) if code]
        if not all(fence.is_closed for fence in sections.fences(text, 0, len(text))):
            text = markdown.fence(text, "")  # Or the excerpts after this one would be read as code.
        parts = self._label(passage, is_first), text, note or "\n".join(notes)
        return Excerpt(passage.start, passage.end, _GAP.join(filter(None, parts)))

    def _code_around(self, offset: int) -> Span | None:
        """Return the code block that a cut at this offset would divide, if any."""
        before = bisect_left(self._code_blocks, (offset,))
        return code if before and offset < (code := self._code_blocks[before - 1]).end else None

    def _note_on_partial_code(self, passage: Passage, code: Span) -> str:
        lines = self._content.count("\n", *code) - 1
        first, last = (
            min(max(1, self._content.count("\n", code.start, offset)), lines)
            for offset in (passage.start, passage.end - 1)
        )
        return f"[Lines {first} to {last} of {lines}. The whole code block is at offset {code.start}.]"

    def _label(self, passage: Passage, is_first: bool) -> str:
        """Return the offset and heading path, without terms that the passage shows, and shortened to fit."""
        if passage.label:
            return f"[offset {passage.start}] {passage.label}"
        around = passage.path
        if not is_first and len(around) > 1 and (around[0].start, around[0].end) == (0, len(self._content)):
            around = around[1:]  # The page's title is in the first label already.
        path = [
            operations.shortened_title(section, _LONGEST_TITLE)
            for section in titles.join_synonyms(around, self._content)
            if section.is_heading or not passage.start <= section.start < passage.end
        ]
        while len(path) > 1 and len(" > ".join(path)) > self._max_chars // 4:
            del path[0]
        return f"[offset {passage.start}] {' > '.join(path)}".rstrip()

    def _notes_on_partial_tables(self, passage: Passage) -> Iterator[str]:
        """Yield a note for each table that is shown in part, which would otherwise look complete."""
        for table in self._tables:
            start, end = max(passage.start, table.body), min(passage.end, table.end)
            if start < end and (start, end) != (table.body, table.end):
                shown = self._content.count("\n", start, end) + 1
                rows = self._content.count("\n", table.body, table.end) + 1
                yield f"[{shown} of {rows} rows. The whole table is at offset {table.start}.]"
