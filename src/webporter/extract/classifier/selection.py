"""Decides which blocks to keep, from the model's probabilities and the rules that correct them."""

from typing import NamedTuple

import numpy as np

from webporter.extract.classifier import attachments, documentation, structure, teasers, threads
from webporter.extract.classifier.arrays import Floats, Mask, true_indexes
from webporter.extract.classifier.features import Features
from webporter.extract.classifier.lexicon import LexiconScores
from webporter.extract.classifier.model import Model
from webporter.extract.classifier.threads import PostRange
from webporter.extract.document import Mode
from webporter.extract.html.blocks import Kind, Layout
from webporter.extract.html.metadata import Metadata

_STRICTNESS = {"precision": 4.0, "balanced": 1.0, "recall": 0.1}  # Multiplies the odds that a block needs.
_MIN_DUPLICATE_BYTES = 30
_NAVIGATION_ROLES = {"nav", "navigation"}


class Selection(NamedTuple):
    """The indexes of the blocks that are a page's main content, and its posts if it is a discussion."""

    blocks: list[int]
    posts: list[PostRange]


def select_blocks(layout: Layout, metadata: Metadata, mode: Mode, model: Model) -> Selection:
    """Return the page's main content. The mode says how much doubt a block may leave."""
    if mode == "full" or len(layout.blocks) <= 1:
        return Selection(list(range(len(layout.blocks))), [])
    features = Features(layout, metadata)
    probability, scores = model.predict(features)
    is_navigation = _navigation_outside_main(features, probability)
    without_navigation = probability * ~is_navigation
    kept, posts = _select(layout, features, without_navigation, scores, "balanced")
    kept &= ~is_navigation
    is_discussion = posts and threads.is_discussion(features, kept, posts, scores)
    # The rules could add a block in a strict mode and not in a looser one. Combining keeps the modes nested.
    if mode == "precision":
        kept &= _select(layout, features, without_navigation, scores, mode)[0]
    elif mode == "recall":
        kept |= _select(layout, features, probability, scores, mode)[0]
    return Selection(true_indexes(kept), posts if is_discussion else [])


def _select(
    layout: Layout, features: Features, probability: Floats, scores: LexiconScores, mode: Mode
) -> tuple[Mask, list[PostRange]]:
    kept = probability >= min(_threshold(probability, features.size, _STRICTNESS[mode]), probability.max())
    in_posts, posts = threads.find_posts(layout, features, kept, probability, scores)
    if posts and threads.follow_an_article(features, kept, posts, scores):
        in_posts, posts = np.zeros(len(kept), bool), []
    kept |= in_posts
    # Documentation repeats itself on purpose, and nearly everything between its paragraphs is content.
    is_docs = not in_posts.any() and documentation.is_documentation(features, kept, scores)
    if not is_docs and mode != "recall":
        kept &= ~(_duplicates(layout, features, kept, in_posts) | _dialogs(features, kept))
    kept = structure.complete(layout, features, kept, probability, scores, is_docs)
    if mode != "recall":
        kept &= ~teasers.find_asides(layout, features, kept, scores, is_docs) | in_posts
    return kept, posts


def _threshold(probability: Floats, size: Floats, strictness: float) -> float:
    """Return the probability above which a block raises the expected F1: half of the best expected F1."""
    order = (-probability).argsort()
    expected = (probability * size)[order].cumsum()
    balanced = float((expected / (size[order].cumsum() + expected[-1])).max())
    odds = strictness * balanced / (1 - balanced)
    return odds / (1 + odds)


def _navigation_outside_main(features: Features, probability: Floats) -> Mask:
    """Return the navigation outside the main landmark. Inside it, a table of contents may be the content."""
    tree, names = features.tree, features.box_names
    if "main" not in names.roles or _NAVIGATION_ROLES.isdisjoint(names.roles):
        return np.zeros(tree.block_count, bool)
    in_main = tree.sum_around(names.with_role("main")) > 0
    # A main landmark with only a title or a placeholder does not show where the content is.
    if not (in_main & ~features.is_heading & (probability > 0.5)).any():
        return np.zeros(tree.block_count, bool)
    is_navigation = names.with_role(*_NAVIGATION_ROLES)
    # A <nav> that was never closed contains the main landmark, and does not count.
    return tree.sum_around(is_navigation & (tree.sum_inside(in_main) == 0)) > 0


def _duplicates(layout: Layout, features: Features, kept: Mask, in_posts: Mask) -> Mask:
    """Return kept blocks that repeat an earlier one, as carousels and responsive layouts do."""
    found = np.zeros(len(kept), bool)
    first_seen: dict[str, int] = {}
    is_candidate = kept & features.is_repeated & (features.size > _MIN_DUPLICATE_BYTES)
    is_unique = kept & ~features.is_repeated
    # Two people may post the same words.
    for index in true_indexes(is_candidate & ~features.is_kind[Kind.CODE]):
        first = first_seen.setdefault(layout.blocks[index].text, index)
        if first != index and not in_posts[index]:
            found[index] = not attachments.is_fact_of_another_item(layout, is_unique, first, index)
    return found


def _dialogs(features: Features, kept: Mask) -> Mask:
    """Return the blocks inside dialogs, unless nothing else is kept."""
    if "dialog" in features.box_names.roles:
        in_dialog = features.tree.sum_around(features.box_names.with_role("dialog")) > 0
        if (kept & ~in_dialog).any():
            return in_dialog
    return np.zeros(len(kept), bool)
