"""One walk over the DOM, from elements to blocks. This part picks what to skip, and who gets the rest."""

import sys
from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass, field

from selectolax.lexbor import LexborNode

from webporter.extract.html import code, roles
from webporter.extract.html.blocks import Layout, Mark, Span
from webporter.extract.html.cells import CellWalker
from webporter.extract.html.phrases import DEEPEST_DOUBT, ENCLOSURES, MARKS, STRONG
from webporter.extract.html.roles import Role
from webporter.extract.html.visibility import NEVER_TEXT, Attributes, Sight
from webporter.extract.markdown import Nest

Handler = Callable[["Walker", LexborNode, Attributes], object]

_MOST_FRAMES = 10_000_000  # Python's own calls use no C stack, so memory is the only bound on nesting.
_NOTE_TAGS = ("aside", "div", "li", "p")


@dataclass(frozen=True, slots=True)
class Plan:
    sight: Sight = field(default_factory=Sight)
    revealed: Container[int] = ()  # Hidden elements to walk all the same, by `mem_id`.
    segments: Mapping[str, LexborNode] = field(default_factory=dict)  # For each <template>, by its id.
    skips_menus: bool = False


class Walker(CellWalker):
    """The elements that were left out as hidden are listed in `hidden`."""

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan.sight)
        self.hidden: list[LexborNode] = []
        self._plan = plan
        self._segments = dict(plan.segments)
        self._roles: dict[str | None, Role | None] = {None: None}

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
        following = parent.first_child
        while (node := following) is not None:
            following = node.next
            if text := node.text_content:
                if out.runs or not text.isspace():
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
        if role and self._doubts < DEEPEST_DOUBT:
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

    def _landmark(self, node: LexborNode, attributes: Attributes) -> None:
        if self._doubts >= DEEPEST_DOUBT or not self._skips(node):
            self._doubts += 1
            self._block(node, attributes)
            self._doubts -= 1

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


_BLOCK_TAGS = [
    "address", "article", "aside", "center", "div", "details", "dl", "fieldset", "figcaption",
    "figure", "form", "hgroup", "hr", "legend", "main", "p", "search", "section", "caption", "tr",
]  # fmt: skip
_HANDLERS: dict[str | None, Handler | None] = {
    **dict.fromkeys([*NEVER_TEXT, "-comment", "-text", None]),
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
