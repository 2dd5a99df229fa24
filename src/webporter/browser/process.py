"""One running browser, and the Chrome DevTools Protocol (CDP) over its pipe."""

import asyncio
import itertools
import json
import os
import signal
import sys
import tempfile
from asyncio.subprocess import DEVNULL, PIPE, Process
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Self

import msgspec

from webporter.browser import launcher
from webporter.errors import ExtractFailed, Unavailable
from webporter.text import one_line
from webporter.workers import sandbox

Json = dict[str, Any]

LONGEST_MESSAGE = 128 << 20
START_SECONDS = 20

_KEPT_STDERR_BYTES = 4096
_ENDED = "the browser ended while it rendered the page; try again"
_CRASHED = "the browser's tab crashed, probably because the page used too much memory; try another source"
_FLAGS = [
    "--headless",
    "--remote-debugging-pipe",
    "--site-per-process",
    # A page runs too briefly to gain from optimised code. Those compilers cost memory, and often have flaws.
    "--js-flags=--max-old-space-size=512 --optimize-for-size --disable-optimizing-compilers",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--block-new-web-contents",
    "--disable-background-networking",
    "--disable-breakpad",
    "--disable-component-update",
    "--disable-dev-shm-usage",
    "--disable-features=SpareRendererForSitePerProcess,BackForwardCache",
    "--disable-gpu",
    "--disable-software-rasterizer",  # With it loaded, the GPU process cannot enter its sandbox.
    "--enable-features=NetworkServiceInProcess2",  # That service has nothing to do, and no sandbox to lose.
    "--hide-scrollbars",
    "--mute-audio",
    "--no-first-run",
]


class CommandFailed(ExtractFailed):
    """The browser answered a command with an error."""


class BrowserLost(ExtractFailed):
    """The browser ended, its tab crashed, or it opened no tab. The page need not be the cause."""


class BrowserProcess:
    """Sends commands to a confined browser, and passes its events to `on_event`."""

    def __init__(self, process: Process, profile: tempfile.TemporaryDirectory[str] | None) -> None:
        self.on_event: Callable[[str, Json], None] | None = None
        self.version = ""
        self.hides_files = profile is None
        self._process = process
        self._profile = profile
        self._ids = itertools.count(1)
        self._replies: dict[int, asyncio.Future[Json]] = {}
        self._stderr = b""
        self._has_crashed = False
        self._reader = asyncio.create_task(self._read())

    @classmethod
    async def start(cls, browser: str, user_agent: str) -> Self:
        """Start the program at the path `browser`. Raise `Unavailable` if it cannot run confined."""
        if not sandbox.available().seccomp:
            raise Unavailable(
                "the browser is not used, because keeping it off the network needs Linux with seccomp, on "
                "x86_64 or aarch64"
            )
        profile = None
        environment = {name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ}
        if not await _bubblewrap_works(browser):
            profile = tempfile.TemporaryDirectory(prefix="webporter-browser-", ignore_cleanup_errors=True)
            environment["HOME"] = profile.name
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", launcher.__name__, browser, *_FLAGS, f"--user-agent={user_agent}"),
            env=environment, stdin=PIPE, stdout=PIPE, stderr=PIPE, limit=LONGEST_MESSAGE, process_group=0,
        )  # fmt: skip
        started = cls(process, profile)
        try:
            async with asyncio.timeout(START_SECONDS):
                started.version = (await started.call("Browser.getVersion"))["product"]
                # Only at this level does the browser pause the requests of every frame and worker.
                await started.call("Fetch.enable")
        except BaseException as error:
            await started.close()
            if isinstance(error, ExtractFailed | TimeoutError):
                raise _not_started(browser, started._stderr.decode(errors="replace")) from error
            raise
        return started

    @property
    def has_ended(self) -> bool:
        return self._reader.done()

    async def call(self, method: str, session: str | None = None, /, **params: object) -> Json:
        """Run a command, in a tab's session or else in the browser. The caller sets the deadline."""
        number = self.send(method, session, **params)
        reply = self._replies[number] = asyncio.get_running_loop().create_future()
        try:
            await self.wait_for(reply)
        finally:
            del self._replies[number]
        if error := reply.result().get("error"):
            raise CommandFailed(f"the browser could not render the page: {one_line(error['message'])[:200]}")
        result: Json = reply.result()["result"]
        return result

    async def wait_for(self, future: asyncio.Future[Any]) -> None:
        """Wait until a future is done. Raise `BrowserLost` if the browser ends first."""
        await asyncio.wait([future, self._reader], return_when=asyncio.FIRST_COMPLETED)
        if not future.done():
            raise BrowserLost(_CRASHED if self._has_crashed else _ENDED)

    def send(self, method: str, session: str | None = None, /, **params: object) -> int:
        """Send a command without waiting for its reply, and return its id. Bytes are sent as base64."""
        number = next(self._ids)
        message = {"id": number, "method": method, "params": params}
        assert self._process.stdin
        if not self._process.stdin.is_closing():
            addressed = message | {"sessionId": session} if session else message
            self._process.stdin.write(msgspec.json.encode(addressed) + b"\0")
        return number

    def kill(self) -> None:
        """End the browser with all its processes."""
        assert self._process.stdin
        self._process.stdin.close()
        if self._process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)

    async def close(self) -> None:
        self.kill()
        await asyncio.wait([self._reader], timeout=START_SECONDS)

    async def _read(self) -> None:
        """Dispatch the browser's messages until it ends, sends a bad one or loses a tab. Then clean up."""
        assert self._process.stdout
        stderr = asyncio.create_task(self._keep_end_of_stderr())
        try:
            with suppress(asyncio.IncompleteReadError, asyncio.LimitOverrunError, ValueError):
                while not self._has_crashed:
                    # msgspec would refuse the half of a surrogate pair that a page's text may hold.
                    self._dispatch(json.loads((await self._process.stdout.readuntil(b"\0"))[:-1]))
        finally:
            self.kill()
            await stderr
            await self._process.communicate()
            if self._profile:
                await asyncio.to_thread(self._profile.cleanup)

    def _dispatch(self, message: Json) -> None:
        if message.get("method") == "Inspector.targetCrashed":
            self._has_crashed = True
        elif "method" in message:
            if self.on_event:
                self.on_event(message["method"], message["params"])
            elif message["method"] == "Fetch.requestPaused":
                self.send(
                    "Fetch.failRequest", requestId=message["params"]["requestId"], errorReason="Aborted"
                )
        elif reply := self._replies.get(message["id"]):
            reply.set_result(message)

    async def _keep_end_of_stderr(self) -> None:
        assert self._process.stderr
        while chunk := await self._process.stderr.read(_KEPT_STDERR_BYTES):
            self._stderr = (self._stderr + chunk)[-_KEPT_STDERR_BYTES:]


async def _bubblewrap_works(browser: str) -> bool:
    """Return whether bubblewrap is installed and may make namespaces, which containers often forbid."""
    if not (command := launcher.bubblewrap(browser)):
        return False
    trial = await asyncio.create_subprocess_exec(
        *command, "/bin/true", stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL
    )
    status = await trial.wait()
    if status < 0:  # That says nothing about bubblewrap, so it must not lead to a browser without it.
        raise Unavailable("the browser did not start, because a signal ended bubblewrap; try again")
    return status == 0


def _not_started(browser: str, stderr: str) -> Unavailable:
    if "sandbox" in stderr.partition("FATAL")[2].lower() or "No usable sandbox" in stderr:
        return Unavailable(
            f"the browser {browser} is not used, because it cannot set up its own sandbox. That needs user "
            "namespaces: allow them in this container or AppArmor profile, or under systemd run `webporter "
            "service install` again"
        )
    last_line = one_line(stderr.strip().rpartition("\n")[2])[-200:] or "it gave no answer"
    return Unavailable(
        f"the browser {browser} did not start ({last_line}); set the browser setting to a Chromium that runs"
    )
