"""What a response's Content-Type, URL and first characters say about its kind of text."""

import json
import re

from webporter.extract.document import Resource

HTML = frozenset({"text/html", "application/xhtml+xml"})
MARKDOWN = ("text/markdown", "text/x-markdown")
COMPOUND_FILE_SIGNATURE = b"\xd0\xcf\x11\xe0"

GZIP = {"application/gzip", "application/x-gzip"}
RTF_SIGNATURE = b"{\\rtf"
IMAGE_SIGNATURES = {
    "image/png": rb"\x89PNG\r\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
    "image/tiff": rb"II\*\0|MM\0\*",
    "image/bmp": rb"BM....\0\0\0\0..\0\0",
}
# Servers also send playlists and text files as audio/*, so the types are named.
_AUDIO_NAMES = (
    "aac", "aiff", "amr", "flac", "m4a", "mp3", "mp4", "mpeg", "ogg", "opus", "wav", "wave", "webm",
)  # fmt: skip
AUDIO = {f"audio/{prefix}{name}" for prefix in ("", "x-") for name in _AUDIO_NAMES}
AUDIO |= {"application/ogg", "audio/vnd.wave"}
_AUDIO_START = re.compile(
    rb"ID3[\x02-\x04]\0|\xff[\xe2\xe3\xf1-\xf3\xf9-\xfb]|RIFF....WAVE|FORM....AIF[FC]|OggS\0|fLaC.\0|#!AMR(-WB)?\n"
    rb"|\0\0\0.ftyp(M4[AB] |mp4|iso|3gp|dash|qt  )|\x1a\x45\xdf\xa3",  # These last two may also hold video.
    re.DOTALL,
)

_UNSPECIFIC = {*GZIP, "", "application/octet-stream", "binary/octet-stream", "application/unknown", "*/*"}
_EXPORTED_AS_HTML = ("application/msword", "application/vnd.ms-excel")  # By many a site's export button.
_TEXT = re.compile(r"text/.*|.*[/+](json|xml|yaml|javascript)")
_MARKDOWN_PATH = re.compile(r"[^?]*(\.(md|mdx|markdown)|/llms[\w-]*\.txt)(\.gz)?(\?.*)?", re.IGNORECASE)
_LLMS_TXT = re.compile(r"(?:^|/)llms[\w-]{0,20}\.txt$")
_JSON_START = re.compile(rb"[\s\0\xef\xbb\xbf\xfe\xff]*+[\[{]")  # After any byte order mark.
_HTML_START = re.compile(r"\s*<(!doctype html|html|head|body)[\s>]", re.IGNORECASE)


def essence(content_type: str) -> str:
    """Return the type without its parameters, in lower case."""
    return content_type.partition(";")[0].strip().lower()


def file_name(url: str) -> str:
    """Return the last step of a URL's path. A gzipped file is unpacked, so its name loses `.gz`."""
    return url.partition("?")[0].rpartition("/")[2].removesuffix(".gz")


def extension(url: str) -> str:
    """Return the extension of a URL's file name in lower case, or "" if it has none."""
    _, dot, ending = file_name(url).rpartition(".")
    return ending.lower() if dot else ""


def is_text(content_type: str) -> bool:
    return bool(_TEXT.fullmatch(essence(content_type)))


def image_type(body: bytes) -> str | None:
    """Return the type of an image that can be decoded, going by its first bytes."""
    return next((name for name, start in IMAGE_SIGNATURES.items() if re.match(start, body, re.DOTALL)), None)


def is_audio(body: bytes) -> bool:
    return bool(_AUDIO_START.match(body))


def is_markdown(content_type: str, url: str = "") -> bool:
    return essence(content_type) in MARKDOWN or bool(_MARKDOWN_PATH.fullmatch(url))


def is_html(resource: Resource) -> bool:
    """Return whether a body is HTML. Servers send JSON as HTML, and error pages as other types."""
    from webporter.extract.decoding import decode_text  # The daemon imports this module, and never decodes.

    declared = essence(resource.content_type)
    if declared in HTML:
        return not (_JSON_START.match(resource.body) and _is_json(decode_text(resource).text))
    may_be_html = declared in (*_UNSPECIFIC, *MARKDOWN, "application/pdf", *_EXPORTED_AS_HTML)
    return may_be_html and bool(_HTML_START.match(decode_text(resource).text))


def is_llms_txt(reference: str) -> bool:
    """Return whether this is an llms.txt, which describes a whole site and not the page that names it."""
    return bool(_LLMS_TXT.search(reference))


def labelled_as_markdown(resource: Resource) -> Resource:
    """Correct the type of a body that should be Markdown. Servers send .md files as plain text or bytes."""
    declared, semicolon, parameters = resource.content_type.partition(";")
    if essence(declared) not in (*_UNSPECIFIC, "text/plain"):
        return resource
    return Resource(resource.url, f"text/markdown{semicolon}{parameters}", resource.body)


def _is_json(text: str) -> bool:
    try:
        return json.loads(text) is not None
    except (ValueError, RecursionError):
        return False
