"""The walker's handlers for inline elements: emphasis, links, code, formulas, images and form controls."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Self, TypeVar

from selectolax.lexbor import LexborNode

from webporter.extract.html import code, formulas, line_numbers, roles
from webporter.extract.html.blocks import LINE_BREAK, Attributes, Kind, LayoutBuilder, Mark, Span
from webporter.extract.html.visibility import Visibility

W = TypeVar("W")
Handler = Callable[[W, LexborNode, Attributes], object]  # A method of the walker W.

STRONG, CODE, _CONTROL = Span(Mark.STRONG), Span(Mark.CODE), Span(Mark.CONTROL)
SPAN_OF_TAG = {
    **dict.fromkeys(["b", "strong"], STRONG),
    **dict.fromkeys(["i", "em"], Span(Mark.EMPHASIS)),
    **dict.fromkeys(["del", "s", "strike"], Span(Mark.STRIKETHROUGH)),
    "sub": Span(Mark.SUBSCRIPT),
    "sup": Span(Mark.SUPERSCRIPT),
}
_LINK = Mark.LINK  # Looking up a member of an enum is slow.
PUNCTUATION_OF_TAG = {"q": ("“", "”"), "rt": ("(", ")")}
MAX_SCAN_DEPTH = 30
_MASKED_LINK = "/cdn-cgi/l/email-protection#"
_TEXT_FIELD_TYPES = (None, "text", "url", "email", "number", "search", "tel", "date")
# The names of a checkbox that only drives CSS.
_TOGGLE = re.compile(r"toggle|menu|nav|collaps|accordion|dropdown|trigger")
_MAX_SPAN_DEPTH = 8


class InlineWalker(ABC):
    """The base class of `BlockWalker`. A handler takes an element and its attributes, and adds to `_out`."""

    def __init__(self, visibility: Visibility, reads_widgets: bool) -> None:
        self._reads_widgets = reads_widgets  # Whether the text in drawings and editable fields counts.
        self._footnote_starts: dict[int, str] = {}  # The labels of footnotes with no element, by block index.
        self._visibility = visibility
        self._out = LayoutBuilder()
        self._cited_footnotes: dict[str, str] = {}  # Their labels, by the id of the footnote.
        self._tags_and_types: set[str | None] = set()  # For `Layout.markup_words`, beside the classes.
        self._in_cell = False
        # Number of ancestors that scanned their subtree. Capped to keep the walk linear.
        self._scan_depth = 0

    @abstractmethod
    def _children(self, parent: LexborNode) -> None: ...

    def _inline(self, node: LexborNode, attrs: Attributes) -> None:
        out = self._out
        if classes := attrs.get("class"):
            out.inline_classes.append(classes)
        if runs := out.runs:
            before, spans = runs[-1]
            if before and before[-1].isalnum() and roles.is_separate_field(node, attrs, before):
                runs.append((" ", spans))
        self._children(node)

    def _contents(self, node: LexborNode, attrs: Attributes) -> None:
        self._children(node)

    def _scanned_inline(self, node: LexborNode, attrs: Attributes) -> None:
        self._scan_depth += 1
        self._inline(node, attrs)
        self._scan_depth -= 1

    def _unknown(self, node: LexborNode, attrs: Attributes) -> None:
        if self._out.runs or "-" not in (node.tag or ""):
            self._inline(node, attrs)
        else:  # It is a custom element, which may contain blocks.
            self._tags_and_types.add(node.tag)
            self._out.open_box(node.tag, attrs)
            self._children(node)
            self._out.close_box()

    def _between_spaces(self, node: LexborNode, attrs: Attributes) -> None:
        self._out.add_text(" ")
        self._children(node)
        self._out.add_text(" ")

    def _lines(self, node: LexborNode) -> None:
        for line in list(node.iter())[1:]:
            line.insert_before(LINE_BREAK)
        self._children(node)

    def _with_span(self, span: Span, handler: Handler[Self], node: LexborNode, attrs: Attributes) -> None:
        """Call `handler`, and put `span` around all the text that it adds."""
        out = self._out
        outer = out.spans
        if len(outer) < _MAX_SPAN_DEPTH and span not in outer:
            out.spans = (*outer, span)
        handler(self, node, attrs)
        out.spans = outer

    def _formatting(self, node: LexborNode, attrs: Attributes) -> None:
        tag = str(node.tag)
        if tag == "sup" and (before := node.prev) and before.tag == "sup" and self._out.runs:
            text, spans = self._out.runs[-1]
            if text.isdecimal() and spans[-1:] == (SPAN_OF_TAG[tag],):
                self._out.runs.append((",", spans))  # The marks 1 and 2 must not become 12.
        handler = InlineWalker._contents if tag in ("sub", "sup") else InlineWalker._inline
        self._with_span(SPAN_OF_TAG[tag], handler, node, {})

    def _link(self, node: LexborNode, attrs: Attributes) -> None:
        out = self._out
        if "name" in attrs:
            out.add_anchor(attrs["name"] or "")
        if (target := attrs.get("href")) is None:
            self._inline(node, attrs)
        elif "#" not in target or self._scan_depth >= MAX_SCAN_DEPTH:
            self._with_span(Span(_LINK, target), InlineWalker._inline, node, attrs)
        elif label := roles.footnote_label(node, attrs, bool(out.runs) and out.runs[-1][0][-1:].isdigit()):
            self._footnote_link(label, target.partition("#")[2], attrs.get("id") or attrs.get("name") or "")
        elif attrs.get("class") == "tooltip" and not (out.runs or out.kind) and attrs.get("title"):
            # In rustdoc, it warns that the example panics or does not compile.
            self._label(attrs["title"] or "")
        elif not roles.is_permalink(node, ends_heading=bool(out.kind and out.runs)):
            if _MASKED_LINK in target and (address := roles.unmasked(target.partition(_MASKED_LINK)[2])):
                target = f"mailto:{address}"
            self._with_span(Span(_LINK, target), InlineWalker._scanned_inline, node, attrs)

    def _footnote_link(self, label: str, target_id: str, own_id: str) -> None:
        """Add a footnote's mark, unless the link is the one that leads back from the footnote."""
        out = self._out
        if out.nests and out.nests[-1].footnote_label == label:
            return
        if own_id in self._cited_footnotes and not (out.runs or self._in_cell):
            self._footnote_starts[len(out.layout.blocks)] = self._cited_footnotes.pop(own_id)
        else:
            self._cited_footnotes[target_id] = label
            # The span has the label too. With equal spans, marks 1 and 2 would become 12.
            out.add_span(label, Span(Mark.FOOTNOTE, label))

    def _inline_note(self, node: LexborNode, attrs: Attributes) -> None:
        """Add a footnote that stands in its sentence, or only its mark if that is all that it has."""
        if node.css_first("a[href*='#']") and len(node.text(strip=True)) <= len("[100]"):
            self._inline(node, attrs)
        elif (text := node.text(strip=True)).isdecimal():
            self._out.add_span(text, Span(Mark.FOOTNOTE, text))
        elif text:
            self._out.add_text(" (footnote: ")
            self._children(node.css_first(".ltx_note_content") or node)
            self._out.add_text(")")

    def _label(self, text: str) -> None:
        """Add a line that labels the next block, and is kept if that block is."""
        out = self._out
        out.end_block()
        following = len(out.layout.blocks) + 1
        out.add_block(Kind.TEXT, text, [(text, (STRONG,))]).belongs_with = range(following, following + 1)

    def _punctuated(self, node: LexborNode, attrs: Attributes) -> None:
        opening, closing = PUNCTUATION_OF_TAG[str(node.tag)]
        self._out.add_text(opening)
        self._children(node)
        self._out.add_text(closing)

    def _control(self, node: LexborNode, attrs: Attributes) -> None:
        self._with_span(_CONTROL, InlineWalker._between_spaces, node, attrs)

    def _button(self, node: LexborNode, attrs: Attributes) -> None:
        if self._scan_depth >= MAX_SCAN_DEPTH or not roles.is_copy_button(node):
            self._out.inline_classes.append(attrs.get("class") or "")
            self._scan_depth += 1
            self._control(node, attrs)
            self._scan_depth -= 1

    def _code(self, node: LexborNode, attrs: Attributes) -> None:
        child = node.child
        if child is not None and child.is_text_node and child.next is None:
            text = child.text_content or ""
        elif self._scan_depth >= MAX_SCAN_DEPTH or node.css_first("pre, sup"):
            self._scanned_inline(node, attrs)  # In a code span, 2 to the 31st would read as 231.
            return
        elif child is not None and child.tag == "a" and child.next is None and _is_real_link(child):
            self._with_span(Span(Mark.LINK, child.attrs.sget("href")), InlineWalker._code, child, {})
            return
        else:
            text = code.exact_text(node, self._visibility)
        may_be_block = "\n" in text.strip() and not self._out.kind
        if may_be_block and self._in_cell and node.css_first("wbr"):
            may_be_block = False  # Javadoc wraps the signatures in its tables.
        if may_be_block and self._in_cell and text.strip().count("\n") == 1 and "\n " not in text:
            first, second = text.strip().split("\n")  # These read better in their cell than below the table.
            self._out.add_span(first, CODE)
            self._out.add_text(LINE_BREAK)
            self._out.add_span(second, CODE)
        elif may_be_block and code.is_block(node, follows_text=bool(self._out.runs)):
            self._code_block(node, attrs)
        else:
            self._out.add_span(text, CODE)

    def _code_block(self, node: LexborNode, attrs: Attributes) -> None:
        out = self._out
        text, file_name = code.block_text(node, self._visibility)
        if out.kind is Kind.HEADING or (out.kind and "\n" not in text):
            out.add_span(f" {text} ", CODE)
        elif text.strip() and not line_numbers.is_column(node, text):
            if file_name:
                self._label(file_name)
            out.add_boxed(node.tag, attrs, Kind.CODE, text, []).language = code.language_of(node)

    def _formula(self, node: LexborNode, attrs: Attributes) -> bool:
        """Add the element's formula, and return whether it had one."""
        if (formula := formulas.to_tex(node, attrs)) is None:
            return False
        self._add_formula(*formula)
        return True

    def _add_formula(self, tex: str, is_displayed: bool) -> None:
        tex = tex.strip()
        if tex and is_displayed and not (self._out.kind or self._in_cell):
            self._out.add_boxed("math", {}, Kind.MATH, tex, [])
        else:
            self._out.add_span(tex, Span(Mark.MATH))

    def _image(self, node: LexborNode, attrs: Attributes) -> None:
        self._out.images += 1
        if tex := formulas.of_image(attrs):
            self._add_formula(tex, is_displayed=False)
        elif description := roles.image_description(attrs):
            self._out.inline_classes.append(attrs.get("class") or "")
            source = attrs.get("data-src") or attrs.get("src") or ""
            self._out.add_span(f" {description} ", Span(Mark.IMAGE, "" if source[:5] == "data:" else source))

    def _drawing(self, node: LexborNode, attrs: Attributes) -> None:
        """Add the labels of an SVG drawing, such as the names of a diagram's boxes."""
        if not node.css_first("text, foreignObject"):
            return
        for child in node.iter():
            if child.tag in ("defs", "symbol", "-comment") or self._visibility.hides(child, child.attributes):
                continue
            if child.tag in ("text", "foreignObject", "foreignobject"):
                for part in child.css("tspan[x], tspan[dy]"):  # Each starts a line.
                    part.insert_before(" ")
                self._between_spaces(child, {})
            elif self._scan_depth < MAX_SCAN_DEPTH:
                self._scan_depth += 1
                self._drawing(child, {})
                self._scan_depth -= 1

    def _form_field(self, node: LexborNode, attrs: Attributes) -> None:
        out, field_type = self._out, attrs.get("type")
        if field_type == "hidden":
            return
        is_fixed = "disabled" in attrs or "readonly" in attrs
        out.form_fields += not is_fixed
        if field_type in ("checkbox", "radio"):
            is_item = field_type == "checkbox" and out.nests and not out.runs
            is_in_label = self._reads_widgets and _CONTROL in out.spans
            is_toggle = _TOGGLE.search(f"{attrs.get('class')} {attrs.get('id')}")
            if (is_fixed or is_item or is_in_label or self._in_cell) and not is_toggle:
                self._checkbox("checked" in attrs)
        elif node.tag == "select":
            if self._reads_widgets and (option := node.css_first("[selected]") or node.css_first("option")):
                self._control(option, {})
        elif field_type in _TEXT_FIELD_TYPES and ("readonly" in attrs or self._reads_widgets):
            out.add_span(f" {value} " if (value := attrs.get("value")) else "", CODE)

    def _checkbox(self, is_checked: bool) -> None:
        self._out.add_text("[x] " if is_checked else "[ ] ")

    def _text_area(self, node: LexborNode, attrs: Attributes) -> None:
        self._out.form_fields += 1
        self._code_block(node, attrs)

    def _line_break(self, node: LexborNode, attrs: Attributes) -> None:
        out = self._out
        if not (runs := out.runs):
            return
        last = runs[-1][0]
        if last != LINE_BREAK and len(runs) > 1 and not last.strip():
            last = runs[-2][0]
        if last == LINE_BREAK and not out.kind:  # Two breaks in a row end a paragraph.
            out.end_block()
        else:
            out.add_text(LINE_BREAK)


def _is_real_link(link: LexborNode) -> bool:
    return bool(link.attrs.get("href")) and "data-cfemail" not in link.attrs
