"""Writes the JSON Schemas of an OpenAPI document as nested lists, and follows their references.

A schema that is written in place is always shown. One that is referred to is shown once in each section, the
nearest first, while there is room. So a cycle ends where it meets a name that is shown already.
"""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any
from urllib.parse import unquote

from webporter.extract import markdown, sections
from webporter.extract.data import json_pointer
from webporter.extract.data.parsing import Unparsable, as_array, as_object, as_text
from webporter.extract.html.links import LinkResolver
from webporter.text import one_line

MAX_DEPTH = 60  # Of schemas that are written inside one another.
MAX_CHARACTERS = 50_000_000  # Of all that is resolved or written. References can repeat a text many times.

_CHARACTERS_OF_WORK = 30  # What each schema or reference counts for, however little it writes.
_MOST_HOPS = 20  # From one reference to another.
_EXAMPLE = "e.g. "
_LONGEST_EXAMPLE = 40
_LONGEST_NAME = 200
_LONGEST_URL = 500
_FLAGS = {
    "nullable": "nullable",
    "x-nullable": "nullable",
    "readOnly": "read-only",
    "writeOnly": "write-only",
    "deprecated": "deprecated",
}
_CONSTRAINTS = (
    "const", "default", "minimum", "exclusiveMinimum", "maximum", "exclusiveMaximum", "multipleOf",
    "minLength", "maxLength", "pattern", "minItems", "maxItems", "minProperties", "maxProperties",
    "dependentRequired", "contentMediaType", "contentEncoding", "style", "explode", "collectionFormat",
)  # fmt: skip
_ALTERNATIVES = {"oneOf": "one of", "anyOf": "any of"}
_SUBSCHEMAS = ("not", "if", "then", "else", "contains", "propertyNames")


@dataclass(eq=False)
class Item:
    """An item of a list, such as "`id` (string, required): The job's name", with the items under it."""

    label: str = ""
    type: str = ""
    facts: list[str] = field(default_factory=list)
    description: str = ""
    children: list["Item"] = field(default_factory=list)
    reference: str = ""  # To the schema that its type names.

    @cached_property
    def line(self) -> str:
        details = ", ".join(filter(None, [self.type, *dict.fromkeys(self.facts)]))
        head = f"{self.label} ({details})" if self.label and details else self.label or details
        return ": ".join(filter(None, [head, self.description]))

    @cached_property
    def without_descriptions(self) -> "Item":
        facts = [fact for fact in self.facts if not fact.startswith(_EXAMPLE)]
        children = [child.without_descriptions for child in self.children]
        return replace(self, facts=facts, description="", children=children)

    def length_at(self, depth: int) -> int:
        """Return about how many characters it takes, with the items under it, at this depth of a list."""
        lines, length = self._extent
        return length + 2 * depth * lines

    @cached_property
    def _extent(self) -> tuple[int, int]:
        lines = self.line.count("\n") + 1
        length = len(self.line) + 3 * lines + sum(child.length_at(1) for child in self.children)
        return lines + sum(child._extent[0] for child in self.children), length


class Schemas:
    """The schemas of one OpenAPI document."""

    def __init__(self, document: dict[str, Any], url: str) -> None:
        self._links = LinkResolver(url)
        self._document = document
        self._definitions: dict[str, Item] = {}
        self._characters = 0
        self.referenced: list[str] = []  # The references to schemas that were found, in the order of use.
        self.unresolved: dict[str, None] = {}  # The others, such as those to other files.
        self._targets: dict[str, Any] = {}
        self._sizes: dict[str, int] = {}

    def count(self, characters: int) -> None:
        """Count characters against the limit for the document."""
        self._characters += characters
        if self._characters > MAX_CHARACTERS:
            raise Unparsable(f"would be over {MAX_CHARACTERS:,} characters long with its references resolved")

    def resolve(self, value: Any) -> dict[str, Any]:
        """Return the object that a parameter, response or the like stands for. A broken `$ref` stays."""
        found = as_object(value)
        self.count(_CHARACTERS_OF_WORK)
        for _ in range(_MOST_HOPS):
            if "$ref" not in found or (target := self._target(reference := as_text(found["$ref"]))) is None:
                break
            if reference not in self._sizes:
                self._sizes[reference] = len(repr(target))
            self.count(self._sizes[reference])
            found = as_object(target) | {key: each for key, each in found.items() if key != "$ref"}
        return found

    def item(self, label: str, schema: Any, facts: Sequence[str] = (), description: Any = "") -> Item:
        """Return the item for a value of a schema. The facts and the description are those of its use."""
        item = self._item(label, schema, 0)
        item.facts[:0] = facts
        descriptions = dict.fromkeys([_description(description), item.description])
        item.description = "\n".join(filter(None, descriptions))
        self.count(len(item.description))
        return item

    def definition(self, reference: str) -> Item:
        """Return the item for the schema that a reference leads to."""
        if reference not in self._definitions:
            self._definitions[reference] = self._item("", self._target(reference), 0)
        return self._definitions[reference]

    def choose(self, items: Iterable[Item], room: int) -> tuple[dict[Item, Item], list[str], list[str]]:
        """Choose the references to follow, so that their schemas take at most `room` characters.

        The least nested come first, and among those the required ones.
        Return the schema to show under each chosen item, the names of those that fit only without their
        descriptions, and the names of those that do not fit. Room is kept for listing the former.
        """
        expansions, shortened, left_out = dict[Item, Item](), list[str](), list[str]()
        level, seen, depth = list(items), {""}, 0
        while level:
            below = []
            for item in sorted(level, key=lambda item: "required" not in item.facts):
                if item.reference not in seen:
                    seen.add(item.reference)
                    schema, name = self.definition(item.reference), name_of(item.reference)
                    if is_shortened := (length := schema.length_at(depth)) > room:
                        schema = schema.without_descriptions
                        length = schema.length_at(depth) + len(f", {name}")
                    if length > room or depth >= MAX_DEPTH:
                        left_out.append(name)
                    else:
                        shortened += [name] if is_shortened else []
                        expansions[item], room = schema, room - length
                        below += _added_items(schema)
                below += item.children
            level, depth = below, depth + 1
        return expansions, shortened, left_out

    def lines(
        self, items: Iterable[Item], expansions: Mapping[Item, Item], indent: str = ""
    ) -> Iterator[str]:
        """Yield the lines of a list, with the schemas that `choose` has put under its items."""
        for item in items:
            text, children = item.line, item.children
            if schema := expansions.get(item):
                text, children = text + _added_text(item, schema), _added_items(schema) + children
            self.count(len(text) + len(indent) * (text.count("\n") + 1))
            yield f"{indent}- " + text.replace("\n", f"\n{indent}  ")
            yield from self.lines(children, expansions, indent + "  ")

    def _target(self, reference: str) -> Any:
        """Return the value that a reference leads to in this document, or None."""
        if reference not in self._targets:
            value: Any = self._document if reference.startswith("#/") else None
            for key in _keys(reference):
                is_index = isinstance(value, list) and key.isdecimal() and len(key) < 9
                value = next(iter(value[int(key) :][:1]), None) if is_index else as_object(value).get(key)
            self._targets[reference] = value
            if value is None:
                self.unresolved[self._location(reference)] = None
        return self._targets[reference]

    def _location(self, reference: str) -> str:
        """Return a reference to another file as a URL that can be read."""
        url = None if reference.startswith("#") else self._links.followable(reference)
        return one_line(url or reference)[:_LONGEST_URL]

    def _item(self, label: str, value: Any, depth: int) -> Item:
        if depth > MAX_DEPTH:
            raise Unparsable(f"has schemas that are nested more than {MAX_DEPTH} levels deep")
        self.count(_CHARACTERS_OF_WORK)
        schema = as_object(value)
        item = Item(label, "never" if value is False else _type(schema), [*_facts(schema)])
        item.description = _description(schema.get("description"))
        if isinstance(reference := schema.get("$ref"), str):
            self._refer(item, as_text(reference))
        if isinstance(items := schema.get("items"), dict):
            inner = self._item("", items, depth + 1)
            item.type = f"array of {inner.type}" + (" or null" if item.type.endswith(" or null") else "")
            _merge(item, inner, "each item")
        for part in as_array(schema.get("allOf")):
            inner = self._item("", part, depth + 1)
            if inner.reference and (item.reference or len(schema["allOf"]) > 1 or "properties" in schema):
                inner.label = "all of"
                item.children.append(inner)
            else:
                item.type = inner.type if inner.reference else item.type or inner.type
                _merge(item, inner)
        for keyword, words in _ALTERNATIVES.items():
            options = [self._item("", option, depth + 1) for option in as_array(schema.get(keyword))]
            _add_alternatives(item, options, words)
        item.children += self._members(schema, depth + 1)
        item.type = item.type or ("object" if item.children else "any" if value is not None else "")
        self.count(len(label) + len(item.type) + len(item.description) + sum(map(len, item.facts)))
        return item

    def _refer(self, item: Item, reference: str) -> None:
        if self._target(reference) is None:
            item.type = f"see {code(self._location(reference))}"
        else:
            item.type, item.reference = name_of(reference), reference
            self.referenced.append(reference)

    def _members(self, schema: dict[str, Any], depth: int) -> Iterator[Item]:
        """Yield an item for each property, and for each other keyword that holds a schema."""
        required = set(map(as_text, as_array(schema.get("required"))))
        for name, each in as_object(schema.get("properties")).items():
            member = self._item(code(name), each, depth)
            if name in required:
                member.facts.insert(0, "required")
            yield member
        for pattern, each in as_object(schema.get("patternProperties")).items():
            yield self._item(f"keys that match {code(pattern)}", each, depth)
        if other := as_object(schema.get("additionalProperties")):
            yield self._item("any other key" if "properties" in schema else "any key", other, depth)
        for index, each in enumerate(as_array(schema.get("prefixItems")) or as_array(schema.get("items"))):
            yield self._item(f"item {index}", each, depth)
        for keyword in filter(schema.get, _SUBSCHEMAS):
            yield self._item(keyword, schema[keyword], depth)


def name_of(reference: str) -> str:
    """Return `Job` for `#/components/schemas/Job`. A schema anywhere else is named by its whole pointer."""
    keys = _keys(reference)
    is_named = keys[:-1] in (["components", "schemas"], ["definitions"])
    return one_line(keys[-1] if is_named else reference[1:])[:_LONGEST_NAME]


def code(value: Any) -> str:
    """Return a name or a value as a code span."""
    is_bare = isinstance(value, str) and value and value == one_line(value)
    return markdown.code_span(value if is_bare else as_text(json.dumps(value, ensure_ascii=False)))


def _description(value: Any) -> str:
    """Return a description, which is Markdown, in the form that it has inside a list's item."""
    text = sections.with_closed_fence(as_text(value).strip())
    return text if "```" in text or "|" in text else text.replace("\n\n", "\n")


def _added_text(item: Item, schema: Item) -> str:
    """Return what a schema says about itself, unless the item that refers to it has said as much."""
    if schema.reference:
        return ""
    if schema.type == "object" and schema.children and not schema.facts:
        return f": {schema.description}" if schema.description and not item.description else ""
    return f"\n{name_of(item.reference)} is {schema.line}"


def _added_items(schema: Item) -> list[Item]:
    return [schema] if schema.reference else schema.children


def _keys(reference: str) -> list[str]:
    return json_pointer.keys(unquote(reference))


def _type(schema: dict[str, Any]) -> str:
    names = as_array(schema.get("type")) or [schema.get("type")]
    return one_line(" or ".join(filter(None, map(as_text, names))))


def _facts(schema: dict[str, Any]) -> Iterator[str]:
    if "format" in schema:
        yield one_line(as_text(schema["format"]))
    yield from (words for keyword, words in _FLAGS.items() if schema.get(keyword) is True)
    if schema.get("uniqueItems") is True and "items" in schema:
        yield "unique items"
    if values := as_array(schema.get("enum")):
        yield " | ".join(map(code, values))
    yield from (f"{keyword} {code(schema[keyword])}" for keyword in _CONSTRAINTS if keyword in schema)
    properties = as_object(schema.get("properties"))
    if others := [name for name in map(as_text, as_array(schema.get("required"))) if name not in properties]:
        yield f"requires {' and '.join(map(code, others))}"
    if schema.get("additionalProperties") is False:
        yield "no other keys"
    if discriminator := schema.get("discriminator"):
        yield f"told apart by {code(as_object(discriminator).get('propertyName', discriminator))}"
        for value, target in as_object(as_object(discriminator).get("mapping")).items():
            yield f"{code(value)} for {one_line(as_text(target)).rpartition('/')[2]}"
    example = schema.get("example", next(iter(as_array(schema.get("examples"))), None))
    if isinstance(example, str | int | float) and not values and len(str(example)) <= _LONGEST_EXAMPLE:
        yield _EXAMPLE + code(example)


def _merge(item: Item, inner: Item, subject: str = "") -> None:
    """Move what an inner schema says into the item, which saves a level of the list."""
    item.facts += [f"{subject} {', '.join(inner.facts)}"] if subject and inner.facts else inner.facts
    if inner.description != item.description:
        item.description = "\n".join(filter(None, [item.description, inner.description]))
    item.children += inner.children
    item.reference = inner.reference or item.reference


def _add_alternatives(item: Item, options: list[Item], words: str) -> None:
    """Name the options in the item's type, as in "Job or null", unless several have more to say."""
    detailed = [each for each in options if each.facts or each.description or each.children or each.reference]
    if options and len(detailed) <= 1 and not item.type:
        item.type = " or ".join(option.type for option in options)
        for option in detailed:
            _merge(item, option)
    elif options and not item.type and not item.children:
        item.type = f"{words} these"
        item.children += options
    elif options:
        item.children.append(Item(words, children=options))
