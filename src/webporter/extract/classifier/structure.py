"""Rules that keep blocks because of their place in the page's structure. No rule here drops a block."""

import re
from bisect import bisect_left, bisect_right

import numpy as np

from webporter.extract.classifier import attachments, documentation
from webporter.extract.classifier.arrays import Floats, Mask, between, true_indexes
from webporter.extract.classifier.features import Features
from webporter.extract.classifier.lexicon import LexiconScores
from webporter.extract.html.blocks import Kind, Layout, Mark

_FIGURE_TAGS = {"aside", "details", "figure"}
_TAB_NAME = re.compile(r"(?:^| )(?:tab|tabs|tablist|tabbed-labels)(?: |$)")
_CAPTION_NAME = re.compile(r"title|caption|file-?name", re.IGNORECASE)
_BOILERPLATE_SCORE = -0.3  # A box whose names have lower log-odds is probably boilerplate.
_MAX_SMALL_PAGE_BLOCKS = 30
_MIN_KEPT_SHARE = 0.7  # Of a box's text, for the gaps in it to be filled.
_MIN_COLLECTION_PROBABILITY = 0.5
_MIN_HEADING_PROBABILITY = 0.3
_MIN_GAP_PROBABILITY_IN_DOCS = 0.01


def complete(
    layout: Layout, features: Features, kept: Mask, probability: Floats, scores: LexiconScores, is_docs: bool
) -> Mask:
    """Return `kept` together with the blocks that the rules add."""
    # A very small page has hardly any boilerplate, and the model has seen few such pages.
    is_small = features.tree.block_count <= _MAX_SMALL_PAGE_BLOCKS
    is_lenient = is_docs or is_small
    is_plausible = is_small & (features.mark_share[Mark.LINK] < 0.5)
    is_plausible |= is_docs & (probability > _MIN_GAP_PROBABILITY_IN_DOCS)
    is_suspect = features.box_names.with_boilerplate_tag() | (scores.by_box < _BOILERPLATE_SCORE)
    # Between the products of a shop's collection lie its controls, and not parts of a text.
    has_running_text = is_lenient or scores.probability_of("collection") < _MIN_COLLECTION_PROBABILITY
    kept = kept | (has_running_text and _gaps(layout, features, kept, is_plausible, is_suspect, is_lenient))
    if is_docs:
        kept |= documentation.find_entries(layout, features, kept, probability)
    kept |= _code_and_tables(features, kept)
    kept[_asides(layout, features, kept, is_lenient)] = True
    kept[_headings(layout, features, kept, probability)] = True
    kept[_terms(layout, features, kept) + _footnotes(layout, features, kept)] = True
    kept[attachments.find_cards(layout, features, kept, is_docs)] = True
    kept[attachments.find_attached(layout, features, kept)] = True
    return kept


def _gaps(
    layout: Layout, features: Features, kept: Mask, is_plausible: Mask, is_suspect: Mask, is_lenient: bool
) -> Mask:
    """Return the blocks in the midst of kept content, except those that their markup sets apart.

    A block is set apart by a suspect box, and styled by a <div> or a class, if that box has no kept block.
    """
    tree, share = features.tree, features.mark_share
    kept_size = tree.sum_inside(features.size * kept)
    is_empty = kept_size == 0
    is_apart = tree.sum_around(is_empty & is_suspect) > 0
    is_styled = tree.sum_around(is_empty & features.box_names.with_style()) > 0
    is_image = share[Mark.IMAGE] > 0.9
    for index in true_indexes(is_image & ~is_styled):
        is_styled[index] = bool(layout.blocks[index].inline_classes.strip())
    may_be_link = features.is_heading[features.section_start] & is_lenient  # As under "See also".
    is_plain_text = ~is_styled & ~is_image & (may_be_link | (share[Mark.LINK] < 0.5))
    container = tree.widen_until(~is_empty)[tree.box]
    dropped_size = tree.sum_inside(features.size * ~(kept | is_apart | is_plain_text))
    is_amid_content = kept_size[container] >= _MIN_KEPT_SHARE * (kept_size + dropped_size)[container]
    is_candidate = is_plain_text | (between(kept) & (~is_styled | is_plausible))
    return is_amid_content & is_candidate & ~is_apart & (share[Mark.CONTROL] < 0.5)


def _code_and_tables(features: Features, kept: Mask) -> Mask:
    """Return the code blocks, formulas and tables that belong to the kept sections."""
    is_code_or_math = features.is_kind[Kind.CODE] | features.is_kind[Kind.MATH]
    is_table = features.is_kind[Kind.TABLE] & (features.mark_share[Mark.LINK] < 0.5)
    in_kept_section = np.bincount(features.section_start, kept)[features.section_start] > 0
    is_between = between(kept)
    return (is_code_or_math & (in_kept_section | is_between)) | (is_table & in_kept_section & is_between)


def _asides(layout: Layout, features: Features, kept: Mask, is_lenient: bool) -> list[int]:
    """Return admonitions between kept blocks. If lenient, add quotations, figures, and tab or code labels."""
    is_candidate = between(kept) & ~kept & (features.mark_share[Mark.LINK] < 0.9)
    return [index for index in true_indexes(is_candidate) if _is_aside(layout, index, is_lenient)]


def _is_aside(layout: Layout, index: int, is_lenient: bool) -> bool:
    block, following = layout.blocks[index : index + 2]
    is_in_note = any(nest.is_admonition or (is_lenient and nest.is_quotation) for nest in block.nests)
    if is_in_note or not is_lenient:
        return is_in_note
    box = layout.boxes[block.box]
    names = f"{box.attributes.get('class')} {box.attributes.get('role')}"
    if _TAB_NAME.search(names) or {box.tag, layout.boxes[max(box.parent, 0)].tag} & _FIGURE_TAGS:
        return True
    return following.kind is Kind.CODE and bool(_CAPTION_NAME.search(names + block.inline_classes))


def _headings(layout: Layout, features: Features, kept: Mask, probability: Floats) -> list[int]:
    """Return headings right above kept text in the same box, and likely ones whose section has kept text."""
    found: list[int] = []
    kept_indexes = true_indexes(kept)
    section_ends = [len(kept)] * 7  # By heading level.
    for index in reversed(true_indexes(features.is_heading)):
        level = layout.blocks[index].level
        if bisect_right(kept_indexes, index) < bisect_left(kept_indexes, section_ends[level]):
            is_attached = features.ends[0, index] > index + 1 and (kept[index + 1] or index + 1 in found[-1:])
            if is_attached or probability[index] > _MIN_HEADING_PROBABILITY:
                found.append(index)
        section_ends[level:] = [index] * (7 - level)
    return found


def _terms(layout: Layout, features: Features, kept: Mask) -> list[int]:
    """Return the terms of which any part of the definition is kept."""
    dropped = true_indexes(features.is_kind[Kind.TERM] & ~kept)
    return [index for index in dropped if kept[index : layout.blocks[index].definition_end].any()]


def _footnotes(layout: Layout, features: Features, kept: Mask) -> list[int]:
    """Return the blocks of the footnotes that the kept text cites."""
    citing = true_indexes(kept & (features.mark_share[Mark.FOOTNOTE] > 0))
    runs = (run for index in citing for run in layout.blocks[index].runs)
    cited = {text for text, spans in runs if spans and spans[-1].mark is Mark.FOOTNOTE}
    blocks = enumerate(layout.blocks) if cited else ()
    return [index for index, block in blocks for nest in block.nests if nest.footnote_label in cited]
