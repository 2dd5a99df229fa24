import os
import sys

import pytest

from webporter import cli as command_line

from support.instance import Run


@pytest.fixture
def cli(inside, capfd, monkeypatch):
    """Runs the command line in this process."""
    monkeypatch.setattr("gc.freeze", lambda: None)  # This process is not about to end.

    def run(*words):
        monkeypatch.setattr(sys, "argv", ["webporter", *map(str, words)])
        try:
            status = command_line.main()
        except SystemExit as end:
            status = end.code
        return Run(status, *capfd.readouterr())

    return run


class Systemctl:
    """A stand-in, first on PATH. It notes each command, and then runs `script`."""

    def __init__(self, folder):
        self._folder = folder
        self.script("true")

    def script(self, text):
        program = self._folder / "systemctl"
        program.write_text(f'#!/bin/sh\necho "$*" >> "$0.log"\n{text}\n')
        program.chmod(0o755)

    @property
    def commands(self):
        return (self._folder / "systemctl.log").read_text().splitlines()


@pytest.fixture
def systemctl(inside, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    return Systemctl(tmp_path)
