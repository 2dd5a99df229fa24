"""The section view: the one section that the caller names by its anchor, title, path or a few words."""

import difflib
import re
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate

from webporter.errors import InvalidParams
from webporter.extract.document import Document, Section
from webporter.ranking import analyzer
from webporter.results import WarningKind
from webporter.views import anchors, keys, operations, paging, titles
from webporter.views.base import View, ViewOptions, Warnings

# A backslash is markup only as Markdown's escape. It stays in `\copy` and in `\?`.
_MARKUP = re.compile(r"^#+|[`*\"“”¶]|\(\)|\\(?=[_*`<>\[\]|#])|(?<=\S)\\(?=\W)")
_VERSION = re.compile(r"v?(\d+(?:\.\d+)+(?:[-+.]?[a-z][\w.]*)?)", re.IGNORECASE)
_LONGEST_NAME = 600
_MOST_STEPS = 10  # Of a path.
_STEPS_SHOWN = 3  # Of the path of each section that a warning lists.
_MOST_SYMBOLS = 6  # Of one name or title.
_MOST_COMPARED = 2000  # Titles that are searched for suggestions.
_MOST_SUGGESTIONS = 8
_LONGEST_SUGGESTION = 80


def render(document: Document, options: ViewOptions) -> View:
    """Return a piece of the named section. The URL's fragment is ignored."""
    section, warnings = narrow(document, options)
    assert section, "the request names a section"
    if 0 < options.offset < section.start:
        message = f"offset {options.offset} is before the section, which starts at {section.start}"
        raise InvalidParams(message, parameter="offset")
    start = options.offset or section.start
    return paging.piece(document.content, start, options.max_chars, section.end, warnings)


def render_value(document: Document, options: ViewOptions) -> View:
    """Return a piece of the part that a fragment such as `#/a/b` names. In data, finding it takes time."""
    return paging.within(document, options, *narrow(document, options))


def narrow(document: Document, options: ViewOptions) -> tuple[Section | None, Warnings]:
    """Return the section to which `section`, or else the URL's fragment, limits a view, and any warnings."""
    if keys.applies_to(document):
        return keys.narrow(document, options)
    return _choose(document, options) if options.section else anchors.narrow(document, options)


def matching(document: Document, name: str) -> list[Section]:
    """Return the sections that a name or a path can mean, the likeliest first.

    Each step of a path is looked up at any depth inside the sections that the step before it found.
    Raise InvalidParams, with suggestions, if there are none.
    """
    name = name.strip()[:_LONGEST_NAME]
    # Among equal titles the first is chosen, so this puts a heading before a term.
    sections = sorted(document.sections, key=lambda section: not section.is_heading)
    if document.engine == "openapi" and (found := operations.matching(document, name)):
        return found
    first, *steps = (step.strip() for step in anchors.PATH_SEPARATOR.split(name, _MOST_STEPS - 1))
    if steps and (found := _with_title(sections, name, _folded)):  # A title may have the separator in it.
        return found
    if not (found := _best_matches(document, sections, first)):
        if steps and (found := _best_matches(document, sections, name)):
            return found
        raise _not_found(document, sections, first)
    for step in steps:
        parents, inside = found, _inside(found, sections)
        if not (found := _best_matches(document, inside, step)):
            parent = titles.shorten(parents[0].title, _LONGEST_SUGGESTION)
            problem = f"no section in {parent!r} is named {step!r}"
            if not inside:
                raise InvalidParams(f"{problem}; it has no subsections, so try find", parameter="section")
            raise _error(f"{problem}; it has", _similar(inside[:_MOST_COMPARED], _words(step)) or inside)
    return found


def _choose(document: Document, options: ViewOptions) -> tuple[Section, Warnings]:
    """Return the first section that matches, with a warning that lists the others."""
    first, *others = matching(document, options.section)
    if first.is_heading:  # A term without an anchor is likely the heading's entry in a contents list.
        others = [other for other in others if other.is_heading or other.anchors]
    else:  # The terms inside a term are its overloads, or its option's values.
        others = [other for other in others if other.start < first.start or other.end > first.end]
    if not others or options.offset:
        return first, ()
    listed = [_describe(other, _path(document, other)) for other in others[:_MOST_SUGGESTIONS]]
    if unlisted := len(others) - len(listed):
        listed.append(f"and {unlisted} more")
    message = (
        f"{len(others) + 1} sections match, and this is {_path(document, first)}. "
        f"For another, give its path or its anchor: {'; '.join(listed)}"
    )
    return first, ((WarningKind.AMBIGUOUS_SECTION, message),)


def _path(document: Document, section: Section) -> str:
    """Return the last steps of the path to a section, as the caller could give them."""
    parents = [
        other.title if other.is_heading else titles.name(other.title)
        for other in document.sections
        if other.start < section.start < other.end
    ]
    steps = [*parents, section.title][-_STEPS_SHOWN:]
    return " > ".join(titles.shorten(step, _LONGEST_SUGGESTION) for step in steps)


def _inside(parents: Sequence[Section], sections: Sequence[Section]) -> list[Section]:
    """Return the sections that start inside any of the parents."""
    parents = sorted(parents, key=lambda parent: parent.start)
    starts = [parent.start for parent in parents]
    furthest_ends = [0, *accumulate((parent.end for parent in parents), max)]
    return [one for one in sections if one.start < furthest_ends[bisect_left(starts, one.start)]]


def _best_matches(document: Document, sections: Sequence[Section], name: str) -> list[Section]:
    """Return those of the sections that match the name under the strictest rule that any of them meets."""
    if name.startswith("#") and (found := anchors.section_at(document, name)) and found in sections:
        return [found]
    return next(filter(None, _candidates(document, sections, name)), [])


def _candidates(document: Document, sections: Sequence[Section], name: str) -> Iterator[list[Section]]:
    """Yield the sections that match the name under each rule, from the strictest rule to the loosest."""
    # `close()` is left to the rule for API names, as `close` could equally mean a `close(force)` elsewhere.
    titled = [section for section in sections if section.is_heading or not section.title.endswith("()")]
    yield _with_title(titled, name, str)
    yield _with_title(titled, name, _plain)
    if titles.SYMBOL.match(plain := _plain(name)):
        yield from _symbol_candidates(sections, plain)
        return

    sections = [section for section in sections if titles.signs_agree(plain, section.title)]
    headings = [section for section in sections if section.is_heading]
    terms = [section for section in sections if not section.is_heading and not section.title.endswith("()")]
    yield _with_title(headings, name, _folded)
    if (found := anchors.section_at(document, name, any_case=False)) and found in sections:
        yield [found]
    yield _with_words_or_number(headings, plain)
    yield _with_version(headings, plain)
    yield _where(terms, titles.declares(plain)) if plain else []
    yield _with_title(terms, name, _folded)
    yield _with_words_or_number(terms, plain)
    yield _with_api_name(sections, titles.name(plain))
    yield _containing(sections, _words(name))


def _symbol_candidates(sections: Sequence[Section], symbol: str) -> Iterator[list[Section]]:
    """Yield the matches for a symbol, whose case and sign count. `-v` names `-v, --verbose` and `-v N`."""
    yield _where(sections, titles.declares(symbol))
    # The caller may have given other arguments than the page does, or several synonyms from the outline.
    if each := [_where(sections, titles.declares(bare)) for bare in titles.symbols(symbol)[:_MOST_SYMBOLS]]:
        shared_ends = set.intersection(*({entry.end for entry in entries} for entries in each))
        yield [entry for entry in each[0] if entry.end in shared_ends]
    # A heading that mentions the symbol is about it, but a term that mentions it is only an example.
    yield _where([section for section in sections if section.is_heading], titles.mentions(symbol))


def _where(sections: Sequence[Section], test: Callable[[str], bool]) -> list[Section]:
    return [section for section in sections if test(_plain(section.title))]


def _with_title(sections: Sequence[Section], name: str, normalize: Callable[[str], str]) -> list[Section]:
    wanted = normalize(name)
    return [section for section in sections if wanted and normalize(section.title) == wanted]


def _with_words_or_number(sections: Sequence[Section], name: str) -> list[Section]:
    """Match `13.3. Explicit Locking` by `explicit locking` or by `13.3`."""
    words, number = _words(titles.unnumbered(name)), name.rstrip(".")
    return [
        section
        for section in sections
        if (words and _words(titles.unnumbered(section.title)) == words)
        or (number and titles.number(section.title) == number)
    ]


def _with_version(sections: Sequence[Section], name: str) -> list[Section]:
    """Match `[v1.0.0] - 2024-05-01` by `1.0.0`, which does not name `1.0.0-rc1` or `2.1.0.0`."""
    if not (version := _VERSION.fullmatch(name)):
        return []
    return [section for section in sections if version[1] in _VERSION.findall(section.title)]


def _with_api_name(sections: Sequence[Section], name: str) -> list[Section]:
    """Match `awaitable asyncio.gather(*aws)` by `gather` or `asyncio.gather`, preferring the same case."""
    entries = [section for section in sections if not section.is_heading or "(" in section.title]
    names = [(entry, (titles.name(_plain(entry.title)), *entry.anchors)) for entry in entries]
    for flags in (re.NOFLAG, re.IGNORECASE):
        ends_with_name = re.compile(rf"(?:^|[ .:]){re.escape(name)}$", flags).search
        if found := [entry for entry, its_names in names if any(map(ends_with_name, its_names))]:
            return found
    return []


def _containing(sections: Sequence[Section], words: str) -> list[Section]:
    """Match the titles that contain the words as they are, or else with other endings. Prefer headings."""
    by_words = [(section, f" {_words(section.title)} ") for section in sections if words]
    found = [section for section, title in by_words if f" {words} " in title]
    # A word may be another's stem but not its own: `deployment` gives `deploy`, which gives `deploi`.
    stemmed, as_typed = f" {_stems(words)} ", f" {words} "
    by_stems = ((section, f" {_stems(title)} ") for section, title in by_words)
    found = found or [section for section, title in by_stems if stemmed in title or as_typed in title]
    if not found and not words.isascii():  # In other scripts, part of a word is enough.
        found = [section for section, title in by_words if words in title]
    return [section for section in found if section.is_heading] or found


def _not_found(document: Document, sections: Sequence[Section], name: str) -> InvalidParams:
    if not sections:
        return InvalidParams("the page has no sections; use find, or read it by offset", parameter="section")
    problem = f"no section is named {name!r}"
    literal = re.escape(name)
    # The check for the start of a word comes after the literal, so that `re` can skip ahead to the literal.
    if _words(name) and re.search(rf"{literal}(?<![\w-]{literal})(?![\w-])", document.content):
        problem += ", but the text has it, so try find"
    if similar := _similar(sections[:_MOST_COMPARED], _words(name)):
        return _error(f"{problem}; the nearest are", similar)
    return _error(f"{problem}; the outline begins", sections)


def _similar(sections: Sequence[Section], wanted: str) -> list[Section]:
    """Return the sections whose names are spelled like the wanted words, then those that share a long one."""
    by_name: dict[str, list[Section]] = {}
    for section in sections:
        for name in titles.symbols(section.title)[:_MOST_SYMBOLS] or [titles.name(section.title)]:
            by_name.setdefault(_words(name), []).append(section)
    names = difflib.get_close_matches(wanted, by_name, _MOST_SUGGESTIONS, cutoff=0.7)
    long_words = [f" {word}" for word in wanted.split() if len(word) > 3]
    names += [name for name in by_name if any(word in f" {name}" for word in long_words)]
    by_title = {section.title: section for name in dict.fromkeys(names) for section in by_name[name]}
    return list(by_title.values())


def _error(problem: str, suggestions: Sequence[Section]) -> InvalidParams:
    listing = "; ".join(
        _describe(section, titles.shorten(section.title, _LONGEST_SUGGESTION))
        for section in suggestions[:_MOST_SUGGESTIONS]
    )
    return InvalidParams(f"{problem}: {listing}", parameter="section")


def _describe(section: Section, name: str) -> str:
    return name + "".join(f" (#{anchor})" for anchor in section.anchors[:1] if anchor.isprintable())


def _plain(title: str) -> str:
    return " ".join(_MARKUP.sub("", title).split())


def _folded(title: str) -> str:
    return analyzer.fold(_plain(title))


def _words(title: str) -> str:
    return " ".join(analyzer.words(analyzer.fold(title)))


def _stems(words: str) -> str:
    return " ".join(map(analyzer.root, words.split()))
