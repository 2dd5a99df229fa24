import pytest

from webporter.errors import Error

EXIT_STATUSES = {
    1: "internal parse_error invalid_request method_not_found cancelled",
    2: "invalid_params",
    3: "unavailable",
    4: "search_failed engines_blocked busy",
    5: "unsafe_url",
    6: "dns_failed fetch_failed http_status timeout too_large too_many_redirects extract_failed",
    7: "unsupported_type",
    8: "robots_disallowed",
}
CLASSES = {kind.kind: kind for kind in reversed([Error, *Error.__subclasses__()])}


@pytest.mark.parametrize(("status", "kinds"), EXIT_STATUSES.items())
def test_each_kind_keeps_its_exit_status(status, kinds):
    assert {CLASSES[kind]("").exit_status for kind in kinds.split()} == {status}


def test_a_kind_from_a_newer_daemon_keeps_its_name_and_status():
    error = Error.rebuild(9, "wait", "novel", seconds=5)
    assert (error.exit_status, error.describe()) == (9, {"kind": "novel", "message": "wait", "seconds": 5})
