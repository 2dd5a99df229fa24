"""What extraction takes and gives."""

from dataclasses import dataclass

# Raise this with any change to the output, so that stored pages are extracted again.
REVISION = 1


@dataclass(frozen=True, slots=True)
class Source:
    url: str
    content_type: str
    body: bytes


@dataclass(frozen=True, slots=True)
class Options:
    links: bool = False
    tables: bool = True

    @property
    def key(self) -> str:
        """Equal for options that give the same document."""
        return f"{REVISION} links={self.links:d} tables={self.tables:d}"


@dataclass(frozen=True, slots=True)
class Document:
    engine: str
    title: str
    content: str
