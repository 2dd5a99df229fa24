"""The embedded backend, for a machine on which SearXNG cannot run. No other module imports ddgs."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from itertools import zip_longest
from typing import Any

from webporter.concurrency import Progress
from webporter.container.leases import Leases
from webporter.errors import Unavailable
from webporter.search.backends.base import BackendStatus, Instance, Route
from webporter.search.engines import Catalogue, Engine
from webporter.search.replies import Reply, Result

NOT_INSTALLED = "the embedded backend needs ddgs; install webporter again, as `webporter[embedded]`"

_GENERAL = ("general",)
_CATALOGUE = Catalogue(
    (
        Engine("brave", categories=_GENERAL),
        Engine("duckduckgo web", categories=_GENERAL, safesearch=False),
        Engine("mojeek", categories=_GENERAL, time_range_support=False),
        Engine("startpage", categories=_GENERAL),
        Engine("wikipedia", categories=_GENERAL, paging=False, time_range_support=False, safesearch=False),
        Engine("yahoo", categories=_GENERAL, safesearch=False),
    )
)
_DDGS_NAMES = {"duckduckgo web": "duckduckgo"}  # We use SearXNG's names, so one setting serves both.
_SAFE_SEARCH = {"0": "off", "1": "moderate", "2": "on"}
# ddgs wants a country with every language. Most share their code with one.
_COUNTRIES = {
    "ar": "xa", "cs": "cz", "da": "dk", "el": "gr", "en": "us", "et": "ee", "fa": "ir", "he": "il",
    "hi": "in", "ja": "jp", "ko": "kr", "sl": "si", "sv": "se", "uk": "ua", "vi": "vn", "zh": "cn",
}  # fmt: skip
_ENGINE_SECONDS = 5
# What a status means, in SearXNG's words. DuckDuckGo answers 202 when it limits a client's rate.
_REFUSALS = {202: "too many requests", 402: "access denied", 403: "access denied", 429: "too many requests"}


def is_installed() -> bool:
    return find_spec("ddgs") is not None


class _EngineFailed(Exception):
    """An engine failed. The message is the reason, in the words that SearXNG would use."""


@dataclass
class DdgsBackend:
    """Searches from inside the daemon with the ddgs library, and replies as SearXNG would.

    It is both a backend and that backend's only instance.
    """

    name = "embedded"
    supervisor = None
    is_cooling_down = False
    detects_blocks = False  # A challenge page with status 200 looks like a page with no hits.

    timeout: float
    searches: int  # How many may run at once.
    ca_bundle_path: Callable[[], str | None] = lambda: None  # Returns the path of a PEM file, and may block.
    route: Route = lambda url: None

    def __post_init__(self) -> None:
        self.leases = Leases()
        self._threads = ThreadPoolExecutor(self.searches * len(_CATALOGUE.engines), "embedded-search")

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)

    def urls(self) -> Sequence[str]:
        return []

    async def status(self) -> BackendStatus:
        return BackendStatus(backend=self.name, searxng_running=False, url=None, docker_available=None)

    @asynccontextmanager
    async def connect(self, session: str, progress: Progress) -> AsyncIterator[Sequence[Instance]]:
        with self.leases.holding(session):
            yield [self]

    async def catalogue(self) -> Catalogue:
        return _CATALOGUE

    async def search(self, form: Mapping[str, str]) -> Reply:
        """Ask each engine in a call of its own, or ddgs would not say which found what, or which failed."""
        names = _engines(form)
        pages: dict[str, list[Result]] = {name: [] for name in names}
        failures: dict[str, str] = {}
        milliseconds: dict[str, float] = {}

        async def ask(name: str) -> None:
            loop, started = asyncio.get_running_loop(), time.monotonic()
            try:
                async with asyncio.timeout(self.timeout):
                    pages[name] = await loop.run_in_executor(self._threads, self._ask, name, form)
                milliseconds[name] = (time.monotonic() - started) * 1000
            except (TimeoutError, _EngineFailed) as error:
                failures[name] = str(error) or "timeout"

        try:
            async with asyncio.TaskGroup() as group:
                for name in names:
                    group.create_task(ask(name))
        except* ImportError as errors:
            raise Unavailable(NOT_INSTALLED) from errors
        return Reply(
            results=[result for row in zip_longest(*pages.values()) for result in row if result],
            unresponsive_engines=tuple(sorted(failures.items())),
            milliseconds=milliseconds,
        )

    def _ask(self, name: str, form: Mapping[str, str]) -> list[Result]:
        """Return one engine's results. This blocks."""
        from ddgs.engines import ENGINES  # It is optional, and too slow to import on the event loop.
        from ddgs.exceptions import DDGSException, TimeoutException

        engine_class = ENGINES["text"].get(_DDGS_NAMES.get(name, name))
        if engine_class is None:
            raise _EngineFailed("not in this version of ddgs")
        proxy = self.route(engine_class.search_url.replace("{lang}", "en"))
        engine = type(engine_class.__name__, (_RaisesOnRefusal, engine_class), {})(
            proxy=proxy.secret_url if proxy else None,
            timeout=math.ceil(min(self.timeout, _ENGINE_SECONDS)),
            verify=self.ca_bundle_path() or True,
        )
        try:
            rows = engine.search(form["q"], **_options(form, name))
        except _EngineFailed:
            raise
        except TimeoutException as error:
            raise _EngineFailed("timeout") from error
        except DDGSException as error:
            raise _EngineFailed("timeout" if "timed out" in str(error) else "network error") from error
        except Exception as error:  # A page that has changed can break an engine's parser in any way.
            raise _EngineFailed("parsing error") from error
        if rows is None:  # The reply had no body.
            raise _EngineFailed("gave no answer")
        return [Result(url=row.href, title=row.title, content=row.body, engines=(name,)) for row in rows]


class _RaisesOnRefusal:
    """A mixin for an engine of ddgs, which by itself treats any status but 200 as a page with no hits."""

    http_client: Any

    def request(self, *args: object, **kwargs: object) -> str:
        response = self.http_client.request(*args, **kwargs)
        if response.status_code != 200:
            raise _EngineFailed(_REFUSALS.get(response.status_code, "HTTP error"))
        return str(response.text)


def _engines(form: Mapping[str, str]) -> list[str]:
    """Return the engines to ask. Of a category, skip those that would ignore the page or the time range."""
    if "engines" in form:
        return form["engines"].split(",")
    return _CATALOGUE.supporting(int(form["pageno"]), form.get("time_range"))


def _safe_search(form: Mapping[str, str], engine: str) -> str:
    level = form.get("safesearch", "0")
    return "on" if engine == "mojeek" and level == "1" else _SAFE_SEARCH[level]  # It has no moderate level.


def _options(form: Mapping[str, str], engine: str) -> dict[str, object]:
    language, _, country = form.get("language", "all").lower().partition("-")
    language = "en" if language in ("all", "auto") else language
    return {
        "region": f"{country or _COUNTRIES.get(language, language)}-{language}",
        "safesearch": _safe_search(form, engine),
        "timelimit": form.get("time_range", "")[:1] or None,
        "page": int(form["pageno"]),
    }
