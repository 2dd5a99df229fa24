"""Opens the office files that are zip archives, once it is clear that they are safe to unpack."""

import io
import re
import zipfile
import zlib
from xml.etree import ElementTree

import anydoc

from webporter.errors import TooLarge, UnsupportedType
from webporter.extract.office import archive_parts
from webporter.extract.office.prepared import Kind, Parts, Prepared, broken, encrypted, zipped
from webporter.text import one_line

MAX_UNPACKED_BYTES = 192 * 2**20

_MAIN_PARTS: dict[Kind, str] = {
    "docx": r"word/document\d*\.xml",
    "pptx": r"ppt/presentation\.xml",
    "xlsx": r"xl/workbook\.(xml|bin)",
}
_PROPERTIES = re.compile(r"docProps/core\.xml|meta\.xml|.*\.opf")
_MEDIA = re.compile(r"\w+/media/.*|.*\.(png|jpe?g|gif)", re.IGNORECASE)
_ANY_OPEN_TEXT = b"application/vnd.oasis.opendocument.text"  # Also a web page or a master file.
_ENCRYPTED_ENTRY = 1  # A flag of a zip entry.
_DUBLIN_CORE = ".//{http://purl.org/dc/elements/1.1/}"
_LONGEST_PROPERTY = 500


def unpack(body: bytes) -> Prepared:
    """Return an archive with its parts prepared, and with its pictures emptied to save memory."""
    try:
        with zipfile.ZipFile(io.BytesIO(body)) as archive:
            kind = _kind(archive, body)
            _check_safe_to_unpack(archive)
            names = archive.namelist()
            parts = {name: b"" if _MEDIA.fullmatch(name) else archive.read(name) for name in names}
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError) as error:
        raise broken() from error
    file = Prepared(kind, b"", *_title_and_author(parts))
    archive_parts.prepare(file, parts)
    file.body = zipped(parts)
    return file


def _kind(archive: zipfile.ZipFile, body: bytes) -> Kind:
    """Return the file's kind, going by its contents. Raise UnsupportedType for any other zip archive."""
    for kind, main_part in _MAIN_PARTS.items():
        if any(re.fullmatch(main_part, name) for name in archive.namelist()):
            return kind
    declared = archive.open("mimetype").read(100) if "mimetype" in archive.namelist() else b""
    if declared.startswith(_ANY_OPEN_TEXT):
        return "odt"
    if found := anydoc.format_from_bytes(body):
        return found
    message = "the file is application/zip, and not an office file or an EPUB; look for another version"
    raise UnsupportedType(message, content_type="application/zip")


def _check_safe_to_unpack(archive: zipfile.ZipFile) -> None:
    """Raise an error if the archive is encrypted, is damaged, or would unpack to too many bytes."""
    entries = archive.infolist()
    if any(entry.flag_bits & _ENCRYPTED_ENTRY for entry in entries):
        raise encrypted()
    if sum(entry.file_size for entry in entries) > MAX_UNPACKED_BYTES:
        limit = MAX_UNPACKED_BYTES >> 20
        raise TooLarge(f"the office file unpacks to more than {limit} MiB; look for a smaller version")
    # An entry that understates its size fails its checksum. Office uses only these two compression methods.
    methods = {entry.compress_type for entry in entries}
    if not methods <= {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED} or archive.testzip():
        raise broken()


def _title_and_author(parts: Parts) -> tuple[str, str]:
    try:
        properties = ElementTree.fromstring(parts[next(filter(_PROPERTIES.fullmatch, parts), "")])
    except (LookupError, ValueError, ElementTree.ParseError):
        return "", ""
    title, author = (one_line(properties.findtext(_DUBLIN_CORE + name, "")) for name in ("title", "creator"))
    return title[:_LONGEST_PROPERTY], author[:_LONGEST_PROPERTY]
