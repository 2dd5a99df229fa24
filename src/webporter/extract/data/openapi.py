"""Converts an OpenAPI document (2, 3.0 or 3.1) to Markdown, with one section for each operation."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from webporter.extract import markdown, plain_text
from webporter.extract.data import consoles, json_pointer, parsing
from webporter.extract.data.parsing import Unparsable, as_array, as_object, as_text
from webporter.extract.data.schemas import Item, Schemas, code, name_of
from webporter.extract.decoding import decode_text
from webporter.extract.document import Document, Options, Resource
from webporter.extract.html.links import LinkResolver
from webporter.extract.sections import SectionWriter
from webporter.results import WarningKind
from webporter.text import one_line

SECTION_CHARACTERS = 5500  # Schemas and examples are added to an operation while it stays this short.

_ALL_SECTIONS_CHARACTERS = 12_000_000  # A document with very many operations gives each less room.
_NOTES_CHARACTERS = 400  # Kept for the notes on what did not fit.
_METHODS = ("get", "put", "post", "delete", "options", "head", "patch", "trace", "query")
_VERSION_KEY = re.compile(r"""(?:openapi|swagger)["']?\s*:\s*["']?[23]\b""")
_MOST_NAMED = 5  # Of the schemas that are not shown, and of the references that lead nowhere.
_LONGEST_TITLE = 300

Json = dict[str, Any]
Part = tuple[str, list[Item]]  # A label, and the list under it.


class Operation(NamedTuple):
    method: str
    path: str
    pointer: str
    fields: Json
    path_item: Json


def accepts(resource: Resource) -> bool:
    if parsing.likely_syntax(resource):
        return bool(_VERSION_KEY.search(decode_text(resource).text))
    return _is_description(consoles.embedded_description(resource))


def convert(resource: Resource, options: Options) -> Document:
    try:
        if syntax := parsing.likely_syntax(resource):
            description = parsing.load_object(parsing.as_text(decode_text(resource).text), syntax)
        else:
            description = consoles.embedded_description(resource)
        if not _is_description(description):
            return plain_text.convert(resource, options)
        return _Converter(description, resource.url).document()
    except Unparsable as problem:
        return plain_text.unparsed(resource, problem)
    except RecursionError:  # An example or a default is written out as JSON.
        return plain_text.unparsed(resource, Unparsable("is nested too deeply"))


def _is_description(value: Json) -> bool:
    version = as_text(value.get("openapi") or value.get("swagger"))
    return version.startswith(("2", "3")) and any(map(value.get, ("paths", "webhooks", "components")))


class _Converter:
    """Writes one document: its introduction, the operations under their tags, and then the schemas."""

    def __init__(self, description: Json, url: str) -> None:
        self._root = description
        self._url = url
        self._schemas = Schemas(description, url)
        self._writer = SectionWriter()
        self._components = as_object(description.get("components"))

    def document(self) -> Document:
        title = _line(as_object(self._root.get("info")).get("title"))
        self._write_introduction(title or "API")
        groups = self._groups()
        room = min(SECTION_CHARACTERS, _ALL_SECTIONS_CHARACTERS // (1 + sum(map(len, groups.values()))))
        tags = {_line(tag.get("name")): tag for tag in map(as_object, as_array(self._root.get("tags")))}
        for tag, operations in groups.items():
            self._writer.add_heading(2, tag, f"/{tag}", f"tag/{tag.replace(' ', '-')}")
            self._write_description(tags.get(tag, {}), below=3)
            for operation in operations:
                self._write_operation(operation, tag, room)
        self._write_schemas()
        unresolved = [*self._schemas.unresolved]
        message = f"references to other files, or to nothing, are not followed: {_some(unresolved)}"
        warnings = ((WarningKind.UNRESOLVED_REFERENCES, message),) if unresolved else ()
        return Document("openapi", title, *self._writer.finish(), warnings=warnings)

    def _write_introduction(self, title: str) -> None:
        info = as_object(self._root.get("info"))
        self._writer.add_heading(1, title, "/info")
        standard = _line(self._root.get("openapi") or self._root.get("swagger"))
        version = _line(info.get("version"))
        self._writer.add(f"Version {version}. OpenAPI {standard}." if version else f"OpenAPI {standard}.")
        self._write_parts([("Servers", self._servers(self._root) or self._swagger_servers())])
        self._write_description(info, below=1)
        schemes = as_object(self._components.get("securitySchemes") or self._root.get("securityDefinitions"))
        if items := [self._security_scheme(name, scheme) for name, scheme in schemes.items()]:
            self._writer.add_heading(2, "Security schemes", "/components/securitySchemes")
            self._write_parts([("", items)])

    def _write_description(self, owner: Json, below: int) -> None:
        texts = [as_text(owner.get(key)).strip() for key in ("summary", "description")]
        if url := _line(as_object(owner.get("externalDocs")).get("url")):
            texts.append(f"Documentation: {url}")
        for text in dict.fromkeys(texts):
            self._schemas.count(len(text))
            self._writer.add_markdown(text, below)

    def _write_parts(self, parts: list[Part], expansions: dict[Item, Item] | None = None) -> None:
        for label, items in parts:
            if items:
                self._writer.add(label and f"**{label}**")
                self._writer.add("\n".join(self._schemas.lines(items, expansions or {})))

    def _groups(self) -> dict[str, list[Operation]]:
        """Return the operations by their first tags, in the order in which the document lists its tags."""
        listed = (_line(as_object(tag).get("name")) for tag in as_array(self._root.get("tags")))
        groups = defaultdict[str, list[Operation]](list, {tag: [] for tag in listed if tag})
        for key, default in ("paths", "Operations"), ("webhooks", "Webhooks"), ("x-webhooks", "Webhooks"):
            for operation in self._operations(self._root.get(key), f"/{key}"):
                tags = as_array(operation.fields.get("tags")) if key == "paths" else []
                groups[next(filter(None, map(_line, tags)), default)].append(operation)
        return groups

    def _operations(self, paths: Any, pointer: str) -> Iterator[Operation]:
        for path, value in as_object(paths).items():
            path_item = self._schemas.resolve(value)
            if "$ref" in path_item and pointer:  # Its methods are in another file.
                yield Operation("PATH", _line(path), f"{pointer}/{json_pointer.escape(path)}", path_item, {})
            for method in filter(_METHODS.__contains__, path_item):
                own_pointer = f"{pointer}/{json_pointer.escape(path)}/{method}"
                fields = self._schemas.resolve(path_item[method])
                yield Operation(method.upper(), _line(path), own_pointer, fields, path_item)

    def _write_operation(self, operation: Operation, tag: str, room: int) -> None:
        fields, start = operation.fields, self._writer.length
        self._writer.add_heading(3, f"{operation.method} {operation.path}", *_anchors(operation, tag))
        self._write_description(operation.path_item | fields, below=3)
        self._writer.add(" ".join(self._facts(fields)))
        parts = self._parts(operation)
        for name, callback in as_object(fields.get("callbacks")).items():
            for each in self._operations(self._schemas.resolve(callback), ""):
                label = f"Callback {code(name)}: {each.method} {code(each.path)}"
                nested = [Item(kind, children=items) for kind, items in self._parts(each) if items]
                parts.append((label, nested))
        used = self._writer.length - start + sum(_length(*part) for part in parts)
        items = [item for _, listed in parts for item in listed]
        expansions, shortened, left_out = self._schemas.choose(items, room - used - _NOTES_CHARACTERS)
        self._write_parts(parts, expansions)
        notes = [f"Shown without descriptions: {', '.join(shortened)}."] if shortened else []
        notes += [f"Only named: {_some(left_out)}."] if left_out else []
        if notes:
            self._writer.add(" ".join([*notes, "To read a schema whole, give its name as the section."]))
        self._write_examples(operation, start + room)

    def _facts(self, fields: Json) -> Iterator[str]:
        if fields.get("deprecated") is True:
            yield "**Deprecated.**"
        if name := _line(fields.get("operationId")):
            yield f"Operation {code(name)}."
        ways = [
            " and ".join(
                code(scheme) + (f" ({', '.join(map(code, scopes))})" if as_array(scopes) else "")
                for scheme, scopes in as_object(requirement).items()
            )
            for requirement in as_array(fields.get("security", self._root.get("security")))
        ]
        if ways or "security" in fields:
            self._schemas.count(sum(map(len, ways)) + len(ways))
            yield f"Security: {', or '.join(way or 'none' for way in ways) or 'none'}."

    def _parts(self, operation: Operation) -> list[Part]:
        fields = operation.fields
        listed = [*as_array(operation.path_item.get("parameters")), *as_array(fields.get("parameters"))]
        # An operation's own parameter replaces the one that its path has under that name.
        parameters = {
            (_line(each.get("name", each.get("$ref"))), _line(each.get("in"))): each
            for each in map(self._schemas.resolve, listed)
        }
        request = self._schemas.resolve(fields.get("requestBody"))
        others = []
        for (name, place), each in parameters.items():
            if place == "body":
                request = each
            else:
                others.append(self._parameter(name, each, f"in {place}" if place else ""))
        consumes = as_array(fields.get("consumes", self._root.get("consumes")))
        produces = as_array(fields.get("produces", self._root.get("produces")))
        responses = [
            self._response(_line(status), self._schemas.resolve(response), produces)
            for status, response in as_object(fields.get("responses")).items()
            if not status.startswith("x-")
        ]
        facts = ["required"] if request.get("required") is True else []
        elsewhere = [self._schemas.item("", {"$ref": fields["$ref"]})] if "$ref" in fields else []
        return [
            ("", elsewhere),
            ("Servers", self._servers(fields) or self._servers(operation.path_item)),
            ("Parameters", others),
            ("Request body", self._bodies(request, consumes, facts, request.get("description"))),
            ("Responses", responses),
        ]

    def _parameter(self, name: str, parameter: Json, place: str) -> Item:
        """Return a parameter or a header. In version 2, it has its schema's keywords among its own."""
        media = as_object(next(iter(as_object(parameter.get("content")).values()), None))
        own = {key: value for key, value in parameter.items() if key not in ("description", "required")}
        schema = own | as_object(parameter.get("schema") or media.get("schema"))
        # Generators repeat the default way of writing a list on every parameter.
        style = schema.get("style", default := "form" if place in ("in query", "in cookie") else "simple")
        for keyword, usual in ("style", default), ("explode", style == "form"):
            if schema.get(keyword) == usual:
                del schema[keyword]
        facts = [place, "required" if parameter.get("required") is True else ""]
        return self._schemas.item(code(name), schema, [*filter(None, facts)], parameter.get("description"))

    def _response(self, status: str, response: Json, produces: list[Any]) -> Item:
        item = self._schemas.item(status, None, (), response.get("description"))
        item.children = self._bodies(response, produces) + [
            self._parameter(name, self._schemas.resolve(header), "header")
            for name, header in as_object(response.get("headers")).items()
        ]
        return item

    def _bodies(
        self, owner: Json, types: list[Any], facts: list[str] | None = None, text: Any = ""
    ) -> list[Item]:
        """Return an item for each form of a body. Media types that have the same schema share one."""
        forms = [(types, owner["schema"])] if "schema" in owner else []
        forms += [([], owner)] if "$ref" in owner else []
        for media_type, media in as_object(owner.get("content")).items():
            # Some generators put the reference to a schema one level too high.
            schema = self._schemas.resolve(media).get("schema", media if "$ref" in as_object(media) else None)
            if forms and forms[-1][1] == schema and forms[-1][0] is not types:
                forms[-1][0].append(media_type)
            else:
                forms.append(([media_type], schema))
        return [
            self._schemas.item(", ".join(map(code, names)) or "Body", schema, facts or (), text)
            for names, schema in forms
        ]

    def _write_examples(self, operation: Operation, end: int) -> None:
        """Write the examples of the request and the responses that fit before the offset `end`."""
        owners = {"request": operation.fields.get("requestBody")} | {
            f"response {_line(status)}": response
            for status, response in as_object(operation.fields.get("responses")).items()
        }
        is_complete = True
        for label, owner in owners.items():
            for example in self._examples(self._schemas.resolve(owner)):
                is_text = isinstance(example, str)
                text = as_text(example if is_text else json.dumps(example, ensure_ascii=False))
                self._schemas.count(len(text) + 10)
                block = f"**Example {label}**\n\n{markdown.fence(text.strip(), '' if is_text else 'json')}"
                if self._writer.length + len(block) <= end:
                    self._writer.add(block)
                else:
                    is_complete = False
        if not is_complete:
            self._writer.add(f"The raw text has more examples, at {code(operation.pointer)}.")

    def _examples(self, owner: Json) -> Iterator[Any]:
        if "content" not in owner:
            yield from as_object(owner.get("examples")).values()
        for media in map(as_object, as_object(owner.get("content")).values()):
            named = map(self._schemas.resolve, as_object(media.get("examples")).values())
            yield from filter(None, [media.get("example"), *(example.get("value") for example in named)])

    def _write_schemas(self) -> None:
        """Write a section for each named schema, and for any other that a reference leads to."""
        folder = "#/definitions" if "definitions" in self._root else "#/components/schemas"
        named = as_object(self._root.get("definitions") or self._components.get("schemas"))
        references = self._schemas.referenced  # It grows as the schemas are written.
        references[:0] = [f"{folder}/{json_pointer.escape(name).replace('%', '%25')}" for name in named]
        if references:
            self._writer.add_heading(2, "Schemas", folder[1:])
        written = set[str]()
        for reference in references:
            if (name := name_of(reference)) not in written:
                written.add(name)
                definition = self._schemas.definition(reference)
                self._writer.add_heading(3, name, _line(reference[1:]), f"schema/{name}", f"model/{name}")
                self._write_parts([("", [definition])])

    def _servers(self, owner: Json) -> list[Item]:
        items = []
        for server in map(as_object, as_array(owner.get("servers"))):
            url = _line(server.get("url"))
            url = url if "{" in url else LinkResolver(self._url).join(url) or url
            items.append(self._schemas.item(code(url), None, (), server.get("description")))
            for name, variable in as_object(server.get("variables")).items():
                schema = as_object(variable) | {"type": "string"}
                items[-1].children.append(self._schemas.item(code(name), schema))
        return items

    def _swagger_servers(self) -> list[Item]:
        """Return the base URLs of version 2. What they leave out is taken from the document's own URL."""
        host, path = _line(self._root.get("host")), _line(self._root.get("basePath"))
        schemes = [f"{_line(scheme)}:" for scheme in as_array(self._root.get("schemes"))] or [""]
        urls = [f"{scheme}//{host}{path}" for scheme in schemes] if host else filter(None, [path])
        return self._servers({"servers": [{"url": url} for url in urls]})

    def _security_scheme(self, name: str, value: Any) -> Item:
        scheme = self._schemas.resolve(value)
        item = self._schemas.item(code(name), None, _settings(scheme), scheme.get("description"))
        flows = as_object(scheme.get("flows")) or ({"scopes": scheme} if scheme.get("scopes") else {})
        for kind, flow in ((kind, as_object(flow)) for kind, flow in flows.items()):
            scopes = [
                self._schemas.item(code(scope), None, (), text)
                for scope, text in as_object(flow.get("scopes")).items()
            ]
            facts = [] if flow is scheme else _settings(flow)
            item.children.append(Item(_line(kind), facts=facts, children=scopes))
        return item


def _settings(owner: Json) -> list[str]:
    """Return the simple fields of a security scheme or a flow, such as "in `header`"."""
    simple = ((key, value) for key, value in owner.items() if isinstance(value, str) and key != "description")
    return [f"{_line(key)} {code(value)}" for key, value in simple if not key.startswith("x-")]


def _anchors(operation: Operation, tag: str) -> Iterator[str]:
    """Yield an operation's id and pointer, and its fragments in Swagger UI, Redoc and Scalar."""
    slug = tag.replace(" ", "-")
    if name := _line(operation.fields.get("operationId")):
        swagger_tag = tag if operation.fields.get("tags") else "default"
        yield from (name, f"/{swagger_tag}/{name}", f"operation/{name}", f"tag/{slug}/operation/{name}")
    yield from (_line(operation.pointer), f"tag/{slug.lower()}/{operation.method}{operation.path}")


def _length(label: str, items: list[Item]) -> int:
    return len(label) + 8 + sum(item.length_at(0) for item in items) if items else 0


def _line(value: Any) -> str:
    return one_line(as_text(value[:_LONGEST_TITLE] if isinstance(value, str) else value))


def _some(names: list[str]) -> str:
    others = f", and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + others
