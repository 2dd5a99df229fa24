"""What the views do for JSON and YAML: find a value by its pointer, list the keys, and cut out passages."""

import difflib
import re
from collections import deque
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple
from urllib.parse import unquote

from webporter.errors import InvalidParams
from webporter.extract.data import json_pointer, keys
from webporter.extract.data.keys import Node
from webporter.extract.document import Document, Section
from webporter.results import WarningKind
from webporter.text import one_line
from webporter.views import anchors, paging, titles
from webporter.views.base import ViewOptions, Warnings
from webporter.views.passages import Passage

MOST_KEYS = 5000  # That an outline lists directly under its top.
DEEPEST = 30  # Deeper values are reached only by a pointer.

_MOST_ITEMS = 30  # Of an array at the top of an outline. Its items tend to be alike.
_MOST_NESTED_KEYS = 20
_MOST_NESTED_LINES = 100
_MOST_SUGGESTIONS = 8
_MOST_PASSAGES = 100_000  # About. A very large file gets longer passages.
_LONGEST_KEY = 200
_LONGEST_PREVIEW = 100
_SMALLEST_PASSAGE = 60
_MOST_PARENTS = 1000  # Of the values that one step of a path matches, and in which the next is looked up.
# A step of a path as jq and Helm write it: `.a`, `[0]` or `["a.b"]`.
_DOTTED_STEP = re.compile(r"""\[?["']([^"']+)["']\]?|([^.\[\]]+)""")


class Place(NamedTuple):
    """A value, and the keys that lead to it from the top of the file."""

    node: Node
    keys: tuple[str, ...] = ()

    @property
    def pointer(self) -> str:
        """Its JSON Pointer (RFC 6901)."""
        escaped = (json_pointer.escape(key[:_LONGEST_KEY]) for key in self.keys)
        pointer = "".join(f"/{key}" for key in escaped)
        return pointer if pointer.isprintable() else one_line(pointer)

    def children(self) -> Iterator["Place"]:
        return (Place(child, (*self.keys, child.key)) for child in self.node.children())


def applies_to(document: Document) -> bool:
    return document.syntax in ("json", "yaml")


def narrow(document: Document, options: ViewOptions) -> tuple[Section | None, Warnings]:
    """Return the value to which `section` or the URL's fragment limits a view, and any warnings."""
    place, warnings = locate(document, options)
    section = Section(place.pointer, 1, place.node.section_start, place.node.end) if place.keys else None
    return section, warnings


def locate(document: Document, options: ViewOptions) -> tuple[Place, Warnings]:
    """Return the value that `section` or the URL's fragment names, or else the top one, and any warnings."""
    top, name = top_of(document), options.section
    if name.startswith(("/", "#/")):
        return _at_pointer(top, unquote(name[1:]) if name[0] == "#" else name), ()
    if name:
        return _named(document.content, top, name.strip(), warns=not options.offset)
    if not (pointer := unquote(anchors.id_in(options.fragment))).startswith("/"):
        return top, anchors.narrow(document, options)[1]
    try:
        place = _at_pointer(top, pointer)
    except InvalidParams as error:
        message = f"the URL's fragment is ignored: {error.message}"
        return top, () if options.offset or pointer == "/" else ((WarningKind.UNKNOWN_FRAGMENT, message),)
    message = f"the URL's fragment narrows the file to {place.pointer}; leave it out for the whole file"
    return place, ((WarningKind.NARROWED, message),)


def top_of(document: Document) -> Place:
    return Place(keys.root(document.content, "json" if document.syntax == "json" else "yaml"))


def _at_pointer(place: Place, pointer: str) -> Place:
    steps = json_pointer.keys(pointer)
    while steps:
        if not (found := place.node.child(steps[0]) or _with_slashes(place.node, steps)):
            raise _no_such_key(place, steps[0])
        used = 1 if found.key == steps[0] else found.key.count("/") + 1
        place, steps = Place(found, (*place.keys, found.key)), steps[used:]
    return place


def _with_slashes(parent: Node, steps: list[str]) -> Node | None:
    """Return the value with the longest key that several steps spell. The escape `~1` is easy to forget."""
    rest = "/".join([*steps, ""])
    spelled = (child for child in parent.children() if rest.startswith(f"{child.key}/"))
    return max(spelled, key=lambda child: len(child.key), default=None)


def _named(content: str, top: Place, name: str, warns: bool) -> tuple[Place, Warnings]:
    """Return the least nested value with a key, or at a path of keys such as `a > b` or `a.b[0]`."""
    path = name.split(" > ", DEEPEST)
    dotted = ["".join(step) for step in _DOTTED_STEP.findall(name.removeprefix("$."))][:DEEPEST]
    try:
        first, *others = _at_path(content, top, path)
    except InvalidParams:
        if len(path) > 1 or dotted in ([], path):
            raise
        first, *others = _at_path(content, top, dotted)
    listing = "; ".join(other.pointer for other in others[:_MOST_SUGGESTIONS])
    message = f"several keys match, and this is {first.pointer}. For another, give its pointer: {listing}"
    return first, ((WarningKind.AMBIGUOUS_SECTION, message),) if others and warns else ()


def _at_path(content: str, top: Place, path: list[str]) -> list[Place]:
    """Look up each key directly in the values that the key before it found, or else at any depth in them."""
    found = [top]
    for number, key in enumerate(path):
        parents = found
        children = ((parent, parent.node.child(key)) for parent in parents if number or key.isdecimal())
        found = [Place(child, (*parent.keys, key)) for parent, child in children if child]
        most = _MOST_PARENTS if number < len(path) - 1 else _MOST_SUGGESTIONS + 1
        if not (found := found or [*islice(_with_key(content, parents, key), most)]):
            raise _no_such_key(parents[0], key)
    return found


def _with_key(content: str, parents: list[Place], key: str) -> Iterator[Place]:
    """Yield the values with a key at any depth, the least nested first."""
    # A value that lacks this word is skipped. The rest of the key may be written with escapes.
    word = max(re.findall(r"\w+", key, re.ASCII), key=len, default="")
    pending, seen = deque(parents), {parent.keys for parent in parents}
    while pending:
        parent = pending.popleft()
        for child in parent.node.children():
            if child.key == key and parent.node.kind == "object":
                yield Place(child, (*parent.keys, key))
            if child.kind != "scalar" and content.find(word, child.value_start, child.end) >= 0:
                place = Place(child, (*parent.keys, child.key))
                if len(place.keys) <= DEEPEST and place.keys not in seen:
                    pending.append(place)


def _no_such_key(parent: Place, key: str) -> InvalidParams:
    children = {child.keys[-1][:_LONGEST_KEY]: child for child in islice(parent.children(), MOST_KEYS)}
    similar = difflib.get_close_matches(key[:_LONGEST_KEY], children, _MOST_SUGGESTIONS)
    problem = f"{parent.pointer or 'the top of the file'} ({_shape(parent.node)}) has no key {key!r}"
    if parent.node.kind == "object" and children:
        listing = "; ".join(children[name].pointer for name in [*(similar or children)][:_MOST_SUGGESTIONS])
        problem += f"; {'the nearest are' if similar else 'its keys begin'}: {listing}"
    elif not parent.keys:
        problem += "; to look for a value, try find"
    return InvalidParams(problem, parameter="section")


def _shape(node: Node) -> str:
    if node.kind == "scalar":
        return "a single value"
    size = sum(1 for _ in node.children())
    return f"{size} {'key' if node.kind == 'object' else 'item'}{'s' * (size != 1)}"


def outline(content: str, top: Place) -> str:
    """Return the keys under a value, and as many levels of nested ones as make a short list."""
    listed, unlisted = _first_children(top, MOST_KEYS, _MOST_ITEMS)
    nested = {top.keys: (listed, unlisted)}
    room = _MOST_NESTED_LINES
    pending = deque(listed[:1] if top.node.kind == "array" else listed)
    while pending and room > 0:
        place = pending.popleft()
        children, unlisted = _first_children(place, _MOST_NESTED_KEYS, 1)
        if len(children) <= room and len(place.keys) < len(top.keys) + DEEPEST:
            nested[place.keys], room = (children, unlisted), room - len(children)
            # The values of very many keys tend to be alike.
            pending += children[:1] if unlisted else children

    def lines(parent: Place, indent: str) -> Iterator[str]:
        children, unlisted = nested.pop(parent.keys, ([], 0))
        for child in children:
            start, end = child.node.section_start, child.node.end
            summary = _summary(content, child, parent)
            yield f"{indent}{child.pointer} ({start}+{end - start}) {summary}".rstrip()
            yield from lines(child, indent + "  ")
        if unlisted and (parent is top or parent.node.kind == "object"):
            yield f"{indent}… and {unlisted} more"

    heading = f"Outline of {top.pointer or 'the file'}, {_shape(top.node)}. Pointer (offset+characters):"
    return "\n".join([heading, *lines(top, "")])


def _first_children(parent: Place, most_keys: int, most_items: int) -> tuple[list[Place], int]:
    """Return the first values in an object or an array, and the number of the others."""
    nodes = parent.node.children()
    first = islice(nodes, most_keys if parent.node.kind == "object" else most_items)
    return [Place(node, (*parent.keys, node.key)) for node in first], sum(1 for _ in nodes)


def _summary(content: str, place: Place, parent: Place) -> str:
    """Return a value's size, or how it begins. An index says nothing, so an array's item gets both."""
    node = place.node
    opening = content[node.value_start : min(node.end, node.value_start + 5 * _LONGEST_PREVIEW)]
    preview = titles.shorten(opening, _LONGEST_PREVIEW)
    if node.kind == "scalar":
        return preview
    return f"{_shape(node)}: {preview}" if parent.node.kind == "array" else _shape(node)


def passages(content: str, place: Place, size: int) -> Iterator[Passage]:
    """Yield the passages of a value, each labelled with a pointer. Small entries are joined up to `size`."""
    smallest = max(_SMALLEST_PASSAGE, len(content) // _MOST_PASSAGES)
    start, end = (place.node.start, place.node.end) if place.keys else (0, len(content))
    return _split(content, place, start, end, smallest, max(size, smallest))


def _split(content: str, place: Place, start: int, end: int, smallest: int, size: int) -> Iterator[Passage]:
    """Cover all of `content[start:end]`, which holds a value and perhaps the comments around it."""
    # An entry is of most use whole, such as a setting with its description and its default.
    is_short = end - start <= (2 * size if place.keys else size)
    if is_short or place.node.kind == "scalar" or len(place.keys) > DEEPEST:
        yield from _pieces(content, place, start, end, size)
        return
    run: list[Node] = []  # Small entries in a row, which start at `start`.
    for child in place.node.children():
        length = child.end - child.start
        stands_alone = length > size or (child.kind != "scalar" and length >= smallest)
        if run and (stands_alone or child.end - start > size):
            yield from _run_passages(content, place, run, start, size)
            start, run = run[-1].end, []
        if not run and not content[start : child.start].strip(", \t\r\n"):
            start = child.start
        if stands_alone:
            inner = Place(child, (*place.keys, child.key))
            yield from _split(content, inner, start, child.end, smallest, size)
            start = child.end
        else:
            run.append(child)
    if run:
        yield from _run_passages(content, place, run, start, size)
        start = run[-1].end
    if content[start:end].strip("]} \t\r\n"):
        yield from _pieces(content, place, start, end, size)


def _run_passages(content: str, parent: Place, run: list[Node], start: int, size: int) -> Iterator[Passage]:
    """Entries show their own keys, so they are labelled with their parent. Items need their first index."""
    if len(run) > 1 and parent.node.kind == "object":
        return _pieces(content, parent, start, run[-1].end, size)
    first = Place(run[0], (*parent.keys, run[0].key))
    return _pieces(content, first, start, run[-1].end, size, f" to {run[-1].key}" if len(run) > 1 else "")


def _pieces(
    content: str, place: Place, start: int, end: int, size: int, suffix: str = ""
) -> Iterator[Passage]:
    """Yield a passage, or several if it is long. Its last keys count in the ranking as headings do."""
    *outer, own = [key[:_LONGEST_KEY] for key in place.keys[-4:]] or [""]
    path = (*(Section(key, 1, -1, end) for key in outer), Section(own, 1, place.node.start, place.node.end))
    label = place.pointer + suffix
    while start < end:
        cut = end if end - start <= 2 * size else paging.boundary(content, start, start + size)
        yield Passage(start, cut, path, label=label or "the top of the file")
        start = cut
