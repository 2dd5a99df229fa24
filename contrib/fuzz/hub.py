"""Targets for the hub's own readers and writers."""

import zlib
from contextlib import suppress

import documents

from webporter.errors import Error
from webporter.hub import invoices, markup, pdf_files
from webporter.hub.words import Box

INVOICES = [
    (
        "Invoice no: A-17\tDate: 3 May 2026\nOrder\n0042\nDescription\tQty\tAmount\nBolts\t2\t$1,000.00\n"
        "Subtotal\t\t1,000.00\nVAT 20%\t\t200.00\nTotal due\t\t$1,200.00"
    ),
    "Rechnung Nr. 7 vom 02.01.2026\nMwSt. (19 %) … 1,90 €\fGesamtbetrag\n11,90 EUR",
]


def invoice(data: bytes) -> None:
    """Tabs separate a line's cells, and form feeds the pages. Some inputs pass for scans."""
    text, confidence = data.decode(errors="replace"), (1, 0.9, 0.5)[zlib.crc32(data) % 3]
    form = invoices.read([_words(page, confidence) for page in text.split("\f")], {"order": ["Order"]})
    for value in filter(None, form.fields.values()):
        assert value.removeprefix("-") in form.text  # A currency may be printed after the sign.


def _words(page: str, confidence: float) -> list[Box]:
    words = []
    for row, line in enumerate(page.split("\n")):
        for column, cell in enumerate(line.split("\t")):
            left = 200 * column
            for word in cell.split():
                words.append(Box(word, left, 14 * row, left + 5 * len(word), 14 * row + 10, confidence))
                left = words[-1].right + 3
    return words


def pdf_file(data: bytes) -> None:
    with suppress(Error):
        pdf_files.inspect(data, "")
    with suppress(Error):
        pdf_files.pages(data, 3)


def office_parts(data: bytes) -> None:
    with suppress(Error):
        assert len(markup.read_office(documents.zipped(data), 100).markdown) <= 100


def page_to_print(data: bytes) -> None:
    title, _, text = data.decode(errors="replace").partition("\n")
    for is_markdown in (True, False):
        assert "<script" not in markup.html_page(text, is_markdown, title).lower()


TARGETS = {
    "invoice": (invoice, [text.encode() for text in INVOICES]),
    "hub-pdf": (pdf_file, [documents.PDF_FILE]),
    "hub-office": (office_parts, documents.TARGETS["office-parts"][1]),
    "hub-markdown": (page_to_print, [f"{text}<br><script>".encode() for text in documents.MARKDOWN]),
}
