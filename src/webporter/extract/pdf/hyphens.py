"""Rejoins text that was broken at a line's end."""

import re
from collections import Counter
from collections.abc import Iterable

_UNSPACED_SCRIPT = re.compile(r"[\u3000-\u30ff\u3400-\u9fff\uff00-\uffef]")
_PUNCTUATION = "\"'()[]‘’“”.,;:!?"
_SOFT_HYPHEN = "\xad"


class Vocabulary:
    """The document's own spelling tells the hyphen of "apt-get" from that of "pack-age"."""

    def __init__(self, lines: Iterable[str]) -> None:
        self._counts = Counter(word.strip(_PUNCTUATION) for line in lines for word in line.lower().split())

    def ending(self, line: str, following: str) -> str:
        """`line` as it must end for `following` to be appended."""
        last, first = line.rpartition(" ")[2], following.partition(" ")[0]
        if last.endswith(_SOFT_HYPHEN):
            return line[:-1]
        if is_broken(last):
            return line[:-1] if self._is_one_word(last[:-1], first) else line
        is_unspaced = _UNSPACED_SCRIPT.match(last[-1:]) or _UNSPACED_SCRIPT.match(following)
        is_closed_dash = last.endswith("—") and last != "—"
        return line if is_unspaced or is_closed_dash or _is_one_url(last, first) else line + " "

    def _is_one_word(self, head: str, tail: str) -> bool:
        head, tail = head.lstrip(_PUNCTUATION), tail.rstrip(_PUNCTUATION)
        joined, hyphenated = self._counts[f"{head}{tail}".lower()], self._counts[f"{head}-{tail}".lower()]
        if joined or hyphenated:
            return joined >= hyphenated
        return head.isalpha() and (tail[:1].islower() or (head + tail).isupper())


def _is_one_url(head: str, tail: str) -> bool:
    if head.endswith(("http:", "https:")):
        return tail.startswith("//")
    goes_on = "/" in tail or (tail.isdigit() and head[-2:-1].isdigit())  # A path, or the end of a DOI.
    return "://" in head and head.endswith(("/", ".")) and goes_on and "://" not in tail


def is_broken(line: str) -> bool:
    return line.endswith(("-", "\u2010", _SOFT_HYPHEN)) and line[-2:-1].isalnum()
