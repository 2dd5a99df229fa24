"""`webporter read`, and the printing of a page, which `convert` shares."""

import os
import sys
from argparse import Namespace
from collections.abc import Callable

from webporter.cli import calls, commands, output
from webporter.client.output import (
    Json,
    continuation,
    defuse,
    error_with_body,
    is_trusted,
    page_for_terminal,
    page_notes,
    quote,
)
from webporter.errors import Error, InvalidParams, UnsafeUrl

# The arguments that are not copied to the command that continues a page.
_NOT_REPEATED = ("url", "file", "offset", "snapshot", "fresh", "screenshot", "text")


def run(args: Namespace) -> None:
    if os.path.isfile(args.url):  # A name such as README.md is a valid host name too.
        can_convert = "convert" in commands.COMMANDS  # A sandbox's client cannot.
        other_way = f", and for the file use `{commands.PROGRAM} convert`" if can_convert else ""
        problem = f"{args.url} is a local file, which is not read"
        raise UnsafeUrl(f"{problem}; if you mean a site, add https://{other_way}")
    show(args, args.url, lambda: _read(args))


def _read(args: Namespace) -> Json:
    image_path = args.screenshot
    if image_path is not None:
        args.screenshot = True  # The daemon takes a switch, and never sees the path.
    page: Json = calls.call(args, "read", *commands.COMMANDS["read"].parameters)
    if image_path is not None:
        _save_image(page["image"], image_path)
    return page


def show(args: Namespace, source: str, get_page: Callable[[], Json]) -> None:
    """Print the page of the URL or file `source`, with its warnings and the command that continues it."""
    is_view = any(getattr(args, flag.dest) for flag in commands.VIEW_FLAGS)
    page = _read_quoted(args, is_view, get_page) if args.quote else get_page()
    if args.json:
        output.data(page)
    elif args.quote:
        print(page["content"])
    else:
        _print_content(page, is_view)
    calls.report_warnings(page, args)
    for note in page_notes(page, "--fresh"):
        output.note(note)
    if args.verbose:
        _print_details(page)
    if page["next_offset"] is not None:
        _print_how_to_continue(page, args, source)


def _read_quoted(args: Namespace, is_view: bool, get_page: Callable[[], Json]) -> Json:
    """Read the page, and quote it. An agent sees stderr too, so untrusted messages are quoted as well."""
    try:
        page = get_page()
    except Error as error:
        if not is_trusted(error.kind, error.details.get("parameter")):
            error.message = f"{error.kind}\n{quote(error.message)}"
        if args.json and (body := error.details.pop("body", None)):  # In the details, it would be unquoted.
            error.message = error_with_body(Error(error.message, body=body))
        raise
    for warning in page["warnings"]:
        if not is_trusted(warning["kind"]):
            warning["message"] = f"{warning['kind']}\n{quote(warning['message'])}"
    defused = {name: defuse(value) for name, value in page.items() if isinstance(value, str)}
    content = page["content"] if args.json else page_for_terminal(page, is_view)
    return page | defused | {"content": quote(content)}


def _save_image(image: Json, path: str) -> None:
    from base64 import b64decode

    try:
        with open(path, "wb") as file:
            file.write(b64decode(image["data"]))
    except OSError as error:
        message = f"cannot save the screenshot as {path!r}: {error.strerror}; name another file"
        raise InvalidParams(message) from error


def _print_content(page: Json, is_view: bool) -> None:
    """Print the text with a final newline. In a pipe, add none to raw text or to a part that continues."""
    text = page_for_terminal(page, is_view)
    is_exact = page["truncated"] or (page["engine"] == "raw" and not is_view)
    if is_exact and (sys.stdout.isatty() or os.path.sameopenfile(sys.stdout.fileno(), sys.stderr.fileno())):
        is_exact = False  # A prompt or a message would follow on the same line.
    sys.stdout.write(text if is_exact or text[-1:] in ("", "\n") else text + "\n")


def _print_details(page: Json) -> None:
    for url in page["redirects"]:
        output.note(f"redirected to {url.partition('?')[0]}")  # A query string may hold a token.
    details = (
        f"{page['bytes']:,} bytes, read by the {page['engine']} extractor into "
        f"{page['total_characters']:,} characters"
    )
    if page["snapshot"]:  # A converted file has none.
        copy = f"cache {page['cache_state']}, snapshot {page['snapshot']} of {page['fetched_at']}"
        details = f"{page['status']} {page['content_type']}, {details}; {copy}"
    output.note(details)


def _print_how_to_continue(page: Json, args: Namespace, source: str) -> None:
    import shlex

    span, position = continuation(page, args.outline, args.list_links)
    words = [commands.PROGRAM, args.command, source]
    for name, value in position.items():
        words += [f"--{name}", str(value)]
    flags = [*commands.COMMANDS[args.command].args, commands.SESSION]
    for flag in sorted(flags, key=lambda flag: flag.is_switch):
        if flag.dest not in _NOT_REPEATED:
            words += flag.words(getattr(args, flag.dest))
    output.note(f"characters {span}; to continue: {shlex.join(words)}")
