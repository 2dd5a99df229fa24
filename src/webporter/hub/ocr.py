"""`ocr_read` and `form_extract`, which need to know where on a page each word is."""

import asyncio
import math
from collections.abc import Sequence
from typing import Annotated, Literal, NamedTuple

from msgspec import Meta, Struct

from webporter import params
from webporter.errors import InvalidParams, Timeout, Unavailable
from webporter.extract.ocr import layout
from webporter.hub import jobs, words
from webporter.hub.tool import UNTRUSTED, Call, Json, OcrFrom, Services, Tool
from webporter.hub.words import Box
from webporter.workers import tesseract

OCR_SECONDS = 100  # hirara's client waits 120.
MOST_FORM_PAGES = 20

# Hirara's callers name a language by two letters, or as PaddleOCR does.
_TESSERACT_CODES = {
    "ar": "ara", "bg": "bul", "ca": "cat", "ch": "chi_sim", "cs": "ces", "da": "dan", "de": "deu",
    "el": "ell", "en": "eng", "es": "spa", "et": "est", "fa": "fas", "fi": "fin", "fr": "fra", "he": "heb",
    "hi": "hin", "hr": "hrv", "hu": "hun", "id": "ind", "it": "ita", "ja": "jpn", "ko": "kor", "lt": "lit",
    "lv": "lav", "my": "mya", "nl": "nld", "no": "nor", "pl": "pol", "pt": "por", "ro": "ron", "ru": "rus",
    "sk": "slk", "sl": "slv", "sv": "swe", "th": "tha", "tr": "tur", "uk": "ukr", "vi": "vie",
    "zh": "chi_sim", "zh-tw": "chi_tra",
}  # fmt: skip

Language = Annotated[
    str,
    Meta(pattern=r"^[A-Za-z][A-Za-z_-]{1,29}$", extra={"expected": "a code such as en, or tesseract's eng"}),
]
Anchors = Annotated[list[params.Name], Meta(max_length=20)]


class _Recognition(Struct, frozen=True):
    languages: Annotated[tuple[Language, ...], Meta(max_length=10, description='Such as ["en", "de"]')] = ()
    engine: Annotated[params.Name, Meta(description="Not needed: the engine is always tesseract")] = ""


class OcrRead(_Recognition, frozen=True):
    preprocess: Annotated[bool, Meta(description="Not needed: tesseract prepares each page itself")] = True
    detail: Annotated[
        Literal["markdown", "layout"], Meta(description="layout adds each line's box and confidence")
    ] = "markdown"
    ocr_from: OcrFrom = 1


class FormExtract(_Recognition, frozen=True):
    templates: Annotated[
        dict[str, Anchors],
        Meta(max_length=50, description='Further fields with their labels: {"order": ["PO number"]}'),
    ] = {}


class ScannedPage(NamedTuple):
    """What OCR found on a page: paragraphs, of lines, of words. Positions are in pixels."""

    width: int
    height: int
    paragraphs: list[list[list[Box]]]
    markdown: str

    @property
    def lines(self) -> list[list[Box]]:
        return [line for paragraph in self.paragraphs for line in paragraph]

    @property
    def texts(self) -> list[str]:
        return ["\n".join(words.joined(line).text for line in lines) for lines in self.paragraphs]


async def _ocr_read(request: OcrRead, call: Call) -> Json:
    file, languages = await call.run(jobs.ReadPages(call.file, 0)), _languages(request, call)
    if not (numbers := range(request.ocr_from, len(file.sizes) + 1)):
        raise InvalidParams(f"the field ocr_from is after the last page, {len(file.sizes)}")
    found = await _recognize(call, numbers, languages)
    pages, blocks, parts = [], [], []
    for number, page in found.items():
        size = file.sizes[number - 1]
        # An image was scaled for OCR, and the caller knows only its own pixels.
        scale = math.sqrt(size.width * size.height / (page.width * page.height)) if file.is_image else 1
        width, height = round(page.width * scale), round(page.height * scale)
        pages.append({"page": number, "text": "\n\n".join(page.texts), "width": width, "height": height})
        blocks.append({"page": number, "blocks": [_block(line, scale) for line in page.lines]})
        if len(file.sizes) > 1:
            parts.append(f"## Page {number}")
        parts.append(page.markdown)
    return {
        "text": "\n\n".join(text for page in found.values() for text in page.texts),
        "markdown": "\n\n".join(filter(None, parts)),
        "pages": pages,
        "page_count": len(file.sizes),
        "blocks": blocks if request.detail == "layout" else None,
        "engine": "tesseract",
        "languages": request.languages or languages,
        "truncated": len(found) < len(numbers),
    }


def _block(line: Sequence[Box], scale: float) -> Json:
    box = words.joined(line)
    edges = [round(edge * scale) for edge in (box.left, box.top, box.right, box.bottom)]
    return {"text": box.text, "bbox": edges, "confidence": round(box.confidence, 2)}


async def _form_extract(request: FormExtract, call: Call) -> Json:
    file, languages = await call.run(jobs.ReadPages(call.file, MOST_FORM_PAGES)), _languages(request, call)
    is_filled_form = any(value not in ("", "Off") for value in file.form_fields.values())  # Off is unticked.
    scanned = [number for number, page in enumerate(file.words, 1) if not page]
    # Without tesseract, a file that has some text is read in part, and only one that has none fails.
    skips_scans = (any(file.words) or is_filled_form) and not await asyncio.to_thread(tesseract.is_installed)
    found = await _recognize(call, [] if skips_scans else scanned, languages, by_rows=True)
    for number, page in found.items():
        file.words[number - 1] = [word for line in page.lines for word in line]
    form = await call.run(jobs.FindFields(file.words, request.templates))
    own_fields = {name: value or None for name, value in file.form_fields.items()}
    if is_filled_form:
        fields = {name: form.fields[name] for name in request.templates} | own_fields
    else:
        fields = own_fields | form.fields
    return {
        "fields": fields,
        "table": form.table,
        "text": form.text,
        "page_count": len(file.sizes),
        "engine": "tesseract" if found else "pdf",
        "languages": request.languages or languages,
        "truncated": len(found) < len(scanned) or len(file.sizes) > MOST_FORM_PAGES,
    }


def _languages(request: _Recognition, call: Call) -> Sequence[str]:
    """Return tesseract's codes for the languages that were asked for, or else for the setting's."""
    tags = [language.lower() for language in request.languages]
    codes = [_TESSERACT_CODES.get(tag) or _TESSERACT_CODES.get(tag.partition("-")[0], tag) for tag in tags]
    return codes or call.services.settings.ocr_languages


async def _recognize(
    call: Call, numbers: Sequence[int], languages: Sequence[str], by_rows: bool = False
) -> dict[int, ScannedPage]:
    """Read as many of the pages as there is time for, from the first. Raise if that is none."""
    scans, failure = await call.services.ocr.read_pages(
        call.file, numbers, languages, call.session, call.deadline, by_rows
    )
    if len(scans) < len(numbers) and not isinstance(failure, Timeout):
        raise failure
    if numbers and not scans:
        raise Timeout("OCR ran out of time before it had read a page; try again")
    return {
        number: ScannedPage(scan.width, scan.height, _paragraphs(scan.words), scan.markdown)
        for number, scan in scans.items()
    }


def _paragraphs(tsv: str) -> list[list[list[Box]]]:
    return [[list(map(_box, line)) for line in paragraph] for paragraph in layout.parse(tsv)]


def _box(word: layout.Word) -> Box:
    right, bottom = word.left + word.width, word.top + word.height
    return Box(word.text, word.left, word.top, right, bottom, word.confidence / 100)


async def _check_tesseract(services: Services) -> None:
    if not await asyncio.to_thread(tesseract.is_installed):
        raise Unavailable(f"ocr_read needs a program that is missing; {tesseract.INSTALL_ADVICE}")


_SHARED_KEYS = dict.fromkeys(["text", "page_count", "engine", "languages", "truncated"])
OCR_READ = Tool(
    "Read the text in an image or a scanned PDF by OCR. Check exact names and numbers." + UNTRUSTED,
    OcrRead,
    _ocr_read,
    defaults=_SHARED_KEYS | {"markdown": None, "pages": [], "blocks": None},
    file_prefix="file",
    check=_check_tesseract,
    seconds=OCR_SECONDS,
)
FORM_EXTRACT = Tool(
    "Get the fields of a PDF form, or else an invoice's number, date, subtotal, tax, total and line items, "
    "from a PDF or an image. A field that is not found is null." + UNTRUSTED,
    FormExtract,
    _form_extract,
    defaults=_SHARED_KEYS | {"fields": {}, "table": []},
    file_prefix="file",
    seconds=OCR_SECONDS,
)
