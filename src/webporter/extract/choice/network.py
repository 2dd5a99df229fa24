"""A few small networks, run side by side and averaged, in which each block hears from its neighbourhoods."""

from typing import NamedTuple

import numpy as np

from webporter.extract.choice.arrays import Floats
from webporter.extract.choice.features import Features

FARTHEST = 6  # Standard deviations at which an input is cut off.
SILENCE = 0.3  # Added to a neighbourhood's volume, so that an empty one says nothing.


class Network(NamedTuple):
    """A layer has a matrix for each member. `tell` and `hear` have those for each round."""

    mean: Floats
    deviation: Floats
    enter: Floats
    enter_bias: Floats
    tell: Floats
    tell_bias: Floats
    hear: Floats
    hear_bias: Floats
    leave: Floats
    leave_bias: Floats


def volumes(page: Features) -> Floats:
    """How loudly each block speaks."""
    return np.sqrt(page.size)[:, None] / np.float32(8)


def chances(page: Features, inputs: Floats, network: Network) -> Floats:
    """For each block, the probability that it is content."""
    inputs = np.minimum(np.maximum((inputs - network.mean) / network.deviation, -FARTHEST), FARTHEST)
    state = _layer(inputs, network.enter, network.enter_bias)
    members, count, width = state.shape
    volume, neighbourhoods = volumes(page), _Neighbourhoods(page)
    gain = 1 / (neighbourhoods.sums(volume[None]).reshape(count, -1) + np.float32(SILENCE))
    gain = gain.repeat(network.tell.shape[-1], 1)
    rounds = zip(network.tell, network.tell_bias, network.hear, network.hear_bias, strict=True)
    for tell, tell_bias, hear, hear_bias in rounds:
        heard = neighbourhoods.sums(np.tanh(state @ tell + tell_bias) * volume).reshape(members, count, -1)
        heard *= gain
        state += _layer(heard, hear[:, width:], state @ hear[:, :width] + hear_bias)
    odds = (state @ network.leave + network.leave_bias)[:, :, 0]
    return (1 + np.tanh(odds / 2).sum(0) / members) / 2


def _layer(values: Floats, weights: Floats, bias: Floats) -> Floats:
    sums = values @ weights
    sums += bias
    return np.maximum(sums, 0, out=sums)


class _Neighbourhoods:
    """Each block's ranges, the blocks with its path, and the page. All are ranges in some order."""

    def __init__(self, page: Features) -> None:
        tree, sizes = page.tree, np.bincount(page.path)
        self._order = np.concatenate([tree.places, page.path.argsort(kind="stable")])
        path_ends = tree.count + sizes.cumsum()[page.path]
        nowhere = tree.places * 0
        self._starts = np.concatenate([page.starts, [path_ends - sizes[page.path], nowhere]]).T.ravel()
        self._ends = np.concatenate([page.ends, [path_ends, nowhere + tree.count]]).T.ravel()

    def sums(self, values: Floats) -> Floats:
        """From member, block and channel to member, each block's neighbourhoods in turn, and channel."""
        totals = np.zeros((len(values), len(self._order) + 1, values.shape[2]), np.float32)
        np.add.accumulate(values.take(self._order, 1), 1, out=totals[:, 1:])
        sums = totals.take(self._ends, 1)
        sums -= totals.take(self._starts, 1)
        return sums
