"""One client's conversation: its requests run concurrently, within bounds, and end when it does."""

import asyncio
import logging
import time
from collections.abc import Mapping
from contextlib import nullcontext

from webporter.daemon import logs, rpc
from webporter.daemon.channel import Channel
from webporter.daemon.rpc import Caller, Id, Method, Request
from webporter.errors import Cancelled, Error, InvalidRequest, TooLarge, Unavailable
from webporter.params import Params
from webporter.progress import Progress, unheard

log = logging.getLogger(__name__)

MOST_RUNNING = 32
MOST_PENDING = 256  # Beyond this, the socket is not read.
_LONGEST_BATCH_REPLY = 64 << 20
_UNQUEUED = {"cancel", "status", "shutdown"}  # These must get through a connection that is full of slow work.
_SHUTTING_DOWN = "the daemon is shutting down; connect again, and a new one starts"


class Connection:
    def __init__(self, channel: Channel, methods: Mapping[str, Method], name: str) -> None:
        self._channel = channel
        self._methods = methods
        self.name = name
        self._running = asyncio.Semaphore(MOST_RUNNING)
        self._calls: dict[asyncio.Task[bytes], Request] = {}
        self._replies: set[asyncio.Task[None]] = set()
        self._is_draining = False

    async def serve(self) -> None:
        """Return when the client has gone, or has sent its last line and been answered."""
        try:
            while await self._has_room() and await self._take_line():
                pass
            while self._replies and await self._one_reply_sent():
                pass
        except OSError:
            pass  # The client has gone.
        finally:
            await self._cancel_all()

    async def drain(self, grace: float) -> None:
        """Refuse new requests, and give those in flight `grace` seconds."""
        self._is_draining = True
        if self._replies:
            await asyncio.wait(self._replies, timeout=grace)
        await self._cancel_all()

    def cancel(self, request_id: Id) -> bool:
        others = {
            call: request.id
            for call, request in self._calls.items()
            if not request.is_notification and call is not asyncio.current_task()
        }
        # Loosely, like every argument: "7" also names the request 7.
        named = [call for call, its_id in others.items() if its_id == request_id]
        named = named or [call for call, its_id in others.items() if str(its_id) == str(request_id)]
        return any([call.cancel() for call in named])  # noqa: C419

    async def _has_room(self) -> bool:
        while max(len(self._calls), len(self._replies)) >= MOST_PENDING:
            if not await self._one_reply_sent():
                return False
        await self._channel.room()
        return True

    async def _one_reply_sent(self) -> bool:
        """False if the client hung up first."""
        hang_up = asyncio.create_task(self._channel.hung_up())
        try:
            await asyncio.wait([hang_up, *self._replies], return_when=asyncio.FIRST_COMPLETED)
            return not hang_up.done()
        finally:
            hang_up.cancel()

    async def _take_line(self) -> bool:
        try:
            if (line := await self._channel.receive()) is None:
                return False
            message = rpc.decode(line, self._methods)
        except InvalidRequest as error:
            message = rpc.refused(error)
        requests = message if isinstance(message, list) else [message]
        budget = _Budget()
        calls = {asyncio.create_task(self._answer(request, budget)): request for request in requests}
        self._calls.update(calls)
        reply = asyncio.create_task(self._reply(calls, is_batch=isinstance(message, list)))
        self._replies.add(reply)
        reply.add_done_callback(self._replies.discard)
        # The calls begin before the next line can cancel them, and a flood of lines starves nobody.
        await asyncio.sleep(0)
        return True

    async def _reply(self, calls: Mapping[asyncio.Task[bytes], Request], is_batch: bool) -> None:
        await asyncio.wait(calls)
        answers = []
        for call, request in calls.items():
            del self._calls[call]
            if not request.is_notification:
                answers.append(
                    rpc.encode_error(request.id, self._cancellation()) if call.cancelled() else call.result()
                )
        if answers:
            self._channel.send(b"[" + b",".join(answers) + b"]" if is_batch else answers[0])

    async def _answer(self, request: Request, budget: "_Budget") -> bytes:
        started, outcome = time.monotonic(), None
        try:
            outcome = await self._call(request)
            return budget.spend(rpc.encode_result(request.id, outcome))
        except Error as error:
            outcome = error
        except asyncio.CancelledError:
            outcome = self._cancellation()
            raise
        except Exception:
            log.exception("%s failed", request.name)
            outcome = Error("a fault in webporter stopped this request; the daemon's log has it")
        finally:
            logs.request(self.name, request, outcome, time.monotonic() - started)
        return rpc.encode_error(request.id, outcome)

    async def _call(self, request: Request) -> object:
        if isinstance(request.call, Error):
            raise request.call
        if self._is_draining and request.name not in _UNQUEUED:
            raise Unavailable(_SHUTTING_DOWN)
        async with nullcontext() if request.name in _UNQUEUED else self._running:
            try:
                await self._channel.room()  # No work starts while earlier answers lie unread.
            except OSError as error:
                raise self._cancellation() from error
            caller = Caller(request.session or self.name, self._progress(request.id, request.call), self)
            return await self._methods[request.name].handler(request.call, caller)

    def _progress(self, request_id: Id, params: Params) -> Progress:
        def send(message: str) -> None:
            if not self._channel.is_backed_up:
                self._channel.send(rpc.encode_progress(request_id, message))

        return send if params.progress else unheard

    def _cancellation(self) -> Error:
        return Unavailable(_SHUTTING_DOWN) if self._is_draining else Cancelled("the request was cancelled")

    async def _cancel_all(self) -> None:
        for call in self._calls:
            call.cancel()
        if self._replies:
            await asyncio.wait(self._replies)


class _Budget:
    """Bounds the answers to one line, which a batch holds until its last is ready."""

    def __init__(self) -> None:
        self._left = _LONGEST_BATCH_REPLY

    def spend(self, answer: bytes) -> bytes:
        if len(answer) > self._left:
            raise TooLarge(
                f"the batch's answers are over {_LONGEST_BATCH_REPLY} bytes; send this request alone"
            )
        self._left -= len(answer)
        return answer
