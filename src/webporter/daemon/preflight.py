"""Loads all that a daemon and its workers load, and exits with an error if that fails.

A running daemon runs this module of a newly installed build before it makes way, so its name must not change.
"""

from importlib import import_module

from webporter.client.paths import Paths
from webporter.config.loader import Startup
from webporter.extract import formats
from webporter.workers import jobs

_MODULES = (
    "cli.instance",
    "daemon.main",
    "daemon.serving",
    "daemon.searches",
    "gateways.mcp.server",
    "container.docker",
)

if __name__ == "__main__":
    Startup.read(Paths())
    for module in [*(f"webporter.{name}" for name in _MODULES), *(row.module for row in formats.FORMATS)]:
        import_module(module)
    jobs.preload()
