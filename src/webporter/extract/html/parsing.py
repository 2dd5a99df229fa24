"""Parses HTML and XHTML, and refuses markup that nests so deeply that the parser would stall."""

import html
import re
from collections.abc import Iterator

import numpy as np
from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode

from webporter.errors import TooLarge

MAX_DEPTH = 10_000  # The parser's time is quadratic in the depth.
_MAX_UNCHECKED_TAGS = 30_000  # So few parse in seconds however they nest. Hardly any real page has more.

# Matches start and end tags, except those of the most common elements that need no end tag.
_TAG = re.compile(rb"<(/?)(?!(?:br|d[dt]|img|input|li|option|p|t[dhr])[\s/>])([a-z][\w-]*)", re.IGNORECASE)
_TEMPLATE = re.compile(rb"<(/?)template", re.IGNORECASE)
_XHTML_NAMESPACE = b"http://www.w3.org/1999/xhtml"
_PROLOGUE_BYTES = 1500  # The root element starts within these.
_ATTRIBUTES = rb"""((?:\s++[^\s<>/=]++(?:\s*+=\s*+(?:"[^"<]*+"|'[^'<]*+'))?+)*+)\s*+"""
_SELF_CLOSED = re.compile(
    rb"<(?!(?:area|base|br|col|embed|frame|hr|img|input|link|meta|param|source|track|wbr)[\s/])"
    rb"([a-zA-Z][\w:-]*+)" + _ATTRIBUTES + b"/>"
)
# An HTML parser takes all that follows one of these for its text, so the rest of the page disappears.
_SELF_CLOSED_RAW_TEXT = re.compile(rb"<(script|style|title|textarea|iframe)" + _ATTRIBUTES + b"/>")
_CDATA = re.compile(rb"<!\[CDATA\[(.*?)(?:\]\]>|\Z)", re.DOTALL)


class Elements(dict[str, list[LexborNode]]):
    """A page's elements by tag. Those of a tag are searched for when they are first needed."""

    def __init__(self, tree: LexborHTMLParser) -> None:
        self._tree = tree

    def __missing__(self, tag: str) -> list[LexborNode]:
        return self.setdefault(tag, self._tree.tags(tag))


def has_xhtml_root(markup: bytes) -> bool:
    """Return whether the document's root element is <html>, in the namespace of XHTML."""
    root = re.search(rb"<[a-zA-Z][^<>]*", markup[:_PROLOGUE_BYTES])
    return bool(root and root[0].startswith(b"<html") and _XHTML_NAMESPACE in root[0])


def xhtml_to_html(markup: bytes) -> bytes:
    """Rewrite what an HTML parser would misread in XML: self-closed elements, and CDATA sections."""
    markup = _CDATA.sub(lambda found: _escaped(found[1]), markup)
    return _SELF_CLOSED.sub(rb"<\1\2></\1>", markup)


def _escaped(text: bytes) -> bytes:
    return html.escape(text.decode(errors="replace"), quote=False).encode()


def close_raw_text_elements(markup: bytes) -> bytes:
    """Give an end tag to elements such as <script/>, which HTML does not allow to close themselves."""
    return _SELF_CLOSED_RAW_TEXT.sub(rb"<\1\2></\1>", markup)


def parse(markup: bytes) -> LexborHTMLParser:
    """Return the DOM of UTF-8 markup. Raise TooLarge if it nests too deeply."""
    if np.count_nonzero(np.frombuffer(markup, np.uint8) == ord("<")) > _MAX_UNCHECKED_TAGS:
        for end in _offsets_to_check(markup):
            if _is_too_deep(markup[:end]):
                raise TooLarge(
                    f"the page nests its elements more than {MAX_DEPTH:,} deep; try another source"
                )
    return _parse_unchecked(markup)


def _parse_unchecked(markup: bytes) -> LexborHTMLParser:
    # The parser's events only serve to fill in a <select>, and take time quadratic in its options.
    return LexborHTMLParser(markup, options=LexborDocumentOptions.WO_EVENTS)


def _offsets_to_check(markup: bytes) -> Iterator[int]:
    """Yield offsets at which too many tags are unclosed. Only the parser can tell whether those tags nest."""
    unclosed: dict[bytes, int] = {}
    total, allowed = 0, MAX_DEPTH
    for tag in _TAG.finditer(markup):
        is_end, name = tag.groups()
        if not is_end:
            if total == allowed:
                yield tag.start()
                allowed *= 2  # Each false alarm costs a parse, so keep them few.
            unclosed[name] = unclosed.get(name, 0) + 1
            total += 1
        elif unclosed.get(name):
            unclosed[name] -= 1
            total -= 1


def _is_too_deep(markup: bytes) -> bool:
    # A template's content is as slow to parse as the rest but is left out of the tree, so rename templates.
    root = _parse_unchecked(_TEMPLATE.sub(rb"<\1section", markup)).root
    level = [root] if root else []
    for _ in range(MAX_DEPTH):
        level = [child for node in level for child in node.iter()]
    return bool(level)
