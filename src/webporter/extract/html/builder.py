"""Gathers what the walk meets into blocks and boxes."""

from webporter.extract.html.blocks import Block, Box, Kind, Layout, Run, Span
from webporter.extract.html.visibility import Attributes
from webporter.extract.markdown import Nest


class Builder:
    """The walk sets `spans`, `nests`, `kind` and `level`, which apply to the text that it adds next."""

    def __init__(self) -> None:
        self.layout = Layout()
        self.spans: tuple[Span, ...] = ()
        self.nests: tuple[Nest, ...] = ()
        self.kind = Kind.TEXT
        self.level = 0
        self.runs: list[Run] = []
        self.names: list[str] = []
        self.images = 0
        self.fields = 0
        self.menus = 0
        self._anchors: list[tuple[str, int]] = []  # Each with the number of runs before it.
        self._box = -1
        self._blocks, self._boxes = self.layout.blocks, self.layout.boxes

    def add_text(self, text: str) -> None:
        if self.runs or text.strip():
            self.runs.append((text, self.spans))

    def add_atom(self, text: str, span: Span) -> None:
        """Code, a formula or an image: text that holds no further spans."""
        if self.runs or text.strip():
            self.runs.append((text, (*self.spans, span)))

    def add_anchor(self, anchor: str) -> None:
        self._anchors.append((anchor, len(self.runs)))

    def end_block(self) -> None:
        if runs := self.runs:
            text = (runs[0][0] if len(runs) == 1 else "".join([text for text, _ in runs])).strip()
            if "  " in text or not text.isprintable():
                text = " ".join(text.split())
            self.add_block(self.kind, text, runs).level = self.level
            self.runs = []

    def add_block(self, kind: Kind, text: str, runs: list[Run]) -> Block:
        anchors = self._take_anchors(kind, runs) if self._anchors else []
        names = " ".join(self.names)
        block = Block(
            kind, text, runs, self._box, self.nests, anchors, names, self.images, self.fields, self.menus
        )
        self._blocks.append(block)
        self.names, self.images, self.fields, self.menus = [], 0, 0, 0
        return block

    def add_boxed(
        self, tag: str | None, attributes: Attributes, kind: Kind, text: str, runs: list[Run]
    ) -> Block:
        """A block that is the whole of its element."""
        self.end_block()
        self.open_box(tag, attributes)
        block = self.add_block(kind, text, runs)
        self.close_box()
        return block

    def open_box(self, tag: str | None, attributes: Attributes) -> None:
        parent, self._box = self._box, len(self._boxes)
        self._boxes.append(Box(tag, attributes, parent, len(self._blocks)))
        self.names.clear()

    def close_box(self) -> None:
        box = self._boxes[self._box]
        box.end = len(self._blocks)
        if box.first == box.end and self._box:
            del self._boxes[self._box :]
        self._box = box.parent

    def take_since(self, block_count: int) -> list[Block]:
        """Remove the newest blocks, with the boxes that were opened for them."""
        blocks, boxes = self._blocks, self._boxes
        while len(boxes) - 1 > self._box and boxes[-1].first >= block_count:
            boxes.pop()
        taken = blocks[block_count:]
        del blocks[block_count:]
        return taken

    def _take_anchors(self, kind: Kind, runs: list[Run]) -> list[str]:
        """An anchor that trails a paragraph is there for the heading after it."""
        if self._anchors[-1][1] == 0 or kind is not Kind.TEXT:
            taken, self._anchors = [anchor for anchor, _ in self._anchors], []
            return taken
        limit = len(runs)
        while not runs[limit - 1][0].strip():
            limit -= 1
        taken = [anchor for anchor, place in self._anchors if place < limit]
        self._anchors = [(anchor, 0) for anchor, place in self._anchors if place >= limit]
        return taken
