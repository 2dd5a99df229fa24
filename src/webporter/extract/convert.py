"""The way in: a fetched body becomes a document, or a lead to a better source."""

import codecs
from collections.abc import Container

from w3lib.encoding import html_to_unicode

from webporter.extract import media, sections
from webporter.extract.choice.choose import choose
from webporter.extract.choice.model import SHIPPED, Model
from webporter.extract.document import Document, Lead, Options, Source
from webporter.extract.html.blocks import Kind
from webporter.extract.html.page import Page
from webporter.extract.html.render import render
from webporter.text import one_line, visible

_MODEL = Model.load(SHIPPED)


def convert(source: Source, options: Options) -> Document:
    opened = _open(source, options)
    return extracted(opened, options, _MODEL) if isinstance(opened, Page) else opened


def convert_or_lead(source: Source, options: Options, kinds: Container[str]) -> Document | Lead:
    """`kinds` are those of the leads that the caller would rather have than the page."""
    if not isinstance(opened := _open(source, options), Page):
        return opened
    return next((lead for lead in opened.leads() if lead.kind in kinds), None) or extracted(
        opened, options, _MODEL
    )


def _open(source: Source, options: Options) -> Page | Document:
    match media.container(source.content_type, source.body):
        case "pdf":
            from webporter.extract import pdf

            return pdf.convert(source.body)
        case "office":
            from webporter.extract import office

            return office.convert(source.body, source.content_type, options)
    encoding, text = html_to_unicode(source.content_type, source.body, url=source.url)
    if not media.is_html(source.content_type, text):
        return _raw(visible(text), media.is_markdown(source.content_type, source.url))
    # The parser takes UTF-8, which most bodies are already.
    is_ready = encoding == "utf-8" and "\ufffd" not in text and not source.body.startswith(codecs.BOM_UTF8)
    return Page(source.body if is_ready else text.encode(), source.url)


def _raw(text: str, is_markdown: bool) -> Document:
    found = sections.of_markdown(text) if is_markdown else ()
    return Document("raw", found[0].title if found and found[0].level == 1 else "", text, found)


def extracted(page: Page, options: Options, model: Model) -> Document:
    layout, about = page.layout(skips_menus=options.mode in ("balanced", "precision")), page.metadata
    blocks = layout.blocks
    chosen = [n for n in choose(layout, about, options.mode, model) if options.tables or not blocks[n].table]
    content, found = render(layout, chosen, page.links if options.links else None)
    first_heading = next((block.text for block in blocks if block.kind is Kind.HEADING), "")
    warning = f"the page's text is hidden until its JavaScript runs, and was taken from {page.recovered}"
    return Document(
        engine="html",
        title=about.title or one_line(first_heading)[:500],
        content=content,
        sections=found,
        author=about.author,
        published=about.published,
        language=about.language,
        warnings=(("hidden_content", warning),) if page.recovered else (),
    )
