import pytest

# No container engine answers here.
STATUSES = {"status": 0, "doctor": 3, "stop": 3, "logs": 3, "logs --tail many": 2, "shutdown": 0}


@pytest.mark.parametrize(("line", "status"), STATUSES.items())
def test_looking_and_stopping_start_no_daemon_and_write_nothing(cli, inside, line, status):
    assert cli(*line.split()).status == status
    assert list(inside.folder.iterdir()) == []


def test_shutdown_is_not_hindered_by_a_bad_setting(cli, monkeypatch):
    monkeypatch.setenv("WEBPORTER_READ_TIMEOUT", "soon")
    assert cli("shutdown").status == 0
