"""The daemon's process: takes the lock, loads and runs the server, and executes a new build after an upgrade.

This module imports little, so that the lock is taken before the slow imports.
"""

import os
import resource
import sys
from collections.abc import Callable
from contextlib import suppress

from webporter import system
from webporter.client import lock
from webporter.client.paths import Paths
from webporter.daemon import inheritance
from webporter.daemon.imports import importing_quickly
from webporter.daemon.installation import Installation
from webporter.workers.server_process import ServerProcess

_DESCRIPTORS = 16_384  # Enough for the clients of every socket, and the connections to sites.


def run(
    paths: Paths,
    log_file: str | None = None,
    on_ready: Callable[[], None] = lambda: None,
    expects_read: bool = False,
) -> None:
    """Run the daemon until it stops. Without a `log_file`, it logs to stderr.

    With `expects_read`, the workers load their parsers while the daemon loads its own modules.
    """
    os.umask(0o077)
    lock.acquire(paths)
    inheritance.sockets()  # This also keeps them from the processes that we start.
    _raise_descriptor_limit()
    installation = Installation()
    fork_server = None
    if expects_read:
        with suppress(OSError):  # The read tries again, and reports the failure.
            fork_server = ServerProcess()
    system.release_freed_memory()
    with importing_quickly():
        from webporter.config.loader import Startup
        from webporter.daemon import serving
    startup = Startup.read(paths)
    environment = _environment_for_restart(startup.paths, startup.settings.ca_file)
    os.chdir("/")  # Do not keep the caller's folder in use.
    if sockets := serving.run(startup, installation, environment, log_file, on_ready, fork_server):
        module = ["webporter.daemon"] if log_file else ["webporter", "daemon"]
        os.execve(
            sys.executable, [sys.executable, "-P", "-m", *module], environment | inheritance.pass_on(sockets)
        )


def _environment_for_restart(paths: Paths, ca_file: str) -> dict[str, str]:
    """Return the environment with its paths made absolute, since a new daemon starts in the root folder."""
    absolute = {
        "WEBPORTER_DATA_DIR": "" if paths.is_default else paths.data,
        "WEBPORTER_CA_FILE": ca_file,
        "PYTHONPATH": os.pathsep.join(map(os.path.abspath, os.getenv("PYTHONPATH", "/").split(os.pathsep))),
    }
    return {name: absolute.get(name, value) if value else value for name, value in os.environ.items()}


def _raise_descriptor_limit() -> None:
    current, ceiling = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(current, min(_DESCRIPTORS, ceiling)), ceiling))
