"""What extraction takes and gives."""

from typing import Literal

from msgspec import Struct

# Raise this with any change to the output, so that stored pages are extracted again.
REVISION = 8

Mode = Literal["balanced", "precision", "recall", "full"]


class Source(Struct, frozen=True):
    url: str
    content_type: str
    body: bytes


class Options(Struct, frozen=True):
    links: bool = False
    tables: bool = True
    mode: Mode = "balanced"

    @property
    def key(self) -> str:
        """Equal for options that give the same document."""
        return f"{REVISION} links={self.links:d} tables={self.tables:d} {self.mode}"


class Section(Struct, frozen=True, array_like=True):
    """A heading with all that is under it, or a term with its definition: `content[start:end]`."""

    title: str
    level: int
    start: int
    end: int
    anchors: tuple[str, ...] = ()

    @property
    def is_heading(self) -> bool:
        return self.level != TERM_LEVEL


TERM_LEVEL = 0


class Document(Struct, frozen=True, omit_defaults=True):
    """`sections` are in order of their starts. `warnings` holds a kind and a message for each."""

    engine: str
    title: str
    content: str
    sections: tuple[Section, ...] = ()
    author: str | None = None
    published: str | None = None
    language: str | None = None
    pages: int | None = None
    warnings: tuple[tuple[str, str], ...] = ()


class Lead(Struct, frozen=True):
    """A page's pointer to a better source: where it has moved, or its own text as Markdown."""

    kind: Literal["refresh", "alternate"]
    reference: str
