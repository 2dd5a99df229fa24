"""The exact text of a code sample, and its language."""

import re

from selectolax.lexbor import LexborNode

from webporter.extract.elements import is_hidden
from webporter.text import visible

_LINE_TAGS = {"div", "li", "p", "tr"}
_LANGUAGE = re.compile(
    r"(?:^|\s)(?:language|lang|highlight-source|highlight)-([\w+#.-]{1,30})(?:\s|$)", re.ASCII
)
_NO_LANGUAGE = {"default", "none", "plain", "plaintext", "text"}


def text_of(code: LexborNode) -> str:
    """Highlighters end a line with a newline, a <br>, or an element for each line."""
    pieces: list[str] = []
    pending: list[LexborNode | None] = [code]  # None marks the edge of a line's element.
    while pending:
        node = pending.pop()
        if node is None:
            if pieces and not pieces[-1].endswith("\n"):
                pieces.append("\n")
        elif node.is_text_node:
            if (text := node.text_content) and not (text == "\n" and _follows_line(node)):
                pieces.append(text)
        elif node.tag == "br":
            pieces.append("\n")
        elif node.is_element_node and not is_hidden(node, node.attributes):
            children = reversed(list(node.iter(include_text=True)))
            pending += [None, *children, None] if node.tag in _LINE_TAGS else children
    return visible("".join(pieces)).replace("\xa0", " ")


def language_of(pre: LexborNode) -> str:
    parent = pre.parent
    for node in (pre.css_first("code"), pre, parent, parent and parent.parent):
        if node is not None and node.is_element_node:
            attributes = node.attributes
            declared = attributes.get("data-language") or attributes.get("data-lang")
            if found := _LANGUAGE.search(
                f"language-{declared}" if declared else attributes.get("class") or ""
            ):
                return "" if found[1] in _NO_LANGUAGE else found[1]
    return ""


def _follows_line(node: LexborNode) -> bool:
    return node.prev is not None and node.prev.tag in _LINE_TAGS
