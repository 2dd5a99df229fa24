"""The checks of `doctor`. They contact only the hosts that the settings name, and the user's URL."""

import asyncio
import os
import shlex
import sys
import time
from contextlib import AsyncExitStack
from importlib.util import find_spec

from msgspec.structs import replace

from webporter.access import Budget, RequestAccess
from webporter.browser.check import check_browser
from webporter.client.paths import Paths
from webporter.config.settings import Settings
from webporter.daemon.network import (
    make_guard,
    make_model_store,
    make_proxy,
    make_site_headers,
    make_transport,
    make_tunnels,
    tls_context,
)
from webporter.errors import Error
from webporter.net import certificates, urls
from webporter.net.certificates import TrustStore
from webporter.net.client import GuardedClient, Request
from webporter.net.intermediates import Intermediates
from webporter.net.throttle import Throttle
from webporter.read import embedder, transcriber
from webporter.results import Diagnosis, Finding
from webporter.search.backends import ddgs
from webporter.search.backends.base import BackendSelector
from webporter.search.backends.external import ExternalBackend
from webporter.search.backends.managed import ManagedBackend
from webporter.search.backends.searxng import SearxngClient, without_credentials
from webporter.workers import sandbox, tesseract
from webporter.workers.models import embedding_jobs, speech_jobs
from webporter.workers.models.files import ModelFiles

_NO_DOCKER = "no container runtime can be used; for SearXNG, start Docker or Podman, or set searxng_url"
_LONGEST_PROBE_SECONDS = 45  # A client gives up on the daemon not long after this.


async def diagnose(settings: Settings, paths: Paths, backends: BackendSelector, url: str | None) -> Diagnosis:
    """Check everything that search and read need, and leave nothing running. Try `url` as `read` would."""
    groups = await asyncio.gather(
        _check_search(settings, backends),
        asyncio.to_thread(_check_certificates, settings),
        _check_proxy(settings),
        _check_ocr(settings),
        asyncio.to_thread(_check_audio, settings, paths),
        asyncio.to_thread(_check_semantic, settings, paths),
        _check_browser(settings),
        _check_read(settings, backends, url),
    )
    proxy = make_proxy(settings)
    findings = [finding for group in groups for finding in group]
    findings.append(_check_sandbox())
    findings += _check_site_headers(settings)
    if settings.searxng_url and settings.search_backend in ("container", "embedded"):
        unused = f"searxng_url does nothing while search_backend is {settings.search_backend}; unset one"
        findings.append(Finding("settings", "warning", unused))
    return Diagnosis(findings, str(proxy) if proxy else None, certificates.variables())


def _advice_to_add(extra: str) -> str:
    """Say how to add an extra to this installation. The installer keeps webporter, and adds the libraries."""
    python = shlex.quote(sys.executable)
    install = f"{python} -m pip install" if find_spec("pip") else f"uv pip install --python {python}"
    return f"run `{install} 'webporter[{extra}]' && webporter shutdown`"


async def _check_search(settings: Settings, backends: BackendSelector) -> list[Finding]:
    match backends.configured:
        case ManagedBackend() as backend:
            return await _check_container(settings, backend, can_fall_back=backends.fallback is not None)
        case ExternalBackend(client=client):
            findings = await asyncio.gather(*(_check_instance(client, url) for url in settings.searxng_url))
            if any(finding.level == "ok" for finding in findings):  # One instance that works is enough.
                return [f if f.level == "ok" else replace(f, level="warning") for f in findings]
            return findings
    return [_check_ddgs()]


async def _check_container(settings: Settings, backend: ManagedBackend, can_fall_back: bool) -> list[Finding]:
    try:
        has_image, running = await backend.supervisor.image_id(), await backend.supervisor.find()
    except Error as error:
        if can_fall_back:
            return [Finding("docker", "warning", _NO_DOCKER), _check_ddgs()]
        other_way = f"; or {_advice_to_add('embedded')}" if settings.search_backend == "auto" else ""
        return [Finding("docker", "error", error.message + other_way)]
    image = settings.searxng_image
    missing = f"{image} is not here yet; the first search pulls it, as does `webporter update`"
    stopped = Finding("searxng", "ok", "stopped; the next search starts it")
    return [
        Finding("docker", "ok", "the container runtime answers"),
        Finding("image", "ok", image) if has_image else Finding("image", "warning", missing),
        await _check_instance(backend.client, running.url) if running else stopped,
    ]


async def _check_instance(client: SearxngClient, url: str) -> Finding:
    try:
        engines = (await client.fetch_catalogue(url)).engines
        await client.check_json(url)
    except Error as error:
        return Finding("searxng", "error", error.message)
    count = f"{len(engines)} engine{'' if len(engines) == 1 else 's'}"
    return Finding("searxng", "ok", f"{without_credentials(url)} serves JSON, with {count}")


def _check_ddgs() -> Finding:
    if not ddgs.is_installed():
        return Finding("embedded", "error", f"the embedded backend needs ddgs; {_advice_to_add('embedded')}")
    return Finding("embedded", "ok", "searches use ddgs, which cannot tell a bot check from an empty result")


async def _check_browser(settings: Settings) -> list[Finding]:
    return [await check_browser(settings.browser, settings.user_agent)]


def _check_sandbox() -> Finding:
    """Report how the workers are confined. They apply all that is available, or refuse to run."""
    features = sandbox.available()
    forbidden = "workers cannot make sockets, start programs or reach other processes"
    if features.seccomp and features.landlock:
        message = f"seccomp and Landlock: {forbidden}, and read only fonts and Python's libraries"
        return Finding("sandbox", "ok", message)
    if features.seccomp:
        message = (
            f"seccomp: {forbidden}, and open no file, so PDFs are read without the system's fonts. Landlock "
            "would allow those; it needs Linux 5.13, and under systemd a new `webporter service install`"
        )
        return Finding("sandbox", "ok", message)
    if features.landlock:
        problem = "Landlock alone: workers cannot read your files, but can use the network"
    else:
        problem = "none: workers can read your files and use the network"
    remedy = "the sandbox needs Linux with seccomp, on x86_64 or aarch64"
    return Finding("sandbox", "warning", f"{problem}; {remedy}")


async def _check_ocr(settings: Settings) -> list[Finding]:
    if not tesseract.is_installed():
        return [Finding("ocr", "warning", f"scans and images cannot be read; {tesseract.INSTALL_ADVICE}")]
    try:
        async with asyncio.timeout(_LONGEST_PROBE_SECONDS):
            installed = await tesseract.installed_languages()
    except (Error, TimeoutError) as error:
        return [Finding("ocr", "warning", str(error) or "tesseract does not answer; install it again")]
    if missing := [language for language in settings.ocr_languages if language not in installed]:
        return [Finding("ocr", "warning", tesseract.missing_language_advice(missing[0]))]
    return [Finding("ocr", "ok", f"tesseract reads {', '.join(settings.ocr_languages)}")]


def _check_audio(settings: Settings, paths: Paths) -> list[Finding]:
    if not speech_jobs.is_installed():
        return [Finding("audio", "warning", f"speech cannot be transcribed; {_advice_to_add('audio')}")]
    files = transcriber.model_files(make_model_store(settings, paths), settings.audio_model)
    return [_check_model("audio", "speech", files, "for the first recording")]


def _check_semantic(settings: Settings, paths: Paths) -> list[Finding]:
    if (name := settings.semantic_model) == "none":
        return [Finding("semantic", "ok", "passages are ranked by their words, as semantic_model is none")]
    if not embedding_jobs.is_installed():
        message = f"passages are ranked by their words only; to rank by meaning, {_advice_to_add('semantic')}"
        return [Finding("semantic", "warning", message)]
    files = embedder.embedding_files(make_model_store(settings, paths), name)
    return [_check_model("semantic", "embedding", files, "on first use")]


def _check_model(check: str, kind: str, files: ModelFiles, when_downloaded: str) -> Finding:
    try:
        if files.find():
            return Finding(check, "ok", f"the {kind} model {files.name} is here")
    except Error as error:
        return Finding(check, "warning", error.message)
    if failure := files.last_failure():
        retry = "then run `webporter shutdown`, and the next use tries again"
        return Finding(check, "warning", f"the last download failed: {failure}; {retry}")
    return Finding(check, "ok", f"the {kind} model {files.name} will be downloaded {when_downloaded}")


def _check_site_headers(settings: Settings) -> list[Finding]:
    named, problems = settings.site_headers, list(make_site_headers(settings).problems.values())
    if "Authorization" in named.get("https://github.com", {}) and "https://api.github.com" not in named:
        problems.append("GitHub takes a token only at https://api.github.com; name that in site_headers")
    return [Finding("settings", "warning", problem) for problem in problems]


def _check_certificates(settings: Settings) -> list[Finding]:
    findings = [
        Finding("tls", "warning", f"{name} names {value}, where no certificate is found; correct or unset it")
        for name, value in certificates.variables().items()
        if not _trust_store_of(name, value).bundle()
    ]
    trusted = TrustStore.find(settings.ca_file)
    if not trusted.bundle():
        problem = "no certificate authority is trusted; install the ca-certificates package, or set ca_file"
        return [*findings, Finding("tls", "error", problem)]
    return [*findings, Finding("tls", "ok", f"trusts {', '.join(trusted.files + trusted.folders)}")]


def _trust_store_of(variable: str, value: str) -> TrustStore:
    if variable == certificates.FILE_VARIABLE:
        return TrustStore((value,), ())
    return TrustStore((), tuple(value.split(os.pathsep)))


async def _check_proxy(settings: Settings) -> list[Finding]:
    async with AsyncExitStack() as stack:
        if (tunnels := make_tunnels(stack, settings)) is None:
            unused = "trust_proxy does nothing without the proxy setting; set that"
            return [Finding("proxy", "warning", unused)] if settings.trust_proxy else []
        try:
            (await tunnels.connect_to_proxy()).close()
        except Error as error:
            return [Finding("proxy", "error", error.message)]
    names = "it resolves names, unchecked" if settings.trust_proxy else "tunnels go to checked addresses"
    message = f"{tunnels.proxy} accepts connections; {names}"
    if tunnels.proxy.credentials:
        message += ". This check did not try the credentials; `webporter doctor URL` does"
    return [Finding("proxy", "ok", message)]


async def _check_read(settings: Settings, backends: BackendSelector, url: str | None) -> list[Finding]:
    if not url:
        hint = "no site was contacted; `webporter doctor URL` tries DNS, the guard, the proxy and TLS on one"
        return [Finding("read", "ok", hint)]

    seconds = min(settings.read_timeout, _LONGEST_PROBE_SECONDS)
    findings = []
    try:
        async with AsyncExitStack() as stack, asyncio.timeout(seconds):
            guard = make_guard(stack, settings, backends.configured.urls)
            transport = make_transport(stack, settings, tls_context(settings))
            pinned = await guard.pin(urls.parse_typed(url))
            place = ", ".join(map(str, pinned.addresses)) or "wherever the proxy finds it"
            tunnels = await transport.route(pinned)
            route = f"through the proxy {tunnels.proxy}" if tunnels else "directly"
            findings.append(Finding("guard", "ok", f"{pinned.url.host} is read at {place}, {route}"))
            intermediates = Intermediates(transport, TrustStore.find(settings.ca_file))
            client = GuardedClient(
                guard, transport, Throttle(1), None, intermediates, make_site_headers(settings)
            )
            request = Request(
                pinned.url, RequestAccess("doctor", Budget("reads")), time.monotonic() + seconds
            )
            async with client.get(request) as (last, response):
                answer = f"{last.url.origin} answered {response.status}"
    except Error as error:
        return [*findings, Finding("read", "error", error.message)]
    except TimeoutError:
        problem = f"no answer came in {seconds:g} s; check the site, the network and the proxy setting"
        return [*findings, Finding("read", "error", problem)]
    if response.status >= 400:
        return [*findings, Finding("read", "warning", f"{answer}; check the URL, or try another site")]
    return [*findings, Finding("read", "ok", answer)]
