"""Real pages to read, and the check that an answer is made of its page."""

import re
import sys
from pathlib import Path
from typing import NamedTuple

sys.path.append(str(Path(__file__).parents[2] / "train"))

import corpus

# webporter follows a meta refresh and a link to Markdown, and these would lead to the real sites.
_LEAD = re.compile(rb"http-equiv\W*refresh|text/(x-)?markdown", re.IGNORECASE)
_URL = re.compile(r"\]\([^)]*\)|https?://\S+")
_WORD = re.compile(r"[^\W\d_]{4,}")
_LONG_TEXT = 30_000  # Either tool then finds more than it may return.


class Pages(NamedTuple):
    """`long` is the median by size of the corpus's long articles."""

    sample: list[bytes]
    long: bytes


def load(folder: Path, every: int) -> Pages:
    entries = list(corpus.entries(folder))
    sample = (entry.html() for entry in entries[::every])
    articles = (entry.html() for entry in entries if entry.kind == "article" and len(entry.text) > _LONG_TEXT)
    long = sorted(filter(stays_put, articles), key=len)
    return Pages(list(filter(stays_put, sample)), long[len(long) // 2])


def stays_put(body: bytes) -> bool:
    return not _LEAD.search(body)


def is_from(body: bytes, answer: str) -> bool:
    """Whether nearly all its words are the page's. How well they were chosen is extraction.py's question."""
    words = set(_WORD.findall(_URL.sub("", answer)))
    return len(words & set(_WORD.findall(body.decode(errors="replace")))) > 0.8 * len(words)
