"""A layout's boxes as arrays. A box holds a range of blocks, so a sum over it is a difference of totals."""

import numpy as np

from webporter.extract.choice.tokens import Floats, Indexes
from webporter.extract.html.blocks import Layout


class Tree:
    def __init__(self, layout: Layout) -> None:
        boxes = layout.boxes
        self.box = np.array([block.box for block in layout.blocks])
        self.parent = np.array([box.parent for box in boxes]).clip(0)
        self.first = np.array([box.first for box in boxes])
        self.end = np.array([box.end for box in boxes])
        self.count = len(self.box)

    def within(self, values: Floats) -> Floats:
        """For each box, the sum over its blocks."""
        totals = running_totals(values)
        return totals[self.end] - totals[self.first]

    def inherited(self, values: Floats) -> Floats:
        """For each block, the sum over the boxes that hold it."""
        by_end = np.argsort(self.end, kind="stable")
        places = np.arange(self.count)
        opened = running_totals(values)[np.searchsorted(self.first, places, "right")]
        return opened - running_totals(values[by_end])[np.searchsorted(self.end[by_end], places, "right")]

    def ancestors(self, count: int) -> Indexes:
        """For each block, the boxes around it that each hold more blocks than the last."""
        lengths = self.end - self.first
        wider = self.parent
        while (is_wrapper := (lengths[wider] == lengths) & (wider > 0)).any():
            wider = np.where(is_wrapper, wider[wider], wider)
        chain = [np.where(lengths[self.box] > 1, self.box, wider[self.box])]
        for _ in range(count - 1):
            chain.append(wider[chain[-1]])
        return np.array(chain)


def running_totals(values: Floats) -> Floats:
    """Row n is the sum of the first n rows."""
    totals = np.zeros((len(values) + 1, *values.shape[1:]), np.float32)
    np.cumsum(values, axis=0, out=totals[1:])
    return totals
