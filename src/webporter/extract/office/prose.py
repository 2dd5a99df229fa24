"""Writes anydoc's model of a document as Markdown, by way of the blocks that HTML pages have."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain, count
from typing import NamedTuple

import anydoc

from webporter.extract.document import Options
from webporter.extract.html.blocks import LINE_BREAK, Cell, Kind, LayoutBuilder, Mark, Run, Span, Table
from webporter.extract.html.links import LinkResolver
from webporter.extract.html.render import render
from webporter.extract.markdown import Nest
from webporter.extract.office import marks
from webporter.extract.office.prepared import zipped

Restyle = Callable[[str, str], str]  # Puts marks into a text, given what precedes it in its paragraph.

CONTEXT = 12  # How many of the preceding characters a `Restyle` is given.

_CODE, _STRUCK = Span(Mark.CODE), Span(Mark.STRIKETHROUGH)
_STYLES = {"bold": Mark.STRONG, "italic": Mark.EMPHASIS, "strike": Mark.STRIKETHROUGH, "code": Mark.CODE}
_SCRIPTS = {marks.SUPERSCRIPT: Span(Mark.SUPERSCRIPT), marks.SUBSCRIPT: Span(Mark.SUBSCRIPT)}
_LETTERS = {"lower_alpha": "a", "upper_alpha": "A", "lower_roman": "i", "upper_roman": "I"}
_MARKDOWN_NUMBER = re.compile(r"\d{1,9}[.)]")
_DEEPEST_HEADING = 6
_ONE_PARAGRAPH = (
    '<w:document xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" '
    'xmlns:m="http://schemas.openxmlformats.org/officeDocument/2006/math" '
    'xmlns:a="http://schemas.openxmlformats.org/drawingml/2006/main"><w:body><w:p>{}</w:p></w:body></w:document>'
)
_FUNCTIONS = "sin|cos|tan|cot|sec|csc|sinh|cosh|tanh|arcsin|arccos|arctan|log|ln|exp|lim|min|max|det"
# anydoc spells out what Word stores, such as that a digit is upright. These give the TeX that people write.
_TEX_SIMPLIFICATIONS = (
    (re.compile(rf"\\mathrm\{{({_FUNCTIONS})\}}"), r"\\\1 "),
    (re.compile(r"\\mathrm\{((?:[^A-Za-z{}\\]|\\[a-z]++)*+)\}"), r"\1 "),
    (re.compile(r"(\\[A-Za-z]++ (?=[A-Za-z])|\\ |\\text\{[^{}]*\})| "), r"\1"),
    (re.compile(r"(?<![_^])\{([\d.]+|\\[a-z]++)\}(?=[_^])"), r"\1"),
    (re.compile(r"([_^])\{(\d)\}(?!\d)"), r"\1\2"),
)


def to_markdown(
    document: anydoc.Document, options: Options, restyle: Restyle | None = None, code: Sequence[str] = ()
) -> str:
    """Return a document with its notes. `code` has the text of paragraphs that are code without a mark."""
    builder = _DocumentBuilder(document, options, restyle, code)
    builder.add_blocks(document.blocks)
    for note in document.notes:
        with builder.nested(Nest.footnote(builder.labels[note.id], next(builder.owners))):
            builder.add_blocks(note.blocks)
    return builder.markdown()


def equation(markup: str) -> str:
    """Return an element of Office's math as TeX. anydoc reads it only as part of a document."""
    file = zipped({"word/document.xml": _ONE_PARAGRAPH.format(markup).encode()})
    blocks = anydoc.to_document(file, "docx").blocks
    return _simplified("".join(block.text or plain_text(block.content or ()) for block in blocks))


def plain_text(inlines: Sequence[anydoc.Inline]) -> str:
    return "".join(
        "\n" if inline.kind == "line_break" else inline.text or plain_text(inline.content or ())
        for inline in inlines
    )


class CellSource(NamedTuple):
    """A table's cell: a function that adds its blocks, and how many columns and rows it spans."""

    add_blocks: Callable[[], None]
    width: int
    height: int


class Builder(LayoutBuilder):
    """Collects paragraphs, listings and tables, whichever library read them."""

    def __init__(self, options: Options) -> None:
        super().__init__()
        self.owners = count()
        self.is_in_cell = False
        self._options = options
        self._reader = marks.Reader()
        self._listing: list[str] = []
        self.open_box("body", {})

    def markdown(self) -> str:
        self.end_listing()
        self.close_box()
        links = LinkResolver("about:blank") if self._options.links else None
        return render(self.layout, range(len(self.layout.blocks)), links)[0]

    def add_paragraph(self, runs: list[Run], level: int = 0, may_be_listing: bool = True) -> None:
        """Neighbouring paragraphs that are all code, and empty ones between them, form one listing."""
        self._reader = marks.Reader()
        is_code = [_CODE in spans for text, spans in runs if text.strip()]
        if may_be_listing and not level and all(is_code) and (is_code or self._listing):
            self._listing.append("".join(text for text, _ in runs).replace(LINE_BREAK, "\n"))
            return
        self.end_listing()
        if is_code:
            self.kind = Kind.HEADING if level else Kind.TEXT
            self.level, self.runs = min(level, _DEEPEST_HEADING), runs
            self.end_block()

    def end_listing(self) -> None:
        self.add_code("\n".join(self._listing))
        self._listing.clear()

    def add_code(self, code: str, language: str = "") -> None:
        if code.strip():
            self.add_block(Kind.CODE, code.replace("\xa0", " ").strip("\n").rstrip(), []).language = language

    @contextmanager
    def nested(self, *nests: Nest) -> Iterator[None]:
        self.end_listing()
        outer, self.nests = self.nests, (*self.nests, *nests)
        yield
        self.nests = outer

    def add_table(self, rows: Sequence[Sequence[CellSource]], header_rows: int = 0) -> None:
        self.end_listing()
        if sum(map(len, rows)) <= 1:
            for cell in chain(*rows):
                cell.add_blocks()
        elif self.is_in_cell:  # Markdown has no table inside a table, so each row becomes a line.
            for row in rows:
                texts = (" ".join(block.text for block in self._filled(cell).blocks) for cell in row)
                self.add_paragraph([(" | ".join(texts), ())])
        elif self._options.tables:
            # Word seldom marks a header, so the first row is taken for one, with the rows that it spans.
            depth = header_rows or max((cell.height for cell in rows[0]), default=1)
            grid = [list(map(self._filled, row)) for row in rows]
            self.add_block(Kind.TABLE, "", []).table = Table(grid, depth if depth < max(2, len(rows)) else 0)

    def _filled(self, cell: CellSource) -> Cell:
        first, outer = len(self.layout.blocks), (self.nests, self.is_in_cell)
        self.nests, self.is_in_cell = (), True
        cell.add_blocks()
        self.nests, self.is_in_cell = outer
        return Cell(self.pop_blocks(first), cell.width, cell.height)

    def marked_runs(self, text: str, outer: tuple[Span, ...], emphasis: Sequence[Span]) -> Iterator[Run]:
        """Split text at its marks. Code and scripts lose their bold and italics, which would cut them up."""
        for part, found in self._reader.read(text):
            struck = (_STRUCK,) if marks.STRUCK in found or _STRUCK in emphasis else ()
            if scripts := [span for mark, span in _SCRIPTS.items() if mark in found]:
                yield part, (*outer, *struck, scripts[0])
            elif marks.CODE in found or _CODE in emphasis:
                yield part, (*outer, *struck, _CODE)
            else:
                yield part, tuple(dict.fromkeys((*outer, *emphasis, *struck)))


class _DocumentBuilder(Builder):
    def __init__(
        self, document: anydoc.Document, options: Options, restyle: Restyle | None, code: Sequence[str]
    ) -> None:
        super().__init__(options)
        self.labels = {note.id: str(number) for number, note in enumerate(document.notes, 1)}
        self._restyle = restyle
        self._code = {text.replace("\t", " "): text for text in code}  # anydoc gives a space for a tab.
        self._before = ""  # The end of the paragraph's text so far.

    def add_blocks(self, blocks: Sequence[anydoc.Block]) -> None:
        is_short_item = bool(self.nests) and sum(block.kind == "paragraph" for block in blocks) == 1
        for block in blocks:
            if block.kind in ("paragraph", "heading"):
                self._before = ""
                runs = list(self._runs(block.content or (), ()))
                if self._code and (code := self._code.get(plain_text(block.content or ()))):
                    runs = [(code.replace("\n", LINE_BREAK), (_CODE,))]
                is_name = is_short_item and not any(text == LINE_BREAK for text, _ in runs)
                self.add_paragraph(runs, block.level or 0, may_be_listing=not is_name)
            else:
                self.end_listing()
                self._add_other(block)
        self.end_listing()

    def _add_other(self, block: anydoc.Block) -> None:
        if block.list:
            self._add_list(block.list)
        elif block.table:
            self._add_table(block.table)
        elif block.blocks:
            self._add_nested(block.blocks, Nest.quotation(next(self.owners)))
        elif block.kind == "code_block":
            code = "".join(part for part, _ in marks.Reader().read(block.text or ""))
            self.add_code(code, block.lang or "")
        elif block.kind == "math":
            tex = _simplified(block.text or "")
            self.add_block(Kind.MATH, tex, [(tex, (Span(Mark.MATH),))])

    def _add_nested(self, blocks: Sequence[anydoc.Block], *nests: Nest) -> None:
        with self.nested(*nests):
            self.add_blocks(blocks)

    def _add_list(self, listed: anydoc.List) -> None:
        owner, items = next(self.owners), listed.items
        for number, item in enumerate(items, listed.start):
            blocks, label = item.blocks, item.marker_label
            is_skipped_level = blocks and blocks[0].list
            # In slides, the text of every cell is a list.
            is_bulleted_cell = self.is_in_cell and len(items) == 1 and listed.marker == "bullet"
            if is_skipped_level or is_bulleted_cell:
                self._add_nested(blocks)
            elif label and _MARKDOWN_NUMBER.fullmatch(label):
                self._add_nested(blocks, Nest(f"{label} ", " " * (len(label) + 1), owner))
            elif label:
                self._add_nested(blocks, Nest("- ", "  ", owner, label=label))
            elif listed.marker in _LETTERS and 0 < number < 4000:
                self._add_nested(blocks, Nest.lettered_item(number, _LETTERS[listed.marker], owner))
            else:
                self._add_nested(blocks, Nest.item(None if listed.marker == "bullet" else number, owner))

    def _add_table(self, table: anydoc.Table) -> None:
        rows = [[cell for slot in row if (cell := slot.cell)] for row in table.grid]
        if table.kind == "layout":
            for cell in chain(*rows):
                self.add_blocks(cell.blocks)
        else:
            self.add_table([list(map(self._source, row)) for row in rows], table.header_rows)

    def _source(self, cell: anydoc.Cell) -> CellSource:
        return CellSource(partial(self.add_blocks, cell.blocks), cell.col_span, cell.row_span)

    def _runs(self, inlines: Sequence[anydoc.Inline], outer: tuple[Span, ...]) -> Iterator[Run]:
        for inline in inlines:
            match inline.kind:
                case "text":
                    yield from self._text_runs(inline.text or "", inline.style, outer)
                case "link" if inline.target:
                    link = [Span(Mark.LINK, inline.target.value)] if self._options.links else []
                    yield from self._runs(inline.content or (), (*outer, *link))
                case "image" if inline.alt:
                    yield inline.alt, (*outer, Span(Mark.IMAGE))
                case "note_ref" if inline.note_id in self.labels:
                    yield self.labels[inline.note_id], (Span(Mark.FOOTNOTE),)
                case "math":
                    yield _simplified(inline.text or ""), (*outer, Span(Mark.MATH))
                case "checkbox":
                    yield "[x] " if inline.checked else "[ ] ", outer
                case "line_break":
                    yield LINE_BREAK, outer

    def _text_runs(self, text: str, style: anydoc.Style | None, outer: tuple[Span, ...]) -> Iterator[Run]:
        if self._restyle:
            before, self._before = self._before, (self._before + text)[-CONTEXT:]
            text = self._restyle(before, text)
        emphasis = [Span(mark) for name, mark in _STYLES.items() if getattr(style, name, False)]
        return self.marked_runs(text, outer, emphasis)


def _simplified(tex: str) -> str:
    for pattern, replacement in _TEX_SIMPLIFICATIONS:
        tex = pattern.sub(replacement, tex)
    return tex
