"""Progress messages, from one piece of work to everyone who waits for it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

Progress = Callable[[str], None]


def unheard(message: str) -> None:
    """The progress of work that nobody watches."""


class Audience:
    def __init__(self) -> None:
        self._listeners: list[Progress] = []
        self._latest: str | None = None

    def __len__(self) -> int:
        return len(self._listeners)

    def tell(self, message: str) -> None:
        self._latest = message
        for listener in self._listeners:
            listener(message)

    @contextmanager
    def joined(self, listener: Progress) -> Iterator[None]:
        """A latecomer first hears where the work stands."""
        if self._latest:
            listener(self._latest)
        self._listeners.append(listener)
        try:
            yield
        finally:
            self._listeners.remove(listener)
