"""One client's connection. Its requests run concurrently, within limits, and are cancelled if it leaves."""

import asyncio
import logging
import select
import time
from collections.abc import Callable, Coroutine, Mapping
from contextlib import nullcontext, suppress
from typing import Any, TypeVar

from webporter.client import framing
from webporter.concurrency import BackgroundTasks, Progress, no_progress
from webporter.errors import Cancelled, Error, InvalidRequest, TooLarge, Unavailable
from webporter.params import Params
from webporter.rpc import messages
from webporter.rpc.messages import Caller, Dispatch, Id, Method, ProtocolHandler, Request

log = logging.getLogger(__name__)

T = TypeVar("T")

# It receives the connection's name, the request, its result or error, and the seconds that it took.
RequestLogger = Callable[[str, Request, object, float], None]

MOST_RUNNING = 32
_LONGEST_BATCH_REPLY = 64 << 20
_LONGEST_INLINE_DECODE = 16 << 10  # A longer line goes to a thread: validating a full batch can take seconds.
_WRITE_SECONDS = 120
_DISCONNECT_CHECK_SECONDS = 0.1
_LAST_REPLIES_SECONDS = 0.1


class LineStream:
    """Reads and writes the lines of one socket. `longest_line` must be the limit that `reader` has."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, longest_line: int) -> None:
        self._reader = reader
        self._writer = writer
        self._transport = writer.transport
        self._high_water = writer.transport.get_write_buffer_limits()[1]
        self._longest_line = longest_line
        self._is_in_long_line = False

    async def receive(self) -> bytes | None:
        """Return the next line that is not blank, or None at the end. Raise if the line is too long."""
        await self.skip_long_line()
        try:
            while not (line := await self._reader.readuntil()).strip():
                pass
        except asyncio.IncompleteReadError as end:
            return end.partial if end.partial.strip() else None
        except asyncio.LimitOverrunError:
            self._is_in_long_line = True
            problem = f"a request may have at most {self._longest_line} bytes; send a shorter one"
            raise InvalidRequest(problem) from None
        return line

    async def skip_long_line(self) -> bytes:
        """Discard the line that was too long, and return its first and last bytes, which may hold its id."""
        ends = b""
        while self._is_in_long_line:
            try:
                piece, self._is_in_long_line = await self._reader.readuntil(), False
            except asyncio.IncompleteReadError as end:
                piece, self._is_in_long_line = end.partial, False
            except asyncio.LimitOverrunError as overrun:
                piece = await self._reader.readexactly(overrun.consumed)
            ends = framing.ends(ends + piece)
        return ends

    def send(self, message: bytes | None) -> None:
        if message and not self._transport.is_closing():
            self._transport.write(message + b"\n")

    def is_backed_up(self) -> bool:
        return self._transport.get_write_buffer_size() > self._high_water

    def is_disconnected(self) -> bool:
        """Return whether the client has gone. An end of input may only mean that it has finished writing."""
        if self._transport.is_closing():
            return True
        poller = select.poll()
        poller.register(self._writer.get_extra_info("socket"), select.POLLHUP)
        return bool(poller.poll(0))

    async def wait_until_writable(self) -> None:
        """Wait for the client to read what has backed up. If it does not in time, disconnect it and raise."""
        if self.is_backed_up() or self._transport.is_closing():
            try:
                async with asyncio.timeout(_WRITE_SECONDS):
                    await self._writer.drain()
            except TimeoutError as error:
                self.abort()
                raise ConnectionAbortedError from error

    async def close(self, seconds: float = _WRITE_SECONDS) -> None:
        """Close the socket, giving the client `seconds` to read what was sent."""
        self._writer.close()
        try:
            with suppress(OSError):  # This includes TimeoutError.
                await asyncio.wait_for(asyncio.shield(self._writer.wait_closed()), seconds)
        finally:
            self.abort()

    def abort(self) -> None:
        # asyncio raises on aborting a transport that has already flushed its buffer and closed.
        if not self._transport.is_closing() or self._transport.get_write_buffer_size():
            self._transport.abort()


class _ReplyLimit:
    """Limits the total size of the replies to one line, since a batch holds them until the last is ready."""

    def __init__(self) -> None:
        self._left = _LONGEST_BATCH_REPLY

    def count(self, reply: bytes) -> bytes:
        if len(reply) > self._left:
            raise TooLarge(
                f"the batch's replies exceed {_LONGEST_BATCH_REPLY} bytes; send this request alone"
            )
        self._left -= len(reply)
        return reply


class Connection:
    """Serves one client. While `most_pending` requests are unanswered, it reads no more of them."""

    def __init__(
        self,
        name: str,
        stream: LineStream,
        methods: Mapping[str, Method],
        most_pending: int,
        log_request: RequestLogger,
        dispatch: Dispatch,
    ) -> None:
        self.name = name
        self.stream = stream
        self._methods = methods
        self._most_pending = most_pending
        self._log_request = log_request
        self._dispatch = dispatch
        self._slots = asyncio.Semaphore(MOST_RUNNING)
        self._calls: dict[asyncio.Task[Any], Request] = {}  # One task for each request.
        self._replies: set[asyncio.Task[Any]] = set()  # One task for each line, which ends with its reply.
        self._is_line_unstarted = False  # The last line's tasks may not have run yet.
        self._why_draining = ""
        self._has_ended = False
        self._other_protocol: ProtocolHandler | None = None
        self._background = BackgroundTasks()

    async def serve(self) -> None:
        """Serve until the client disconnects, or has sent its last line and received every reply."""
        try:
            while await self._serve_next_line():
                pass
            await self._wait_for_all_replies()
        except OSError:
            # The client has gone. asyncio would keep the error of a failed write, and with it the request.
            self.stream.abort()
        finally:
            self._has_ended = True
            await self._cancel_all()
            await self._background.close()

    async def drain(self, grace: float, why: str) -> None:
        """Refuse new requests with the message `why`, and give those in flight `grace` seconds to finish."""
        self._why_draining = why
        if self._replies:
            await asyncio.wait(self._replies, timeout=grace)
        await self._cancel_all()

    async def announce_restart(self) -> None:
        """Send the replies that are ready, and then tell the client to send its other requests again."""
        if self._replies:
            await asyncio.wait(self._replies, timeout=_LAST_REPLIES_SECONDS)
        self.stream.send(framing.RESTARTING)

    def cancel(self, request_id: Id) -> bool:
        """Cancel the request with this id, and return whether it was in flight."""
        ids = {
            call: request.id
            for call, request in self._calls.items()
            if not request.is_notification and call is not asyncio.current_task()
        }
        # Like other parameters, an id may come as text: without an exact match, "7" names the request 7.
        matches = [call for call in ids if ids[call] == request_id]
        matches = matches or [call for call in ids if str(ids[call]) == str(request_id)]
        return sum(call.cancel() for call in matches) > 0

    def notify(self, message: bytes) -> None:
        """Send a notification, or drop it if the client is behind with its reading."""
        if not self.stream.is_backed_up():
            self.stream.send(message)

    def switch_protocol(self, handler: ProtocolHandler) -> None:
        """Pass every line after the current request to `handler`."""

        async def serve() -> None:
            try:
                await handler.serve()
            except Exception:
                log.exception("%s failed after it switched protocol", self.name)
                self.stream.abort()

        self._other_protocol = handler
        self._background.start(serve())

    async def run(self, request: Request, progress: Progress) -> object:
        """Run a request for a protocol handler, with the usual limits. Return its result or its error."""
        if self._has_ended:
            return self._cancellation_error()
        # The MCP SDK cancels its own task again at every await, which would interrupt the request's cleanup.
        call = asyncio.create_task(self._run_and_log(request, progress, lambda result: result))
        self._calls[call] = request
        call.add_done_callback(self._calls.pop)
        try:
            await asyncio.wait([call])
        finally:
            call.cancel()
        return self._outcome(call)

    async def _serve_next_line(self) -> bool:
        """Read a line once there is room for it, and start its requests. Return False after the last."""
        while max(len(self._calls), len(self._replies)) >= self._most_pending:
            await self._wait_briefly_for_a_reply()
        await self.stream.wait_until_writable()
        try:
            line: bytes | InvalidRequest | None = await self.stream.receive()
        except InvalidRequest as error:
            line = error
        if line is None:
            return False
        if self._is_line_unstarted:
            # Let the last line's requests start before this line can cancel them, and let other clients run.
            await asyncio.sleep(0)
        if handler := self._other_protocol:
            if isinstance(line, InvalidRequest):
                self.stream.send(handler.refuse_long_line(await self.stream.skip_long_line(), line))
            else:
                self._track_reply(asyncio.create_task(self._forward(line, handler)))
        elif isinstance(line, InvalidRequest):
            self._start_single(Request(line))
        else:
            await self._start_line(line)
        self._is_line_unstarted = True
        return True

    async def _forward(self, line: bytes, handler: ProtocolHandler) -> None:
        self.stream.send(await handler.answer(line))

    async def _start_line(self, line: bytes) -> None:
        if len(line) > _LONGEST_INLINE_DECODE:
            message = await asyncio.to_thread(messages.decode, line, self._methods)
        else:
            message = messages.decode(line, self._methods)
        if isinstance(message, list):
            self._start_batch(message)
        elif message.method and message.method.switches_protocol:
            # Earlier replies go out in the old protocol. The next line's protocol depends on this outcome.
            await self._wait_for_all_replies()
            self._start_single(message)
            await self._wait_for_all_replies()
        else:
            self._start_single(message)

    def _start_single(self, request: Request) -> None:
        call = asyncio.create_task(self._run_and_reply(request))
        call.add_done_callback(self._reply_to_interrupted)
        self._calls[call] = request
        self._replies.add(call)

    async def _run_and_reply(self, request: Request) -> None:
        outcome = await self._run_and_encode(request, _ReplyLimit())
        # Sent from here, the reply does not wait for all the other requests that are ready to run.
        call = asyncio.current_task()
        assert call
        call.remove_done_callback(self._reply_to_interrupted)
        self._reply_to_single(call, outcome)

    def _reply_to_interrupted(self, call: asyncio.Task[None]) -> None:
        """Reply for a call that ended without replying, as one does that is cancelled before it starts."""
        self._reply_to_single(call, self._cancellation_error())

    def _reply_to_single(self, call: asyncio.Task[None], outcome: bytes | Error) -> None:
        self._replies.discard(call)
        self.stream.send(self._take_reply(call, outcome))

    def _start_batch(self, requests: list[Request]) -> None:
        limit = _ReplyLimit()
        calls = {asyncio.create_task(self._run_and_encode(request, limit)): request for request in requests}
        self._calls.update(calls)
        self._track_reply(asyncio.create_task(self._reply_to_batch(list(calls))))

    async def _reply_to_batch(self, calls: list[asyncio.Task[bytes | Error]]) -> None:
        await asyncio.wait(calls)
        if replies := [reply for call in calls if (reply := self._take_reply(call, self._outcome(call)))]:
            self.stream.send(b"[" + b",".join(replies) + b"]")

    def _run_and_encode(self, request: Request, limit: _ReplyLimit) -> Coroutine[Any, Any, bytes | Error]:
        def encode(result: object) -> bytes:
            return limit.count(messages.encode_result(request.id, result))

        def report(message: str) -> None:
            self.notify(messages.encode_progress(request.id, message))

        wants_progress = isinstance(request.params, Params) and request.params.progress
        return self._run_and_log(request, report if wants_progress else no_progress, encode)

    def _outcome(self, call: asyncio.Task[T]) -> T | Error:
        return self._cancellation_error() if call.cancelled() else call.result()

    def _take_reply(self, call: asyncio.Task[Any], outcome: bytes | Error) -> bytes | None:
        """Forget a finished call and return its reply. A notification has none."""
        request = self._calls.pop(call)
        if request.is_notification:
            return None
        return messages.encode_error(request.id, outcome) if isinstance(outcome, Error) else outcome

    def _track_reply(self, reply: asyncio.Task[Any]) -> None:
        self._replies.add(reply)
        reply.add_done_callback(self._replies.discard)

    async def _wait_for_all_replies(self) -> None:
        while self._replies:
            await self._wait_briefly_for_a_reply()

    async def _wait_briefly_for_a_reply(self) -> None:
        """Wait a moment for a reply. Raise if the client has gone, which only a read would otherwise show."""
        if self.stream.is_disconnected():
            raise ConnectionResetError
        pending = self._replies or set(self._calls)
        await asyncio.wait(pending, timeout=_DISCONNECT_CHECK_SECONDS, return_when=asyncio.FIRST_COMPLETED)

    async def _run_and_log(
        self, request: Request, progress: Progress, encode: Callable[[object], T]
    ) -> T | Error:
        started, outcome = time.monotonic(), None
        self._is_line_unstarted = False
        try:
            outcome = await self._call_handler(request, progress)
            return encode(outcome)
        except Error as error:
            outcome = error
        except asyncio.CancelledError:
            outcome = self._cancellation_error()
            raise
        except Exception:
            log.exception("%s failed", request.name)
            outcome = Error("a bug in webporter stopped this request; the daemon's log has the details")
        finally:
            self._log_request(self.name, request, outcome, time.monotonic() - started)
        return outcome

    async def _call_handler(self, request: Request, progress: Progress) -> object:
        if isinstance(request.params, Error):
            raise request.params
        assert request.method  # Only an invalid request has none.
        if self._why_draining and not request.method.is_urgent:
            raise Unavailable(self._why_draining)
        async with nullcontext() if request.method.is_urgent else self._slots:
            try:
                await self.stream.wait_until_writable()  # Start no work while earlier replies are unread.
            except OSError as error:
                raise self._cancellation_error() from error
            caller = Caller(request.session or self.name, progress, self)
            return await self._dispatch(request, caller)

    def _cancellation_error(self) -> Error:
        why = self._why_draining
        return Unavailable(why) if why else Cancelled("the request was cancelled")

    async def _cancel_all(self) -> None:
        for call in self._calls:
            call.cancel()
        if unfinished := [*self._calls, *self._replies]:
            await asyncio.wait(unfinished)
