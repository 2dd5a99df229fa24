"""The part of the walk that handles running text: emphasis, links, code, formulas and images."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Self

from selectolax.lexbor import LexborNode

from webporter.extract.html import code, formulas, roles
from webporter.extract.html.blocks import LINE_BREAK, Kind, Mark, Span
from webporter.extract.html.builder import Builder
from webporter.extract.html.visibility import Attributes, Sight

STRONG, CODE, _CONTROL = Span(Mark.STRONG), Span(Mark.CODE), Span(Mark.CONTROL)
MARKS = {
    **dict.fromkeys(["b", "strong"], STRONG),
    **dict.fromkeys(["i", "em"], Span(Mark.EMPHASIS)),
    **dict.fromkeys(["del", "s", "strike"], Span(Mark.STRUCK)),
    "sub": Span(Mark.LOWERED),
    "sup": Span(Mark.RAISED),
}
ENCLOSURES = {"q": ("“", "”"), "rt": ("(", ")")}
DEEPEST_DOUBT = 30
_DEEPEST_SPAN = 8


class PhraseWalker(ABC):
    def __init__(self, sight: Sight) -> None:
        self._sight = sight
        self._out = Builder()
        self._footnotes: dict[str, str] = {}  # The labels of those cited so far, by id.
        self._in_cell = False
        # Enclosing elements that took a look at all they hold. Unlimited, those looks would be quadratic.
        self._doubts = 0

    @abstractmethod
    def _children(self, parent: LexborNode) -> None: ...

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

    def _marked(
        self,
        span: Span,
        handler: Callable[[Self, LexborNode, Attributes], object],
        node: LexborNode,
        attributes: Attributes,
    ) -> None:
        out = self._out
        outer = out.spans
        if len(outer) < _DEEPEST_SPAN and span not in outer:
            out.spans = (*outer, span)
        handler(self, node, attributes)
        out.spans = outer

    def _emphasis(self, node: LexborNode, attributes: Attributes) -> None:
        self._marked(MARKS[str(node.tag)], PhraseWalker._inline, node, {})

    def _link(self, node: LexborNode, attributes: Attributes) -> None:
        if "name" in attributes:
            self._out.add_anchor(attributes["name"] or "")
        if (target := attributes.get("href")) is None:
            self._inline(node, attributes)
        elif "#" not in target or self._doubts >= DEEPEST_DOUBT:
            self._marked(Span(Mark.LINK, target), PhraseWalker._inline, node, attributes)
        elif label := roles.footnote_label(node, attributes):
            self._cite(label, target.partition("#")[2])
        elif not roles.is_permalink(node, bool(self._out.kind and self._out.runs)):
            self._marked(Span(Mark.LINK, target), PhraseWalker._doubted, node, attributes)

    def _doubted(self, node: LexborNode, attributes: Attributes) -> None:
        self._doubts += 1
        self._inline(node, attributes)
        self._doubts -= 1

    def _cite(self, label: str, anchor: str) -> None:
        nests = self._out.nests
        if not nests or nests[-1].footnote_label != label:  # Else it is the note's way back.
            self._footnotes[anchor] = label
            self._out.add_atom(label, Span(Mark.FOOTNOTE))

    def _enclosed(self, node: LexborNode, attributes: Attributes) -> None:
        opening, closing = ENCLOSURES[str(node.tag)]
        self._out.add_text(opening)
        self._children(node)
        self._out.add_text(closing)

    def _label(self, node: LexborNode, attributes: Attributes) -> None:
        self._marked(_CONTROL, PhraseWalker._set_apart, node, attributes)

    def _button(self, node: LexborNode, attributes: Attributes) -> None:
        if self._doubts >= DEEPEST_DOUBT or not roles.is_copy_button(node):
            self._out.names.append(attributes.get("class") or "")
            self._doubts += 1
            self._marked(_CONTROL, PhraseWalker._set_apart, node, attributes)
            self._doubts -= 1

    def _code(self, node: LexborNode, attributes: Attributes) -> None:
        child = node.child
        if child is not None and child.is_text_node and child.next is None:
            text = child.text_content or ""
        elif self._doubts >= DEEPEST_DOUBT or node.css_first("pre, sup"):
            self._doubted(node, attributes)  # A code span would make 231 of 2 to the 31st.
            return
        elif child is not None and child.tag == "a" and child.next is None and child.attrs.get("href"):
            self._marked(Span(Mark.LINK, child.attrs["href"] or ""), PhraseWalker._code, child, {})
            return
        else:
            text = code.text_of(node, self._sight)
        may_be_block = "\n" in text.strip() and self._out.kind is not Kind.TERM
        if may_be_block and code.is_block(node, follows_text=bool(self._out.runs)):
            self._preformatted(node, attributes)
        else:
            self._out.add_atom(text, CODE)

    def _preformatted(self, node: LexborNode, attributes: Attributes) -> None:
        text = code.text_of(node, self._sight).strip("\n")
        if text.strip() and not code.numbers_its_neighbour(node, text):
            self._out.add_boxed(node.tag, attributes, Kind.CODE, text, []).language = code.language_of(node)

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

    def _text_area(self, node: LexborNode, attributes: Attributes) -> None:
        self._out.fields += 1
        self._preformatted(node, attributes)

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
    inner = node.child
    for _ in range(_DEEPEST_SPAN):
        if inner is None or inner.is_text_node:
            break
        inner = inner.child or inner.next
    first = ((inner and inner.text_content) or "")[:1]
    return (first.isupper() and not last.isupper()) or first == "$" or (first.isdigit() and last.islower())
