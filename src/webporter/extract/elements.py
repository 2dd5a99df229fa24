"""What one element's own markup says about it."""

import re
from collections.abc import Mapping

from selectolax.lexbor import LexborNode

Attributes = Mapping[str, str | None]

_NEVER_TEXT = {
    "audio", "canvas", "datalist", "embed", "iframe", "input", "noembed", "noframes", "object", "rp",
    "select", "template", "textarea", "title", "video",
}  # fmt: skip
_HIDING_STYLE = re.compile(r"(?<![\w-])(display\s*:\s*none|visibility\s*:\s*hidden)", re.IGNORECASE)
_UNSEEN_CLASSES = {
    "headerlink", "hash-link", "mw-editsection", "screen-reader-text", "sr-only", "visually-hidden",
    "gutter", "line-number", "linenos", "lineno", "lnt", "react-syntax-highlighter-line-number",
}  # fmt: skip
_PERMALINK_MARKS = {"#", "¶", "§", "🔗"}


def is_hidden(node: LexborNode, attributes: Attributes) -> bool:
    """Whether the element is out of a reader's sight, or is a control or an ornament rather than text."""
    tag = node.tag
    if tag in _NEVER_TEXT:
        return True
    if tag == "button":  # An accordion keeps its heading in one.
        return not (node.parent and node.parent.tag in ("h2", "h3", "h4", "h5", "h6", "dt", "summary"))
    if not attributes:
        return False
    if "hidden" in attributes or _HIDING_STYLE.search(attributes.get("style") or ""):
        return attributes.get("role") != "tabpanel" and attributes.get("hidden") != "until-found"
    if tag == "a" and "#" in (attributes.get("href") or "") and node.text(strip=True) in _PERMALINK_MARKS:
        return True
    return not _UNSEEN_CLASSES.isdisjoint((attributes.get("class") or "").split())


def whole_number(node: LexborNode, attribute: str, default: int) -> int:
    value = (node.attributes.get(attribute) or "").strip()
    return int(value) if value.isdecimal() and len(value) < 10 else default
