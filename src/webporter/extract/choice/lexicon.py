"""What words and names say on their own: of the kind of page, and of a block's being content.

A name means different things on different pages: comments are a thread's content, and not an article's. So
each token has a weight for all pages, and a correction for each kind.
"""

from typing import NamedTuple

import numpy as np

from webporter.extract.choice.features import Features
from webporter.extract.choice.tokens import BUCKETS, Floats, Indexes, Tokens
from webporter.extract.html.blocks import Mark

KINDS = ("article", "collection", "documentation", "forum", "listing", "product", "service")
_LABEL_BYTES = 40


class Lexicon(NamedTuple):
    """Log-odds, one row a bucket. The first four tables have a column for all kinds, then one for each."""

    words: Floats
    heading_words: Floats
    inline_names: Floats
    box_names: Floats
    kinds: Floats


class Evidence(NamedTuple):
    by_block: Floats
    by_box: Floats
    kinds: Floats


def weigh(page: Features, lexicon: Lexicon) -> Evidence:
    tree = page.tree
    buckets = page_buckets(page)
    kinds = lexicon.kinds[buckets].sum(0, np.float32) / np.sqrt(len(buckets))
    kinds = np.exp(kinds - kinds.max())
    kinds /= kinds.sum()
    blend = np.append(1, kinds).astype(np.float32)
    lengths = (tree.count, tree.count, tree.count, len(tree.first))
    by_words, as_heading, by_inline, by_box = (
        np.bincount(tokens.owners, table.take(tokens.buckets, 0) @ blend * scale, length)
        for (tokens, scale), table, length in zip(scaled_tokens(page), lexicon, lengths, strict=False)
    )
    by_heading = as_heading[page.heading]
    in_favour, against = tree.inherited(np.stack([by_box.clip(0), by_box.clip(max=0)], 1)).T
    odds = by_words + by_heading + by_inline + in_favour + against + prior(page)
    worst_heading = np.minimum.accumulate(by_heading * (np.arange(tree.count) > page.title))
    rows = [
        by_words, by_heading, worst_heading, by_inline, in_favour, against, odds, np.tanh(odds / 2),
        by_box[tree.box], by_box[tree.parent[tree.box]],
    ]  # fmt: skip
    return Evidence(
        np.hstack([np.array(rows).T, np.tile(kinds, (tree.count, 1))], dtype=np.float32), by_box, kinds
    )


def prior(page: Features) -> Floats:
    """Log-odds from a block's shape. The tables are fitted to what this leaves unexplained."""
    return (
        0.7 * np.log(page.size.clip(max=400) / 80)
        - 1.5 * page.marked[Mark.LINK]
        - 3 * page.marked[Mark.IMAGE]
    )


def scaled_tokens(page: Features) -> list[tuple[Tokens, Floats]]:
    """The tokens for each of the first four tables, with how much each counts: less where there are many."""
    of_words = _damped(page.words, 0.7)
    in_heading = np.flatnonzero(page.is_heading[page.words.owners])
    return [
        (page.words, of_words),
        (Tokens(*(column[in_heading] for column in page.words)), of_words[in_heading]),
        (page.inline_names, _damped(page.inline_names, 0.5)),
        (page.box_names, _damped(page.box_names, 0.5) * page.is_part[page.box_names.owners]),
    ]


def page_buckets(page: Features) -> Indexes:
    """The distinct names, words of labels such as "Add to cart", and words that describe the page."""
    is_present = np.zeros(BUCKETS, bool)
    is_present[page.box_names.buckets] = is_present[page.inline_names.buckets] = True
    # Flipping a bit keeps the same word apart in each of its uses.
    is_present[page.words.buckets[page.size[page.words.owners] < _LABEL_BYTES] ^ 1] = True
    is_present[page.about.buckets ^ 2] = True
    return np.flatnonzero(is_present)


def _damped(tokens: Tokens, power: float) -> Floats:
    counts = np.bincount(tokens.owners).clip(1).astype(np.float32)
    return (counts**-power)[tokens.owners]
