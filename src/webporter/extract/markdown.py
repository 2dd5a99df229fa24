"""Markdown's syntax: everything that knows how a construct is spelled."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

_BACKTICKS = re.compile(r"`+")
_BLOCK_MARKER = re.compile(
    r"^(?=#{1,6}(?: |$)|[-+*] |>|```[^`\n]*$|~~~|(?:-+|=+|\*{3,}|_{3,})$)", re.MULTILINE
)


@dataclass(frozen=True, slots=True, eq=False)
class Nest:
    """A list item or a quotation. Its first line starts with `marker`, the rest with `indent`."""

    marker: str
    indent: str
    owner: int  # The same for the items of one list.

    @classmethod
    def item(cls, number: int | None, owner: int) -> "Nest":
        marker = "- " if number is None else f"{number}. "
        return cls(marker, " " * len(marker), owner)

    @classmethod
    def quotation(cls, owner: int) -> "Nest":
        return cls("> ", "> ", owner)


@dataclass(frozen=True, slots=True)
class Block:
    text: str
    nests: tuple[Nest, ...]


def join(blocks: Iterable[Block]) -> str:
    lines: list[str] = []
    previous: tuple[Nest, ...] = ()
    for block in blocks:
        if lines and not _continues_list(previous, block.nests):
            lines.append("".join(nest.indent for nest in block.nests if nest in previous).rstrip())
        first, *rest = block.text.split("\n")
        lines.append(
            "".join(nest.indent if nest in previous else nest.marker for nest in block.nests) + first
        )
        indent = "".join(nest.indent for nest in block.nests)
        lines += [indent + line if line else indent.rstrip() for line in rest]
        previous = block.nests
    return "\n".join(lines)


def _continues_list(previous: Sequence[Nest], nests: Sequence[Nest]) -> bool:
    opens_item = bool(nests) and nests[-1] not in previous and nests[-1].indent.isspace()
    owners = {nest.owner for nest in previous if nest.indent.isspace()}
    return opens_item and any(nest.owner in owners for nest in nests)


def paragraph(text: str) -> str:
    """Escape only what would turn a line of prose into another kind of block."""
    return _BLOCK_MARKER.sub(r"\\", text)


def heading(level: int, text: str) -> str:
    return "#" * level + " " + text.replace("\n", " ")


def fence(code: str, language: str) -> str:
    marks = "`" * max(3, _longest_backticks(code) + 1)
    return f"{marks}{language}\n{code}\n{marks}"


def code_span(code: str) -> str:
    marks = "`" * (_longest_backticks(code) + 1)
    padding = " " if "`" in (code[0], code[-1]) else ""
    return f"{marks}{padding}{code}{padding}{marks}"


def destination(url: str) -> str:
    return "(" + url.replace("(", "%28").replace(")", "%29").replace(" ", "%20") + ")"


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(_cell, line)) + " |" for line in lines)


def _cell(text: str) -> str:
    return "<br>".join(filter(None, text.replace("|", r"\|").split("\n")))


def _longest_backticks(text: str) -> int:
    return max(map(len, _BACKTICKS.findall(text)), default=0)
