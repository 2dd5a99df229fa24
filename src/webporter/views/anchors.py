"""Finds the section that a URL's fragment names."""

from urllib.parse import unquote

from webporter.extract.document import Document, Section

_GITHUB_PREFIX = "user-content-"
_APP_ROUTES = ("/", "!")


def section_at(document: Document, fragment: str, *, any_case: bool = True) -> Section | None:
    """The section with this id, or else the only one whose id differs from it just by case."""
    if not (written := _id(fragment)):
        return None
    decoded = unquote(written)
    forms = dict.fromkeys((written, decoded, decoded.removeprefix(_GITHUB_PREFIX), _GITHUB_PREFIX + decoded))
    for anchor in forms:
        if found := next((section for section in document.sections if anchor in section.anchors), None):
            return found
    if not any_case:
        return None
    lowered = {anchor.lower() for anchor in forms}
    alike = {
        section for section in document.sections for anchor in section.anchors if anchor.lower() in lowered
    }
    return alike.pop() if len(alike) == 1 else None


def is_meant_for_a_section(fragment: str) -> bool:
    """Unlike the top of the page, some words to highlight, or an app's route."""
    written = _id(fragment)
    return written.lower() not in ("", "top") and not written.startswith(_APP_ROUTES)


def without_text_directive(fragment: str) -> str:
    return fragment.partition(":~:")[0]


def _id(fragment: str) -> str:
    return without_text_directive(fragment.removeprefix("#"))
