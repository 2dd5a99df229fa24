"""The command line. A call to a running daemon imports only the standard library, and little of that."""

import os
import sys
from importlib import import_module

from webporter.cli import arguments, output
from webporter.errors import Error

_INTERRUPTED = 130
_PIPE_CLOSED = 141


def main() -> int:
    output.use_utf8()
    try:
        status = _run(sys.argv[1:])
        sys.stdout.flush()
        return status
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:  # As with `| head`. Python would try to flush again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _PIPE_CLOSED


def _run(words: list[str]) -> int:
    line = arguments.CommandLine(words)
    try:
        args = line.parse()
        module, _, function = args.handler.partition(":")
        return getattr(import_module(f"{__name__}.{module}"), function)(args) or 0
    except Error as error:
        line.name_the_flag(error)
        output.note(error.message)
        if line.wants_json:
            output.data({"error": error.describe()})
        return error.exit_status
