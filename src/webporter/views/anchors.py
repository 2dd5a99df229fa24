"""Finds the section that a URL's fragment names, and narrows a view to it."""

import re
from urllib.parse import unquote

from webporter.extract.document import TERM_LEVEL, Document, Section
from webporter.results import WarningKind
from webporter.views.base import ViewOptions, Warnings

_GITHUB_PREFIX = "user-content-"  # GitHub adds this to ids, but not to the links that point at them.
# GitHub writes L3-L9, or L3C1-L9C5 with columns, and GitLab L3-9.
LINE_RANGE = re.compile(r"L([1-9]\d{0,8})(?:C\d+)?(?:-L?([1-9]\d{0,8})(?:C\d+)?)?")
PATH_SEPARATOR = re.compile(r"(?<=\s)[>›](?=\s)")  # Between the headings of a path to a section.
# A file of a diff on GitHub or GitLab, or of a gist, and then some of its lines.
_LINES_OF_FILE = re.compile(r"^(diff-[0-9a-f]{64}|[0-9a-f]{40}|file-.{1,200}?)(?:-?[LR]\d+|_\d+){1,2}$")


def section_at(document: Document, fragment: str, *, any_case: bool = True) -> Section | None:
    """Return the section with this id. With `any_case`, the case may differ if only one section fits."""
    if not (written := id_in(fragment)):
        return None
    decoded = unquote(written)
    prefixed = (decoded.removeprefix(_GITHUB_PREFIX), _GITHUB_PREFIX + decoded)
    forms = dict.fromkeys((written, decoded, *prefixed, _LINES_OF_FILE.sub(r"\1", decoded)))
    for anchor in forms:
        if found := next((section for section in document.sections if anchor in section.anchors), None):
            return found
    lowered = {anchor.lower() for anchor in forms if any_case}
    alike = {one for one in document.sections if lowered.intersection(map(str.lower, one.anchors))}
    return alike.pop() if len(alike) == 1 else None


def narrow(document: Document, options: ViewOptions) -> tuple[Section | None, Warnings]:
    """Return the section to which the URL's fragment limits a view, if any, and the warning to give."""
    if not options.fragment:
        return None, ()
    if section := section_at(document, options.fragment) or _lines_at(document, options.fragment):
        if (section.start, section.end) == (0, len(document.content)):
            return None, ()
        message = f"the URL's fragment narrows the page to {section.title!r}; leave it out for the whole page"
        return section, ((WarningKind.NARROWED, message),)
    # The top of the page, words to highlight and a single-page app's route are not meant to name a section.
    written = id_in(options.fragment)
    is_route = written.startswith(("/", "!")) and (document.engine != "openapi" or written == "/")
    if options.offset or written.lower() in ("", "top") or is_route:
        return None, ()
    if document.engine == "raw" and LINE_RANGE.fullmatch(written):
        message = "the file ends before the lines that the URL's fragment names, so the fragment is ignored"
        return None, ((WarningKind.UNKNOWN_FRAGMENT, message),)
    message = "the URL's fragment names no section, so it is ignored; try the outline, or find"
    return None, ((WarningKind.UNKNOWN_FRAGMENT, message),)


def _lines_at(document: Document, fragment: str) -> Section | None:
    """Return the lines that a fragment names, if the document is a file's exact text and reaches them."""
    if document.engine != "raw" or not (named := LINE_RANGE.fullmatch(id_in(fragment))):
        return None
    first, last = sorted((int(named[1]), int(named[2] or named[1])))
    text = document.content
    start = _after_lines(text, 0, first - 1)
    title = f"line {first}" if first == last else f"lines {first} to {last}"
    end = _after_lines(text, start, last - first + 1)
    return Section(title, TERM_LEVEL, start, end) if start < len(text) else None


def _after_lines(text: str, start: int, count: int) -> int:
    """Return the offset that is `count` lines after `start`, or the text's length if it has fewer."""
    for _ in range(count):
        if not (start := text.find("\n", start) + 1):
            return len(text)
    return start


def id_in(fragment: str) -> str:
    """Return a fragment without its `#`, and without `:~:text=...`, which tells what to highlight."""
    return fragment.removeprefix("#").partition(":~:")[0]
