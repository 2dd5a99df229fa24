"""The sections that a page's rendered blocks form, and the anchors that name them."""

from bisect import bisect_left
from collections.abc import Mapping

from msgspec.structs import replace

from webporter.extract import sections
from webporter.extract.document import TERM_LEVEL, Section
from webporter.extract.html.blocks import Kind, Layout
from webporter.text import one_line

_LONGEST_TITLE = 300


def sections_of(layout: Layout, starts: Mapping[int, int], length: int) -> tuple[Section, ...]:
    """`starts` holds the offset of each block that was rendered."""
    numbers, offsets = list(starts), [*starts.values(), length]

    def offset_of(number: int) -> int:
        return offsets[bisect_left(numbers, number)]

    found = []
    for number, start in starts.items():
        block = layout.blocks[number]
        # A note's own heading does not end the section that the note stands in.
        is_heading = block.kind is Kind.HEADING and not any(nest.is_quotation for nest in block.nests)
        if is_heading or block.defined_until:
            level, end = (block.level, start) if is_heading else (TERM_LEVEL, offset_of(block.defined_until))
            # A section's id may have come before a label or a source link that was left out.
            dropped = layout.blocks[number - 1].anchors if number and number - 1 not in starts else []
            found.append(
                Section(one_line(block.text)[:_LONGEST_TITLE], level, start, end, (*block.anchors, *dropped))
            )
    # An id on a box that holds more than the section, such as "content", is not the section's.
    reach = {box.attributes["id"]: offset_of(box.end) for box in layout.boxes if "id" in box.attributes}
    return tuple(
        replace(section, anchors=tuple(name for name in section.anchors if reach.get(name, 0) <= section.end))
        for section in sections.close(found, length)
    )
