"""What was lately read from the file, kept in memory until the file changes under it."""

from collections import OrderedDict
from collections.abc import Iterable
from typing import Generic, TypeVar

T = TypeVar("T")

MOST_BYTES = 8 << 20


class Recent(Generic[T]):
    """One value for each URL. `clock` moves with every change of the file."""

    def __init__(self, most_bytes: int = MOST_BYTES) -> None:
        self._entries: OrderedDict[str, tuple[T, int]] = OrderedDict()
        self._room = self._most_bytes = most_bytes
        self.clock = 0

    def get(self, url: str) -> T | None:
        if (entry := self._entries.get(url)) is None:
            return None
        self._entries.move_to_end(url)
        return entry[0]

    def put(self, url: str, value: T, size: int, *, as_of: int) -> None:
        """`as_of` is the clock from before the value was looked up, which a change may have overtaken."""
        if as_of != self.clock or size > self._most_bytes:
            return
        self._remove(url)
        self._entries[url] = value, size
        self._room -= size
        while self._room < 0:
            self._remove(next(iter(self._entries)))

    def drop(self, urls: Iterable[str] | None) -> None:
        """None drops all."""
        self.clock += 1
        for url in list(self._entries) if urls is None else urls:
            self._remove(url)

    def _remove(self, url: str) -> None:
        if entry := self._entries.pop(url, None):
            self._room += entry[1]
