"""Prepares text and queries for FTS5. The output of `searchable` is stored, so a change needs a migration."""

import re
from collections.abc import Iterable

from webporter.text import UNSPACED

INDEXED_CHARACTERS = 1_000_000  # Every other write waits while a page is indexed.

# FTS5 would take a whole sentence without spaces for one word. U+FE0F ends many emoji, and FTS5 would join
# it to the next word. With + in place of the second class, the scan would take longer.
_UNSPACED_RUN = re.compile(rf"[{UNSPACED}\ufe0f][{UNSPACED}\ufe0f]*")
# FTS5 drops the signs that tell C++ and C# from C. Starting the patterns at the signs keeps the scan fast.
_SIGNS = {
    re.compile(r"\+\+(?<=[A-Za-z]..)(?<![A-Za-z\d_]...)"): " plusplus ",
    re.compile(r"#(?<=[A-Za-z].)(?<![A-Za-z\d_]..)(?![A-Za-z])"): " sharpsign ",
}


def searchable(text: str) -> str:
    """Return text as FTS5 should see it. In scripts without spaces, each character becomes a word."""
    text = text[:INDEXED_CHARACTERS]
    for sign, word in _SIGNS.items():
        text = sign.sub(word, text)
    return _UNSPACED_RUN.sub(lambda run: f" {' '.join(run[0])} ", text)


def any_of(phrases: Iterable[str]) -> str:
    """Return a query for any of the phrases. They are quoted, so nothing in them acts as an operator."""
    return " OR ".join('"' + searchable(phrase).replace('"', '""') + '"' for phrase in dict.fromkeys(phrases))


def all_of(*queries: str) -> str:
    return " AND ".join(f"({query})" for query in dict.fromkeys(queries))
