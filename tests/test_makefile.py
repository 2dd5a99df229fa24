import shutil
import subprocess
from pathlib import Path

import pytest


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
@pytest.mark.parametrize(("extras", "installed"), [("", ".[embedded]"), ("office", ".[embedded,office]")])
def test_extras_add_to_the_embedded_one(extras, installed):
    command = ["make", "--dry-run", "install", f"EXTRAS={extras}"]
    assert installed in subprocess.check_output(command, cwd=Path(__file__).parent.parent, text=True)
