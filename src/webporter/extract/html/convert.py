"""Converts an HTML page to a document."""

from collections.abc import Container, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

from selectolax.lexbor import SelectolaxError

from webporter.errors import NeedsJavascript
from webporter.extract import media_types, threads
from webporter.extract.classifier.model import MODEL_FILE, Model
from webporter.extract.classifier.selection import select_blocks
from webporter.extract.decoding import html_as_utf8
from webporter.extract.document import Document, Options, Pointer, Resource, Section
from webporter.extract.html import parsing
from webporter.extract.html.blocks import Block
from webporter.extract.html.links import list_whole_line_links
from webporter.extract.html.metadata import MAX_TITLE_LENGTH
from webporter.extract.html.page import HtmlPage
from webporter.extract.html.render import render_with_options, write_blocks
from webporter.extract.html.threads import bylines
from webporter.extract.html.threads.text import PostWriter
from webporter.extract.html.walk import WalkOptions
from webporter.results import WarningKind

_MODEL = Model.load(MODEL_FILE)


class _Content(NamedTuple):
    """A page's main content."""

    markdown: str
    sections: tuple[Section, ...]
    blocks: Sequence[Block] = ()  # Those that it was written from, unless it is a thread.


def accepts(resource: Resource) -> bool:
    return media_types.is_html(resource) or _is_xhtml(resource)


def _is_xhtml(resource: Resource) -> bool:
    """Return whether a browser would parse the body as XML, and show it as a web page."""
    declared = media_types.essence(resource.content_type)
    is_xml = declared in ("application/xml", "text/xml")
    return declared == "application/xhtml+xml" or (is_xml and parsing.has_xhtml_root(resource.body))


def convert(resource: Resource, options: Options) -> Document:
    with _parsed(resource) as page:
        return to_document(page, options, _MODEL)


def convert_or_find_pointer(
    resource: Resource, options: Options, kinds: Container[str]
) -> Document | Pointer:
    """Return the page's first pointer of one of these kinds, or else its document."""
    with _parsed(resource) as page:
        pointer = next((pointer for pointer in page.pointers() if pointer.kind in kinds), None)
        return pointer or to_document(page, options, _MODEL)


@contextmanager
def _parsed(resource: Resource) -> Iterator[HtmlPage]:
    try:
        markup = html_as_utf8(resource)
        yield HtmlPage(parsing.xhtml_to_html(markup) if _is_xhtml(resource) else markup, resource.url)
    except SelectolaxError as error:  # The parser accepts any markup, and fails only to allocate.
        raise MemoryError from error


def to_document(page: HtmlPage, options: Options, model: Model) -> Document:
    """Return the page's main content, as `model` selects it, with its metadata and links."""
    links = page.links() if options.all_links else None  # This comes first, as later steps remove elements.
    found = _main_content(page, options, model)
    content, sections, blocks = found if isinstance(found, _Content) else _Content(*threads.render(found))
    metadata = page.metadata
    first_heading = next((section.title for section in sections if section.is_heading), "")
    return Document(
        engine="html",
        title=metadata.title or first_heading[:MAX_TITLE_LENGTH],
        content=content,
        sections=sections,
        author=metadata.author,
        published=metadata.published,
        language=metadata.language,
        warnings=tuple(_warnings(page)),
        links=links or list_whole_line_links(blocks, page.resolver.base),
    )


def _warnings(page: HtmlPage) -> Iterator[tuple[str, str]]:
    if place := page.recovered_from:
        message = f"the page's text is hidden until its JavaScript runs, and was taken from {place}"
        yield WarningKind.HIDDEN_CONTENT, message
    if page.awaits_scripts:
        yield WarningKind.UNFINISHED_PAGE, "the page seems unfinished until its JavaScript runs"
    if frames := page.unread_frames():
        message = f"the page has frames that were not read; read them by themselves: {' '.join(frames)}"
        yield WarningKind.INCOMPLETE_RENDER, message


def _main_content(page: HtmlPage, options: Options, model: Model) -> _Content | threads.Thread:
    """Return the page's main content. A thread from a known platform needs no model."""
    write = partial(write_blocks, url=page.resolver.base, options=options)
    is_full = options.mode == "full"  # This asks for the page as it is laid out.
    if not is_full and (thread := page.embedded_thread(write)):
        return thread
    try:
        layout = page.layout(skip_menus=options.mode in ("balanced", "precision"))
    except NeedsJavascript:
        if is_full and (thread := page.embedded_thread(write)):
            return thread
        raise
    if not is_full and (thread := page.platform_thread(layout, write)):
        return thread
    selected, posts = select_blocks(layout, page.metadata, options.mode, model)
    if posts:
        writer = PostWriter(write, WalkOptions())
        return bylines.make_thread(layout, selected, posts, page.metadata.title, writer)
    content, sections = render_with_options(layout, selected, page.resolver.base, options)
    page.check_finished(layout, content)
    if notice := page.destinations_layout(layout):
        content = f"{content}\n\n{write(notice, range(len(notice.blocks)))}".lstrip("\n")
    return _Content(content, sections, [layout.blocks[index] for index in selected])
