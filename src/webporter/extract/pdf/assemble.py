"""Makes one document of a PDF's pages."""

from collections.abc import Iterator, Sequence

from webporter.errors import ExtractFailed
from webporter.extract import markdown, sections
from webporter.extract.document import TERM_LEVEL, Document, Section
from webporter.extract.pdf import file, metadata, outline
from webporter.extract.pdf.blocks import Typesetting
from webporter.extract.pdf.file import Bookmark, Page

_DEEPEST_HEADING = 6
_MOST_PAGES_NAMED = 10
_FAULTS = {"scanned": "images with no text, which only OCR could read", "broken": "broken, and left out"}


def convert(body: bytes) -> Document:
    pdf = file.read(body)
    lines = [line for page in pdf.pages for line in page.lines]
    if not lines:
        raise _no_text(pdf.pages)
    writer, typesetting = markdown.Writer(), Typesetting(lines)
    found: list[Section] = []
    for number, page in enumerate(pdf.pages, 1):
        start = writer.add(f"[Page {number}]", ())
        headings = _write(page, start, writer, typesetting)
        found += Section(f"Page {number}", TERM_LEVEL, start, writer.length, (f"page={number}",)), *headings
    return Document(
        engine="pdf",
        title=metadata.title(pdf),
        content=writer.text(),
        sections=sections.close(found, writer.length),
        author=metadata.author(pdf),
        published=metadata.published(pdf),
        pages=len(pdf.pages),
        warnings=tuple(_warnings(pdf.pages)),
    )


def _write(page: Page, page_start: int, writer: markdown.Writer, typesetting: Typesetting) -> list[Section]:
    """Write the page's text, and return the sections that start in it."""

    def write_lines(start: int, end: int) -> list[int]:
        return [writer.add(block, ()) for block in typesetting.blocks(page.lines[start:end])]

    missing, places = outline.locate(page)
    found = [_section(bookmark, page_start) for bookmark in missing]
    starts = [*(place.start for place in places), len(page.lines)]
    write_lines(0, starts[0])
    for place, end in zip(places, starts[1:], strict=True):
        offsets = []
        if words := " ".join(line.text for line in page.lines[place.start : place.end]).split():
            heading = markdown.heading(min(place.bookmark.level, _DEEPEST_HEADING), " ".join(words))
            offsets.append(writer.add(heading, ()))
        offsets += write_lines(place.end, end)
        found.append(_section(place.bookmark, offsets[0]))
    return found


def _section(bookmark: Bookmark, start: int) -> Section:
    return Section(bookmark.title, bookmark.level, start, start)


def _no_text(pages: Sequence[Page]) -> ExtractFailed:
    if all(page.fault == "broken" for page in pages):
        return file.broken()
    message = (
        "the PDF has no text: its pages are scanned or blank; run OCR on it, or look for another version"
    )
    return ExtractFailed(message, reason="scanned")


def _warnings(pages: Sequence[Page]) -> Iterator[tuple[str, str]]:
    for fault, description in _FAULTS.items():
        if numbers := [str(number) for number, page in enumerate(pages, 1) if page.fault == fault]:
            named = ", ".join(numbers[:_MOST_PAGES_NAMED]) + (", …" if numbers[_MOST_PAGES_NAMED:] else "")
            yield f"{fault}_pages", f"pages that are {description}: {named} ({len(numbers)} of {len(pages)})"
