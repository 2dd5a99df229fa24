"""A blocking client of the daemon's socket, which starts the daemon on demand."""

from __future__ import annotations

import json
import os
import socket
import time
from contextlib import ExitStack

from webporter import __version__, lock, system
from webporter.errors import Error, InvalidParams, Unavailable
from webporter.paths import Paths, check_socket_length, setting_variables

TYPE_CHECKING = False  # Importing typing would slow every call down.
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, Self

# Long enough for a daemon that is draining to make way for the next.
_CONNECT_SECONDS = 45
_USUAL_SECONDS = 60
_SPARE_SECONDS = 20
_RESTART = "run `webporter shutdown`, and the next call starts a new one"


class Client:
    """One connection. `notices` says how the daemon differs from what this client would have started."""

    def __init__(self, connection: socket.socket, paths: Paths) -> None:
        self._socket = connection
        self._lines = connection.makefile("rb")
        self._paths = paths
        self._last_id = 0
        self._deadlines: dict[str, float] = {"hello": 0}
        self.notices: list[str] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._lines.close()
        self._socket.close()

    def call(self, method: str, on_progress: Callable[[str], None] | None = None, /, **params: object) -> Any:
        """Return the method's result, or raise its error."""
        self._last_id += 1
        if on_progress:
            params["progress"] = True
        request = {"jsonrpc": "2.0", "id": self._last_id, "method": method, "params": params}
        self._socket.settimeout(self._deadlines.get(method, _USUAL_SECONDS) + _SPARE_SECONDS)
        try:
            self._socket.sendall(json.dumps(request, ensure_ascii=False).encode() + b"\n")
            while "method" in (message := self._receive()):
                if on_progress and message["method"] == "progress":
                    on_progress(message["params"]["message"])
        except UnicodeEncodeError as error:
            raise InvalidParams("an argument is not valid text; pass it in UTF-8") from error
        except TimeoutError as error:
            raise Unavailable(
                f"the daemon gave no answer in {self._socket.gettimeout():g} s; end the process that "
                f"{self._paths.lock} names, and try again"
            ) from error
        except OSError as error:
            raise Unavailable(f"the daemon hung up; try again, or see {self._paths.log}") from error
        if failure := message.get("error"):
            raise Error.rebuild(failure["code"], failure["message"], **failure["data"])
        return message["result"]

    def greet(self) -> None:
        """Compare versions and settings with the daemon, and learn how long its calls may take."""
        daemon = self.call("hello", variables=setting_variables())
        self._deadlines = daemon["deadlines"]
        if daemon["version"] != __version__:
            self.notices.append(
                f"the daemon is version {daemon['version']} and this client is {__version__}; {_RESTART}"
            )
        if daemon["differing"]:
            names = ", ".join(daemon["differing"])
            self.notices.append(f"the daemon started with another value of {names}, and keeps it; {_RESTART}")
        if daemon["config_changed"]:
            self.notices.append(f"config.toml has changed since the daemon started; {_RESTART}")

    def _receive(self) -> Any:
        line = self._lines.readline()
        if not line.endswith(b"\n"):
            raise ConnectionResetError
        return json.loads(line)


def connect(paths: Paths, on_progress: Callable[[str], None] | None = None) -> Client:
    """Connect to the daemon, starting it if need be."""
    if chosen := os.environ.get("WEBPORTER_SOCKET"):
        if client := _dial(chosen, paths, same_user=False):
            return client
        raise Unavailable(f"nothing answers at {chosen}; start that daemon, or unset WEBPORTER_SOCKET")
    deadline = time.monotonic() + _CONNECT_SECONDS
    starts_left = 3
    while (client := _dial_instance(paths)) is None:
        if not starts_left or time.monotonic() > deadline:
            raise _unreachable(paths)
        from webporter import launch

        if launch.start_daemon(paths):
            starts_left -= 1
            if on_progress:
                on_progress("started the daemon")
        else:
            time.sleep(0.03)
    return client


def connect_if_running(paths: Paths) -> Client | None:
    """Connect only to a daemon that holds the lock: under systemd, merely dialling would start one."""
    if os.environ.get("WEBPORTER_SOCKET"):
        return connect(paths)
    deadline = time.monotonic() + _CONNECT_SECONDS
    while lock.holder(paths):
        if client := _dial_instance(paths):
            return client
        if time.monotonic() > deadline:
            raise _unreachable(paths)
        time.sleep(0.03)
    return None


def _dial_instance(paths: Paths) -> Client | None:
    if client := _dial(paths.socket, paths):
        return client
    # The default socket's folder depends on whether the user was logged in when the daemon started.
    holder = lock.holder(paths)
    return _dial(holder.socket, paths) if holder and holder.socket else None


def _dial(path: str, paths: Paths, same_user: bool = True) -> Client | None:
    """None means that no daemon serves there now."""
    check_socket_length(path)
    with ExitStack() as on_failure:
        try:
            connection = socket.socket(socket.AF_UNIX)
            client = on_failure.enter_context(Client(connection, paths))
            connection.settimeout(_SPARE_SECONDS)
            connection.connect(path)
        except (FileNotFoundError, NotADirectoryError, ConnectionError, BlockingIOError):
            return None
        except OSError as error:
            raise Unavailable(
                f"cannot connect to the daemon: {error.strerror}. In a sandbox, allow the Unix socket {path}"
            ) from error
        if same_user and system.peer_uid(connection) != os.getuid():
            raise Unavailable(f"{path} is another user's; set WEBPORTER_DATA_DIR to a folder of your own")
        try:
            client.greet()
        except Unavailable as error:
            if isinstance(error.__cause__, ConnectionError):  # A daemon on its way out.
                return None
            raise
        on_failure.pop_all()
        return client


def _unreachable(paths: Paths) -> Unavailable:
    if holder := lock.holder(paths):
        return Unavailable(
            f"the daemon is running but does not answer at {paths.socket}; end it with `kill {holder.pid}`"
        )
    return Unavailable(f"no daemon came up at {paths.socket}; run `webporter daemon` to see why")
