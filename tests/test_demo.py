import os
import subprocess
import sys
import tempfile


def test_the_demo_does_what_it_says_and_leaves_nothing_behind(pytestconfig):
    # pytest's own folders are too deep for a socket's path.
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run(
            [sys.executable, pytestconfig.rootpath / "contrib/demo/demo.py"],
            env=os.environ | {"TMPDIR": folder, "WEBPORTER_SOCKET": f"{folder}/the-users-own.sock"},
            capture_output=True,
            text=True,
        )
        assert (done.returncode, done.stderr) == (0, ""), done.stdout
        assert "stand-in" in done.stdout
        assert not os.listdir(folder)
