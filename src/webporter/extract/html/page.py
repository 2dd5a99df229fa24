"""A parsed HTML page, and how its text is found even when only a script would make it visible."""

import html
import re
from collections.abc import Container, Iterable, Iterator
from dataclasses import replace
from functools import cached_property

from selectolax.lexbor import LexborHTMLParser, LexborNode

from webporter.extract import blocked_pages
from webporter.extract.data import consoles
from webporter.extract.document import LinkList, Pointer
from webporter.extract.html import parsing, redirects, unfinished
from webporter.extract.html.blocks import Block, Kind, Layout
from webporter.extract.html.links import LinkResolver, list_links, markdown_pointers, refresh_pointers
from webporter.extract.html.metadata import read_metadata
from webporter.extract.html.parsing import parse
from webporter.extract.html.redirects import Destination
from webporter.extract.html.threads import elements, embedded
from webporter.extract.html.threads.elements import ParsedPage
from webporter.extract.html.threads.text import PostWriter, WriteBlocks
from webporter.extract.html.visibility import Visibility
from webporter.extract.html.walk import Walker, WalkOptions
from webporter.extract.threads import Thread

_EMPTY_APP_ROOTS = "#root:empty, #app:empty, #__next:empty, #__nuxt:empty, app-root:empty"
_DISCOURSE_APP = "discourse-assets, #d-splash, #data-preloaded"
_REACT_PLACEHOLDER_ID = re.compile(r"(?P<prefix>.{0,40})(?P<kind>[BP]):(?P<number>[0-9a-f]+)")
_MAX_REDIRECT_BYTES = 50_000  # A larger page is not examined for a script that redirects.
_MAX_REDIRECT_BLOCKS = 10
_MAX_REDIRECT_LENGTH = 300  # In characters. A page with more text is worth reading itself.
_MAX_CONSOLE_PROSE = 1000  # In characters. A page with more is an article that includes an API console.
_MIN_PAGE_LENGTH = 200  # In characters, like the next two. Less text than this is hardly a page.
_MIN_PROSE_LENGTH = 150
_MAX_NOTICE_LENGTH = 600  # Of a notice that asks for JavaScript.


class HtmlPage:
    """A page parsed from UTF-8 markup, which gives its metadata, links, pointers and layout."""

    def __init__(self, markup: bytes, url: str) -> None:
        self._markup = markup
        self._url = url
        self._tree = parse(markup)
        self._elements = parsing.Elements(self._tree)
        if _may_have_swallowed_markup(self._elements) or parsing.has_xhtml_root(markup):
            repaired = parsing.close_raw_text_elements(markup)
            if len(repaired) != len(markup):
                self._tree = parse(repaired)
                self._elements = parsing.Elements(self._tree)
        base = next((node.attrs.get("href") for node in self._elements["base"]), None)
        self.resolver = LinkResolver(LinkResolver(url).followable(base) or url)
        self.metadata = read_metadata(self._tree, self._elements)
        # The browser has marked all that such a page hides, and no script is left to show more.
        root = self._tree.root
        self._is_rendered = root is not None and root.attrs.get("data-rendered-by") == "webporter"
        self.awaits_scripts = False  # Set by `check_finished`.
        self.recovered_from: str | None = None  # Where `layout` found the text, if that was hidden.

    def links(self) -> LinkList:
        """Return all the page's links, including those in menus and hidden elements."""
        return list_links(self._elements["a"], self.resolver.base)

    def pointers(self) -> Iterator[Pointer]:
        """Yield the page's pointers to a better source. Raise Challenge if a bot check is what redirects."""
        for pointer in self._redirects():
            if (length := self._plain_length) < blocked_pages.LONGEST_TEXT:
                blocked_pages.check_markup(self._markup.decode(errors="replace"), length)
            yield pointer
        may_be_console = consoles.may_be_console(self._markup, self._elements)
        reference = may_be_console and consoles.reference_in_page(self._tree, self._url)
        if reference and Walker(WalkOptions()).walk(_body(self._tree)).prose_length <= _MAX_CONSOLE_PROSE:
            yield Pointer("openapi", self.resolver.join(reference))
        yield from markdown_pointers(self._elements["link"], self.resolver, self._url)

    def layout(self, skip_menus: bool) -> Layout:
        """Return the page's blocks. Raise Challenge for a bot check, and NeedsJavascript for an empty app."""
        layout = self._walk(WalkOptions(self._visibility, skip_menus=skip_menus))
        article = self.metadata.article_body
        if len(article) > _MIN_PAGE_LENGTH and len(article) > 3 * _text_length(_body_blocks(layout)):
            layout = _layout_of(_article_markup(self.metadata.title, article))
            self.recovered_from = "its JSON-LD"
        if (length := _text_length(layout.blocks)) < blocked_pages.LONGEST_TEXT:
            blocked_pages.check_markup(self._markup.decode(errors="replace"), length)
            if self._is_rendered:
                return layout
            if self._needs_javascript(layout):
                raise blocked_pages.needs_javascript([each.url for each in self._destinations()])
            if not layout.blocks:
                return self._last_resort()
        return layout

    def check_finished(self, layout: Layout, markdown: str) -> None:
        """Record whether the page clearly waits for its scripts. `markdown` is what it gives without them."""
        is_waiting = unfinished.has_loading_line(markdown)
        if not is_waiting and (length := layout.prose_length) < unfinished.SHORT_PROSE:
            texts = [block.text for block in _body_blocks(layout) if block.kind is Kind.TEXT]
            is_waiting = not self.recovered_from and unfinished.is_unfilled(
                self._tree, texts, markdown, length
            )
        self.awaits_scripts = is_waiting and unfinished.has_scripts(self._elements["script"])

    def destinations_layout(self, layout: Layout) -> Layout | None:
        """Return blocks that say where the content is, if the page only frames it or redirects to it."""
        if len(layout.blocks) > _MAX_REDIRECT_BLOCKS or _text_length(layout.blocks) > _MAX_REDIRECT_LENGTH:
            return None
        destinations = self._destinations()
        return _layout_of(redirects.as_markup(destinations)) if destinations else None

    def unread_frames(self) -> list[str]:
        """Return the URLs of the frames that a rendered page shows, and whose text the browser left out."""
        if not self._is_rendered:
            return []
        shown = self._tree.css("iframe:not([hidden], [hidden] *)")
        return [each.url for each in redirects.frame_destinations(shown, self.resolver, self._url)]

    def embedded_thread(self, write: WriteBlocks) -> Thread | None:
        """Return the thread that the page has as data for its scripts, if any."""
        writer = PostWriter(write, WalkOptions(self._visibility))
        thread = embedded.read_thread(self._tree, self._elements["script"], self.metadata.generator, writer)
        if thread:
            self.recovered_from = "the data for its scripts"
        return thread

    def platform_thread(self, layout: Layout, write: WriteBlocks) -> Thread | None:
        """Return the page's thread, if its markup is that of a known platform."""
        for platform in elements.find_platforms(layout, self.metadata.generator):
            if self._tree.css_first(platform.page) is None:
                continue
            page = ParsedPage(self._tree, layout, self.metadata, self.resolver, self._visibility)
            writer = PostWriter(write, WalkOptions(self._visibility))
            if thread := elements.read_thread(page, platform, writer):
                return thread
        return None

    @cached_property
    def _visibility(self) -> Visibility:
        stylesheets = (style.text() for style in self._elements["style"] if _applies_on_screen(style))
        return Visibility(stylesheets, trusts_classes=not self._is_rendered)

    @cached_property
    def _plain_length(self) -> int:
        """The length of the text that the page shows without any script."""
        return _text_length(Walker(WalkOptions()).walk(_body(self._tree)).blocks)

    def _redirects(self) -> Iterator[Pointer]:
        """Yield a pointer to each page that a browser would show instead of this one."""
        yield from refresh_pointers(self._elements["meta"], self.resolver, self._url)
        if len(self._markup) <= _MAX_REDIRECT_BYTES and (
            self._tree.body is None or b"location" in self._markup
        ):
            for destination in self._destinations(with_iframes=False):
                if destination.is_certain and self._plain_length <= _MAX_REDIRECT_LENGTH:
                    yield Pointer("refresh", destination.url)

    def _destinations(self, with_iframes: bool = True) -> list[Destination]:
        """Return the pages in this one's frameset, or else those that it redirects to or embeds."""
        if self._tree.body is None:
            return redirects.frame_destinations(self._tree.css("frame"), self.resolver, self._url)
        if found := redirects.redirect_destinations(self._tree, self.resolver, self._url):
            return found
        iframes = self._tree.css("iframe:not(noscript *)") if with_iframes else []
        shown = (node for node in iframes if not self._visibility.hides(node, node.attributes))
        return redirects.frame_destinations(shown, self.resolver, self._url)

    def _last_resort(self) -> Layout:
        """Return whatever text there is in a page that shows none."""
        for node in self._tree.css("noframes"):  # The parser leaves its content as text.
            return _layout_of(node.text())
        body = _body(self._tree)
        hidden = {node.mem_id for node in body.traverse()}
        layout = Walker(WalkOptions(revealed=hidden)).walk(body)
        if layout.blocks:
            self.recovered_from = "a hidden element or <noscript>"
        return layout

    def _walk(self, options: WalkOptions) -> Layout:
        """Walk the body, and walk it again if the first pass left out the page's real content."""
        body = _body(self._tree)
        if segments := _streamed_segments(self._tree, self._elements["template"]):
            options = replace(options, segments=segments)
            if any(segment.text(strip=True) for segment in segments.values()):
                self.recovered_from = "segments that a script would put in place"
        walker = Walker(options)
        layout = walker.walk(body)
        hidden = () if self._is_rendered else walker.hidden
        if revealed := _hidden_content(hidden, segments.values(), layout.prose_length):
            self.recovered_from = "a hidden element or <noscript>"
            return Walker(replace(options, revealed=revealed)).walk(body)
        if options.skip_menus and not layout.prose_length:  # The menus may be all that the page has.
            return Walker(replace(options, skip_menus=False)).walk(body)
        return layout

    def _needs_javascript(self, layout: Layout) -> bool:
        """Return whether the page is empty, or nearly so, until its scripts run."""
        if self._tree.css_first(_DISCOURSE_APP) and not self.recovered_from:
            return not (layout.prose_length or self._tree.css_first("#main-outlet"))
        if self._tree.body is None:
            return False
        notices = [" ".join(node.text().split()) for node in self._tree.css("noscript")]
        has_notice = any(map(blocked_pages.is_javascript_notice, notices))
        if not (self._elements["script"] or has_notice):
            return False
        length = _text_length(
            block for block in _body_blocks(layout) if not blocked_pages.is_javascript_notice(block.text)
        )
        is_nearly_empty = length < _MIN_PAGE_LENGTH and has_notice and bool(self._tree.css(_EMPTY_APP_ROOTS))
        return not length or is_nearly_empty


def _may_have_swallowed_markup(elements: parsing.Elements) -> bool:
    """Return whether an element that should be empty has content, as follows from writing <iframe/>."""
    filled = (node for node in elements["iframe"] + elements["script"] if node.first_child is not None)
    return any("src" in node.attrs and "</" in node.text() for node in filled)


def _body(tree: LexborHTMLParser) -> LexborNode:
    return tree.body or _body(parse(b""))  # A frameset has no body.


def _layout_of(markup: str) -> Layout:
    return Walker(WalkOptions()).walk(_body(parse(markup.encode(errors="ignore"))))


def _applies_on_screen(style: LexborNode) -> bool:
    in_noscript = style.parent is not None and style.parent.tag == "noscript"
    return not in_noscript and style.attrs.get("media") in (None, "", "all", "screen")


def _body_blocks(layout: Layout) -> Iterator[Block]:
    """Yield the blocks that are outside every <nav>, <header> and <footer>."""
    start = 0
    for box in layout.boxes:
        if box.tag in ("nav", "header", "footer") and box.first >= start:
            yield from layout.blocks[start : box.first]
            start = box.end
    yield from layout.blocks[start:]


def _text_length(blocks: Iterable[Block]) -> int:
    return sum([len(block.text) for block in blocks])


def _streamed_segments(tree: LexborHTMLParser, templates: Iterable[LexborNode]) -> dict[str, LexborNode]:
    """Return the element that React's scripts would put in place of each <template>, by the template's id.

    Also remove from the tree the fallback content, which React shows until then.
    """
    placeholders = [
        (node, name) for node in templates if (name := _REACT_PLACEHOLDER_ID.fullmatch(node.id or ""))
    ]
    by_id = {node.id: node for node in tree.css('[id*="S:"]')} if placeholders else {}
    segments = {}
    for node, name in placeholders:
        if (segment := by_id.get(f"{name['prefix']}S:{name['number']}")) is not None:
            segments[name[0]] = segment
            for fallback in _fallback_content(node, by_id) if name["kind"] == "B" else ():
                fallback.remove(recursive=False)
    return segments


def _fallback_content(placeholder: LexborNode, segment_ids: Container[str | None]) -> list[LexborNode]:
    """Return the nodes that React shows until a segment arrives. They follow its placeholder.

    The comment <!--/$--> ends them. If a minifier has removed it, only a short notice is taken for them.
    """
    nodes: list[LexborNode] = []
    node = placeholder.next
    while (
        node is not None and node.tag != "template" and not (node.is_element_node and node.id in segment_ids)
    ):
        if node.is_comment_node and node.html == "<!--/$-->":
            return nodes
        nodes.append(node)
        node = node.next
    first = next((node for node in nodes if node.is_element_node or (node.text_content or "").strip()), None)
    return [first] if first is not None and blocked_pages.is_javascript_notice(first.text(strip=True)) else []


def _hidden_content(hidden: Iterable[LexborNode], segments: Iterable[LexborNode], prose: int) -> set[int]:
    """Return the `mem_id` of each hidden element that is the page's content, such as a thread in <noscript>.

    `prose` is the length of the visible prose. Most pages have no such element.
    """
    found, walked = set(), {node.mem_id for node in segments}
    min_length = max(_MIN_PAGE_LENGTH, 2 * prose)
    for node in hidden:
        if node.mem_id in walked or len(node.text(strip=True)) <= min_length:
            continue
        if prose >= _MIN_PROSE_LENGTH and not node.css_first("h1, main"):
            continue
        node.strip_tags(["script", "style"], recursive=True)
        text = node.text(strip=True)
        is_notice = len(text) < _MAX_NOTICE_LENGTH and "javascript" in text.lower()
        if len(text) > min_length and not is_notice:
            found.add(node.mem_id)
    return found


def _article_markup(title: str, article: str) -> str:
    """Return HTML for a JSON-LD articleBody, which is plain text on some sites and HTML on others."""
    if not re.search(r"</(?:p|div|h\d)>|<br", article):
        article = "".join(f"<p>{html.escape(line)}</p>" for line in html.unescape(article).splitlines())
    return f"<h1>{html.escape(title)}</h1>{article}"
