"""Names that are spelt exactly, such as `-S`, `\\dt` and `%H`, and the titles that declare them."""

import re
from collections.abc import Callable

from webporter.views import titles

_SYMBOL = re.compile(r"[-\\%]\S")
_SIGN = re.compile(r"[-+\\%$@/:.<]?")
_NEGATION = re.compile(r"(?<=-)\[(no-?)\]")
_ARGUMENTS = re.compile(r"(?<=\w)[,=+\[()<].*")
# What may follow a whole name: its argument, or another name.
_AFTER_SYMBOL = r"(?=$|[\s,;:=/\[\](){…]|\.\.\.|<\w|\|[^(])"
_AFTER_WORD = r"(?=$|[,=\[…]|<\w| [-<\[{]| or | and )"
_CAPITALS = re.compile(r"[A-Z][A-Z\d_ ]+")
_LONGEST_ABBREVIATION = 3


def is_symbol(name: str) -> bool:
    return bool(_SYMBOL.match(name))


def listed(text: str) -> list[str]:
    """The symbols without their arguments: `-n` and `--count`, for `-n <n>, --count=<n>`."""
    # The outline may have cut the last one short.
    tokens = [token for token in _NEGATION.sub("", text).split() if not token.endswith("…")]
    return [
        _ARGUMENTS.sub("", token).rstrip(",") for token in tokens if is_symbol(token) and token[0] == text[0]
    ]


def mentioning(symbol: str) -> Callable[[str], bool]:
    """Whether a title has it whole: `-S` is in `-S<string>`, and in neither `-s` nor `-Sx`."""
    has_it = re.compile(rf"(?<![^\s,|/(\[]){re.escape(symbol)}{_AFTER_SYMBOL}").search
    return lambda title: any(map(has_it, {title, _NEGATION.sub("", title), _NEGATION.sub(r"\1", title)}))


def declaring(name: str) -> Callable[[str], bool]:
    """Whether a title is the entry of that name, perhaps with arguments or among other names."""
    if is_symbol(name):
        mentions_it = mentioning(name)
        return lambda title: title.lstrip("[(").startswith(name[0]) and mentions_it(title)
    lists_it = re.compile(rf"(?:^|, | or | and ){re.escape(name)}{_AFTER_WORD}").search

    def declares(title: str) -> bool:
        if _CAPITALS.fullmatch(title):
            return "_" in title and name in title.split()  # Variables that share a definition.
        return titles.name(title) == title and bool(lists_it(title))

    return lambda title: name in title and declares(title)


def may_mean(name: str, title: str) -> bool:
    """A sign may be left out, but not changed. Beside one, a short name must be spelt exactly."""
    signs = {_sign(name), _sign(title)} - {""}
    return not signs or (len(signs) == 1 and (len(name) > _LONGEST_ABBREVIATION or name in title))


def _sign(name: str) -> str:
    return name[:1] if _SIGN.fullmatch(name[:1]) else ""
