"""Describes the container to run: its image, its files, and how it reaches the search engines.

This module does not import Docker's SDK.
"""

import errno
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from msgspec import Struct

from webporter.client import private_files
from webporter.container import relay
from webporter.errors import Unavailable

CONFIG_FOLDER = "/etc/searxng"
SETTINGS_TEMPLATE = """\
# SearXNG's settings, as changes to its defaults: https://docs.searxng.org/admin/settings/
# Edits apply from the container's next start. `webporter init --force-templates` restores this file.
use_default_settings: true
server:
  # The secret comes from the environment. Only the daemon connects, so there is nobody to limit.
  limiter: false
  public_instance: false
  image_proxy: false
search:
  formats: [html, json]
# The default plugins answer some queries themselves, send others to third parties, and ignore the proxy.
plugins: {}
"""

_SETTINGS_FILE = "settings.yml"
_CA_BUNDLE_FILE = "authorities.pem"
_RELAY_FILE = "relay.py"
_HOSTNAMES_PLUGIN = "searx.plugins.hostnames.SXNGPlugin"


class NoRuntime(Unavailable):
    """No container runtime can be used. The message is for a search, and `problem` is for other uses."""

    def __init__(self, problem: str) -> None:
        super().__init__(
            f"search needs SearXNG, and {problem}, or set searxng_url to an instance that runs already"
        )
        self.problem = problem


@dataclass(frozen=True, slots=True)
class ContainerSpec:
    """Everything that a container is created from. If any of it changes, the container is recreated."""

    image: str
    port: int
    files: Mapping[str, bytes] = field(repr=False)  # Copied into CONFIG_FOLDER.
    secret: str = field(repr=False)
    variables: Mapping[str, str]
    mounts: Mapping[str, str]  # Read-only, from a folder of the host to one of the container.
    sidecar: str  # A command to run beside the server, or nothing.


class RunningContainer(Struct, frozen=True):
    id: str
    url: str
    inner_urls: tuple[str, ...] = ()  # The same server, at the container's own addresses.


@dataclass(frozen=True, slots=True)
class ContainerConfig:
    """The settings that concern the container."""

    image: str
    port: int
    settings_file: str
    secret_file: str
    read_ca_bundle: Callable[[], bytes] = bytes
    proxy_url: str = field(default="", repr=False)
    proxy_relay: relay.Relay | None = None  # Set if the proxy is on the host's loopback.

    def build_spec(self) -> ContainerSpec:
        """Return the spec for these settings and the present contents of their files. This blocks."""
        settings, secret = self._read_files()
        settings = _without_default_plugins(settings)
        files = {_SETTINGS_FILE: settings}
        variables: dict[str, str] = {}
        proxy_url, mounts, sidecar = self.proxy_url, {}, ""
        if bundle := self.read_ca_bundle():
            files[_CA_BUNDLE_FILE] = bundle
            # SearXNG has changed its HTTP library more than once, and each library reads one of these.
            for name in ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"):
                variables[name] = f"{CONFIG_FOLDER}/{_CA_BUNDLE_FILE}"
        if self.proxy_relay:
            files[_RELAY_FILE] = Path(relay.__file__).read_bytes()
            credentials, at, address = proxy_url.removeprefix("http://").rpartition("@")
            proxy_url = f"http://{credentials}{at}127.0.0.1:{relay.INNER_PORT}"
            mounts = {self.proxy_relay.folder: relay.INNER_FOLDER}
            sidecar = f"python3 -I {CONFIG_FOLDER}/{_RELAY_FILE}"
            variables["WEBPORTER_RELAYS_TO"] = address  # So that a change of proxy changes the spec.
        if proxy_url:
            files[_SETTINGS_FILE] = _add_proxy(settings, proxy_url)
        return ContainerSpec(self.image, self.port, files, secret, variables, mounts, sidecar)

    def _read_files(self) -> tuple[bytes, str]:
        """Return SearXNG's settings and secret. A missing file is created, and an edited one is kept."""
        try:
            private_files.write_if_missing(self.settings_file, SETTINGS_TEMPLATE)
            settings = Path(self.settings_file).read_bytes()
            secret = private_files.read_secret(self.secret_file)
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT):
                raise Unavailable(
                    f"cannot write SearXNG's files in {os.path.dirname(self.secret_file)}: "
                    f"{error.strerror}; free some space"
                ) from error
            raise Unavailable(f"cannot use {error.filename}: {error.strerror}; fix or delete it") from error
        # If Docker cannot pass a secret on, it quotes the secret in its error message.
        if not (secret and secret.isascii() and secret.isprintable()):
            raise Unavailable(f"{self.secret_file} is empty or damaged; delete it, and a new secret is made")
        return settings, secret


def _without_default_plugins(settings: bytes) -> bytes:
    """Return SearXNG's settings with its plugins turned off, unless they list plugins of their own."""
    import yaml  # Slow to import, and needed only when the container starts.

    try:
        document = yaml.safe_load(settings)
    except (yaml.YAMLError, ValueError):
        return settings  # SearXNG will not start, and its log says why.
    if not isinstance(document, dict) or document.get("plugins") is not None:
        return settings
    # The user's rules for host names work only through their plugin, which makes no requests.
    document["plugins"] = {_HOSTNAMES_PLUGIN: {"active": True}} if document.get("hostnames") else {}
    return yaml.safe_dump(document, sort_keys=False).encode()


def _add_proxy(settings: bytes, url: str) -> bytes:
    """Return SearXNG's settings with the proxy added, unless they name proxies of their own.

    Proxy variables would not do: SearXNG ignores them, and `docker inspect` would show their password.
    """
    import yaml

    try:
        document = yaml.safe_load(settings)
        outgoing = document["outgoing"] = document.get("outgoing") or {}
        outgoing["proxies"] = outgoing.get("proxies") or {"http": url, "https": url}
    except (yaml.YAMLError, AttributeError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        raise Unavailable(
            f"cannot add the proxy to SearXNG's {_SETTINGS_FILE}, which is not a valid YAML mapping"
            f"{f' (line {mark.line + 1})' if mark else ''}; fix it, or run `webporter init --force-templates`"
        ) from None  # The parser quotes the line, which may hold a secret.
    return yaml.safe_dump(document, sort_keys=False).encode()
