"""A page's layout: its blocks of text in reading order, and the tree of boxes that contain them.

A large page has very many of these objects, and they form no cycles, so the garbage collector ignores them.
"""

from collections.abc import Mapping
from enum import IntEnum
from functools import cached_property
from operator import itemgetter

from msgspec import Struct, field

from webporter.extract.markdown import Nest

Attributes = Mapping[str, str | None]

_MIN_PARAGRAPH_LENGTH = 60
LINE_BREAK = "\u2028"  # Stands for <br>, because a newline in HTML text is only a space.


class Mark(IntEnum):
    """A kind of inline formatting or meaning. The trained model depends on these numbers."""

    LINK = 0
    STRONG = 1
    EMPHASIS = 2
    CODE = 3
    IMAGE = 4
    CONTROL = 5  # The text of a button or a form label.
    AUTHOR = 6
    STRIKETHROUGH = 7
    SUPERSCRIPT = 8
    MATH = 9
    FOOTNOTE = 10
    SUBSCRIPT = 11


class Span(Struct, frozen=True, gc=False):
    """A mark that applies to some text. `target` is the reference of a link or an image."""

    mark: Mark
    target: str = ""


Run = tuple[str, tuple[Span, ...]]  # A piece of text and the spans around it, outermost first.
run_text, run_spans = itemgetter(0), itemgetter(1)


class Kind(IntEnum):
    """A kind of block. TEXT is the only one that is false."""

    TEXT = 0
    HEADING = 1
    TERM = 2  # What a definition defines: a <dt>, or a signature in an API reference.
    CODE = 3
    MATH = 4
    TABLE = 5


class Box(Struct, gc=False):
    """An element that contains `blocks[first:end]`. `parent` is the index of its parent box, or -1."""

    tag: str | None
    attributes: Attributes
    parent: int
    first: int
    end: int


class Cell(Struct, gc=False):
    """A table cell that spans `width` columns and `height` rows."""

    blocks: list["Block"]
    width: int
    height: int


class Table(Struct):
    """A data table, whose first `header_rows` rows are its header."""

    rows: list[list[Cell]]
    header_rows: int


class Block(Struct, gc=False):
    """A paragraph, heading, term, code block, formula or table: the unit that is kept or dropped."""

    kind: Kind
    text: str  # Plain and on one line, except that code is exact.
    runs: list[Run]
    box: int  # The index of the innermost box around it.
    nests: tuple[Nest, ...]  # The list items, quotations and footnotes around it.
    anchors: list[str]  # The ids that lead to it.
    inline_classes: str  # The classes of its inline elements.
    images: int  # This count and the next two start at the end of the previous block.
    form_fields: int
    skipped_menus: int
    level: int = 0  # Of a heading.
    language: str = ""  # Of code.
    table: Table | None = None
    definition_end: int = 0  # Of a term: the index of the block after its definition.
    belongs_with: range | None = None  # Of a label or a badge: it is kept if any of these blocks is.


class Layout(Struct, dict=True):
    """All blocks and boxes of a page. The first box is the body, and every box comes after its parent."""

    blocks: list[Block] = field(default_factory=list)
    boxes: list[Box] = field(default_factory=list)
    markup_words: str = ""  # The elements' classes, custom tags and microdata types, with spaces between.

    @cached_property
    def prose_length(self) -> int:
        """The total length of the blocks that are as long as a paragraph and do not start with a link."""
        long = [block for block in self.blocks if len(block.text) > _MIN_PARAGRAPH_LENGTH]
        return sum([len(block.text) for block in long if not _starts_with_link(block)])


def _starts_with_link(block: Block) -> bool:
    spans = block.runs[0][1] if block.runs else ()
    return bool(spans) and any(span.mark is Mark.LINK for span in spans)


class LayoutBuilder:
    """Collects text into a layout. `spans`, `nests`, `kind` and `level` apply to the text added next."""

    def __init__(self) -> None:
        self.layout = Layout()
        self.spans: tuple[Span, ...] = ()
        self.nests: tuple[Nest, ...] = ()
        self.kind = Kind.TEXT
        self.level = 0
        self.runs: list[Run] = []  # Of the block in progress, like the attributes below.
        self.inline_classes: list[str] = []
        self.images = self.form_fields = self.skipped_menus = 0
        self._anchors: list[tuple[str, int]] = []  # Each with the number of runs before it.
        self._box = -1
        self._blocks, self._boxes = self.layout.blocks, self.layout.boxes

    def add_text(self, text: str) -> None:
        if self.runs or text.strip():
            self.runs.append((text, self.spans))

    def add_span(self, text: str, span: Span) -> None:
        """Add text that contains no further spans: inline code, a formula or an image's description."""
        if self.runs or text.strip():
            self.runs.append((text, (*self.spans, span)))

    def add_anchor(self, anchor: str) -> None:
        self._anchors.append((anchor, len(self.runs)))

    def end_block(self) -> None:
        """Turn the runs collected so far, if there are any, into a block."""
        if runs := self.runs:
            text = (runs[0][0] if len(runs) == 1 else "".join(map(run_text, runs))).strip()
            if "  " in text or not text.isprintable():
                text = " ".join(text.split())
            self.add_block(self.kind, text, runs, self.level)
            self.runs = []

    def add_block(self, kind: Kind, text: str, runs: list[Run], level: int = 0) -> Block:
        anchors = self._take_anchors(kind, runs) if self._anchors else []
        block = Block(
            kind, text, runs, self._box, self.nests, anchors, " ".join(self.inline_classes),
            self.images, self.form_fields, self.skipped_menus, level,
        )  # fmt: skip
        self._blocks.append(block)
        self.inline_classes.clear()
        self.images = self.form_fields = self.skipped_menus = 0
        return block

    def add_boxed(self, tag: str | None, attrs: Attributes, kind: Kind, text: str, runs: list[Run]) -> Block:
        """Add an element that consists of exactly one block."""
        self.end_block()
        self.open_box(tag, attrs)
        block = self.add_block(kind, text, runs)
        self.close_box()
        return block

    def open_box(self, tag: str | None, attrs: Attributes) -> None:
        boxes = self._boxes
        parent, self._box = self._box, len(boxes)
        boxes.append(Box(tag, attrs, parent, len(self._blocks), 0))
        self.inline_classes.clear()

    def is_box_empty(self) -> bool:
        """Return whether the innermost open box has no block yet."""
        return self._boxes[self._box].first == len(self._blocks)

    def close_box(self) -> None:
        """Close the innermost open box. An empty one is discarded, unless it is the body."""
        box = self._boxes[self._box]
        box.end = len(self._blocks)
        if box.first == box.end and self._box:
            del self._boxes[self._box :]
        self._box = box.parent

    def pop_blocks(self, first: int) -> list[Block]:
        """Remove and return the blocks from index `first` on, and discard the boxes opened for them."""
        while len(self._boxes) - 1 > self._box and self._boxes[-1].first >= first:
            self._boxes.pop()
        popped = self._blocks[first:]
        del self._blocks[first:]
        return popped

    def _take_anchors(self, kind: Kind, runs: list[Run]) -> list[str]:
        """Return a new block's anchors. Those at the end of a paragraph are left for the heading after it."""
        if self._anchors[-1][1] == 0 or kind is not Kind.TEXT:
            taken, self._anchors = [anchor for anchor, _ in self._anchors], []
            return taken
        limit = len(runs)
        while not runs[limit - 1][0].strip():
            limit -= 1
        taken = [anchor for anchor, position in self._anchors if position < limit]
        self._anchors = [(anchor, 0) for anchor, position in self._anchors if position >= limit]
        return taken
