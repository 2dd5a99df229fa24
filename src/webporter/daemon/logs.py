"""The daemon's log. It has one line for each request, holds no secrets, and is written by a thread."""

import json
import logging
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from logging.handlers import RotatingFileHandler
from queue import SimpleQueue

from webporter import params
from webporter.errors import Error
from webporter.net import urls
from webporter.results import Found, Page
from webporter.rpc.messages import Request

FILE_BYTES = 1 << 20
MOST_QUEUED = 10_000
_BATCH_CHARACTERS = 32 << 10
_PAUSE_SECONDS = 0.05
_FLUSH_SECONDS = 2

_lines: SimpleQueue[str] = SimpleQueue()  # They wait for the thread that writes them.


def add_line(level: str, text: str) -> None:
    """Queue a line. If the queue is full, drop it, so that an unread log cannot stall or fill the daemon."""
    if _lines.qsize() < MOST_QUEUED:
        _lines.put(f"{_timestamp(int(time.time()))} {level} {text}")


@lru_cache(1)
def _timestamp(second: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.localtime(second))


def log_request(connection: str, request: Request, outcome: object, seconds: float) -> None:
    """Log a finished request. Paths, queries and error messages may hold secrets, so they are left out."""
    if request.method and request.method.is_quiet:
        return
    session = _quoted(request.session or connection)
    result = outcome.kind if isinstance(outcome, Error) else "ok"
    line = f"method={request.name} session={session} outcome={result} ms={round(seconds * 1000)}"
    if isinstance(request.params, params.Read):
        line += _origin_field(request.params.url)
    if isinstance(outcome, (Page, Found)):
        line += " cached=true" if outcome.cached else " cached=false"
    add_line("INFO", line)  # A logger would take several times as long, and every request comes here.


_quoted = lru_cache(256)(json.dumps)


def _origin_field(typed_url: str) -> str:
    try:
        return f" origin={urls.parse_typed(typed_url).origin[:300]}"
    except Error:
        return ""


class _QueueingHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        try:
            add_line(record.levelname, self.format(record))
        except Exception:
            self.handleError(record)


class _StderrHandler(logging.Handler):
    """Writes without holding a lock. Python's exit would wait for that lock if nobody reads the pipe."""

    def handle(self, record: logging.LogRecord) -> bool:
        with suppress(OSError):
            os.write(2, f"{self.format(record)}\n".encode(errors="backslashreplace"))
        return True


@contextmanager
def writing_to(file: str | None) -> Iterator[None]:
    """Log to stderr, or to a file that is rotated when it is full. One old file is kept."""
    output = RotatingFileHandler(file, "a", FILE_BYTES, 1, "utf-8") if file else _StderrHandler()
    logging.basicConfig(handlers=[_QueueingHandler()], format="%(message)s")
    logging.getLogger("webporter").setLevel(logging.INFO)
    logging.captureWarnings(True)
    stopping = threading.Event()
    writer = threading.Thread(target=_write_lines, args=(output, stopping), daemon=True)
    writer.start()
    try:
        yield
    finally:
        stopping.set()
        _lines.put("")  # This wakes the thread.
        writer.join(_FLUSH_SECONDS)


def _write_lines(output: logging.Handler, stopping: threading.Event) -> None:
    """Write the waiting lines together. Waking for each line would slow a busy daemon down noticeably."""
    while not (stopping.is_set() and _lines.empty()):
        batch = [_lines.get()]
        size = len(batch[0])
        while size < _BATCH_CHARACTERS and not _lines.empty():
            batch.append(_lines.get())
            size += len(batch[-1])
        if size:
            output.handle(logging.makeLogRecord({"msg": "\n".join(filter(None, batch))}))
        if _lines.empty():
            stopping.wait(_PAUSE_SECONDS)
