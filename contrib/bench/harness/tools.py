"""Runs webporter and hirara-web through one interface, each with a new HOME and a clean environment."""

import asyncio
import os
import tempfile
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from harness import processes, site
from harness.report import Failed
from harness.wire import LONGEST_LINE, Http, Rpc
from webporter.client import lock
from webporter.client.paths import Paths

MAX_CHARS = 20_000
_PEER_PORT = 8000
_PEER_ONE_SHOT = f"""
import asyncio, sys
from hiraraweb import Toolset
page = asyncio.run(Toolset.from_env().fetch(sys.argv[1], max_chars={MAX_CHARS}))
sys.exit(page["error"] or print(page["content"]))
"""


class Answer(NamedTuple):
    content: str
    is_cached: bool


Read = Callable[[str], Awaitable[Answer]]


class Tool(ABC):
    """A tool under test. Closing `stack` stops every process and connection that it started."""

    name: str
    mcp_tool: str

    def __init__(self, stack: AsyncExitStack) -> None:
        self._stack = stack
        self.home = stack.enter_context(tempfile.TemporaryDirectory(prefix="webporter-bench-"))
        self.env = {"HOME": self.home, "PATH": os.defpath, "LANG": "C.UTF-8"}

    @abstractmethod
    async def start(self) -> None:
        """Start the server that clients share."""

    @abstractmethod
    def pids(self) -> list[int]:
        """Return the pids of that server and its descendants, with the server's first."""

    @abstractmethod
    async def client(self) -> Read:
        """Connect to that server, and return a function that reads a URL over the connection."""

    @abstractmethod
    def one_shot(self, url: str) -> list[str]:
        """Return a command that prints the page and exits."""

    @abstractmethod
    def mcp_server(self) -> list[str]:
        """Return the command that starts the tool's MCP server on stdio."""

    @asynccontextmanager
    async def agent(self) -> AsyncIterator[tuple[int, Callable[[str], Awaitable[str]]]]:
        """Start an MCP server, and yield its pid and a function that reads a URL through it."""

        async def read(url: str) -> str:
            arguments = {"url": url, "max_chars": MAX_CHARS}
            result = await rpc.call("tools/call", name=self.mcp_tool, arguments=arguments)
            return "".join(part["text"] for part in result["content"])

        async with processes.started(self.mcp_server(), self.env) as server:
            assert server.stdout
            assert server.stdin
            rpc, me = Rpc(server.stdout, server.stdin), {"name": "bench", "version": "1"}
            try:
                await rpc.call("initialize", protocolVersion="2025-11-25", capabilities={}, clientInfo=me)
            except Failed as error:
                raise Failed(f"{self.name}'s MCP server: {processes.last_stderr_line(self.env)}") from error
            rpc.send("notifications/initialized")
            await rpc.call("tools/list")
            yield server.pid, read


class Webporter(Tool):
    name = "webporter"
    mcp_tool = "web_read"

    def __init__(self, stack: AsyncExitStack, command: Path, **settings: object) -> None:
        super().__init__(stack)
        self._command = str(command)
        self.python = str(command.with_name("python"))
        settings = {
            "data_dir": f"{self.home}/data",
            "allow_networks": site.HOST,
            "browser": "none",  # The scripts of saved pages name real hosts.
            "semantic_model": "none",
            # No DNS server answers here, so no host name can lead to an address outside loopback.
            "nameservers": f"{site.HOST}:{site.PORT}",
            # This backend starts as the default does. The daemon would find no container runtime, which is
            # harmless because the benchmarks never search.
            "search_backend": "container",
            "searxng_image": "webporter-searx-test",
            **settings,
        }
        self.env |= {f"WEBPORTER_{key.upper()}": str(value) for key, value in settings.items()}
        self.env["DOCKER_HOST"] = f"unix://{self.home}/no-engine.sock"
        self.paths = Paths(self.env)
        stack.push_async_callback(self.stop)

    async def start(self) -> None:
        await processes.run([self._command, "cache", "stats"], self.env)

    async def stop(self) -> None:
        await processes.run([self._command, "shutdown"], self.env)

    def pids(self) -> list[int]:
        holder = lock.holder(self.paths)
        if not (holder and holder.pid):
            raise Failed("webporter's daemon is not running")
        return processes.family(holder.pid)

    async def rpc(self) -> Rpc:
        reader, writer = await asyncio.open_unix_connection(self.paths.socket, limit=LONGEST_LINE)
        self._stack.callback(writer.close)
        return Rpc(reader, writer)

    async def client(self) -> Read:
        async def read(url: str) -> Answer:
            return _answer(url, await rpc.call("read", url=url, max_chars=MAX_CHARS))

        rpc = await self.rpc()
        return read

    def one_shot(self, url: str) -> list[str]:
        return [self._command, "read", url, "--max-chars", str(MAX_CHARS)]

    def mcp_server(self) -> list[str]:
        return [self._command, "mcp"]


class Hirara(Tool):
    name = "hirara-web"
    mcp_tool = "web_fetch"

    def __init__(self, stack: AsyncExitStack, venv: Path) -> None:
        super().__init__(stack)
        self._bin = venv.absolute() / "bin"
        self._service: asyncio.subprocess.Process | None = None
        self.env |= {
            "WT_ALLOW_PRIVATE_IPS": "true",
            "WT_FETCH_URL_POLICY": "off",
            "WT_CACHE_PATH": f"{self.home}/cache.db",
            "WT_SEARXNG_URL": f"http://{site.HOST}:{site.PORT}",
        }

    async def start(self) -> None:
        command = [f"{self._bin}/uvicorn", "hiraraweb.service:app", "--no-access-log"]
        command += ["--host", site.HOST, "--port", str(_PEER_PORT), "--timeout-keep-alive", "600"]
        self._service = await self._stack.enter_async_context(processes.started(command, self.env))
        async with asyncio.timeout(processes.TIMEOUT_SECONDS):
            while self._service.returncode is None:
                with suppress(ConnectionError):
                    await self.client()
                    return
                await asyncio.sleep(0.05)
        raise Failed(f"hirara-web's service: {processes.last_stderr_line(self.env)}")

    def pids(self) -> list[int]:
        return processes.family(self._service.pid) if self._service else []

    async def client(self) -> Read:
        async def read(url: str) -> Answer:
            page = await http.post("/web_fetch", url=url, max_chars=MAX_CHARS)
            if page["error"]:
                raise Failed(page["error"])
            return _answer(url, page)

        reader, writer = await asyncio.open_connection(site.HOST, _PEER_PORT, limit=LONGEST_LINE)
        self._stack.callback(writer.close)
        http = Http(reader, writer)
        return read

    def one_shot(self, url: str) -> list[str]:
        return [f"{self._bin}/python", "-c", _PEER_ONE_SHOT, url]

    def mcp_server(self) -> list[str]:
        return [f"{self._bin}/hirara-web-mcp"]


def _answer(url: str, page: dict[str, Any]) -> Answer:
    if page["final_url"] != url:
        raise Failed(f"asked for {url}, and got {page['final_url']}")
    return Answer(page["content"], page["cached"])
