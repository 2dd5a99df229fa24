"""One walk over the DOM, from elements to Markdown blocks.

An element's handler is a generator that yields the children to descend into. The walk keeps those on a
stack of its own, so no depth of nesting can exhaust Python's.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from selectolax.lexbor import LexborNode

from webporter.extract import code, markdown, tables
from webporter.extract.elements import Attributes, whole_number
from webporter.extract.inline import Inline
from webporter.extract.links import Links
from webporter.extract.markdown import Block, Nest
from webporter.text import one_line

Children = Iterator[LexborNode]

_DEEPEST_NEST = 12
_EMPHASIS = {"b": "**", "strong": "**", "i": "*", "em": "*", "del": "~~", "s": "~~", "strike": "~~"}
_BLOCK_TAGS = [
    "address", "article", "aside", "caption", "center", "dd", "details", "dialog", "div", "dl", "fieldset",
    "figcaption", "figure", "footer", "form", "header", "hgroup", "hr", "legend", "main", "nav", "noscript",
    "p", "section", "summary", "td", "th", "tr",
]  # fmt: skip


class Walker:
    def __init__(
        self, skips: Callable[[LexborNode, Attributes], bool], links: Links | None, tables: bool
    ) -> None:
        self._skips = skips
        self._links = links
        self._keeps_tables = tables
        self._blocks: list[Block] = []
        self._inline = Inline()
        self._nests: tuple[Nest, ...] = ()
        self._lists: list[_List] = []
        self._heading_level = 0

    def blocks(self, root: LexborNode) -> list[Block]:
        stack = [self._block(root)]
        while stack:
            node = next(stack[-1], None)
            if node is None:
                stack.pop()
            elif node.is_text_node:
                self._inline.text(node.text_content or "")
            elif node.is_element_node and not self._skips(node, node.attributes):
                handler = _HANDLERS.get(node.tag or "")
                if children := handler(self, node) if handler else _children(node):
                    stack.append(children)
        return self._blocks

    def _add(self, text: str) -> None:
        if text:
            self._blocks.append(Block(text, self._nests))

    def _end_block(self) -> None:
        if text := self._inline.take():
            level = self._heading_level
            self._add(markdown.heading(level, text) if level else markdown.paragraph(text))

    @contextmanager
    def _inside(self, nest: Nest) -> Iterator[None]:
        self._end_block()
        outer = self._nests
        self._nests = (*outer[: _DEEPEST_NEST - 1], nest)
        yield
        self._end_block()
        self._nests = outer

    def _block(self, node: LexborNode) -> Children:
        # Inside a heading, a <div> is only styling.
        edge: Callable[[], None] = (
            (lambda: self._inline.text(" ")) if self._heading_level else self._end_block
        )
        edge()
        yield from _children(node)
        edge()

    def _heading(self, node: LexborNode) -> Children:
        self._end_block()
        self._heading_level = int(str(node.tag)[1])
        yield from _children(node)
        self._end_block()
        self._heading_level = 0

    def _list(self, node: LexborNode) -> Children:
        self._lists.append(_List(node))
        yield from self._block(node)
        self._lists.pop()

    def _item(self, node: LexborNode) -> Children:
        owner = self._lists[-1] if self._lists else _List(node.parent or node)
        with self._inside(owner.next_item(node)):
            yield from _children(node)

    def _quotation(self, node: LexborNode) -> Children:
        with self._inside(Nest.quotation(node.mem_id)):
            yield from _children(node)

    def _term(self, node: LexborNode) -> Children:
        self._end_block()
        if "sig" in (node.attributes.get("class") or "").split():  # Sphinx's API signatures
            self._inline.code(code.text_of(node))
        else:
            with self._inline.span("**", "**"):
                yield from _children(node)
        self._end_block()

    def _preformatted(self, node: LexborNode) -> None:
        self._end_block()
        if (text := code.text_of(node).strip("\n")).strip():
            self._add(markdown.fence(text, code.language_of(node)))

    def _table(self, node: LexborNode) -> Children:
        rows = tables.data_rows(node)
        if rows is None:
            yield from self._block(node)
        elif self._keeps_tables:
            yield from (child for child in node.iter() if child.tag == "caption")
            self._end_block()
            self._add(tables.render(rows, self._cell))

    def _cell(self, node: LexborNode) -> str:
        return markdown.join(Walker(self._skips, self._links, self._keeps_tables).blocks(node))

    def _code(self, node: LexborNode) -> Children | None:
        if node.css_first("pre"):
            return _children(node)
        text = code.text_of(node)
        if "\n" in text.strip() and node.css_first("br, div"):
            self._preformatted(node)
        else:
            self._inline.code(text)
        return None

    def _emphasis(self, node: LexborNode) -> Children:
        mark = _EMPHASIS[str(node.tag)]
        return _children(node) if self._heading_level and mark != "~~" else self._span(node, mark, mark)

    def _superscript(self, node: LexborNode) -> Children:
        # Unmarked, 2 to the 10th would read as 210. A footnote's own brackets are enough.
        return self._span(node, "" if node.text(strip=True).startswith("[") else "^", "")

    def _link(self, node: LexborNode) -> Children:
        url = self._links and self._links.absolute(node.attributes.get("href"))
        return self._span(node, "[", "]" + markdown.destination(url)) if url else _children(node)

    def _span(self, node: LexborNode, opening: str, closing: str) -> Children:
        with self._inline.span(opening, closing):
            yield from _children(node)

    def _image(self, node: LexborNode) -> None:
        if description := one_line(node.attributes.get("alt") or ""):
            url = self._links and self._links.absolute(node.attributes.get("src"))
            self._inline.markup(f"![{description}]" + (markdown.destination(url) if url else ""))

    def _line_break(self, node: LexborNode) -> None:
        self._inline.markup("\n")


class _List:
    def __init__(self, node: LexborNode) -> None:
        self._id = node.mem_id
        self._number = whole_number(node, "start", 1) if node.tag == "ol" else None

    def next_item(self, item: LexborNode) -> Nest:
        if self._number is None:
            return Nest.item(None, self._id)
        number = whole_number(item, "value", self._number)
        self._number = number + 1
        return Nest.item(number, self._id)


def _children(node: LexborNode) -> Children:
    return node.iter(include_text=True)


_HANDLERS: dict[str, Callable[[Walker, LexborNode], Children | None]] = {
    **dict.fromkeys(_BLOCK_TAGS, Walker._block),
    **dict.fromkeys(["h1", "h2", "h3", "h4", "h5", "h6"], Walker._heading),
    **dict.fromkeys(["ul", "ol", "menu"], Walker._list),
    **dict.fromkeys(["pre", "listing", "xmp"], Walker._preformatted),
    **dict.fromkeys(["code", "kbd", "samp", "tt"], Walker._code),
    **dict.fromkeys(_EMPHASIS, Walker._emphasis),
    "a": Walker._link,
    "blockquote": Walker._quotation,
    "br": Walker._line_break,
    "dt": Walker._term,
    "img": Walker._image,
    "li": Walker._item,
    "sup": Walker._superscript,
    "table": Walker._table,
}
