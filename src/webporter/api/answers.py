"""Turns the daemon's answers into types: those of `results`, and these."""

from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from webporter.errors import Unavailable

T = TypeVar("T")


class Lease(Struct, frozen=True):
    id: str


class HeldLease(Struct, frozen=True):
    holder: str
    kind: str
    age: float


class Status(Struct, frozen=True):
    pid: int
    version: str
    uptime: int
    runtime_dir: str
    backend: str
    searxng_running: bool
    url: str | None
    docker_available: bool | None
    leases: list[HeldLease]
    queue: dict[str, int]
    cache: dict[str, Any]
    counters: dict[str, int]


def typed(answer: object, shape: type[T]) -> T:
    """Fields that only a newer daemon knows are left out."""
    try:
        return msgspec.convert(answer, shape)
    except msgspec.ValidationError as error:
        raise Unavailable(
            f"the daemon's answer does not fit this client ({error}); if their versions differ, run "
            "`webporter shutdown`, and the next call starts a new one"
        ) from error
