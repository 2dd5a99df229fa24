"""The methods that inspect and control the daemon, its cache and its search backend."""

import asyncio
import os
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import msgspec

from webporter import __version__, params, results
from webporter.config.loader import Startup
from webporter.config.settings import Settings
from webporter.container.supervisor import PULL_SECONDS
from webporter.daemon.doctor import diagnose
from webporter.daemon.lazy import Lazy
from webporter.daemon.methods.hub import LONGEST_CALL_SECONDS
from webporter.read.service import HIT_SECONDS
from webporter.rpc import openrpc
from webporter.rpc.messages import Caller, Method
from webporter.search.backends.base import BackendSelector
from webporter.search.engines import MOST_QUERIES, PROBES
from webporter.search.queue import SearchQueue
from webporter.sites import CHECK_SECONDS, DISCOVERY_SECONDS, LONGEST_RUN_SECONDS
from webporter.store.database import CacheFailed, Database

if TYPE_CHECKING:
    from webporter.daemon.searches import Searches


@dataclass
class AdminMethods:
    startup: Startup
    backends: BackendSelector
    searches: Lazy["Searches"]
    queue: SearchQueue
    database: Database
    counters: results.Counters
    stopping: asyncio.Event
    other_methods: Mapping[str, Method]  # For the OpenRPC document.

    def __post_init__(self) -> None:
        self._started = time.monotonic()
        self.table = {
            "status": Method.of(self.status, is_urgent=True),
            "doctor": Method.of(self.doctor),
            "hello": Method.of(self.hello, is_quiet=True),
            "cache.stats": Method.of(self.cache_stats),
            "cache.clear": Method.of(self.clear_cache),
            "shutdown": Method.of(self.shutdown, is_urgent=True),
            "rpc.discover": Method.of(self.discover),
            "engines": Method.of(self.engines),
            "lease.acquire": Method.of(self.acquire_lease),
            "lease.release": Method.of(self.release_lease),
            "backend.up": Method.of(self.up),
            "backend.stop": Method.of(self.stop),
            "backend.logs": Method.of(self.logs),
            "backend.update": Method.of(self.update),
        }

    # The daemon and its cache

    async def status(self, request: params.Params, caller: Caller) -> results.Status:
        """Describe the daemon, SearXNG and the cache."""
        try:
            cache = results.CacheStatus(**await self.database.stats())
        except CacheFailed as error:
            cache = results.CacheStatus(problem=error.message)
        return results.Status(
            pid=os.getpid(),
            version=__version__,
            uptime=round(time.monotonic() - self._started),
            runtime_dir=self.startup.paths.data,
            **await self.backends.status(),
            leases=self.backends.current.leases.describe(),
            queue={"running": self.queue.running, "waiting": self.queue.waiting},
            cache=cache,
            counters=self.counters.copy(),
        )

    async def doctor(self, request: params.Doctor, caller: Caller) -> results.Diagnosis:
        """Check what search and read need, and start nothing."""
        return await diagnose(self.startup.settings, self.startup.paths, self.backends, request.url)

    async def hello(self, request: params.Hello, caller: Caller) -> results.HelloReply:
        """Compare a client's settings with the daemon's. No other method needs this first."""
        differing = self.startup.differing_variables(request.variables)
        config_changed = await asyncio.to_thread(self.startup.config_changed)
        problem = None
        if differing or config_changed:
            problem = await asyncio.to_thread(self.startup.restart_problem, request.variables)
        deadlines = _deadlines(self.startup.settings)
        return results.HelloReply(__version__, os.getpid(), differing, config_changed, problem, deadlines)

    async def cache_stats(self, request: params.Params, caller: Caller) -> results.CacheStats:
        """Count what the cache holds."""
        return await self.database.stats()

    async def clear_cache(self, request: params.Params, caller: Caller) -> results.ClearedCache:
        """Empty the cache, and count what was removed."""
        return await self.database.clear()

    async def shutdown(self, request: params.Params, caller: Caller) -> results.StoppingDaemon:
        """Finish the requests in flight, stop SearXNG and exit."""
        self.stopping.set()
        return results.StoppingDaemon(os.getpid(), self.startup.paths.data)

    async def discover(self, request: params.Params, caller: Caller) -> results.OpenRpcDocument:
        """Return this document."""
        document = openrpc.document({**self.other_methods, **self.table})
        return msgspec.convert(document, results.OpenRpcDocument)

    # The search backend

    async def engines(self, request: params.Engines, caller: Caller) -> results.EngineReport:
        """Describe each engine's health, or probe the engines and suggest a setting."""
        checker = (await self.searches.get()).engine_checker
        if request.check:
            return await checker.check(caller.session, caller.progress)
        return await checker.report(caller.session, caller.progress)

    async def acquire_lease(self, request: params.AcquireLease, caller: Caller) -> results.Lease:
        """Start SearXNG, and keep it running until the lease is released, expires or loses its connection."""
        backend = await self.backends.choose()
        if supervisor := backend.supervisor:
            lease = await supervisor.acquire(caller.session, "warm", caller.progress, caller.connection)
        else:
            lease = backend.leases.acquire(caller.session, "warm", caller.connection)
        if request.ttl:
            backend.leases.expire_after(lease, request.ttl)
        return results.Lease(lease.id)

    async def release_lease(self, request: params.ReleaseLease, caller: Caller) -> bool:
        """End a lease. The result says whether it was held."""
        return self.backends.current.leases.release(request.id)

    async def up(self, request: params.Params, caller: Caller) -> results.ReadyBackend:
        """Start SearXNG and keep it running until backend.stop."""
        backend = await self.backends.choose()
        if supervisor := backend.supervisor:
            return results.ReadyBackend(backend.name, await supervisor.up(caller.session, caller.progress))
        return results.ReadyBackend(backend.name, next(iter(backend.urls()), None))

    async def stop(self, request: params.Stop, caller: Caller) -> results.StopOutcome:
        """Stop SearXNG now, or once the other clients' leases have ended. The result lists those."""
        return await self.backends.stop(request.force, caller.connection)

    async def logs(self, request: params.Logs, caller: Caller) -> results.ContainerLog:
        """Return the end of the container's log."""
        return results.ContainerLog(await self.backends.require_supervisor().logs(request.tail))

    async def update(self, request: params.Params, caller: Caller) -> results.ImageUpdate:
        """Pull the image, and replace a running container if the image has changed."""
        return await self.backends.require_supervisor().update(caller.progress)


def _deadlines(settings: Settings) -> results.Deadlines:
    """Return the most seconds that each slow method can take, so that a client knows when to give up."""
    # A turn is a wait in the queue, then two requests to each instance, each of which may be repeated.
    turn = settings.queue_timeout + 4 * settings.search_timeout * max(1, len(settings.searxng_url))
    start = PULL_SECONDS + 2 * settings.startup_timeout
    connect = start if settings.may_own_container else 0
    site_search = settings.read_timeout + DISCOVERY_SECONDS + CHECK_SECONDS
    return {
        "read": settings.read_timeout,
        "convert": settings.read_timeout,
        "search": max(connect + MOST_QUERIES * turn + HIT_SECONDS, site_search),
        "site.index": LONGEST_RUN_SECONDS + 2 * settings.read_timeout,
        "hub.call": settings.read_timeout + max(settings.read_timeout, LONGEST_CALL_SECONDS),
        "engines": connect + len(PROBES) * turn,
        "lease.acquire": start,
        "backend.up": start,
        "backend.update": start,
    }
