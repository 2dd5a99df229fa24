"""A PDF's title, author and date. Its properties often hold only what some program left there."""

import re
from datetime import date
from itertools import dropwhile, takewhile

from webporter.extract.pdf.file import File

_PLACEHOLDER = re.compile(
    r"\W*(untitled|unknown|unspecified|anonymous|none|null|no title|title|author|user|admin(istrator)?"
    r"|(untitled )?document|(powerpoint )?presentation|slide|family given)?[\W\d]*",
    re.IGNORECASE,
)
_FILE_NAME = re.compile(
    r"microsoft \w+ - .*|.*\.(pdf|docx?|pptx?|xlsx?|od[tp]|rtf|dvi|tex|e?ps|indd|qxd|fm|html?|txt)",
    re.IGNORECASE,
)
_DATE = re.compile(r"(?:D:)?(\d{4}-?\d\d-?\d\d)")
_PROMINENT = 1.15  # Times the size of the page's smaller type.
_MOST_TITLE_LINES = 3
_LONGEST_TITLE = 300


def title(file: File) -> str:
    given = file.properties.get("Title", "")
    return _prominent_text(file) if _PLACEHOLDER.fullmatch(given) or _FILE_NAME.fullmatch(given) else given


def author(file: File) -> str | None:
    given = file.properties.get("Author", "")
    return None if _PLACEHOLDER.fullmatch(given) else given


def published(file: File) -> str | None:
    found = _DATE.match(file.properties.get("CreationDate", ""))
    try:
        return date.fromisoformat(found[1]).isoformat() if found else None
    except ValueError:
        return None


def _prominent_text(file: File) -> str:
    """On the first page that has text, the first in the largest type, or else the top line."""
    first_page = next((page.lines for page in file.pages if page.lines), [])
    # Neither a drop capital nor the stamp that arXiv prints up the margin.
    lines = [line for line in first_page if len(line.text) > 2 and not line.text.startswith("arXiv:")]
    if not lines:
        return ""
    largest = max(line.size for line in lines)
    chosen = lines[:1]
    if largest > _PROMINENT * sorted(line.size for line in lines)[len(lines) // 4]:
        from_title = dropwhile(lambda line: line.size < 0.95 * largest, lines)
        chosen = list(takewhile(lambda line: line.size >= 0.95 * largest, from_title))[:_MOST_TITLE_LINES]
    return " ".join(" ".join(line.text for line in chosen).split())[:_LONGEST_TITLE]
