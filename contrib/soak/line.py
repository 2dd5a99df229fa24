"""One JSON-RPC conversation, in which every answer must belong to a request that still lacks one."""

import asyncio
import itertools
import json
from contextlib import suppress
from typing import Any

from ledger import Ledger

LONGEST = 1 << 24
PATIENCE = 90  # Longer than any of the daemon's own deadlines.

Message = dict[str, Any]

_ids = itertools.count(1)  # Shared, so that an answer on the wrong connection matches nothing there.


class Line:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, ledger: Ledger) -> None:
        self._reader, self._writer, self._ledger = reader, writer, ledger
        self._owed: dict[int, asyncio.Future[Message | None]] = {}
        self._listening: asyncio.Task[None] | None = None
        self._is_deaf = False

    @classmethod
    async def to(cls, socket: str, ledger: Ledger) -> "Line":
        return cls(*await asyncio.open_unix_connection(socket, limit=LONGEST), ledger)

    @property
    def is_open(self) -> bool:
        return not (self._listening and self._listening.done())

    def send(self, method: str, params: object) -> tuple[int, "asyncio.Future[Message | None]"]:
        """The request's id, and its answer to come, which is None if the connection ends first."""
        request_id, answer = next(_ids), asyncio.get_running_loop().create_future()
        if self.is_open:
            self._owed[request_id] = answer
            self.notify(method, params, id=request_id)
        else:
            answer.set_result(None)
        return request_id, answer

    def notify(self, method: str, params: object, **more: object) -> None:
        if not self._writer.is_closing():
            message = {"jsonrpc": "2.0", "method": method, "params": params, **more}
            self._writer.write(json.dumps(message).encode() + b"\n")

    def stop_reading(self) -> None:
        """Until the first wait."""
        self._writer.transport.pause_reading()
        self._is_deaf = True

    async def wait(self, answer: "asyncio.Future[Message | None]") -> Message | None:
        if self._is_deaf:
            self._is_deaf = False
            self._writer.transport.resume_reading()
        self._listening = self._listening or asyncio.create_task(self._listen())
        await asyncio.wait([answer], timeout=PATIENCE)
        if not answer.done():
            self._ledger.violate("a request got no answer", f"none came in {PATIENCE} s")
            return None
        return answer.result()

    async def call(self, method: str, params: object) -> Message | None:
        return await self.wait(self.send(method, params)[1])

    async def finish(self) -> None:
        """Hear the peer out, so that a late second answer is noticed too."""
        with suppress(OSError):
            self._writer.write_eof()
        if self._listening:
            await asyncio.wait([self._listening], timeout=PATIENCE)
        self.abort()

    def abort(self) -> None:
        if not self._writer.is_closing():
            self._writer.transport.abort()

    async def _listen(self) -> None:
        with suppress(OSError, asyncio.IncompleteReadError):
            while True:
                message = json.loads(await self._reader.readuntil())
                if answer := self._owed.pop(message.get("id"), None):
                    answer.set_result(message)
                elif "method" not in message:
                    self._ledger.violate("an answer came twice, or on another's connection", message)
        while self._owed:
            self._owed.popitem()[1].set_result(None)
