import json
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from webporter import Client

from support.fake_daemon import HELLO


def test_an_interrupted_call_hangs_up_which_cancels_it(inside):
    def interrupt(message):
        raise KeyboardInterrupt

    def send(**fields):
        daemon.sendall(json.dumps({"jsonrpc": "2.0", **fields}).encode() + b"\n")

    path = f"{inside.folder}/scripted.sock"
    with socket.create_server(path, family=socket.AF_UNIX) as listener, ThreadPoolExecutor() as pool:
        web = Client(socket=path)
        call = pool.submit(web.search, "leases", on_progress=interrupt)
        with listener.accept()[0] as daemon, daemon.makefile("rb") as lines:
            daemon.settimeout(30)
            send(id=json.loads(lines.readline())["id"], result=HELLO)
            send(method="progress", params={"id": json.loads(lines.readline())["id"], "message": "queued"})
            with pytest.raises(KeyboardInterrupt):
                call.result()
            assert lines.read() == b""
