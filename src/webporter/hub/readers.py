"""The tools that read a PDF or an office file with the core's own readers, and answer in the hub's shapes."""

from collections.abc import Iterable
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from webporter import params
from webporter.extract.document import Document, Options, Resource
from webporter.extract.ocr import scans
from webporter.hub import jobs
from webporter.hub.tool import UNTRUSTED, Call, Json, OcrFrom, Tool
from webporter.read.ocr import NOT_READ
from webporter.workers.jobs import Extract

MOST_CHARS = 1_000_000


class PdfInfo(Struct, frozen=True):
    password: Annotated[params.Phrase, Meta(description="The password of an encrypted PDF")] = ""


class PdfRead(PdfInfo, frozen=True):
    include_pages: Annotated[bool, Meta(description="Also give each page's text apart")] = True
    ocr_from: OcrFrom = 1


class OfficeRead(Struct, frozen=True):
    filename: Annotated[params.Phrase, Meta(description="Not needed, as the bytes tell the format")] = ""


async def _pdf_info(request: PdfInfo, call: Call) -> Json:
    return dict(msgspec.to_builtins(await call.run(jobs.InspectPdf(call.file, request.password))))


async def _pdf_read(request: PdfRead, call: Call) -> Json:
    body = call.file
    info = await call.run(jobs.InspectPdf(body, request.password))
    if info.encrypted and request.password:
        body = await call.run(jobs.DecryptPdf(body, request.password))
    document = await call.run(Extract(Resource("", "application/pdf", body), Options()))
    document = await call.services.ocr.complete(document, body, call.session, call.deadline, request.ocr_from)
    has_unread_scans = any(message.startswith(NOT_READ) for _, message in document.warnings)
    texts = _page_texts(document)
    pages = [
        {"number": number, "text": text, "width": size.width, "height": size.height}
        for number, (text, size) in enumerate(zip(texts, info.page_sizes, strict=False), 1)
    ]
    return {
        "text": "\n\n".join(filter(None, texts)),
        "pages": pages if request.include_pages else [],
        "page_count": info.page_count,
        "metadata": info.metadata,
        "encrypted": info.encrypted,
        "truncated": len(document.content) > MOST_CHARS or has_unread_scans,
        "warnings": _notices(document.warnings),
    }


def _page_texts(document: Document) -> list[str]:
    """Return the Markdown of each page, without its first line, which gives its number."""
    content, pages = document.content[:MOST_CHARS], scans.page_sections(document).values()
    texts = (content[page.start : page.end] for page in pages if page.start < MOST_CHARS)
    return [text.partition("\n")[2].strip("\n") for text in texts]


async def _office_read(request: OfficeRead, call: Call) -> Json:
    file = await call.run(jobs.ReadOffice(call.file, MOST_CHARS))
    return msgspec.structs.asdict(file) | {"warnings": _notices(file.warnings)}


def _notices(warnings: Iterable[tuple[str, str]]) -> list[Json]:
    return [{"kind": kind, "message": message} for kind, message in warnings]


PDF_READ = Tool(
    "Read a PDF as Markdown, whole and page by page, with its metadata. Scans are read by OCR." + UNTRUSTED,
    PdfRead,
    _pdf_read,
    defaults=dict.fromkeys(["text", "page_count", "encrypted", "truncated"])
    | {"pages": [], "metadata": {}, "warnings": []},
    file_prefix="pdf",
    verbatim=("password",),
)
PDF_INFO = Tool(
    "Describe a PDF without reading its text: pages, metadata, bookmarks and the names of its form fields.",
    PdfInfo,
    _pdf_info,
    defaults=dict.fromkeys(["page_count", "encrypted", "has_form"])
    | {"metadata": {}, "outline": [], "form_fields": [], "page_sizes": []},
    file_prefix="pdf",
    verbatim=("password",),
)
OFFICE_READ = Tool(
    "Read a Word, PowerPoint, Excel, OpenDocument, EPUB or RTF file as Markdown and as text." + UNTRUSTED,
    OfficeRead,
    _office_read,
    defaults=dict.fromkeys(["kind", "markdown", "text", "truncated"]) | {"meta": {}, "warnings": []},
    file_prefix="file",
)
