"""Writes the selected blocks as Markdown, and finds the sections that they form."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from itertools import filterfalse, groupby, pairwise

from msgspec.structs import replace

from webporter.extract import markdown, sections
from webporter.extract.document import TERM_LEVEL, Options, Section
from webporter.extract.html import line_numbers, references, tables
from webporter.extract.html.blocks import (
    LINE_BREAK,
    Block,
    Cell,
    Kind,
    Layout,
    Mark,
    Run,
    Span,
    Table,
    run_spans,
    run_text,
)
from webporter.extract.html.links import LinkResolver
from webporter.text import one_line, visible

_MAX_SECTION_TITLE_LENGTH = 300
_DELIMITERS = {Mark.STRONG: "**", Mark.EMPHASIS: "*", Mark.STRIKETHROUGH: "~~", Mark.MATH: "$"}
_STARRED_MARKS = (Mark.STRONG, Mark.EMPHASIS)
_UNESCAPED_MARKS = (Mark.CODE, Mark.MATH, Mark.FOOTNOTE)
_PLAIN_MARKS = (Mark.CONTROL, Mark.AUTHOR)  # These have no form in Markdown.
_CODE = Span(Mark.CODE)
_CODE_BLOCK, _HEADING = Kind.CODE, Kind.HEADING  # Looking up a member of an enum is slow.
_SUBSCRIPT_DIGITS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_SUBSCRIPT = re.compile(r"[\w+−=,-]{1,12}")  # Longer text in <sub> is small print, not a subscript.
# This noncharacter stands for a space in code until other whitespace is collapsed.
_KEPT_SPACE = "\ufdd0"
_SPACES = re.compile(r"[^\S\u3000]+")  # An ideographic space is kept as it is.


def render(
    layout: Layout, selected: Iterable[int], resolver: LinkResolver | None
) -> tuple[str, tuple[Section, ...]]:
    """Return the Markdown and sections of the selected blocks. With no resolver, links are plain text."""
    writer, blocks = markdown.Writer(), layout.blocks
    offsets: dict[int, int] = {}
    code = [index for index, block in enumerate(blocks) if block.kind is _CODE_BLOCK]
    needless = {number for index in code for number in line_numbers.blocks_before(blocks, index)}
    needless |= {n - 1 for n in code if n and _names_language(blocks[n - 1], blocks[n])}
    for index in filterfalse(needless.__contains__, selected):
        block = blocks[index]
        if not block.kind:  # Plain text is by far the most common kind.
            if text := _render_inline(block.runs, resolver):
                offsets[index] = writer.add(markdown.paragraph(text), block.nests)
        else:
            for text in filter(None, _render_block(block, resolver)):
                offsets.setdefault(index, writer.add(text, block.nests))
    content = writer.text()
    return content, _find_sections(layout, offsets, content)


def render_with_options(
    layout: Layout, selected: Iterable[int], url: str, options: Options
) -> tuple[str, tuple[Section, ...]]:
    """Render the selected blocks, with tables and links only if they are wanted. `url` is the base."""
    wanted = [index for index in selected if options.tables or not layout.blocks[index].table]
    return render(layout, wanted, LinkResolver(url) if options.links else None)


def write_blocks(layout: Layout, selected: Iterable[int], url: str, options: Options) -> str:
    """Return only the Markdown that `render_with_options` gives."""
    return render_with_options(layout, selected, url, options)[0]


def _names_language(label: Block, code: Block) -> bool:
    """Return whether a block only names the language of the code below it, which the fence does too."""
    return bool(code.language) and label.text == code.language and label.kind is Kind.TEXT


def _find_sections(layout: Layout, offsets: Mapping[int, int], content: str) -> tuple[Section, ...]:
    """Return a section for each heading and defined term. `offsets` says where each rendered block starts."""
    length, names = len(content), references.QualifiedNames(layout)
    indexes, starts = list(offsets), [*offsets.values(), length]

    def offset_of(index: int) -> int:
        return starts[bisect_left(indexes, index)]

    found: list[Section] = []
    in_code: list[Section] = []
    for index, start in offsets.items():
        if not (block := layout.blocks[index]).kind:
            may_be_option = block.text[:1] == "-" or " -" in block.text
            if may_be_option and (option := references.indented_option(layout, index)):
                title, after = option[0][:_MAX_SECTION_TITLE_LENGTH], option[1]
                found.append(Section(title, TERM_LEVEL, start, offset_of(after)))
            continue
        if block.kind is _CODE_BLOCK:
            in_code += references.manual_sections(block, content, start)
        elif block.table and block.text[:1] == "-" and not block.table.header_rows:
            found += references.option_rows(content, start, offset_of(index + 1))
        # A heading inside a quotation or an admonition does not end the section around it.
        is_heading = block.kind is _HEADING and not any(nest.is_quotation for nest in block.nests)
        if is_heading or block.definition_end:
            level = block.level if is_heading else TERM_LEVEL
            end = start if is_heading else offset_of(references.definition_end(layout, index))
            # The section's id may be on a dropped block just before it, such as a label or a source link.
            inherited = layout.blocks[index - 1].anchors if index and index - 1 not in offsets else []
            title = one_line(block.text)[:_MAX_SECTION_TITLE_LENGTH]
            anchors = dict.fromkeys([*block.anchors, *inherited, *names.of(block)])
            first = references.entry_start(layout, index) if is_heading else index
            for badge in layout.blocks[first:index]:
                anchors |= dict.fromkeys(badge.anchors)
            found.append(Section(title, level, offset_of(first), end, tuple(anchors)))
    # Where a page has entries for its options, a code block that lists them is only a summary.
    if in_code and not any(section.title.startswith("-") for section in found):
        found = sorted(found + in_code, key=lambda section: section.start)
    # The id of a box that extends past the section, such as "content", does not name that section.
    named = {name for section in found for name in section.anchors}
    boxes = [box for box in layout.boxes if box.attributes.get("id") in named] if named else []
    ends = {box.attributes["id"]: offset_of(box.end) for box in boxes}
    return tuple(
        replace(section, anchors=tuple(name for name in section.anchors if ends.get(name, 0) <= section.end))
        for section in sections.close(found, length)
    )


def _render_block(block: Block, resolver: LinkResolver | None) -> list[str]:
    """Return the Markdown blocks for a block that is not plain text. Only a table can give more than one."""
    if block.table:
        return _render_table(block.table, resolver)
    match block.kind:
        case Kind.HEADING:
            text = _render_inline(block.runs, resolver, ignored=_STARRED_MARKS)
            return [text and markdown.heading(block.level, text)]
        case Kind.TERM:
            if "*" in block.text:  # In bold, the operator `**` would be `******`.
                return [markdown.paragraph(_render_inline(block.runs, resolver, ignored=_STARRED_MARKS))]
            text = _render_inline(block.runs, resolver, ignored=(Mark.STRONG,))
            is_code = text[:1] == text[-1:] == "`"
            return [markdown.paragraph(text if is_code or not text else f"**{text}**")]
        case Kind.CODE:
            return [markdown.fence(block.text, block.language)]
    return [markdown.formula(visible(block.text))]


def _render_table(table: Table, resolver: LinkResolver | None) -> list[str]:
    """Return the table and then its code blocks. A cell cannot contain a fence, so it refers to one below."""
    code_blocks: list[str] = []

    def render_cell(cell: Cell) -> str:
        writer = markdown.Writer()
        for block in cell.blocks:
            if block.kind is not Kind.CODE:
                text = _render_inline(block.runs, resolver)
            elif "\n" in block.text:
                name = f"Code {len(code_blocks) + 1}"
                code_blocks.append(f"{name}:\n{markdown.fence(block.text, block.language)}")
                text = f"({name} below)"
            else:
                text = markdown.code_span(block.text.strip())
            writer.add(text, block.nests)
        return writer.text()

    header, rows = tables.to_grid(table, render_cell)
    return [markdown.table(header, rows) if rows or any(header) else "", *code_blocks]


def _render_inline(runs: Sequence[Run], resolver: LinkResolver | None, ignored: Iterable[Mark] = ()) -> str:
    """Return the Markdown for a block's text, without the formatting of the `ignored` marks."""
    text, has_spans = runs[0] if len(runs) == 1 else ("".join(map(run_text, runs)), any(map(run_spans, runs)))
    # A single backtick cannot form a code span, so it needs no escape.
    escape_backticks = "`" in text and (text.count("`") > 1 or any(_CODE in spans for _, spans in runs))
    if has_spans:
        has_asterisk = "*" in text
        text = _SpanRenderer(resolver, ignored, escape_backticks).render(runs, 0)
        if (has_asterisk or "***" in text) and _would_asterisks_merge(runs):
            text = _SpanRenderer(resolver, _STARRED_MARKS, escape_backticks).render(runs, 0)
    else:
        text = markdown.prose(text, escape_backticks)
    if LINE_BREAK not in text:
        return _clean_line(text).replace(_KEPT_SPACE, " ")
    return "\n".join(filter(None, map(_clean_line, text.split(LINE_BREAK)))).replace(_KEPT_SPACE, " ")


def _would_asterisks_merge(runs: Sequence[Run]) -> bool:
    """Return whether the asterisks of bold or italics would meet each other or those of the text.

    Manual pages set `char *path` and `{n,m}` in alternating fonts, which would be unreadable as Markdown.
    """
    pieces = [
        ("`" if _CODE in spans else text, {span.mark for span in spans if span.mark in _STARRED_MARKS})
        for text, spans in runs
        if text
    ]
    if any(marks and "*" in text for text, marks in pieces):
        return True
    for (before, left), (after, right) in pairwise(pieces):
        touch = not (before[-1].isspace() or after[0].isspace())
        if touch and left != right and ("*" in (before[-1], after[0]) or (left - right and right - left)):
            return True
    return False


def _clean_line(line: str) -> str:
    """Remove soft hyphens and invisible characters, and collapse whitespace."""
    # With the usual whitespace gone, nearly every line is printable, and needs no slow search.
    line = line.strip().replace("\n", " ").replace("\t", " ").replace("\xa0", " ")
    if line.isprintable():
        return " ".join(line.split()) if "  " in line else line
    line = visible(line.replace("\xad", ""))
    return _SPACES.sub(" ", line).strip() if "\u3000" in line else " ".join(line.split())


class _SpanRenderer:
    """Writes runs as Markdown, with one pair of delimiters around neighbouring runs that share a span."""

    def __init__(
        self, resolver: LinkResolver | None, ignored: Iterable[Mark], escape_backticks: bool
    ) -> None:
        self._resolver = resolver
        self._ignored = (*ignored, *_PLAIN_MARKS) if resolver else (*ignored, *_PLAIN_MARKS, Mark.LINK)
        self._escape_backticks = escape_backticks

    def render(self, runs: Sequence[Run], depth: int) -> str:
        """Return the Markdown for runs whose outermost `depth` spans the caller writes."""
        if len(runs) == 1:
            ((text, spans),) = runs
            if len(spans) > depth:
                return self._render_span(spans[depth], runs, depth)
            return markdown.prose(text, self._escape_backticks)
        pieces = [""]
        for spans, group in groupby(runs, lambda run: run[1][depth : depth + 1]):
            if spans:
                text = self._render_span(spans[0], list(group), depth)
                pieces[-1:] = markdown.before_span(pieces[-1], text), text
            else:
                pieces.append(markdown.prose("".join(map(run_text, group)), self._escape_backticks))
        return "".join(pieces)

    def _render_span(self, span: Span, runs: Sequence[Run], depth: int) -> str:
        if span.mark in _UNESCAPED_MARKS:
            text = visible("".join(map(run_text, runs))).replace(LINE_BREAK, " ")
            if span == _CODE and "\n" not in text and ("  " in text or text == " "):
                inner = text.strip() or text
                text = text.replace(inner, inner.replace(" ", _KEPT_SPACE))
        else:
            text = self.render(runs, depth + 1)
        if span.mark in self._ignored or not (stripped := text.strip()):
            return text
        return text.replace(stripped, self._delimit(span, stripped), 1)  # Delimiters must touch the text.

    def _delimit(self, span: Span, text: str) -> str:
        if delimiter := _DELIMITERS.get(span.mark):
            return delimiter + text + delimiter
        url = self._resolver.followable(span.target) if self._resolver else None
        match span.mark:
            case Mark.CODE:
                return markdown.code_span(text)
            case Mark.LINK if url:
                return markdown.link(text, url)
            case Mark.IMAGE:
                return "!" + markdown.link(text, url)
            case Mark.FOOTNOTE:
                return f"[^{text}]"
            case Mark.SUPERSCRIPT if text[0] != "[" and text not in ("st", "nd", "rd", "th", "®", "™"):
                # Without the caret, 2 to the 10th would read as 210.
                return f"^{text}" if text.lstrip("-−").isalnum() else f"^({text})"
            case Mark.SUBSCRIPT if text.isdecimal():
                return text.translate(_SUBSCRIPT_DIGITS)
            case Mark.SUBSCRIPT if _SUBSCRIPT.fullmatch(bare := text.strip("*`")):
                return f"_{bare}" if bare.isalnum() else f"_({bare})"
        return text
