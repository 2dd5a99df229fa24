"""Converts loosely typed values, as models and people write them, to a struct, or says which is wrong."""

import difflib
import functools
from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import chain, islice
from typing import Any, NamedTuple, TypeVar

import msgspec
from msgspec import inspect

S = TypeVar("S", bound=msgspec.Struct)


class FieldError(ValueError):
    """A field is unknown, missing or wrong. `problem` completes a sentence that begins with its name."""

    def __init__(self, name: str, problem: str) -> None:
        super().__init__(f"{name} {problem}")
        self.name = name
        self.problem = problem


class _Field(NamedTuple):
    annotation: Any
    type: inspect.Type
    plain_type: inspect.Type  # Without its metadata, and without None if it is optional.
    is_required: bool


def convert(struct: type[S], given: Mapping[str, Any]) -> S:
    """Return `given` as a `struct`, or raise `FieldError`. An empty value stands for the field's default.

    A field's type may be any class with a `parse` method that takes a string. The error message describes
    the type by its `expected` attribute, or by `Meta(extra={"expected": ...})`.
    """
    fields = _fields(struct)
    values = {}
    for name, value in given.items():
        if name not in fields:
            raise FieldError(name[:80], f"is unknown; {suggest(name, fields)}")
        if (value := _coerce(value, fields[name].plain_type)) not in (None, "", []):
            values[name] = value
    try:
        return msgspec.convert(values, struct, strict=False, dec_hook=_parse)
    except (msgspec.ValidationError, UnicodeEncodeError):
        _find_wrong_field(struct, values)
        raise


def _find_wrong_field(struct: type[msgspec.Struct], values: Mapping[str, Any]) -> None:
    """Raise `FieldError` for the first field that is wrong or missing."""
    fields = _fields(struct)
    for name, value in values.items():
        try:
            msgspec.convert(value, fields[name].annotation, strict=False, dec_hook=_parse)
        except msgspec.ValidationError as error:
            if isinstance(error.__cause__, FieldError):  # A `parse` method gave a better message.
                raise error.__cause__ from None
            raise FieldError(name, f"must be {_describe(fields[name].type)}") from error
        except UnicodeEncodeError as error:
            raise FieldError(name, "is not valid text; give it in UTF-8") from error
    for name, field in fields.items():
        if field.is_required and name not in values:
            raise FieldError(name, f"is required: {_describe(field.type)}")


def suggest(wrong: str, allowed: Iterable[str]) -> str:
    """Return advice that lists the allowed names, after those that resemble `wrong`."""
    names = list(allowed)
    near = difflib.get_close_matches(wrong[:80].lower(), names, n=3)
    guess = f"did you mean {' or '.join(map(repr, near))}? " if near else ""
    # The names may come from a server, and hold control characters.
    listed = ", ".join(name if name.isprintable() else repr(name) for name in names)
    return f"{guess}Allowed: {listed or 'none'}"


@functools.cache
def _fields(struct: type[msgspec.Struct]) -> dict[str, _Field]:
    fields = {}
    for field in msgspec.structs.fields(struct):
        info = inspect.type_info(field.type)
        fields[field.name] = _Field(field.type, info, _plain(info), field.required)
    return fields


def _plain(info: inspect.Type) -> inspect.Type:
    match info:
        case inspect.Metadata(type=inner) | inspect.UnionType(types=[inner, inspect.NoneType()]):
            return _plain(inner)
    return info


def _parse(kind: Any, value: object) -> object:
    if not isinstance(value, str):
        raise TypeError("expected a string")
    return kind.parse(value)


def _coerce(value: Any, info: Any) -> Any:
    """Bring a value closer to its plain type: split at commas, strip text, or turn a number into text."""
    kind = type(info)
    if kind is inspect.VarTupleType and isinstance(value, str | int | list):
        split = (item.split(",") if isinstance(item, str) else [item] for item in _as_list(value))
        return _coerce_items(chain.from_iterable(split), info)
    if kind is inspect.ListType and isinstance(value, str | list):  # Items may hold commas, as URLs do.
        return _coerce_items(_as_list(value), info)
    if isinstance(value, str) and kind is not inspect.UnionType:
        return value.strip().lower() if kind in (inspect.LiteralType, inspect.BoolType) else value.strip()
    if kind in (inspect.StrType, inspect.CustomType) and type(value) in (int, float):
        return str(value)
    return value


def _coerce_items(items: Iterable[Any], info: inspect.VarTupleType | inspect.ListType) -> list[Any]:
    # Stop at one item too many: that is enough for an error, and a million would block the event loop.
    given = (item for item in items if not isinstance(item, str) or item.strip())
    item_type = _plain(info.item_type)
    return [_coerce(item, item_type) for item in islice(given, info.max_length and info.max_length + 1)]


def _as_list(value: object) -> list[Any]:
    """Return `value` as a list. Models may send one as JSON text, but `[::1]:53` is a single item."""
    if isinstance(value, str) and value.lstrip().startswith("["):
        with suppress(ValueError, RecursionError):
            value = msgspec.json.decode(value)
    return value if isinstance(value, list) else [value]


def _describe(info: inspect.Type) -> str:
    """Describe the values that a type accepts, for an error message."""
    match info:
        case inspect.Metadata(extra={"expected": str(expected)}):
            return expected
        case inspect.Metadata(type=inner):
            return _describe(inner)
        case inspect.UnionType(types=options):
            return " or ".join(_describe(option) for option in options if option != inspect.NoneType())
        case inspect.VarTupleType() | inspect.ListType():
            inner, longest = info.item_type, info.max_length
            return f"a list{f' of at most {longest} items' if longest else ''}, each {_describe(inner)}"
        case inspect.DictType(max_length=int(longest), value_type=inner):
            return f"an object of at most {longest} members, each {_describe(inner)}"
        case inspect.LiteralType(values=values):
            return "one of " + ", ".join(map(str, values))
        case inspect.BoolType():
            return "true or false"
        case inspect.IntType() | inspect.FloatType():
            noun = "a whole number" if isinstance(info, inspect.IntType) else "a number"
            bounds = {"from": info.ge, "above": info.gt, "up to": info.le}
            return noun + "".join(f" {word} {bound:,}" for word, bound in bounds.items() if bound is not None)
        case inspect.StrType(max_length=longest):
            return f"text of at most {longest:,} characters" if longest else "text"
    return getattr(info.cls, "expected", "an object") if isinstance(info, inspect.CustomType) else "an object"
