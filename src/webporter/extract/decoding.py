"""Turns a body's bytes into text. w3lib does the work, and this module tells it what to believe.

In order, the encoding is given by a byte order mark, by the Content-Type, or by the body's own declaration if
its kind has one. With none of these, it is UTF-8 if most of the body is that, and otherwise w3lib's guess.
"""

import re
from typing import NamedTuple

from w3lib import encoding as w3lib

from webporter.extract.document import Resource

_XML_TYPE = re.compile(r"[^;]*[/+]xml\s*(;|$)", re.IGNORECASE)
_XML_DECLARATION = re.compile(rb"<\?xml\s[^<>]*>")
_START_BYTES = 4096
_REPLACEMENT = "\ufffd"
_ENCODED_REPLACEMENTS = {name: _REPLACEMENT.encode(name) for name in ("utf-8", "utf-16-le", "utf-16-be")}


class Decoded(NamedTuple):
    """A body's text, without its byte order mark."""

    text: str
    encoding: str
    errors: int  # How many characters of the text stand for bytes that are not valid in the encoding.


def decode_text(resource: Resource) -> Decoded:
    """Decode a body that is not HTML. It may quote a <meta> or an XML declaration, which does not count."""
    declaration = _XML_DECLARATION.match(resource.body) if _XML_TYPE.match(resource.content_type) else None
    encoding, body = _encoding_and_body(resource, declaration[0] if declaration else b"")
    text = w3lib.to_unicode(body, encoding)
    errors = text.count(_REPLACEMENT)
    if errors and encoding in _ENCODED_REPLACEMENTS:  # The file may hold this character on purpose.
        errors = max(errors - resource.body.count(_ENCODED_REPLACEMENTS[encoding]), 0)
    return Decoded(text, encoding, errors)


def decode_start(resource: Resource) -> str:
    """Decode the start of a body, which is enough to tell its kind."""
    return decode_text(Resource(resource.url, resource.content_type, resource.body[:_START_BYTES])).text


def html_as_utf8(resource: Resource) -> bytes:
    """Return an HTML body in UTF-8. Most are that already, and keep any invalid bytes for the parser."""
    encoding, body = _encoding_and_body(resource, resource.body)
    return body if encoding == "utf-8" else w3lib.to_unicode(body, encoding).encode()


def _encoding_and_body(resource: Resource, markup: bytes) -> tuple[str, bytes]:
    """Return the encoding, and the body without a byte order mark. `markup` may declare the encoding."""
    encoding, mark = w3lib.read_bom(resource.body)
    encoding = (
        encoding
        or w3lib.http_content_type_encoding(resource.content_type)
        or w3lib.html_body_declared_encoding(markup)
        or _undeclared_encoding(resource)
    )
    return encoding, resource.body[len(mark or b"") :]


def _undeclared_encoding(resource: Resource) -> str:
    """Return UTF-8 unless errors outnumber its non-ASCII characters. w3lib would give it up at one error."""
    valid = resource.body.decode(errors="ignore")
    errors = len(resource.body.decode(errors="replace")) - len(valid)
    if not errors or errors <= len(valid) - len(valid.encode("ascii", "ignore")):
        return "utf-8"
    # Without "<", w3lib finds no declaration, and guesses as Firefox does.
    return w3lib.html_encoding(None, resource.body.replace(b"<", b" "), url=resource.url)
