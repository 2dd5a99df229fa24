"""A few small networks, run side by side and averaged, in which each block hears from its neighbourhoods."""

from typing import NamedTuple

import numpy as np

from webporter.extract.choice.features import Features
from webporter.extract.choice.tokens import Floats
from webporter.extract.choice.tree import running_totals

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
    inputs = ((inputs - network.mean) / network.deviation).clip(-FARTHEST, FARTHEST)
    state = np.maximum(inputs @ network.enter + network.enter_bias, 0)
    members, count, _ = state.shape
    volume, neighbourhoods = volumes(page), _Neighbourhoods(page)
    gain = 1 / (neighbourhoods.sums(volume) + np.float32(SILENCE))
    rounds = zip(network.tell, network.tell_bias, network.hear, network.hear_bias, strict=True)
    for tell, tell_bias, hear, hear_bias in rounds:
        said = (np.tanh(state @ tell + tell_bias) * volume).transpose(1, 0, 2).reshape(count, -1)
        means = (neighbourhoods.sums(said) * gain).reshape(-1, count, members, tell.shape[-1])
        heard = means.transpose(2, 1, 0, 3).reshape(members, count, -1)
        state += np.maximum(np.concatenate([state, heard], 2) @ hear + hear_bias, 0)
    odds = (state @ network.leave + network.leave_bias)[:, :, 0]
    return (1 + np.tanh(odds / 2).mean(0)) / 2


class _Neighbourhoods:
    """Each block's ranges, the blocks with its path, and the page. All are ranges in some order."""

    def __init__(self, page: Features) -> None:
        count = page.tree.count
        self._order = np.append(np.arange(count), np.argsort(page.path, kind="stable"))
        sizes = np.bincount(page.path)
        path_ends = count + np.cumsum(sizes)[page.path]
        self._starts = np.vstack([page.starts, path_ends - sizes[page.path], np.zeros(count, int)])
        self._ends = np.vstack([page.ends, path_ends, np.full(count, count)])

    def sums(self, values: Floats) -> Floats:
        totals = running_totals(values[self._order])
        return totals.take(self._ends, 0) - totals.take(self._starts, 0)
