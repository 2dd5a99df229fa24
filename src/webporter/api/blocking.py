"""The blocking client. Each call has a connection to itself while it runs, so threads may share a client."""

import os
import select
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, Self, Unpack

from webporter.api.base import BaseClient, typed
from webporter.client import upload
from webporter.client.connection import Connection, connect_if_running
from webporter.concurrency import Progress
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

_MAX_IDLE_CONNECTIONS = 8


class Client(BaseClient):
    """Searches and reads through the daemon. A call starts the daemon if necessary, unless `socket` is given.

    `session` defaults to WEBPORTER_SESSION, or else to a new name. Failures raise `webporter.errors.Error`.
    """

    def __init__(self, *, session: str | None = None, socket: str | os.PathLike[str] | None = None) -> None:
        super().__init__(session, socket)
        self._idle: list[Connection] = []
        self._running = 0
        self._has_called = False
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the client. Calls in other threads still finish, and the last of them ends the session."""
        with self._lock:
            self._is_closed = True
        self._finish_closing()

    def search(
        self, query: str, *, on_progress: Progress | None = None, **options: Unpack[SearchOptions]
    ) -> Found:
        """Search the web, or with `site` the pages under that URL."""
        return typed(self.call("search", query=query, on_progress=on_progress, **options), Found)

    def read(self, url: str, *, on_progress: Progress | None = None, **options: Unpack[ReadOptions]) -> Page:
        """Read a URL as Markdown."""
        self._has_read = True
        return typed(self.call("read", url=url, on_progress=on_progress, **options), Page)

    def convert(
        self, file: upload.File, *, on_progress: Progress | None = None, **options: Unpack[ConvertOptions]
    ) -> Page:
        """Convert a local file to Markdown. `file` is a path, bytes, or an open binary file."""
        self._has_read = True
        options.setdefault("name", upload.name_of(file))
        pieces, upload_id = upload.pieces(file), None
        data, is_last = next(pieces)
        while not is_last:
            upload_id = self.call("convert.upload", upload=upload_id, data=data)["upload"]
            data, is_last = next(pieces)
        page = self.call("convert", upload=upload_id, data=data, on_progress=on_progress, **options)
        return typed(page, Page)

    def history(self, query: str, **options: Unpack[HistoryOptions]) -> Found:
        """Search the pages already read, without the network."""
        return typed(self.call("history", query=query, on_progress=None, **options), Found)

    def index_site(
        self, url: str, *, on_progress: Progress | None = None, **options: Unpack[IndexSiteOptions]
    ) -> IndexReport:
        """Read every page under a URL's folder, and keep them for `search` with `site`."""
        return typed(self.call("site.index", url=url, on_progress=on_progress, **options), IndexReport)

    def list_sites(self) -> list[IndexedSite]:
        """Describe each indexed site."""
        return typed(self.call("site.list"), SiteList).sites

    def remove_site(self, url: str) -> RemovedSite:
        """Remove a site and its pages from the cache."""
        return typed(self.call("site.remove", url=url), RemovedSite)

    def status(self) -> Status:
        """Describe the daemon, SearXNG and the cache."""
        return typed(self.call("status"), Status)

    def open_session(self, **options: Unpack[SessionOptions]) -> OpenedSession:
        """Create a session with its own socket. It lasts until `close_session`."""
        return typed(self.call("session.open", on_progress=None, **options), OpenedSession)

    def allow_urls(self, session_id: str, urls: Sequence[str]) -> int:
        """Allow a session to read these URLs, and return how many were allowed."""
        if not urls:  # The daemon would reject an empty list as a missing parameter.
            return 0
        return typed(self.call("session.allow", id=session_id, urls=urls), AllowedUrls).allowed

    def list_sessions(self) -> list[SessionState]:
        """Describe each session."""
        return typed(self.call("session.list"), SessionList).sessions

    def close_session(self, session_id: str) -> bool:
        """End a session, and return whether it existed."""
        return typed(self.call("session.close", id=session_id), bool)

    @contextmanager
    def lease(self, ttl: float | None = None, *, on_progress: Progress | None = None) -> Iterator[Lease]:
        """Start SearXNG, and keep it running until the block ends or `ttl` seconds have passed."""
        with self._borrow_connection() as connection:
            params = self._with_session({"ttl": ttl})
            lease = typed(connection.call("lease.acquire", on_progress, **params), Lease)
            try:
                yield lease
            finally:
                with suppress(Unavailable):
                    connection.call("lease.release", id=lease.id)

    def call(self, method: str, /, *, on_progress: Progress | None = None, **params: object) -> Any:
        """Call any method of the protocol, and return its result as plain JSON values."""
        with self._borrow_connection() as connection:
            return connection.call(method, on_progress, **self._with_session(params))

    @contextmanager
    def _borrow_connection(self) -> Iterator[Connection]:
        """Lend out an idle connection, or a new one if none is idle."""
        with self._lock:
            self._check_open()
            self._running += 1
        try:
            connection = self._take_idle() or self._connect()
            self._has_called = True
            try:
                yield connection
            finally:
                self._put_back(connection)
        finally:
            with self._lock:
                self._running -= 1
            self._finish_closing()

    def _take_idle(self) -> Connection | None:
        with self._lock:
            while self._idle:
                connection = self._idle.pop()
                if not _has_ended(connection):
                    return connection
                connection.close()
        return None

    def _put_back(self, connection: Connection) -> None:
        with self._lock:
            if not connection.is_waiting and len(self._idle) < _MAX_IDLE_CONNECTIONS:
                self._idle.append(connection)
                return
        connection.close()  # This also cancels a request that was interrupted, for example by Ctrl-C.

    def _finish_closing(self) -> None:
        """Finish `close` once no call is running. Closing the session sooner would cancel those calls."""
        with self._lock:
            if not self._is_closed or self._running:
                return
            has_called, self._has_called = self._has_called, False
        if has_called and self._owns_session:
            with suppress(Error):
                if connection := self._take_idle() or self._connect_if_running():
                    with connection:
                        connection.call("session.close", id=self.session)
        while connection := self._take_idle():
            connection.close()

    def _connect_if_running(self) -> Connection | None:
        return connect_if_running(self._paths) if self._socket is None else self._connect()


def _has_ended(idle: Connection) -> bool:
    """Return whether the daemon has closed an idle connection. Nothing else makes one readable."""
    poller = select.poll()
    poller.register(idle.socket, select.POLLIN)
    return bool(poller.poll(0))
