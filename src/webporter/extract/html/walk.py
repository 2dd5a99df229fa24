"""One walk over the DOM, from elements to blocks. Most of a page's time is spent here."""

import sys
from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass, field

from selectolax.lexbor import LexborNode

from webporter.extract.html import code, formulas, roles, tables
from webporter.extract.html.blocks import LINE_BREAK, Cell, Kind, Layout, Mark, Span, Table
from webporter.extract.html.builder import Builder
from webporter.extract.html.roles import Role, whole_number
from webporter.extract.html.visibility import NEVER_TEXT, Attributes, Sight
from webporter.extract.markdown import Nest

Handler = Callable[["Walker", LexborNode, Attributes], object]

_DEEPEST_NEST = 12
_DEEPEST_SPAN = 8
_LONGEST_HEADING = 300
_MOST_FRAMES = 10_000_000  # Python's own calls use no C stack, so memory is the only bound on nesting.
_STRONG, _CODE, _CONTROL = Span(Mark.STRONG), Span(Mark.CODE), Span(Mark.CONTROL)
_MARKS = {
    **dict.fromkeys(["b", "strong"], _STRONG),
    **dict.fromkeys(["i", "em"], Span(Mark.EMPHASIS)),
    **dict.fromkeys(["del", "s", "strike"], Span(Mark.STRUCK)),
    "sup": Span(Mark.RAISED),
    "label": _CONTROL,
}


@dataclass(frozen=True, slots=True)
class Plan:
    sight: Sight = field(default_factory=Sight)
    revealed: Container[int] = ()  # Hidden elements to walk all the same, by `mem_id`.
    segments: Mapping[str, LexborNode] = field(
        default_factory=dict
    )  # What each <template> stands for, by id.
    skips_menus: bool = False


@dataclass(slots=True)
class _List:
    identity: int
    number: int | None = None


class Walker:
    """The elements that were left out as hidden are listed in `hidden`."""

    def __init__(self, plan: Plan) -> None:
        self.hidden: list[LexborNode] = []
        self._plan = plan
        self._sight = plan.sight
        self._segments = dict(plan.segments)
        self._roles: dict[str | None, Role | None] = {None: None}
        self._out = Builder()
        self._list = _List(0)
        self._footnotes: dict[str, str] = {}
        self._in_cell = False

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
                if (role or "id" in attributes or "style" in attributes or "hidden" in attributes) and (
                    self._is_hidden(node, attributes, role is Role.HIDDEN)
                ):
                    continue
                if role:
                    self._with_role(node, attributes, role, handler)
                else:
                    handler(self, node, attributes)

    def _is_hidden(self, node: LexborNode, attributes: Attributes, by_class: bool) -> bool:
        if self._sight.hides(node, attributes, by_class) and node.mem_id not in self._plan.revealed:
            self.hidden.append(node)
            return True
        if anchor := attributes.get("id"):
            self._out.add_anchor(anchor)
        return False

    def _with_role(self, node: LexborNode, attributes: Attributes, role: Role, handler: Handler) -> None:
        match role:
            case Role.MENU if self._skips(node):
                pass
            case Role.FORMULA if self._formula(node, attributes):
                pass
            case Role.GUTTER if code.is_numbers(node):
                pass
            case Role.COPY_BUTTON if roles.is_copy_button(node):
                pass
            case Role.CODE if not node.css_first("pre"):
                self._preformatted(node, attributes)
            case Role.SIGNATURE if node.tag in ("dt", "p", "div"):
                self._signature(node, attributes)
            case Role.ADMONITION if node.tag in ("div", "aside"):
                self._quotation(node, attributes)
            case Role.LABEL:
                self._marked(_STRONG, handler, node, attributes)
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

    # Blocks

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

    def _noscript(self, node: LexborNode, attributes: Attributes) -> None:
        if node.mem_id in self._plan.revealed:
            self._block(node, attributes)
        else:
            self.hidden.append(node)

    def _template(self, node: LexborNode, attributes: Attributes) -> None:
        if segment := self._segments.pop(attributes.get("id") or "", None):
            self._children(segment)

    def _heading(self, node: LexborNode, attributes: Attributes) -> None:
        out, tag = self._out, str(node.tag)
        out.end_block()
        out.open_box(tag, attributes)
        outer = out.kind, out.level
        # One that was never closed holds the paragraphs after it.
        if len(node.text(strip=True)) < _LONGEST_HEADING or not node.css_first("p, div"):
            out.kind, out.level = (Kind.TERM, 0) if tag == "dt" else (Kind.HEADING, int(tag[1]))
        self._children(node)
        out.end_block()
        out.kind, out.level = outer
        out.close_box()

    def _signature(self, node: LexborNode, attributes: Attributes) -> None:
        if text := " ".join(code.text_of(node, self._sight).split()).removesuffix("[source]"):
            self._out.add_boxed(node.tag, attributes, Kind.TERM, text, [(text, (_CODE,))])

    def _definition(self, node: LexborNode, attributes: Attributes) -> None:
        self._out.end_block()
        blocks = self._out.layout.blocks
        first = len(blocks)
        self._block(node, attributes)
        while first and blocks[first - 1].kind is Kind.TERM and not blocks[first - 1].defined_until:
            first -= 1
            blocks[first].defined_until = len(blocks)

    def _summary(self, node: LexborNode, attributes: Attributes) -> None:
        self._marked(_STRONG, Walker._block, node, attributes)

    def _nested(self, node: LexborNode, attributes: Attributes, nest: Nest) -> None:
        out = self._out
        out.end_block()
        outer = out.nests
        out.nests = (*outer[: _DEEPEST_NEST - 1], nest)
        self._block(node, attributes)
        out.end_block()
        out.nests = outer

    def _listing(self, node: LexborNode, attributes: Attributes) -> None:
        outer = self._list
        self._list = _List(node.mem_id, whole_number(attributes, "start", 1) if node.tag == "ol" else None)
        self._block(node, attributes)
        self._list = outer

    def _item(self, node: LexborNode, attributes: Attributes) -> None:
        owner = self._list
        if (number := owner.number) is not None:
            number = whole_number(attributes, "value", number)
            owner.number = number + 1
        if self._footnotes and (label := self._footnotes.get(attributes.get("id") or "")):
            self._nested(node, attributes, Nest.footnote(label, owner.identity))
        else:
            self._nested(node, attributes, Nest.item(number, owner.identity))

    def _quotation(self, node: LexborNode, attributes: Attributes) -> None:
        self._nested(node, attributes, Nest.quotation(node.mem_id))

    def _preformatted(self, node: LexborNode, attributes: Attributes) -> None:
        text = code.text_of(node, self._sight).strip("\n")
        if text.strip() and not code.numbers_its_neighbour(node, text):
            self._out.add_boxed(node.tag, attributes, Kind.CODE, text, []).language = code.language_of(node)

    def _table(self, node: LexborNode, attributes: Attributes) -> None:
        out = self._out
        # Markdown has no table within a table.
        if self._in_cell or out.kind or (rows := tables.data_rows(node, self._sight)) is None:
            self._block(node, attributes)
            return
        out.end_block()
        out.open_box(node.tag, attributes)
        for child in node.iter():
            if child.tag == "caption" and not self._sight.hides(child, child.attributes):
                self._block(child, child.attributes)
        table = Table([[self._cell(cell) for cell in row] for row in rows], tables.header_rows(rows))
        if blocks := [block for row in table.rows for cell in row for block in cell.blocks]:
            text = " ".join([block.text for block in blocks])
            out.add_block(Kind.TABLE, text, [run for block in blocks for run in block.runs]).table = table
        out.close_box()

    def _cell(self, node: LexborNode) -> Cell:
        out, attributes = self._out, node.attributes
        first, nests = len(out.layout.blocks), out.nests
        out.nests, self._in_cell = (), True
        self._children(node)
        out.end_block()
        out.nests, self._in_cell = nests, False
        spans = whole_number(attributes, "colspan", 1), whole_number(attributes, "rowspan", 1)
        return Cell(out.take_since(first), *spans)

    # Running text

    def _inline(self, node: LexborNode, attributes: Attributes) -> None:
        if classes := attributes.get("class"):
            out = self._out
            out.names.append(classes)
            if out.runs and out.runs[-1][0][-1:].isalnum() and _starts_a_word(node, out.runs[-1][0][-1]):
                out.add_text(" ")
        self._children(node)

    def _unknown(self, node: LexborNode, attributes: Attributes) -> None:
        if self._out.runs or "-" not in (node.tag or ""):
            self._inline(node, attributes)
        else:  # A custom element, which may hold blocks.
            self._out.open_box(node.tag, attributes)
            self._children(node)
            self._out.close_box()

    def _set_apart(self, node: LexborNode, attributes: Attributes | None = None) -> None:
        self._out.add_text(" ")
        self._children(node)
        self._out.add_text(" ")

    def _marked(self, span: Span, handler: Handler, node: LexborNode, attributes: Attributes) -> None:
        out = self._out
        outer = out.spans
        if len(outer) < _DEEPEST_SPAN and span not in outer:
            out.spans = (*outer, span)
        handler(self, node, attributes)
        out.spans = outer

    def _emphasis(self, node: LexborNode, attributes: Attributes) -> None:
        self._marked(_MARKS[str(node.tag)], Walker._inline, node, {})

    def _link(self, node: LexborNode, attributes: Attributes) -> None:
        if "name" in attributes:
            self._out.add_anchor(attributes["name"] or "")
        if (target := attributes.get("href")) is None:
            self._inline(node, attributes)
        elif "#" in target and (label := roles.footnote_label(node, attributes)):
            self._footnotes[target.partition("#")[2]] = label
            self._out.add_atom(label, Span(Mark.FOOTNOTE))
        elif "#" not in target or not roles.is_permalink(node):
            self._marked(Span(Mark.LINK, target), Walker._inline, node, attributes)

    def _button(self, node: LexborNode, attributes: Attributes) -> None:
        if not roles.is_copy_button(node):
            self._out.names.append(attributes.get("class") or "")
            self._marked(_CONTROL, Walker._set_apart, node, attributes)

    def _code(self, node: LexborNode, attributes: Attributes) -> None:
        child = node.child
        if child is not None and child.is_text_node and child.next is None:
            text = child.text_content or ""
        elif node.css_first("pre"):
            self._inline(node, attributes)
            return
        else:
            text = code.text_of(node, self._sight)
        if "\n" in text.strip() and code.is_block(node, follows_text=bool(self._out.runs)):
            self._preformatted(node, attributes)
        else:
            self._out.add_atom(text, _CODE)

    def _formula(self, node: LexborNode, attributes: Attributes) -> bool:
        """Whether the element held one."""
        if (formula := formulas.tex_of(node, attributes)) is None:
            return False
        tex, is_displayed = formula[0].strip(), formula[1]
        if tex and is_displayed and not (self._out.kind or self._in_cell):
            self._out.add_boxed("math", {}, Kind.MATH, tex, [])
        else:
            self._out.add_atom(tex, Span(Mark.MATH))
        return True

    def _image(self, node: LexborNode, attributes: Attributes) -> None:
        self._out.images += 1
        if description := roles.description(attributes):
            self._out.names.append(attributes.get("class") or "")
            source = attributes.get("data-src") or attributes.get("src") or ""
            self._out.add_atom(f" {description} ", Span(Mark.IMAGE, "" if source[:5] == "data:" else source))

    def _field(self, node: LexborNode, attributes: Attributes) -> None:
        out, kind = self._out, attributes.get("type")
        if kind == "checkbox" and "disabled" in attributes and out.nests:  # A task list.
            out.add_text("[x] " if "checked" in attributes else "[ ] ")
        elif kind != "hidden":
            out.fields += 1

    def _line_break(self, node: LexborNode, attributes: Attributes) -> None:
        out = self._out
        last = next((text for text, _ in out.runs[:-3:-1] if text == LINE_BREAK or text.strip()), "")
        if last == LINE_BREAK and not out.kind:
            out.end_block()
        else:
            out.add_text(LINE_BREAK)


def _starts_a_word(node: LexborNode, last: str) -> bool:
    """Styles set neighbouring elements apart that the markup runs together, as in "Price" "$5"."""
    if node.prev is None or not node.prev.is_element_node:
        return False
    first = node.text()[:1]
    return (first.isupper() and not last.isupper()) or first == "$" or (first.isdigit() and last.islower())


_BLOCK_TAGS = [
    "address", "article", "aside", "center", "dialog", "div", "details", "dl", "fieldset", "figcaption",
    "figure", "form", "hgroup", "hr", "legend", "main", "p", "search", "section", "caption", "td", "th", "tr",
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
    **dict.fromkeys(["input", "select", "textarea"], Walker._field),
    **dict.fromkeys(_MARKS, Walker._emphasis),
    "a": Walker._link,
    "blockquote": Walker._quotation,
    "br": Walker._line_break,
    "button": Walker._button,
    "dd": Walker._definition,
    "img": Walker._image,
    "li": Walker._item,
    "noscript": Walker._noscript,
    "span": Walker._inline,
    "summary": Walker._summary,
    "table": Walker._table,
    "template": Walker._template,
}
