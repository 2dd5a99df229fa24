"""The way in: a fetched body becomes a document."""

from selectolax.lexbor import LexborHTMLParser, LexborNode
from w3lib.encoding import html_to_unicode

from webporter.extract import chrome, markdown, media
from webporter.extract.document import Document, Options, Source
from webporter.extract.elements import is_hidden
from webporter.extract.links import Links
from webporter.extract.walk import Walker
from webporter.text import one_line, visible

_LONGEST_TITLE = 500


def convert(source: Source, options: Options) -> Document:
    media.check_bytes(source.content_type, source.body)
    _, text = html_to_unicode(source.content_type, source.body, url=source.url)
    if not media.is_html(source.content_type, text):
        return Document("raw", "", visible(text))
    tree = LexborHTMLParser(text)
    tree.strip_tags(["script", "style", "svg"], recursive=True)
    links = Links.of(tree, source.url) if options.links else None
    content = _content(tree.body, links, options.tables) if tree.body else ""
    return Document("html", _title(tree), content)


def _content(body: LexborNode, links: Links | None, tables: bool) -> str:
    root = chrome.main_region(body)
    blocks = Walker(chrome.Chrome(root).covers, links, tables).blocks(root)
    # Where the rules leave nothing, what looked like chrome was the page.
    return markdown.join(blocks or Walker(is_hidden, links, tables).blocks(body))


def _title(tree: LexborHTMLParser) -> str:
    titles = (one_line(node.text()) for selector in ("title", "h1") if (node := tree.css_first(selector)))
    return next(filter(None, titles), "")[:_LONGEST_TITLE]
