"""What differs between Linux and macOS. The macOS branches are untested."""

import _socket  # See client.py.
import os
import sys

LONGEST_SOCKET_PATH = 103 if sys.platform == "darwin" else 107

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_IN_ATTRIB, _IN_MOVE_SELF, _IN_DONT_FOLLOW = 0x4, 0x800, 0x2000000
_IN_UNLINKED = _IN_ATTRIB | _IN_MOVE_SELF  # While a file is open, its deletion shows only in its link count.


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


def cores() -> int:
    """Those that this process may use."""
    return (os.cpu_count() or 1) if sys.platform == "darwin" else len(os.sched_getaffinity(0))


def limit_memory(size: int) -> None:
    """Make this process's allocations fail beyond `size` bytes. macOS enforces no such limit."""
    if sys.platform != "darwin":
        import resource

        _, ceiling = resource.getrlimit(resource.RLIMIT_AS)
        size = size if ceiling == resource.RLIM_INFINITY else min(size, ceiling)
        resource.setrlimit(resource.RLIMIT_AS, (size, size))


def give_back_large_blocks() -> None:
    """glibc would raise these limits after the first large page, and keep the memory of later ones."""
    import ctypes

    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_MMAP_THRESHOLD, 1 << 20)
        mallopt(_M_TRIM_THRESHOLD, 2 << 20)
        mallopt(_M_ARENA_MAX, 1)  # Threads take turns under Python's lock anyway.


def watch_for_removal(files: list[str]) -> int | None:
    """A descriptor that turns readable when a file, or a folder or link above it, may have gone.

    None if the system has no such thing to give: macOS, or a user whose inotify quota is used up.
    """
    if sys.platform == "darwin":
        return None
    import ctypes
    import errno
    from pathlib import Path

    libc = ctypes.CDLL(None, use_errno=True)
    watch: int = libc.inotify_init1(os.O_CLOEXEC | os.O_NONBLOCK)
    if watch < 0:
        return None
    spellings = [Path(spell(file)) for file in files for spell in (os.path.abspath, os.path.realpath)]
    for path in {step for file in spellings for step in (file, *file.parents)}:
        # Of a folder, any other event would report its entries too. It cannot be deleted before the file is.
        events = _IN_MOVE_SELF if os.path.isdir(path) and not os.path.islink(path) else _IN_UNLINKED
        added = libc.inotify_add_watch(watch, bytes(path), events | _IN_DONT_FOLLOW)
        # A folder that this user may not even list is not one that they move.
        if added < 0 and ctypes.get_errno() != errno.EACCES:
            os.close(watch)
            return None
    return watch
