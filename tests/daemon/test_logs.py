import re
import subprocess
import sys

from webporter import params
from webporter.daemon import logs
from webporter.errors import HttpStatus
from webporter.rpc.messages import Request

FLOOD = """
import logging, sys
from webporter.daemon import logs
with logs.writing_to(sys.argv[1]):
    for number in range(400):
        logging.getLogger("webporter").info("%s %d", "x" * 10_000, number)
"""
OVERFLOW = """
import logging, sys
from webporter.daemon import logs
with logs.writing_to(None):
    for number in range(3 * logs.MOST_QUEUED):
        logging.getLogger("webporter").info("%s %d", "x" * 100, number)
    print("logged", flush=True)
    sys.stdin.read()
"""


def test_only_the_origin_of_a_url_is_logged(request_log):
    for call in (
        params.Read(url="https://docs.example/hunter2?token=hunter2#hunter2"),
        params.Read(url="https://hunter2:hunter2@docs.example/"),
        params.Search(query="hunter2"),
        params.Hello(variables={"WEBPORTER_SEARXNG_URL": "hunter2"}),
    ):
        logs.log_request("connection-1", Request(call), HttpStatus("hunter2"), 0)
    assert "origin=https://docs.example" in request_log[0]
    assert "hunter2" not in "".join(request_log)


def test_the_log_file_is_bounded_and_keeps_the_newest(tmp_path):
    subprocess.run([sys.executable, "-c", FLOOD, tmp_path / "log"], check=True)
    assert sum(file.stat().st_size for file in tmp_path.iterdir()) <= 2 * logs.FILE_BYTES
    assert (tmp_path / "log").read_text().endswith(" 399\n")


def test_a_stderr_that_nobody_reads_does_not_keep_the_process_from_exiting():
    with subprocess.Popen([sys.executable, "-c", FLOOD, ""], stderr=subprocess.PIPE) as process:
        assert process.wait(30) == 0


def test_records_beyond_the_queue_s_limit_are_dropped_and_the_rest_are_written():
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", OVERFLOW], **pipes) as process:
        assert process.stdout.readline() == b"logged\n"
        lines = [process.stderr.readline() for _ in range(logs.MOST_QUEUED)]
        process.stdin.close()
        lines += process.stderr.readlines()
    assert re.fullmatch(rb"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d INFO x+ \d+\n", lines[0])
    assert logs.MOST_QUEUED <= len(lines) < 2 * logs.MOST_QUEUED
    assert process.returncode == 0
