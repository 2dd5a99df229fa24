"""Fifty clients work one daemon on loopback, while faults are injected.

    python contrib/soak/soak.py [--seconds 600] [--seed 0]

Needs Linux and no network. Exits with 1 unless every request got exactly one answer, and its own; only a
fault made one fail; memory, descriptors, threads and the cache file levelled off; and nothing was left held.

The daemon is killed only in the first fifth of the run, so that one process lives through the rest. Under
two minutes, that one may still be warming up when it is judged.
"""

import argparse
import asyncio
import os
import sys
import tempfile
from contextlib import AsyncExitStack
from random import Random

import clients
import faults
import gauges
from daemon import Daemon
from ledger import Ledger
from web import Web
from work import Work

CLIENTS = {
    clients.on_socket: 28,
    clients.after_changes: 2,
    clients.in_session: 6,
    clients.through_mcp: 8,
    clients.at_command_line: 6,
}
CACHE_BYTES = 8 << 20  # Small, so that eviction begins early.


def configure(folder: str, web: Web) -> None:
    """Every process that is started from here belongs to an instance of its own."""
    settings = {
        "data_dir": folder,
        "searxng_url": web.searxng,
        "allow_networks": web.NETWORK,
        "allow_ports": "*",
        "cache_max_bytes": CACHE_BYTES,
        "search_timeout": 3,
        "search_concurrency": 8,
        "search_rate": 0,
        "read_ttl": 20,
    }
    for name in [name for name in os.environ if name.startswith("WEBPORTER_")]:
        del os.environ[name]
    os.environ.update({f"WEBPORTER_{key.upper()}": str(value) for key, value in settings.items()})


async def soak(seconds: float, seed: int) -> bool:
    async with AsyncExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="webporter-soak-"))
        web, ledger = await stack.enter_async_context(Web()), Ledger()
        configure(folder, web)
        daemon = await stack.enter_async_context(Daemon(ledger))
        door = (await daemon.call("session.open", policy="off"))["socket"]
        scene = clients.Scene(daemon, door, Work(web, Random(seed)), ledger)
        async with asyncio.TaskGroup() as group:
            for client, count in CLIENTS.items():
                for _ in range(count):
                    group.create_task(client(scene))
            for fault in faults.RECURRING:
                group.create_task(faults.recur(fault, scene))
            try:
                await faults.kill_the_daemon(scene, within=seconds / 5)
                samples = await gauges.record(daemon, seconds * 4 / 5)
            finally:
                scene.ending.set()
        await daemon.check_at_rest()
        ledger.check_excuses(len(CLIENTS))
        gauges.judge(samples, ledger)
    print(ledger.report())
    return not ledger.violations


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--seconds", type=float, default=600, help="how long it runs (default: 600)")
    parser.add_argument("--seed", type=int, default=0, help="of the work and the faults (default: 0)")
    arguments = parser.parse_args()
    if not 30 <= arguments.seconds <= 86_400:
        parser.error("--seconds must be from 30 to 86400")
    return 0 if asyncio.run(soak(arguments.seconds, arguments.seed)) else 1


if __name__ == "__main__":
    sys.exit(main())
