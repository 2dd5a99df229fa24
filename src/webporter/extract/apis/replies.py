"""The replies that an API gave for one page. They are the page's body in the cache."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

import msgspec
from msgspec import Raw, Struct

from webporter.errors import ExtractFailed

T = TypeVar("T")

CONTENT_TYPE = "application/json; profile=webporter-api-replies"

Value = bool | int | str


class Replies(Struct):
    """The JSON of each reply, by the name of the part that it gives. A part may take several replies."""

    kind: str = ""  # Such as "github issue". It selects the function that writes the document.
    subject: str = ""  # What the page's URL names and the replies do not, such as a folder's path.
    parts: dict[str, list[Raw]] = {}
    cut: dict[str, str] = {}  # Why, for each part that was not fetched to its end.

    def each(self, part: str, reply_type: type[T]) -> list[T]:
        return [msgspec.json.decode(reply, type=reply_type) for reply in self.parts.get(part, ())]

    def first(self, part: str, reply_type: type[T]) -> T:
        return msgspec.json.decode(self.parts[part][0], type=reply_type)

    def items(self, part: str, item_type: type[T]) -> list[T]:
        """Return the items of a part whose replies are the pages of one array."""
        pages = self.each(part, list[Raw])
        return [msgspec.json.decode(item, type=item_type) for page in pages for item in page]


@contextmanager
def expecting_documented_form() -> Iterator[None]:
    """Raise `ExtractFailed` if the block finds that a reply is not JSON, or lacks what it should have."""
    try:
        yield
    except (msgspec.DecodeError, LookupError, OverflowError, RecursionError, ValueError) as error:
        raise ExtractFailed("the API's reply does not have the documented form") from error


def pick(reply: bytes, paths: Sequence[str]) -> list[list[Value]]:
    """Return the plain values at each path of keys, such as `items.id`. An array stands for all its items."""
    with expecting_documented_form():
        root = msgspec.json.decode(reply)
        return [list(_values_at(root, path.split("."))) for path in paths]


def _values_at(value: object, keys: list[str]) -> Iterator[Value]:
    if isinstance(value, list):
        for item in value:
            yield from _values_at(item, keys)
    elif keys and isinstance(value, dict):
        yield from _values_at(value.get(keys[0]), keys[1:])
    elif not keys and (isinstance(value, str) or (isinstance(value, int) and abs(value) < 1 << 63)):
        yield value
