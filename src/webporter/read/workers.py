"""The pool that keeps extraction off the event loop. Cancelling a call kills its worker."""

import asyncio
import logging
import multiprocessing
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress

from pebble import ProcessExpired, ProcessPool

from webporter.errors import Error, ExtractFailed
from webporter.extract.document import Document, Options, Source
from webporter.read import worker

log = logging.getLogger(__name__)

# More than a small machine has cores, so that a few pathological pages do not hold up the rest.
_WORKERS = 4
_MEMORY_LIMIT = 1536 << 20


class Workers:
    def __init__(self, memory_limit: int = _MEMORY_LIMIT) -> None:
        self._memory_limit = memory_limit
        self._pool: ProcessPool | None = None
        self._replacing = asyncio.Lock()
        self._free = asyncio.Semaphore(_WORKERS)

    async def extract(self, source: Source, options: Options) -> Document:
        async with self._free:
            try:
                with suppress(BrokenProcessPool):  # The death of an idle worker is no fault of this page.
                    return await self._run(source, options)
                return await self._run(source, options)
            except (ProcessExpired, BrokenProcessPool) as error:
                raise ExtractFailed(
                    "the worker died on this page; try again, or try another source"
                ) from error
            except Error:
                raise
            except Exception as error:
                log.exception("extraction failed")
                raise ExtractFailed(
                    "a fault in webporter stopped this page; the daemon's log has it"
                ) from error

    async def close(self) -> None:
        async with self._replacing:
            await self._stop()

    async def _run(self, source: Source, options: Options) -> Document:
        pool = await asyncio.shield(self._working_pool())
        return await asyncio.wrap_future(pool.schedule(worker.extract, (source, options)))

    async def _working_pool(self) -> ProcessPool:
        async with self._replacing:
            if self._pool is None or not self._pool.active:
                await self._stop()
                self._pool = await asyncio.to_thread(_start_pool, self._memory_limit)
            return self._pool

    async def _stop(self) -> None:
        if pool := self._pool:
            self._pool = None
            await asyncio.to_thread(_stop_pool, pool)


def _start_pool(memory_limit: int) -> ProcessPool:
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([worker.__name__, "pebble"])
    pool = ProcessPool(_WORKERS, initializer=worker.prepare, initargs=(memory_limit,), context=context)
    # Asking is what starts the processes, and that blocks.
    if not pool.active:
        raise BrokenProcessPool
    return pool


def _stop_pool(pool: ProcessPool) -> None:
    pool.stop()
    pool.join()
