"""A linear model that scores words and markup names, to guess the type of page and which blocks are content.

A name means different things on different pages: comments are content in a forum, but not under an article.
So each token has one weight for all pages, and a correction for each type of page.
"""

from typing import NamedTuple

import numpy as np

from webporter.extract.classifier.arrays import Floats, Indexes
from webporter.extract.classifier.features import Features
from webporter.extract.classifier.tokens import BUCKETS, Tokens
from webporter.extract.html.blocks import Mark

PAGE_TYPES = ("article", "collection", "documentation", "forum", "listing", "product", "service")
_MAX_LABEL_BYTES = 40  # A shorter block is taken for a label, such as "Add to cart".


class WeightTable(NamedTuple):
    """Log-odds with a row for each bucket, stored as multiples of `step`."""

    multiples: Floats
    step: float = 1

    def rows(self, buckets: Indexes) -> Floats:
        """Return the rows of these buckets, in multiples of `step`."""
        return self.multiples.take(buckets, 0).astype(np.float32)

    def quantized(self) -> "WeightTable":
        """Return the table with one byte for each weight, as the model's file stores it."""
        weights = self.multiples * np.float32(self.step)
        step = np.abs(weights).max() / 127 or 1
        return WeightTable(np.round(weights / step).astype(np.int8), step)


class Lexicon(NamedTuple):
    """The weights. The first four tables have one column for all pages, and then one for each page type."""

    words: WeightTable
    heading_words: WeightTable
    inline_names: WeightTable
    box_names: WeightTable
    page_types: WeightTable


class LexiconScores(NamedTuple):
    """What the lexicon makes of one page."""

    by_block: Floats  # Further features for the network, one in each row.
    by_box: Floats  # The log-odds that a box with these names is content.
    page_types: Floats  # The probability of each.

    def probability_of(self, page_type: str) -> float:
        return float(self.page_types[PAGE_TYPES.index(page_type)])


class TableInput(NamedTuple):
    """What one table is applied to. A text's score is the sum of its tokens' weights, times its `scale`."""

    tokens: Tokens
    scale: Floats
    indexes: Indexes  # For each block or box, the text whose score it gets.


def score(features: Features, lexicon: Lexicon) -> LexiconScores:
    tree = features.tree
    page_types = _page_type_probabilities(features, lexicon)
    blend = np.array([1, *page_types], np.float32)
    by_words, by_heading, by_inline, by_box = (
        _apply(table, blend, each) for each, table in zip(table_inputs(features), lexicon, strict=False)
    )
    by_box *= features.is_partial_box
    in_favour, against = tree.sum_around(np.maximum(by_box, 0)), tree.sum_around(np.minimum(by_box, 0))
    odds = by_words + by_heading + by_inline + in_favour + against + prior(features)
    worst_heading = np.minimum.accumulate(by_heading * (tree.indexes > features.title_block))
    rows = [
        by_words, by_heading, worst_heading, by_inline, in_favour, against, odds, np.tanh(odds / 2),
        by_box[tree.box], by_box[tree.parent[tree.box]], *page_types[:, None].repeat(tree.block_count, 1),
    ]  # fmt: skip
    return LexiconScores(np.array(rows, np.float32), by_box, page_types)


def _apply(table: WeightTable, blend: Floats, table_input: TableInput) -> Floats:
    """Return the score of each block or box. `blend` says how much each of the table's columns counts."""
    tokens, scale, indexes = table_input
    weights = table.rows(tokens.buckets) @ (blend * np.float32(table.step))
    return (np.bincount(tokens.owners, weights, tokens.text_count) * scale)[indexes]


def prior(features: Features) -> Floats:
    """Return each block's log-odds from its size, links and images. The tables learn the remainder."""
    by_size = 0.7 * np.log(np.minimum(features.size, 400) / 80)
    return by_size - 1.5 * features.mark_share[Mark.LINK] - 3 * features.mark_share[Mark.IMAGE]


def table_inputs(features: Features) -> list[TableInput]:
    """Return the input of each of the first four tables. The more tokens a text has, the less each counts."""
    words, scale = features.words, _damping(features.words, 0.7)
    heading_words = words.take(features.is_heading[words.owners].nonzero()[0])
    names = features.inline_names, features.box_names
    return [
        TableInput(words, scale, features.tree.indexes),
        TableInput(heading_words, scale, features.section_start),
        *(TableInput(each.tokens, _damping(each.tokens, 0.5), each.indexes) for each in names),
    ]


def page_buckets(features: Features) -> Indexes:
    """Return the distinct buckets that indicate the page's type: its names, labels and metadata."""
    is_present = np.zeros(BUCKETS, bool)
    is_present[features.box_names.tokens.buckets] = is_present[features.inline_names.tokens.buckets] = True
    # Flipping a bit gives the same word a different bucket in each of these uses.
    is_present[features.words.buckets[(features.size < _MAX_LABEL_BYTES)[features.words.owners]] ^ 1] = True
    is_present[features.metadata_words.buckets ^ 2] = True
    return is_present.nonzero()[0]


def _page_type_probabilities(features: Features, lexicon: Lexicon) -> Floats:
    buckets, table = page_buckets(features), lexicon.page_types
    logits = np.full(len(buckets), table.step * len(buckets) ** -0.5, np.float32) @ table.rows(buckets)
    odds = np.exp(logits - logits.max())
    return odds / odds.sum()


def _damping(tokens: Tokens, power: float) -> Floats:
    return np.maximum(np.bincount(tokens.owners, minlength=tokens.text_count), 1) ** -power
