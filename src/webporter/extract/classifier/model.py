"""The trained model: the lexicon, and a neural network that gives each block's probability of being content.

The network is an ensemble of a few small members, whose results are averaged. In each round of message
passing, every block sends a message, and updates its state from the mean message of each neighbourhood.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from webporter.extract.classifier.arrays import Floats
from webporter.extract.classifier.features import Features
from webporter.extract.classifier.lexicon import Lexicon, LexiconScores, WeightTable, score

MODEL_FILE = Path(__file__).with_name("model.npz")  # Only arrays of numbers. NOTICE names the training data.
MAX_DEVIATIONS = 6  # An input is clipped at this many standard deviations.
SMOOTHING = 0.3  # Added to a neighbourhood's total weight, so that the mean of an empty one is zero.
_BATCH_BLOCKS = 512  # Blocks updated at once. Their messages are large, and should stay in the CPU's cache.


class Network(NamedTuple):
    """The weights. A layer has a matrix for each member, and `message` and `update` also for each round."""

    mean: Floats
    deviation: Floats
    input: Floats
    input_bias: Floats
    message: Floats
    message_bias: Floats
    update: Floats
    update_bias: Floats
    output: Floats
    output_bias: Floats


class Model(NamedTuple):
    """All that training produces."""

    lexicon: Lexicon
    network: Network

    def predict(self, features: Features) -> tuple[Floats, LexiconScores]:
        """Return the probability that each block is content, and the lexicon's scores."""
        scores = score(features, self.lexicon)
        return _run_network(self.network, features, network_inputs(features, scores)), scores

    def save(self, file: Path) -> None:
        tables, steps = zip(*(table.quantized() for table in self.lexicon), strict=True)
        np.savez_compressed(file, np.array(steps, np.float32), *(table.T for table in tables), *self.network)

    @classmethod
    def load(cls, file: Path) -> "Model":
        with np.load(file, allow_pickle=False) as archive:
            steps, *arrays = archive.values()
        tables = [np.ascontiguousarray(table.T) for table in arrays[: len(steps)]]
        return cls(Lexicon(*map(WeightTable, tables, steps)), Network(*arrays[len(steps) :]))


def network_inputs(features: Features, scores: LexiconScores) -> Floats:
    return np.concatenate([features.matrix, scores.by_block]).T


def message_weights(features: Features) -> Floats:
    """Return how much each block's message counts in a mean. A longer block counts for more."""
    return np.sqrt(features.size)[:, None] / np.float32(8)


def _run_network(network: Network, features: Features, inputs: Floats) -> Floats:
    inputs = ((inputs - network.mean) / network.deviation).clip(-MAX_DEVIATIONS, MAX_DEVIATIONS)
    state = _relu_layer(inputs, network.input, network.input_bias)
    members, count, width = state.shape
    weight, neighbourhoods = message_weights(features), _Neighbourhoods(features)
    total_weight = neighbourhoods.sums(neighbourhoods.prefix_sums(weight[None]), slice(None))
    scale = (1 / (total_weight + np.float32(SMOOTHING))).repeat(network.message.shape[-1], 2)
    rounds = zip(network.message, network.message_bias, network.update, network.update_bias, strict=True)
    for message, message_bias, update, update_bias in rounds:
        sent = neighbourhoods.prefix_sums(np.tanh(state @ message + message_bias) * weight)
        for start in range(0, count, _BATCH_BLOCKS):
            batch = slice(start, start + _BATCH_BLOCKS)
            received, own = neighbourhoods.sums(sent, batch), state[:, batch]
            received *= scale[:, batch]
            own += _relu_layer(received, update[:, width:], own @ update[:, :width] + update_bias)
    logits = (state @ network.output + network.output_bias)[:, :, 0]
    return (1 + np.tanh(logits / 2).sum(0) / members) / 2  # The mean of the members' sigmoids.


def _relu_layer(values: Floats, weights: Floats, bias: Floats) -> Floats:
    sums = values @ weights
    sums += bias
    return np.maximum(sums, 0, out=sums)


class _Neighbourhoods:
    """Sums values over each block's neighbourhoods: its ranges, the blocks with its path, and the whole page.

    The blocks are listed twice, in page order and then by path, so that every neighbourhood is a range.
    """

    def __init__(self, features: Features) -> None:
        tree, path, sizes = features.tree, features.path, np.bincount(features.path)
        self._order = np.concatenate([tree.indexes, path.argsort(kind="stable")])
        path_ends = tree.block_count + sizes.cumsum()[path]
        zeros = tree.indexes * 0
        self._starts = np.concatenate([features.starts, [path_ends - sizes[path], zeros]]).T
        self._ends = np.concatenate([features.ends, [path_ends, zeros + tree.block_count]]).T

    def prefix_sums(self, values: Floats) -> Floats:
        """Return the input for `sums`, from values by member, block and channel."""
        sums = np.zeros((len(values), len(self._order) + 1, values.shape[2]), np.float32)
        np.add.accumulate(values.take(self._order, 1), 1, out=sums[:, 1:])
        return sums

    def sums(self, prefix_sums: Floats, blocks: slice) -> Floats:
        """Return sums by member and block. The last axis has the channels of each neighbourhood in turn."""
        sums = prefix_sums.take(self._ends[blocks], 1)
        sums -= prefix_sums.take(self._starts[blocks], 1)
        return sums.reshape(*sums.shape[:2], -1)
