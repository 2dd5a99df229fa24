"""Reads a thread from the elements of a page that one of the known platforms wrote."""

from collections.abc import Callable, Iterator, Set
from dataclasses import dataclass, field
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

from webporter.extract.html.blocks import Kind, Layout, Mark
from webporter.extract.html.links import LinkResolver
from webporter.extract.html.metadata import Metadata
from webporter.extract.html.threads.fields import find_date, find_score
from webporter.extract.html.threads.platforms import PLATFORMS, Places, Platform
from webporter.extract.html.threads.text import PostWriter
from webporter.extract.html.visibility import Visibility
from webporter.extract.threads import Post, Thread, facts_as_markdown, nest_by_depth
from webporter.text import one_line

_HINTS = frozenset(hint for platform in PLATFORMS for hint in platform.hints)
_NEXT_PAGE = "link[rel=next], a[rel=next], a.pageNav-jump--next"
_MIN_INTRODUCTION_LENGTH = 100  # Of each paragraph. Shorter ones there are the controls of the page.
_MAX_UNKNOWN_DATE_LENGTH = 40
_MAX_NODES_IN_FIELD = 200  # Elements can nest, so reading all of each would take quadratic time.


class ParsedPage(NamedTuple):
    """What reading a thread needs to know about a page."""

    tree: LexborHTMLParser
    layout: Layout
    metadata: Metadata
    resolver: LinkResolver
    visibility: Visibility


def find_platforms(layout: Layout, generator: str) -> list[Platform]:
    """Return the platforms that may have written the page. This is much cheaper than searching its DOM."""
    names = _HINTS.intersection([*layout.markup_words.split(), *generator.lower().split()])
    return [platform for platform in PLATFORMS if not names.isdisjoint(platform.hints)]


def read_thread(page: ParsedPage, platform: Platform, writer: PostWriter) -> Thread | None:
    """Return the page's thread, or None if its posts do not have this platform's markup."""
    return _Reader(page, platform).read(writer)


@dataclass(eq=False)
class _PostElement:
    """The element of a post, with the post around it and the elements that make up its text."""

    node: LexborNode
    parent: "_PostElement | None"
    bodies: list[LexborNode] = field(default_factory=list)


class _Position(NamedTuple):
    """Where an element is: in which post, and whether it is in that post's text or is hidden."""

    post: _PostElement | None = None
    in_body: bool = False
    is_hidden: bool = False


class _Reader:
    """Reads one page. Each selector is run once on the whole page, and its matches are shared among posts."""

    def __init__(self, page: ParsedPage, platform: Platform) -> None:
        self._page = page
        self._platform = platform
        self._post_ids = {node.mem_id for node in self._select(platform.post)}
        self._body_ids = {node.mem_id for node in self._select(platform.body)}
        self._positions: dict[int, _Position] = {}
        self._elements: list[_PostElement] = []
        for node in self._select(f"{platform.post}, {platform.body}"):  # This finds them in page order.
            self._position(node)

    def read(self, writer: PostWriter) -> Thread | None:
        platform, elements = self._platform, self._elements
        authors, links = self._values(platform.author, _author), self._values(platform.link, _external_url)
        signed = [element for element in elements if element in authors]
        # A theme may have renamed the parts of a post. The classifier then does better.
        if not signed or 2 * sum(bool(each.bodies) or each in links for each in signed) < len(signed):
            return None
        for control in self._select(platform.controls):
            if self._position(control).in_body:
                control.remove(recursive=False)
        parents = {element.parent for element in elements}
        for element in signed:  # It is better to keep a post with its controls than to lose its text.
            if not (element.bodies or element in links or element in parents or element is elements[0]):
                element.bodies.append(element.node)
        dates, scores = self._values(platform.date, _date), self._values(platform.score, find_score)
        anchors = [self._values((place,), _fragment) for place in platform.anchors]
        labels = {post: label for label, posts in platform.labels.items() for post in self._matching(posts)}
        accepted = set(self._owners(platform.accepted))
        posts = {
            element: Post(
                text="\n\n".join(filter(None, [links.get(element), *map(writer.convert, element.bodies)])),
                author=authors.get(element, ""),
                date=dates.get(element, ""),
                score=scores.get(element, ""),
                label=labels.get(element, ""),
                is_accepted=element in accepted,
                anchors=tuple(found[element] for found in anchors if element in found),
            )
            for element in elements
        }
        if platform.min_share and not self._is_whole_page(list(posts.values())):
            return None
        self._mark_accepted_by_url(list(posts.values()))
        facts = {name: list(map(_text, self._select(selector))) for name, selector in platform.facts.items()}
        title = self._title()
        introduction = [facts_as_markdown(facts), writer.write(self._page.layout, self._introduction(title))]
        return Thread(title, self._nested(posts), "\n\n".join(filter(None, introduction)), self._conclusion())

    def _conclusion(self) -> str:
        """Return a note on the posts that this page does not have, or "" if there is no sign of any."""
        counts = (find_score(_text(control)) for control in self._select(self._platform.unloaded))
        unloaded = sum(int(count) for count in counts if count.isdecimal())
        for total in self._values(self._platform.comment_count, _whole_number).values():
            unloaded = max(int(total) - len(self._elements) + 1, 0)
        notes = [f"Comments that this page does not show: {unloaded}."] if unloaded else []
        for link in self._select(_NEXT_PAGE):
            url = self._page.resolver.followable(link.attributes.get("href"))
            if url and not self._position(link).in_body:
                return " ".join([*notes, f"The thread continues at {_external_url(url)}"])
        return " ".join(notes)

    def _introduction(self, title: str) -> list[int]:
        """Return the paragraphs and code between the title and the first post.

        Some themes give the opening post markup of its own, and some sites put an article there.
        """
        layout, first_post = self._page.layout, self._elements[0].node
        tag, attributes = first_post.tag, first_post.attributes
        end = next((box.first for box in layout.boxes if box.tag == tag and box.attributes == attributes), 0)
        found: list[int] = []
        for index in reversed(range(end)):
            block = layout.blocks[index]
            if block.level == 1 or block.text == title:
                return found[::-1]
            unlinked = (text for text, spans in block.runs if all(s.mark is not Mark.LINK for s in spans))
            if block.kind is Kind.CODE or sum(map(len, map(one_line, unlinked))) > _MIN_INTRODUCTION_LENGTH:
                found.append(index)
        return []

    def _is_whole_page(self, posts: list[Post]) -> bool:
        """Return whether the posts include the opening one, and most of the page's prose."""
        opens_thread = "/Comment" not in (self._elements[0].node.attributes.get("itemtype") or "")
        is_opening = opens_thread and posts[0].text and posts[0].label != "Answer"
        length = sum(len(post.text) for post in posts)
        return bool(is_opening) and length >= self._platform.min_share * self._page.layout.prose_length

    def _mark_accepted_by_url(self, posts: list[Post]) -> None:
        """Mark the post that the page's JSON-LD accepts. Its URL ends with the post's anchor or number."""
        if (url := self._page.metadata.accepted_answer_url) and not any(post.is_accepted for post in posts):
            names = {_fragment(url), f"post_{url.rpartition('/')[2]}", url.rpartition("/")[2]}
            for post in posts:
                post.is_accepted = not names.isdisjoint(post.anchors)

    def _nested(self, posts: dict[_PostElement, Post]) -> list[Post]:
        """Return the top-level posts with their replies. An element that only wraps others is left out."""
        platform = self._platform
        stated = self._values(platform.depth, _whole_number)
        top_level, indented = self._matching(platform.top_level), self._matching(platform.indented)
        reply_depths: dict[_PostElement | None, int] = {None: 0}
        with_depths = []
        for element, post in posts.items():
            depth = 0 if element in top_level else reply_depths[element.parent]
            depth = int(stated[element]) if element in stated else max(depth, element in indented)
            if is_post := bool(post.text or post.author):
                with_depths.append((post, depth))
            reply_depths[element] = depth + is_post
        return nest_by_depth(with_depths)

    def _title(self) -> str:
        if title := next(filter(None, map(_text, self._select(self._platform.title))), ""):
            return title
        page_title = self._page.metadata.title
        headings = [_text(node) for node in self._select("h1, h2") if not self._position(node).in_body]
        # The other part of the <title> is the site's name, which may be a heading too.
        agreeing = (
            text
            for text in headings
            if page_title.startswith(text) or (text in page_title and 2 * len(text) > len(page_title))
        )
        return max(agreeing, key=len, default="") or page_title or next(iter(headings), "")

    def _select(self, selector: str) -> list[LexborNode]:
        return self._page.tree.css(selector) if selector else []

    def _matching(self, selector: str) -> Set[_PostElement]:
        """Return the posts whose own element matches."""
        ids = {node.mem_id for node in self._select(selector)}
        return {element for element in self._elements if element.node.mem_id in ids}

    def _owners(self, selector: str) -> Iterator[_PostElement]:
        """Yield the posts that have a matching element outside their text."""
        return (post for post, _ in self._owned(selector))

    def _owned(self, selector: str) -> Iterator[tuple[_PostElement, LexborNode]]:
        """Yield each match with its post. A name or a date within a post's text is somebody else's."""
        for node in self._select(selector):
            position = self._position(node)
            if position.post and not position.in_body:
                yield position.post, node

    def _values(self, places: Places, parse: Callable[[str], str]) -> dict[_PostElement, str]:
        """Return, for each post that has one, the first value that `parse` accepts."""
        values: dict[_PostElement, str] = {}
        for place in places:
            if len(values) == len(self._elements):
                break
            selector, _, attribute = place.partition("@")
            for post, node in self._owned(selector) if selector else ((e, e.node) for e in self._elements):
                if post not in values and (value := parse(_value(node, attribute))):
                    values[post] = value
        return values

    def _position(self, node: LexborNode) -> _Position:
        """Return where an element is. The posts and bodies on the way to it are recorded when first seen."""
        unseen = []
        ancestor: LexborNode | None = node
        while ancestor is not None and ancestor.is_element_node and ancestor.mem_id not in self._positions:
            unseen.append(ancestor)
            ancestor = ancestor.parent
        position = self._positions.get(ancestor.mem_id if ancestor is not None else 0, _Position())
        for element in reversed(unseen):
            position = self._positions[element.mem_id] = self._enter(element, position)
        return position

    def _enter(self, node: LexborNode, outer: _Position) -> _Position:
        """Return the position of an element whose parent is at `outer`."""
        if outer.in_body:
            return outer
        is_root = node.tag in ("html", "body")  # Many sites hide these until their scripts have loaded.
        if outer.is_hidden or (not is_root and self._page.visibility.hides(node, node.attributes)):
            # A post's hidden microdata still counts, but nothing within a hidden post does.
            return _Position(None if node.mem_id in self._post_ids else outer.post, is_hidden=True)
        if node.mem_id in self._post_ids:
            self._elements.append(post := _PostElement(node, outer.post))
            return _Position(post)
        if node.mem_id in self._body_ids and outer.post:
            outer.post.bodies.append(node)
            return _Position(outer.post, in_body=True)
        return outer


def _value(node: LexborNode, attribute: str) -> str:
    """Return the attribute. If none is named, return the value that is meant for machines, or the text."""
    get = node.attributes.get
    return (get(attribute) if attribute else get("datetime") or get("content") or _text(node)) or ""


def _text(node: LexborNode) -> str:
    """Return the text at the start of an element, with a space wherever a block begins."""
    nodes = zip(range(_MAX_NODES_IN_FIELD), node.traverse(include_text=True), strict=False)
    return one_line("".join([n.text_content or (" " if n.tag in ("div", "br") else "") for _, n in nodes]))


def _author(text: str) -> str:
    return one_line(text).removeprefix("by ")


def _whole_number(text: str) -> str:
    return text if text.isdecimal() and len(text) < 9 else ""


def _date(text: str) -> str:
    """Return the date in the text. A short text with a number is taken for a date in another language."""
    text = text.rpartition("»")[2].strip() or text  # phpBB puts the author before this sign.
    is_plausible = len(text) <= _MAX_UNKNOWN_DATE_LENGTH and sum(map(str.isdecimal, text)) > 4 and " " in text
    return find_date(text) or (text if is_plausible else "")


def _fragment(reference: str) -> str:
    return reference.rpartition("#")[2]


def _external_url(reference: str) -> str:
    """Return the reference as Markdown if it is absolute. A post without a link refers to its own page."""
    is_absolute = reference.startswith(("http://", "https://"))
    return one_line(reference).replace(" ", "%20").replace("](", "]%28") if is_absolute else ""
