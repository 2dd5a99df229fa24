"""Notices that the installed files were replaced, and holds requests until a new daemon can answer them.

The daemon loads some modules on first use and its workers start on demand, so it cannot go on with files of
another build. Once the new files are whole, it tells its clients to repeat what it has not answered, and
`main` executes the new build.
"""

import asyncio
import logging
import math
import sys
import time
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from subprocess import DEVNULL, PIPE

from webporter.daemon import listener
from webporter.daemon.installation import Files, Installation
from webporter.errors import ExtractFailed, Unavailable
from webporter.results import Found
from webporter.rpc.messages import Caller, Request, call_handler

log = logging.getLogger(__name__)

HOLD_SECONDS = 40  # The longest that a request waits for an installation to finish.
PATIENCE_SECONDS = 20  # Files that stay unusable for this long are taken to be broken, not unfinished.
PREFLIGHT_SECONDS = 60
_QUIET_SECONDS = 0.5  # How long the files must stay the same before they are tried.
_QUIET_SECONDS_IF_LACKING = 10  # The same if some are missing, which may or may not be on purpose.
_SCAN_SECONDS = 0.2
_RETRY_SECONDS = 2
_UNWATCHED_SECONDS = 1  # Without inotify, a request causes a scan if the last is older than this.

# If one of these fails while the files change, that may be the cause, and repeating it does no harm.
_REPEATABLE = {"read", "search", "doctor", "engines", "mcp.attach"}
_UNFINISHED = "webporter is being upgraded, and the new build is not ready yet; try again shortly"
_UNUSABLE = (
    "webporter's installed files have changed, and the new ones are incomplete or do not load (the daemon's "
    "log says why); finish or repeat the installation, or run `webporter shutdown`"
)


class UpgradeWatcher:
    """Watches the installation. `environment` is the one that a new daemon would start with."""

    def __init__(
        self, installation: Installation, environment: Mapping[str, str], hold_seconds: float
    ) -> None:
        self._installation = installation
        self._environment = environment
        self._hold_seconds = hold_seconds
        # None while the files are known to be ours. Else its result says whether they turned out to be.
        self._are_files_ours: asyncio.Future[bool] | None = None
        self._needs_scan = asyncio.Event()
        self._scan_due = math.inf
        self._files: Files = {}
        self._changed_at = 0.0
        self._running = 0
        self._has_finished = asyncio.Event()

    async def dispatch(self, request: Request, caller: Caller) -> object:
        """Run a request, unless the files are in doubt. It then waits, usually until the daemon restarts."""
        was_unusable = self._are_files_ours and self._are_files_ours.done()
        if was_unusable or time.monotonic() > self._scan_due:
            self._doubt_files()
        if self._are_files_ours and not _is_never_held(request):
            await self._hold()
        try:
            self._running += 1
            try:
                result = await call_handler(request, caller)
            finally:
                self._running -= 1
                if not self._running:
                    self._has_finished.set()
        except Exception:
            if request.name in _REPEATABLE:
                await self._hold()
            raise
        if self._are_files_ours and _has_failed_extraction(result):
            await self._hold()
        return result

    async def wait_for_new_build(self) -> None:
        """Return once another build is installed and loads. From then on, no new request starts."""
        with ExitStack() as cleanup:
            files = [f"{self._installation.package}/__init__.py", sys.executable]
            try:
                listener.watch(files, self._installation.folders, self._doubt_files, cleanup)
            except OSError as error:
                log.warning("the daemon will notice an upgrade only at a request: %s", error)
                self._scan_due = 0
            self._doubt_files()  # They may have changed before the watch began.
            while not await self._examine_files():
                await self._needs_scan.wait()
        log.info("another build was installed; restarting")

    async def finish_requests(self, seconds: float) -> None:
        """Wait this long at most for the requests that are running. Those that are held do not count."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while self._running:
                    self._has_finished.clear()
                    await self._has_finished.wait()

    def _doubt_files(self) -> None:
        if not self._are_files_ours or self._are_files_ours.done():
            self._are_files_ours = asyncio.get_running_loop().create_future()
        if self._scan_due != math.inf:
            self._scan_due = time.monotonic() + _UNWATCHED_SECONDS
        self._needs_scan.set()

    async def _hold(self) -> None:
        """Return if the files are ours, and raise if no usable build appears. A restart cancels this."""
        if answer := self._are_files_ours:
            await asyncio.wait([answer], timeout=self._hold_seconds)
            if not answer.done():
                raise Unavailable(_UNFINISHED)
            if not answer.result():
                raise Unavailable(_UNUSABLE)

    async def _examine_files(self) -> bool:
        """Return True once the files are a new build that loads, or False if they are ours or broken."""
        assert self._are_files_ours
        while True:
            self._needs_scan.clear()
            if not self._installation.is_replaced(files := await self._scan()):
                if self._needs_scan.is_set():
                    continue
                self._are_files_ours.set_result(True)
                self._are_files_ours = None
                return False
            quiet = time.monotonic() - self._changed_at
            may_lack_files = await asyncio.to_thread(self._installation.may_lack_files, files)
            if quiet < (_QUIET_SECONDS_IF_LACKING if may_lack_files else _QUIET_SECONDS):
                await asyncio.sleep(_SCAN_SECONDS)
                continue
            problem = await self._preflight()
            if await self._scan() != files:
                continue
            if problem is None:
                return True
            if time.monotonic() - self._changed_at > PATIENCE_SECONDS:
                log.warning("the installed files have changed, and do not load: %s", problem)
                self._are_files_ours.set_result(False)
                # Nothing polls from here on. The next request or change has them examined again.
                return False
            await asyncio.sleep(_RETRY_SECONDS)

    async def _scan(self) -> Files:
        if (files := await asyncio.to_thread(self._installation.scan)) != self._files:
            self._files, self._changed_at = files, time.monotonic()
        return files

    async def _preflight(self) -> str | None:
        """Load the new build in another process. Return why that failed, or None if it did not."""
        try:
            process = await asyncio.create_subprocess_exec(
                sys.executable, "-P", "-m", "webporter.daemon.preflight",
                env=self._environment, stdin=DEVNULL, stdout=DEVNULL, stderr=PIPE,
            )  # fmt: skip
        except OSError as error:
            return str(error)
        try:
            _, stderr = await asyncio.wait_for(process.communicate(), PREFLIGHT_SECONDS)
        except TimeoutError:
            return f"loading took more than {PREFLIGHT_SECONDS} s"
        finally:
            if process.returncode is None:
                process.kill()
                await process.wait()
        return stderr.decode(errors="replace").strip().rpartition("\n")[2] if process.returncode else None


def _is_never_held(request: Request) -> bool:
    """Return whether a user needs this request to reach, inspect or stop the daemon."""
    return request.name == "hello" or bool(request.method and request.method.is_urgent)


def _has_failed_extraction(result: object) -> bool:
    hits = result.results if isinstance(result, Found) else []
    return any(hit.error and hit.error["kind"] == ExtractFailed.kind for hit in hits)
