"""The terms under which a passage is indexed, and those that a question looks up.

A passage's terms are stored with their strengths, which are BM25's factors for frequency and length. A
question then only has to add numbers. Raise `REVISION` after a change, so that sites are analyzed again.
"""

import operator
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from functools import cache, lru_cache
from itertools import chain, pairwise
from typing import NamedTuple

from webporter.ranking import analyzer, synonyms

REVISION = 3
STRONGEST = 9
_K1, _B = 1.2, 0.7  # BM25's parameters: how soon repetition stops counting, and how much length costs.
_USUAL_TERMS = 40  # In a passage.
_TITLE_COUNT = 2  # A word of the title that a passage opens with counts this many times more.
_MOST_COUNTED = 20
_LONGEST_QUERY = 500
_MOST_WORDS = 24
_VAGUE_WEIGHT = 0.3
_SYNONYM_WEIGHT = 0.8
_MOST_WORDS_BESIDE_STOP_WORDS = 1  # In "with statement", the stop word is part of a name.
_MOST_REMEMBERED = 100_000
_LONGEST_REMEMBERED = 100
# Turning the other ASCII characters into spaces splits text several times faster than a pattern does.
_SPACES = bytes(byte if byte > 127 or chr(byte).isalnum() or byte in b"_+#" else 32 for byte in range(256))
_SYMBOL = re.compile(r"(?<![^\s,`])(?:--?|[\\%])[A-Za-z][\w-]{0,40}", re.ASCII)  # Such as `-S` or `\dt`.


class Concept(NamedTuple):
    """One word of a question. `terms` are the ways to say it, each with its share of `weight`."""

    weight: float
    terms: Mapping[str, float]  # The word as typed comes first.


class _TermsByWord(dict[bytes, tuple[str, ...]]):
    """Analyzes each word once. It is a dict because a lookup is quicker than a call of a cached function."""

    def __missing__(self, chunk: bytes) -> tuple[str, ...]:
        found: tuple[str, ...]
        if chunk.isalpha() and chunk.islower():  # Most words need only this.
            word = chunk.decode()
            found = () if word in analyzer.STOP_WORDS else (analyzer.root(word),)
        elif chunk.isalpha() and (chunk.istitle() or chunk.isupper()):
            found = self[chunk.lower()]
        else:
            words = analyzer.words(chunk.decode())
            kept = (word for word in words if word.casefold() not in analyzer.STOP_WORDS)
            found = tuple(chain.from_iterable(map(_roots, kept)))
        if len(self) >= _MOST_REMEMBERED:
            self.clear()
        if len(chunk) <= _LONGEST_REMEMBERED:
            self[chunk] = found
        return found


_terms_by_word = _TermsByWord()


def of(text: str) -> Iterable[str]:
    """Return the terms of a text in order: the roots of its words and of their parts, without stop words."""
    chunks = text.encode(errors="replace").translate(_SPACES).split()
    return chain.from_iterable(map(_terms_by_word.__getitem__, chunks))


@lru_cache(4096)
def of_title(title: str) -> frozenset[str]:
    """Return a title's terms. They include its stop words, since these may name keywords such as `with`."""
    stop_words = analyzer.STOP_WORDS.intersection(title.lower().replace("`", "").split())
    return frozenset(of(title)).union(map(analyzer.root, stop_words))


def with_strengths(text: str, title: str, context: Iterable[str]) -> str:
    """Return a passage's terms, each once, as in `retri:7 delai:4`.

    `title` is that of the section that it opens, if any. `context` has the terms of all titles around it.
    """
    found = list(of(text))
    strengths = _strengths(min(len(found), 10 * _USUAL_TERMS))
    found += context
    if title:
        found += _TITLE_COUNT * tuple(of_title(title))
        if title.startswith(("-", "\\", "%")):
            found += _MOST_COUNTED * _symbols(title)
    counts = Counter(found)
    return " ".join(map(operator.add, counts, map(strengths.__getitem__, counts.values())))


def concepts(query: str) -> list[Concept]:
    """Return what a question asks for."""
    typed = analyzer.words(query[:_LONGEST_QUERY])
    words = [word for word in typed if word.casefold() not in analyzer.STOP_WORDS]
    words = (typed if len(words) <= _MOST_WORDS_BESIDE_STOP_WORDS else words)[:_MOST_WORDS]
    found: dict[str, tuple[float, dict[str, float]]] = {}
    for word in words:
        is_vague = word.casefold() in analyzer.VAGUE_WORDS or word.casefold() in analyzer.STOP_WORDS
        for term in (roots := _roots(word)):
            # Together, the parts of a name weigh about as much as one word.
            weight = _VAGUE_WEIGHT if is_vague else len(roots) ** -0.5
            others = synonyms.of(term) if len(roots) == 1 else ()
            found.setdefault(term, (weight, {term: 1} | dict.fromkeys(others, _SYNONYM_WEIGHT)))
    for first, second in pairwise(typed[: 2 * _MOST_WORDS]):
        if first in words and second in words and analyzer.WORD.fullmatch(first + second):
            for term in (*_roots(first), *_roots(second)):  # `task group` finds `taskgroup`.
                found[term][1].setdefault(analyzer.root(analyzer.fold(first + second)), 1)
    found |= {term: (1, {term: 1}) for term in _symbols(query[:_LONGEST_QUERY])[:_MOST_WORDS]}
    return [Concept(*concept) for concept in found.values()]


def _symbols(text: str) -> list[str]:
    """Return a term for each option or command. It is in hexadecimal, which keeps its signs and its case."""
    return [f"#{symbol.encode().hex()}" for symbol in _SYMBOL.findall(text.replace("[no-]", ""))]


def _roots(word: str) -> tuple[str, ...]:
    return tuple(sorted(analyzer.stems(word, analyzer.root)))


@cache
def _strengths(length: int) -> Mapping[int, str]:
    """Return the suffix for each count of a term, in a passage with this many terms."""
    damping = _K1 * (1 - _B + _B * length / _USUAL_TERMS)
    strengths = {n: f":{max(1, round(STRONGEST * n / (n + damping)))}" for n in range(1, _MOST_COUNTED + 1)}
    return defaultdict(lambda: strengths[_MOST_COUNTED], strengths)
