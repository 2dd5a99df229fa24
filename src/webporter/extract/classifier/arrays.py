"""Array helpers, and a layout's tree of boxes as arrays."""

from array import array
from typing import Any

import numpy as np
from numpy.typing import NDArray

from webporter.extract.html.blocks import Layout

# These aliases only document what an array holds, because numpy's types lose that in most arithmetic.
Floats = NDArray[Any]
Indexes = NDArray[Any]
Mask = NDArray[Any]


def to_mask(values: list[bool]) -> Mask:
    """Return the values as an array, several times faster than `np.array` does."""
    return np.frombuffer(bytes(values), bool)


def to_indexes(values: list[int]) -> Indexes:
    """Return values of zero or more as an array, more than twice as fast as `np.array` does."""
    return np.frombuffer(array("Q", values), np.int64)


def true_indexes(mask: Mask) -> list[int]:
    """Return the indexes at which the mask is true."""
    indexes: list[int] = mask.nonzero()[0].tolist()
    return indexes


def between(mask: Mask) -> Mask:
    """Return a mask that is true from the first true value to the last."""
    found = mask.copy()
    if (indexes := mask.nonzero()[0]).size:
        found[indexes[0] : indexes[-1]] = True
    return found


def prefix_sums(values: Floats) -> Floats:
    """Return an array whose element n is the sum of the first n values."""
    sums = np.zeros(len(values) + 1, np.float32)
    sums[1:] = values
    return np.add.accumulate(sums, out=sums)


class BoxTree:
    """A layout's boxes. Each contains a range of blocks, so a sum over one is a difference of prefix sums."""

    def __init__(self, layout: Layout) -> None:
        boxes = layout.boxes
        self.block_count = len(layout.blocks)
        self.indexes = np.arange(self.block_count)
        self.box = to_indexes([block.box for block in layout.blocks])  # By block. The rest are by box.
        self.parent = to_indexes([0] + [box.parent for box in boxes[1:]])  # The body is its own parent.
        self.first = to_indexes([box.first for box in boxes])
        self.end = to_indexes([box.end for box in boxes])

    def sum_inside(self, by_block: Floats) -> Floats:
        """Return, for each box, the sum over the blocks inside it."""
        sums = prefix_sums(by_block)
        return sums[self.end] - sums[self.first]

    def sum_around(self, by_box: Floats) -> Floats:
        """Return, for each block, the sum over the boxes around it."""
        edges = self.block_count + 1
        changes = np.bincount(self.first, by_box, edges) - np.bincount(self.end, by_box, edges)
        return np.add.accumulate(changes[:-1])

    def count_around(self, kind_by_box: Indexes, kinds: int) -> Indexes:
        """Return, by kind and block, how many boxes of that kind are around the block."""
        edges = self.block_count + 1
        row_starts, cells = kind_by_box * edges, kinds * edges
        opened, closed = (np.bincount(row_starts + edge, minlength=cells) for edge in (self.first, self.end))
        return np.add.accumulate(opened - closed).reshape(kinds, edges)[:, :-1]

    def ancestors(self, count: int) -> Indexes:
        """Return, for each block, the `count` nearest boxes around it that each add at least one block."""
        lengths = self.end - self.first
        wider = self.parent[self.widen_until(lengths < lengths[self.parent])]
        chain = [np.where(lengths[self.box] > 1, self.box, wider[self.box])]
        for _ in range(count - 1):
            chain.append(wider[chain[-1]])
        return np.array(chain)

    def widen_until(self, is_wanted: Mask) -> Indexes:
        """Return, for each box, the nearest wanted box around it. That may be itself, or else the body."""
        found = np.where(is_wanted, np.arange(len(is_wanted)), self.parent)
        while (further := found[found]).tobytes() != found.tobytes():  # Each round doubles the distance.
            found = further
        return found
