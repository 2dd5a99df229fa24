"""The ids of opened sessions, and the names that are such an id gone wrong."""

import re
import secrets
from collections.abc import Iterable

_ID = re.compile(r"s-[0-9a-f]{16}")
_NEARLY_AN_ID = re.compile(r"\bs-[0-9a-f]{14,18}\b")
_FOLDER_PREFIX = "cwd:"  # The command line makes up these names, and nobody types them.


def new() -> str:
    return f"s-{secrets.token_hex(8)}"


def is_id(name: str) -> bool:
    """Such a name is safe in a path."""
    return bool(_ID.fullmatch(name))


def resembles_id(name: str, ids: Iterable[str]) -> bool:
    """Whether it holds about what an id looks like, or half of one of `ids`: quoted, cut or in a path."""
    if name.startswith(_FOLDER_PREFIX):
        return False
    name = name.lower()
    return bool(_NEARLY_AN_ID.search(name)) or any(one[2:10] in name or one[10:] in name for one in ids)
