"""What was lately read from the file, kept in memory until the file changes under it."""

from collections import OrderedDict
from collections.abc import Hashable, Iterable
from typing import Generic, TypeVar

T = TypeVar("T")

MOST_BYTES = 8 << 20


class Recent(Generic[T]):
    """The least recently used go first. `clock` moves with every change of the file."""

    def __init__(self, most_bytes: int = MOST_BYTES) -> None:
        self._entries: OrderedDict[Hashable, tuple[T, int]] = OrderedDict()
        self._room = self._most_bytes = most_bytes
        self.clock = 0

    def get(self, key: Hashable) -> T | None:
        if (entry := self._entries.get(key)) is None:
            return None
        self._entries.move_to_end(key)
        return entry[0]

    def put(self, key: Hashable, value: T, size: int, *, as_of: int = 0) -> None:
        """`as_of` is the clock from before the value was looked up, which a change may have overtaken."""
        if as_of != self.clock or size > self._most_bytes:
            return
        self._remove(key)
        self._entries[key] = value, size
        self._room -= size
        while self._room < 0:
            self._remove(next(iter(self._entries)))

    def drop(self, keys: Iterable[Hashable] | None) -> None:
        """None drops all."""
        self.clock += 1
        for key in list(self._entries) if keys is None else keys:
            self._remove(key)

    def _remove(self, key: Hashable) -> None:
        if entry := self._entries.pop(key, None):
            self._room += entry[1]
