"""The sockets of opened sessions. A client of such a socket acts as that session, and is not trusted."""

import asyncio
import logging
import shutil
import socket
from collections.abc import Mapping
from pathlib import Path

from msgspec.structs import replace

from webporter import params
from webporter.access import closed_message
from webporter.client import portable
from webporter.client.connection import SESSION_SOCKET
from webporter.client.paths import check_socket_length
from webporter.daemon import inheritance
from webporter.daemon.logs import log_request
from webporter.daemon.methods import mcp
from webporter.errors import Error, InvalidParams, Unavailable
from webporter.rpc.messages import Caller, Dispatch, Method, call_handler
from webporter.rpc.server import SHUTTING_DOWN, Server
from webporter.sessions.registry import is_session_id

log = logging.getLogger(__name__)


class SessionSockets:
    """Gives each opened session a folder, with a socket that serves only `methods` and MCP, and a client."""

    def __init__(self, folder: Path, methods: Mapping[str, Method], mcp_max_chars: int) -> None:
        self.dispatch: Dispatch = call_handler  # Setting this also affects the sockets that are open.
        self._folder = folder
        self._methods = methods
        self._mcp_max_chars = mcp_max_chars
        self._servers: dict[str, tuple[Server, asyncio.Server]] = {}

    def path(self, session: str) -> str | None:
        return str(self._folder / session / SESSION_SOCKET) if session in self._servers else None

    async def open(self, session: str) -> str:
        """Listen on a session's socket and return its path. An existing folder stays: it may be mounted."""
        path = self._folder / session / SESSION_SOCKET
        check_socket_length(str(path))
        table = {name: _restrict(method, session) for name, method in self._methods.items()}
        table["mcp.attach"] = _restrict(mcp.method(table, self._mcp_max_chars), session)
        server = Server(
            table, log_request=log_request, session=session, dispatch=lambda *call: self.dispatch(*call)
        )
        try:
            listener = await asyncio.to_thread(
                _install_client_and_socket, path.parent, inheritance.take(str(path))
            )
        except OSError as error:
            raise Unavailable(f"cannot set up {path.parent}: {error.strerror}; make it writable") from error
        self._servers[session] = server, await server.listen(listener)
        return str(path)

    async def reopen(self, session: str) -> None:
        """Like `open`, but only log a failure: one damaged folder must not keep the daemon from starting."""
        try:
            await self.open(session)
        except Error as error:
            log.warning("session %s has no socket: %s", session, error)

    async def remove(self, session: str) -> None:
        """Close a session's socket, if it has one, and delete its folder."""
        if servers := self._servers.pop(session, None):
            await _stop(*servers, 0, closed_message(session))
        if is_session_id(session):
            await asyncio.to_thread(shutil.rmtree, self._folder / session, ignore_errors=True)

    def copy_listeners(self) -> dict[str, socket.socket]:
        """Return a duplicate of each listening socket, by its path."""
        return {
            str(self._folder / session / SESSION_SOCKET): accepting.sockets[0].dup()
            for session, (_, accepting) in self._servers.items()
        }

    async def close_for_restart(self) -> None:
        for _, accepting in self._servers.values():
            accepting.close()
        await asyncio.gather(*(server.close_for_restart() for server, _ in self._servers.values()))

    async def drain(self, grace: float) -> None:
        await asyncio.gather(*(_stop(*servers, grace, SHUTTING_DOWN) for servers in self._servers.values()))


async def _stop(server: Server, accepting: asyncio.Server, grace: float, why: str) -> None:
    accepting.close()
    await server.drain(grace, why)


def _restrict(method: Method, session: str) -> Method:
    """Return a copy of `method` that refuses a request which names another session."""

    async def handler(request: params.Params, caller: Caller) -> object:
        if caller.session != session:
            raise InvalidParams(f"this socket serves only session {session!r}; leave out the session")
        return await method.handler(request, caller)

    return replace(method, handler=handler)


def _install_client_and_socket(folder: Path, inherited: socket.socket | None) -> socket.socket:
    """Put the client script and a bound socket into `folder`, for any user to use, and return the socket.

    A sandbox that can write there may have left symbolic links, so both are created outside and moved in.
    """
    folder.parent.chmod(0o700)
    folder.mkdir(exist_ok=True)
    folder.chmod(0o755)
    draft = folder.with_suffix(".new")
    draft.unlink(missing_ok=True)
    draft.write_bytes(portable.client(SESSION_SOCKET))
    draft.chmod(0o755)
    draft.replace(folder / "webporter")
    if inherited:
        return inherited
    listener = socket.socket(socket.AF_UNIX)
    try:
        listener.bind(str(draft))
        draft.chmod(0o666)
        draft.replace(folder / SESSION_SOCKET)
    except OSError:
        listener.close()
        raise
    return listener
