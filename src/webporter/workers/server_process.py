"""Starts a fork server's process. This module imports little, so that a new daemon can do that first."""

import os
import socket
import subprocess
import sys
from collections.abc import Sequence

JOBS_MODULE = "webporter.workers.jobs"
MEMORY_LIMIT = 1536 << 20

_FORK_SERVER = "webporter.workers.fork_server"
# Python may need these to start. The rest of the daemon's environment can hold secrets.
_INHERITED_VARIABLES = (
    "LD_LIBRARY_PATH",
    "DYLD_LIBRARY_PATH",
    "PYTHONHOME",
    "PYTHONDONTWRITEBYTECODE",
    "PYTHONPYCACHEPREFIX",
)
# The libraries of the optional models would report their use.
_NO_TELEMETRY = {"ORT_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}


class ServerProcess:
    """A new `fork_server` process, and the socket for its commands. It ends when that socket is closed."""

    def __init__(
        self,
        jobs_module: str = JOBS_MODULE,
        memory_limit: int = MEMORY_LIMIT,
        preload_arguments: Sequence[str] = (),
    ) -> None:
        self.commands, child_end = socket.socketpair()
        try:
            self.process = subprocess.Popen(
                [
                    sys.executable,
                    "-P",
                    "-m",
                    _FORK_SERVER,
                    jobs_module,
                    str(memory_limit),
                    *preload_arguments,
                ],
                cwd="/",
                env=minimal_environment(),
                stdin=child_end.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                process_group=0,  # Only the daemon should get Ctrl-C, so that it can let its reads finish.
            )
        except OSError:
            self.commands.close()
            raise
        finally:
            child_end.close()


def minimal_environment() -> dict[str, str]:
    inherited = {name: os.environ[name] for name in _INHERITED_VARIABLES if name in os.environ}
    modules = os.pathsep.join(map(os.path.abspath, sys.path))
    # The model is too small to gain from threads, and each would reserve memory.
    return inherited | _NO_TELEMETRY | {"PYTHONPATH": modules, "OPENBLAS_NUM_THREADS": "1"}
