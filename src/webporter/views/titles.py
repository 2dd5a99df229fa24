"""Takes sections' titles apart: their numbers, the names in signatures, and the symbols that they declare.

A symbol is a name that starts with a sign and must be spelled exactly, such as `-S`, `\\dt` or `%H`.
"""

import re
from collections.abc import Callable, Iterable

from webporter.extract.document import Section

_NUMBER = re.compile(
    r"^(?:(?i:chapter|section|part|appendix)\s(\w{1,4})[.:]|§? ?((?:\d+|[A-Z](?=\.))(?:\.\d+)*)[.):]?)\s"
)
_PARAMETERS = re.compile(r"(?<=[\w>\]])\(.*| \(.*| ?(?:→|->) .*")
_MOST_SYNONYMS = 5
SYMBOL = re.compile(r"[-\\%]\S")
_SIGNS = frozenset("-+\\%$@/:.<")
_NEGATION = re.compile(r"(?<=-)\[(no-?)\]")  # As in `--[no-]verify`.
_ARGUMENTS = re.compile(r"(?<=\w)[,=+\[()<].*")
# What may follow a whole name in a title: its argument, or another name.
_AFTER_SYMBOL = r"(?=$|[\s,;:=/\[\](){…]|\.\.\.|<\w|\|[^(])"
_AFTER_WORD = r"(?=$|[,=\[…]|<\w| [-<\[{]| or | and )"
_CAPITALS = re.compile(r"[A-Z][A-Z\d_ ]+")
_LONGEST_ABBREVIATION = 3


def number(title: str) -> str:
    """Return `13.3` for `13.3. Locks`, `B` for `Appendix B. Time Zones`, and "" if there is no number."""
    found = _NUMBER.match(title)
    return (found[1] or found[2]) if found else ""


def unnumbered(title: str) -> str:
    return _NUMBER.sub("", title)


def name(title: str) -> str:
    """Return the title without its number and parameters: `class Queue` for `class Queue(maxsize=0)`."""
    return _PARAMETERS.sub("", unnumbered(title))


def identifier(title: str) -> str:
    """Return the name without a signature's keywords and types: `Queue` for `class Queue(maxsize=0)`."""
    words = name(title)
    return words.rpartition(" ")[2] if f"{words}(" in title or words.startswith("class ") else words


def shorten(title: str, longest: int) -> str:
    title = " ".join(title.split())
    return title if len(title) <= longest else title[: longest - 1] + "…"


def join_synonyms(sections: Iterable[Section], content: str) -> list[Section]:
    """Title each term by its name alone, and merge the terms that share a definition: `-n, --dry-run`."""
    joined: list[Section] = []
    previous = None
    for section in sections:
        shares_end = previous and not previous.is_heading and previous.end == section.end
        if section.is_heading:
            joined.append(section)
        elif previous and shares_end and content.count("\n", previous.start, section.start) <= 2:
            first = joined.pop()
            title = ", ".join(dict.fromkeys([*first.title.split(", ")[:_MOST_SYNONYMS], name(section.title)]))
            joined.append(Section(title, first.level, first.start, first.end))
        else:
            joined.append(Section(name(section.title), section.level, section.start, section.end))
        previous = section
    return joined


def symbols(title: str) -> list[str]:
    """Return a title's symbols without their arguments: `-n` and `--count`, for `-n <n>, --count=<n>`."""
    # A title that was copied from the outline may end in a symbol that was cut short.
    tokens = [token for token in _NEGATION.sub("", title).split() if not token.endswith("…")]
    return [_ARGUMENTS.sub("", t).rstrip(",") for t in tokens if SYMBOL.match(t) and t[0] == title[0]]


def mentions(symbol: str) -> Callable[[str], bool]:
    """Return a test for titles that have the whole symbol: `-S` is in `-S<string>`, but not in `-Sx`."""
    search = re.compile(rf"(?<![^\s,|/(\[]){re.escape(symbol)}{_AFTER_SYMBOL}").search
    return lambda title: any(map(search, {title, _NEGATION.sub("", title), _NEGATION.sub(r"\1", title)}))


def declares(wanted: str) -> Callable[[str], bool]:
    """Return a test for titles that are the entry of a name, perhaps with arguments or among other names."""
    if SYMBOL.match(wanted):
        is_mentioned = mentions(wanted)
        return lambda title: title.lstrip("[(").startswith(wanted[0]) and is_mentioned(title)
    search = re.compile(rf"(?:^|, | or | and ){re.escape(wanted)}{_AFTER_WORD}").search

    def is_declared(title: str) -> bool:
        if _CAPITALS.fullmatch(title):
            return "_" in title and wanted in title.split()  # Variables that share a definition.
        return name(title) == title and bool(search(title))

    return lambda title: wanted in title and is_declared(title)


def signs_agree(wanted: str, title: str) -> bool:
    """Return False if the two start with different signs, or if one has a sign and a short name differs."""
    signs = _SIGNS & {wanted[:1], title[:1]}
    return not signs or (len(signs) == 1 and (len(wanted) > _LONGEST_ABBREVIATION or wanted in title))
