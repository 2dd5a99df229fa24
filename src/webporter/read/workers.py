"""The pool that keeps extraction off the event loop. Cancelling a call kills its worker.

Each worker has a socket of its own. Where workers share a pipe and its lock, as in pebble's pool, one that
is killed in the middle of a message stalls all the others.
"""

import asyncio
import logging
import multiprocessing
import os
import pickle
import signal
import socket
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import ParamSpec, TypeVar, cast

from webporter.errors import Error, ExtractFailed
from webporter.read import jobs, worker

log = logging.getLogger(__name__)

P = ParamSpec("P")
T = TypeVar("T")

# More than a small machine has cores, so that a few pathological pages do not hold up the rest.
_WORKERS = 4
_MEMORY_LIMIT = 1536 << 20
_ORPHANED = 255  # The exit code given to a process, even a live one, once the fork server has died.


class Workers:
    def __init__(self, memory_limit: int = _MEMORY_LIMIT) -> None:
        self._memory_limit = memory_limit
        self._idle: list[_Worker] = []
        self._free = asyncio.Semaphore(_WORKERS)

    async def run(self, function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        async with self._free:
            outcome = await self._run(partial(function, *args, **kwargs))
        if isinstance(outcome, Error):
            raise outcome
        if isinstance(outcome, Exception):
            log.error("extraction failed: %s", outcome)
            raise ExtractFailed("a fault in webporter stopped this page; the daemon's log has it")
        return cast(T, outcome)

    async def close(self) -> None:
        """Call this once no page is being extracted."""
        while self._idle:
            await self._idle.pop().end()

    async def _run(self, job: worker.Job) -> object:
        while True:
            is_new = not self._idle
            chosen = _Worker(self._memory_limit) if is_new else self._idle.pop()
            try:
                outcome = await chosen.ask(job)
            except (OSError, EOFError, pickle.UnpicklingError) as error:
                log.warning("lost a worker: %r", error)
                await chosen.end()
                # The death of an idle worker is no fault of this page.
                if is_new or chosen.is_busy:
                    message = "the worker died on this page; try again, or try another source"
                    raise ExtractFailed(message) from error
            except BaseException:
                await chosen.end()
                raise
            else:
                self._idle.append(chosen)
                return outcome


class _Worker:
    """A process, started by its first job, and the thread that does all the waiting for it."""

    def __init__(self, memory_limit: int) -> None:
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload([worker.__name__, jobs.CONVERTER])
        os.environ["OPENBLAS_NUM_THREADS"] = "1"  # The model is tiny, and each thread would reserve memory.
        self._line, self._far_end = socket.socketpair()
        self._process = context.Process(target=worker.serve, args=(self._far_end, memory_limit), daemon=True)
        self._thread = ThreadPoolExecutor(1, "worker")
        self.is_busy = False

    async def ask(self, job: worker.Job) -> object:
        return await asyncio.wrap_future(self._thread.submit(self._exchange, job))

    async def end(self) -> None:
        with suppress(OSError):
            self._line.shutdown(socket.SHUT_RDWR)  # Frees the thread, and tells an idle process to go.
        ending = self._thread.submit(self._reap)
        self._thread.shutdown(wait=False)
        await asyncio.shield(asyncio.wrap_future(ending))

    def _exchange(self, job: worker.Job) -> object:
        if self._process.pid is None:
            with self._far_end:
                self._process.start()
        self._line.sendall(pickle.dumps(job))
        with self._line.makefile("rb") as replies:
            self.is_busy = replies.read(1) == worker.TAKEN
            outcome: object = pickle.load(replies)
        self.is_busy = False
        return outcome

    def _reap(self) -> None:
        self._line.close()
        self._far_end.close()
        if self._process.is_alive():
            self._process.kill()
            self._process.join()
        elif self.is_busy and self._process.exitcode == _ORPHANED and (pid := self._process.pid):
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
