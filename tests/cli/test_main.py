import os
import subprocess
import sys

import pytest

from webporter import errors

from support.fake_daemon import HELLO
from support.instance import COMMAND

CACHE = {"pages": 0, "searches": 0, "bytes": 0, "max_bytes": 1, "problem": None}
LIST_IMPORTS = """
import sys
before = set(sys.modules)
from webporter.cli import main
main()
print(*set(sys.modules) - before)
"""


@pytest.mark.parametrize(
    ("failure", "status"), [(errors.Error, 1), (errors.Busy, 4), (errors.RobotsDisallowed, 8)]
)
def test_a_failure_sets_the_exit_status_and_is_json_only_on_request(cli, fake_daemon, failure, status):
    fake_daemon.answers["cache.stats"] = failure("why", detail=1)
    plain, as_json = cli("cache", "stats"), cli("cache", "stats", "--json")
    assert (plain.status, plain.stdout, plain.stderr) == (status, "", "webporter: why\n")
    assert (as_json.status, as_json.json) == (
        status,
        {"error": {"kind": failure.kind, "message": "why", "detail": 1}},
    )


def test_notices_and_timings_stay_off_stdout(cli, fake_daemon):
    fake_daemon.answers = {"hello": HELLO | {"version": "0.0.1"}, "cache.stats": CACHE}
    run = cli("--verbose", "cache", "stats", "--json")
    assert (run.status, run.json) == (0, CACHE)
    assert "0.0.1" in run.stderr
    assert " ms" in run.stderr


def test_the_session_is_the_flag_else_the_variable_else_the_folder(cli, fake_daemon, monkeypatch, tmp_path):
    def session(*flags):
        assert cli("cache", "stats", *flags).status == 0
        return fake_daemon.calls["cache.stats"]["session"]

    fake_daemon.answers["cache.stats"] = CACHE
    monkeypatch.chdir(tmp_path)
    assert session() == f"cwd:{tmp_path}"
    tmp_path.rmdir()
    assert session().startswith("cwd:")
    monkeypatch.setenv("WEBPORTER_SESSION", "variable")
    assert (session(), session("--session", "flag")) == ("variable", "flag")


@pytest.mark.parametrize("words", [["read", "docs.example"], ["search", "leases"]], ids=["read", "search"])
def test_a_call_imports_only_the_light_parts_of_the_standard_library(fake_daemon, words):
    fake_daemon.answers[words[0]] = errors.Busy("later")
    stdout = subprocess.check_output([sys.executable, "-c", LIST_IMPORTS, *words], text=True)
    packages = {module.partition(".")[0] for module in stdout.splitlines()[-1].split()}
    assert words[0] in fake_daemon.calls
    assert packages - sys.stdlib_module_names == {"webporter"}
    assert packages.isdisjoint({"asyncio", "dataclasses", "shutil", "socket", "subprocess", "typing"})


@pytest.mark.parametrize("words", [["logs"], ["--help"]], ids=["long-output", "help"])
def test_a_closed_pipe_ends_it_quietly(fake_daemon, monkeypatch, words):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    fake_daemon.answers["backend.logs"] = {"logs": "line\n" * 100_000}
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing) as pipe:
        done = subprocess.run([*COMMAND, *words], stdout=pipe, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (141, b"")


STREAMS = {
    "full-disk": (">/dev/full", 1, ""),
    "no-stdout": (">&-", 0, ""),
    "no-stderr": ("--verbose 2>&-", 0, "né\n"),
    "ascii-locale": ("", 0, "né\n"),
}


@pytest.mark.parametrize(("redirection", "status", "stdout"), STREAMS.values(), ids=list(STREAMS))
def test_odd_streams_cause_no_traceback(fake_daemon, redirection, status, stdout):
    fake_daemon.answers["backend.logs"] = {"logs": "né\n"}
    script = f'PYTHONIOENCODING=ascii "$@" logs {redirection}'
    done = subprocess.run(["sh", "-c", script, "sh", *COMMAND], capture_output=True, encoding="utf-8")
    assert (done.returncode, done.stdout, "Traceback" in done.stderr) == (status, stdout, False)
