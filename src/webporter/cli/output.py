"""Data goes to stdout; diagnostics and progress go to stderr."""

import io
import json
import os
import sys


def prepare() -> None:
    """Pages come in every script, whatever the locale. A stream that the caller closed is discarded."""
    sys.stdout = sys.stdout or open(os.devnull, "w")  # noqa: SIM115
    sys.stderr = sys.stderr or open(os.devnull, "w")  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")


def data(value: object, pretty: bool = False) -> None:
    print(json.dumps(value, ensure_ascii=False, indent=2 if pretty else None))


def fields(rows: dict[str, object]) -> None:
    width = max(map(len, rows)) + 2
    for name, value in rows.items():
        print(f"{name + ':':{width}}{value}")


def table(rows: list[dict[str, str]]) -> None:
    """The rows' keys are the headings."""
    lines = [list(rows[0]), *(list(row.values()) for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(map(str.ljust, line, widths)).rstrip())


def note(message: str) -> None:
    sys.stdout.flush()
    print(f"webporter: {message}", file=sys.stderr)


def counted(number: int, singular: str, plural: str = "") -> str:
    return f"{number:,} {singular if number == 1 else plural or singular + 's'}"
