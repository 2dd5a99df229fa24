"""Text as FTS5 is given it, to index or to look for. Pure. `searchable` is part of the file's format."""

import re
from collections.abc import Iterable

INDEXED_CHARACTERS = 1_000_000  # A page is indexed while every other write waits.

# FTS5 would take a whole sentence of Thai, Lao, Burmese, Khmer, kana, Han or Hangul for one word. The last
# is the mark that ends many an emoji, which would join the word after it.
_UNSPACED = re.compile(
    r"[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\ufe0f]+"
)
# FTS5 drops the signs that tell C++ and C# from C. Looking back from them keeps the scan fast.
_SIGNS = {
    re.compile(r"\+\+(?<=[A-Za-z]..)(?<![A-Za-z\d_]...)"): " plusplus ",
    re.compile(r"#(?<=[A-Za-z].)(?<![A-Za-z\d_]..)(?![A-Za-z])"): " sharpsign ",
}


def searchable(text: str) -> str:
    """Where no spaces mark the words, each character becomes one, and a word is found as a phrase."""
    text = text[:INDEXED_CHARACTERS]
    for sign, word in _SIGNS.items():
        text = sign.sub(word, text)
    return _UNSPACED.sub(lambda run: f" {' '.join(run[0])} ", text)


def any_of(phrases: Iterable[str]) -> str:
    """A query in which nothing that the phrases hold is an operator."""
    return " OR ".join('"' + searchable(phrase).replace('"', '""') + '"' for phrase in dict.fromkeys(phrases))
