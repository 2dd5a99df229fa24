"""The part of the walk that handles tables, whether they hold data, code or a page's layout."""

from collections.abc import Callable
from itertools import takewhile

from selectolax.lexbor import LexborNode

from webporter.extract.html import code, roles, tables
from webporter.extract.html.blocks import Cell, Kind, Mark, Span, Table
from webporter.extract.html.containers import ContainerWalker
from webporter.extract.html.phrases import DEEPEST_DOUBT
from webporter.extract.html.roles import whole_number
from webporter.extract.html.tables import Row
from webporter.extract.html.visibility import Attributes
from webporter.extract.markdown import Nest


class CellWalker(ContainerWalker):
    def _table(self, node: LexborNode, attributes: Attributes) -> None:
        # Markdown has no table within a table.
        if self._in_cell or self._out.kind or self._doubts >= DEEPEST_DOUBT:
            self._block(node, attributes)
            return
        self._doubts += 1
        rows = tables.rows_of(node, self._sight)
        if code.is_listing(rows):
            self._preformatted(node, attributes)
        elif tables.holds_data(node, rows):
            self._captioned(node, attributes, rows, self._grid)
        elif tables.is_headed_column(rows):
            self._captioned(node, attributes, rows, self._entries)
        else:
            self._block(node, attributes)
        self._doubts -= 1

    def _captioned(
        self, table: LexborNode, attributes: Attributes, rows: list[Row], add: Callable[[list[Row]], None]
    ) -> None:
        self._out.end_block()
        self._out.open_box(table.tag, attributes)
        for child in table.iter():
            if child.tag == "caption" and not self._sight.hides(child, child.attributes):
                self._block(child, child.attributes)
        add(rows)
        self._out.close_box()

    def _grid(self, rows: list[Row]) -> None:
        table = Table([[self._cell(cell) for cell in row] for row in rows], tables.header_rows(rows))
        if blocks := [block for row in table.rows for cell in row for block in cell.blocks]:
            text = " ".join([block.text for block in blocks])
            self._out.add_block(
                Kind.TABLE, text, [run for block in blocks for run in block.runs]
            ).table = table

    def _entries(self, rows: list[Row]) -> None:
        """One column of paragraphs and samples reads best as a list."""
        (header,), *entries = rows
        self._block(header, header.attributes)
        blocks = self._out.layout.blocks
        for (cell,) in entries:
            first = len(blocks)
            self._nested(cell, cell.attributes, Nest.item(None, header.mem_id))
            for term in takewhile(lambda block: block.kind is Kind.TERM, blocks[first:]):
                term.defined_until = len(blocks)

    def _layout_cell(self, node: LexborNode, attributes: Attributes) -> None:
        if self._in_cell:  # A row of the inner table stays on one line.
            self._set_apart(node)
        else:
            self._block(node, attributes)

    def _cell(self, node: LexborNode) -> Cell:
        out, attributes = self._out, node.attributes
        first, nests = len(out.layout.blocks), out.nests
        out.nests, self._in_cell = (), True
        self._children(node)
        if not out.runs and len(out.layout.blocks) == first:
            out.add_atom(roles.icon_label(node, self._sight), Span(Mark.IMAGE))
        out.end_block()
        out.nests, self._in_cell = nests, False
        spans = whole_number(attributes, "colspan", 1), whole_number(attributes, "rowspan", 1)
        return Cell(out.take_since(first), *spans)
