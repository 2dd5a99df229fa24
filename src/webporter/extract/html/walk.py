"""One walk over the DOM, from elements to blocks. Most of a page's time is spent here."""

import sys
from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass, field
from itertools import takewhile

from selectolax.lexbor import LexborNode

from webporter.extract.html import code, roles, tables
from webporter.extract.html.blocks import Cell, Kind, Layout, Mark, Span, Table
from webporter.extract.html.phrases import CODE, ENCLOSURES, MARKS, STRONG, PhraseWalker
from webporter.extract.html.roles import Role, whole_number
from webporter.extract.html.tables import Row
from webporter.extract.html.visibility import NEVER_TEXT, Attributes, Sight
from webporter.extract.markdown import Nest

Handler = Callable[["Walker", LexborNode, Attributes], object]

_DEEPEST_NEST = 12
_DEEPEST_DOUBT = 30
_LONGEST_HEADING = 300
_MOST_FRAMES = 10_000_000  # Python's own calls use no C stack, so memory is the only bound on nesting.
_NOTE_TAGS = ("aside", "div", "li", "p")


@dataclass(frozen=True, slots=True)
class Plan:
    sight: Sight = field(default_factory=Sight)
    revealed: Container[int] = ()  # Hidden elements to walk all the same, by `mem_id`.
    segments: Mapping[str, LexborNode] = field(default_factory=dict)  # For each <template>, by its id.
    skips_menus: bool = False


@dataclass(slots=True)
class _List:
    identity: int
    number: int | None = None
    step: int = 1
    last: Nest | None = None


class Walker(PhraseWalker):
    """The elements that were left out as hidden are listed in `hidden`."""

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan.sight)
        self.hidden: list[LexborNode] = []
        self._plan = plan
        self._segments = dict(plan.segments)
        self._roles: dict[str | None, Role | None] = {None: None}
        self._list = _List(0)
        # Enclosing elements that took a look at all they hold. Unlimited, those looks would be quadratic.
        self._doubts = 0

    def walk(self, body: LexborNode) -> Layout:
        usual_limit = sys.getrecursionlimit()
        sys.setrecursionlimit(_MOST_FRAMES)
        try:
            self._block(body, body.attributes)
        finally:
            sys.setrecursionlimit(usual_limit)
        return self._out.layout

    def _children(self, parent: LexborNode) -> None:
        out, known_roles = self._out, self._roles
        for node in parent.iter(True):
            if node.is_text_node:
                if (text := node.text_content) and (out.runs or not text.isspace()):
                    out.runs.append((text, out.spans))
            elif handler := _HANDLERS.get(node.tag, Walker._unknown):
                if not (attributes := node.attributes):
                    handler(self, node, attributes)
                    continue
                classes = attributes.get("class")
                if classes not in known_roles:
                    known_roles[classes] = roles.of_classes(classes or "", self._sight)
                role = known_roles[classes]
                if role is not None or "id" in attributes or "style" in attributes or "hidden" in attributes:
                    self._examine(node, attributes, role, handler)
                else:
                    handler(self, node, attributes)

    def _examine(self, node: LexborNode, attributes: Attributes, role: Role | None, handler: Handler) -> None:
        if (
            self._sight.hides(node, attributes, role is Role.HIDDEN)
            and node.mem_id not in self._plan.revealed
        ):
            self.hidden.append(node)
            return
        if anchor := attributes.get("id"):
            self._out.add_anchor(anchor)
            if anchor in self._footnotes and node.tag in _NOTE_TAGS:
                self._nested(node, attributes, Nest.footnote(self._footnotes.pop(anchor), 0))
                return
        if "style" in attributes and roles.is_styled_as_code(node, attributes["style"]):
            role = Role.CODE
        if role and self._doubts < _DEEPEST_DOUBT:
            self._doubts += 1
            self._with_role(node, attributes, role, handler)
            self._doubts -= 1
        else:
            handler(self, node, attributes)

    def _with_role(self, node: LexborNode, attributes: Attributes, role: Role, handler: Handler) -> None:
        match role:
            case Role.MENU if self._skips(node):
                pass
            case Role.FORMULA if self._formula(node, attributes):
                pass
            case Role.GUTTER if node.tag != "pre" and code.is_numbers(node) and not node.css_first("code"):
                pass
            case Role.COPY_BUTTON if roles.is_copy_button(node):
                pass
            case Role.CODE if roles.is_bare_sample(node, attributes):
                self._preformatted(node, attributes)
            case Role.SIGNATURE if node.tag in ("dt", "p", "div", "table"):
                self._signature(node, attributes)
            case Role.ADMONITION if node.tag in ("div", "aside"):
                self._admonition(node, attributes)
            case Role.LABEL:
                self._marked(STRONG, handler, node, attributes)
            case Role.AUTHOR if len(node.text(strip=True)) < roles.LONGEST_BYLINE:
                self._marked(Span(Mark.AUTHOR), handler, node, attributes)
            case _:
                handler(self, node, attributes)

    def _skips(self, node: LexborNode) -> bool:
        """A third of the web's elements are in menus, and are not worth a closer look."""
        if self._plan.skips_menus and roles.is_large_menu(node):
            self._out.end_block()
            self._out.menus += 1
            return True
        return False

    def _block(self, node: LexborNode, attributes: Attributes) -> None:
        out = self._out
        if out.kind:  # Inside a heading, a <div> is only styling.
            self._set_apart(node)
            return
        if out.runs:
            out.end_block()
        out.open_box(node.tag, attributes)
        self._children(node)
        if out.runs:
            out.end_block()
        out.close_box()

    def _landmark(self, node: LexborNode, attributes: Attributes) -> None:
        if not self._skips(node):
            self._block(node, attributes)

    def _hidden(self, node: LexborNode, attributes: Attributes) -> None:
        if node.mem_id in self._plan.revealed:
            self._block(node, attributes)
        else:
            self.hidden.append(node)

    def _dialog(self, node: LexborNode, attributes: Attributes) -> None:
        handler = Walker._block if "open" in attributes else Walker._hidden
        handler(self, node, attributes)

    def _template(self, node: LexborNode, attributes: Attributes) -> None:
        if segment := self._segments.pop(attributes.get("id") or "", None):
            self._children(segment)
        elif "shadowrootmode" in attributes:  # Browsers show this kind without any script.
            self._children(node.template_fragments()[0])

    def _heading(self, node: LexborNode, attributes: Attributes) -> None:
        out, tag = self._out, str(node.tag)
        out.end_block()
        out.open_box(tag, attributes)
        outer = out.kind, out.level
        # One that was never closed holds the paragraphs after it.
        if self._doubts < _DEEPEST_DOUBT and (
            len(node.text(strip=True)) < _LONGEST_HEADING or not node.css_first("p, div")
        ):
            out.kind, out.level = (Kind.TERM, 0) if tag == "dt" else (Kind.HEADING, int(tag[1]))
        self._doubts += 1
        self._children(node)
        self._doubts -= 1
        out.end_block()
        out.kind, out.level = outer
        out.close_box()

    def _signature(self, node: LexborNode, attributes: Attributes) -> None:
        if text := " ".join(code.text_of(node, self._sight).split()).removesuffix("[source]"):
            self._out.add_boxed(node.tag, attributes, Kind.TERM, text, [(text, (CODE,))])

    def _definition(self, node: LexborNode, attributes: Attributes) -> None:
        self._out.end_block()
        blocks = self._out.layout.blocks
        first = len(blocks)
        self._block(node, attributes)
        while first and blocks[first - 1].kind is Kind.TERM and not blocks[first - 1].defined_until:
            first -= 1
            blocks[first].defined_until = len(blocks)

    def _summary(self, node: LexborNode, attributes: Attributes) -> None:
        self._marked(STRONG, Walker._block, node, attributes)

    def _nested(self, node: LexborNode, attributes: Attributes, nest: Nest) -> None:
        out = self._out
        out.end_block()
        outer = out.nests
        out.nests = (*outer[: _DEEPEST_NEST - 1], nest)
        self._block(node, attributes)
        out.end_block()
        out.nests = outer

    def _listing(self, node: LexborNode, attributes: Attributes) -> None:
        out, outer = self._out, self._list
        self._list = _List(node.mem_id)
        if node.tag == "ol":
            is_reversed = "reversed" in attributes
            first = sum(child.tag == "li" for child in node.iter()) if is_reversed else 1
            self._list = _List(
                node.mem_id, whole_number(attributes, "start", first), -1 if is_reversed else 1
            )
        # Editors put a sublist after its item, not in it.
        if (
            outer.last
            and outer.last not in out.nests
            and node.parent
            and node.parent.mem_id == outer.identity
        ):
            self._nested(node, attributes, outer.last)
        else:
            self._block(node, attributes)
        self._list = outer

    def _item(self, node: LexborNode, attributes: Attributes) -> None:
        owner = self._list
        if (number := owner.number) is not None:
            number = whole_number(attributes, "value", number)
            owner.number = max(number + owner.step, 0)
        owner.last = Nest.item(number, owner.identity)
        self._nested(node, attributes, owner.last)

    def _quotation(self, node: LexborNode, attributes: Attributes) -> None:
        self._nested(node, attributes, Nest.quotation(node.mem_id))

    def _admonition(self, node: LexborNode, attributes: Attributes) -> None:
        # AsciiDoc names the kind only in the title of an icon.
        if icon := node.css_first("td.icon > i[title]"):
            icon.replace_with(icon.attrs["title"] or "")
        self._nested(node, attributes, Nest.admonition(node.mem_id))

    def _table(self, node: LexborNode, attributes: Attributes) -> None:
        # Markdown has no table within a table.
        if self._in_cell or self._out.kind or self._doubts >= _DEEPEST_DOUBT:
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


_BLOCK_TAGS = [
    "address", "article", "aside", "center", "div", "details", "dl", "fieldset", "figcaption",
    "figure", "form", "hgroup", "hr", "legend", "main", "p", "search", "section", "caption", "tr",
]  # fmt: skip
_HANDLERS: dict[str | None, Handler | None] = {
    **dict.fromkeys([*NEVER_TEXT, "-comment", None]),
    **dict.fromkeys(_BLOCK_TAGS, Walker._block),
    **dict.fromkeys(["nav", "header", "footer"], Walker._landmark),
    **dict.fromkeys(["h1", "h2", "h3", "h4", "h5", "h6", "dt"], Walker._heading),
    **dict.fromkeys(["ul", "ol", "menu"], Walker._listing),
    **dict.fromkeys(["pre", "listing", "xmp", "plaintext"], Walker._preformatted),
    **dict.fromkeys(["code", "kbd", "samp", "tt"], Walker._code),
    **dict.fromkeys(["math", "mjx-container", "script"], Walker._formula),
    **dict.fromkeys(["input", "select"], Walker._field),
    **dict.fromkeys(MARKS, Walker._emphasis),
    **dict.fromkeys(ENCLOSURES, Walker._enclosed),
    **dict.fromkeys(["td", "th"], Walker._layout_cell),
    "a": Walker._link,
    "blockquote": Walker._quotation,
    "br": Walker._line_break,
    "button": Walker._button,
    "dd": Walker._definition,
    "dialog": Walker._dialog,
    "img": Walker._image,
    "label": Walker._label,
    "li": Walker._item,
    "noscript": Walker._hidden,
    "span": Walker._inline,
    "summary": Walker._summary,
    "table": Walker._table,
    "template": Walker._template,
    "textarea": Walker._text_area,
}
