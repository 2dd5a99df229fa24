"""Opens a PDF file and reads its pages, bookmarks and metadata."""

import re
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from datetime import date
from itertools import dropwhile, takewhile
from typing import NamedTuple

import pypdfium2
from pypdfium2 import raw

from webporter.errors import ExtractFailed
from webporter.extract.pdf import forms, layout, rules
from webporter.extract.pdf.characters import SpanReader
from webporter.extract.pdf.lines import Line
from webporter.results import WarningKind
from webporter.text import one_line

_BROKEN = "the PDF is broken or cut short; read it with fresh, or look for another copy"
_BLANK = "the PDF has no text: its pages are blank; look for another version"
_LONGEST_PROPERTY = 500
# The title and the author are often only a default that some program left there.
_PLACEHOLDER = re.compile(
    r"(?i)\W*(untitled|unknown|unspecified|anonymous|none|null|no title|title|author|user|admin(istrator)?"
    r"|(untitled )?document|(powerpoint )?presentation|slide|family given)?[\W\d]*"
)
_FILE_NAME = re.compile(
    r"(?i)microsoft \w+ - .*|.*\.(pdf|docx?|pptx?|xlsx?|od[tp]|rtf|dvi|tex|e?ps|indd|qxd|fm|html?|txt)"
)
_DATE = re.compile(r"(?:D:)?(\d{4}-?\d\d-?\d\d)")
_TITLE_SCALE = 1.15  # A title's font is more than this many times the size of the page's smaller text.
_MOST_TITLE_LINES = 3
_LONGEST_TITLE = 300
# A scanner or an archive may stamp real text on a scan: a line in the margin, or a word across the page.
_LONGEST_STAMP, _LONGEST_WATERMARK = 100, 15
_MARGIN = 0.12  # Of the page's width and height.
_SCAN_COVERS = 0.7  # Of the page's area.
_MOST_PLAIN_SEGMENTS = 100  # Paths with more may be letters that were turned into shapes.


class Bookmark(NamedTuple):
    """An entry of the PDF's own table of contents. The top level is 1."""

    title: str
    level: int


class PdfPage(NamedTuple):
    """A page's lines in reading order, and the bookmarks that point to it."""

    lines: list[Line]
    bookmarks: list[Bookmark]
    problem: WarningKind | None = None  # Why its text is missing.
    box: tuple[float, float, float, float] = (0, 0, 0, 0)  # Left, bottom, right and top, in the PDF's axes.
    fields: Sequence[forms.Field] = ()


class PdfFile(NamedTuple):
    """All that is read from a PDF. At least one page has text, or may have some for OCR."""

    pages: list[PdfPage]
    title: str
    author: str | None
    published: str | None


def read(body: bytes) -> PdfFile:
    """Return the contents of a PDF. Raise ExtractFailed if it is encrypted, is broken or is blank."""
    try:
        pdf = pypdfium2.PdfDocument(body)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            message = "the PDF is encrypted; look for a copy that opens without a password"
            raise ExtractFailed(message, reason="encrypted") from error
        raise ExtractFailed(_BROKEN, reason="broken") from error
    with closing(pdf):
        pdf.init_forms()
        title, author, created = (_property(pdf, key) for key in ("Title", "Author", "CreationDate"))
        # Ghostscript kerns with spaces, and separates words by letter spacing: "giv en" and "Acolon".
        trust_spaces = "Ghostscript" not in _property(pdf, "Producer")
        pages = [_read_page(pdf, index, trust_spaces) for index in range(len(pdf))]
        for index, bookmark in _bookmarks(pdf):
            pages[index].bookmarks.append(bookmark)
    if all(page.problem is WarningKind.BROKEN_PAGES for page in pages):
        raise ExtractFailed(_BROKEN, reason="broken")
    if not any(page.lines or page.fields or page.problem is WarningKind.SCANNED_PAGES for page in pages):
        raise ExtractFailed(_BLANK, reason="scanned")
    if _PLACEHOLDER.fullmatch(title) or _FILE_NAME.fullmatch(title):
        title = _printed_title(next((page.lines for page in pages if page.lines), []))
    return PdfFile(pages, title, None if _PLACEHOLDER.fullmatch(author) else author, _iso_date(created))


def _read_page(pdf: pypdfium2.PdfDocument, index: int, trust_spaces: bool) -> PdfPage:
    try:
        with closing(pdf[index]) as page, closing(page.get_textpage()) as characters:
            spans = SpanReader(characters, trust_spaces).spans()
            lines = layout.lines(spans, rules.strokes(page)) if spans else []
            is_scanned = _is_stamped_scan(page, characters, lines) if lines else _has_picture(page)
            problem = WarningKind.SCANNED_PAGES if is_scanned else None
            return PdfPage(lines, [], problem, page.get_bbox(), forms.fields(page))
    except (pypdfium2.PdfiumError, OverflowError, ValueError):  # The last two: positions that are not finite.
        return PdfPage([], [], WarningKind.BROKEN_PAGES)


def _has_picture(page: pypdfium2.PdfPage) -> bool:
    segments = sum(map(raw.FPDFPath_CountSegments, page.get_objects([raw.FPDF_PAGEOBJ_PATH])))
    return segments > _MOST_PLAIN_SEGMENTS or any(page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))


def _is_stamped_scan(page: pypdfium2.PdfPage, characters: pypdfium2.PdfTextPage, lines: list[Line]) -> bool:
    """Return whether a page is a large picture with a stamp. A cover or a slide has its words further in."""
    if sum(len(line.text) for line in lines) > _LONGEST_STAMP:
        return False
    left, bottom, right, top = page.get_bbox()
    across, up = _MARGIN * (right - left), _MARGIN * (top - bottom)
    within_margins = characters.get_text_bounded(left + across, bottom + up, right - across, top - up)
    if len(within_margins) > _LONGEST_WATERMARK:
        return False
    boxes = (image.get_bounds() for image in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))
    covered = sum((box[2] - box[0]) * (box[3] - box[1]) for box in boxes)
    return bool(covered > _SCAN_COVERS * (right - left) * (top - bottom))


def _bookmarks(pdf: pypdfium2.PdfDocument) -> Iterator[tuple[int, Bookmark]]:
    """Yield each bookmark that has a title and points to a page, with the index of that page."""
    for entry in pdf.get_toc():
        index = destination.get_index() if (destination := entry.get_dest()) else None
        with suppress(UnicodeDecodeError):
            if index is not None and index < len(pdf) and (title := one_line(entry.get_title())):
                yield index, Bookmark(title[:_LONGEST_PROPERTY], entry.level + 1)


def _property(pdf: pypdfium2.PdfDocument, key: str) -> str:
    with suppress(UnicodeDecodeError):
        return one_line(pdf.get_metadata_value(key))[:_LONGEST_PROPERTY]
    return ""


def _iso_date(pdf_date: str) -> str | None:
    with suppress(ValueError):
        if found := _DATE.match(pdf_date):
            return date.fromisoformat(found[1]).isoformat()
    return None


def _printed_title(page: list[Line]) -> str:
    """Return the first text in the page's largest font, or its top line if no font stands out."""
    # Skip drop capitals, and the stamp that arXiv prints in the margin.
    if not (lines := [line for line in page if len(line.text) > 2 and not line.text.startswith("arXiv:")]):
        return ""
    sizes, chosen = sorted(line.size for line in lines), lines[:1]
    if sizes[-1] > _TITLE_SCALE * sizes[len(sizes) // 4]:
        from_title = dropwhile(lambda line: line.size < 0.95 * sizes[-1], lines)
        chosen = list(takewhile(lambda line: line.size >= 0.95 * sizes[-1], from_title))[:_MOST_TITLE_LINES]
    return " ".join(word for line in chosen for word in line.text.split())[:_LONGEST_TITLE]
