"""Finds the system's browser, starts it on demand, shares it among sessions, and ends it when it is idle."""

import asyncio
import logging
import os
import shutil
from collections.abc import Awaitable, Callable
from typing import TypeVar

from webporter.browser.process import BrowserLost, BrowserProcess
from webporter.browser.tab import OnePage, open_tab
from webporter.concurrency import FairSemaphore
from webporter.errors import Busy, Timeout, Unavailable

log = logging.getLogger(__name__)
T = TypeVar("T")

MOST_BROWSERS = 2  # Each shows one page at a time, and the second is only for a session that has none.
IDLE_SECONDS = 60
PRINT_SECONDS = 60

_INSTALL_COMMAND = "apt install chromium-headless-shell bubblewrap"
_PROGRAMS = (
    "chromium-headless-shell", "chrome-headless-shell", "chromium", "google-chrome", "google-chrome-stable",
    "chromium-browser",
)  # fmt: skip


class BrowserPool:
    """The daemon's browsers. `setting` is `auto`, `none`, or a program's name or path."""

    def __init__(self, setting: str, user_agent: str) -> None:
        self._setting = setting
        self._user_agent = user_agent
        self._turns = FairSemaphore(MOST_BROWSERS, reserve=1)
        self._idle: dict[BrowserProcess, asyncio.TimerHandle] = {}
        self._started: set[BrowserProcess] = set()

    def find(self) -> str:
        """Return the browser's path, or raise `Unavailable`. One that was installed just now is found."""
        if self._setting == "none":
            raise Unavailable("the browser setting is none; set it to auto to render such pages")
        for program in _PROGRAMS if self._setting == "auto" else [os.path.expanduser(self._setting)]:
            if path := shutil.which(program):
                return os.path.realpath(path)
        if self._setting == "auto":
            raise Unavailable(f"no browser is installed; install Chromium, as with `{_INSTALL_COMMAND}`")
        raise Unavailable(f"the browser setting names {self._setting}, which is not a program; correct it")

    async def run(self, work: Callable[[BrowserProcess], Awaitable[T]], session: str, patience: float) -> T:
        """Run `work` with a browser, waiting at most `patience` seconds for the session's turn.

        If that browser is lost, `work` runs once more, in a new one. The caller sets the deadline for both.
        """
        path = self.find()
        try:
            async with asyncio.timeout(patience):
                await self._turns.acquire(session)
        except TimeoutError:
            raise Busy("the browser is busy with other pages; render fewer at once, or try again") from None
        try:
            return await self._use(self._take_idle() or await self._start(path), work)
        except BrowserLost as error:
            # A browser that has lost the process which starts its tabs seems well until the next tab crashes.
            log.info("trying again in a new browser, after this failure: %s", error)
            return await self._use(await self._start(path), work)
        finally:
            self._turns.release(session)

    async def print_pdf(self, html: str, session: str, width: float = 8.27, height: float = 11.69) -> bytes:
        """Print markup to a PDF whose pages have this size in inches, A4 by default.

        Its scripts do not run and its requests fail, so images and fonts must be `data:` URLs.
        """

        async def print_in(browser: BrowserProcess) -> bytes:
            page = OnePage(html, {"Content-Security-Policy": "script-src 'none'"})
            async with open_tab(browser, page) as tab:
                return await tab.print_pdf(page.URL, width, height)

        try:
            async with asyncio.timeout(PRINT_SECONDS):
                return await self.run(print_in, session, PRINT_SECONDS / 2)
        except TimeoutError as error:
            raise Timeout(f"the PDF was not printed in {PRINT_SECONDS} s; try a smaller document") from error

    async def close(self) -> None:
        for browser in list(self._started):
            self._end(browser)
            await browser.close()

    async def _use(self, browser: BrowserProcess, work: Callable[[BrowserProcess], Awaitable[T]]) -> T:
        """Run `work`, and keep the browser for the next page only if that succeeds."""
        try:
            result = await work(browser)
        except BaseException:
            self._end(browser)
            raise
        self._idle[browser] = asyncio.get_running_loop().call_later(IDLE_SECONDS, self._end, browser)
        return result

    async def _start(self, path: str) -> BrowserProcess:
        browser = await BrowserProcess.start(path, self._user_agent)
        self._started = {browser, *(other for other in self._started if not other.has_ended)}
        return browser

    def _take_idle(self) -> BrowserProcess | None:
        """Return the browser that was used last, so that a second one stays idle and ends."""
        while self._idle:
            browser, timer = self._idle.popitem()
            timer.cancel()
            if not browser.has_ended:
                return browser
        return None

    def _end(self, browser: BrowserProcess) -> None:
        if timer := self._idle.pop(browser, None):
            timer.cancel()
        browser.kill()
