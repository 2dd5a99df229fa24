"""What `doctor` checks, with parts from the wiring that `search` and `read` get theirs from.

They contact only the hosts that the settings name, and the URL that the user gives.
"""

import asyncio
import os
import ssl
from collections.abc import Mapping
from contextlib import AsyncExitStack, aclosing
from typing import Literal

from msgspec import Struct

from webporter.daemon.settings import Settings
from webporter.daemon.startup import Startup
from webporter.daemon.wiring.network import make_proxy, tls_context
from webporter.daemon.wiring.reading import make_guard, make_transport, make_tunnels
from webporter.daemon.wiring.searching import can_fall_back, make_container, make_searxng
from webporter.errors import Error
from webporter.net import authorities, urls
from webporter.net.authorities import Authorities
from webporter.net.fetch import Fetcher
from webporter.paths import Paths
from webporter.search import library
from webporter.search.backend import Backend
from webporter.search.container import Container
from webporter.search.searxng import Searxng, shown

_NO_ENGINE = "no container engine can be used; for SearXNG, start Docker or Podman, or set searxng_url"
_LONGEST_PROBE = 45  # Seconds. A client gives up on the daemon not long after.


class Finding(Struct, frozen=True):
    """The message of a warning or an error includes its remedy."""

    check: str
    level: Literal["ok", "warning", "error"]
    message: str


class Diagnosis(Struct, frozen=True):
    """With what a client needs to compare its own variables: the proxy's host and port, and SSL_CERT_*."""

    findings: list[Finding]
    proxy: str | None
    certificate_variables: dict[str, str]


async def diagnose(startup: Startup, url: str | None, backend: Backend) -> Diagnosis:
    settings = startup.settings
    tls = await asyncio.to_thread(tls_context, settings)
    groups = await asyncio.gather(
        _search(settings, startup.paths, tls),
        asyncio.to_thread(_certificates, settings),
        _proxy(settings),
        _read(settings, tls, backend, url),
    )
    proxy = make_proxy(settings)
    findings = [finding for group in groups for finding in group]
    if settings.searxng_url and settings.search_backend in ("container", "embedded"):
        unused = f"searxng_url does nothing while search_backend is {settings.search_backend}; unset one"
        findings.append(Finding("settings", "warning", unused))
    return Diagnosis(findings, str(proxy) if proxy else None, authorities.variables())


def _certificates(settings: Settings) -> list[Finding]:
    findings = [
        Finding("tls", "warning", f"{name} names {value}, where no certificate is found; correct or unset it")
        for name, value in authorities.variables().items()
        if not _named_by(name, value).bundle()
    ]
    trusted = Authorities.find(settings.ca_file)
    if not trusted.bundle():
        problem = "no certificate authority is trusted; install the ca-certificates package, or set ca_file"
        return [*findings, Finding("tls", "error", problem)]
    return [*findings, Finding("tls", "ok", f"trusts {', '.join(trusted.files + trusted.folders)}")]


def _named_by(variable: str, value: str) -> Authorities:
    if variable == authorities.FILE_VARIABLE:
        return Authorities((value,), ())
    return Authorities((), tuple(value.split(os.pathsep)))


async def _proxy(settings: Settings) -> list[Finding]:
    async with AsyncExitStack() as stack:
        if (tunnels := make_tunnels(stack, settings)) is None:
            idle = Finding("proxy", "warning", "trust_proxy does nothing without the proxy setting; set that")
            return [idle] if settings.trust_proxy else []
        try:
            (await tunnels.dial()).close()
        except Error as error:
            return [Finding("proxy", "error", error.message)]
    names = "it resolves names, unchecked" if settings.trust_proxy else "tunnels go to checked addresses"
    message = f"{tunnels.proxy} accepts connections; {names}"
    if tunnels.proxy.credentials:
        message += ". This check did not try the credentials; `webporter doctor URL` does"
    return [Finding("proxy", "ok", message)]


async def _read(settings: Settings, tls: ssl.SSLContext, backend: Backend, url: str | None) -> list[Finding]:
    if not url:
        hint = "no site was contacted; `webporter doctor URL` tries DNS, the guard, the proxy and TLS on one"
        return [Finding("read", "ok", hint)]

    async def no_headers(hop: urls.Target) -> Mapping[str, str]:
        return {}

    seconds = min(settings.read_timeout, _LONGEST_PROBE)
    findings = []
    try:
        async with AsyncExitStack() as stack, asyncio.timeout(seconds):
            guard = make_guard(stack, settings, backend)
            transport = make_transport(stack, settings, tls)
            pinned = await guard.pin(urls.parse_typed(url))
            place = ", ".join(map(str, pinned.addresses)) or "wherever the proxy finds it"
            tunnels = await transport.route(pinned)
            route = f"through the proxy {tunnels.proxy}" if tunnels else "directly"
            findings.append(Finding("guard", "ok", f"{pinned.target.host} is read at {place}, {route}"))
            async with Fetcher(guard, transport).open(pinned.target, no_headers) as (response, _):
                answer = f"{response.target.origin} answered {response.status}"
    except Error as error:
        return [*findings, Finding("read", "error", error.message)]
    except TimeoutError:
        problem = f"no answer came in {seconds:g} s; check the site, the network and the proxy setting"
        return [*findings, Finding("read", "error", problem)]
    if response.status >= 400:
        return [*findings, Finding("read", "warning", f"{answer}; check the URL, or try another site")]
    return [*findings, Finding("read", "ok", answer)]


async def _search(settings: Settings, paths: Paths, tls: ssl.SSLContext) -> list[Finding]:
    if settings.search_backend == "embedded":
        return [_embedded()]
    async with aclosing(make_searxng(settings, tls)) as searxng:
        if settings.may_own_container:
            return await _container(make_container(settings, paths, searxng), searxng, settings)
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
        if can_fall_back(settings):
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
    count = f"{len(engines)} engine{'' if len(engines) == 1 else 's'}"
    return Finding("searxng", "ok", f"{shown(url)} serves JSON, with {count}")
