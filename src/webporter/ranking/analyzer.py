"""Splits text into words and reduces them to stems, so that every kind of search matches the same words.

The stems are those of SQLite's `porter` tokenizer, with which the history is indexed.
"""

import re
import threading
import unicodedata
from collections.abc import Callable

import Stemmer

from webporter.text import UNSPACED, character_pairs

# `\w` leaves out combining marks: the accents of decomposed text, and most vowels in Indic scripts.
_MARKS = "".join(mark for mark in map(chr, range(0x300, 0x3100)) if unicodedata.category(mark)[0] == "M")
LETTER = rf"[^\W{UNSPACED}]"
# A word in a script that has spaces. A single letter keeps its sign, as in C++ and C#.
WORD = re.compile(rf"[A-Za-z](?:\+\+|#(?![A-Za-z]))|{LETTER}+(?:[{_MARKS}]+{LETTER}*)*")
_UNSPACED_RUN_OR_WORD = re.compile(rf"((?:[{UNSPACED}](?<=[\w{_MARKS}]))+)|({WORD.pattern})")
_PART_BOUNDARY = re.compile(r"_+|(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_ACCENT = re.compile(r"[\u0300-\u036f\u0591-\u05bd\u064b-\u065f]")  # With Hebrew and Arabic vowel points.
_ACCENTED_LATIN = re.compile(r"[\u00c0-\u024f\u1e00-\u1eff]")
_LONGEST_WORD = 100
_STEMMED_LENGTHS = range(3, 65)  # SQLite leaves shorter and longer words as they are.
# SQLite also shortens these endings, which Snowball keeps: `trekk(ing)`, `possibli` and `technologi`.
_DOUBLED_CONSONANT = re.compile(r"([chjkqvwx])\1(?=(?:ed|ing)s?$)")
_BLI_OR_LOGI = re.compile(r"[aeiouy][^aeiou].*(?:bli|logi)$")
# Porter's rules keep the forms of these short words apart: `add` and `ad(ded)`, `try` and `tri(es)`.
_SHORT_DOUBLED = re.compile(r"([aeiou]([b-df-hj-np-tv-z])\2)(?:ed|ing)s?")
_SHORT_WITH_Y = re.compile(r"([b-df-hj-np-tv-xz]{1,3})(?:y|ie|ies|ied|ying)")

_STOP_WORDS = """
    a about after an and are as at be before by can do does for from has have how i if in into is it its
    me my of on or should that the their there this to use used using vs was we
    what when where which who why will with you
"""
STOP_WORDS = frozenset(_STOP_WORDS.split())
# Questions are full of these words. Reference pages seldom have them, so rarity alone would overrate them.
_VAGUE_WORDS = """
    again all already also another any anything back because been being both but come could did didn doesn don
    each else even ever every everything few get give go had here instead isn just keep know let like lot lots
    made make many might more most much must need no nobody not nothing once one only other our out own really
    same see so some someone something still such t take than them then these they thing things those too
    up very want way were whether while without won would your
"""
VAGUE_WORDS = frozenset(_VAGUE_WORDS.split())


class _PerThread(threading.local):
    """Holds a stemmer for each thread, because a stemmer is not thread-safe."""

    def __init__(self) -> None:
        self.stemmer = Stemmer.Stemmer("porter", 0)  # 0 turns its cache off.


_per_thread = _PerThread()


def words(text: str) -> list[str]:
    """Return the words as written. In a script without spaces, each pair of characters counts as a word."""
    found: list[str] = []
    for run, word in _UNSPACED_RUN_OR_WORD.findall(text):
        found += character_pairs(unicodedata.normalize("NFC", run)) if run else [word]
    return found


def without_stop_words(words: list[str]) -> list[str]:
    """Return the words that are not stop words, or all of them if there are no others."""
    return [word for word in words if word.casefold() not in STOP_WORDS] or words


def fold(text: str) -> str:
    """Return the text without case, accents and variant forms such as ligatures and subscripts."""
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", text).casefold()))


def fold_keeping_offsets(text: str) -> str:
    """Return the text in lower case and without accents on Latin letters. No character moves."""
    return _ACCENTED_LATIN.sub(lambda letter: unicodedata.normalize("NFD", letter[0])[0], text).lower()


def parts(word: str) -> list[str]:
    """Return the folded parts of a name: `max` and `size`, for `max_size` and for `maxSize`."""
    return [fold(part) for part in _PART_BOUNDARY.split(word[:_LONGEST_WORD]) if part]


def stem(word: str) -> str:
    """Return the stem of a folded word: `retri`, for `retry`, `retries`, `retried` and `retrying`."""
    if len(word) not in _STEMMED_LENGTHS:
        return word
    stemmed: str = _per_thread.stemmer.stemWord(word)
    if stemmed.endswith("i") and not word.endswith("e") and _BLI_OR_LOGI.search(stemmed):
        return stem(stemmed[:-1] + "e") if stemmed.endswith("bli") else stemmed[:-1]
    return stemmed[:-1] if _DOUBLED_CONSONANT.match(word, len(stemmed) - 2) else stemmed


def root(word: str) -> str:
    """Return a folded word's stem, corrected so that `added` meets `add`, and `tries` meets `try`.

    The history's index does not make these corrections, so whatever must agree with it uses `stem`.
    """
    if short := _SHORT_DOUBLED.fullmatch(word):
        return short[1]
    if len(word) > 2 and (short := _SHORT_WITH_Y.fullmatch(word)):
        return f"{short[1]}ie"
    return stem(word)


def stems(word: str, reduce: Callable[[str], str] = stem) -> set[str]:
    """Return the stem of each part of a word, and of the parts joined, so that `timeout` finds `TimeOut`."""
    if word.isalpha() and word.islower():  # A shortcut for most words, which have only one part.
        return {reduce(fold(word[:_LONGEST_WORD]))}
    split = parts(word)
    return {reduce(part) for part in {*split, "".join(split)} if part}


def stem_prefix(stem: str) -> str:
    """Return what the words with this stem begin with. Stemming may have changed the last letter."""
    return stem[:-1] if len(stem) > 2 else stem
