"""The log: written off the event loop, one line a request, and free of secrets."""

import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from logging.handlers import QueueHandler, QueueListener, RotatingFileHandler
from queue import Queue

from webporter import params
from webporter.daemon.rpc import Request
from webporter.errors import Error
from webporter.net import urls
from webporter.results import Found, Page

log = logging.getLogger(__name__)

FILE_BYTES = 1 << 20
_MOST_UNWRITTEN = 10_000


class _DroppingHandler(QueueHandler):
    """A log that nobody reads must neither stall the daemon nor fill its memory."""

    queue: "Queue[logging.LogRecord]"

    def enqueue(self, record: logging.LogRecord) -> None:
        if self.queue.qsize() < _MOST_UNWRITTEN:
            self.queue.put_nowait(record)


@contextmanager
def writing_to(file: str | None) -> Iterator[None]:
    """Log to stderr, or to a file that is kept with one predecessor."""
    handler = RotatingFileHandler(file, "a", FILE_BYTES, 1, "utf-8") if file else logging.StreamHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%dT%H:%M:%S"))
    records: Queue[logging.LogRecord] = Queue()
    logging.basicConfig(handlers=[_DroppingHandler(records)], format="%(message)s")
    logging.getLogger("webporter").setLevel(logging.INFO)
    logging.captureWarnings(True)
    listener = QueueListener(records, handler)
    listener.start()
    try:
        yield
    finally:
        listener.stop()


def request(connection: str, request: Request, outcome: object, seconds: float) -> None:
    """Queries, paths and error messages may hold secrets, so of what was asked only the origin is logged."""
    fields = {
        "method": request.name,
        "session": json.dumps(request.session or connection),
        "outcome": outcome.kind if isinstance(outcome, Error) else "ok",
        "ms": round(seconds * 1000),
    }
    if isinstance(request.call, params.Read):
        with suppress(Error):
            fields["origin"] = urls.parse_typed(request.call.url).origin[:300]
    if isinstance(outcome, Page | Found):
        fields["cached"] = json.dumps(outcome.cached)
    level = logging.DEBUG if request.name == "hello" else logging.INFO
    log.log(level, "%s", " ".join(f"{name}={value}" for name, value in fields.items()))
