"""One page in a context of its own: it is loaded, left to finish, and read back as HTML."""

import asyncio
import base64
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from msgspec import Struct

from webporter.browser.process import BrowserLost, BrowserProcess, CommandFailed, Json
from webporter.errors import ExtractFailed, TooLarge

OPEN_SECONDS = 10
MOST_REQUESTS = 500

_WIDTH, _SCREENSHOT_HEIGHT = 1280, 900
_WINDOW_HEIGHT = 10_000  # Sections that load when they scroll into view then load at once.
_UNSEEN_SCALE = 0.1  # Painting that window at its full size would take 50 MB. The page cannot tell.
_MOST_SCROLLS = 5
_POLL_SECONDS = 0.05
_QUIET_SECONDS = 0.2
_RESTLESS_SECONDS = 2  # How long to wait for text that keeps changing although no request is made.
_SKIPPED_MILLISECONDS = 3000
_MOST_SKIPS = 4
_STUCK_SECONDS = 0.5
_MOST_STOPS = 8
_STREAM_SECONDS = 1  # An event stream seldom ends, and a body can be handed over only whole.


class TabRequest(NamedTuple):
    """A request that the page wants to make. `kind` is CDP's resource type, such as Script or XHR."""

    url: str
    method: str
    kind: str
    headers: Mapping[str, str]  # With names in lower case.
    is_navigation: bool  # It would replace the page itself.


class Reply(NamedTuple):
    status: int
    headers: Mapping[str, str] = {}
    body: bytes = b""


class Network(Protocol):
    """What a tab has in place of a network."""

    async def answer(self, request: TabRequest) -> Reply | None:
        """Return the reply, or None to make the request fail. An exception ends the whole render."""


@dataclass
class OnePage:
    """A network that has this markup at `URL`, and fails every other request."""

    html: str
    headers: Mapping[str, str] = field(default_factory=dict)
    URL = "https://page.invalid/"

    def __post_init__(self) -> None:
        self._was_sent = False

    async def answer(self, request: TabRequest) -> Reply | None:
        if self._was_sent:
            return None
        self._was_sent = True
        headers = {"Content-Type": "text/html; charset=utf-8", **self.headers}
        return Reply(200, headers, self.html.encode(errors="replace"))


class Rendered(Struct, frozen=True):
    html: bytes  # In UTF-8.
    screenshot: bytes | None  # A PNG.
    is_settled: bool
    wanted_websocket: bool
    made_too_many_requests: bool


@dataclass
class Tab:
    """A page in the browser. `open_tab` makes one."""

    _browser: BrowserProcess
    _session: str
    _frame: str
    _network: Network
    _tasks: asyncio.TaskGroup

    def __post_init__(self) -> None:
        self._answers: set[asyncio.Task[None]] = set()
        self._world: int | None = None
        self._request_count = 0
        self._requested_urls: set[str] = set()
        self._awaited = 0  # Number of unanswered requests that the page is taken to wait for.
        self._last_request = time.monotonic()
        self._wanted_websocket = False
        self._skip_ended: asyncio.Future[None] | None = None

    async def render(self, url: str, seconds: float, most_bytes: int, screenshot: bool = False) -> Rendered:
        """Load a page, give it at most `seconds` to finish, and return what it shows then."""
        self._send("Log.enable")
        self._resize(_WINDOW_HEIGHT, _UNSEEN_SCALE)
        # Until this is confirmed, a page could load without the script.
        await self._call("Page.addScriptToEvaluateOnNewDocument", source=_script("prepare.js"))
        try:
            async with asyncio.timeout(seconds):
                await self._call("Page.navigate", url=url)
                is_settled = await self._settle()
        except TimeoutError:
            is_settled = False
            await self._stop_scripts()
        if (html := await self._evaluate(f"flatten({most_bytes})")) is None:
            raise TooLarge(
                f"the rendered page is over {most_bytes:,} characters; raise the max_response_bytes setting"
            )
        return Rendered(
            html.encode(errors="replace"),
            await self._screenshot() if screenshot else None,
            is_settled,
            self._wanted_websocket,
            self._request_count > MOST_REQUESTS,
        )

    async def print_pdf(self, url: str, width: float, height: float) -> bytes:
        """Load a page, and return it as a PDF whose pages have this size in inches."""
        await self._call("Page.navigate", url=url)
        while await self._evaluate("document.readyState") != "complete":  # noqa: ASYNC110
            await asyncio.sleep(_POLL_SECONDS)
        printed = await self._call(
            "Page.printToPDF", paperWidth=width, paperHeight=height, printBackground=True
        )
        return base64.b64decode(printed["data"])

    def handle(self, event: str, details: Json) -> None:
        match event:
            case "Fetch.requestPaused":
                self._take_request(details)
            case "Page.javascriptDialogOpening":
                self._send("Page.handleJavaScriptDialog", accept=False)
            case "Emulation.virtualTimeBudgetExpired" if self._skip_ended and not self._skip_ended.done():
                self._skip_ended.set_result(None)
            case "Log.entryAdded":
                self._wanted_websocket |= details["entry"]["text"].startswith("WebSocket connection to")

    def abandon_requests(self) -> None:
        for task in self._answers:
            task.cancel()

    async def _settle(self) -> bool:
        """Wait until the page is done, and return whether its text had stopped changing.

        Quiet alone misses text behind a timer. Skipping the page's clock ahead finds that at no cost, but
        does not wait for workers, databases or animation frames. So this does both, in turn. An empty page
        gets every skip.
        """
        before = await self._wait_for_quiet()
        for _ in range(_MOST_SCROLLS):
            if not await self._evaluate("scrollOn()"):
                break
            earlier, before = before, await self._wait_for_quiet()
        else:
            if before != earlier:  # It is a feed that has no end.
                return False
        for _ in range(_MOST_SKIPS):
            await self._skip_ahead()
            after = await self._evaluate("progress()")
            is_settled = after == before and not (after["isLoading"] or self._awaited)
            if is_settled and after["length"]:
                break
            before = await self._wait_for_quiet()
        return is_settled

    async def _wait_for_quiet(self) -> Json:
        """Wait until no request is open and the text stays the same. Return the page's progress."""
        progress, began = await self._evaluate("progress()"), time.monotonic()
        changed = began
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            if self._awaited and not self._browser.has_ended:
                continue
            previous, progress, now = progress, await self._evaluate("progress()"), time.monotonic()
            if progress != previous or not progress["isParsed"]:
                changed = now
            is_quiet = now - max(changed, self._last_request) >= _QUIET_SECONDS
            is_restless = now - max(began, self._last_request) >= _RESTLESS_SECONDS
            if (is_quiet or is_restless) and not self._awaited:
                return dict(progress)

    async def _skip_ahead(self) -> None:
        """Run the timers of the next few seconds at once. The page's clock stands still afterwards."""
        self._skip_ended = asyncio.get_running_loop().create_future()
        await self._call(
            "Emulation.setVirtualTimePolicy",
            policy="pauseIfNetworkFetchesPending",
            budget=_SKIPPED_MILLISECONDS,
            maxVirtualTimeTaskStarvationCount=1000,  # Else a page that never rests would stop the clock.
        )
        await self._browser.wait_for(self._skip_ended)

    async def _stop_scripts(self) -> None:
        """Keep new scripts from running, and end one that is in an endless loop."""
        self._send("Emulation.setScriptExecutionDisabled", value=True)
        for _ in range(_MOST_STOPS):
            with suppress(TimeoutError, CommandFailed):
                async with asyncio.timeout(_STUCK_SECONDS):
                    await self._call("Runtime.evaluate", expression="0")
                    return
            self._send("Runtime.terminateExecution")
        # A tab ends without a report if the process that started it dies. Too little time is left to retry.
        raise ExtractFailed("the browser's tab stopped answering; try again, or try another source")

    async def _screenshot(self) -> bytes:
        await self._evaluate("scrollTo({top: 0, behavior: 'instant'})")
        self._resize(_SCREENSHOT_HEIGHT, scale=1)
        # The page lays itself out again for the smaller window, for which its clock has to run.
        self._send("Emulation.setVirtualTimePolicy", policy="advance")
        return base64.b64decode((await self._call("Page.captureScreenshot", optimizeForSpeed=True))["data"])

    async def _evaluate(self, expression: str) -> Any:
        """Return the value of an expression that may use the functions of flatten.js."""
        if self._world is None:
            world = await self._call("Page.createIsolatedWorld", frameId=self._frame)
            self._world = world["executionContextId"]
            self._send("Runtime.evaluate", expression=_script("flatten.js"), contextId=self._world)
        outcome = await self._call(
            "Runtime.evaluate", expression=expression, contextId=self._world, returnByValue=True
        )
        if "exceptionDetails" in outcome:
            raise ExtractFailed("the rendered page could not be read back; try another source")
        return outcome["result"].get("value")

    def _take_request(self, paused: Json) -> None:
        self._request_count += 1
        if self._request_count > MOST_REQUESTS:
            self._reply(paused["requestId"], None)
            return
        asked, kind = paused["request"], paused["resourceType"]
        headers = {name.lower(): value for name, value in asked["headers"].items()}
        is_navigation = kind == "Document" and paused["frameId"] == self._frame
        url = asked["url"] + asked.get("urlFragment", "")
        request = TabRequest(url, asked["method"], kind, headers, is_navigation)
        is_awaited = url not in self._requested_urls  # A page that repeats a request is polling.
        self._requested_urls.add(url)
        self._awaited += is_awaited
        task = self._tasks.create_task(self._answer(paused["requestId"], request, is_awaited))
        self._answers.add(task)
        task.add_done_callback(self._answers.discard)

    async def _answer(self, request_id: str, request: TabRequest, is_awaited: bool) -> None:
        reply = None
        is_stream = request.headers.get("accept") == "text/event-stream"
        with suppress(TimeoutError):
            async with asyncio.timeout(_STREAM_SECONDS if is_stream else None):
                reply = await self._network.answer(request)
        self._reply(request_id, reply)
        if is_awaited:
            self._awaited -= 1
            self._last_request = time.monotonic()

    def _reply(self, request_id: str, reply: Reply | None) -> None:
        if reply is None:
            # With this reason, a refused navigation leaves the page in place instead of showing an error.
            self._browser.send("Fetch.failRequest", requestId=request_id, errorReason="Aborted")
            return
        self._browser.send(
            "Fetch.fulfillRequest",
            requestId=request_id,
            responseCode=reply.status,
            responsePhrase="OK",  # Without one, the browser refuses a status that it does not know.
            responseHeaders=[{"name": name, "value": value} for name, value in reply.headers.items()],
            body=reply.body,
        )

    def _resize(self, height: int, scale: float) -> None:
        size = {"width": _WIDTH, "height": height, "scale": scale}
        self._send("Emulation.setDeviceMetricsOverride", **size, deviceScaleFactor=1, mobile=False)

    async def _call(self, method: str, /, **params: object) -> Json:
        return await self._browser.call(method, self._session, **params)

    def _send(self, method: str, /, **params: object) -> None:
        self._browser.send(method, self._session, **params)


@asynccontextmanager
async def open_tab(browser: BrowserProcess, network: Network) -> AsyncIterator[Tab]:
    """Yield a tab that shares no cookies or storage with any other.

    If the block fails, the browser's state is unknown, and the caller must end it.
    """
    try:
        async with asyncio.timeout(OPEN_SECONDS):
            context = await browser.call("Target.createBrowserContext")
            browser.send("Browser.setDownloadBehavior", behavior="deny", **context)
            target = await browser.call("Target.createTarget", url="about:blank", **context)
            session = (await browser.call("Target.attachToTarget", flatten=True, **target))["sessionId"]
            browser.send("Inspector.enable", session)
            await browser.call("Page.enable", session)  # The tab's own process answers this one.
    except (TimeoutError, CommandFailed) as error:
        raise BrowserLost("the browser did not open a tab; try again, or run `webporter doctor`") from error
    try:
        async with asyncio.TaskGroup() as tasks:
            tab = Tab(browser, session, target["targetId"], network, tasks)
            browser.on_event = tab.handle
            try:
                yield tab
            finally:
                browser.on_event = None
                tab.abandon_requests()
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None
    with suppress(BrowserLost):  # The page has been read by now.
        await browser.call("Target.disposeBrowserContext", **context)


@cache
def _script(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")
