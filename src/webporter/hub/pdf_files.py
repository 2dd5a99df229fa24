"""What the hub needs of a PDF or an image beyond its Markdown. This runs only in workers."""

import io
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

import pypdfium2
from PIL import Image
from pypdfium2 import raw

from webporter.errors import ExtractFailed, UnsupportedType
from webporter.extract import image, media_types
from webporter.extract.document import Options, Resource
from webporter.extract.pdf import forms
from webporter.extract.pdf.characters import SpanReader
from webporter.hub.jobs import Pages, PageSize, PdfDescription
from webporter.hub.words import Box

_PROPERTIES = {
    "title": "Title",
    "author": "Author",
    "subject": "Subject",
    "keywords": "Keywords",
    "creator": "Creator",
    "producer": "Producer",
    "creation_date": "CreationDate",
    "modification_date": "ModDate",
}
_LONGEST_STAMP = 15  # In words. A scanner may add a line of real text to the picture of a page.


def inspect(body: bytes, password: str) -> PdfDescription:
    with _opened(body, password) as pdf:
        names = list(_fields(pdf))
        return PdfDescription(
            page_count=len(pdf),
            encrypted=raw.FPDF_GetSecurityHandlerRevision(pdf) != -1,
            metadata=dict(_metadata(pdf)),
            outline=list(_titles(pdf)),
            form_fields=names,
            has_form=bool(names),
            page_sizes=_sizes(pdf),
        )


def decrypted(body: bytes, password: str) -> bytes:
    with _opened(body, password) as pdf:
        pdf.save(copy := io.BytesIO(), flags=raw.FPDF_REMOVE_SECURITY)
    return copy.getvalue()


def pages(body: bytes, text_pages: int) -> Pages:
    if media_types.image_type(body):
        count = image.convert(Resource("", "", body), Options(ocr=True)).pages or 1  # It checks the image.
        with Image.open(io.BytesIO(body)) as picture:
            sizes = []
            for index in range(count):
                picture.seek(index)
                sizes.append(PageSize(*picture.size))
        return Pages(True, sizes, [[] for _ in sizes[:text_pages]], {})
    if b"%PDF-" not in body[:1024]:
        raise UnsupportedType("the file is neither a PDF nor an image; give one, such as a PNG or a JPEG")
    with _opened(body) as pdf:
        words = [_words(pdf, index) for index in range(min(len(pdf), text_pages))]
        return Pages(False, _sizes(pdf), words, _fields(pdf))


@contextmanager
def _opened(body: bytes, password: str | None = None) -> Iterator[pypdfium2.PdfDocument]:
    try:
        with closing(pypdfium2.PdfDocument(body, password or None)) as pdf:
            pdf.init_forms()
            yield pdf
    except pypdfium2.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            remedy = "that password does not open it, so check it" if password else "give its password"
            if password is None:  # The tool takes none.
                remedy = "use pdf_read with its password, or give a copy that opens without one"
            raise ExtractFailed(f"the PDF is encrypted; {remedy}", reason="encrypted") from error
        message = "the file is not a PDF, or is broken or cut short; check it, or look for another copy"
        raise ExtractFailed(message, reason="broken") from error


def _metadata(pdf: pypdfium2.PdfDocument) -> Iterator[tuple[str, str]]:
    for name, key in _PROPERTIES.items():
        with suppress(UnicodeDecodeError):
            if value := pdf.get_metadata_value(key):
                yield name, value


def _sizes(pdf: pypdfium2.PdfDocument) -> list[PageSize]:
    sizes = map(pdf.get_page_size, range(len(pdf)))
    return [PageSize(round(width, 2), round(height, 2)) for width, height in sizes]


def _words(pdf: pypdfium2.PdfDocument, index: int) -> list[Box]:
    """Return a page's words that run in its main direction, or none if it is a scan."""
    with closing(pdf[index]) as page, closing(page.get_textpage()) as characters:
        spans = SpanReader(characters, trust_spaces=False).spans()
        has_image = any(page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))
    turns = max(range(4), key=lambda turns: sum(len(span.text) for span in spans if span.turns == turns))
    words = [
        Box(word.text, word.left, span.baseline - 0.75 * span.size, word.right, span.baseline)
        for span in spans
        if span.turns == turns
        for word in span.words
    ]
    return [] if has_image and len(words) <= _LONGEST_STAMP else words


def _titles(pdf: pypdfium2.PdfDocument) -> Iterator[str]:
    for bookmark in pdf.get_toc():
        with suppress(UnicodeDecodeError):
            yield bookmark.get_title()


def _fields(pdf: pypdfium2.PdfDocument) -> dict[str, str]:
    """Return the value of each field of a form, by the name that programs know it by."""
    found: dict[str, str] = {}
    for index in range(len(pdf) if pdf.formenv else 0):
        with closing(pdf[index]) as page:
            found |= {field.name: field.value for field in forms.fields(page)}
    return found
