"""What the network is told of a page: numbers and words for each block, and which blocks belong together."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from webporter.extract.choice.tokens import BUCKETS, Flags, Floats, Indexes, Joined, Tokens
from webporter.extract.choice.tree import Tree, running_totals
from webporter.extract.html.blocks import Block, Box, Kind, Layout, Mark
from webporter.extract.html.metadata import Metadata

_CHARACTER_CLASSES = [b" ", b",;", b".!?", b"0123456789", b"ABCDEFGHIJKLMNOPQRSTUVWXYZ", b"$%", b":|/"]
_CLASS_OF_BYTE = np.array([
    next((number for number, members in enumerate(_CHARACTER_CLASSES, 1) if byte in members), 0)
    for byte in range(256)
])  # fmt: skip
_STOPS = 3
_WIDE_PUNCTUATION = {"。": ".  ", "，": ",  ", "、": ",  ", "！": "!  ", "？": "?  "}
_NAMING_ATTRIBUTES = ("id", "role", "itemprop", "data-testid")
_ANCESTORS = 5
_SENTENCES = 120  # Bytes from which a block counts wholly as prose.


@dataclass(frozen=True, slots=True)
class Features:
    """A block's neighbourhoods are the ranges from `starts` to `ends`, and the blocks with its `path`."""

    tree: Tree
    kind: Floats
    size: Floats
    marked: Floats
    numbers: Floats
    words: Tokens
    inline_names: Tokens
    box_names: Tokens
    about: Tokens
    is_part: Floats
    starts: Indexes
    ends: Indexes
    path: Indexes
    is_heading: Flags
    heading: Indexes
    title: int


def describe(layout: Layout, about: Metadata) -> Features:
    blocks, tree = layout.blocks, Tree(layout)
    texts = [block.text for block in blocks]
    text = Joined([text if text.isascii() else _narrowed(text) for text in texts])
    size = np.diff(text.ends, prepend=-1).astype(np.float32)
    words, stated = text.words(), Joined([about.title, about.description, about.kinds]).words()
    markup = np.array(
        [(b.kind, b.level, b.images, b.fields, b.menus, len(b.nests), len(b.runs)) for b in blocks],
        np.float32,
    ).T
    kind, level = markup[:2]
    is_heading = kind == Kind.HEADING
    marked = _marked_shares(blocks)
    linked = marked[Mark.LINK]
    characters = _character_counts(text, size)
    ending = _CLASS_OF_BYTE.take(text.bytes[text.ends - 1])
    prose = size * (1 - linked) * (1 - marked[Mark.IMAGE]) * np.minimum(size / _SENTENCES, 1)
    prose *= np.where(characters[_STOPS], 1, 0.5)
    topic = _topic(words, stated, prose)
    title = int(
        np.argmax(topic[0] * np.minimum(size, 40) * (1 + 2 * (level == 1) + is_heading) * (2 - linked))
    )

    starts, ends = _neighbourhoods(tree, is_heading)
    classes = [box.attributes.get("class") or "" for box in layout.boxes]
    path = _paths(layout.boxes, classes)[tree.box]
    totals = running_totals(np.stack([size, prose], 1))
    page = totals[-1] + 1
    around = totals[ends] - totals[starts]
    before = (totals[:-1] / page).T
    places = np.arange(tree.count)
    holds_title = (tree.first <= title) & (title < tree.end)
    heart = int(np.argmax(tree.within(prose - 0.3 * size)))
    holds_heart = (tree.first <= tree.first[heart]) & (tree.end[heart] <= tree.end)
    depth, with_title, with_heart = tree.inherited(
        np.stack([np.ones_like(holds_title), holds_title, holds_heart], 1)
    ).T
    amounts = [
        size, prose, *markup[2:], level, characters[_STOPS], *_repeats(texts), depth,
        depth - with_title, holds_title.sum() - with_title,
        depth - with_heart, holds_heart.sum() - with_heart,
        np.maximum(places - title, 0), np.maximum(title - places, 0),
        np.maximum(tree.first[heart] - places, 0), np.maximum(places + 1 - tree.end[heart], 0),
        np.bincount(path)[path], *(ends - starts)[: _ANCESTORS + 1],
        totals[:-1, 1], np.full(tree.count, page[1]),
    ]  # fmt: skip
    shares = [
        *marked[: Mark.AUTHOR + 1], *(characters[1:] / size), *topic, *before, *(before - before[:, [title]]),
        is_heading, level == 1, kind == Kind.TERM, kind == Kind.CODE, kind == Kind.TABLE, ending == _STOPS,
        ending == len(_CHARACTER_CLASSES), *np.sqrt(around[: _ANCESTORS + 1, :, 1].clip(0) / page[1]),
        np.sqrt(np.bincount(path, prose)[path] / page[1]),
    ]  # fmt: skip
    return Features(
        tree=tree,
        kind=kind,
        size=size,
        marked=marked,
        numbers=np.concatenate([np.log1p(np.array(amounts, np.float32)), np.array(shares, np.float32)]).T,
        words=words,
        inline_names=Joined([block.names for block in blocks]).words(as_names=True),
        box_names=Joined(list(map(_names, layout.boxes, classes))).words(as_names=True),
        about=stated,
        # The names of a box that holds the whole page tell no block from another.
        is_part=(tree.within(size) < 0.9 * page[0]).astype(np.float32),
        starts=starts,
        ends=ends,
        path=path,
        is_heading=is_heading,
        heading=starts[_ANCESTORS].clip(max=tree.count - 1),
        title=title,
    )


def _narrowed(text: str) -> str:
    for wide, narrow in _WIDE_PUNCTUATION.items():
        text = text.replace(wide, narrow)
    return text


def _names(box: Box, classes: str) -> str:
    # The suffix tells a tag from the same word in a class. Three spaces keep two words from forming a pair.
    names = f"{box.tag}x   {classes}"
    if len(attributes := box.attributes) > bool(classes):
        names = "   ".join([names, *filter(None, map(attributes.get, _NAMING_ATTRIBUTES))])
        if attributes.get("aria-hidden") == "true":
            names += "   ariahidden"
    return names


def _marked_shares(blocks: list[Block]) -> Floats:
    """For each mark and block, the share of the text that has the mark."""
    width = len(Mark)
    lengths = [0] * (len(blocks) * width)
    for row, block in zip(range(0, len(lengths), width), blocks, strict=True):
        for text, spans in block.runs:
            for mark, _ in spans:
                lengths[row + mark] += len(text.strip())
    totals = np.array([len(block.text) or 1 for block in blocks], np.float32)
    return np.minimum(np.array(lengths, np.float32).reshape(-1, width).T / totals, 1)


def _character_counts(text: Joined, size: Floats) -> Indexes:
    width = len(_CHARACTER_CLASSES) + 1
    cells = np.repeat(np.arange(len(size)) * width, size.astype(np.intp))
    cells += _CLASS_OF_BYTE.take(text.bytes[: len(cells)])
    return np.bincount(cells, minlength=len(size) * width).reshape(-1, width).T


def _repeats(texts: list[str]) -> tuple[list[int], list[int]]:
    """How often each block's text is on the page, and how often it came before."""
    seen: Counter[str] = Counter()
    earlier = []
    for text in texts:
        earlier.append(count := seen.get(text, 0))
        seen[text] = count + 1
    return [seen[text] for text in texts], earlier


def _topic(words: Tokens, stated: Tokens, prose: Floats) -> list[Floats]:
    """How far a block's longer words are those of the title, of the description, and of the other prose."""
    buckets, owners = words.buckets, words.owners
    weight = np.maximum(words.lengths - 3, 0.2)
    source = np.zeros(BUCKETS, np.uint8)
    source[stated.buckets[stated.owners == 1]] = 2
    source[stated.buckets[stated.owners == 0]] |= 1
    trust = np.minimum(prose / _SENTENCES, 1)[owners]
    elsewhere = np.bincount(buckets, trust)[buckets] - trust
    measures = [1, source[buckets] & 1, source[buckets] >> 1, np.log1p(elsewhere), elsewhere < 0.01]
    mass, *sums = (np.bincount(owners, weight * measure, len(prose)) for measure in measures)
    return [total / (mass + 1) for total in sums]


def _neighbourhoods(tree: Tree, is_heading: Flags) -> tuple[Indexes, Indexes]:
    """The enclosing boxes, the text under the same heading, and what comes before and after, near and far."""
    chain = tree.ancestors(_ANCESTORS)
    place = np.arange(tree.count)
    section = np.cumsum(is_heading)
    bounds = np.concatenate([[0], np.flatnonzero(is_heading), [tree.count]])
    offsets = np.array([(-1, 0), (1, 2), (-5, 0), (1, 6), (-tree.count, 0), (1, tree.count)])
    starts = np.vstack([tree.first[chain], bounds[section], place + offsets[:, :1]])
    ends = np.vstack([tree.end[chain], bounds[section + 1], place + offsets[:, 1:]])
    return starts.clip(0, tree.count), ends.clip(0, tree.count)


def _paths(boxes: list[Box], classes: list[str]) -> Indexes:
    """Numbers that are equal for boxes reached by the same tags, with classes that begin alike."""
    paths = [0]
    numbers: dict[object, int] = {}
    for box, names in zip(boxes[1:], classes[1:], strict=True):
        paths.append(numbers.setdefault((paths[box.parent], box.tag, names[:5]), len(numbers) + 1))
    return np.array(paths)
