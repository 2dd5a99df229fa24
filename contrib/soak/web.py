"""The soak's web: a sound site, a treacherous one, and SearXNG. What they serve bears the mark asked for."""

import asyncio
from contextlib import suppress
from random import Random
from typing import Self

from aiohttp import web

_WORDS = "lease slot queue worker socket budget snapshot origin redirect deadline engine session".split()  # noqa: SIM905
_STALL_SECONDS = 60


def page(mark: str) -> str:
    chance = Random(mark)
    sections = (
        f"<h2>Part {number}</h2><p>The {mark} page says: {' '.join(chance.choices(_WORDS, k=150))}.</p>"
        for number in range(chance.choice([2, 5, 10, 40]))
    )
    return f"<title>{mark}</title><nav><a href='/'>Home</a></nav><main><h1>{mark}</h1>{''.join(sections)}"


class Web:
    NETWORK = "127.0.0.2/31"
    OUTAGES = ("stall", "reset", "error", "garbage", "throttle")

    def __init__(self) -> None:
        self.outage: str | None = None
        self.revisions: dict[str, str] = {}  # The mark that each changing page bears now.

    async def __aenter__(self) -> Self:
        app = web.Application()
        app.router.add_get("/config", self._config)
        app.router.add_get("/healthz", self._config)
        app.router.add_post("/search", self._search)
        app.router.add_get("/{manner}/{mark}", self._page)
        self._runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=0.1)
        await self._runner.setup()
        for host in ("127.0.0.1", "127.0.0.2", "127.0.0.3"):
            await web.TCPSite(self._runner, host, 0).start()
        # Stalls use up an origin's turns, so they have an origin of their own.
        self.searxng, self.sound, self.treacherous = (f"http://{h}:{p}" for h, p in self._runner.addresses)
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._runner.cleanup()

    async def _page(self, request: web.Request) -> web.StreamResponse:
        manner, mark = request.match_info["manner"], request.match_info["mark"]
        match manner:
            case "page" if request.headers.get("If-None-Match") == f'"{mark}"':
                return web.Response(status=304)
            case "page":
                return web.Response(text=page(mark), content_type="text/html", headers={"ETag": f'"{mark}"'})
            case "changing":
                return web.Response(text=page(self.revisions[mark]), content_type="text/html")
            case "gzip":
                response = web.Response(text=page(mark), content_type="text/html")
                response.enable_compression(web.ContentCoding.gzip)
                return response
            case "text":
                return web.Response(text=f"{mark} is plain text.\n" * 2000)
            case "moved":
                return web.Response(status=302, headers={"Location": f"/page/{mark}"})
        return await _misbehave(request, manner)

    async def _config(self, request: web.Request) -> web.StreamResponse:
        return web.json_response({"engines": [{"name": "brave", "categories": ["general"]}]})

    async def _search(self, request: web.Request) -> web.StreamResponse:
        if self.outage:
            return await _misbehave(request, self.outage)
        mark = (await request.post())["q"]
        hits = [
            {"url": f"{self.sound}/{manner}/{mark}", "title": mark, "engines": ["brave"]}
            for manner in ("page", "gzip", "text")
        ]
        return web.json_response({"results": hits})


async def _misbehave(request: web.Request, manner: str) -> web.StreamResponse:
    match manner:
        case "error":
            return web.Response(status=500)
        case "throttle":
            return web.Response(status=429, headers={"Retry-After": "1"})
        case "garbage":
            return web.Response(text="{not JSON")
    response = web.StreamResponse(headers={"Content-Length": "9999", "Content-Type": "text/html"})
    if manner.endswith("-body"):
        with suppress(ConnectionError):  # The daemon may have given up first.
            await response.prepare(request)
            await response.write(b"<p>Half")
    if manner.startswith("stall"):
        await asyncio.sleep(_STALL_SECONDS)
    if request.transport:
        request.transport.abort()
    return response
