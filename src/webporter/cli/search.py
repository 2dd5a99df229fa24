"""`webporter search` and `webporter history`."""

from __future__ import annotations

from argparse import Namespace

from webporter.cli import calls, output

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_FLAGS = (
    "limit", "page", "categories", "engines", "language", "time_range", "safe_search", "allowed_domains",
    "blocked_domains", "read", "fresh",
)  # fmt: skip
_SNIPPET_CHARS = 300


def run(args: Namespace) -> None:
    _show(calls.call(args, "search", *_FLAGS, query=" ".join(args.query)), args)


def history(args: Namespace) -> None:
    _show(calls.call(args, "history", "limit", query=" ".join(args.query)), args)


def _show(found: dict[str, Any], args: Namespace) -> None:
    if args.text:
        _print_list(found)
    else:
        output.data(found, args.pretty)
    calls.report_warnings(found, args)
    if args.verbose:
        source = "the cache" if found["cached"] else f"the {found['backend']} backend"
        output.note(f"{output.counted(len(found['results']), 'result')} from {source}")


def _print_list(found: dict[str, Any]) -> None:
    paragraphs = [f"Answer: {answer}" for answer in found["answers"]]
    for number, hit in enumerate(found["results"], 1):
        paragraphs.append(f"{number}. " + "\n   ".join(filter(None, _lines(hit))))
        paragraphs += map(_indented, hit.get("passages", ()))
    if paragraphs:
        print("\n\n".join(paragraphs))
    elif found["suggestions"]:
        output.note("no results; try " + ", or ".join(map(repr, found["suggestions"][:3])))
    else:  # A warning has the better advice.
        output.note("no results" if found["warnings"] else "no results; try other words")


def _lines(hit: dict[str, Any]) -> list[str]:
    lines = [hit["title"], hit["url"], (hit["published"] or "")[:10], _shorten(hit["snippet"])]
    if "snapshot" in hit:
        lines.append(f"Read {hit['fetched_at'][:10]}, snapshot {hit['snapshot']}")
    if "error" in hit:
        lines.append(f"Not read ({hit['error']['kind']}): {hit['error']['message']}")
    if hit.get("passages") == []:
        lines.append("Read, and no passage matches.")
    return lines


def _indented(passage: str) -> str:
    """So that a page's own numbered list cannot pass for hits."""
    return "\n".join(f"   {line}".rstrip() for line in passage.splitlines())


def _shorten(snippet: str) -> str:
    if len(snippet) <= _SNIPPET_CHARS:
        return snippet
    space = snippet.rfind(" ", _SNIPPET_CHARS - 40, _SNIPPET_CHARS)
    return snippet[: space if space > 0 else _SNIPPET_CHARS] + "…"
