"""Converts a PDF to Markdown.

Each page is read alone: `file` opens it, `characters` reads its words as `spans`, and `layout` finds its
columns, tables and listings and makes `lines`. The rest needs the whole document: `margins` removes running
headers, `headings` finds the sections, and `blocks` makes paragraphs, in which `footnotes` are marked.
"""

from collections.abc import Sequence

from webporter.extract import markdown, sections
from webporter.extract.document import TERM_LEVEL, Document, Options, Resource, Section
from webporter.extract.pdf import continued_tables, file, footnotes, headings, margins
from webporter.extract.pdf.blocks import BlockFormatter, table
from webporter.extract.pdf.file import PdfPage
from webporter.extract.pdf.headings import Heading
from webporter.results import WarningKind

_DEEPEST_HEADING = 6
_MOST_PAGES_NAMED = 10


def convert(resource: Resource, options: Options) -> Document:
    """Return a PDF as Markdown, and list the pages for OCR. Raise ExtractFailed if it cannot be read."""
    pdf = file.read(resource.body)
    body_size = headings.body_size(pdf.pages)
    pages = pdf.pages if options.mode == "full" else margins.without_running_text(pdf.pages, body_size)
    pages = continued_tables.with_headers(pages, body_size)
    writer, formatter = markdown.Writer(), BlockFormatter([line for page in pages for line in page.lines])
    found: list[Section] = []
    for number, (page, titles) in enumerate(zip(pages, headings.find(pages, body_size), strict=True), 1):
        start = writer.add(f"[Page {number}]")
        outline = _write_page(page, titles, start, writer, formatter)
        found += [Section(f"Page {number}", TERM_LEVEL, start, writer.length, (f"page={number}",)), *outline]
    return Document(
        engine="pdf",
        title=pdf.title,
        content=writer.text(),
        sections=sections.close(found, writer.length),
        author=pdf.author,
        published=pdf.published,
        pages=len(pdf.pages),
        warnings=_warnings(pdf.pages),
        scanned_pages=_pages_with(WarningKind.SCANNED_PAGES, pdf.pages),
    )


def _write_page(
    page: PdfPage, titles: Sequence[Heading], start: int, writer: markdown.Writer, formatter: BlockFormatter
) -> list[Section]:
    """Write a page, and return the sections that open on it. A title that is not printed opens at `start`."""
    outline = [Section(title.title, title.level, start, start) for title in titles if title.start < 0]
    printed = [title for title in titles if title.start >= 0]
    edges = [*(title.start for title in printed), len(page.lines)]
    notes = footnotes.labels(page.lines)
    for block in formatter.blocks(page.lines[: edges[0]]):
        writer.add(footnotes.marked(block, notes))
    for title, next_start in zip(printed, edges[1:], strict=True):
        blocks = formatter.blocks(page.lines[title.end : next_start])
        if text := headings.text_of(page.lines[title.start : title.end]):
            blocks.insert(0, markdown.heading(min(title.level, _DEEPEST_HEADING), text))
        offsets = [writer.add(footnotes.marked(block, notes)) for block in blocks]
        if title.is_in_outline:
            outline.append(Section(title.title, title.level, offsets[0], offsets[0]))
    if page.fields:
        writer.add(table([("Form field", "Value"), *((field.title, field.value) for field in page.fields)]))
    return outline


def _pages_with(problem: WarningKind, pages: Sequence[PdfPage]) -> tuple[int, ...]:
    return tuple(number for number, page in enumerate(pages, 1) if page.problem is problem)


def _warnings(pages: Sequence[PdfPage]) -> tuple[tuple[str, str], ...]:
    if not (broken := _pages_with(WarningKind.BROKEN_PAGES, pages)):
        return ()
    named = ", ".join(map(str, broken[:_MOST_PAGES_NAMED])) + (", …" if broken[_MOST_PAGES_NAMED:] else "")
    message = f"pages that are broken, and left out: {named} ({len(broken)} of {len(pages)})"
    return ((WarningKind.BROKEN_PAGES, message),)
