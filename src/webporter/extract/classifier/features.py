"""Describes a page for the model: numbers and words for each block, and which blocks belong together."""

import itertools
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from webporter.extract.classifier.arrays import (
    BoxTree,
    Floats,
    Indexes,
    Mask,
    prefix_sums,
    to_indexes,
    to_mask,
    true_indexes,
)
from webporter.extract.classifier.tokens import BUCKETS, TextBatch, Tokens
from webporter.extract.html.blocks import Attributes, Block, Box, Kind, Layout, Mark
from webporter.extract.html.metadata import Metadata

T = TypeVar("T", bound=Hashable)

_ANCESTORS = 5
_KINDS = np.arange(len(Kind))[:, None]
# Ranges relative to a block: one block before it and after it, five blocks, and all blocks.
_WINDOWS = np.array([(-1, 0), (1, 2), (-5, 0), (1, 6), (-(1 << 30), 0), (1, 1 << 30)]).T[:, :, None]
_WHOLE_PAGE_SHARE = 0.9  # The names of a box with this much of the text cannot tell blocks apart.
# The tags and roles that say what part of a page an element is. The first two are for the content.
_LANDMARKS = [
    ("main",), ("article",), ("header", "banner"), ("footer", "contentinfo"), ("aside", "complementary"),
    ("nav", "navigation"), ("form", "dialog"), ("p",),
]  # fmt: skip
_LANDMARK_OF_NAME = {name: number for number, names in enumerate(_LANDMARKS) for name in names}
_CHARACTER_CLASSES = [b" ", b",;", b".!?", b"0123456789", b"ABCDEFGHIJKLMNOPQRSTUVWXYZ", b"$%", b":|/"]
_CLASS_OF_BYTE = bytes(
    next((number for number, members in enumerate(_CHARACTER_CLASSES, 1) if byte in members), 0)
    for byte in range(256)
)
_SENTENCE_END, _SEPARATOR = 3, 7  # Two of those classes, counted from 1.
_RARER_NAMES = frozenset({"role", "id", "itemprop", "data-testid", "aria-hidden"})
_BOILERPLATE_TAGS = {"aside", "dialog", "footer", "form", "header", "nav"}
_WEIGHT_OF_LENGTH = np.maximum(np.arange(9) - 3, 0.2)  # Short words say little about the topic.
_CJK_PUNCTUATION = [("。", ".  "), ("，", ",  "), ("、", ",  "), ("！", "!  "), ("？", "?  ")]
_FULL_PROSE_BYTES = 120  # A shorter block counts only partly as prose.


class InlineNames(NamedTuple):
    """The tokens of the distinct classes of a page's inline elements, and which of those each block has."""

    tokens: Tokens
    indexes: Indexes


class BoxNames:
    """What the boxes' tags and attributes tell. Most names recur, so each distinct one is examined once."""

    def __init__(self, boxes: Sequence[Box]) -> None:
        self._names, indexes = index_distinct([
            (box.tag, attrs.get("class"), () if _RARER_NAMES.isdisjoint(attrs) else _rarer_names(attrs))
            for box in boxes
            for attrs in [box.attributes]
        ])  # fmt: skip
        self.indexes = to_indexes(indexes)  # Of each box's name.
        # The "x" distinguishes a tag from the same word in a class. The gaps keep words from forming pairs.
        texts = [f"{tag}x   {classes or ''}   {'   '.join(rarer)}" for tag, classes, rarer in self._names]
        self.tokens = TextBatch(texts).names()
        # A box's role is its ARIA role, or else its tag.
        self.roles = [(rarer and rarer[0]) or tag or "" for tag, _, rarer in self._names]

    def with_role(self, *roles: str) -> Mask:
        return to_mask([role in roles for role in self.roles])[self.indexes]

    def with_boilerplate_tag(self) -> Mask:
        return to_mask([tag in _BOILERPLATE_TAGS for tag, _, _ in self._names])[self.indexes]

    def with_style(self) -> Mask:
        """Return the boxes that a stylesheet probably addresses: each <div>, and any with a class."""
        return to_mask([tag == "div" or classes is not None for tag, classes, _ in self._names])[self.indexes]

    def paths(self, tree: BoxTree) -> Indexes:
        """Return a number for each box. Boxes under the same tags and similar classes have the same one."""
        steps, step_of_name = index_distinct([(tag, (classes or "")[:5]) for tag, classes, _ in self._names])
        step_of_box = to_indexes(step_of_name)[self.indexes]
        paths, count = [0], len(steps)
        number_of: dict[int, int] = defaultdict(itertools.count(1).__next__)
        for parent, step in zip(tree.parent[1:].tolist(), step_of_box[1:].tolist(), strict=True):
            paths.append(number_of[paths[parent] * count + step])
        return to_indexes(paths)


class Features:
    """The features of one page. An array has a value for each block, unless its name mentions boxes.

    A block's neighbourhoods are the ranges from `starts` to `ends`, and the blocks that share its `path`.
    """

    def __init__(self, layout: Layout, metadata: Metadata) -> None:
        self.tree = tree = BoxTree(layout)
        self.page_title = metadata.title
        texts = [block.text for block in layout.blocks]
        batch = TextBatch([text if text.isascii() else _with_ascii_punctuation(text) for text in texts])
        self.size = batch.sizes.astype(np.float32)  # In bytes.
        self.words = batch.words()
        self.metadata_words = TextBatch([metadata.title, metadata.description, metadata.schema_types]).words()
        self.mark_share = _mark_shares(layout.blocks)
        characters, last_character = _character_classes(batch)
        same_text = to_indexes(index_distinct(texts)[1])
        occurrences = np.bincount(same_text)[same_text]
        self.is_repeated = occurrences > 1
        # How many of the block's bytes read as running text.
        prose = self.size * (1 - self.mark_share[Mark.LINK]) * (1 - self.mark_share[Mark.IMAGE])
        prose = prose * np.minimum(self.size / _FULL_PROSE_BYTES, 1) / (2 - (characters[_SENTENCE_END] > 0))
        overlap = self._word_overlap(prose)

        kind, level, *markup_counts = _markup_counts(layout.blocks)
        self.is_kind = kind == _KINDS
        self.is_heading = self.is_kind[Kind.HEADING]
        self.is_h1 = level == 1
        classes, indexes = index_distinct([block.inline_classes for block in layout.blocks])
        self.inline_names = InlineNames(TextBatch(classes).names(), to_indexes(indexes))
        self.box_names = BoxNames(layout.boxes)
        self.path = self.box_names.paths(tree)[tree.box]
        self.is_partial_box = tree.sum_inside(self.size) < _WHOLE_PAGE_SHARE * (self.size.sum() + 1)
        self.starts, self.ends = self._neighbourhoods()
        self.section_start = np.minimum(self.starts[_ANCESTORS], tree.block_count - 1)
        prominence = (1 + 2 * self.is_h1 + self.is_heading) * (2 - self.mark_share[Mark.LINK])
        self.title_block = int((overlap[0] * np.minimum(self.size, 40) * prominence).argmax())

        sums = np.array([prefix_sums(self.size), prefix_sums(prose)])
        total = sums[:, -1:] + 1
        before = sums[:, :-1] / total
        starts, ends = self.starts[: _ANCESTORS + 1], self.ends[: _ANCESTORS + 1]
        prose_around = [sums[1][ends] - sums[1][starts], np.bincount(self.path, prose)[self.path][None]]
        amounts = [
            self.size, prose, *markup_counts, level, characters[_SENTENCE_END], occurrences,
            _ranks_in_group(same_text), *self._distances(prose), np.bincount(self.path)[self.path],
            ends - starts, sums[1, :-1], total[1].repeat(tree.block_count), level[self.section_start],
            np.maximum(tree.indexes - self.section_start, 0), _ranks_in_group(self.path),
        ]  # fmt: skip
        shares = [
            self.mark_share[: Mark.AUTHOR + 1], characters[1:] / self.size, overlap,
            before, before - before[:, self.title_block, None],
            self.is_heading, self.is_h1, self.is_kind[Kind.TERM], self.is_kind[Kind.CODE],
            self.is_kind[Kind.TABLE], last_character == _SENTENCE_END, last_character == _SEPARATOR,
            np.sqrt(np.maximum(np.concatenate(prose_around), 0) / total[1]), *self._landmarks(),
        ]  # fmt: skip
        # The network's input, with a row for each feature. The trained model depends on their order.
        rows = np.concatenate([np.log1p(_flat(amounts)), _flat(shares)])
        self.matrix = rows.reshape(-1, tree.block_count)

    def _word_overlap(self, prose: Floats) -> Floats:
        """Return how far each block's words occur in the title, the description, other prose, and nowhere."""
        buckets, lengths, owners, count = self.words
        source = np.zeros(BUCKETS, np.uint8)  # Bit 0 stands for the title, and bit 1 for the description.
        source[self.metadata_words.buckets[self.metadata_words.owners == 1]] = 2
        source[self.metadata_words.buckets[self.metadata_words.owners == 0]] |= 1
        in_metadata = source[buckets]
        prose_weight = np.minimum(prose / _FULL_PROSE_BYTES, 1, dtype=np.float32)[owners]
        in_prose = np.zeros(BUCKETS, np.float32)
        np.add.at(in_prose, buckets, prose_weight)
        elsewhere = np.maximum(in_prose[buckets] - prose_weight, 0)
        weight = _WEIGHT_OF_LENGTH[lengths]
        measures = [in_metadata & 1, in_metadata >> 1, np.log1p(elsewhere), elsewhere < 0.01]
        sums = np.array([np.bincount(owners, weight * measure, count) for measure in measures])
        return sums / (np.bincount(owners, weight, count) + 1)

    def _landmarks(self) -> list[Floats]:
        """Return how often each block is in each landmark, and how much text is in <main> and <article>."""
        other = len(_LANDMARKS)
        kinds = to_indexes([_LANDMARK_OF_NAME.get(role, other) for role in self.box_names.roles])
        counts = np.minimum(self.tree.count_around(kinds[self.box_names.indexes], other + 1)[:other], 2)
        page_shares = (counts[:2] > 0) @ self.size / self.size.sum()
        return [counts, page_shares.repeat(self.tree.block_count)]

    def _neighbourhoods(self) -> tuple[Indexes, Indexes]:
        """Return the starts and ends of each block's ranges: its ancestors, its section and the windows."""
        tree = self.tree
        chain = tree.ancestors(_ANCESTORS)
        section = self.is_heading.cumsum()[None]
        bounds = to_indexes([0, *true_indexes(self.is_heading), tree.block_count])
        windows = np.minimum(np.maximum(_WINDOWS + tree.indexes, 0), tree.block_count)
        starts = np.concatenate([tree.first[chain], bounds[section], windows[0]])
        return starts, np.concatenate([tree.end[chain], bounds[section + 1], windows[1]])

    def _distances(self, prose: Floats) -> list[Floats]:
        """Return each block's depth, and its distances in boxes and blocks to the title and the main box."""
        tree, title = self.tree, self.title_block
        main = tree.sum_inside(prose - 0.3 * self.size).argmax()  # It has the most prose and the least else.
        first, end = tree.first[main], tree.end[main]
        contains_title = (tree.first <= title) & (title < tree.end)
        contains_main = (tree.first <= first) & (end <= tree.end)
        depth, with_title, with_main = map(tree.sum_around, [tree.first >= 0, contains_title, contains_main])
        title_depth, main_depth = np.count_nonzero(contains_title), np.count_nonzero(contains_main)
        in_boxes = [depth - with_title, title_depth - with_title, depth - with_main, main_depth - with_main]
        in_blocks = [tree.indexes - title, title - tree.indexes, first - tree.indexes, tree.indexes + 1 - end]
        return [depth, *in_boxes, np.maximum(in_blocks, 0)]


def index_distinct(values: Iterable[T]) -> tuple[list[T], list[int]]:
    """Return the distinct values, and each value's index among them."""
    index_of: dict[T, int] = defaultdict(itertools.count().__next__)
    indexes = list(map(index_of.__getitem__, values))
    return list(index_of), indexes


def _rarer_names(attrs: Attributes) -> tuple[str, ...]:
    """Return a box's ARIA role, and then its other names apart from its tag and classes."""
    get = attrs.get
    hidden = "ariahidden" if get("aria-hidden") == "true" else ""
    return get("role") or "", get("id") or "", get("itemprop") or "", get("data-testid") or "", hidden


def _flat(arrays: list[Floats]) -> Floats:
    return np.concatenate(arrays, None, dtype=np.float32)


def _ranks_in_group(groups: Indexes) -> Indexes:
    """Return, for each block, how many earlier blocks are in the same group."""
    order, sizes = groups.argsort(kind="stable"), np.bincount(groups)
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(order)) - (sizes.cumsum() - sizes)[groups[order]]
    return ranks


def _markup_counts(blocks: Sequence[Block]) -> Indexes:
    counts: list[int] = []
    for b in blocks:
        counts += b.kind, b.level, b.images, b.form_fields, b.skipped_menus, len(b.nests), len(b.runs)
    return to_indexes(counts).reshape(len(blocks), -1).T.copy()


def _with_ascii_punctuation(text: str) -> str:
    for wide, narrow in _CJK_PUNCTUATION:
        text = text.replace(wide, narrow)
    return text


def _character_classes(batch: TextBatch) -> tuple[Indexes, Indexes]:
    """Return the number of characters by class and text, and the class of each text's last character."""
    classes = np.frombuffer(batch.encoded.translate(_CLASS_OF_BYTE), np.uint8)
    sizes, width = batch.sizes, len(_CHARACTER_CLASSES) + 1
    cells = np.arange(0, len(sizes) * width, width).repeat(sizes)
    cells += classes[1 : len(cells) + 1]
    return np.bincount(cells, minlength=len(sizes) * width).reshape(-1, width).T, classes[batch.edges[1:] - 1]


def _mark_shares(blocks: Sequence[Block]) -> Floats:
    """Return, by mark and block, the share of the text that has the mark."""
    count = len(blocks)
    cells, shares = [], []
    for index, block in enumerate(blocks):
        for text, spans in block.runs:
            for span in spans:
                cells.append(span.mark * count + index)
                shares.append(len(text.strip()) / (len(block.text) or 1))
    sums = np.bincount(to_indexes(cells), shares, len(Mark) * count)
    return np.minimum(sums, 1, dtype=np.float32).reshape(-1, count)
