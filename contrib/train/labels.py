"""How much of each block is in a page's reference text."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

_GRAM = 4


def words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


def overlap(text: str, reference: str) -> tuple[float, float, float]:
    """WCXB's measure: F1, precision and recall over two bags of words."""
    ours, theirs = Counter(words(text)), Counter(words(reference))
    if not (ours and theirs):
        return (float(ours == theirs),) * 3
    common = (ours & theirs).total()
    return 2 * common / (ours.total() + theirs.total()), common / ours.total(), common / theirs.total()


def shares(blocks: Sequence[list[str]], wanted: list[str]) -> np.ndarray:
    """A word of the reference is claimed once: first by the blocks whose surroundings match best."""
    places = defaultdict(list)
    for length in range(1, _GRAM + 1):
        for start in range(len(wanted) - length + 1):
            places[tuple(wanted[start : start + length])].append(start)
    lengths = np.array([len(block) for block in blocks])

    unclaimed = [
        _claim(block, places, bytearray(len(wanted))) if len(block) >= _GRAM else 0 for block in blocks
    ]
    support = _support(np.array(unclaimed), lengths)
    claimed, matched = bytearray(len(wanted)), np.zeros(len(blocks))
    for number in np.lexsort((-support, lengths < _GRAM)):
        if lengths[number] >= _GRAM or support[number] > 0.02:
            matched[number] = _claim(blocks[number], places, claimed)

    # The reference rewords some blocks, and runs short ones together.
    left = Counter(word for word, is_claimed in zip(wanted, claimed, strict=True) if not is_claimed)
    for number in np.argsort(-support):
        if matched[number] < lengths[number]:
            found = Counter(blocks[number]) & left
            if matched[number] + found.total() >= 0.7 * lengths[number]:
                matched[number] += found.total()
                left -= found
    return np.minimum(matched / np.maximum(lengths, 1), 1)


def _claim(block: list[str], places: dict[tuple[str, ...], list[int]], claimed: bytearray) -> int:
    length = min(len(block), _GRAM)
    ours, theirs, expected = set(), set(), -1
    for start in range(len(block) - length + 1):
        free = [
            place
            for place in places.get(tuple(block[start : start + length]), ())[:200]
            if not any(claimed[place : place + length])
        ]
        if free:
            place = expected if expected in free else free[0]
            ours.update(range(start, start + length))
            theirs.update(range(place, place + length))
            expected = place + 1
    for place in theirs:
        claimed[place] = 1
    return len(ours)


def _support(matched: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    kernel = 0.75 ** np.abs(np.arange(-12, 13))

    def smooth(values: np.ndarray) -> np.ndarray:
        return np.convolve(values, kernel)[12:-12]

    return smooth(matched) / (smooth(lengths) + 1)
