"""Changes an input in ways that leave its syntax whole, which libFuzzer's changes of bytes seldom do."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from random import Random

import atheris

_NUMBER = re.compile(rb"-?\d+(?:\.\d+)?")
_NUMBERS = [b"0", b"-1", b"1", b"2", b"0.001", b"99", b"65536", b"2147483648", b"-" + b"9" * 19, b"9" * 400]
_VALUES = [
    None,
    True,
    0,
    -1,
    1.5,
    1 << 64,
    "",
    " ",
    "\n# a\n```",
    "\u200b",
    "#/",
    [],
    [None],
    [[]],
    {},
    {"": {}},
]


def mutate(data: bytes, most_bytes: int, seed: int) -> bytes:
    """Replace a number or a value of JSON, or else leave the change to libFuzzer."""
    random = Random(seed)
    if random.random() < 0.15 and (numbers := list(_NUMBER.finditer(data))):
        found = random.choice(numbers)
        return (data[: found.start()] + random.choice(_NUMBERS) + data[found.end() :])[:most_bytes]
    if random.random() < 0.7:
        with suppress(ValueError, RecursionError):
            if len(changed := _with_other_value(data, random)) <= most_bytes:
                return changed
    return atheris.Mutate(data, most_bytes)


def _with_other_value(data: bytes, random: Random) -> bytes:
    root = [json.loads(data)]
    places = list(_places(root))
    (parent, key), (other, other_key) = random.choices(places, k=2)
    if isinstance(parent[key], str) and random.random() < 0.6:
        text = parent[key].encode(errors="replace") or b"a"
        parent[key] = atheris.Mutate(text, len(text) + 50).decode(errors="replace")
    elif parent is not root and random.random() < 0.3:
        del parent[key]
    else:  # The copy keeps a value from coming to hold itself.
        parent[key] = random.choice([random.choice(_VALUES), json.loads(json.dumps(other[other_key]))])
    return json.dumps(root[0]).encode()


def _places(value: object) -> Iterator[tuple[list | dict, int | str]]:
    """Yield the container and the key of every value within this one."""
    if isinstance(value, list | dict):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from _places(value[key])
