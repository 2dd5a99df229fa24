"""The walker's handlers for blocks: paragraphs, headings, entries, lists, quotations and tables."""

import re
from dataclasses import dataclass
from itertools import takewhile
from typing import Self

from selectolax.lexbor import LexborNode

from webporter.extract.html import (
    code,
    diffs,
    line_numbers,
    references,
    roles,
    tables,
)
from webporter.extract.html.blocks import Attributes, Cell, Kind, Mark, Span
from webporter.extract.html.roles import int_attribute
from webporter.extract.html.tables import Row
from webporter.extract.html.visibility import Visibility
from webporter.extract.html.walk_inline import CODE, MAX_SCAN_DEPTH, STRONG, Handler, InlineWalker
from webporter.extract.markdown import Nest

MAX_NEST_DEPTH = 12  # Of lists and quotations.
_MAX_HEADING_LENGTH = 300
_MAX_LETTERED_NUMBER = 3999
_LIST_STYLE = re.compile(r"(lower|upper)-?(alpha|latin|roman)")


@dataclass(slots=True)
class _OpenList:
    """The list that the walk is in. `next_number` is None if it has bullets."""

    mem_id: int
    next_number: int | None = None
    step: int = 1
    letters: str = ""  # "a", "A", "i" or "I" if it does not count in digits.
    has_markers: bool = True
    last_item: Nest | None = None


class BlockWalker(InlineWalker):
    """The base class of `walk.Walker`, which chooses among these handlers."""

    def __init__(self, visibility: Visibility, reads_widgets: bool) -> None:
        super().__init__(visibility, reads_widgets)
        self._open_list = _OpenList(0)
        self._badges: list[LexborNode] = []  # They wait for the heading that follows them.
        self._last_level = 1  # Of the last heading, not counting those of entries.

    # Paragraphs, headings and definitions

    def _block(self, node: LexborNode, attrs: Attributes) -> None:
        out = self._out
        if out.kind:  # Inside a heading or a term, a <div> is only there for styling.
            self._between_spaces(node, attrs)
            return
        if out.runs:
            out.end_block()
        out.open_box(node.tag, attrs)
        self._children(node)
        if out.runs:
            out.end_block()
        out.close_box()

    def _heading_or_term(self, node: LexborNode, attrs: Attributes) -> None:
        if (tag := str(node.tag)) == "dt":
            self._titled(node, attrs, Kind.TERM, 0)
        else:
            self._last_level = int(tag[1])
            self._titled(node, attrs, Kind.HEADING, self._last_level)

    def _titled(self, node: LexborNode, attrs: Attributes, kind: Kind, level: int) -> None:
        """Add the element as a heading or a term, and then the badges that stood before it."""
        out = self._out
        out.end_block()
        out.open_box(node.tag, attrs)
        outer = out.kind, out.level
        # A heading that was never closed contains the paragraphs after it, and is treated as plain text.
        if self._scan_depth < MAX_SCAN_DEPTH and (
            len(node.text(strip=True)) < _MAX_HEADING_LENGTH or not node.css_first("p, div")
        ):
            out.kind, out.level = kind, level
        self._scan_depth += 1
        self._children(node)
        self._scan_depth -= 1
        out.end_block()
        out.kind, out.level = outer
        out.close_box()
        if self._badges:
            self._add_waiting_badges()

    def _signature(self, node: LexborNode, attrs: Attributes) -> None:
        if text := " ".join(code.exact_text(node, self._visibility).split()).removesuffix("[source]"):
            self._out.add_boxed(node.tag, attrs, Kind.TERM, text, [(text, (CODE,))])

    def _definition(self, node: LexborNode, attrs: Attributes) -> None:
        """Add a definition, and record its end in each of the terms just before it."""
        self._out.end_block()
        blocks = self._out.layout.blocks
        first = len(blocks)
        self._block(node, attrs)
        if 0 < first < len(blocks) and blocks[first - 1].kind is Kind.TERM and not blocks[first].kind:
            # Texinfo puts an entry's id in its definition.
            blocks[first - 1].anchors += blocks[first].anchors
        while first and blocks[first - 1].kind is Kind.TERM and not blocks[first - 1].definition_end:
            first -= 1
            blocks[first].definition_end = len(blocks)

    def _summary(self, node: LexborNode, attrs: Attributes) -> None:
        self._with_span(STRONG, BlockWalker._block, node, attrs)

    # Entries of references

    def _badge(self, node: LexborNode, attrs: Attributes, handler: Handler[Self]) -> None:
        """Add a badge. One that opens an entry waits for the heading, or it would end the entry before."""
        out = self._out
        opens_box = not out.runs and out.is_box_empty()
        if opens_box and not out.kind and references.precedes_heading(node):
            self._badges.append(node)
            return
        first = len(out.layout.blocks)
        out.add_text(" ")
        handler(self, node, attrs)
        out.add_text(" ")
        if first and "stab" in (attrs.get("class") or "").split():
            for block in out.layout.blocks[first:]:
                block.belongs_with = range(first - 1, first)

    def _add_waiting_badges(self) -> None:
        out, badges, self._badges = self._out, self._badges, []
        first = len(out.layout.blocks)
        for badge in badges:
            if version := badge.css_first(".since"):
                out.add_text("Since " if version.text(strip=True)[:1].isdecimal() else "")
                self._between_spaces(version, {})
            elif not badge.css_first("a.src"):
                self._between_spaces(badge, {})
        out.end_block()
        for block in out.layout.blocks[first:]:
            block.belongs_with = range(max(first - 1, 0), first)

    def _directive(self, node: LexborNode, attrs: Attributes, name: str) -> None:
        out = self._out
        heading = out.add_boxed("h5", {}, Kind.HEADING, name, [(name, ())])
        first = len(out.layout.blocks)
        self._block(node, attrs)
        heading.level = min(self._last_level + 1, 6)
        # The blocks are kept with each other, and with the description.
        for block in out.layout.blocks[first - 1 :]:
            block.belongs_with = range(first - 1, len(out.layout.blocks) + 1)

    def _entry_list(self, node: LexborNode, attrs: Attributes) -> None:
        """Add a list whose items are entries. They get no bullets, so that their headings start a line."""
        outer, self._open_list = self._open_list, _OpenList(node.mem_id, has_markers=False)
        self._block(node, attrs)
        self._open_list = outer

    # Lists and quotations

    def _nested(self, node: LexborNode, attrs: Attributes, nest: Nest) -> None:
        """Add the element's blocks inside a list item, a quotation or a footnote."""
        out = self._out
        if out.runs:
            out.end_block()
        outer = out.nests
        out.nests = (*outer[: MAX_NEST_DEPTH - 1], nest)
        self._block(node, attrs)
        if out.runs:
            out.end_block()
        out.nests = outer

    def _list(self, node: LexborNode, attrs: Attributes) -> None:
        outer = self._open_list
        self._open_list = _numbered_list(node, attrs) if node.tag == "ol" else _OpenList(node.mem_id)
        # Rich-text editors put a sublist after its item instead of inside it.
        item = outer.last_item
        if item and item not in self._out.nests and node.parent and node.parent.mem_id == outer.mem_id:
            self._nested(node, attrs, item)
        else:
            self._block(node, attrs)
        self._open_list = outer

    def _list_item(self, node: LexborNode, attrs: Attributes) -> None:
        owner = self._open_list
        if not owner.has_markers:
            self._block(node, attrs)
            return
        if (number := owner.next_number) is not None:
            number = int_attribute(attrs, "value", number)
            owner.next_number = max(number + owner.step, 0)
        if owner.letters and number and number <= _MAX_LETTERED_NUMBER:
            owner.last_item = Nest.lettered_item(number, owner.letters, owner.mem_id)
        else:
            owner.last_item = Nest.item(number, owner.mem_id)
        blocks = self._out.layout.blocks
        first = len(blocks)
        self._nested(node, attrs, owner.last_item)
        if len(blocks) > first + 1 and blocks[first].text in ("[x]", "[ ]") and not blocks[first + 1].kind:
            # The item's text is in a paragraph of its own, and the checkbox belongs on that line.
            blocks[first + 1].runs[:0], blocks[first].runs = blocks[first].runs, []

    def _quotation(self, node: LexborNode, attrs: Attributes) -> None:
        self._nested(node, attrs, Nest.quotation(node.mem_id))

    def _admonition(self, node: LexborNode, attrs: Attributes) -> None:
        # AsciiDoc gives the label, such as "Tip", only as the title of an icon.
        if icon := node.css_first("td.icon > i[title]"):
            icon.replace_with(icon.attrs.sget("title"))
        self._nested(node, attrs, Nest.admonition(node.mem_id))

    # Tables

    def _table(self, node: LexborNode, attrs: Attributes) -> None:
        """Add a table as code, as data or as a list. One that only arranges the page is a plain container."""
        # Markdown cannot put a table inside a cell or a heading.
        if self._in_cell or self._out.kind or self._scan_depth >= MAX_SCAN_DEPTH:
            self._block(node, attrs)
            return
        self._scan_depth += 1
        rows = tables.visible_rows(node, self._visibility)
        if diffs.is_table(node, rows):
            self._diff_table(attrs, rows)
        elif line_numbers.is_numbered_table(rows):
            self._code_block(node, attrs)
        elif (is_data := tables.is_data_table(node, rows)) or tables.is_column_with_header(rows):
            self._out.end_block()
            self._out.open_box(node.tag, attrs)
            for child in node.iter():
                if child.tag == "caption" and not self._visibility.hides(child, child.attributes):
                    self._block(child, child.attributes)
            (self._add_rows_as_table if is_data else self._add_rows_as_list)(rows)
            self._out.close_box()
        else:
            self._block(node, attrs)
        self._scan_depth -= 1

    def _table_without_tags(self, node: LexborNode, attrs: Attributes) -> bool:
        """Add a table that is made of elements such as <div>, and return whether this was one."""
        if self._in_cell or self._out.kind or not (rows := tables.rows_without_tags(node, self._visibility)):
            return False
        self._out.end_block()
        self._out.open_box("table", attrs)
        self._add_rows_as_table(rows)
        self._out.close_box()
        return True

    def _diff_table(self, attrs: Attributes, rows: list[Row]) -> None:
        for part in diffs.read_table(rows, lambda cell: code.line_text(cell, self._visibility)):
            if not isinstance(part, str):
                self._block(part, part.attributes)
            elif part.strip():
                self._out.add_boxed("pre", attrs, Kind.CODE, part, []).language = "diff"

    def _add_rows_as_table(self, rows: list[Row]) -> None:
        table = tables.read_table(rows, self._read_cell)
        if blocks := [block for row in table.rows for cell in row for block in cell.blocks]:
            runs = [run for block in blocks for run in block.runs]
            self._out.add_block(Kind.TABLE, " ".join([block.text for block in blocks]), runs).table = table

    def _add_rows_as_list(self, rows: list[Row]) -> None:
        """Add a single column as a list, which suits cells that contain paragraphs and code."""
        (header,), *entries = rows
        self._block(header, header.attributes)
        blocks = self._out.layout.blocks
        for (cell,) in entries:
            first = len(blocks)
            self._nested(cell, cell.attributes, Nest.item(None, header.mem_id))
            for term in takewhile(lambda block: block.kind is Kind.TERM, blocks[first:]):
                term.definition_end = len(blocks)

    def _read_cell(self, node: LexborNode) -> Cell:
        """Return a data table's cell. Its blocks belong to the cell, and do not stay in the layout."""
        out, attrs = self._out, node.attributes
        first, nests = len(out.layout.blocks), out.nests
        out.nests, self._in_cell = (), True
        self._children(node)
        if not out.runs and len(out.layout.blocks) == first and next(node.iter(), None):
            if text := roles.screen_reader_text(node, self._visibility):
                out.add_text(text)
            else:
                out.add_span(roles.icon_label(node, self._visibility), Span(Mark.IMAGE))
        out.end_block()
        out.nests, self._in_cell = nests, False
        width, height = int_attribute(attrs, "colspan", 1), int_attribute(attrs, "rowspan", 1)
        return Cell(out.pop_blocks(first), width, height)

    def _layout_cell(self, node: LexborNode, attrs: Attributes) -> None:
        if self._in_cell:  # Each row of a table within a table stays on one line.
            self._between_spaces(node, attrs)
        else:
            self._block(node, attrs)


def _numbered_list(node: LexborNode, attrs: Attributes) -> _OpenList:
    first, step = (sum(child.tag == "li" for child in node.iter()), -1) if "reversed" in attrs else (1, 1)
    return _OpenList(node.mem_id, int_attribute(attrs, "start", first), step, _letters(attrs))


def _letters(attrs: Attributes) -> str:
    """Return "a", "A", "i" or "I" for an <ol> that counts in letters or Roman numerals, and otherwise ""."""
    if style := _LIST_STYLE.search(f"{attrs.get('style')} {attrs.get('class')}"):
        letter = "i" if style[2] == "roman" else "a"
        return letter.upper() if style[1] == "upper" else letter
    return kind if (kind := attrs.get("type") or "") in ("a", "A", "i", "I") else ""
