"""The asyncio client. Calls run concurrently on one connection, and cancelling a task cancels its call."""

import asyncio
import itertools
import os
import select
import socket
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AsyncExitStack, aclosing, asynccontextmanager, nullcontext, suppress
from typing import Any, NamedTuple, Self, TypeVar, Unpack

import msgspec

from webporter.api.base import CLOSED, BaseClient, typed
from webporter.client import upload
from webporter.client.connection import MOST_RESTARTS, Connection, encode_request, result_of
from webporter.concurrency import BackgroundTasks, Progress, SingleFlight
from webporter.errors import Error, Unavailable
from webporter.params import (
    ConvertOptions,
    HistoryOptions,
    IndexSiteOptions,
    ReadOptions,
    SearchOptions,
    SessionOptions,
)
from webporter.results import (
    AllowedUrls,
    Found,
    IndexedSite,
    IndexReport,
    Lease,
    OpenedSession,
    Page,
    RemovedSite,
    SessionList,
    SessionState,
    SiteList,
    Status,
)

T = TypeVar("T")

_CLOSE_SESSION_SECONDS = 1
# The daemon runs this many requests of one connection at once. Any more would wait in its queue, where
# their timeouts could expire and a `cancel` behind them would not be read.
_MAX_RUNNING = 32
_UNQUEUED_METHODS = {"status", "shutdown"}
_MAX_ANSWER_BYTES = 128 << 20


class AsyncClient(BaseClient):
    """Searches and reads through the daemon. A call starts the daemon if necessary, unless `socket` is given.

    `session` defaults to WEBPORTER_SESSION, or else to a new name. Failures raise `webporter.errors.Error`.
    """

    def __init__(self, *, session: str | None = None, socket: str | os.PathLike[str] | None = None) -> None:
        super().__init__(session, socket)
        self._connection: _Multiplexer | None = None
        self._connecting: SingleFlight[_Multiplexer] = SingleFlight(outlives_callers=True)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Close the client. Calls that are still running raise `Unavailable`."""
        self._is_closed = True
        self._connecting.abort("connect", CLOSED)
        await self._connecting.wait("connect")
        if self._connection:
            async with aclosing(self._connection) as connection:
                if self._owns_session:
                    with suppress(Error, TimeoutError):
                        async with asyncio.timeout(_CLOSE_SESSION_SECONDS):
                            await connection.call("session.close", {"id": self.session})

    async def search(
        self, query: str, *, on_progress: Progress | None = None, **options: Unpack[SearchOptions]
    ) -> Found:
        """Search the web, or with `site` the pages under that URL."""
        return typed(await self.call("search", query=query, on_progress=on_progress, **options), Found)

    async def read(
        self, url: str, *, on_progress: Progress | None = None, **options: Unpack[ReadOptions]
    ) -> Page:
        """Read a URL as Markdown."""
        self._has_read = True
        return typed(await self.call("read", url=url, on_progress=on_progress, **options), Page)

    async def convert(
        self, file: upload.File, *, on_progress: Progress | None = None, **options: Unpack[ConvertOptions]
    ) -> Page:
        """Convert a local file to Markdown. `file` is a path, bytes, or an open binary file."""
        self._has_read = True
        options.setdefault("name", upload.name_of(file))
        pieces, upload_id = upload.pieces(file), None
        data, is_last = await asyncio.to_thread(next, pieces)
        while not is_last:
            upload_id = (await self.call("convert.upload", upload=upload_id, data=data))["upload"]
            data, is_last = await asyncio.to_thread(next, pieces)
        page = await self.call("convert", upload=upload_id, data=data, on_progress=on_progress, **options)
        return typed(page, Page)

    async def history(self, query: str, **options: Unpack[HistoryOptions]) -> Found:
        """Search the pages already read, without the network."""
        return typed(await self.call("history", query=query, on_progress=None, **options), Found)

    async def index_site(
        self, url: str, *, on_progress: Progress | None = None, **options: Unpack[IndexSiteOptions]
    ) -> IndexReport:
        """Read every page under a URL's folder, and keep them for `search` with `site`."""
        return typed(await self.call("site.index", url=url, on_progress=on_progress, **options), IndexReport)

    async def list_sites(self) -> list[IndexedSite]:
        """Describe each indexed site."""
        return typed(await self.call("site.list"), SiteList).sites

    async def remove_site(self, url: str) -> RemovedSite:
        """Remove a site and its pages from the cache."""
        return typed(await self.call("site.remove", url=url), RemovedSite)

    async def status(self) -> Status:
        """Describe the daemon, SearXNG and the cache."""
        return typed(await self.call("status"), Status)

    async def open_session(self, **options: Unpack[SessionOptions]) -> OpenedSession:
        """Create a session with its own socket. It lasts until `close_session`."""
        return typed(await self.call("session.open", on_progress=None, **options), OpenedSession)

    async def allow_urls(self, session_id: str, urls: Sequence[str]) -> int:
        """Allow a session to read these URLs, and return how many were allowed."""
        if not urls:  # The daemon would reject an empty list as a missing parameter.
            return 0
        return typed(await self.call("session.allow", id=session_id, urls=urls), AllowedUrls).allowed

    async def list_sessions(self) -> list[SessionState]:
        """Describe each session."""
        return typed(await self.call("session.list"), SessionList).sessions

    async def close_session(self, session_id: str) -> bool:
        """End a session, and return whether it existed."""
        return typed(await self.call("session.close", id=session_id), bool)

    @asynccontextmanager
    async def lease(
        self, ttl: float | None = None, *, on_progress: Progress | None = None
    ) -> AsyncIterator[Lease]:
        """Start SearXNG, and keep it running until the block ends or `ttl` seconds have passed."""
        await self._shared_connection()  # `close` needs it to end the session.

        async def acquire() -> tuple[_Multiplexer, Lease]:
            # A lease ends with its connection. So with one of its own, even a cancelled task leaves no lease.
            connection = await stack.enter_async_context(aclosing(await _Multiplexer.open(self._connect)))
            params = self._with_session({"ttl": ttl})
            return connection, typed(await connection.call("lease.acquire", params, on_progress), Lease)

        async with AsyncExitStack() as stack:
            connection, lease = await _across_restarts(acquire)
            try:
                yield lease
            finally:
                with suppress(Unavailable):
                    await connection.call("lease.release", {"id": lease.id})

    async def call(self, method: str, /, *, on_progress: Progress | None = None, **params: object) -> Any:
        """Call any method of the protocol, and return its result as plain JSON values."""

        async def attempt() -> Any:
            connection = await self._shared_connection()
            return await connection.call(method, self._with_session(params), on_progress)

        try:
            return await _across_restarts(attempt)
        except Unavailable:
            self._check_open()  # If `close` ended the connection, report that instead.
            raise

    async def _shared_connection(self) -> "_Multiplexer":
        """Return the open connection, or make one. The attempt continues even if its caller is cancelled."""
        self._check_open()
        if self._connection and self._connection.is_open:
            return self._connection
        connection = await self._connecting.run("connect", self._reconnect)
        self._check_open()
        return connection

    async def _reconnect(self, _: Progress) -> "_Multiplexer":
        if self._connection:
            await self._connection.aclose()
        self._connection = await _Multiplexer.open(self._connect)
        return self._connection


class _Restarting(Unavailable):
    """The daemon restarted without running the call."""


async def _across_restarts(attempt: Callable[[], Awaitable[T]]) -> T:
    for _ in range(MOST_RESTARTS):
        with suppress(_Restarting):
            return await attempt()
    return await attempt()


class _PendingCall(NamedTuple):
    answer: asyncio.Future[dict[str, Any] | None]  # Its result is None if the connection ends first.
    on_progress: Progress | None


class _Multiplexer:
    """Runs concurrent calls on one connection, and matches each answer to its call by id."""

    def __init__(self, origin: Connection, reader: asyncio.StreamReader, writer: asyncio.StreamWriter):
        self._origin = origin  # It did the handshake, so it knows the daemon's deadlines.
        self._writer = writer
        self._is_restarting = False
        self._ids = itertools.count(1)
        self._pending: dict[int, _PendingCall] = {}
        self._slots = asyncio.Semaphore(_MAX_RUNNING)
        self._tasks = BackgroundTasks()
        self._tasks.start(self._read_answers(reader))

    @classmethod
    async def open(cls, connect: Callable[[], Connection]) -> Self:
        """Run the blocking `connect` in a thread, and take over its socket."""
        connecting = asyncio.get_running_loop().run_in_executor(None, connect)
        try:
            origin = await asyncio.shield(connecting)
        except asyncio.CancelledError:
            # A thread cannot be cancelled, so close its connection when it has one.
            connecting.add_done_callback(lambda done: None if done.exception() else done.result().close())
            raise
        sock = socket.socket(fileno=origin.socket.detach())
        return cls(origin, *await asyncio.open_unix_connection(sock=sock, limit=_MAX_ANSWER_BYTES))

    @property
    def is_open(self) -> bool:
        return not self._writer.is_closing()

    async def aclose(self) -> None:
        """Close the connection. Running calls fail, and the daemon cancels them."""
        self._disconnect()
        await self._tasks.close()

    async def call(self, method: str, params: dict[str, object], on_progress: Progress | None = None) -> Any:
        request_id = next(self._ids)
        line = encode_request(request_id, method, params, bool(on_progress))
        slot = nullcontext() if method in _UNQUEUED_METHODS else self._slots
        try:
            async with slot, asyncio.timeout(self._origin.timeout_for(method)) as deadline:
                answer = await self._exchange(request_id, line, on_progress) if self.is_open else None
        except TimeoutError as error:
            if not deadline.expired():  # The progress callback raised it.
                raise
            raise self._origin.no_answer_error(error, method) from error
        if answer is None and self._is_restarting:
            raise _Restarting("the daemon restarted after an upgrade; try again")
        if answer is None:
            raise self._origin.no_answer_error(ConnectionResetError(), method)
        return result_of(answer)

    async def _exchange(self, request_id: int, line: bytes, on_progress: Progress | None) -> Any:
        """Send a request and wait for its answer. If the wait ends early, cancel it in the daemon too."""
        call = self._pending[request_id] = _PendingCall(asyncio.Future(), on_progress)
        self._send(line)
        try:
            return await call.answer
        finally:
            if self._pending.pop(request_id, None) and self.is_open:
                self._send(encode_request(next(self._ids), "cancel", {"id": request_id}))

    def _send(self, line: bytes) -> None:
        """Write a line, unless the daemon has closed. A failed write would discard its last messages."""
        poller = select.poll()
        poller.register(self._writer.get_extra_info("socket"), select.POLLHUP)
        if not poller.poll(0):
            self._writer.write(line)

    async def _read_answers(self, reader: asyncio.StreamReader) -> None:
        try:
            with suppress(OSError, EOFError, asyncio.LimitOverrunError, msgspec.DecodeError):
                while not self._is_restarting:
                    self._deliver(msgspec.json.decode(await reader.readuntil()))
        finally:
            self._disconnect()

    def _deliver(self, message: Any) -> None:
        match message:
            case {"method": "progress", "params": {"id": int(request_id), "message": str(text)}}:
                if (call := self._pending.get(request_id)) and call.on_progress and not call.answer.done():
                    try:
                        call.on_progress(text)
                    except Exception as error:  # Fail only the call that this callback belongs to.
                        call.answer.set_exception(error)
            case {"method": "restarting"}:
                self._is_restarting = True
            case {"id": int(request_id)}:
                if (call := self._pending.pop(request_id, None)) and not call.answer.done():
                    call.answer.set_result(message)

    def _disconnect(self) -> None:
        if self.is_open:
            self._writer.transport.abort()
        for call in self._pending.values():
            if not call.answer.done():
                call.answer.set_result(None)
