"""Rules that keep short blocks because of what they belong to: labels, badges, notes and an index's cards."""

import re
from collections import defaultdict

import numpy as np

from webporter.extract.classifier.arrays import Mask, true_indexes
from webporter.extract.classifier.features import Features
from webporter.extract.html.blocks import Block, Box, Kind, Layout, Mark

_NOTE_MARKS = "*†‡¹²³⁴⁵⁶⁷⁸⁹"
_MAX_NOTE_DISTANCE = 30  # In blocks, from the text that has the note's mark.
_CARD_NAME = re.compile(r"(?:^|[ _-])card(?:$| |Container)")
_OTHER_PAGES = re.compile(r"related|more|also|recent|popular|latest|like|next|other|trending", re.IGNORECASE)
_MAX_FACT_LENGTH = 120
_MAX_ITEM_BLOCKS = 40
_PARAMETER_NAME = re.compile(r"(?<![a-z])(?:param(?:eter)?|prop(?:erty)?|arg(?:ument)?|attribute)(?![a-z])")
_MAX_WRAPPERS = 4
_MIN_CARDS = 3
_MAX_CARD_BLOCKS = 8
_MAX_INTRODUCTION_BYTES = 1000  # With more text before its cards, a page is an article and they are teasers.


def find_attached(layout: Layout, features: Features, kept: Mask) -> list[int]:
    """Return the labels and badges of kept blocks, and the notes whose marks are in kept text."""
    blocks = layout.blocks
    is_kept = kept.tolist()
    is_raised = (features.mark_share[Mark.SUPERSCRIPT] > 0).tolist()  # At least in part.
    found = []
    for index in true_indexes(~kept):
        block = blocks[index]
        if (owners := block.belongs_with) is not None:
            is_kept[index] = any(is_kept[owners.start : owners.stop])
        elif block.runs and (block.text[:1] in _NOTE_MARKS or (is_raised[index] and _starts_raised(block))):
            before = range(max(index - _MAX_NOTE_DISTANCE, 0), index)
            is_kept[index] = any(is_kept[n] and _cites(blocks[n], block) for n in before)
        elif index + 1 < len(blocks) and is_kept[index + 1]:
            is_kept[index] = _names_parameter(layout, index)
        if is_kept[index]:
            found.append(index)
    return found


def _names_parameter(layout: Layout, index: int) -> bool:
    """Return whether the block opens a small box that is named as a parameter and has the next block too."""
    box = layout.boxes[layout.blocks[index].box]
    for _ in range(_MAX_WRAPPERS):
        if box.end > index + 1 or box.parent < 0:
            break
        box = layout.boxes[box.parent]
    is_entry = box.first == index and index + 1 < box.end <= index + _MAX_CARD_BLOCKS
    return is_entry and bool(_PARAMETER_NAME.search(box.attributes.get("class") or ""))


def _starts_raised(block: Block) -> bool:
    spans = block.runs[0][1]
    return bool(spans) and spans[-1].mark is Mark.SUPERSCRIPT


def _cites(block: Block, note: Block) -> bool:
    """Return whether the block has the mark with which the note starts."""
    if _starts_raised(note):
        mark = note.runs[0][0].strip()
        raised = (text for text, spans in block.runs[1:] if spans and spans[-1].mark is Mark.SUPERSCRIPT)
        return mark != note.text and mark in map(str.strip, raised)
    return len(note.text) > 1 and bool(re.search(rf"\S{re.escape(note.text[0])}(?!\w)", block.text))


def is_fact_of_another_item(layout: Layout, is_unique: Mask, first: int, repeat: int) -> bool:
    """Return whether a short block recurs in the same place of another item, such as a second product.

    A copy of a whole item, as in a carousel, has no block that is unique on the page.
    """
    blocks, boxes = layout.blocks, layout.boxes
    item, other = boxes[blocks[repeat].box], boxes[blocks[first].box]
    is_alike = (item.tag, item.attributes.get("class")) == (other.tag, other.attributes.get("class"))
    if not is_alike or blocks[repeat].kind or len(blocks[repeat].text) > _MAX_FACT_LENGTH:
        return False
    for _ in range(_MAX_ITEM_BLOCKS):
        if item.parent < 0 or boxes[item.parent].first <= first:
            break
        item = boxes[item.parent]
    if item.end - item.first == 1:  # The items have no boxes of their own, only headings.
        return blocks[repeat - 1].kind is Kind.HEADING and bool(is_unique[repeat - 1])
    return item.end - item.first <= _MAX_ITEM_BLOCKS and bool(is_unique[item.first : item.end].any())


def find_cards(layout: Layout, features: Features, kept: Mask, is_docs: bool) -> list[int]:
    """Return the text of an index's cards: alike boxes with links, right after its introduction."""
    blocks, boxes, tree = layout.blocks, layout.boxes, features.tree
    if not (titles := true_indexes(features.is_h1 & kept)):
        return []
    kept_before = np.cumsum(features.size * kept)
    limit = len(blocks) if is_docs else int(np.searchsorted(kept_before, _MAX_INTRODUCTION_BYTES))
    series: dict[tuple[str | None, str], list[Box]] = defaultdict(list)
    for index in true_indexes((tree.first > titles[0]) & (tree.end - tree.first <= _MAX_CARD_BLOCKS)):
        if (box := boxes[index]).first > limit + 1 and not series:
            return []
        classes = box.attributes.get("class") or ""
        if box.tag == "article" or ("card" in classes and _CARD_NAME.search(classes)):
            series[box.tag, classes].append(box)
    found: list[int] = []
    is_text = (features.mark_share[Mark.IMAGE] < 0.9) & (features.mark_share[Mark.CONTROL] < 0.5)
    for cards in series.values():
        first = cards[0].first
        heading = blocks[features.section_start[first - 1]]
        is_about_others = heading.level != 1 and _OTHER_PAGES.search(heading.text)
        have_links = all(features.mark_share[Mark.LINK, card.first : card.end].any() for card in cards)
        follows_content = first <= limit + 1 and kept[max(first - 2, 0) : first].any()
        if len(cards) >= _MIN_CARDS and have_links and follows_content and not is_about_others:
            found += [index for card in cards for index in range(card.first, card.end) if is_text[index]]
    return found
