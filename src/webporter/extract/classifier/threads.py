"""Rules for discussion threads, so that a short post is not lost and every post keeps its author."""

import re
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from webporter.extract.classifier.arrays import Floats, Mask, true_indexes
from webporter.extract.classifier.features import Features, index_distinct
from webporter.extract.classifier.lexicon import LexiconScores
from webporter.extract.html.blocks import Layout, Mark

_MAX_BYLINE_BYTES = 150
_MAX_UNMARKED_BYLINE_BYTES = 60  # Enough for a name and a date.
_MAX_ACTION_BYTES = 12  # Of a link such as "Reply".
_POST_CLASSES = {"answer", "comment", "message", "post", "question", "reply"}
_MIN_THREAD_SHARE = 0.4  # The posts must make up this much of the kept text for the page to be a thread.
_MIN_TYPE_PROBABILITY = 0.5
_MIN_FORUM_HINT = 0.1  # Below this probability, only a small page is searched for links to profiles.
_MAX_SMALL_PAGE_BLOCKS = 60
_PROFILE_URL = re.compile(
    r"(?:^|/)(?:(?:u|users?|members?|memberlist|profiles?|people)(?:[/?]|\.php)|[~@]\w+/?$)"
)
_NAME_AND_TIME = re.compile(r"[^·|»]+ [·|»] .*\d{4}.* \d\d?:\d\d")
_MIN_ARTICLE_BYTES = 1000
_MIN_BODY_RATIO = 0.7  # A part of the posts is kept if its probability is this close to that of their bodies.


class PostRange(NamedTuple):
    """A post, which consists of `blocks[first:end]`. The block at `byline` names its author."""

    first: int
    end: int
    byline: int


def find_posts(
    layout: Layout, features: Features, kept: Mask, probability: Floats, scores: LexiconScores
) -> tuple[Mask, list[PostRange]]:
    """Return the bylines and bodies of all posts, and each post's range. Most pages have no posts."""
    link_share = features.mark_share[Mark.LINK]
    series = _marked_bylines(layout, features)
    if not series and (
        len(kept) <= _MAX_SMALL_PAGE_BLOCKS or scores.probability_of("forum") > _MIN_FORUM_HINT
    ):
        series = _linked_bylines(layout, features)
    is_forum = scores.probability_of("forum") > _MIN_TYPE_PROBABILITY
    series = series or _unmarked_bylines(layout, features, kept)
    for bylines in series + (_timed_bylines(layout, features) if is_forum else []):
        posts, in_post = _post_ranges(layout, bylines), np.zeros(len(kept), bool)
        for post in posts:
            in_post[post.first : post.end] = True
        in_post[bylines] = False
        size = features.size * in_post * (1 - link_share)
        # The model may take all of a forum's replies for the comments under an article.
        weight = np.ones(len(kept), bool) if is_forum and not (in_post & kept).any() else kept
        if in_post.any() and size @ weight >= _MIN_THREAD_SHARE * (features.size @ weight):
            indexes = np.flatnonzero(in_post)
            # Blocks with the same class are the same part of each post, such as its body or its signature.
            part = np.array(index_distinct(_nearest_class(layout, index) for index in indexes.tolist())[1])
            expected_size = np.bincount(part, (size * probability)[indexes])
            mean = expected_size / (np.bincount(part, features.size[indexes]) + 1)
            in_post[indexes] = (mean >= _MIN_BODY_RATIO * mean[np.argmax(expected_size)])[part]
            in_post[indexes] &= (link_share[indexes] < 0.9) | (features.size[indexes] > _MAX_ACTION_BYTES)
            in_post[bylines] = True
            return in_post, posts
    return np.zeros(len(kept), bool), []


def follow_an_article(features: Features, kept: Mask, posts: list[PostRange], scores: LexiconScores) -> bool:
    """Return whether the posts are the comments under an article, which are left to the model."""
    size_before = features.size[: posts[0].first] @ kept[: posts[0].first]
    return bool(size_before > _MIN_ARTICLE_BYTES) and scores.probability_of("article") > _MIN_TYPE_PROBABILITY


def is_discussion(features: Features, kept: Mask, posts: list[PostRange], scores: LexiconScores) -> bool:
    """Return whether the posts are messages. The cards of an index have authors too, but also titles."""
    is_title = features.is_heading & kept
    is_title[[post.byline for post in posts]] = False
    titled = sum(bool(is_title[post.first : post.end].any()) for post in posts)
    return 2 * titled < len(posts) or scores.probability_of("forum") > _MIN_TYPE_PROBABILITY


def _marked_bylines(layout: Layout, features: Features) -> list[list[int]]:
    """Return up to three series of similar blocks that the markup names as authors, longest first."""
    return _series(layout, _short_blocks_with(Mark.AUTHOR, features))


def _linked_bylines(layout: Layout, features: Features) -> list[list[int]]:
    """Return up to three series of similar blocks that link to a user's profile, longest first."""
    bylines = [
        index
        for index in _short_blocks_with(Mark.LINK, features)
        if any(
            _PROFILE_URL.search(span.target) and text[:1] != "@"  # That would be a mention.
            for text, spans in layout.blocks[index].runs[:2]
            for span in spans
        )
    ]
    return _series(layout, bylines)


def _timed_bylines(layout: Layout, features: Features) -> list[list[int]]:
    """Return up to three series of similar blocks that have a name and then a date and a time."""
    short = true_indexes(features.size < _MAX_UNMARKED_BYLINE_BYTES)
    return _series(layout, [index for index in short if _NAME_AND_TIME.match(layout.blocks[index].text)])


def _short_blocks_with(mark: Mark, features: Features) -> list[int]:
    is_short_text = (features.size < _MAX_BYLINE_BYTES) & (features.mark_share[Mark.IMAGE] < 0.5)
    return true_indexes(is_short_text & (features.mark_share[mark] > 0))


def _series(layout: Layout, bylines: list[int]) -> list[list[int]]:
    by_class: dict[str, list[int]] = defaultdict(list)
    for index in bylines:
        by_class[_nearest_class(layout, index)].append(index)
    return sorted((series for series in by_class.values() if len(series) > 1), key=len, reverse=True)[:3]


def _unmarked_bylines(layout: Layout, features: Features, kept: Mask) -> list[list[int]]:
    """Return series of likely bylines: the short first blocks of boxes that are named as posts."""
    tree = features.tree
    first = np.minimum(tree.first, tree.block_count - 1)
    is_byline = (features.size < _MAX_UNMARKED_BYLINE_BYTES) & (features.mark_share[Mark.IMAGE] < 0.5)
    # For each byline, whether its post has kept text.
    by_class: dict[str, dict[int, bool]] = defaultdict(dict)
    for index in true_indexes((tree.end - tree.first > 1) & (is_byline & ~features.is_heading)[first]):
        box = layout.boxes[index]
        name = (box.attributes.get("class") or "").partition(" ")[0]
        if name in _POST_CLASSES or (box.tag == "article" and not name):
            by_class[name][box.first] = bool(kept[box.first : box.end].any())
    return [list(posts) for posts in by_class.values() if sum(posts.values()) > 1]


def _nearest_class(layout: Layout, index: int) -> str:
    """Return the first class of the nearest box that has one. It does not vary with the depth of a reply."""
    box = layout.boxes[layout.blocks[index].box]
    while not (classes := (box.attributes.get("class") or "").split()) and box.parent >= 0:
        box = layout.boxes[box.parent]
    return classes[0] if classes else ""


def _post_ranges(layout: Layout, bylines: list[int]) -> list[PostRange]:
    """Return the post of each byline: the largest box around it that contains no other byline."""
    posts = []
    for previous, index, following in zip(
        [-1, *bylines], bylines, [*bylines[1:], len(layout.blocks)], strict=False
    ):
        first, end, box = index, index + 1, layout.boxes[layout.blocks[index].box]
        while previous < box.first and box.end <= following and box.parent >= 0:
            first, end, box = box.first, box.end, layout.boxes[box.parent]
        posts.append(PostRange(first, end if end - first > 1 else min(following, box.end), index))
    return posts
