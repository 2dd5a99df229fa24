"""The part of the walk that handles blocks: headings, definitions, lists and quotations."""

from msgspec import Struct
from selectolax.lexbor import LexborNode

from webporter.extract.html import code
from webporter.extract.html.blocks import Kind
from webporter.extract.html.phrases import CODE, DEEPEST_DOUBT, STRONG, PhraseWalker
from webporter.extract.html.roles import whole_number
from webporter.extract.html.visibility import Attributes, Sight
from webporter.extract.markdown import Nest

_DEEPEST_NEST = 12
_LONGEST_HEADING = 300


class _List(Struct):
    identity: int
    number: int | None = None
    step: int = 1
    last: Nest | None = None


class ContainerWalker(PhraseWalker):
    def __init__(self, sight: Sight) -> None:
        super().__init__(sight)
        self._list = _List(0)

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

    def _heading(self, node: LexborNode, attributes: Attributes) -> None:
        out, tag = self._out, str(node.tag)
        out.end_block()
        out.open_box(tag, attributes)
        outer = out.kind, out.level
        # One that was never closed holds the paragraphs after it.
        if self._doubts < DEEPEST_DOUBT and (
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
        self._marked(STRONG, ContainerWalker._block, node, attributes)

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
