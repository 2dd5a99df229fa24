"""`webporter doctor`: looks at everything that search and read need, and changes nothing."""

import asyncio
import os
from argparse import Namespace
from contextlib import aclosing
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

from webporter.cli import output
from webporter.client import connect_if_running
from webporter.daemon import wiring
from webporter.daemon.settings import Settings
from webporter.daemon.startup import Startup
from webporter.errors import Error, Unavailable
from webporter.paths import Paths, check_socket_length
from webporter.search import library
from webporter.search.container import Container
from webporter.search.searxng import Searxng, shown

Level = Literal["ok", "warning", "error"]

_NO_ENGINE = "no container engine can be used; for SearXNG, start Docker or Podman, or set searxng_url"


@dataclass(frozen=True)
class Finding:
    """The message of a warning or an error includes its remedy."""

    check: str
    level: Level
    message: str


def run(args: Namespace) -> int:
    paths = Paths()
    findings = [_data_folder(paths), *_daemon(paths)]
    try:
        settings = Startup.read(paths).settings
    except Error as error:
        findings.append(Finding("settings", "error", error.message))
    else:
        source = paths.config if os.path.exists(paths.config) else "no config.toml, which is fine"
        findings += [Finding("settings", "ok", source), *asyncio.run(_search(settings, paths))]
    can_work = all(finding.level != "error" for finding in findings)
    if args.json:
        output.data({"ok": can_work, "findings": [asdict(finding) for finding in findings]})
    else:
        for finding in findings:
            print(f"{finding.level:8}{finding.check}: {finding.message}")
    return 0 if can_work else Unavailable.code


def _data_folder(paths: Paths) -> Finding:
    existing = next(
        folder for folder in (Path(paths.data), *Path(paths.data).parents) if os.path.exists(folder)
    )
    if existing.is_dir() and os.access(existing, os.W_OK | os.X_OK):
        return Finding("data", "ok", paths.data)
    return Finding("data", "error", f"{existing} is no writable folder; fix that, or set WEBPORTER_DATA_DIR")


def _daemon(paths: Paths) -> list[Finding]:
    try:
        check_socket_length(paths.socket)
        client = connect_if_running(paths)
        if client is None:
            return [Finding("daemon", "ok", "not running; the next call starts it")]
        with client:
            status = client.call("status")
    except Error as error:
        return [Finding("daemon", "error", error.message)]
    findings = [Finding("daemon", "ok", "version {version}, pid {pid}".format_map(status))]
    findings += [Finding("daemon", "warning", notice) for notice in client.notices]
    if problem := status["cache"]["problem"]:
        findings.append(Finding("cache", "warning", problem))
    return findings


async def _search(settings: Settings, paths: Paths) -> list[Finding]:
    if settings.search_backend == "embedded":
        return [_embedded()]
    async with aclosing(wiring.make_searxng(settings, wiring.tls_context(settings))) as searxng:
        if settings.may_own_container:
            return await _container(wiring.make_container(settings, paths, searxng), searxng, settings)
        findings = await asyncio.gather(*(_instance(searxng, url) for url in settings.searxng_url))
    if any(finding.level == "ok" for finding in findings):  # One that works is enough.
        return [f if f.level == "ok" else Finding(f.check, "warning", f.message) for f in findings]
    return findings


def _embedded() -> Finding:
    if not library.is_installed():
        return Finding("embedded", "error", library.NOT_INSTALLED)
    return Finding("embedded", "ok", 'searches use ddgs, which cannot tell "blocked" from "nothing found"')


async def _container(container: Container, searxng: Searxng, settings: Settings) -> list[Finding]:
    try:
        has_image, running = await container.image_id(), await container.look()
    except Error as error:
        if wiring.can_fall_back(settings):
            return [Finding("docker", "warning", _NO_ENGINE), _embedded()]
        other_way = "; or install `webporter[embedded]`" if settings.search_backend == "auto" else ""
        return [Finding("docker", "error", error.message + other_way)]
    missing = (
        f"{settings.searxng_image} is not here yet; the first search pulls it, as does `webporter update`"
    )
    return [
        Finding("docker", "ok", "the engine answers"),
        Finding("image", "ok", settings.searxng_image) if has_image else Finding("image", "warning", missing),
        await _instance(searxng, running.url)
        if running
        else Finding("searxng", "ok", "stopped; the next search starts it"),
    ]


async def _instance(searxng: Searxng, url: str) -> Finding:
    try:
        engines = (await searxng.catalogue(url)).engines
        await searxng.check_json(url)
    except Error as error:
        return Finding("searxng", "error", error.message)
    return Finding(
        "searxng", "ok", f"{shown(url)} serves JSON, with {output.counted(len(engines), 'engine')}"
    )
