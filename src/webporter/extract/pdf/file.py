"""Takes from a PDF file all that is needed of it, and says why when it cannot be opened."""

from collections.abc import Iterator, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import Literal

import pypdfium2
from pypdfium2 import raw

from webporter.errors import ExtractFailed
from webporter.extract.pdf import lines, order, spans
from webporter.extract.pdf.lines import Line
from webporter.text import one_line

_LONGEST_TITLE = 500


@dataclass(frozen=True, slots=True)
class Bookmark:
    title: str
    level: int


@dataclass(frozen=True, slots=True)
class Page:
    lines: list[Line]
    bookmarks: list[Bookmark]
    fault: Literal["scanned", "broken"] | None = None


@dataclass(frozen=True, slots=True)
class File:
    pages: list[Page]
    properties: Mapping[str, str]


def read(body: bytes) -> File:
    with closing(_open(body)) as pdf:
        properties = dict(_properties(pdf))
        # Ghostscript kerns with spaces and parts words with letter spacing: "giv en" and "Acolon".
        trust_spaces = "Ghostscript" not in properties.get("Producer", "")
        pages = [_page(pdf, index, trust_spaces) for index in range(len(pdf))]
        for index, bookmark in _bookmarks(pdf):
            pages[index].bookmarks.append(bookmark)
        return File(pages, properties)


def broken() -> ExtractFailed:
    return ExtractFailed(
        "the PDF is broken or cut short; read it with fresh, or look for another copy",
        reason="broken",
    )


def _open(body: bytes) -> pypdfium2.PdfDocument:
    try:
        return pypdfium2.PdfDocument(body)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            message = "the PDF is encrypted; look for a copy that opens without a password"
            raise ExtractFailed(message, reason="encrypted") from error
        raise broken() from error


def _page(pdf: pypdfium2.PdfDocument, index: int, trust_spaces: bool) -> Page:
    try:
        with closing(pdf[index]) as page, closing(page.get_textpage()) as characters:
            columns = order.columns(spans.read(characters, trust_spaces=trust_spaces))
            found = [line for column in columns for line in lines.of_column(column)]
            is_scanned = not found and any(page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))
            return Page(found, [], "scanned" if is_scanned else None)
    except (pypdfium2.PdfiumError, OverflowError, ValueError):  # The last two: positions that are not finite.
        return Page([], [], "broken")


def _bookmarks(pdf: pypdfium2.PdfDocument) -> Iterator[tuple[int, Bookmark]]:
    """Those that have a title and lead to a page, with that page's index."""
    for entry in pdf.get_toc():
        destination = entry.get_dest()
        index = destination.get_index() if destination else None
        with suppress(UnicodeDecodeError):
            if index is not None and index < len(pdf) and (title := one_line(entry.get_title())):
                yield index, Bookmark(title[:_LONGEST_TITLE], entry.level + 1)


def _properties(pdf: pypdfium2.PdfDocument) -> Iterator[tuple[str, str]]:
    for key in "Title", "Author", "CreationDate", "Producer":
        with suppress(UnicodeDecodeError):
            yield key, one_line(pdf.get_metadata_value(key))[:_LONGEST_TITLE]
