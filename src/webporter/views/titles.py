"""What a section's title says, less its numbering and its parameters."""

import re
from collections.abc import Iterable

from webporter.extract.document import Section

_NUMBER = re.compile(
    r"^(?:(?i:chapter|section|part|appendix)\s(\w{1,4})[.:]|§? ?((?:\d+|[A-Z](?=\.))(?:\.\d+)*)[.):]?)\s"
)
_PARAMETERS = re.compile(r"(?<=[\w>\]])\(.*| \(.*| ?(?:→|->) .*")
_MOST_SYNONYMS = 5


def number(title: str) -> str:
    found = _NUMBER.match(title)
    return found[1] or found[2] if found else ""


def unnumbered(title: str) -> str:
    return _NUMBER.sub("", title)


def name(title: str) -> str:
    """`class asyncio.Queue` for `class asyncio.Queue(maxsize=0)`, and `Locks` for `13.3. Locks`."""
    return _PARAMETERS.sub("", unnumbered(title))


def identifier(title: str) -> str:
    """The name without a signature's keywords and types: `asyncio.Queue`."""
    words = name(title)
    return words.rpartition(" ")[2] if f"{words}(" in title or words.startswith("class ") else words


def with_synonyms_joined(sections: Iterable[Section], content: str) -> list[Section]:
    """Each term by its name, and those that share a definition as one: `-n, --dry-run`."""
    joined: list[Section] = []
    previous = None
    for section in sections:
        if section.is_heading:
            joined.append(section)
        elif previous and are_synonyms(previous, section, content):
            first = joined.pop()
            title = ", ".join(dict.fromkeys([*first.title.split(", ")[:_MOST_SYNONYMS], name(section.title)]))
            joined.append(Section(title, first.level, first.start, first.end))
        else:
            joined.append(Section(name(section.title), section.level, section.start, section.end))
        previous = section
    return joined


def are_synonyms(first: Section, second: Section, content: str) -> bool:
    if first.is_heading or second.is_heading or first.end != second.end:
        return False
    return content.count("\n", first.start, second.start) <= 2


def shortened(title: str, longest: int) -> str:
    title = " ".join(title.split())
    return title if len(title) <= longest else title[: longest - 1] + "…"


def is_page(section: Section) -> bool:
    return not section.is_heading and any(anchor.startswith("page=") for anchor in section.anchors)
