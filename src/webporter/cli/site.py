"""`webporter site`: indexes, lists and removes sites."""

import re
import sys
from argparse import Namespace

from webporter.cli import calls, output
from webporter.client.output import Json, age
from webporter.errors import InvalidParams

_USAGE = {"index": "URL [--max-pages N]", "list": "[--json]", "remove": "URL"}
_COUNT = re.compile(r"read (\d+) of (\d+) pages")
_BAR_WIDTH = 30


def run(args: Namespace) -> None:
    match args.action, args.url, args.max_pages:
        case "index", str(), _:
            _index(args)
        case "list", None, None:
            _list(args)
        case "remove", str(), None:
            _remove(args)
        case _:
            raise InvalidParams(f"the usage is `webporter site {args.action} {_USAGE[args.action]}`")


class ProgressDisplay:
    """Draws a bar on a terminal. Elsewhere it prints a line whenever the count has grown by a tenth."""

    def __init__(self) -> None:
        self._has_bar = False
        self._next_line = 0.0

    def show(self, message: str) -> None:
        if not (count := _COUNT.fullmatch(message)):
            self.clear()
            output.note(message)
            return
        done, total = map(int, count.groups())
        if sys.stderr.isatty():
            bar = ("#" * (_BAR_WIDTH * done // max(done, total, 1))).ljust(_BAR_WIDTH, "-")
            print(f"\r[{bar}] {message}\x1b[K", end="", file=sys.stderr, flush=True)
            self._has_bar = True
        elif done >= self._next_line:
            output.note(message)
            self._next_line = done + total / 10

    def clear(self) -> None:
        if self._has_bar:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
            self._has_bar = False


def _index(args: Namespace) -> None:
    display = ProgressDisplay()
    try:
        report = calls.call(args, "site.index", "url", "max_pages", on_progress=display.show)
    finally:
        display.clear()
    if args.json:
        output.data(report)
    else:
        for failure in report["failures"]:
            output.note(f"{failure['url']} failed: {failure['message']}")
        others = "".join(f", {report[name]:,} {name}" for name in ("removed", "failed") if report[name])
        pages = output.counted(report["pages"], "page")
        output.line(f"Indexed {pages} of {report['url']} ({_size(report)}){others}.")
    calls.report_warnings(report, args)
    _report_embedding_problem(report)


def _list(args: Namespace) -> None:
    result = calls.call(args, "site.list")
    if args.json:
        output.data(result)
    elif result["sites"]:
        output.table([_row(site) for site in result["sites"]])
        _report_embedding_problem(result["sites"][0])  # All sites share the model.
    else:
        output.note("no site is indexed; `webporter site index URL` adds one")


def _remove(args: Namespace) -> None:
    removed = calls.call(args, "site.remove", "url")
    if args.json:
        output.data(removed)
    else:
        output.line(f"Removed {removed['url']} and its {output.counted(removed['pages'], 'page')}.")


def _report_embedding_problem(site: Json) -> None:
    if problem := site.get("embedding_problem"):
        output.note(f"warning: passages are ranked by their words only, because {problem}")


def _row(site: Json) -> dict[str, str]:
    is_whole = site["pages"] >= site["known_pages"]
    row = {
        "SITE": site["url"],
        "PAGES": f"{site['pages']:,}" + ("" if is_whole else f" of {site['known_pages']:,}"),
        "SIZE": _size(site),
        "AGE": age(site["indexed_at"]) + ("" if site["finished"] else ", unfinished"),
    }
    if (embedded := site.get("embedded_pages")) is not None:
        row["EMBEDDED"] = f"{100 * embedded // max(1, site['pages'])}%"
    return row


def _size(site: Json) -> str:
    return f"{site['bytes'] / (1 << 20):.1f} MiB"
