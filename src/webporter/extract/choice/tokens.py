"""Splits many texts into words at once, and gives each word a bucket in the model's tables."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

BUCKET_BITS = 16
BUCKETS = 1 << BUCKET_BITS

# These tell the reader what an array holds. numpy's own types lose track of that in most arithmetic.
Floats = NDArray[Any]
Indexes = NDArray[Any]
Flags = NDArray[Any]

_BYTES = np.arange(256)
_IS_LETTER = ((ord("a") <= _BYTES) & (ord("z") >= _BYTES)) | (_BYTES >= 0x80)
_MASKS = np.array([(1 << 8 * length) - 1 for length in range(9)], np.uint64)
_MIXER = np.uint64(0x9E3779B97F4A7C15)


class Tokens(NamedTuple):
    """For each word, its bucket, its length, and the number of the text that it is in. Those never fall."""

    buckets: Indexes
    lengths: Indexes
    owners: Indexes


class Joined:
    """Texts as one array of UTF-8 bytes, in which a CJK character weighs about half an English word."""

    def __init__(self, texts: Sequence[str]) -> None:
        self._encoded = "\0".join([*texts, " " * 8]).encode(errors="replace")
        self.bytes = np.frombuffer(self._encoded, np.uint8)
        self.ends = np.flatnonzero(self.bytes == 0)

    def words(self, as_names: bool = False) -> Tokens:
        """A word is known by its first eight bytes, which also does for a stemmer.

        Names are also split where their case changes, and each is followed by its pair with the next.
        """
        lowered = self._encoded.lower()
        is_letter = _IS_LETTER.take(np.frombuffer(lowered, np.uint8))
        edges = np.flatnonzero(np.diff(is_letter, prepend=False))
        if as_names:
            is_hump = (self.bytes[:-1] - ord("a") < 26) & (self.bytes[1:] - ord("A") < 26)
            edges = np.sort(np.append(edges, np.flatnonzero(is_hump).repeat(2) + 1), kind="stable")
        starts, ends = edges[::2], edges[1::2]
        lengths = np.minimum(ends - starts, 8)
        eights: NDArray[np.uint64] = np.ndarray(len(lowered) - 7, "<u8", lowered, strides=(1,))
        hashes = (eights[starts] & _MASKS[lengths]) * _MIXER
        owners = np.repeat(np.arange(len(self.ends)), np.diff(np.searchsorted(starts, self.ends), prepend=0))
        if as_names:
            paired = np.flatnonzero((starts[1:] - ends[:-1] <= 2) & (owners[1:] == owners[:-1]))
            order = np.argsort(np.append(np.arange(len(starts)), paired), kind="stable")
            hashes = np.append(hashes, ((hashes[paired] >> np.uint64(7)) ^ hashes[paired + 1]) * _MIXER)[
                order
            ]
            lengths, owners = (np.append(values, values[paired])[order] for values in (lengths, owners))
        return Tokens((hashes >> np.uint64(64 - BUCKET_BITS)).astype(np.intp), lengths, owners)
