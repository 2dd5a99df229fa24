"""`webporter doctor`: checks everything that search and read need, and changes nothing."""

import os
from argparse import Namespace
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from webporter.cli import output
from webporter.cli.backend import run_without_daemon
from webporter.client.connection import connect_if_running
from webporter.client.paths import Paths, check_socket_length
from webporter.config.loader import Startup
from webporter.daemon.doctor import diagnose
from webporter.daemon.network import make_proxy
from webporter.errors import Error, Unavailable
from webporter.net import certificates
from webporter.net.proxy import Proxy
from webporter.results import Diagnosis, Finding

_PROXY_VARIABLES = ("https_proxy", "http_proxy", "all_proxy")


def run(args: Namespace) -> int:
    findings = list(_run_checks(Paths(), args.url))
    can_work = all(finding.level != "error" for finding in findings)
    if args.json:
        output.data({"ok": can_work, "findings": msgspec.to_builtins(findings)})
    else:
        output.table([{"PART": one.check, "STATE": one.level, "DETAILS": one.message} for one in findings])
    return 0 if can_work else Unavailable.code


def _run_checks(paths: Paths, url: str | None) -> Iterator[Finding]:
    yield _check_data_folder(paths)
    findings, diagnosis = _check_daemon(paths, url)
    yield from findings
    try:
        startup = Startup.read(paths)
    except Error as error:
        yield Finding("settings", "error", error.message)
    else:
        source = paths.config if os.path.exists(paths.config) else "no config.toml, which is fine"
        yield Finding("settings", "ok", source)
        yield from _check_config_permissions(startup)
        if diagnosis is None:
            result = run_without_daemon(lambda backends: diagnose(startup.settings, paths, backends, url))
            diagnosis = msgspec.convert(result, Diagnosis)
    if diagnosis:
        yield from diagnosis.findings
        yield from _check_environment(diagnosis)


def _check_data_folder(paths: Paths) -> Finding:
    data = Path(paths.data)
    existing = next(filter(os.path.exists, (data, *data.parents)))
    if existing.is_dir() and os.access(existing, os.W_OK | os.X_OK):
        return Finding("data", "ok", paths.data)
    message = f"{existing} is not a writable folder; fix that, or set WEBPORTER_DATA_DIR"
    return Finding("data", "error", message)


def _check_daemon(paths: Paths, url: str | None) -> tuple[list[Finding], Diagnosis | None]:
    """Check the daemon. If one runs, have it make the other checks, since its settings may be different."""
    try:
        check_socket_length(paths.socket)
        if (connection := connect_if_running(paths)) is None:
            return [Finding("daemon", "ok", "not running; the next call starts it")], None
        with connection:
            status, notices = connection.call("status"), connection.notices
            diagnosis = msgspec.convert(connection.call("doctor", url=url), Diagnosis)
    except Error as error:
        return [Finding("daemon", "error", error.message)], None
    findings = [Finding("daemon", "ok", "version {version}, pid {pid}".format_map(status))]
    findings += [Finding("daemon", "warning", notice) for notice in notices]
    if problem := status["cache"]["problem"]:
        findings.append(Finding("cache", "warning", problem))
    return findings, diagnosis


def _check_config_permissions(startup: Startup) -> Iterator[Finding]:
    file, proxy = startup.paths.config, make_proxy(startup.settings)
    is_in_file = proxy and proxy.credentials and "WEBPORTER_PROXY" not in startup.variables
    if is_in_file and os.stat(file).st_mode & 0o044:
        yield Finding("settings", "warning", f"others may read the proxy's password; run `chmod 600 {file}`")


def _check_environment(diagnosis: Diagnosis) -> Iterator[Finding]:
    """Warn of proxy and TLS variables that the daemon ignores. Never print a value: it may be secret."""
    names = [
        name
        for name, value in sorted(os.environ.items())
        if name.lower() in _PROXY_VARIABLES and value.strip() and not _is_same_proxy(value, diagnosis.proxy)
    ]
    if names:
        route = f"go through {diagnosis.proxy}" if diagnosis.proxy else "use no proxy"
        yield Finding(
            "proxy",
            "warning",
            f"the daemon does not use {', '.join(names)}, and reads {route}; to use that proxy, copy it to "
            "the proxy setting, and any NO_PROXY to no_proxy, then run `webporter shutdown`",
        )
    for name, value in certificates.variables().items():
        if diagnosis.certificate_variables.get(name) != value:
            yield Finding(
                "tls",
                "warning",
                f"the daemon started without this value of {name}; run `webporter shutdown`, or under "
                "systemd `webporter service install`",
            )


def _is_same_proxy(value: str, proxy: str | None) -> bool:
    with suppress(ValueError):
        return str(Proxy.parse(value)) == proxy
    return False
