"""A bounded set of URLs or names."""

from collections.abc import Iterable, Iterator
from hashlib import blake2b

MOST_MARKS = 10_000


class Marks:
    """It holds digests, so a long URL costs no more than a short one, and none is written to disk.

    When it is full, the one that was added longest ago goes.
    """

    def __init__(self, digests: Iterable[bytes] = ()) -> None:
        self._digests = dict.fromkeys(digests)

    def __len__(self) -> int:
        return len(self._digests)

    def __iter__(self) -> Iterator[bytes]:
        return iter(self._digests)

    def __contains__(self, text: str) -> bool:
        return _digest(text) in self._digests

    def add(self, texts: Iterable[str]) -> bool:
        """Whether any was new."""
        has_grown = False
        for digest in map(_digest, texts):
            has_grown |= digest not in self._digests
            self._digests.pop(digest, None)
            self._digests[digest] = None
            if len(self._digests) > MOST_MARKS:
                del self._digests[next(iter(self._digests))]
        return has_grown


def _digest(text: str) -> bytes:
    return blake2b(text.encode(), digest_size=16).digest()
