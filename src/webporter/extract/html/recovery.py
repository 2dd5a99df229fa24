"""Finds a page's text where a script would have brought it into sight."""

import html
import re
from collections.abc import Iterable

from selectolax.lexbor import LexborHTMLParser, LexborNode

from webporter.extract.html.blocks import Block, Layout, Mark

_PLACE = re.compile(r"[BP]:[0-9a-f]+")
_LITTLE_PROSE = 150
_LEAST_PAGE = 200
_LONGEST_NOTICE = 600
_PARAGRAPH = 60


def streamed_segments(tree: LexborHTMLParser, templates: Iterable[LexborNode]) -> dict[str, LexborNode]:
    """What React's scripts would put in place of each <template>. What stands there meanwhile is removed."""
    places = {name: template for template in templates if _PLACE.fullmatch(name := template.id or "")}
    by_id = {node.id: node for node in tree.css('[id^="S:"]')} if places else {}
    segments = {name: segment for name in places if (segment := by_id.get(f"S{name[1:]}")) is not None}
    for name in segments:
        while name[0] == "B" and (stand_in := places[name].next) is not None and not _ends_stand_in(stand_in):
            stand_in.remove(recursive=False)
    return segments


def _ends_stand_in(node: LexborNode) -> bool:
    return node.is_comment_node or (node.id or "").startswith("S:")


def hidden_page(layout: Layout, hidden: Iterable[LexborNode], placed: Iterable[LexborNode]) -> set[int]:
    """The hidden elements that are the page itself, such as a thread in <noscript>. Mostly there are none."""
    prose = prose_length(layout)
    found, walked = set(), {node.mem_id for node in placed}
    for node in hidden:
        if node.mem_id in walked or len(node.text(strip=True)) <= max(_LEAST_PAGE, 2 * prose):
            continue
        if prose >= _LITTLE_PROSE and not node.css_first("h1, main"):
            continue
        node.strip_tags(["script", "style"], recursive=True)
        text = node.text(strip=True)
        is_notice = len(text) < _LONGEST_NOTICE and "javascript" in text.lower()
        if len(text) > max(_LEAST_PAGE, 2 * prose) and not is_notice:
            found.add(node.mem_id)
    return found


def prose_length(layout: Layout) -> int:
    return sum(
        len(block.text)
        for block in layout.blocks
        if len(block.text) > _PARAGRAPH and not _opens_with_link(block)
    )


def _opens_with_link(block: Block) -> bool:
    spans = block.runs[0][1] if block.runs else ()
    return bool(spans) and any(span.mark is Mark.LINK for span in spans)


def article_markup(title: str, article: str) -> str:
    """JSON-LD's articleBody is plain text on some sites and HTML on others."""
    if not re.search(r"</(?:p|div|h\d)>|<br", article):
        article = "".join(f"<p>{html.escape(line)}</p>" for line in html.unescape(article).splitlines())
    return f"<h1>{html.escape(title)}</h1>{article}"
