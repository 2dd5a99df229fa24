"""Writes Markdown: the syntax of each construct, and the escaping that keeps other text literal."""

import re
from collections.abc import Sequence
from itertools import filterfalse
from string import ascii_lowercase

from msgspec import Struct

_BACKTICKS = re.compile(r"`+")
_STARRED = re.compile(r"(?<!\*)\*{1,3}(?=[^\s*])[^*\n]{0,200}[^\s*]\*{1,3}")
_UNDERSCORED = re.compile(r"(?<!\w)_{1,3}[^\W_](?:[^\n]{0,200}?[^\s_])??_{1,3}(?!\w)")
_STRUCK = re.compile(r"~~(?=[^\s~][^~\n]{0,200}~~)")
_TEX = re.compile(r"(\$\$[^$`]{1,500}\$\$|\\\([^`]{1,200}?\\\)|\\\[[^`]{1,500}?\\\])")
_OPENS_BLOCK = (
    r"#{1,6}(?: |$)|[-+*](?: |$)|>|`{3,}+[^`\n]*+$|~~~|<[a-zA-Z/!?]|\[[^\]\n]{1,200}\]:"
    r"|(?:[-:| ]++|=++|[* ]{3,}+|[_ ]{3,}+)$"  # A rule, or the line under a heading or a table's header.
)
# A leading number needs no escape, because it reads the same as the marker of a list item.
_BLOCK_MARKER = re.compile(rf"^(?:\d{{1,9}}[.)] )*+(?={_OPENS_BLOCK})(?![:| ]+$)", re.MULTILINE)
_CLOSING_HASHES = re.compile(r"(?<![^ ])#+$")
_NUMERALS = {
    "m": 1000, "cm": 900, "d": 500, "cd": 400, "c": 100, "xc": 90, "l": 50, "xl": 40, "x": 10, "ix": 9,
    "v": 5, "iv": 4, "i": 1,
}  # fmt: skip


class Nest(Struct, eq=False, gc=False):
    """A container of blocks: a list item, a quotation or a footnote."""

    marker: str  # Starts its first line.
    indent: str  # Starts its other lines.
    owner: int  # Identifies the list, so it is the same for all the items of one.
    is_admonition: bool = False
    label: str = ""  # Such as "b.", of an item in a list that Markdown cannot number.

    @classmethod
    def item(cls, number: int | None, owner: int) -> "Nest":
        marker = "- " if number is None else f"{number}. "
        return cls(marker, " " * len(marker), owner)

    @classmethod
    def lettered_item(cls, number: int, style: str, owner: int) -> "Nest":
        """Return an item that counts in letters or Roman numerals. `style` is "a", "A", "i" or "I"."""
        label = _roman(number) if style in "iI" else _letters(number)
        return cls("- ", "  ", owner, label=f"{label.upper() if style.isupper() else label}.")

    @classmethod
    def quotation(cls, owner: int) -> "Nest":
        return cls("> ", "> ", owner)

    @classmethod
    def admonition(cls, owner: int) -> "Nest":
        return cls("> ", "> ", owner, is_admonition=True)

    @classmethod
    def footnote(cls, label: str, owner: int) -> "Nest":
        return cls(f"[^{label}]: ", "    ", owner)

    @property
    def is_quotation(self) -> bool:
        return self.marker == "> "

    @property
    def footnote_label(self) -> str:
        return self.marker[2:-3] if self.marker[0] == "[" else ""


def _letters(number: int) -> str:
    rest, last = divmod(number - 1, len(ascii_lowercase))
    return (_letters(rest) if rest else "") + ascii_lowercase[last]


def _roman(number: int) -> str:
    text = ""
    for numeral, value in _NUMERALS.items():
        count, number = divmod(number, value)
        text += numeral * count
    return text


class Writer:
    """Joins blocks into one text, with the markers and indents of the containers that each block is in."""

    def __init__(self) -> None:
        self.length = 0
        self._pieces: list[str] = []
        self._nests: Sequence[Nest] = ()

    def add(self, text: str, nests: Sequence[Nest] = ()) -> int:
        """Append a block inside its containers, outermost first. Return the offset of its first line."""
        for nest in nests:
            if nest.label and nest not in self._nests:
                depth = nests.index(nest) + 1
                if depth == len(nests) and not text.startswith(("```", "#", "|", "$$")):
                    return self._append(f"{nest.label} {text}", nests)
                self._append(nest.label, nests[:depth])  # Only a paragraph can share the label's line.
        return self._append(text, nests)

    def _append(self, text: str, nests: Sequence[Nest]) -> int:
        previous, self._nests = self._nests, nests
        gap = "\n" if self._pieces else ""
        if not nests:
            gap *= 2
        elif gap and not _continues_list(previous, nests):
            gap += "".join([nest.indent for nest in nests if nest in previous]).rstrip() + "\n"
        if nests:
            prefix = "".join([nest.indent if nest in previous else nest.marker for nest in nests])
            text = prefix + (_indent_later_lines(text, nests) if "\n" in text else text)
        self._pieces += gap, text
        self.length += len(gap) + len(text)
        return self.length - len(text)

    def text(self) -> str:
        return "".join(self._pieces)


def _indent_later_lines(text: str, nests: Sequence[Nest]) -> str:
    first, *rest = text.split("\n")
    indent = "".join([nest.indent for nest in nests])
    return "\n".join([first, *(indent + line if line else indent.rstrip() for line in rest)])


def _continues_list(previous: Sequence[Nest], nests: Sequence[Nest]) -> bool:
    """Return whether an item needs no blank line before it. A sublist that starts above 1 needs one."""
    opened = next(filterfalse(previous.__contains__, nests), None)
    if opened is None or opened.is_quotation:
        return False
    owners = {nest.owner for nest in previous if not nest.is_quotation}
    return opened.owner in owners or (opened.marker in ("- ", "1. ") and nests[0].owner in owners)


def prose(text: str, escape_backticks: bool) -> str:
    """Escape only what would be read as emphasis, code or a link: snake_case and 2 * 3 stay as they are."""
    # Here and below, the search for one character comes first because it is several times faster.
    if "\\" not in text and not ("$" in text and "$$" in text):
        return _escape_inline(text, escape_backticks)
    pieces = _TEX.split(text)  # Formulas in TeX are not escaped.
    pieces[::2] = [_escape_inline(piece, escape_backticks) for piece in pieces[::2]]
    return "".join(pieces)


def _escape_inline(text: str, escape_backticks: bool) -> str:
    if escape_backticks:
        text = text.replace("`", r"\`")
    if "*" in text:
        text = _STARRED.sub(lambda found: found[0].replace("*", r"\*"), text)
    if "_" in text:
        text = _UNDERSCORED.sub(_escape_underscores, text)
    if "~" in text:
        text = _STRUCK.sub(r"\\~\\~", text)
    return text.replace("](", r"]\(") if "]" in text else text


def _escape_underscores(found: re.Match[str]) -> str:
    # A name such as __init__ becomes code, because with backslashes it could not be copied or searched for.
    return code_span(found[0]) if found[0].isidentifier() else "\\" + found[0]


def paragraph(text: str) -> str:
    """Escape only what would turn a line of prose into another kind of block."""
    if "\n" not in text and (text[:1].isalpha() or not _BLOCK_MARKER.match(text)):
        return text
    return _BLOCK_MARKER.sub(lambda found: found[0] + "\\", text)


def before_span(text: str, span: str) -> str:
    """Escape a final `!` or backslash, which would turn the next span into an image or into plain text."""
    if text[-1:] == "!" and span[:1] == "[" and span[-1] == ")":
        return text[:-1] + r"\!"
    return text + "\\" if text[-1:] == "\\" and span[:1] in ("`", "*", "[") else text


def heading(level: int, text: str) -> str:
    text = text.replace("\n", " ")
    return "#" * level + " " + (_CLOSING_HASHES.sub(r"\\\g<0>", text) if text[-1:] == "#" else text)


def formula(tex: str) -> str:
    """Return a display formula. TeX cannot be escaped, so a line that would open a block is joined up."""
    lines = filter(None, map(str.strip, tex.splitlines()))
    return "$$" + "".join((" " if _BLOCK_MARKER.match(line) else "\n") + line for line in lines) + "\n$$"


def fence(code: str, language: str) -> str:
    """Return a code block, with a fence that is longer than any run of backticks in the code."""
    marks = "`" * max(3, _longest_backticks(code) + 1)
    return f"{marks}{language}\n{code}\n{marks}"


def code_span(code: str) -> str:
    marks = "`" * (_longest_backticks(code) + 1)
    padding = " " if "`" in (code[0], code[-1]) else ""
    return f"{marks}{padding}{code}{padding}{marks}"


def link(text: str, url: str | None) -> str:
    if text.count("[") != text.count("]"):
        text = text.replace("[", r"\[").replace("]", r"\]")
    if not url:
        return f"[{text}]"
    return f"[{text}](" + url.replace("(", "%28").replace(")", "%29").replace(" ", "%20") + ")"


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(_cell, line)) + " |" for line in lines)


def _cell(text: str) -> str:
    text = text.replace("|", r"\|")
    return "<br>".join(filter(None, text.split("\n"))) if "\n" in text else text


def _longest_backticks(text: str) -> int:
    return max(map(len, _BACKTICKS.findall(text)), default=0) if "`" in text else 0
