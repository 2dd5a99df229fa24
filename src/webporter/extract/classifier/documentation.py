"""Rules for manuals and API references, whose terse, repetitive entries resemble boilerplate."""

from collections import Counter

import numpy as np

from webporter.extract.classifier.arrays import Floats, Mask, between, true_indexes
from webporter.extract.classifier.features import Features
from webporter.extract.classifier.lexicon import PAGE_TYPES, LexiconScores
from webporter.extract.html.blocks import Kind, Layout, Mark

_MIN_PAGE_TYPE_PROBABILITY = 0.4
_MIN_ENTRY_PROBABILITY = 0.03
_MAX_TERMS_ON_OTHER_PAGES = 5
_MAX_SUMMARY_BLOCKS = 6
_MIN_ALIKE_ENTRIES = 5
_MAX_ENTRY_WRAPPERS = 3
# DocBook's sections, Javadoc's lists of members, and rustdoc's implementations of a trait.
_REFERENCE_CLASSES = {"refsect1", "summary-table", "impl"}


def is_documentation(features: Features, kept: Mask, scores: LexiconScores) -> bool:
    """Return whether the page has code or many terms, or the lexicon takes it for documentation."""
    counts = (features.is_kind & kept).sum(1)
    is_likely = scores.page_types[PAGE_TYPES.index("documentation")] > _MIN_PAGE_TYPE_PROBABILITY
    return bool(counts[Kind.CODE] or counts[Kind.TERM] > _MAX_TERMS_ON_OTHER_PAGES or is_likely)


def find_entries(layout: Layout, features: Features, kept: Mask, probability: Floats) -> Mask:
    """Return the title, the summary and the entries between kept blocks."""
    in_boilerplate = features.tree.sum_around(features.box_names.with_boilerplate_tag()) > 0
    is_text = (features.mark_share[Mark.CONTROL] < 0.5) & (features.mark_share[Mark.IMAGE] < 0.5)
    is_title = features.is_h1
    is_opening = _title_and_summary(layout, features, kept)
    is_wanted = (between(kept) | is_opening) & is_text & ~in_boilerplate
    is_entry = _alike_entries(layout, features, kept) | _reference_parts(layout, kept)
    is_sure = (is_wanted & is_opening & is_title) | (is_entry & is_text)
    if not (is_title & kept).any():
        is_wanted |= is_title
    return is_sure | (is_wanted & (probability > _MIN_ENTRY_PROBABILITY))


def _alike_entries(layout: Layout, features: Features, kept: Mask) -> Mask:
    """Return the entries in <details> whose headings have the class of several kept ones, as in rustdoc."""
    found, boxes = np.zeros(len(kept), bool), layout.boxes
    headings = {index: boxes[layout.blocks[index].box] for index in true_indexes(features.is_heading)}
    kept_classes = Counter(box.attributes.get("class") for index, box in headings.items() if kept[index])
    for box in headings.values():
        if (classes := box.attributes.get("class")) and kept_classes[classes] >= _MIN_ALIKE_ENTRIES:
            entry = box
            for _ in range(_MAX_ENTRY_WRAPPERS):
                if (entry := boxes[max(entry.parent, 0)]).tag == "details":
                    found[box.first : entry.end] = True
                    break
    return found & ((features.mark_share[Mark.LINK] < 1) | features.is_heading)


def _reference_parts(layout: Layout, kept: Mask) -> Mask:
    """Return the parts that a generator of references marks. The model may take them for menus."""
    found = np.zeros(len(kept), bool)
    for box in layout.boxes:
        if (classes := box.attributes.get("class")) and classes.partition(" ")[0] in _REFERENCE_CLASSES:
            found[box.first : box.end] = True
    return found


def _title_and_summary(layout: Layout, features: Features, kept: Mask) -> Mask:
    """Return the blocks from the page's title up to the first kept block, if the two are close."""
    found = np.zeros(len(kept), bool)
    first, title = int(kept.argmax()), features.page_title.casefold()
    for index in reversed(range(max(first - _MAX_SUMMARY_BLOCKS, 0), first + 1)):
        block = layout.blocks[index]
        if block.level == 1 or (block.kind is Kind.HEADING and title.startswith(block.text.casefold())):
            found[index:first] = features.mark_share[Mark.LINK, index:first] < 0.5
            break
    return found
