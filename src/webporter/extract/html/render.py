"""The chosen blocks as Markdown, with the sections that they form."""

from collections.abc import Iterable

from webporter.extract import markdown
from webporter.extract.document import Section
from webporter.extract.html import inline, outline, tables
from webporter.extract.html.blocks import Block, Cell, Kind, Layout, Mark, Table
from webporter.extract.html.links import Links
from webporter.text import visible


def render(layout: Layout, chosen: Iterable[int], links: Links | None) -> tuple[str, tuple[Section, ...]]:
    writer, blocks = markdown.Writer(), layout.blocks
    starts: dict[int, int] = {}
    for number in chosen:
        block = blocks[number]
        if number + 1 < len(blocks) and _names_language(block, blocks[number + 1]):
            continue
        for text in filter(None, _texts(block, links)):
            starts.setdefault(number, writer.add(text, block.nests))
    return writer.text(), outline.sections_of(layout, starts, writer.length)


def _names_language(label: Block, sample: Block) -> bool:
    """The fence says it already."""
    return sample.language == label.text != "" and label.kind is Kind.TEXT


def _texts(block: Block, links: Links | None) -> list[str]:
    if block.table:
        return _table(block.table, links)
    match block.kind:
        case Kind.TEXT:
            return [markdown.paragraph(inline.render(block.runs, links))]
        case Kind.HEADING:
            text = inline.render(block.runs, links, ignored=(Mark.STRONG, Mark.EMPHASIS))
            return [text and markdown.heading(block.level, text)]
        case Kind.TERM:
            text = inline.render(block.runs, links, ignored=(Mark.STRONG,))
            is_code = text[:1] == text[-1:] == "`"
            return [markdown.paragraph(text if is_code or not text else f"**{text}**")]
        case Kind.CODE:
            return [markdown.fence(block.text, block.language)]
    return [markdown.formula(visible(block.text))]


def _table(table: Table, links: Links | None) -> list[str]:
    """A cell cannot hold a fence, so the samples follow the table, and the cell names them."""
    samples: list[str] = []

    def text_of(cell: Cell) -> str:
        writer = markdown.Writer()
        for block in cell.blocks:
            if block.kind is not Kind.CODE:
                text = inline.render(block.runs, links)
            elif "\n" in block.text:
                name = f"Code {len(samples) + 1}"
                samples.append(f"{name}:\n{markdown.fence(block.text, block.language)}")
                text = f"({name} below)"
            else:
                text = markdown.code_span(block.text.strip())
            writer.add(text, block.nests)
        return writer.text()

    header, rows = tables.grid(table, text_of)
    return [markdown.table(header, rows) if rows or any(header) else "", *samples]
