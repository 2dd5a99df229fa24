"""What differs between Linux and macOS. The macOS branches are untested."""

import _socket  # See client.py.
import os
import sys

LONGEST_SOCKET_PATH = 103 if sys.platform == "darwin" else 107


def runtime_folder() -> str:
    """Where the default socket lives. It follows from the uid, since MCP hosts drop XDG_RUNTIME_DIR."""
    managed = f"/run/user/{os.getuid()}"
    return f"{managed}/webporter" if os.path.isdir(managed) else f"/tmp/webporter-{os.getuid()}"


def peer_uid(connection: _socket.socket) -> int:
    """The user at the other end of a Unix socket, as the kernel knows it."""
    if sys.platform == "darwin":
        credentials = connection.getsockopt(0, _socket.LOCAL_PEERCRED, 76)  # struct xucred: version, uid, …
    else:
        credentials = connection.getsockopt(_socket.SOL_SOCKET, _socket.SO_PEERCRED, 12)  # pid, uid, gid
    return int.from_bytes(credentials[4:8], sys.byteorder)


def limit_memory(size: int) -> None:
    """Make this process's allocations fail beyond `size` bytes. macOS enforces no such limit."""
    if sys.platform != "darwin":
        import resource

        _, ceiling = resource.getrlimit(resource.RLIMIT_AS)
        size = size if ceiling == resource.RLIM_INFINITY else min(size, ceiling)
        resource.setrlimit(resource.RLIMIT_AS, (size, size))
