"""The daemon's log. It has one line for each request, holds no secrets, and is written by a thread."""

import json
import logging
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from logging.handlers import QueueHandler, QueueListener, RotatingFileHandler
from queue import SimpleQueue

from webporter import params
from webporter.errors import Error
from webporter.net import urls
from webporter.results import Found, Page
from webporter.rpc.messages import Request

log = logging.getLogger(__name__)

FILE_BYTES = 1 << 20
MOST_QUEUED = 10_000
_BATCH_LINES = 50
_PAUSE_SECONDS = 0.02
_FLUSH_SECONDS = 2


class _BoundedQueueHandler(QueueHandler):
    """Drops lines while the queue is full, so that an unread log cannot stall the daemon or fill memory."""

    queue: SimpleQueue[str]

    def handle(self, record: logging.LogRecord) -> bool:
        if self.queue.qsize() < MOST_QUEUED:
            self.emit(record)  # The queue needs no lock.
        return True

    def prepare(self, record: logging.LogRecord) -> str:
        text = record.msg if isinstance(record, _RequestRecord) else self.format(record)
        return f"{_timestamp(int(record.created))} {record.levelname} {text}"


class _RequestRecord(logging.LogRecord):
    """A finished line. An ordinary record spends time on its caller's module, which no line shows."""

    _BLANK = vars(logging.makeLogRecord({"name": log.name}))

    def __init__(self, level: int, line: str) -> None:
        name = logging.getLevelName(level)
        vars(self).update(self._BLANK, levelno=level, levelname=name, msg=line, created=time.time())


@lru_cache(1)
def _timestamp(second: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.localtime(second))


class _BatchingListener(QueueListener):
    """Writes the waiting lines together. Waking for each line would slow a busy daemon down noticeably."""

    queue: SimpleQueue[str]

    def handle(self, record: object) -> None:
        lines = [str(record)]
        while len(lines) < _BATCH_LINES and not self.queue.empty():
            if not isinstance(line := self.queue.get(), str):  # This is the listener's signal to stop.
                self.enqueue_sentinel()
                break
            lines.append(line)
        super().handle(logging.makeLogRecord({"msg": "\n".join(lines)}))
        if self.queue.empty():
            time.sleep(_PAUSE_SECONDS)


class _StderrHandler(logging.Handler):
    """Writes without holding a lock. Python's exit would wait for that lock if nobody reads the pipe."""

    def handle(self, record: logging.LogRecord) -> bool:
        with suppress(OSError):
            os.write(2, f"{self.format(record)}\n".encode(errors="backslashreplace"))
        return True


@contextmanager
def writing_to(file: str | None) -> Iterator[None]:
    """Log to stderr, or to a file that is rotated when it is full. One old file is kept."""
    queue = SimpleQueue[str]()
    output = RotatingFileHandler(file, "a", FILE_BYTES, 1, "utf-8") if file else _StderrHandler()
    logging.basicConfig(handlers=[_BoundedQueueHandler(queue)], format="%(message)s")
    logging.getLogger("webporter").setLevel(logging.INFO)
    logging.captureWarnings(True)
    logging.logThreads = logging.logProcesses = logging.logMultiprocessing = False  # No line shows these.
    listener = _BatchingListener(queue, output)
    listener.start()
    try:
        yield
    finally:
        # `stop` waits without a deadline for the last records to be written, so another thread calls it.
        stopping = threading.Thread(target=listener.stop, daemon=True)
        stopping.start()
        stopping.join(_FLUSH_SECONDS)


_quoted = lru_cache(256)(json.dumps)


def log_request(connection: str, request: Request, outcome: object, seconds: float) -> None:
    """Log a finished request. Paths, queries and error messages may hold secrets, so they are left out."""
    session = _quoted(request.session or connection)
    result = outcome.kind if isinstance(outcome, Error) else "ok"
    line = f"method={request.name} session={session} outcome={result} ms={round(seconds * 1000)}"
    if isinstance(request.params, params.Read):
        with suppress(Error):
            line += f" origin={urls.parse_typed(request.params.url).origin[:300]}"
    if isinstance(outcome, (Page, Found)):
        line += " cached=true" if outcome.cached else " cached=false"
    level = logging.DEBUG if request.method and request.method.is_quiet else logging.INFO
    if log.isEnabledFor(level):
        log.handle(_RequestRecord(level, line))
