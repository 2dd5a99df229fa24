"""Tells HTML from other text, and text from what cannot be read. Servers often mislabel all three."""

import codecs
import json
import re

from webporter.errors import UnsupportedType

_HTML_TYPES = {"text/html", "application/xhtml+xml"}
_UNLABELLED = {"", "application/octet-stream", "binary/octet-stream", "application/unknown", "*/*"}
_TEXT_TYPE = re.compile(r"text/.*|.*[/+](json|xml|yaml|javascript)")
# Servers take TypeScript's .ts for an MPEG stream and go.mod for music, so their bytes decide.
_BINARY_TYPE = re.compile(
    r"(?!video/mp2t|audio/x-mod|.*\+xml)(image|audio|video|font)/.*|application/(pdf|zip|gzip|msword|wasm)"
    r"|application/vnd\.(openxmlformats|oasis\.opendocument).*"
)
_SIGNATURES = {
    b"%PDF-": "application/pdf",
    b"PK\x03\x04": "application/zip",
    b"\x1f\x8b\x08": "application/gzip",
    b"\x89PNG\r\n": "image/png",
    b"\xff\xd8\xff": "image/jpeg",
    b"GIF89a": "image/gif",
    b"\x7fELF": "application/x-executable",
}
_BINARY_BYTE = re.compile(rb"[\x00-\x08\x0b\x0e-\x1a\x1c-\x1f]")  # As in the MIME Sniffing standard.
_HTML_START = re.compile(r"\s*<(!doctype html|html|head|body)[\s>]", re.IGNORECASE)


def essence(content_type: str) -> str:
    return content_type.partition(";")[0].strip().lower()


def check_label(content_type: str) -> None:
    """Refuse what is not worth downloading."""
    if _BINARY_TYPE.fullmatch(essence(content_type)):
        raise _unsupported(essence(content_type))


def check_bytes(content_type: str, body: bytes) -> None:
    for signature, actual_type in _SIGNATURES.items():
        if body.startswith(signature):
            raise _unsupported(actual_type)
    label = essence(content_type)
    if label in _HTML_TYPES or _TEXT_TYPE.fullmatch(label):
        return
    if _BINARY_BYTE.search(body[:1445]) and not body.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise _unsupported(label or "binary data")


def is_html(content_type: str, text: str) -> bool:
    label = essence(content_type)
    if label in _HTML_TYPES:
        return not _is_json(text)
    return label in _UNLABELLED and bool(_HTML_START.match(text))


def _is_json(text: str) -> bool:
    try:
        return isinstance(json.loads(text), dict | list)
    except (ValueError, RecursionError):
        return False


def _unsupported(media_type: str) -> UnsupportedType:
    return UnsupportedType(
        f"the page is {media_type[:100]}, and only HTML and text can be read; look for another version",
        content_type=media_type[:100],
    )
