"""Data goes to stdout; diagnostics and progress go to stderr."""

import io
import json
import os
import re
import sys

# What a terminal obeys, or what reorders or breaks a line, less the line feed.
_ACTIVE = r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]"


def prepare() -> None:
    """Pages come in every script, whatever the locale. A stream that the caller closed is discarded."""
    sys.stdout = sys.stdout or open(os.devnull, "w")  # noqa: SIM115
    sys.stderr = sys.stderr or open(os.devnull, "w")  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")


def data(value: object, pretty: bool = False) -> None:
    print(_inert(json.dumps(value, ensure_ascii=False, indent=2 if pretty else None)))


def line(text: str) -> None:
    print(_on_one_line(text))


def fields(rows: dict[str, object]) -> None:
    width = max(map(len, rows)) + 2
    for name, value in rows.items():
        line(f"{name + ':':{width}}{value}")


def table(rows: list[dict[str, str]]) -> None:
    """The rows' keys are the headings."""
    lines = [list(rows[0]), *(list(map(_on_one_line, row.values())) for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for cells in lines:
        print("  ".join(map(str.ljust, cells, widths)).rstrip())


def note(message: str) -> None:
    """A message may span lines, to quote a page between delimiters."""
    sys.stdout.flush()
    print(f"webporter: {_inert(message)}", file=sys.stderr)


def counted(number: int, singular: str, plural: str = "") -> str:
    return f"{number:,} {singular if number == 1 else plural or singular + 's'}"


def _on_one_line(text: str) -> str:
    return _inert(text).replace("\n", "\\n")


def _inert(text: str) -> str:
    """The escapes are JSON's, so JSON keeps its value."""
    return text if text.isprintable() else re.sub(_ACTIVE, lambda found: f"\\u{ord(found[0]):04x}", text)
