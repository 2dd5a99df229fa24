"""Text that needs no conversion: Markdown, source code, JSON and the like."""

import unicodedata
from collections.abc import Iterator

from msgspec.structs import replace

from webporter.extract import media_types, sections
from webporter.extract.data import headings, parsing
from webporter.extract.decoding import Decoded, decode_text, html_as_utf8
from webporter.extract.document import Document, Options, Resource
from webporter.results import WarningKind
from webporter.text import count_invisible, visible

_MOST_CHARACTERS_NAMED = 8


def accepts(resource: Resource) -> bool:
    return True


def convert(resource: Resource, options: Options) -> Document:
    """Return the text exactly, or with a warning that says how it differs from the file."""
    if options.mode == "raw" and media_types.is_html(resource):
        return _exact(_decode_html(resource))
    document = _exact(decode_text(resource))
    text = document.content
    if media_types.is_markdown(resource.content_type, resource.url):
        found = sections.of_markdown(text)
        title = found[0].title if found and found[0].level == 1 else ""
        return replace(document, title=title, sections=found)
    if (syntax := parsing.likely_syntax(resource) or parsing.declared_syntax(resource)) and text.strip():
        try:
            parsing.check(text, syntax)
            return replace(document, syntax=syntax)
        except parsing.Unparsable as problem:
            if parsing.declared_syntax(resource):
                return _with_warning(document, problem)
    return replace(document, sections=headings.of_plain_text(text, resource.url), syntax="plain")


def unparsed(resource: Resource, problem: parsing.Unparsable) -> Document:
    """Return the text of a file that could not be read by its structure, with a warning that says why."""
    return _with_warning(_exact(decode_text(resource)), problem)


def _with_warning(document: Document, problem: parsing.Unparsable) -> Document:
    message = f"the file {problem}, so it is returned as text without sections; use find, or read by offset"
    return replace(document, warnings=(*document.warnings, (WarningKind.UNPARSED, message)))


def _exact(decoded: Decoded) -> Document:
    text = visible(decoded.text)
    changes = "; ".join(_describe_changes(decoded)) if decoded.errors or text != decoded.text else ""
    message = f"this is not an exact copy of the file: {changes}; download it if you need its exact bytes"
    return Document("raw", "", text, warnings=((WarningKind.TEXT_ALTERED, message),) if changes else ())


def _decode_html(resource: Resource) -> Decoded:
    """Decode HTML source, which unlike other text may declare its encoding in a <meta>."""
    text = html_as_utf8(resource).decode(errors="replace")
    return Decoded(text, "text", max(0, text.count("\ufffd") - resource.body.count("\ufffd".encode())))


def _describe_changes(decoded: Decoded) -> Iterator[str]:
    if decoded.errors:
        yield f"U+FFFD replaces bytes that are not valid {decoded.encoding} ({decoded.errors})"
    terminal_codes, characters = count_invisible(decoded.text)
    if terminal_codes:
        yield f"terminal escape codes were removed ({terminal_codes})"
    if characters:
        named = [f"{_name(one)} ({count})" for one, count in characters.most_common(_MOST_CHARACTERS_NAMED)]
        if others := len(characters) - len(named):
            named.append(f"and {others} more")
        yield f"invisible characters were removed: {', '.join(named)}"


def _name(character: str) -> str:
    """Return a character's code point and its name. Control characters have no name."""
    return f"U+{ord(character):04X} {unicodedata.name(character, '')}".rstrip()
