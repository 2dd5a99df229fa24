"""Text as FTS5 is given it, to index or to look for. Pure. `searchable` is part of the file's format."""

import re
from collections.abc import Iterable

INDEXED_CHARACTERS = 1_000_000  # A page is indexed while every other use of the cache waits.

# FTS5 would take a whole sentence of Thai, Lao, Burmese, Khmer, kana, Han or Hangul for one word. The last
# is the mark that ends many an emoji, which would join the word after it.
_UNSPACED = re.compile(
    r"[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\ufe0f]+"
)


def searchable(text: str) -> str:
    """Where no spaces mark the words, each character becomes one, and a word is found as a phrase."""
    return _UNSPACED.sub(lambda run: f" {' '.join(run[0])} ", text[:INDEXED_CHARACTERS])


def any_of(phrases: Iterable[str]) -> str:
    """A query in which nothing that the phrases hold is an operator."""
    return " OR ".join('"' + searchable(phrase).replace('"', '""') + '"' for phrase in dict.fromkeys(phrases))
