import os

import pytest
import yaml

from webporter import validation
from webporter.client.paths import Paths
from webporter.concurrency import no_progress
from webporter.config import loader
from webporter.config.settings import Settings
from webporter.container.async_docker import AsyncDocker
from webporter.container.spec import SETTINGS_TEMPLATE, ContainerConfig
from webporter.container.supervisor import Supervisor
from webporter.daemon.backends import make_container_config
from webporter.errors import Unavailable

from support.certificates import saved


@pytest.fixture
def build(tmp_path):
    """Builds the spec from SearXNG's settings and webporter's own."""

    def build(settings=SETTINGS_TEMPLATE, **variables):
        chosen = loader.load(
            os.devnull, {f"WEBPORTER_{name.upper()}": text for name, text in variables.items()}
        )
        (tmp_path / "settings.yml").write_text(settings)
        return make_container_config(chosen, Paths({"WEBPORTER_DATA_DIR": str(tmp_path)})).build_spec()

    return build


def test_missing_settings_are_written_and_edited_ones_survive(tmp_path):
    path = tmp_path / "settings.yml"
    config = ContainerConfig("image", 0, str(path), str(tmp_path / "secret"))
    assert b"json" in config.build_spec().files["settings.yml"]
    path.write_text("edited")
    assert config.build_spec().files["settings.yml"] == b"edited"


PLUGINS = {
    "template": (SETTINGS_TEMPLATE, {}),
    "not-mentioned": ("search: {formats: [json]}  # mine", {}),
    "no-value": ("plugins:", {}),
    "the-users-own": ("plugins: {mine: {active: true}}", {"mine": {"active": True}}),
    "host-rules": ("hostnames: {remove: [a]}", {"searx.plugins.hostnames.SXNGPlugin": {"active": True}}),
}


@pytest.mark.parametrize(("settings", "plugins"), PLUGINS.values(), ids=list(PLUGINS))
def test_only_plugins_that_the_user_chose_are_on(build, tmp_path, settings, plugins):
    copy = yaml.safe_load(build(settings).files["settings.yml"])
    assert copy == yaml.safe_load(settings) | {"plugins": plugins}
    assert (tmp_path / "settings.yml").read_text() == settings


def outgoing(spec):
    return yaml.safe_load(spec.files["settings.yml"])["outgoing"]


@pytest.mark.parametrize("variables", [{}, {"proxy": "127.0.0.1:1", "no_proxy": "*"}])
def test_without_a_proxy_the_settings_are_copied_and_nothing_is_mounted(build, variables):
    spec = build(**variables)
    assert (spec.files["settings.yml"], spec.mounts, spec.sidecar) == (SETTINGS_TEMPLATE.encode(), {}, "")


PLACES = {
    "remote": ("proxy.example:8080", "proxy.example:8080", []),
    "loopback": ("[::1]:8080", "127.0.0.1:3128", ["relay"]),
    "localhost": ("localhost:8080", "127.0.0.1:3128", ["relay"]),
}


@pytest.mark.parametrize(("typed", "inside", "mounts"), PLACES.values(), ids=list(PLACES))
def test_the_proxy_joins_the_users_own_settings(build, tmp_path, typed, inside, mounts):
    spec = build("outgoing: {request_timeout: 9}", proxy=f"me:hunter2/@{typed}")
    url = f"http://me:hunter2%2F@{inside}"
    assert outgoing(spec) == {"request_timeout": 9, "proxies": {"http": url, "https": url}}
    assert list(spec.mounts) == [str(tmp_path / name) for name in mounts]
    assert "hunter2" not in repr(spec)


def test_the_files_own_proxies_win(build):
    spec = build("outgoing: {proxies: {https: own}}", proxy="proxy.example:1")
    assert outgoing(spec) == {"proxies": {"https": "own"}}


@pytest.mark.parametrize("settings", ["", "- a list", "outgoing: 3", "outgoing: [1]", "key: [hunter2"])
def test_settings_that_cannot_take_a_proxy_are_named_and_not_quoted(build, settings):
    with pytest.raises(Unavailable, match=r"settings\.yml") as caught:
        build(settings, proxy="proxy.example:1")
    assert "hunter2" not in caught.value.message


async def test_another_password_or_authority_makes_another_container(fake_docker, client, folder):
    usual = {"proxy": "me:hunter2@127.0.0.1:3128", "ca_file": str(saved(folder / "ca.pem"))}
    paths, created = Paths({"WEBPORTER_DATA_DIR": str(folder)}), []
    for change in ({}, {}, {"proxy": "me:another@127.0.0.1:3128"}, {"ca_file": ""}):
        usual |= change
        config = make_container_config(validation.convert(Settings, usual), paths)
        supervisor = Supervisor(
            AsyncDocker("test"), config, client.is_healthy, startup_timeout=60, idle_timeout=0
        )
        await supervisor.ensure_running(no_progress)
        await supervisor.close()
        created.append(fake_docker.calls.count("create"))
    assert created == [1, 1, 2, 3]
