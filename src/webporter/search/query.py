"""What is sent to SearXNG for a search, and which searches are the same. Pure."""

import hashlib
import json
import re
import unicodedata
from collections.abc import Sequence

from webporter import params
from webporter.text import one_line

# After a word it closes a question. In `$?`, `a ?? b`, `.*?` or `\d?`, or standing alone, it is code.
_CLOSING_QUESTION_MARK = re.compile(
    r"(?:(?<=\w)(?<!\\\w)|(?<=\w\+\+)|(?<=\w#)|(?<=\w\(\))|(?<=\w[\"'`]))[?？]$"
)
# SearXNG takes these for commands (!engine, :language, <timeout) unless quoted; its ancestor, ?engine too.
_COMMAND = re.compile(r"!!.*|[!:?][^\W_].*|<[^\W_a-zA-Z]+")
# And it answers these by itself, asking no engine.
_RANDOM = {"string", "int", "float", "sha256", "uuid", "color"}
_STATISTICS = {"min", "max", "avg", "sum", "prod", "range"}
# The engines of other categories search one site each, and would take `site:` for a word.
_WEB_CATEGORIES = {"general", "web", "news"}
_MOST_HINTS = 5


def cache_key(request: params.Search, scope: Sequence[str]) -> str:
    """The limit and the domain lists are applied afterwards, so only the hint is part of it."""
    words = unicodedata.normalize("NFC", one_line(request.query)).lower()
    chosen = [sorted({name.lower() for name in names}) for names in (request.engines, request.categories)]
    parts = [_CLOSING_QUESTION_MARK.sub("", words) + hint(request), chosen, _options(request), scope]
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def form(request: params.Search) -> dict[str, str]:
    # Without a locale, the engines' failures come back translated.
    return {"q": text(request), "format": "json", "locale": "en", **_options(request)}


def text(request: params.Search) -> str:
    """The query, such that all of it is searched for."""
    words = [f'"{word}"' if _COMMAND.fullmatch(word) else word for word in one_line(request.query).split()]
    if _is_self_answered(words):
        words[0] = f'"{words[0]}"'
    return " ".join(words) + hint(request)


def hint(request: params.Search) -> str:
    """What follows the query to steer the engines to the allowed domains. They are free to ignore it."""
    domains = sorted(set(request.allowed_domains))
    is_steered = any(word.startswith("site:") for word in request.query.lower().split())
    is_web = _WEB_CATEGORIES.issuperset(map(str.lower, request.categories))
    if is_steered or not is_web or not 0 < len(domains) <= _MOST_HINTS:
        return ""
    return " " + " OR ".join(f"site:{domain}" for domain in domains)


def _is_self_answered(words: Sequence[str]) -> bool:
    match words:
        case ["random", kind]:
            return kind in _RANDOM
        case [function, *operands] if function in _STATISTICS and operands:
            return all(map(_is_number, operands))
    return False


def _is_number(word: str) -> bool:
    try:
        float(word.replace(",", ""))
    except ValueError:
        return False
    return True


def _options(request: params.Search) -> dict[str, str]:
    options = {
        "pageno": request.page,
        "language": request.language and _language(request.language),
        "time_range": request.time_range,
        "safesearch": request.safe_search,
    }
    return {name: str(value) for name, value in options.items() if value is not None}


def _language(typed: str) -> str:
    language, _, region = typed.replace("_", "-").partition("-")
    return language.lower() + (f"-{region.upper()}" if region else "")
