"""Adds or removes one table of a TOML file, and leaves every other line as it is.

This goes by lines and does not parse them, so the caller must check that the result means what it should.
"""

import json
import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

_HEADER = re.compile(r"(?m)^(?=[ \t]*\[\[?[ \t]*[\w\"'-].*\][ \t]*(?:#.*)?\r?$)")


def loads(text: str) -> Any:
    return tomllib.loads(text.removeprefix("\ufeff"))


def with_member(text: str, path: Sequence[str], table: Mapping[str, Any]) -> str:
    """Return the text with a new table at its end. No key may need quotes."""
    added = "\n".join(["", f"[{'.'.join(path)}]", *_assignments(table), ""])
    if not text:
        return added.lstrip()
    return text + added.replace("\n", "\r\n" if "\r\n" in text else "\n")


def without_member(text: str, path: Sequence[str]) -> str:
    """Return the text without the table at `path` and those under it. Whole lines of comment are kept."""
    bom, kept = "\ufeff" * text.startswith("\ufeff"), ""
    for block in _HEADER.split(text.removeprefix(bom)):
        header = block.partition("]")[0].lstrip()
        if header.startswith("[") and re.findall(r"[^\s.\[\"']+", header)[: len(path)] == list(path):
            kept = re.sub(r"(?m)^\r?\n\Z", "", kept)
            kept += "".join(re.findall(r"(?m)^[ \t]*(?:#.*|\r?)(?:\n|\Z)", block))
        else:
            kept += block
    return bom + kept


def _assignments(table: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    for key, value in table.items():
        if isinstance(value, Mapping):
            yield from _assignments(value, f"{prefix}{key}.")
        else:  # Strings, numbers and lists are written as in JSON.
            yield f"{prefix}{key} = {json.dumps(value, ensure_ascii=False)}"
