"""Finds the section that a fragment or a typed name means."""

import difflib
import re
from collections.abc import Sequence
from urllib.parse import unquote

from webporter.errors import InvalidParams
from webporter.extract.document import Document, Section
from webporter.views import titles

_GITHUB_PREFIX = "user-content-"
_DECORATION = re.compile(r"^#+|[`*\\\"“”¶]|\(\)")
_WORD = re.compile(r"\w+")
_MOST_OFFERED = 8
_MOST_COMPARED = 2000
_LONGEST_NAME = 300
_LONGEST_OFFER = 80


def by_anchor(document: Document, fragment: str) -> Section | None:
    """The section with this id. As in a browser, nothing is guessed."""
    written = fragment.removeprefix("#").partition(":~:")[0]
    if not written:
        return None
    decoded = unquote(written)
    for anchor in (written, decoded, decoded.removeprefix(_GITHUB_PREFIX), _GITHUB_PREFIX + decoded):
        if found := next((section for section in document.sections if anchor in section.anchors), None):
            return found
    return None


def named(document: Document, name: str) -> Section:
    """The section with this `#anchor`, title or API name, or with a part of a title that no other has."""
    name = name.strip()[:_LONGEST_NAME]
    if name.startswith("#") and (found := by_anchor(document, name)):
        return found
    # Of equal titles the first wins, and a heading before a term.
    sections = sorted(document.sections, key=lambda section: not section.is_heading)
    # `close` is no more the title of `close()` than of another class's `close(force)`.
    titled = [section for section in sections if section.is_heading or not section.title.endswith("()")]
    if found := _titled(titled, name) or by_anchor(document, name):
        return found
    if options := _options(sections, name):
        return _only(options, name)
    if candidates := _unnumbered(titled, name) or _api_entries(sections, name) or _containing(sections, name):
        return _only(candidates, name)
    raise _unknown(sections, name)


def _titled(sections: Sequence[Section], name: str) -> Section | None:
    for spell in (_plain, _folded):
        wanted = spell(name)
        if found := next((section for section in sections if spell(section.title) == wanted), None):
            return found
    return None


def _options(sections: Sequence[Section], name: str) -> list[Section]:
    """`-v` names `-v, --verbose` and `-v LEVEL`. Its case and its dashes count, unlike a title's."""
    if not name.startswith("-"):
        return []
    lists_it = re.compile(rf"(?:^|[,|/] ?|(?<=\w) ){re.escape(name)}(?![\w-])").search
    return [
        section
        for section in sections
        if (title := _plain(section.title)).startswith("-")
        and any(lists_it(title.replace("[no-]", negation)) for negation in ("", "no-"))
    ]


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
    # Whole words, else their starts, else anywhere in a script that may put no spaces between words.
    for part in (f" {words} ", f" {words}", *([] if words.isascii() else [words])):
        if found := [section for section in sections if part in f" {_words(section.title)} "]:
            return [section for section in found if section.is_heading] or found
    return []


def _only(candidates: Sequence[Section], name: str) -> Section:
    # Overloads of a function are several terms with one definition.
    first = candidates[0]
    if all(other is first or (not first.is_heading and other.end == first.end) for other in candidates):
        return first
    raise _refusal(f"{name!r} could mean {len(candidates)} sections; name one of", candidates)


def _unknown(sections: Sequence[Section], name: str) -> InvalidParams:
    if not sections:
        return InvalidParams("the page has no sections; use find, or read it by offset", parameter="section")
    by_name = {_words(titles.name(section.title)): section for section in reversed(sections[:_MOST_COMPARED])}
    alike = difflib.get_close_matches(_words(name), by_name, _MOST_OFFERED, cutoff=0.7)
    telling = {word for word in _words(name).split() if len(word) > 3}
    sharing = [words for words in reversed(by_name) if telling.intersection(words.split())]
    if near := [by_name[words] for words in dict.fromkeys(alike + sharing)]:
        return _refusal(f"no section is named {name!r}; the nearest are", near)
    return _refusal(f"no section is named {name!r}; the outline begins", sections)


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
