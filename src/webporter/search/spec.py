"""What the container should be, and where it runs. Importing these does not load Docker's SDK."""

from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Spec:
    image: str
    port: int
    settings: bytes
    secret: str = field(repr=False)


@dataclass(frozen=True, slots=True)
class Running:
    id: str
    url: str
    inner_urls: tuple[str, ...] = ()  # The same server, at the container's own addresses.
