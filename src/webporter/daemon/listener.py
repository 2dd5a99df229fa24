"""The daemon's listening socket: creating it or taking it from systemd, and watching files."""

import asyncio
import ctypes
import errno
import logging
import os
import socket
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from webporter.client.paths import check_socket_length
from webporter.daemon import inheritance
from webporter.errors import Unavailable

log = logging.getLogger(__name__)

_SYSTEMD_DESCRIPTOR = 3
_IN_ATTRIB, _IN_MOVE_SELF, _IN_DONT_FOLLOW = 0x4, 0x800, 0x2000000
_IN_ENTRY_CHANGES = 0x2 | _IN_ATTRIB | 0x40 | 0x80 | 0x200  # Modified, moved from, moved to, deleted.


@contextmanager
def listening(path: str, is_kept: Callable[[], bool] = lambda: False) -> Iterator[socket.socket]:
    """Yield the socket that systemd passed, or else one bound to `path`. Call this with the lock held.

    The socket's file is deleted afterwards, unless `is_kept` says that the next daemon inherits the socket.
    """
    if os.environ.get("LISTEN_PID") == str(os.getpid()):
        with inheritance.sockets().pop(path, None) or socket.socket(fileno=_SYSTEMD_DESCRIPTOR) as listener:
            listener.set_inheritable(False)
            yield listener
        return
    check_socket_length(path)
    with (inherited := inheritance.take(path)) or socket.socket(socket.AF_UNIX) as listener:
        try:
            if not inherited:
                _prepare_path(path)
                listener.bind(path)
                os.chmod(path, 0o600)
        except OSError as error:
            raise Unavailable(
                f"cannot listen at {path}: {error.strerror}; make it writable, or set WEBPORTER_DATA_DIR"
            ) from error
        ours = file_identity(path)
        try:
            yield listener
        finally:
            # If ours was deleted, the path may be a newer daemon's by now.
            if file_identity(path) == ours and not is_kept():
                Path(path).unlink(missing_ok=True)


def _prepare_path(path: str) -> None:
    """Create the socket's folder, and delete a socket that a killed daemon left there."""
    folder = os.path.dirname(path)
    os.makedirs(folder, 0o700, exist_ok=True)
    # In /tmp, another user could have created the folder first.
    if os.lstat(folder).st_uid not in (os.getuid(), 0):
        raise Unavailable(f"{folder} is another user's; set WEBPORTER_DATA_DIR to a folder of your own")
    with socket.socket(socket.AF_UNIX) as probe:
        probe.setblocking(False)
        if probe.connect_ex(path) == 0:
            raise Unavailable(
                f"something already serves {path}: systemd's socket unit (`webporter service uninstall` "
                "removes it), or a daemon with another data folder"
            )
    Path(path).unlink(missing_ok=True)


def notify_systemd(state: str) -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as notifier, suppress(OSError):
            notifier.setblocking(False)
            notifier.sendto(state.encode(), "\0" + address[1:] if address.startswith("@") else address)


def file_identity(path: str) -> tuple[int, int] | None:
    """Return a value that changes when the file is deleted or replaced."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return status.st_dev, status.st_ino


@contextmanager
def watching_for_deletion(files: Mapping[str, object], on_deleted: Callable[[], None]) -> Iterator[None]:
    """Call `on_deleted` when a path no longer leads to its file. `files` maps paths to `file_identity`."""

    def check() -> None:
        if deleted := [path for path, ours in files.items() if file_identity(path) != ours]:
            log.warning("%s was deleted; stopping, so that a new daemon can start", deleted[0])
            on_deleted()

    with ExitStack() as cleanup:
        try:
            watch(files, (), check, cleanup)
        except OSError as error:
            log.warning("the daemon will not notice if its socket or lock file is deleted: %s", error)
        else:
            check()  # A file may have been deleted before the watch began.
        yield


def watch(
    files: Iterable[str], folders: Iterable[str], on_event: Callable[[], None], cleanup: ExitStack
) -> None:
    """Call `on_event` when one of `files` may have gone, or an entry of `folders` may have changed."""

    def on_readable() -> None:
        with suppress(BlockingIOError):
            os.read(inotify, 1 << 16)
        on_event()

    inotify, loop = _open_inotify(files, folders, cleanup), asyncio.get_running_loop()
    loop.add_reader(inotify, on_readable)
    cleanup.callback(loop.remove_reader, inotify)


def _open_inotify(files: Iterable[str], folders: Iterable[str], cleanup: ExitStack) -> int:
    """Return a descriptor for `watch`. A file also goes when a folder or a link above it does."""
    if sys.platform == "darwin":
        raise OSError("macOS has no inotify")
    libc = ctypes.CDLL(None, use_errno=True)
    if (inotify := int(libc.inotify_init1(os.O_CLOEXEC | os.O_NONBLOCK))) < 0:
        raise OSError(ctypes.get_errno(), "cannot start inotify; raise fs.inotify.max_user_instances")
    cleanup.callback(os.close, inotify)
    spellings = [Path(spell(file)) for file in files for spell in (os.path.abspath, os.path.realpath)]
    watches = {}
    for path in {step for file in spellings for step in (file, *file.parents)}:
        # Deleting an open file changes only its link count, which is an attribute. On a folder, IN_ATTRIB
        # would also report every entry, and it is not needed: the file is deleted before its folder is.
        is_folder = os.path.isdir(path) and not os.path.islink(path)
        watches[str(path)] = _IN_MOVE_SELF | _IN_DONT_FOLLOW | (0 if is_folder else _IN_ATTRIB)
    for name, events in [*watches.items(), *((one, _IN_MOVE_SELF | _IN_ENTRY_CHANGES) for one in folders)]:
        has_failed = libc.inotify_add_watch(inotify, os.fsencode(name), events) < 0
        # The user will not move a folder that they may not list, and `check` reports a missing file.
        if has_failed and ctypes.get_errno() not in (errno.EACCES, errno.ENOENT):
            raise OSError(ctypes.get_errno(), f"cannot watch {name}; raise fs.inotify.max_user_watches")
    return inotify
