"""Converts a piece of HTML that is all content, such as a feed's entry, to Markdown."""

from webporter.extract.document import Options
from webporter.extract.html.parsing import parse
from webporter.extract.html.render import write_blocks
from webporter.extract.html.walk import Walker, WalkOptions


def to_markdown(markup: str, url: str, options: Options) -> str:
    """Return the Markdown of all the visible text. Links are resolved against `url`."""
    if not markup or (body := parse(markup.encode(errors="ignore")).body) is None:
        return ""
    layout = Walker(WalkOptions()).walk(body)
    return write_blocks(layout, range(len(layout.blocks)), url, options)
