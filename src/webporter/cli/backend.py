"""The commands about SearXNG's container: `up`, `stop`, `update` and `logs`."""

from argparse import Namespace
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from typing import TYPE_CHECKING, Any

from webporter.cli import calls, output
from webporter.client.connection import connect_if_running
from webporter.client.paths import Paths
from webporter.errors import InvalidParams

if TYPE_CHECKING:
    from webporter.search.backends.base import BackendSelector


def up(args: Namespace) -> None:
    result = calls.call(args, "backend.up")
    if result["backend"] == "embedded":
        output.note("searches use the embedded backend, so there is no container to start")
        return
    print(result["url"])
    if result["backend"] == "external":
        output.note("searches go to that instance, so there is no container to start")


def stop(args: Namespace) -> None:
    if connection := connect_if_running(Paths()):
        result = calls.call(args, "backend.stop", "force", connection=connection)
    else:
        result = run_without_daemon(lambda backends: backends.stop(args.force))
    if result["leases"]:
        holders = ", ".join(f"{lease['holder']!r} ({lease['kind']})" for lease in result["leases"])
        print(f"SearXNG stops when these are done with it: {holders}. `webporter stop --force` stops it now.")
    else:
        print("SearXNG stopped." if result["stopped"] else "No container was running.")


def update(args: Namespace) -> None:
    result = calls.call(args, "backend.update")
    output.line(f"{result['image']} {'was updated' if result['updated'] else 'is up to date'}.")


def logs(args: Namespace) -> None:
    if connection := connect_if_running(Paths()):
        log = calls.call(args, "backend.logs", "tail", connection=connection)["logs"]
    else:
        from webporter import params, validation

        try:
            request = validation.convert(params.Logs, {"tail": args.tail})
        except validation.FieldError as error:
            raise InvalidParams(f"--tail {error.problem}") from error
        log = run_without_daemon(lambda backends: backends.require_supervisor().logs(request.tail))
    for line in log.splitlines():
        output.line(line.expandtabs())  # This escapes control characters, which a quoted query may hold.


def run_without_daemon(operation: "Callable[[BackendSelector], Awaitable[object]]") -> Any:
    """Run `operation` on the search backends in this process, for a command that must not start a daemon.

    Return its result as JSON values, as the daemon would.
    """
    import asyncio

    import msgspec

    from webporter.config.loader import Startup
    from webporter.daemon import network
    from webporter.daemon.backends import make_backends

    paths = Paths()
    settings = Startup.read(paths).settings

    async def run() -> object:
        async with AsyncExitStack() as stack:
            backends = make_backends(stack, settings, paths, network.tls_context(settings))
            return await operation(backends)

    return msgspec.to_builtins(asyncio.run(run()))
