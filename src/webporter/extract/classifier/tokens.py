"""Splits many texts into tokens at once, and hashes each token to a bucket: a row of the lexicon's tables."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from webporter.extract.classifier.arrays import Indexes

BUCKET_BITS = 16
BUCKETS = 1 << BUCKET_BITS

_LETTERS = bytes(byte if byte >= 0x80 or bytes([byte]).isalpha() else 0 for byte in range(256)).lower()
_CASES = bytes(bytes([byte]).islower() + 2 * bytes([byte]).isupper() for byte in range(256))
_PREFIX_MASKS = np.array([(1 << 8 * length) - 1 for length in range(9)], np.uint64)
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


class Tokens(NamedTuple):
    """The tokens of several texts. `owners` has the index of the text that each token came from."""

    buckets: Indexes
    lengths: Indexes
    owners: Indexes
    text_count: int

    def take(self, indexes: Indexes) -> "Tokens":
        return Tokens(self.buckets[indexes], self.lengths[indexes], self.owners[indexes], self.text_count)


class TextBatch:
    """Texts joined as UTF-8, with a zero byte at each of the `edges` between them.

    Only a word's first eight bytes are hashed, which serves as stemming. Measured in bytes, a CJK character
    counts as about half an English word.
    """

    def __init__(self, texts: Sequence[str]) -> None:
        self.encoded = "\0".join(["", *texts, " " * 8]).encode(errors="replace")
        self.edges = (np.frombuffer(self.encoded, np.uint8) == 0).nonzero()[0]
        self.sizes = self.edges[1:] - self.edges[:-1]
        self._letters = self.encoded.translate(_LETTERS)

    def words(self) -> Tokens:
        starts, ends = self._word_edges().reshape(-1, 2).T
        return self._tokens(*self._hashed(starts, ends))

    def names(self) -> Tokens:
        """Return the tokens of markup names: their words, also split at camelCase, and each adjacent pair."""
        cases = np.frombuffer(self.encoded.translate(_CASES), np.uint8)
        case_changes = ((cases[:-1] == 1) & (cases[1:] == 2)).nonzero()[0] + 1
        edges = np.concatenate([self._word_edges(), case_changes, case_changes])
        edges.sort(kind="stable")
        starts, ends = edges.reshape(-1, 2).T
        hashes, lengths, owners = self._hashed(starts, ends)
        paired = ((starts[1:] - ends[:-1] <= 2) & (owners[1:] == owners[:-1])).nonzero()[0]
        pairs = ((hashes[paired] >> 7) ^ hashes[paired + 1]) * _HASH_MULTIPLIER
        columns = (hashes, pairs), (lengths, lengths[paired]), (owners, owners[paired])
        return self._tokens(*map(np.concatenate, columns))

    def _word_edges(self) -> Indexes:
        is_letter = np.frombuffer(self._letters, np.uint8) != 0
        return (is_letter[1:] != is_letter[:-1]).nonzero()[0] + 1

    def _hashed(self, starts: Indexes, ends: Indexes) -> tuple[Indexes, Indexes, Indexes]:
        lengths = np.minimum(ends - starts, 8)
        prefixes: Indexes = np.ndarray(len(self._letters) - 7, "<u8", self._letters, strides=(1,))
        before = starts.searchsorted(self.edges)
        owners = np.arange(len(before) - 1).repeat(before[1:] - before[:-1])
        return (prefixes[starts] & _PREFIX_MASKS[lengths]) * _HASH_MULTIPLIER, lengths, owners

    def _tokens(self, hashes: Indexes, lengths: Indexes, owners: Indexes) -> Tokens:
        return Tokens((hashes >> (64 - BUCKET_BITS)).view(np.int64), lengths, owners, len(self.edges) - 1)
