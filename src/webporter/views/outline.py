"""A document's table of contents, with where each entry starts and how long it is."""

from collections.abc import Iterator, Sequence

from webporter.extract.document import Document, Section
from webporter.views import paging, titles

_LEGEND = "Outline (offset+characters):"
_LONGEST_TITLE = 100
_MOST_TERMS = 150
_DEEPEST = 12  # Or terms within terms would make it quadratic.
_MOST_LANDMARKS = 20
_SHORTEST_STRETCH = 2000
_LANDMARK_LENGTH = 60


def render(document: Document, within: Section | None = None, room: int = 0) -> str:
    """A flood of terms is listed only if all of it fits in `room` characters."""
    start, end = (within.start, within.end) if within else (0, len(document.content))
    inside = [section for section in document.sections if start <= section.start < end]
    if any(section.is_heading for section in inside):
        inside = [section for section in inside if not titles.is_page(section)]
    if not inside:
        return "\n".join(_landmarks(document.content, start, end))

    inside = titles.with_synonyms_joined(inside, document.content)
    whole = "\n".join([_LEGEND, *_entries(inside)])
    listed = _without_flood(inside)
    if len(whole) <= room or len(listed) == len(inside):
        return whole
    note = (
        f"Not listed: {len(inside) - len(listed)} terms. To list them, ask again with max_chars {len(whole)}."
    )
    return "\n".join([_LEGEND, *_entries(listed), note])


def _without_flood(sections: Sequence[Section]) -> Sequence[Section]:
    """All entries if the terms are few; else those that no term holds; else the headings alone."""
    headings = [section for section in sections if section.is_heading]
    if len(sections) - len(headings) <= _MOST_TERMS:
        return sections
    outermost: list[Section] = []
    term_end = 0
    for section in sections:
        # The first entry may be the term whose outline was asked for.
        if section.is_heading or section is sections[0]:
            outermost.append(section)
        elif section.start >= term_end:
            outermost.append(section)
            term_end = section.end
    # Under a single heading, the terms are all the outline that there is.
    return outermost if len(outermost) - len(headings) <= _MOST_TERMS or len(headings) <= 1 else headings


def _entries(sections: Sequence[Section]) -> Iterator[str]:
    holders: list[Section] = []
    for section in sections:
        while holders and holders[-1].end <= section.start:
            holders.pop()
        marker = "#" * section.level if section.is_heading else "-"
        title = titles.shortened(section.title, _LONGEST_TITLE)
        indent = "  " * min(len(holders), _DEEPEST)
        yield f"{indent}{marker} {title} ({section.start}+{section.end - section.start})"
        holders.append(section)


def _landmarks(content: str, start: int, end: int) -> Iterator[str]:
    """Without headings, the opening words of evenly spaced stretches still show what is where."""
    yield f"No headings in these {end - start} characters. Each stretch begins (offset+characters):"
    stretch = max(_SHORTEST_STRETCH, (end - start) // _MOST_LANDMARKS)
    while start < end:
        cut = paging.piece_end(content, start, stretch, end)
        opening = " ".join(content[start : min(cut, start + 4 * _LANDMARK_LENGTH)].split())
        yield f"- {opening[:_LANDMARK_LENGTH].lstrip('`~')}… ({start}+{cut - start})"
        start = cut
