"""A page as the walk leaves it: blocks of text in order, and the tree of boxes that holds them.

These form no cycles, and a large page has so many that the garbage collector is told to pass them by.
"""

from collections.abc import Mapping
from enum import IntEnum

from msgspec import Struct, field

from webporter.extract.markdown import Nest


class Mark(IntEnum):
    LINK = 0
    STRONG = 1
    EMPHASIS = 2
    CODE = 3
    IMAGE = 4
    CONTROL = 5
    AUTHOR = 6
    STRUCK = 7
    RAISED = 8
    MATH = 9
    FOOTNOTE = 10
    LOWERED = 11


class Span(Struct, frozen=True, gc=False):
    mark: Mark
    target: str = ""


LINE_BREAK = "\u2028"  # A newline in HTML's text is only a space.

# Some text, with the spans around it from the outermost in.
Run = tuple[str, tuple[Span, ...]]


class Kind(IntEnum):
    TEXT = 0
    HEADING = 1
    TERM = 2
    CODE = 3
    MATH = 4
    TABLE = 5


class Box(Struct, gc=False):
    """An element that holds `blocks[first:end]`."""

    tag: str | None
    attributes: Mapping[str, str | None]
    parent: int
    first: int
    end: int = 0


class Cell(Struct, gc=False):
    blocks: list["Block"]
    width: int
    height: int


class Table(Struct):
    rows: list[list[Cell]]
    header_rows: int


class Block(Struct, gc=False):
    """`text` is plain and on one line, except that of code, which is exact."""

    kind: Kind
    text: str
    runs: list[Run]
    box: int
    nests: tuple[Nest, ...]
    anchors: list[str]
    names: str  # Of its inline elements.
    images: int  # Since the block before.
    fields: int  # Of forms, likewise.
    menus: int  # That the walk skipped, likewise.
    level: int = 0
    language: str = ""
    table: Table | None = None
    defined_until: int = 0  # For a term: the block after its definition.


class Layout(Struct):
    """A box comes after its parent, and the first is the body."""

    blocks: list[Block] = field(default_factory=list)
    boxes: list[Box] = field(default_factory=list)
