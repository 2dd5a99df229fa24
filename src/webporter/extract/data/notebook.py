"""Converts a Jupyter notebook to Markdown: its cells in order, with their text outputs and no image data."""

import json
import re
from collections.abc import Iterator
from typing import Any

from webporter.extract import markdown, plain_text
from webporter.extract.data import parsing
from webporter.extract.data.parsing import as_array, as_object, as_text
from webporter.extract.decoding import decode_text
from webporter.extract.document import Document, Options, Resource
from webporter.extract.html import snippets
from webporter.extract.sections import SectionWriter
from webporter.text import one_line

_LONGEST_OUTPUT = 10_000
_EMBEDDED_DATA = re.compile(r"data:[\w.+/-]{1,80}(?:;[\w=-]{1,40}){0,3};base64,[A-Za-z\d+/=%\n]++")
# What Python prints for an object that can only be shown in a richer form.
_PLACEHOLDER = re.compile(r"<[^<>\n]*>")
# Format 3 has these keys in place of media types.
_SHORT_NAMES = {"text": "text/plain", "html": "text/html", "latex": "text/latex", "svg": "image/svg+xml"}
_SHORT_NAMES |= {"png": "image/png", "jpeg": "image/jpeg"}


def accepts(resource: Resource) -> bool:
    return parsing.likely_syntax(resource) == "json" and '"nbformat"' in decode_text(resource).text


def convert(resource: Resource, options: Options) -> Document:
    try:
        notebook = parsing.load_object(decode_text(resource).text, "json")
    except parsing.Unparsable as problem:
        return plain_text.unparsed(resource, problem)
    sheets = [notebook, *map(as_object, as_array(notebook.get("worksheets")))]
    cells = [as_object(cell) for sheet in sheets for cell in as_array(sheet.get("cells"))]
    if not (cells and "nbformat" in notebook):
        return plain_text.convert(resource, options)
    writer, language = SectionWriter(), _language(as_object(notebook.get("metadata")))
    for number, cell in enumerate(cells, 1):
        source = _lines(cell.get("source") or cell.get("input"))
        if cell.get("cell_type") == "markdown":
            writer.add_markdown(_without_data(source))
        elif cell.get("cell_type") == "heading" and source:
            level = cell.get("level")
            writer.add_heading(level if level in range(1, 7) and type(level) is int else 1, source)
        elif blocks := [*_code_cell(source, cell, language, resource.url, options)]:
            anchors = [f"cell-id={one_line(as_text(cell['id']))}"] if "id" in cell else []
            writer.add_term(f"Cell {number}", [f"[Cell {number}]", *blocks], f"cell-{number}", *anchors)
    content, sections = writer.finish()
    title = next((section.title for section in sections if section.level == 1), "")
    return Document("notebook", title, content, sections)


def _language(metadata: dict[str, Any]) -> str:
    named = as_object(metadata.get("language_info")).get("name")
    named = named or as_object(metadata.get("kernelspec")).get("language")
    return re.sub(r"[^\w+#-]", "", as_text(named)[:30].lower())


def _code_cell(source: str, cell: dict[str, Any], language: str, url: str, options: Options) -> Iterator[str]:
    if source:
        yield markdown.fence(source, language if cell.get("cell_type") == "code" else "")
    outputs = (_output(as_object(output), url, options) for output in as_array(cell.get("outputs")))
    if shown := [*filter(None, outputs)]:
        yield from ("Output:", *shown)


def _output(output: dict[str, Any], url: str, options: Options) -> str:
    """Return the Markdown of an output, from the plainest of its forms that shows what it holds."""
    if "ename" in output:
        traceback = "\n".join(map(as_text, as_array(output.get("traceback"))))
        return _printed(traceback or f"{as_text(output['ename'])}: {as_text(output.get('evalue'))}")
    forms = as_object(output.get("data")) or {
        media_type: output[name] for name, media_type in _SHORT_NAMES.items() if name in output
    }
    plain = _lines(forms.get("text/plain"))
    if any(media_type.startswith("image/") for media_type in forms):
        is_described = plain and not _PLACEHOLDER.fullmatch(plain)
        return f"![Image]\n\n{_printed(plain)}" if is_described else "![Image]"
    if plain and not _PLACEHOLDER.fullmatch(plain):
        return _printed(plain)
    if written := _lines(forms.get("text/markdown") or forms.get("text/latex")):
        return _printed(_without_data(written))
    if converted := snippets.to_markdown(_lines(forms.get("text/html")), url, options):
        return converted
    if "application/json" in forms:
        return _printed(as_text(json.dumps(forms["application/json"], ensure_ascii=False)))
    return _printed(plain)


def _printed(text: str) -> str:
    """Return text as a terminal would leave it, with only the last state of a progress bar."""
    text = "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in text.split("\n")).strip("\n")
    if (excess := len(text) - _LONGEST_OUTPUT) > 0:
        half = _LONGEST_OUTPUT // 2
        note = f"[{excess} characters are left out here. The raw text has them.]"
        text = f"{text[:half]}\n{note}\n{text[-half:]}"
    return markdown.fence(text, "text") if text.strip() else ""


def _lines(value: Any) -> str:
    """Return a text that is stored either whole or as a list of its lines."""
    return as_text("".join(line for line in as_array(value) if isinstance(line, str)) or value).strip("\n")


def _without_data(text: str) -> str:
    return _EMBEDDED_DATA.sub("data:", text)
