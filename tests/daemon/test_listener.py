import asyncio
import os
import resource
import select
import shutil
import socket
from contextlib import ExitStack

import pytest

from webporter.daemon import listener
from webporter.daemon.listener import listening
from webporter.errors import Unavailable

from support.instance import COMMAND, Rpc, until


def test_a_socket_that_something_serves_is_left_alone(fake_daemon):
    with pytest.raises(Unavailable), listening(fake_daemon.path):
        pass
    assert os.path.exists(fake_daemon.path)


def test_a_successors_socket_is_left_alone(instance):
    path = instance.folder / "daemon.sock"
    with listening(str(path)), socket.socket(socket.AF_UNIX) as successor:
        path.unlink()
        successor.bind(str(path))
    assert path.exists()


@pytest.mark.skipif(os.getuid() != 0, reason="only root can give a folder away")
def test_another_users_folder_is_not_used(instance):
    os.chown(instance.folder, 65534, -1)
    with pytest.raises(Unavailable), listening(instance.paths.socket):
        pass


@pytest.mark.skipif(not shutil.which("systemd-socket-activate"), reason="needs systemd-socket-activate")
async def test_under_systemd_it_serves_the_passed_socket_and_reports_its_state(instance):
    path = instance.folder / "daemon.sock"
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(f"{instance.folder}/notify")
        manager.settimeout(30)
        env = instance.env | {"NOTIFY_SOCKET": manager.getsockname()}
        instance.daemon = await asyncio.create_subprocess_exec(
            "systemd-socket-activate", f"--listen={path}", *(f"--setenv={name}" for name in env),
            *COMMAND, "daemon", env=env,
        )  # fmt: skip
        try:
            await until(path.exists)
            assert not (await instance.run("status", "--json")).json["daemon_running"]
            rpc = Rpc(*await asyncio.open_unix_connection(path))
            assert (await rpc.call("shutdown"))["pid"] == instance.daemon.pid
            rpc.close()
            assert await instance.daemon.wait() == 0
        finally:
            if instance.daemon.returncode is None:
                instance.daemon.kill()
        assert [manager.recv(100), manager.recv(100)] == [b"READY=1", b"STOPPING=1"]
    assert path.is_socket()


@pytest.fixture
def root(instance):
    """A folder with a bound socket at `link/data/sock`, where `link` leads to `far/home`."""
    root = instance.folder
    (root / "far/home/data").mkdir(parents=True)
    (root / "link").symlink_to("far/home")
    with socket.socket(socket.AF_UNIX) as bound:
        bound.bind(f"{root}/link/data/sock")
        yield root


def watching(root, lost):
    path = f"{root}/link/data/sock"
    return listener.watching_for_deletion({path: listener.file_identity(path)}, lost.set)


def replace(root):
    (root / "other").touch()
    (root / "other").replace(root / "link/data/sock")


LOSSES = {
    "deleted": lambda root: (root / "link/data/sock").unlink(),
    "renamed": lambda root: (root / "link/data/sock").rename(root / "sock"),
    "replaced": replace,
    "folder-removed": lambda root: shutil.rmtree(root / "link/data"),
    "folder-renamed": lambda root: (root / "link/data").rename(root / "data"),
    "link-deleted": lambda root: (root / "link").unlink(),
    "folder-behind-the-link-renamed": lambda root: (root / "far").rename(root / "away"),
}


@pytest.mark.parametrize("lose", LOSSES.values(), ids=list(LOSSES))
async def test_losing_the_socket_s_path_is_noticed(root, lose):
    with watching(root, lost := asyncio.Event()):
        (root / "link/data/sock").chmod(0o600)
        await asyncio.sleep(0.01)
        assert not lost.is_set()
        lose(root)
        await asyncio.wait_for(lost.wait(), 30)


async def test_a_file_that_was_deleted_before_the_watch_began_is_noticed(root):
    files = {f"{root}/link/data/sock": listener.file_identity(f"{root}/link/data/sock")}
    (root / "link/data/sock").unlink()
    with listener.watching_for_deletion(files, (lost := asyncio.Event()).set):
        assert lost.is_set()


def test_other_files_in_the_folder_cause_no_event(root):
    with ExitStack() as cleanup:
        inotify = listener._open_inotify([f"{root}/link/data/sock"], (), cleanup)
        cache = root / "link/data/cache"
        cache.write_text("busy")
        cache.chmod(0o600)
        cache.rename(cache.with_suffix(".corrupt")).unlink()
        assert select.select([inotify], [], [], 0)[0] == []


async def test_without_inotify_it_warns_once_and_goes_on(root, caplog):
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (0, limits[1]))  # This gives EMFILE, as a spent quota does.
    try:
        with watching(root, lost := asyncio.Event()):
            await asyncio.sleep(0)
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    assert [record.levelname for record in caplog.records] == ["WARNING"]
    assert "inotify" in caplog.text
    assert not lost.is_set()
