"""What the two clients share: which daemon they call, and as which session."""

import functools
import logging
import os
import secrets

from webporter import client
from webporter.errors import InvalidParams, Unavailable
from webporter.paths import Paths

log = logging.getLogger("webporter")


class BaseClient:
    def __init__(self, session: str | None, socket: str | os.PathLike[str] | None) -> None:
        self._chosen_session = (session or os.environ.get("WEBPORTER_SESSION", "")).strip()
        # A name, so that the session does not end with one of the client's connections.
        self._session = self._chosen_session or f"python-{secrets.token_hex(8)}"
        self._socket = socket
        self._paths = Paths()
        self._is_closed = False

    @property
    def session(self) -> str:
        return self._session

    def _dial(self) -> client.Client:
        """This blocks, for seconds if it has to start the daemon."""
        if self._socket is None:
            connection = client.connect(self._paths)
        else:
            connection = client.connect_to(os.path.expanduser(self._socket), self._paths)
        for notice in connection.notices:
            _warn_once(notice)
        return connection

    def _check_open(self) -> None:
        if self._is_closed:
            raise Unavailable("this client was closed; make a new one")

    def _in_session(self, params: dict[str, object], is_bound: bool) -> dict[str, object]:
        if "session" in params:  # The arguments may be a model's.
            raise InvalidParams("a call cannot choose its session; leave that out", parameter="session")
        return params if is_bound and not self._chosen_session else params | {"session": self._session}

    def _owns_session(self, is_bound: bool) -> bool:
        """Then it closes the session too, since the daemon has room for only so many."""
        return not (self._chosen_session or is_bound)


@functools.lru_cache
def _warn_once(notice: str) -> None:
    log.warning("%s", notice)
