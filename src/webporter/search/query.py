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
# SearXNG takes these for commands (!engine, :language, <timeout) unless they are quoted.
_COMMAND = re.compile(r"(?<!\S)(!!\S*|[!:][^\W_]\S*|<\d+)(?!\S)")
# And it answers these by itself, asking no engine.
_SELF_ANSWERED = re.compile(
    r"^(random(?= (?:string|int|float|sha256|uuid|color)$)|(?:min|max|avg|sum|prod|range)(?=(?: [-+.\d]+)+$))"
)


def cache_key(request: params.Search, scope: Sequence[str]) -> str:
    """The limit and the domain lists are applied afterwards, so they are no part of it."""
    words = unicodedata.normalize("NFC", one_line(request.query)).lower()
    chosen = [sorted({name.lower() for name in names}) for names in (request.engines, request.categories)]
    parts = [_CLOSING_QUESTION_MARK.sub("", words), chosen, _options(request), scope]
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def form(request: params.Search) -> dict[str, str]:
    text = _SELF_ANSWERED.sub(r'"\1"', _COMMAND.sub(r'"\1"', one_line(request.query)))
    # Without a locale, the engines' failures come back translated.
    return {"q": text, "format": "json", "locale": "en", **_options(request)}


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
