"""Runs a caller's program in a throwaway container. This module does not import Docker's SDK."""

import asyncio
import threading
from collections.abc import Mapping
from dataclasses import dataclass

from webporter.concurrency import BackgroundTasks, FairSemaphore, Progress, SingleFlight
from webporter.container.async_docker import AsyncDocker
from webporter.container.spec import NoRuntime
from webporter.errors import Busy, InvalidParams, TooLarge, Unavailable

MOST_CONTAINERS = 4
MEMORY_BYTES, SCRATCH_BYTES = 256 << 20, 64 << 20
CORES, MOST_PROCESSES = 1, 128
LONGEST_INPUT = 100_000  # In bytes, for the code and for stdin. Linux allows a variable 128 KiB.
LONGEST_OUTPUT = 100_000  # In bytes, for each stream.
FLOOD_BYTES = 10_000_000  # A program that prints more is killed, since the daemon must read all of it.
QUEUE_SECONDS, PULL_SECONDS = 60, 600
DOCKER_SECONDS = 60  # For creating and removing a container.
SPARE_SECONDS = 10  # A container ends by itself this long after its program's time is up.

# Each language's interpreter, and the name of the file that it runs.
LANGUAGES = {"python": ("python3", "main.py"), "node": ("node", "main.js"), "bash": ("bash", "main.sh")}

# The root is read-only and nothing is mounted, so the two texts arrive in variables.
_SCRIPT = (
    'printf %s "$CODE" >"$1" && printf %s "$INPUT" >.stdin && unset CODE INPUT && exec "$0" "$1" <.stdin'
)
_CLOSE_SECONDS = 5


@dataclass(frozen=True, slots=True)
class Program:
    image: str
    command: list[str]
    variables: dict[str, str]
    seconds: float


@dataclass(frozen=True, slots=True)
class Outcome:
    stdout: str
    stderr: str
    exit_code: int | None  # None if the program was killed for its time or its output.
    timed_out: bool
    oom_killed: bool
    duration: float
    truncated: bool


class ProgramRunner:
    """Shares a few containers fairly among sessions. `images` has the image of each allowed language."""

    def __init__(self, docker: AsyncDocker, images: Mapping[str, str]) -> None:
        self.images = images
        self._docker = docker
        self._slots = FairSemaphore(MOST_CONTAINERS)
        self._pulls: SingleFlight[None] = SingleFlight(outlives_callers=True)
        self._tasks = BackgroundTasks()
        self._stops: dict[asyncio.Task[Outcome], threading.Event] = {}

    async def check(self) -> None:
        """Raise `Unavailable` if there is no container runtime. Remove what a killed daemon left."""
        try:
            await self._docker.call(lambda docker: docker.remove_expired_programs())
        except NoRuntime as error:
            message = f"running code needs a container, and {error.problem}, and try again"
            raise Unavailable(message) from error

    async def run(
        self, language: str, code: str, stdin: str, seconds: float, session: str, progress: Progress
    ) -> Outcome:
        """Run a program. If the call is cancelled, its container is removed in the background."""
        program = self._program(language, code, stdin, seconds)
        if not await self._docker.call(lambda docker: docker.image_id(program.image)):
            await self._pulls.run(program.image, lambda report: self._pull(program.image, report), progress)
        try:
            async with asyncio.timeout(QUEUE_SECONDS):
                await self._slots.acquire(session)
        except TimeoutError as error:
            raise Busy(f"{MOST_CONTAINERS} other programs are running; try again in a moment") from error
        stop = threading.Event()
        run = self._docker.call(lambda docker: docker.run_program(program, stop), seconds + DOCKER_SECONDS)
        task = self._tasks.start(run)
        self._stops[task] = stop
        task.add_done_callback(self._stops.pop)
        task.add_done_callback(lambda _: self._slots.release(session))  # Only once the container has gone.
        try:
            return await asyncio.shield(task)
        finally:
            stop.set()

    async def close(self) -> None:
        """Remove the running containers. Any that Docker is too slow for end by themselves."""
        for image in self.images.values():
            self._pulls.abort(image, "the daemon is stopping; try again")
        for stop in self._stops.values():
            stop.set()
        if self._stops:
            await asyncio.wait(self._stops, timeout=_CLOSE_SECONDS)
        await self._tasks.close()

    def _program(self, language: str, code: str, stdin: str, seconds: float) -> Program:
        if language not in self.images:
            allowed = ", ".join(self.images) or "none"
            raise InvalidParams(f"the language {language!r} is not allowed; code_images allows {allowed}")
        for name, text in ("code", code), ("stdin", stdin):
            if "\0" in text:
                raise InvalidParams(f"{name} has a NUL character; remove it, or encode the data as base64")
            if len(text.encode()) > LONGEST_INPUT:
                raise TooLarge(f"{name} has more than {LONGEST_INPUT:,} bytes; send less")
        if language == "bash":  # The other interpreters accept a file as Windows saves it.
            code = code.removeprefix("\ufeff").replace("\r\n", "\n")
        # Unbuffered, Python's output is not lost when the program is killed.
        variables = {"CODE": code, "INPUT": stdin, "HOME": "/tmp", "PYTHONUNBUFFERED": "1"}
        return Program(self.images[language], ["sh", "-c", _SCRIPT, *LANGUAGES[language]], variables, seconds)

    async def _pull(self, image: str, progress: Progress) -> None:
        await self._docker.pull(image, "code_images", progress, PULL_SECONDS)
