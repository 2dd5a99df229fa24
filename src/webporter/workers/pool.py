"""The daemon's side of the worker processes."""

import asyncio
import itertools
import logging
import os
import signal
import socket
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from functools import partial
from typing import Any, TypeVar

import msgspec
from cachetools import TTLCache

from webporter import system
from webporter.concurrency import FairSemaphore
from webporter.errors import ExtractFailed
from webporter.workers import fork_server
from webporter.workers.messages import LARGEST_REPLY, LENGTH, Crash, Job, Refusal, Reply, Result, frame
from webporter.workers.server_process import JOBS_MODULE, MEMORY_LIMIT, ServerProcess

log = logging.getLogger(__name__)

T = TypeVar("T")

IDLE_SECONDS = 45
_REGULAR_WORKERS = min(max(system.cores(), 2), 4)
_SPARE_WORKERS = 2  # They serve the jobs that would otherwise wait behind slow ones.
_RESERVED_WORKERS = 2  # Further spare workers, only for sessions that have no job running.
_SPARE_AFTER_SECONDS = 0.25
_SEND_BUFFER_BYTES = 1 << 20  # Most pages then reach a worker in one write. The system may allow less.
_LOG_REPEAT_SECONDS = 60
_MOST_LOGGED_FAILURES = 20  # In that time.
_LONGEST_LOGGED_FAILURE = 8000
_REPLY_DECODER: msgspec.msgpack.Decoder[Reply] = msgspec.msgpack.Decoder(Reply)


class WorkerPool:
    """Runs jobs in worker processes, which start on demand and end when idle."""

    def __init__(
        self,
        jobs_module: str = JOBS_MODULE,
        memory_limit: int = MEMORY_LIMIT,
        idle_seconds: float = IDLE_SECONDS,
        preload_arguments: Sequence[str] = (),
    ) -> None:
        self._start_process = partial(ServerProcess, jobs_module, memory_limit, preload_arguments)
        self._idle_seconds = idle_seconds
        self._regular_slots = asyncio.Semaphore(_REGULAR_WORKERS)
        capacity = _REGULAR_WORKERS + _SPARE_WORKERS + _RESERVED_WORKERS
        self._all_slots = FairSemaphore(capacity, reserve=_RESERVED_WORKERS)
        self._failures = FailureLog()
        self._server: ForkServer | None = None
        self._users = 0
        self._idle_timer: asyncio.TimerHandle | None = None

    async def run(self, job: Job[T], session: str = "") -> T:
        """Return the job's result, or raise its error. Cancelling the call kills its worker.

        Sessions share the workers fairly. A job is encoded only when its turn has come.
        """
        with self.keep_warm():
            await self._running_server().ready.wait()  # Waiting for the start is no reason for spare workers.
            async with self._all_slots.hold(session), self._prefer_regular_worker():
                reply = await self._run(job)
        match reply:
            case Refusal():
                raise reply.error()
            case Crash(traceback):
                self._failures.add(logging.ERROR, "extraction failed", traceback)
            case Result(value):
                try:
                    result: T = msgspec.msgpack.decode(value, type=job.result_type)
                    return result
                except msgspec.DecodeError as error:
                    self._failures.add(logging.ERROR, "a worker's result has the wrong type", str(error))
        raise ExtractFailed("a fault in webporter stopped this page; the daemon's log has it")

    @contextmanager
    def keep_warm(self) -> Iterator[None]:
        """Start loading the parsers, and keep them loaded until a while after the block ends."""
        if self._idle_timer:
            self._idle_timer.cancel()
        server = self._running_server()
        self._users += 1
        try:
            yield
        finally:
            self._users -= 1
            if not self._users:
                stop = (self._server or server).stop
                self._idle_timer = asyncio.get_running_loop().call_later(self._idle_seconds, stop)

    def adopt(self, started: ServerProcess) -> None:
        """Use a fork server that was started ahead of this pool, with the same arguments."""
        self._server = ForkServer(started, self._failures)
        self._idle_timer = asyncio.get_running_loop().call_later(self._idle_seconds, self._server.stop)

    async def close(self) -> None:
        if self._idle_timer:
            self._idle_timer.cancel()
        if self._server:
            await self._server.stop()

    def _running_server(self) -> "ForkServer":
        if self._server is None or self._server.exit:
            try:
                self._server = ForkServer(self._start_process(), self._failures)
            except OSError as error:
                raise _cannot_start(error) from error
        return self._server

    async def _run(self, job: Job[Any]) -> Reply:
        may_restart_server = True
        while True:
            server = self._running_server()
            await server.ready.wait()
            worker = server.acquire(job.needs_binary_formats)
            try:
                reply = await worker.run(job)
            except (OSError, EOFError) as error:
                server.kill(worker)
                self._failures.add(logging.WARNING, "lost a worker", repr(error))
                # The page is not to blame if the fork server died, or a worker died while it was idle.
                if server.exit and may_restart_server:
                    may_restart_server = False
                elif worker.is_new or isinstance(error, EOFError):
                    message = "the worker died on this page; try again, or try another source"
                    raise ExtractFailed(message) from error
            except BaseException:
                server.kill(worker)
                raise
            else:
                server.release(worker)
                return reply

    @asynccontextmanager
    async def _prefer_regular_worker(self) -> AsyncIterator[None]:
        """Wait briefly for a regular slot, and then go on without one.

        Quick jobs gain nothing from more workers than cores, so spare workers start only beside slow jobs.
        """
        has_slot = False
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(_SPARE_AFTER_SECONDS):
                    has_slot = await self._regular_slots.acquire()
            yield
        finally:
            if has_slot:
                self._regular_slots.release()


class FailureLog:
    """Logs each failure once a minute at most, so that one which hits every page does not fill the log."""

    def __init__(self) -> None:
        self._recent: TTLCache[tuple[str, str], None] = TTLCache(_MOST_LOGGED_FAILURES, _LOG_REPEAT_SECONDS)

    def add(self, level: int, summary: str, details: str) -> None:
        details = details[-_LONGEST_LOGGED_FAILURE:].rstrip()
        # A traceback's last line can quote the page, so only the lines before it tell two failures apart.
        key = summary, details.rpartition("\n")[0]
        if key not in self._recent and len(self._recent) < _MOST_LOGGED_FAILURES:
            self._recent[key] = None
            log.log(level, "%s: %s", summary, details)


class Worker:
    """The connection to one worker.

    Each worker has a socket of its own. If they shared a pipe and its lock, one that was killed in the middle
    of a message would stall all the others.
    """

    def __init__(self, number: int, connection: socket.socket, has_binary_formats: bool) -> None:
        self.number = number
        self.has_binary_formats = has_binary_formats
        self.connection = connection
        self.is_new = True

    async def run(self, job: Job[Any]) -> Reply:
        """Raise ConnectionError if the worker died before it read the job, and EOFError if later."""
        await asyncio.get_running_loop().sock_sendall(self.connection, frame(job))
        [length] = LENGTH.unpack(await self._receive(LENGTH.size))
        if length > LARGEST_REPLY:
            raise EOFError(f"it announced a reply of {length} bytes")
        try:
            reply = _REPLY_DECODER.decode(await self._receive(length))
        except (ValueError, RecursionError) as error:
            raise EOFError("its reply is malformed") from error
        self.is_new = False
        return reply

    async def _receive(self, size: int) -> bytearray:
        unfilled = memoryview(received := bytearray(size))
        while unfilled:
            if not (count := await asyncio.get_running_loop().sock_recv_into(self.connection, unfilled)):
                raise EOFError
            unfilled = unfilled[count:]
        return received


class ForkServer:
    """A running `fork_server` process and its workers. When it is stopped or dies, they all end."""

    def __init__(self, started: ServerProcess, failures: FailureLog) -> None:
        self._failures = failures
        self._commands, self._process = started.commands, started.process
        self._has_binary_formats = False
        self._commands.setblocking(False)
        self._numbers = itertools.count()
        self._idle: list[Worker] = []
        self.ready = asyncio.Event()  # Set once the parsers are loaded, or the server has ended.
        self._loop = asyncio.get_running_loop()
        self._loop.add_reader(self._commands, self._on_readable)
        self.exit: asyncio.Future[int] | None = None  # Set once the server has been told to stop, or died.

    def acquire(self, needs_binary_formats: bool) -> Worker:
        """Return an idle worker, or start a new one."""
        while self._idle:
            if (worker := self._idle.pop()).has_binary_formats or not needs_binary_formats:
                return worker
            self.kill(worker)  # It started before those formats were loaded, and cannot load them itself.
        try:
            connection, child_end = socket.socketpair()
        except OSError as error:
            raise _cannot_start(error) from error
        connection.setblocking(False)
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _SEND_BUFFER_BYTES)
        self._has_binary_formats |= needs_binary_formats
        with child_end:
            self._send_command(number := next(self._numbers), child_end.fileno())
        return Worker(number, connection, self._has_binary_formats)

    def release(self, worker: Worker) -> None:
        """Keep a worker for the next job. Spare ones end at once, to give their memory back."""
        if self.exit:
            worker.connection.close()
        elif len(self._idle) >= _REGULAR_WORKERS:
            self.kill(worker)
        else:
            self._idle.append(worker)

    def kill(self, worker: Worker) -> None:
        worker.connection.close()
        self._send_command(worker.number)

    def stop(self) -> asyncio.Future[int]:
        """Kill the server and its workers. The future completes when the server has been reaped."""
        if not self.exit:
            self._loop.remove_reader(self._commands)
            self._commands.close()
            while self._idle:
                self._idle.pop().connection.close()
            with suppress(ProcessLookupError):  # It has not been reaped, so the group's id is still ours.
                os.killpg(self._process.pid, signal.SIGKILL)
            self.exit = self._loop.run_in_executor(None, self._process.wait)
            self.ready.set()
        return self.exit

    def _on_readable(self) -> None:
        with suppress(ConnectionError):
            message = self._commands.recv(_LONGEST_LOGGED_FAILURE)
            if message == fork_server.READY:
                self.ready.set()
                return
            if message:
                self._failures.add(logging.ERROR, "the fork server failed", message.decode(errors="replace"))
        self.stop()

    def _send_command(self, number: int, *descriptors: int) -> None:
        command = fork_server.COMMAND.pack(number, self._has_binary_formats)
        try:
            socket.send_fds(self._commands, [command], descriptors)
        except OSError:
            self.stop()


def _cannot_start(error: OSError) -> ExtractFailed:
    return ExtractFailed(f"no worker could start: {error}; try again, or run `webporter shutdown`")
