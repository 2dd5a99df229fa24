import pytest

LEASE = {"holder": "other-agent", "kind": "warm", "age": 1.0}
CALLS = {
    "up": ({"backend": "container", "url": "http://127.0.0.1:1"}, {}, "http://127.0.0.1:1\n"),
    "stop": ({"stopped": False, "leases": [LEASE]}, {"force": False}, "other-agent"),
    "stop --force": ({"stopped": True, "leases": []}, {"force": True}, "stopped"),
    "update": ({"image": "searx:1", "updated": True}, {}, "searx:1"),
    "logs --tail 0": ({"logs": "a line\n"}, {"tail": "0"}, "a line\n"),
}


@pytest.mark.parametrize(("line", "case"), CALLS.items(), ids=list(CALLS))
def test_a_command_calls_its_method_and_shows_the_result(cli, fake_daemon, line, case):
    result, sent, shown = case
    method = f"backend.{line.split()[0]}"
    fake_daemon.answers[method] = result
    run = cli(*line.split())
    assert (run.status, shown in run.stdout) == (0, True)
    assert sent.items() <= fake_daemon.calls[method].items()
