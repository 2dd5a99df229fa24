import asyncio
import os
import sys
from types import SimpleNamespace

import pytest

from webporter.client import lock
from webporter.daemon import doctor
from webporter.workers import sandbox
from webporter.workers.models.files import ModelFiles

from support import scans
from support.certificates import saved, serving
from support.fake_daemon import HELLO
from support.proxy import reply
from support.site import PRIVATE, PUBLIC


@pytest.fixture(autouse=True)
def no_proxy_variables(inside, monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


def troubles(run):
    """Tesseract and the audio extra are optional, so their findings depend on the machine."""
    findings = (finding for finding in run.json["findings"] if finding["check"] not in ("ocr", "audio"))
    return {(finding["check"], finding["level"]) for finding in findings if finding["level"] != "ok"}


FAULTS = {
    "no-docker": ({"WEBPORTER_SEARCH_BACKEND": "container"}, ("docker", "error")),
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
    fake_daemon.answers["doctor"] = {"findings": [], "proxy": None, "certificate_variables": {}}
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


def messages(run, check):
    return " ".join(finding["message"] for finding in run.json["findings"] if finding["check"] == check)


SANDBOXES = {
    "seccomp and Landlock:": (True, True, set()),
    "seccomp:": (True, False, set()),
    "Landlock alone:": (False, True, {("sandbox", "warning")}),
    "none:": (False, False, {("sandbox", "warning")}),
}


@pytest.mark.parametrize("name", SANDBOXES)
def test_the_sandbox_in_force_is_named(cli, monkeypatch, name):
    *features, expected = SANDBOXES[name]
    monkeypatch.setenv("WEBPORTER_SEARCH_BACKEND", "embedded")
    monkeypatch.setattr(sandbox, "available", lambda: sandbox.Features(*features))
    run = cli("doctor", "--json")
    assert messages(run, "sandbox").startswith(name)
    assert troubles(run) == expected


MODELS = {
    "no-audio-extra": ("audio", False, "lab/model", "install 'webporter[audio]'"),
    "speech-not-downloaded": ("audio", True, "lab/model", "will be downloaded"),
    "wrong-speech-folder": ("audio", True, "/dev", "has no model.bin"),
    "embedding-turned-off": ("semantic", True, "none", "semantic_model is none"),
    "no-semantic-extra": ("semantic", False, "lab/model", "install 'webporter[semantic]'"),
    "embedding-not-downloaded": ("semantic", True, "lab/model", "will be downloaded"),
    "wrong-embedding-folder": ("semantic", True, "/dev", "has no onnx/model_quantized.onnx"),
}


@pytest.mark.parametrize(("extra", "is_installed", "model", "words"), MODELS.values(), ids=list(MODELS))
def test_the_state_of_a_model_is_named(cli, monkeypatch, extra, is_installed, model, words):
    jobs = {"audio": "speech_jobs", "semantic": "embedding_jobs"}[extra]
    monkeypatch.setattr(f"webporter.workers.models.{jobs}.is_installed", lambda: is_installed)
    monkeypatch.setenv(f"WEBPORTER_{extra.upper()}_MODEL", model)
    assert words in messages(cli("doctor", "--json"), extra)


def test_a_failed_download_of_a_model_is_a_warning(cli, monkeypatch):
    monkeypatch.setattr("webporter.workers.models.speech_jobs.is_installed", lambda: True)
    monkeypatch.setattr(ModelFiles, "last_failure", lambda files: f"{files.name} was not found")
    monkeypatch.setenv("WEBPORTER_AUDIO_MODEL", "lab/model")
    [finding] = [one for one in cli("doctor", "--json").json["findings"] if one["check"] == "audio"]
    assert finding["level"] == "warning"
    assert finding["message"].startswith("the last download failed: lab/model was not found")


OCR = {
    "works": ({}, "tesseract reads eng"),
    "no-language": ({"WEBPORTER_OCR_LANGUAGES": "eng,xyz"}, "tesseract-ocr-xyz"),
    "no-program": ({"PATH": ""}, "install tesseract"),
}


@scans.needs_tesseract
@pytest.mark.parametrize(("variables", "words"), OCR.values(), ids=list(OCR))
def test_the_state_of_ocr_is_named(cli, monkeypatch, variables, words):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert words in messages(cli("doctor", "--json"), "ocr")


PATHS = {
    "works": ({}, PUBLIC, False, 0, "answered 200"),
    "unknown-name": ({}, None, False, 3, "trust_proxy"),
    "guard": ({}, PRIVATE, False, 3, "allow_networks"),
    "proxy-refuses": ({}, PUBLIC, reply(407), 3, "407"),
    "unknown-authority": ({"WEBPORTER_CA_FILE": ""}, PUBLIC, False, 3, "ca_file"),
}


@pytest.mark.parametrize(
    ("variables", "address", "answer", "status", "words"), PATHS.values(), ids=list(PATHS)
)
async def test_a_url_is_tried_on_the_path_that_read_takes(
    inside, proxy, dns, make_site, tmp_path, variables, address, answer, status, words
):
    site = await make_site(tls=serving("docs.test"))
    site.add("/", "page")
    dns.add("docs.test", *filter(None, [address]))
    proxy.replies["*"] = answer
    inside.set(proxy=f"me:hunter2@{proxy.address}", ca_file=saved(tmp_path / "ca.pem"))
    inside.env |= variables
    run = await inside.run("doctor", "--json", f"docs.test:{site.port}")
    assert (run.status, lock.holder(inside.paths)) == (status, None)
    assert words in messages(run, "read")
    assert "hunter2" not in repr(run)


async def test_without_a_url_only_the_proxy_is_contacted(cli, proxy, dns, monkeypatch):
    monkeypatch.setenv("WEBPORTER_PROXY", proxy.address)
    assert (await asyncio.to_thread(cli, "doctor")).status == 0
    assert (proxy.requests, dns.asked) == ([], [])
    await proxy.__aexit__()
    assert ("proxy", "error") in troubles(await asyncio.to_thread(cli, "doctor", "--json"))


@pytest.mark.parametrize("credentials", ["", "me:wrong@"])
async def test_untried_credentials_are_not_called_good(cli, proxy, monkeypatch, credentials):
    monkeypatch.setenv("WEBPORTER_PROXY", credentials + proxy.address)
    said = messages(await asyncio.to_thread(cli, "doctor", "--json"), "proxy")
    assert ("did not try the credentials; `webporter doctor URL`" in said) == bool(credentials)


async def test_a_running_daemons_settings_are_the_ones_checked(inside, proxy, site):
    inside.set(proxy=f"me:hunter2@{proxy.address}")
    await inside.start()
    inside.set(proxy=None)
    inside.env |= {
        "https_proxy": proxy.address,
        "ALL_PROXY": "socks5://me:hunter2@127.0.0.1:1",
        "SSL_CERT_DIR": "/x",
    }
    run = await inside.run("doctor", "--json", site.add("/", "page"))
    assert proxy.requests == [f"GET {site.url}/"]
    assert "does not use ALL_PROXY, and" in messages(run, "proxy")
    assert "without this value of SSL_CERT_DIR" in messages(run, "tls")
    others = [await inside.run("--verbose", *words) for words in (["status", "--json"], ["read", site.url])]
    assert "hunter2" not in repr([run, others]) + (inside.folder / "stderr.log").read_text()


WARNINGS = {
    "unused-variable": ({"HTTPS_PROXY": "http://me:hunter2@127.0.0.1:1"}, "proxy", "HTTPS_PROXY"),
    "nothing-to-trust": ({"WEBPORTER_TRUST_PROXY": "true"}, "proxy", "does nothing"),
    "stale-variable": ({"SSL_CERT_FILE": "/absent.pem"}, "tls", "/absent.pem"),
}


@pytest.mark.parametrize(("variables", "check", "words"), WARNINGS.values(), ids=list(WARNINGS))
def test_what_has_no_effect_is_a_warning(cli, monkeypatch, variables, check, words):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    run = cli("doctor", "--json")
    assert (check, "warning") in troubles(run)
    assert words in messages(run, check)
    assert "hunter2" not in run.stdout


@pytest.mark.parametrize(("mode", "is_exposed"), [(0o644, True), (0o600, False)])
async def test_a_password_that_others_can_read_is_a_warning(cli, inside, proxy, mode, is_exposed):
    (inside.folder / "config.toml").write_text(f'proxy = "me:hunter2@{proxy.address}"')
    (inside.folder / "config.toml").chmod(mode)
    run = await asyncio.to_thread(cli, "doctor", "--json")
    assert (("settings", "warning") in troubles(run)) == is_exposed


@pytest.mark.parametrize(
    ("has_pip", "install"),
    [(True, "'/my tools/python' -m pip install"), (False, "uv pip install --python '/my tools/python'")],
)
def test_the_table_gives_the_command_that_adds_a_missing_part(cli, monkeypatch, has_pip, install):
    monkeypatch.setattr(doctor.speech_jobs, "is_installed", lambda: False)
    monkeypatch.setattr(doctor, "find_spec", lambda _: has_pip)
    monkeypatch.setattr(doctor, "sys", SimpleNamespace(executable="/my tools/python"))
    heading, *rows = cli("doctor").stdout.splitlines()
    [row] = [row for row in rows if row.startswith("audio ")]
    assert row[heading.lower().index("state") :].startswith("warning ")
    assert f"`{install} 'webporter[audio]' &&" in row
