import asyncio
import os
import shutil
import socket

import pytest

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
