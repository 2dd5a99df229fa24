"""The command line. To start quickly, it imports only the module of the command that was named."""

import gc
import os
import sys

from webporter.cli import output
from webporter.client.paths import Paths
from webporter.errors import Error, UnsafeUrl

_INTERRUPTED = 130
_PIPE_CLOSED = 141


def main(words: list[str] | None = None) -> int:
    """Run a command line, by default this process's, and return the exit status."""
    output.prepare()
    try:
        try:
            return _run(sys.argv[1:] if words is None else words)
        finally:
            sys.stdout.flush()  # Also after --help, which ends in SystemExit.
            gc.freeze()  # Skips the garbage collection at exit, which takes longer than a cached read.
    except KeyboardInterrupt:
        return _INTERRUPTED
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes again at exit.
        if isinstance(error, BrokenPipeError):  # For example, after `| head`.
            return _PIPE_CLOSED
        output.note(str(error))  # For example, the disk is full.
        return 1


def run_and_exit() -> None:
    """Run this process's command line, and exit with its status."""
    status = main()
    if "threading" not in sys.modules:  # An ordinary call has written its output, and has nothing to close.
        os._exit(status)  # Python's own exit would spend a twentieth of the call on freeing its modules.
    sys.exit(status)


def mcp_main() -> int:
    """Run `webporter-mcp`, which exists for hosts that take a command without arguments."""
    return main(["mcp", *sys.argv[1:]])


def _run(words: list[str]) -> int:
    if words == ["mcp"]:  # Every agent keeps this running, and the parser would add a sixth to its memory.
        from webporter.client.mcp_bridge import StdioBridge

        StdioBridge(None, output.note).run()
        return 0
    from importlib import import_module

    from webporter.cli.commands import CommandLine

    line = CommandLine(words)
    try:
        args = line.parse()
        module, _, function = args.handler.partition(":")
        return getattr(import_module(f"{__name__}.{module}"), function)(args) or 0
    except Error as error:
        line.use_flag_name(error)
        from webporter.client.output import error_with_body

        note = error_with_body(error)
        # With WEBPORTER_SOCKET, we do not know where the daemon's settings are.
        if isinstance(error, UnsafeUrl) and "setting" in error.details and not os.getenv("WEBPORTER_SOCKET"):
            config = Paths().config
            note += f". Settings go in {config}, which `webporter init` writes, and apply after `shutdown`"
        output.note(note)
        if line.wants_json:
            output.data({"error": error.describe()})
        return error.exit_status
