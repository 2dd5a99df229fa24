"""Finds the operations of an OpenAPI document by a method and a path, such as `POST /jobs/{id}/retry`."""

import difflib
import re

from webporter.errors import InvalidParams
from webporter.extract.document import Document, Section
from webporter.views import anchors, titles

_OPERATION = re.compile(r"(?:([A-Za-z]{3,7})\s+)?(?:https?://[^\s/]+)?(/[^\s?]*)(?:\?\S*)?")
_SERVER_PATH = re.compile(r"^- `(?:[^`/]*//[^`/]*)?(/[^`]*?)/?`", re.MULTILINE)  # In the introduction.
_ANY_METHOD = "PATH "  # Of a path whose operations are in another file.
_TITLE = re.compile(r"[A-Z]{3,7} /\S{0,300}")
_PARAMETER = re.compile(r"\{[^{}/]*\}|(?<=/):\w+")
_LONGEST_OPENING = 400
_MOST_SERVERS = 20
_MOST_COMPARED = 5000
_MOST_SUGGESTIONS = 8


def matching(document: Document, name: str) -> list[Section]:
    """Return the operations that a name means, or nothing if it does not have the form of an operation.

    A path may begin with its server's URL, and its parameters may have other names, or values. Raise
    InvalidParams if there is no such operation, since one with a similar path does something else.
    """
    if not (wanted := _OPERATION.fullmatch(name)):
        return []
    method, path = (wanted[1] or "").upper(), wanted[2]
    operations = [section for section in document.sections if _is_operation(section)]
    paths = {
        section: section.title.partition(" ")[2]
        for section in operations
        if not method or section.title.startswith((f"{method} ", _ANY_METHOD))
    }
    if found_exactly := [section for section, own in paths.items() if own == path]:
        return found_exactly
    if section := anchors.section_at(document, name, any_case=False):  # It is a JSON Pointer.
        return [section]
    servers = _SERVER_PATH.findall(document.content, 0, min((each.start for each in operations), default=0))
    for base in dict.fromkeys(["", *servers[:_MOST_SERVERS]]):
        steps = _steps(path.removeprefix(base))
        fitting = {section: own.count("{") for section, own in paths.items() if _fits(steps, _steps(own))}
        if fitting:
            fewest = min(fitting.values())  # A fixed step wins over a parameter.
            return [section for section, parameters in fitting.items() if parameters == fewest]
    listed = [section.title for section in operations][:_MOST_COMPARED]
    nearest = difflib.get_close_matches(f"{method} {path}", listed, _MOST_SUGGESTIONS, cutoff=0.5)
    remedy = f"the nearest are: {'; '.join(nearest)}" if nearest else "try the outline, or find"
    raise InvalidParams(f"the API has no operation {name!r}; {remedy}", parameter="section")


def _is_operation(section: Section) -> bool:
    return bool(_TITLE.fullmatch(section.title))


def names(section: Section, content: str) -> list[str]:
    """Return what an operation is called besides its path: its id, and the summary under its heading."""
    if not _is_operation(section):
        return []
    summary = content[section.start : min(section.end, section.start + _LONGEST_OPENING)].split("\n\n")[1:2]
    found = (*section.anchors[:1], *summary)  # Where one is missing, a pointer or a label takes its place.
    return [name for name in found if not name.startswith(("/", "**", "Operation `"))]


def shortened_title(section: Section, longest: int) -> str:
    """Shorten any title but an operation's. Paths differ at their ends, and callers need them whole."""
    return section.title if _is_operation(section) else titles.shorten(section.title, longest)


def _steps(path: str) -> list[str]:
    return _PARAMETER.sub("{}", path).rstrip("/").split("/")


def _fits(steps: list[str], template: list[str]) -> bool:
    if len(steps) != len(template):
        return False
    return all(own in (step, "{}") for step, own in zip(steps, template, strict=True))
