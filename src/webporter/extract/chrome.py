"""The rules that tell a page's content from its furniture."""

import re

from selectolax.lexbor import LexborNode

from webporter.extract.elements import Attributes, is_hidden

_CHROME_TAGS = {"dialog", "footer", "nav", "noscript"}
_CHROME_ROLES = {"alertdialog", "banner", "contentinfo", "dialog", "menu", "menubar", "navigation", "search"}
_NAMED_TAGS = {"aside", "div", "form", "header", "ol", "p", "section", "table", "ul"}
_CHROME_WORDS = re.compile(
    r"(?<![a-z])(ads?|advert(isement)?|breadcrumbs?|consent|cookies?|footer|masthead|menu|newsletter"
    r"|nav(bar|igation|header|footer)?|pagination|related|share|sharing|skip|social|subscribe)(?![a-z])"
)


def main_region(body: LexborNode) -> LexborNode:
    """The one region that the page marks as its content, or else the body."""
    for selector in ("main", "[role=main]"):
        regions = [node for node in body.css(selector) if not is_hidden(node, node.attributes)]
        if len(regions) == 1 and _prose(regions[0]) * 4 > _prose(body):
            return regions[0]
    return body


class Chrome:
    def __init__(self, root: LexborNode) -> None:
        self._page_prose = _prose(root)

    def covers(self, node: LexborNode, attributes: Attributes) -> bool:
        if is_hidden(node, attributes):
            return True
        if node.tag in _CHROME_TAGS or attributes.get("role") in _CHROME_ROLES:
            return not self._holds_the_page(node)
        if node.tag not in _NAMED_TAGS or not _looks_like_chrome(node, attributes):
            return False
        return not (node.css_first("pre, main, article h1") or self._holds_the_page(node))

    def _holds_the_page(self, node: LexborNode) -> bool:
        # An unclosed <nav>, or a wrapper with a class such as has-menu.
        return _prose(node) > max(200, self._page_prose / 2)


def _looks_like_chrome(node: LexborNode, attributes: Attributes) -> bool:
    classes = (attributes.get("class") or "").lower()
    # Only a whole id counts, and never a section's: those are made from headings such as "Cookie objects".
    identifier = "" if "section" in (node.tag, *classes.split()) else (attributes.get("id") or "").lower()
    if node.tag == "header" and node.css_first("h1") and not node.css_first("nav"):
        return False
    if _CHROME_WORDS.search(classes) or _CHROME_WORDS.fullmatch(identifier):
        return not node.css_first("h1") or _is_mostly_links(node)
    if node.tag == "aside" or "sidebar" in classes or identifier == "sidebar":
        return "note" not in classes and (not _inside_content(node) or _is_mostly_links(node))
    return node.tag == "form" or (node.tag == "header" and not _inside_content(node))


def _inside_content(node: LexborNode) -> bool:
    ancestor = node.parent
    while ancestor is not None and ancestor.is_element_node:
        if ancestor.tag in ("article", "main", "section") or ancestor.attributes.get("role") == "main":
            return True
        ancestor = ancestor.parent
    return False


def _is_mostly_links(node: LexborNode) -> bool:
    return _prose(node) * 2 < len(node.text(strip=True))


def _prose(node: LexborNode) -> int:
    """How much of the text is outside links."""
    return len(node.text(strip=True)) - sum(len(link.text(strip=True)) for link in node.css("a[href]"))
