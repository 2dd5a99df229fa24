"""The guard that keeps this suite on loopback. Each attempt is made as an audit event, with no socket."""

import os
import subprocess
import sys

import pytest

from support.guard.loopback_only import RECORD_VARIABLE

ATTEMPTS = {
    "connection": ("import sys; sys.audit('socket.connect', None, ('192.0.2.1', 80))", True),
    "loopback-connection": ("import sys; sys.audit('socket.connect', None, ('127.0.0.2', 80))", False),
    "system-lookup": ("import sys; sys.audit('socket.getaddrinfo', 'docs.example', 80, 0, 0, 0)", True),
    # c-ares answers an address by itself, so this would send nothing even unguarded.
    "c-ares-lookup": (
        "import pycares; pycares.Channel(servers=['127.0.0.1:53']).getaddrinfo('127.0.0.1', 80, callback=id)",
        True,
    ),
}


@pytest.mark.parametrize(("program", "is_refused"), ATTEMPTS.values(), ids=list(ATTEMPTS))
def test_a_child_process_cannot_leave_loopback(program, is_refused, tmp_path):
    record = tmp_path / "record"
    env = os.environ | {RECORD_VARIABLE: str(record)}
    done = subprocess.run([sys.executable, "-c", program], env=env, capture_output=True, text=True)
    assert ("LeftLoopback" in done.stderr) == record.exists() == is_refused
