"""Finds a page's links, and its pointers to a better source of the same text."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby, islice
from operator import itemgetter

from ada_url import join_url
from selectolax.lexbor import LexborNode

from webporter.extract.document import FOLLOWABLE_SCHEMES, LinkList, Pointer
from webporter.extract.html.blocks import Block, Mark
from webporter.extract.media_types import MARKDOWN, is_llms_txt
from webporter.text import one_line

MAX_LINKS = 10_000
MAX_LIST_LENGTH = 1_000_000  # In characters, like the next two.
MAX_REFERENCE_LENGTH = 2_000
MAX_TEXT_LENGTH = 200
_MAX_NODES_IN_LINK = 100  # Links can nest, so reading all of each would take quadratic time.
_WORD_BREAK_TAGS = {"br", "dd", "div", "h1", "h2", "h3", "h4", "h5", "h6", "li", "p", "td"}
_REFRESH = re.compile(r"\s*+(\d{1,6}+)[\d.]*+[\s;,]++(?:url\s*=)?(.+)", re.IGNORECASE | re.DOTALL)
_MAX_REFRESH_SECONDS = 1


@dataclass(frozen=True, slots=True)
class LinkResolver:
    """Makes references absolute, against a page's base URL."""

    base: str

    def join(self, reference: str) -> str:
        """Return the absolute URL, or "" if the reference is malformed."""
        try:
            return join_url(self.base, reference)
        except ValueError:
            return ""

    def followable(self, reference: str | None) -> str | None:
        """Return the absolute URL, or None if a reader could not follow it, as with a script or data."""
        return url if reference and (url := self.join(reference)).startswith(FOLLOWABLE_SCHEMES) else None


def list_links(elements: Iterable[LexborNode], base: str) -> LinkList:
    """Return the links of these <a> elements."""
    references = ((link.attrs.sget("href", None), link) for link in elements)
    return LinkList(base, _pack((href, _link_text(link)) for href, link in references if href is not None))


def list_whole_line_links(blocks: Iterable[Block], base: str) -> LinkList:
    """Return the partial list of a page's links: those that fill one or more of these blocks."""
    linked = (
        (span.target, block.text)
        for block in blocks
        if block.runs
        for span in block.runs[0][1]
        if span.mark is Mark.LINK and all(span in spans or text.isspace() for text, spans in block.runs)
    )
    # A link around several blocks, such as a product's card, has all their text.
    links = ((target, " ".join([text for _, text in run])) for target, run in groupby(linked, itemgetter(0)))
    return LinkList(base, _pack(links), is_partial=True)


def _pack(links: Iterable[tuple[str, str]]) -> str:
    """Return a line for each reference and text, in order and without exact repeats, up to the limits."""
    lines: dict[str, None] = {}
    length = 0
    for reference, text in links:
        if len(reference) > MAX_REFERENCE_LENGTH:
            continue
        # A URL parser ignores these characters, and they delimit the list.
        clean = reference if reference.isprintable() else re.sub(r"[\t\r\n]", "", reference)
        if (line := f"{clean}\t{text[:MAX_TEXT_LENGTH].rstrip()}") not in lines:
            length += len(line) + 1
            if length > MAX_LIST_LENGTH or len(lines) == MAX_LINKS:
                break
            lines[line] = None
    return "\n".join(lines)


def _link_text(link: LexborNode) -> str:
    """Return a link's text on one line. Without any, return an image's alt, or its aria-label or title."""
    child = link.first_child
    if child is not None and child.next is None:
        # Most links contain only text, perhaps in one <span>.
        if (text := child.text_content) is None and child.tag == "span":
            child = child.first_child
            text = child.text_content if child is not None and child.next is None else None
        if text and (text := " ".join(text.split())).isprintable() and text:
            return text
    text = alt = ""
    nodes = islice(link.traverse(include_text=True), 1, _MAX_NODES_IN_LINK)
    for node in nodes:
        if piece := node.text_content:
            text += piece
        elif (tag := node.tag) in _WORD_BREAK_TAGS:
            text += " "
        elif tag == "img":
            alt = alt or one_line(node.attrs.sget("alt"))
        elif tag in ("script", "style") and node.first_child:
            next(nodes, None)  # Skip its source code.
    # Without newlines and tabs the text is nearly always printable, which `one_line` handles much faster.
    if text := one_line(text.replace("\n", " ").replace("\t", " ")) or alt:
        return text
    attrs = link.attributes
    return one_line(attrs.get("aria-label") or attrs.get("title") or "")


def refresh_pointers(metas: Iterable[LexborNode], resolver: LinkResolver, url: str) -> Iterator[Pointer]:
    """Yield a pointer for each <meta> that redirects to another page almost at once."""
    for meta in metas:
        is_refresh = (meta.attributes.get("http-equiv") or "").lower() == "refresh"
        # Inside <noscript>, a refresh leads to a page that asks for JavaScript.
        if not is_refresh or (meta.parent and meta.parent.tag == "noscript"):
            continue
        match = _REFRESH.match(meta.attrs.sget("content"))
        reference = match[2].strip().strip("\"'") if match and int(match[1]) <= _MAX_REFRESH_SECONDS else ""
        if reference and _is_another_page(target := resolver.join(reference), url):
            yield Pointer("refresh", target)


def markdown_pointers(links: Iterable[LexborNode], resolver: LinkResolver, url: str) -> Iterator[Pointer]:
    """Yield a pointer for each <link> that offers this page, and not the whole site, as Markdown."""
    for link in links:
        get = link.attrs.sget
        if "alternate" in get("rel").lower() and get("type").lower().startswith(MARKDOWN):
            target = resolver.join(get("href"))
            if _is_another_page(target, url) and not is_llms_txt(target):
                yield Pointer("alternate", target)


def _is_another_page(target: str, url: str) -> bool:
    return target.partition("#")[0] not in ("", url)
