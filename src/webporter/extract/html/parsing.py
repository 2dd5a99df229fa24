"""Markup to a DOM, unless it nests so deeply that the parser, which is quadratic in that, would stall."""

import re
from collections.abc import Iterator

import numpy as np
from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser

from webporter.errors import TooLarge

DEEPEST = 10_000
_HARMLESS_TAGS = 30_000  # However so few nest, they take seconds at most. Hardly any real page has more.

# The commonest of the elements that need no end tag are left out.
_TAG = re.compile(rb"<(/?)(?!(?:br|d[dt]|img|input|li|option|p|t[dhr])[\s/>])([a-z][\w-]*)", re.IGNORECASE)
_TEMPLATE = re.compile(rb"<(/?)template", re.IGNORECASE)


def parse(markup: bytes) -> LexborHTMLParser:
    """From UTF-8."""
    if np.count_nonzero(np.frombuffer(markup, np.uint8) == ord("<")) > _HARMLESS_TAGS:
        for end in _suspect_places(markup):
            if _is_too_deep(markup[:end]):
                raise TooLarge(f"the page nests its elements more than {DEEPEST:,} deep; try another source")
    return _parsed(markup)


def _parsed(markup: bytes) -> LexborHTMLParser:
    # The events only fill in a <select>, and are quadratic in its options.
    return LexborHTMLParser(markup, options=LexborDocumentOptions.WO_EVENTS)


def _suspect_places(markup: bytes) -> Iterator[int]:
    """Where too many tags lack their end tags. Only the parser can tell whether those nest."""
    unclosed: dict[bytes, int] = {}
    total, allowed = 0, DEEPEST
    for tag in _TAG.finditer(markup):
        is_end, name = tag.groups()
        if not is_end:
            if total == allowed:
                yield tag.start()
                allowed *= 2  # So that false alarms stay few.
            unclosed[name] = unclosed.get(name, 0) + 1
            total += 1
        elif unclosed.get(name):
            unclosed[name] -= 1
            total -= 1


def _is_too_deep(markup: bytes) -> bool:
    # What a template holds is parsed like the rest, and then hidden from the tree.
    root = _parsed(_TEMPLATE.sub(rb"<\1section", markup)).root
    level = [root] if root else []
    for _ in range(DEEPEST):
        level = [child for node in level for child in node.iter()]
    return bool(level)
