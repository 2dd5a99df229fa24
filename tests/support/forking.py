"""Starts daemons quickly, by forking them from a process that has already imported their modules.

Importing takes most of a daemon's start. A forked daemon runs the same entry point as any other, and has its
own process, environment and data folder. A test about start-up, imports or memory should carry the marker
`fresh_interpreter`, which turns forking off.
"""

import asyncio
import gc
import multiprocessing
import os
import runpy
import subprocess
import sys
from multiprocessing import forkserver

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(
    [
        "pytest",  # multiprocessing repeats the main script's imports in each child.
        "webporter.cli.commands",
        "webporter.daemon.main",
        "webporter.daemon.serving",
        "webporter.daemon.searches",
        "webporter.gateways.mcp.server",  # A daemon imports this when the first MCP client attaches.
    ]
)
# No module reads these variables while it is imported, so each daemon may have its own values.
_READ_AFTER_IMPORT = ("WEBPORTER_", "PYTEST_", "DOCKER_HOST", "XDG_CONFIG_HOME")


class DaemonForker:
    """Starts the process to fork from, which keeps the present environment and ends with this process."""

    def __init__(self):
        self._env = dict(os.environ)
        forkserver.ensure_running()

    def supports(self, env):
        """Return whether a forked daemon would behave like a new interpreter with this environment."""
        return all(name.startswith(_READ_AFTER_IMPORT) for name, _ in self._env.items() ^ env.items())

    def start(self, env, log_path):
        """Do what `python -m webporter daemon` does, with its output appended to a file."""
        return ForkedProcess(_run_in_foreground, env, log_path)

    def run(self, command, real_run=subprocess.run, **options):
        """Act as `subprocess.run`, but fork if the command is the one by which a client starts a daemon."""
        if command[:4] != [sys.executable, "-P", "-m", "webporter.daemon"] or not self.supports(os.environ):
            return real_run(command, **options)
        (stdout, child_stdout), (stderr, child_stderr) = _CONTEXT.Pipe(False), _CONTEXT.Pipe(False)
        with stdout, stderr:
            with child_stdout, child_stderr:
                ForkedProcess(_run_in_background, dict(os.environ), child_stdout, child_stderr)
            return subprocess.CompletedProcess(command, 0, _read_to_end(stdout), _read_to_end(stderr))


class ForkedProcess:
    """A forked process, with the part of `asyncio.subprocess.Process` that tests use."""

    def __init__(self, function, *arguments):
        self._process = _CONTEXT.Process(target=function, args=arguments, daemon=True)
        self._process.start()
        self.pid = self._process.pid

    @property
    def returncode(self):
        return self._process.exitcode

    async def wait(self):
        while self.returncode is None:  # noqa: ASYNC110
            await asyncio.sleep(0.005)
        return self.returncode


def _read_to_end(pipe):
    with open(pipe.fileno(), "rb", closefd=False) as file:
        return file.read()


def _run_in_foreground(env, log_path):
    with open(log_path, "ab") as log:
        os.dup2(log.fileno(), 1)
        os.dup2(log.fileno(), 2)
    _run_module(env, "webporter", "daemon")


def _run_in_background(env, stdout, stderr):
    os.setsid()
    with stdout, stderr:
        os.dup2(stdout.fileno(), 1)
        os.dup2(stderr.fileno(), 2)
    _run_module(env, "webporter.daemon")


def _run_module(env, module, *words):
    gc.freeze()  # A collection would copy all the memory that is shared with the parent.
    os.environ.clear()
    os.environ.update(env)
    sys.argv[1:] = words
    runpy.run_module(module, run_name="__main__", alter_sys=True)
