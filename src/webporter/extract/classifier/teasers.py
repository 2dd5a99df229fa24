"""Rules that drop what stands beside a story: teasers for other stories, and sidebars with no markup of one.

Both can be written in whole sentences, so the model may take them for content.
"""

import re
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from webporter.extract.classifier.arrays import Mask, true_indexes
from webporter.extract.classifier.features import Features
from webporter.extract.classifier.lexicon import PAGE_TYPES, LexiconScores
from webporter.extract.html.blocks import Block, Box, Kind, Layout, Mark

_MIN_STORY_BYTES = 300
_MIN_PARAGRAPH_BYTES = 80
_MIN_TEASERS = 3
_MAX_TEASER_BYTES = 700
_MAX_TEASER_BLOCKS = 8
_MIN_ARTICLE_PROBABILITY = 0.5
_MIN_WIDGET_LEVEL = 3  # Of the heading of a note in a sidebar.
_MAX_WIDGET_BYTES = 300
_MAX_HEADING_LENGTH = 50
_STORY_NAME = re.compile(r"(?<![\w-])(?:article|story|post|entry)(?:-body|-content)?(?![\w-])")
_OTHER_CONTENT = r"(?:stories|articles?|posts?|news|reads?|reading|content|blogs?|videos|headlines|entries)"
_ASIDE_HEADING = re.compile(
    rf"(?:more|other|related|similar|recommended|recent|latest|popular|top|trending|featured|suggested)"
    rf"(?: \w+)? {_OTHER_CONTENT}|more (?:from|in|like) .*"
    r"|you (?:may|might)(?: also)? (?:like|enjoy|be interested in)"
    r"|(?:most (?:read|popular|viewed|shared)|trending|popular)(?: now| today| this \w+)?"
    r"|recommended(?: for you)?|related|read (?:next|more|also)|also read|up next|keep reading|don.t miss"
    r"|what to read next|editor.?s.? picks?|elsewhere on .*|in other news|sponsored(?: \w+)?|advertisement"
    r"|about (?:me|the author|this (?:blog|site))|(?:our )?newsletter|subscribe(?: to .*)?|follow (?:us|me)"
    r"|recent comments|archives?|blogroll|tag cloud",
    re.IGNORECASE,
)


def find_asides(layout: Layout, features: Features, kept: Mask, scores: LexiconScores, is_docs: bool) -> Mask:
    """Return the teasers and sidebars outside the story. A page with no story, such as an index, has none."""
    found = np.zeros(len(kept), bool)
    story = _story(layout, features, kept)
    if story is None or not (kept[: story.first].any() or kept[story.end :].any()):
        return found
    outside = np.ones(len(kept), bool)
    outside[story.first : story.end] = False
    for index in true_indexes(features.is_heading & outside):
        text = layout.blocks[index].text
        if (
            len(text) <= _MAX_HEADING_LENGTH
            and not found[index]
            and _ASIDE_HEADING.fullmatch(text.rstrip(":.…!"))
        ):
            found[index : _section_end(layout, index, story)] = True
    # An index may open with a few paragraphs too, and its teasers are its content.
    is_named_story = _STORY_NAME.search(f"{story.tag} {story.attributes.get('class')}")
    may_be_index = is_docs or PAGE_TYPES[scores.page_types.argmax()] in ("collection", "listing")
    for teasers in _teaser_lists(layout, features, outside) if is_named_story or not may_be_index else ():
        first = teasers[0].first
        has_heading = first and outside[first - 1] and features.is_heading[first - 1]
        found[first - bool(has_heading) : first] = True
        for teaser in teasers:
            found[teaser.first : teaser.end] = True
    if is_named_story or (not is_docs and scores.probability_of("article") > _MIN_ARTICLE_PROBABILITY):
        for sidebar in _sidebars(layout, features, story):
            found[sidebar.first : sidebar.end] = True
    return found


def _sidebars(layout: Layout, features: Features, story: Box) -> Iterator[Box]:
    """Yield the story's siblings that consist of several short notes, each under a minor heading."""
    for index in true_indexes(features.tree.parent == story.parent):
        box = layout.boxes[index]
        if box is story or not index or layout.blocks[box.first].level < _MIN_WIDGET_LEVEL:
            continue
        blocks = layout.blocks[box.first : box.end]
        levels = [block.level for block in blocks if block.level]
        is_brief = features.size[box.first : box.end].sum() < _MAX_WIDGET_BYTES * len(levels)
        is_plain = all(block.kind in (Kind.TEXT, Kind.HEADING) for block in blocks)
        if len(levels) > 1 and min(levels) >= _MIN_WIDGET_LEVEL and is_brief and is_plain:
            yield box


def _story(layout: Layout, features: Features, kept: Mask) -> Box | None:
    """Return the smallest box around the title that has some paragraphs, but is not the whole page."""
    title = layout.blocks[features.title_block]
    if title.kind is not Kind.HEADING:
        return None
    is_paragraph = kept & (features.size > _MIN_PARAGRAPH_BYTES) & (features.mark_share[Mark.LINK] < 0.5)
    sizes, counts = map(features.tree.sum_inside, [features.size * is_paragraph, is_paragraph])
    index = title.box
    while index > 0 and (sizes[index] < _MIN_STORY_BYTES or counts[index] < 2):
        index = layout.boxes[index].parent
    return layout.boxes[index] if index > 0 else None


def _section_end(layout: Layout, heading: int, story: Box) -> int:
    """Return where a heading's section ends: with its box, at a heading of its rank, or at the story."""
    box = layout.boxes[layout.blocks[heading].box]
    while box.end <= heading + 1 and box.parent >= 0:
        box = layout.boxes[box.parent]
    if box.first <= story.first and story.end <= box.end and heading < story.first:
        return heading + 1  # It labels the story itself, as "Featured article" does.
    level = layout.blocks[heading].level
    later = (i for i in range(heading + 1, box.end) if 0 < layout.blocks[i].level <= level)
    return next((i for i in later if not _leads_elsewhere(layout.blocks[i])), box.end)


def _teaser_lists(layout: Layout, features: Features, outside: Mask) -> list[list[Box]]:
    """Return each series of small sibling boxes that have one heading each, which links to another page."""
    tree = features.tree
    is_headline = features.is_heading & outside & (features.mark_share[Mark.LINK] > 0.9)
    for index in true_indexes(is_headline):
        is_headline[index] = _leads_elsewhere(layout.blocks[index])
    if is_headline.sum() < _MIN_TEASERS:
        return []
    headlines, sizes = tree.sum_inside(is_headline), tree.sum_inside(features.size)
    lengths = tree.end - tree.first
    is_teaser = (
        (headlines == 1) & (sizes < _MAX_TEASER_BYTES) & (lengths > 1) & (lengths <= _MAX_TEASER_BLOCKS)
    )
    by_parent = defaultdict(list)
    for index in true_indexes(is_teaser & outside[tree.first.clip(max=len(outside) - 1)]):
        by_parent[layout.boxes[index].parent].append(layout.boxes[index])
    return [boxes for boxes in by_parent.values() if len(boxes) >= _MIN_TEASERS]


def _leads_elsewhere(block: Block) -> bool:
    targets = (span.target for _, spans in block.runs for span in spans if span.mark is Mark.LINK)
    return any(not target.startswith("#") for target in targets)
