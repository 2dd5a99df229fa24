"""Finds the section that a typed name means."""

import difflib
import re
from collections.abc import Callable, Iterator, Sequence

from webporter.errors import InvalidParams
from webporter.extract.document import Document, Section
from webporter.views import anchors, symbols, titles

# A backslash is decoration only as Markdown's escape: not in `\copy`, nor in `\?`.
_DECORATION = re.compile(r"^#+|[`*\"“”¶]|\(\)|\\(?=[_*`<>\[\]|#])|(?<=\S)\\(?=\W)")
_ENDING = r"(?:e?s|\w?(?:ing|ed)|(?:at)?ions?|ments?)"
_WORD = re.compile(r"\w+")
_MOST_LISTED = 6
_MOST_OFFERED = 8
_MOST_COMPARED = 2000
_LONGEST_NAME = 300
_LONGEST_OFFER = 80


def named(document: Document, name: str) -> Section:
    """The section with this `#anchor`, title, option or API name, or with words that no other title has."""
    name = name.strip()[:_LONGEST_NAME]
    if name.startswith("#") and (found := anchors.section_at(document, name)):
        return found
    # Of equal titles the first wins, and a heading before a term.
    sections = sorted(document.sections, key=lambda section: not section.is_heading)
    if candidates := next(filter(None, _readings(document, sections, name)), None):
        return _only(candidates, name)
    raise _unknown(document, sections, name)


def _readings(document: Document, sections: Sequence[Section], name: str) -> Iterator[list[Section]]:
    """What the name may mean, from the strictest reading of it to the loosest."""
    # `close` is no more the title of `close()` than of another class's `close(force)`.
    titled = [section for section in sections if section.is_heading or not section.title.endswith("()")]
    yield _titled(titled, name, str)
    yield _titled(titled, name, _plain)
    if symbols.is_symbol(plain := _plain(name)):
        yield from _symbol_readings(sections, plain)
        return

    sections = [section for section in sections if symbols.may_mean(plain, section.title)]
    headings = [section for section in sections if section.is_heading]
    terms = [section for section in sections if not section.is_heading and not section.title.endswith("()")]
    yield _titled(headings, name, _folded)
    if found := anchors.section_at(document, name, any_case=False):
        yield [found]
    yield _unnumbered(headings, name)
    yield _having(terms, symbols.declaring(plain)) if plain else []
    yield _titled(terms, name, _folded)
    yield _unnumbered(terms, name)
    yield _api_entries(sections, name)
    yield _containing(sections, name)


def _symbol_readings(sections: Sequence[Section], symbol: str) -> Iterator[list[Section]]:
    """`-v` names `-v, --verbose` and `-v LEVEL`. Its case and its sign count, unlike a title's."""
    yield _first_of_equals(_having(sections, symbols.declaring(symbol)))
    # With other arguments than the page's, or as the outline joins it to its synonyms.
    if each := [_having(sections, symbols.declaring(bare)) for bare in symbols.listed(symbol)[:_MOST_LISTED]]:
        shared_ends = set.intersection(*({entry.end for entry in entries} for entries in each))
        yield _first_of_equals([entry for entry in each[0] if entry.end in shared_ends])
    # A heading that mentions it is about it. A term that does is only an example.
    yield _having([section for section in sections if section.is_heading], symbols.mentioning(symbol))


def _first_of_equals(entries: list[Section]) -> list[Section]:
    return entries[:1] if len({entry.title for entry in entries}) == 1 else entries


def _titled(sections: Sequence[Section], name: str, spell: Callable[[str], str]) -> list[Section]:
    wanted = spell(name)
    return next(([section] for section in sections if wanted and spell(section.title) == wanted), [])


def _having(sections: Sequence[Section], fits: Callable[[str], bool]) -> list[Section]:
    return [section for section in sections if fits(_plain(section.title))]


def _unnumbered(sections: Sequence[Section], name: str) -> list[Section]:
    """By the words of a title, or by its number alone."""
    words = _words(titles.unnumbered(_plain(name)))
    number = _plain(name).rstrip(".")
    return [
        section
        for section in sections
        if (words and _words(titles.unnumbered(section.title)) == words)
        or (number and titles.number(section.title) == number)
    ]


def _api_entries(sections: Sequence[Section], name: str) -> list[Section]:
    """`gather` and `asyncio.gather` both name `awaitable asyncio.gather(*aws)`."""
    wanted = titles.name(_plain(name))
    entries = [section for section in sections if not section.is_heading or "(" in section.title]
    for flags in (re.NOFLAG, re.IGNORECASE):
        ends_so = re.compile(rf"(?:^|[ .:]){re.escape(wanted)}$", flags).search
        found = [
            entry
            for entry in entries
            if any(map(ends_so, (titles.name(_plain(entry.title)), *entry.anchors)))
        ]
        if found:
            return found
    return []


def _containing(sections: Sequence[Section], name: str) -> list[Section]:
    if not (words := _words(name)):
        return []
    # Whole words, else with an ending, else anywhere in a script that may put no spaces between words.
    spelt = [(section, f" {_words(section.title)} ") for section in sections]
    for pattern in (f" {words} ", f" {words}{_ENDING} ", *([] if words.isascii() else [words])):
        has_it = re.compile(pattern).search
        if found := [section for section, title in spelt if has_it(title)]:
            return [section for section in found if section.is_heading] or found
    return []


def _only(candidates: Sequence[Section], name: str) -> Section:
    # Overloads of a function are several terms with one definition, and an option's may hold its values'.
    first, *others = candidates
    if all(
        not first.is_heading and first.start <= other.start and other.end <= first.end for other in others
    ):
        return first
    raise _refusal(f"{name!r} could mean {len(candidates)} sections; name one of", candidates)


def _unknown(document: Document, sections: Sequence[Section], name: str) -> InvalidParams:
    if not sections:
        return InvalidParams("the page has no sections; use find, or read it by offset", parameter="section")
    problem = f"no section is named {name!r}"
    literal = re.escape(name)
    # Looking back from its end lets the engine skip ahead to the literal.
    if _words(name) and re.search(rf"{literal}(?<![\w-]{literal})(?![\w-])", document.content):
        problem += ", but the text has it, so try find"
    if near := _near(sections[:_MOST_COMPARED], _words(name)):
        return _refusal(f"{problem}; the nearest are", near)
    return _refusal(f"{problem}; the outline begins", sections)


def _near(sections: Sequence[Section], wanted: str) -> list[Section]:
    by_name: dict[str, list[Section]] = {}
    for section in sections:
        for name in symbols.listed(section.title)[:_MOST_LISTED] or [titles.name(section.title)]:
            by_name.setdefault(_words(name), []).append(section)
    alike = difflib.get_close_matches(wanted, by_name, _MOST_OFFERED, cutoff=0.7)
    telling = [f" {word}" for word in wanted.split() if len(word) > 3]
    sharing = [words for words in by_name if any(word in f" {words}" for word in telling)]
    near = [section for words in dict.fromkeys(alike + sharing) for section in by_name[words]]
    return list({section.title: section for section in near}.values())


def _refusal(problem: str, offered: Sequence[Section]) -> InvalidParams:
    listing = "; ".join(
        titles.shortened(section.title, _LONGEST_OFFER)
        + "".join(f" (#{anchor})" for anchor in section.anchors[:1] if anchor.isprintable())
        for section in offered[:_MOST_OFFERED]
    )
    return InvalidParams(f"{problem}: {listing}", parameter="section")


def _plain(title: str) -> str:
    return " ".join(_DECORATION.sub("", title).split())


def _folded(title: str) -> str:
    return _plain(title).casefold()


def _words(title: str) -> str:
    return " ".join(_WORD.findall(title.casefold()))
