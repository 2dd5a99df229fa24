"""The table of the formats that can be read, and the choice of one for a body.

To add a format, write a module with `convert(resource, options) -> Document` and give it a row. For a text
format, the module also has `accepts(resource) -> bool`. The daemon never imports these modules.
The fork server does, and a module must not import anything later: a sandboxed worker may be unable to.
"""

import codecs
import re
from collections.abc import Container, Set
from functools import lru_cache, partial
from importlib import import_module
from typing import Literal, NamedTuple

from webporter.errors import UnsupportedType
from webporter.extract import media_types
from webporter.extract.document import Document, Options, Pointer, Resource

SizeLimit = Literal["max_response_bytes", "max_document_bytes"]


class Format(NamedTuple):
    """A row of the table."""

    name: str  # A read's result gives this as `engine`.
    media_types: Set[str]  # Each may end with *.
    signatures: tuple[bytes, ...]  # How a binary format's files begin. A text format has none.
    size_limit: SizeLimit  # The setting that limits its downloads.
    revision: int  # Raise this when the output changes, and stored pages of this format are extracted again.
    module: str
    # The warning for a page that has no text. A format without one explains that by itself.
    why_empty: str = "the page has no text; the site sent none"
    is_picture: bool = False  # It is refused unless the caller asks for OCR, or for the picture itself.
    has_source_lines: bool = False  # A fragment such as #L3 names lines of the file, and not of its document.


_OFFICE_TYPES = {
    "application/epub+zip",
    "application/msword",
    "application/rtf",
    "application/vnd.ms-excel*",
    "application/vnd.ms-powerpoint*",
    "application/vnd.ms-word*",
    "application/vnd.oasis.opendocument.*",
    "application/vnd.openxmlformats*",
    "text/rtf",
}
# The first is zip's.
_OFFICE_SIGNATURES = (b"PK\x03\x04", media_types.COMPOUND_FILE_SIGNATURE, media_types.RTF_SIGNATURE)

HTML = Format(
    "html",
    media_types.HTML,
    (),
    "max_response_bytes",
    10,
    "webporter.extract.html.convert",
    why_empty="the page has no text; it may need a login",
)
OPENAPI = Format(
    "openapi", set(), (), "max_response_bytes", 1, "webporter.extract.data.openapi", has_source_lines=True
)
TEXT = Format("raw", set(), (), "max_response_bytes", 10, "webporter.extract.plain_text")
# The other signatures of these two are patterns, which `media_types` has.
AUDIO = Format(
    "audio", media_types.AUDIO, (b"OggS\0",), "max_document_bytes", 1, "webporter.extract.audio", why_empty=""
)
IMAGE = Format(
    "image",
    set(media_types.IMAGE_SIGNATURES),
    (b"\x89PNG",),
    "max_document_bytes",
    1,
    "webporter.extract.image",
    why_empty="OCR found no text in the image",
    is_picture=True,
)

# Of the text formats, the first that accepts a body gets it. TEXT accepts all.
FORMATS = (
    Format("pdf", {"application/pdf"}, (b"%PDF-",), "max_document_bytes", 9, "webporter.extract.pdf"),
    Format("office", _OFFICE_TYPES, _OFFICE_SIGNATURES, "max_document_bytes", 9, "webporter.extract.office"),
    Format("api", set(), (), "max_response_bytes", 1, "webporter.extract.apis.convert"),
    Format("feed", set(), (), "max_response_bytes", 1, "webporter.extract.data.feed", has_source_lines=True),
    Format(
        "notebook",
        set(),
        (),
        "max_response_bytes",
        1,
        "webporter.extract.data.notebook",
        has_source_lines=True,
    ),
    OPENAPI,
    AUDIO,
    IMAGE,
    HTML,
    TEXT,
)
BY_NAME = {row.name: row for row in FORMATS}
REVISIONS = {row.name: row.revision for row in FORMATS}

# Servers take TypeScript's .ts for an MPEG stream and go.mod for music, so the bytes decide for those.
_UNREADABLE_TYPE = re.compile(
    r"(?!video/mp2t|audio/x-mod|.*\+xml)(image|audio|video|font)/.*|application/wasm"
)
GZIP_SIGNATURE = b"\x1f\x8b\x08"  # A download is unpacked once, so only a second layer is unreadable.
_UNREADABLE_SIGNATURES = {
    GZIP_SIGNATURE: "application/gzip",
    b"\x7fELF": "application/x-executable",
}
# These two follow the MIME Sniffing standard.
_SNIFFED_BYTES = 1445
_BINARY_BYTE = re.compile(rb"[\x00-\x08\x0b\x0e-\x1a\x1c-\x1f]")


def convert(resource: Resource, options: Options) -> Document:
    """Return a body's document. In the mode raw, every text format is taken as plain text."""
    row = detect(resource)
    is_binary = row.signatures and not resource.body.startswith(media_types.RTF_SIGNATURE)
    if options.mode == "raw" and is_binary:
        raise UnsupportedType(
            f"the page is a binary file ({row.name}), so it has no raw text; read it without raw",
            content_type=media_types.essence(resource.content_type)[:100],
        )
    module = import_module((TEXT if options.mode == "raw" else row).module)
    document: Document = module.convert(resource, options)
    return document


def convert_or_find_pointer(
    resource: Resource, options: Options, kinds: Container[str]
) -> Document | Pointer:
    """Convert a body, unless it is HTML with a pointer of one of these kinds. This parses it only once."""
    row = detect(resource)
    module = import_module(row.module)
    run = partial(module.convert_or_find_pointer, kinds=kinds) if row is HTML else module.convert
    outcome: Document | Pointer = run(resource, options)
    return outcome


def detect(resource: Resource) -> Format:
    """Return a body's format, or raise `UnsupportedType`. Its bytes overrule its Content-Type."""
    start, declared = resource.body[:_SNIFFED_BYTES], _by_media_type(resource.content_type)
    if signed := _by_signature(start.lstrip()):
        return signed
    # Readers accept junk before a signature. Other text under a binary type is an error page, or a CSV file.
    is_binary = bool(_BINARY_BYTE.search(start))
    if declared and any(is_binary or signature in start[:1024] for signature in declared.signatures):
        return declared
    for signature, actual_type in _UNREADABLE_SIGNATURES.items():
        if start.startswith(signature):
            raise _unsupported(actual_type)
    is_utf16 = start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    if is_binary and not (is_utf16 or media_types.is_text(resource.content_type)):
        raise _unsupported(media_types.essence(resource.content_type) or "binary data")
    return next(row for row in FORMATS if not row.signatures and import_module(row.module).accepts(resource))


def may_be_binary(resource: Resource) -> bool:
    """Return whether `detect` could choose a binary format. Unlike `detect`, this decodes nothing."""
    row = _by_signature(resource.body[:_SNIFFED_BYTES].lstrip()) or _by_media_type(resource.content_type)
    return bool(row and row.signatures)


def check_media_type(content_type: str, url: str = "") -> None:
    """Raise `UnsupportedType` if the type shows that the body is not worth downloading."""
    essence = media_types.essence(content_type)
    is_archive = essence in media_types.GZIP and media_types.extension(url) in ("tar", "tgz", "crate")
    if is_archive or (_UNREADABLE_TYPE.fullmatch(essence) and not _by_media_type(essence)):
        raise _unsupported(essence)


def refuse_image(content_type: str, body: bytes) -> None:
    """Raise `UnsupportedType` for an image, on behalf of a caller that asked for neither it nor its text."""
    if (media_type := media_types.image_type(body) or media_types.essence(content_type)) in IMAGE.media_types:
        raise image_refusal(media_type)


def image_refusal(media_type: str) -> UnsupportedType:
    message = f"this is an image ({media_type}); to read the text in it, give ocr=true (--ocr)"
    return UnsupportedType(message, content_type=media_type, needs="ocr")


def size_limit_by_type(content_type: str) -> SizeLimit | None:
    """Return the setting that limits a download of this type, or None if only its first bytes can tell."""
    row = _by_media_type(content_type) or (TEXT if media_types.is_text(content_type) else None)
    return row.size_limit if row else None


def size_limit_by_signature(first_bytes: bytes) -> SizeLimit:
    return (_by_signature(first_bytes) or TEXT).size_limit


@lru_cache(32)  # Each download asks several times, and the patterns are many.
def _by_media_type(content_type: str) -> Format | None:
    essence = media_types.essence(content_type)
    return next((row for row in FORMATS if any(_matches(essence, one) for one in row.media_types)), None)


def _matches(essence: str, media_type: str) -> bool:
    return essence.startswith(media_type[:-1]) if media_type.endswith("*") else essence == media_type


def _by_signature(start: bytes) -> Format | None:
    if media_types.image_type(start):
        return IMAGE
    if media_types.is_audio(start):
        return AUDIO
    return next((row for row in FORMATS if start.startswith(row.signatures)), None)


def _unsupported(media_type: str) -> UnsupportedType:
    return UnsupportedType(
        f"the page is {media_type[:100]}, not HTML, text, PDF or Office; look for another version",
        content_type=media_type[:100],
    )
