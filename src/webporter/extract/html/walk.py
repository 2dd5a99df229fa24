"""Walks the DOM once and turns its elements into blocks.

`_HANDLERS`, at the end, names the method that handles each tag. A role that an element's classes give it
takes precedence: see `Walker._with_role`. The handlers are in `walk_blocks` and `walk_inline`.
"""

import sys
from collections.abc import Container, Mapping
from dataclasses import dataclass, field
from typing import Self

from selectolax.lexbor import LexborNode

from webporter.extract.html import (
    code,
    formulas,
    line_numbers,
    references,
    roles,
    tabs,
    walk_inline,
)
from webporter.extract.html.blocks import Attributes, Kind, Layout, Mark, Span
from webporter.extract.html.roles import Role
from webporter.extract.html.visibility import NON_TEXT_TAGS, Visibility
from webporter.extract.html.walk_blocks import BlockWalker
from webporter.extract.html.walk_inline import MAX_SCAN_DEPTH, STRONG, Handler
from webporter.extract.markdown import Nest

_MAX_BYLINE_LENGTH = 100
_EXAMINED_ATTRIBUTES = formulas.SOURCE_ATTRIBUTES | {"id", "style", "hidden", "role", "itemtype", "data-lang"}
_HIDDEN = Role.HIDDEN  # Looking up a member of an enum is slow.
_MAX_UNPAIRED_TAB_LISTS = 30  # The search for panels scans the elements around a list.
_AUTHOR = Span(Mark.AUTHOR)
_SPAN_OF_ROLE = {
    Role.LABEL: STRONG,
    Role.STRUCK: Span(Mark.STRIKETHROUGH),
    Role.SUBSCRIPT: Span(Mark.SUBSCRIPT),
    Role.SUPERSCRIPT: Span(Mark.SUPERSCRIPT),
}
_RECURSION_LIMIT = 10_000_000  # Calls between Python functions use no C stack, so only memory limits them.


@dataclass(frozen=True, slots=True)
class WalkOptions:
    """What a walk includes and what it leaves out."""

    visibility: Visibility = field(default_factory=Visibility)
    revealed: Container[int] = ()  # The `mem_id` of each hidden element that is to be included anyway.
    segments: Mapping[str, LexborNode] = field(default_factory=dict)  # What replaces each <template>, by id.
    skip_menus: bool = False


class Walker(BlockWalker):
    """Builds the layout of one page. Afterwards, `hidden` lists the elements that it left out as hidden."""

    def __init__(self, options: WalkOptions) -> None:
        super().__init__(options.visibility, reads_widgets=not options.skip_menus)
        self.hidden: list[LexborNode] = []
        self._options = options
        self._handlers = _HANDLERS | {"svg": Walker._drawing} if self._reads_widgets else _HANDLERS
        self._unpaired_tab_lists = 0
        self._segments = dict(options.segments)
        self._role_of_classes: dict[str | None, Role | None] = {None: None}
        self._tab_labels: dict[int, str] = {}  # By the `mem_id` of the panel.

    def walk(self, body: LexborNode) -> Layout:
        usual_limit = sys.getrecursionlimit()
        sys.setrecursionlimit(_RECURSION_LIMIT)
        attrs = body.attributes
        self._tags_and_types.update([attrs.get("class"), _microdata_type(attrs)])
        try:
            self._block(body, attrs)
        finally:
            sys.setrecursionlimit(usual_limit)
        blocks = self._out.layout.blocks
        for index, label in self._footnote_starts.items():
            if index < len(blocks):
                blocks[index].nests += (Nest.footnote(label, 0),)
        words = [*self._role_of_classes, *self._tags_and_types]
        self._out.layout.markup_words = " ".join(filter(None, words))
        return self._out.layout

    def _children(self, parent: LexborNode) -> None:
        """Pass each child to its handler. This is extraction's hottest loop, so it avoids calls."""
        out, role_of_classes, handlers = self._out, self._role_of_classes, self._handlers
        following = parent.first_child
        while (node := following) is not None:
            following = node.next
            if text := node.text_content:
                if out.runs or not text.isspace():
                    out.runs.append((text, out.spans))
            elif handler := handlers.get(node.tag, _UNKNOWN):
                if not (attrs := node.attributes):
                    handler(self, node, attrs)
                    continue
                classes = attrs.get("class")
                if classes not in role_of_classes:
                    role_of_classes[classes] = roles.from_classes(classes or "", self._visibility)
                role = role_of_classes[classes]
                if role is not None or not _EXAMINED_ATTRIBUTES.isdisjoint(attrs):
                    self._examine(node, attrs, role, handler)
                else:
                    handler(self, node, attrs)

    def _examine(
        self, node: LexborNode, attrs: Attributes, role: Role | None, handler: Handler[Self]
    ) -> None:
        """Handle an element whose attributes may hide it, make it an anchor or give it a role."""
        by_class, anchor = role is _HIDDEN, attrs.get("id")
        may_hide = by_class or "style" in attrs or "hidden" in attrs or anchor in self._visibility.hiding_ids
        if (
            may_hide
            and self._visibility.hides(node, attrs, by_class)
            and node.mem_id not in self._options.revealed
        ):
            self.hidden.append(node)
            return
        if anchor:
            self._out.add_anchor(anchor)
            if anchor in self._cited_footnotes and node.tag in ("aside", "div", "li", "p"):
                self._nested(node, attrs, Nest.footnote(self._cited_footnotes.pop(anchor), 0))
                return
        if self._tab_labels and (label := self._tab_labels.pop(node.mem_id, None)):
            self._tab_panel(node, attrs, label, handler)
            return
        if len(attrs) > ("class" in attrs) + bool(anchor):
            role = _role_of_attributes(node, attrs) or role
            if "itemtype" in attrs:
                self._tags_and_types.add(_microdata_type(attrs))
        if role and self._scan_depth < MAX_SCAN_DEPTH:
            self._scan_depth += 1
            self._with_role(node, attrs, role, handler)
            self._scan_depth -= 1
        else:
            handler(self, node, attrs)

    def _with_role(self, node: LexborNode, attrs: Attributes, role: Role, handler: Handler[Self]) -> None:  # noqa: C901
        """Handle an element by its role if its content confirms the role, and otherwise with `handler`."""
        match role:  # The first three are by far the most common.
            case Role.MENU:
                if not self._skip_menu(node):
                    handler(self, node, attrs)
            case Role.AUTHOR:
                self._author(node, attrs, handler)
            case Role.TABLE:
                if node.tag == "table" or not self._table_without_tags(node, attrs):
                    handler(self, node, attrs)
            case Role.FORMULA if self._formula(node, attrs):
                pass
            case Role.LINE_NUMBERS if (
                node.tag != "pre" and line_numbers.is_numeric(node) and not node.css_first("code")
            ):
                pass
            case Role.COPY_BUTTON if roles.is_copy_button(node):
                pass
            case Role.CODE if code.is_block_without_pre(node, attrs):
                self._code_block(node, attrs)
            case Role.SIGNATURE if node.tag in ("dt", "p", "div", "table"):
                self._signature(node, attrs)
            case Role.ADMONITION if node.tag in ("div", "aside"):
                self._admonition(node, attrs)
            case Role.LABEL | Role.STRUCK:
                self._with_span(_SPAN_OF_ROLE[role], handler, node, attrs)
            case Role.SUBSCRIPT | Role.SUPERSCRIPT if node.tag == "span":
                self._with_span(_SPAN_OF_ROLE[role], Walker._contents, node, attrs)
            case Role.POSSIBLE_CODE if code.has_lines_of_code(node, attrs):
                self._code_block(node, attrs)
            case Role.MASKED_ADDRESS if address := roles.unmasked(attrs.get("data-cfemail")):
                self._out.add_text(address)
            case Role.INLINE_NOTE if node.tag == "span" and self._out.runs:
                self._inline_note(node, attrs)
            case Role.CHECKBOX if node.tag != "input":
                self._checkbox(
                    attrs.get("aria-checked") == "true" or "checkbox-on" in (attrs.get("class") or "")
                )
                self._children(node)
            case Role.TAB_LIST if self._take_tab_labels(node) or (node.tag == "ul" and self._skip_menu(node)):
                pass
            case Role.TAB_LABEL if node.tag == "label" and (text := " ".join(node.text().split())):
                self._label(text)
            case Role.INLINE_CELL:
                self._between_spaces(node, attrs)
            case Role.LINES:
                self._lines(node)
            case Role.ENTRY_LIST if node.tag == "ul":
                self._entry_list(node, attrs)
            case Role.BADGE:
                self._badge(node, attrs, handler)
            case Role.DIRECTIVE if name := references.directive_name(node):
                self._directive(node, attrs, name)
            case Role.MEMBER_TITLE if node.tag != "code":  # DocBook marks a field in a sentence with <code>.
                self._titled(node, attrs, Kind.HEADING, min(self._last_level + 1, 6))
            case Role.PAGE_TITLE if not node.css_first("h1"):
                self._titled(node, attrs, Kind.HEADING, 1)
            case _:
                handler(self, node, attrs)

    def _author(self, node: LexborNode, attrs: Attributes, handler: Handler[Self]) -> None:
        # In hCard the class "fn" marks a name, but in rustdoc's headings a function.
        is_function = self._out.kind and attrs.get("class") == "fn"
        if is_function or len(node.text(strip=True)) >= _MAX_BYLINE_LENGTH:
            handler(self, node, attrs)
        else:
            self._with_span(_AUTHOR, handler, node, attrs)

    def _skip_menu(self, node: LexborNode) -> bool:
        """Skip a large menu, and return whether this was one. A third of the web's elements are in menus."""
        if self._options.skip_menus and roles.is_large_menu(node):
            self._out.end_block()
            self._out.skipped_menus += 1
            return True
        return False

    def _landmark(self, node: LexborNode, attrs: Attributes) -> None:
        if self._scan_depth >= MAX_SCAN_DEPTH or not self._skip_menu(node):
            self._scan_depth += 1
            self._block(node, attrs)
            self._scan_depth -= 1

    def _hidden_by_default(self, node: LexborNode, attrs: Attributes) -> None:
        if node.mem_id in self._options.revealed or (node.tag == "dialog" and "open" in attrs):
            self._block(node, attrs)
        else:
            self.hidden.append(node)

    def _template(self, node: LexborNode, attrs: Attributes) -> None:
        if segment := self._segments.pop(attrs.get("id") or "", None):
            self._children(segment)
        elif "shadowrootmode" in attrs:  # Browsers show a declarative shadow root without any script.
            self._children(node.template_fragments()[0])

    # Tabs

    def _take_tab_labels(self, node: LexborNode) -> bool:
        """Save the labels of a row of tabs for their panels, and return whether it has panels."""
        if self._out.kind or self._unpaired_tab_lists >= _MAX_UNPAIRED_TAB_LISTS:
            return False
        panels = tabs.find_panels(node, self._visibility)
        self._unpaired_tab_lists += not panels
        for panel, label in panels:
            panel.attrs["role"] = "tabpanel"  # Now the walk examines it, and it counts as visible.
            self._tab_labels[panel.mem_id] = label
        return bool(panels)

    def _tab_panel(self, node: LexborNode, attrs: Attributes, label: str, handler: Handler[Self]) -> None:
        out, blocks = self._out, self._out.layout.blocks
        if not node.text(strip=True):  # A script fills it in when its tab is clicked.
            return
        self._label(label)
        first = len(blocks)
        self._scan_depth += 1
        self._examine(node, attrs, roles.from_classes(attrs.get("class") or "", self._visibility), handler)
        self._scan_depth -= 1
        out.end_block()
        blocks[first - 1].belongs_with = range(first, len(blocks))


def _microdata_type(attrs: Attributes) -> str:
    """Return "Answer" for the type https://schema.org/Answer, and "" if there is no type."""
    return (attrs.get("itemtype") or "").rpartition("/")[2]


def _role_of_attributes(node: LexborNode, attrs: Attributes) -> Role | None:
    """Return the role that an element's attributes other than its classes suggest, if any."""
    if style := attrs.get("style"):
        if "white-space" in style and code.is_styled_as_code(node, style):
            return Role.CODE
        if role := roles.from_style(style):
            return role
    if not formulas.SOURCE_ATTRIBUTES.isdisjoint(attrs):
        return Role.FORMULA
    return Role.POSSIBLE_CODE if "data-lang" in attrs else roles.ROLE_OF_ARIA.get(attrs.get("role") or "")


_BLOCK_TAGS = [
    "address", "article", "aside", "center", "div", "details", "dl", "fieldset", "figcaption",
    "figure", "form", "hgroup", "hr", "legend", "main", "p", "search", "section", "caption", "tr",
]  # fmt: skip
_UNKNOWN: Handler[Walker] = Walker._unknown
_HANDLERS: dict[str | None, Handler[Walker] | None] = {
    **dict.fromkeys([*NON_TEXT_TAGS, "-comment", "-text", None]),  # These are skipped.
    **dict.fromkeys(_BLOCK_TAGS, Walker._block),
    **dict.fromkeys(["nav", "header", "footer"], Walker._landmark),
    **dict.fromkeys(["dialog", "noscript"], Walker._hidden_by_default),
    **dict.fromkeys(["h1", "h2", "h3", "h4", "h5", "h6", "dt"], Walker._heading_or_term),
    **dict.fromkeys(["ul", "ol", "menu"], Walker._list),
    **dict.fromkeys(["pre", "listing", "xmp", "plaintext"], Walker._code_block),
    **dict.fromkeys(["code", "kbd", "samp", "tt"], Walker._code),
    **dict.fromkeys(["math", "mjx-container", "math-renderer", "script"], Walker._formula),
    **dict.fromkeys(["input", "select"], Walker._form_field),
    **dict.fromkeys(walk_inline.SPAN_OF_TAG, Walker._formatting),
    **dict.fromkeys(walk_inline.PUNCTUATION_OF_TAG, Walker._punctuated),
    **dict.fromkeys(["td", "th"], Walker._layout_cell),
    "a": Walker._link,
    "blockquote": Walker._quotation,
    "br": Walker._line_break,
    "button": Walker._button,
    "dd": Walker._definition,
    "img": Walker._image,
    "label": Walker._control,
    "li": Walker._list_item,
    "span": Walker._inline,
    "summary": Walker._summary,
    "table": Walker._table,
    "template": Walker._template,
    "textarea": Walker._text_area,
}
