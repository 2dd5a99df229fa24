import asyncio
import sys

import pytest

from support.fake_daemon import HELLO


def troubles(run):
    return {
        (finding["check"], finding["level"]) for finding in run.json["findings"] if finding["level"] != "ok"
    }


FAULTS = {
    "no-engine": ({"WEBPORTER_SEARCH_BACKEND": "container"}, ("docker", "error")),
    "bad-setting": ({"WEBPORTER_MAX_CHARS": "many"}, ("settings", "error")),
    "data-folder-is-a-device": ({"WEBPORTER_DATA_DIR": "/dev/null/data"}, ("data", "error")),
}


@pytest.mark.parametrize(("variables", "finding"), FAULTS.values(), ids=list(FAULTS))
def test_a_fault_is_found_and_exits_3(cli, monkeypatch, variables, finding):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    run = cli("doctor", "--json")
    assert (run.status, run.json["ok"]) == (3, False)
    assert finding in troubles(run)


def test_a_daemon_of_another_version_is_a_warning(cli, fake_daemon):
    status = {"version": "0.0.1", "pid": 1, "cache": {"problem": None}}
    fake_daemon.answers = {"hello": HELLO | {"version": "0.0.1"}, "status": status}
    assert ("daemon", "warning") in troubles(cli("doctor", "--json"))


INSTANCES = {
    "working": (["good"], 0, set()),
    "json-is-off": (["html-only"], 3, {("searxng", "error")}),
    "one-is-enough": (["absent", "good"], 0, {("searxng", "warning")}),
}


@pytest.mark.parametrize(("names", "status", "expected"), INSTANCES.values(), ids=list(INSTANCES))
async def test_external_instances_are_probed(cli, site, monkeypatch, names, status, expected):
    for name, search_status in {"good": 400, "html-only": 403}.items():
        site.add(f"/{name}/config", '{"engines": [{"name": "brave"}]}', "application/json")
        site.add(f"/{name}/search", '{"error": "No query"}', "application/json", search_status)
    urls = [f"http://me:hunter2@{site.url.removeprefix('http://')}/{name}" for name in names]
    monkeypatch.setenv("WEBPORTER_SEARXNG_URL", ",".join(urls))
    run = await asyncio.to_thread(cli, "doctor", "--json")
    assert (run.status, troubles(run)) == (status, expected)
    assert "hunter2" not in run.stdout


WITHOUT_DOCKER = {
    "auto-falls-back": ("auto", True, 0, {("docker", "warning")}),
    "auto-cannot": ("auto", False, 3, {("docker", "error")}),
    "embedded": ("embedded", True, 0, set()),
    "embedded-is-missing": ("embedded", False, 3, {("embedded", "error")}),
}


@pytest.mark.parametrize(
    ("backend", "has_extra", "status", "expected"), WITHOUT_DOCKER.values(), ids=list(WITHOUT_DOCKER)
)
def test_the_embedded_extra_makes_docker_optional(cli, monkeypatch, backend, has_extra, status, expected):
    monkeypatch.setenv("WEBPORTER_SEARCH_BACKEND", backend)
    if not has_extra:
        monkeypatch.setitem(sys.modules, "ddgs", None)
    run = cli("doctor", "--json")
    assert (run.status, troubles(run)) == (status, expected)
