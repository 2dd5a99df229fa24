"""The gateway's routes, and who may call them. Each is also under /sessions/NAME, which sets the session."""

import asyncio
import codecs
import functools
import re
from contextlib import AsyncExitStack
from http import HTTPStatus

import msgspec
from aiohttp import hdrs, web
from aiohttp.typedefs import Handler

from webporter import __version__, params, validation
from webporter.api.asynchronous import AsyncClient
from webporter.concurrency import FairSemaphore
from webporter.errors import Busy, Error, InvalidParams, TooLarge
from webporter.gateways.http import hub
from webporter.gateways.http.tokens import Tokens
from webporter.gateways.http.tools import TOOLS, VOUCH, Json, Operation

DEFAULT_SESSION = "http"
LONGEST_BODY = 1 << 20
MOST_CALLS = 400  # Each holds two file descriptors, and the usual limit is 1,024.
MOST_LARGE_BYTES = 192 << 20  # Of all the bodies over LONGEST_BODY together. Only /call takes such bodies.
_BODY_SECONDS = 30
_BASE64_GROWTH = 1.45  # A third, and the line breaks.
_ALL_TOOLS = TOOLS | hub.OPERATIONS
# A web page that reaches loopback by DNS rebinding cannot send these hosts. A tunnel may change the port.
_LOOPBACK = re.compile(r"(?:127\.0\.0\.1|localhost\.?|\[::1\])(?::(\d+))?", re.IGNORECASE)
_SESSION_UNTRUSTED = (
    "blocked: a tool's arguments cannot choose the session, so leave session_id out. A program chooses one "
    "by ending the gateway's URL in /sessions/NAME; or, if only the program and never a model writes "
    "session_id, start the gateway with --trust-session-argument"
)
_SESSION_FIXED = (
    "blocked: the session is fixed already, by /sessions/NAME or beside the arguments, even with "
    "--trust-session-argument; leave session_id out of the arguments"
)


class _SessionField(msgspec.Struct):
    session_id: params.Name | None = None


class _Call(_SessionField, kw_only=True):
    name: params.Name
    arguments: Json = {}


class Gateway:
    """Handles HTTP requests by calling the daemon."""

    def __init__(self, tokens: Tokens, trusts_session_argument: bool, largest_file: int) -> None:
        self._tokens = tokens
        self._trusts_session_argument = trusts_session_argument
        self._slots = asyncio.Semaphore(MOST_CALLS)
        self._memory = FairSemaphore(MOST_LARGE_BYTES)
        self._largest_file = largest_file

    def application(self) -> web.Application:
        app = web.Application(middlewares=[self._middleware])
        for base in ("", "/sessions/{session:[^/]*}"):
            app.router.add_get(f"{base}/health", _health)
            app.router.add_get(f"{base}/schemas", _schemas)
            app.router.add_post(f"{base}/call", self._call)
            app.router.add_post(f"{base}/context/urls", self._vouch)
            for name, tool in TOOLS.items():
                app.router.add_post(f"{base}/{name}", functools.partial(self._operation, tool))
        return app

    @web.middleware
    async def _middleware(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        """Check who sent the request, run its handler, and turn every HTTP error into JSON."""
        try:
            _reject_web_pages(request)
            self._check_token(request)
            if not request.match_info.get("session", DEFAULT_SESSION).strip():
                raise web.HTTPBadRequest(text="the name in /sessions/NAME is blank; give a session's id")
            return await handler(request)
        except web.HTTPException as refusal:
            response = _json({"error": _explain(refusal)}, refusal.status)
            for name in (hdrs.ALLOW, hdrs.WWW_AUTHENTICATE):
                if name in refusal.headers:
                    response.headers[name] = refusal.headers[name]
            return response

    def _check_token(self, request: web.Request) -> None:
        scheme, _, token = request.headers.get(hdrs.AUTHORIZATION, "").partition(" ")
        token = token.strip() if scheme.lower() == "bearer" else ""
        if self._tokens.operator.matches(token):
            return
        if self._tokens.caller and not self._tokens.caller.matches(token):
            raise web.HTTPUnauthorized(
                text="send `Authorization: Bearer TOKEN`; `webporter http` prints where the token is kept",
                headers={hdrs.WWW_AUTHENTICATE: "Bearer"},
            )
        if request.match_info.handler == self._vouch:
            raise web.HTTPForbidden(text="only the operator may vouch for URLs; send http_operator_token")

    async def _vouch(self, request: web.Request) -> web.Response:
        return await self._operation(VOUCH, request)

    async def _operation(self, operation: Operation, request: web.Request) -> web.Response:
        """Handle a route whose body holds the arguments of one operation."""
        body = await _body(request)
        fields = {name: value for name, value in body.items() if name != "session_id"}
        try:
            session = _session(request, body.get("session_id")) or DEFAULT_SESSION
            arguments = validation.convert(operation.arguments, fields)
        except validation.FieldError as error:
            return _json(operation.failure(body, _invalid(error)), HTTPStatus.UNPROCESSABLE_ENTITY)
        return _json(await self._call_daemon(operation, arguments, session, body))

    async def _call(self, request: web.Request) -> web.Response:
        """Handle /call, whose body names the tool. As in hirara's hub, a model's mistakes get status 200."""
        async with AsyncExitStack() as stack:
            try:
                body = await self._body_with_file(request, stack)
            except (Busy, TooLarge) as error:  # hirara's client shows no message that comes with a status.
                return _json({"error": error.message})
            return await self._call_tool(request, body)

    async def _body_with_file(self, request: web.Request, stack: AsyncExitStack) -> Json:
        """Read a body that may hold a file. A large one first waits for memory, which `stack` releases."""
        start = await _read(request, LONGEST_BODY)
        if len(start) <= LONGEST_BODY:
            return _parse(start)
        longest = LONGEST_BODY + int(self._largest_file * _BASE64_GROWTH)
        announced = None if hdrs.CONTENT_ENCODING in request.headers else request.content_length
        try:
            async with asyncio.timeout(_BODY_SECONDS):
                await stack.enter_async_context(self._memory.hold("", min(announced or longest, longest)))
        except TimeoutError as error:
            raise Busy("the gateway is busy with other large files; try again shortly") from error
        if len(body := start + await _read(request, longest - len(start))) > longest:
            problem = f"the call is too large, as a file may have {self._largest_file:,} bytes"
            raise TooLarge(f"{problem}; send less, or raise the max_document_bytes setting")
        return _parse(body)

    async def _call_tool(self, request: web.Request, body: Json) -> web.Response:
        try:
            call = validation.convert(_Call, body)
            chosen = _session(request, call.session_id)
        except validation.FieldError as error:
            raise web.HTTPUnprocessableEntity(text=_invalid(error).message) from error
        if not (tool := _ALL_TOOLS.get(call.name)):
            problem = f"unknown tool: {call.name}; {validation.suggest(call.name, _ALL_TOOLS)}"
            return _json({"error": problem, "tool": call.name})
        fields = dict(call.arguments)
        try:
            named = _session_name(fields.pop("session_id", None))
            # The daemon checks the arguments of the hub's other tools.
            arguments = validation.convert(tool.arguments, fields) if call.name in TOOLS else fields
        except validation.FieldError as error:
            return _json(tool.failure(fields, _invalid(error)))
        # hirara's client can name a session only among the arguments, where a model could have put it too.
        session = chosen or (named if self._trusts_session_argument else None) or DEFAULT_SESSION
        if named not in (None, session):
            return _json(tool.response(fields, {"error": _SESSION_FIXED if chosen else _SESSION_UNTRUSTED}))
        return _json(await self._call_daemon(tool, arguments, session, fields))

    async def _call_daemon(self, operation: Operation, arguments: object, session: str, body: Json) -> Json:
        try:
            if self._slots.locked():
                raise Busy(f"the gateway has {MOST_CALLS} calls in flight already; try again shortly")
            # On its own connection, a call waits for no other, and reaches the daemon that runs now.
            async with self._slots, AsyncClient(session=session) as daemon:
                return operation.response(body, await operation.run(arguments, daemon))
        except Error as error:
            return operation.failure(body, error)


def _reject_web_pages(request: web.Request) -> None:
    """Raise unless the Host header is loopback, and any Origin header is the gateway itself."""
    if not (host := _LOOPBACK.fullmatch(request.headers.get(hdrs.HOST, ""))):
        raise web.HTTPForbidden(text="the Host header is not a loopback name; call 127.0.0.1 or localhost")
    for origin in request.headers.getall(hdrs.ORIGIN, ()):
        page = _LOOPBACK.fullmatch(origin.removeprefix("http://"))
        if not page or page[1] != host[1]:
            raise web.HTTPForbidden(text="web pages may not call this gateway; send no Origin header")


async def _health(request: web.Request) -> web.Response:
    """Report on the gateway only, since a health check should not start a daemon that was shut down."""
    return _json({"status": "ok", "version": __version__})


async def _schemas(request: web.Request) -> web.Response:
    """List the tools. Only the daemon knows which of the hub's other tools it can run."""
    names, problem = list(TOOLS), {}
    try:
        async with AsyncClient(session=DEFAULT_SESSION) as daemon:
            names += await daemon.call("hub.tools")
    except Error as error:
        problem = {"error": error.message}
    tools = [
        {"name": name, "description": tool.description, "input_schema": tool.input_schema()}
        for name, tool in _ALL_TOOLS.items()
        if name in names
    ]
    return _json({"tools": tools, **problem})


def _session_name(session_id: object) -> str | None:
    return validation.convert(_SessionField, {"session_id": session_id}).session_id


def _session(request: web.Request, session_id: object) -> str | None:
    """Return the session that the URL or the body names. Raise if they name different ones."""
    fixed, named = _session_name(request.match_info.get("session")), _session_name(session_id)
    if fixed and named and named != fixed:
        raise validation.FieldError("session_id", "is not the session in the URL; leave it out")
    return fixed or named


async def _body(request: web.Request) -> Json:
    if len(body := await _read(request, LONGEST_BODY)) > LONGEST_BODY:
        raise web.HTTPRequestEntityTooLarge(LONGEST_BODY, len(body))
    return _parse(body)


async def _read(request: web.Request, limit: int) -> bytes:
    """Return the rest of a body, or only one byte more than `limit` if it is longer."""
    # Requiring JSON keeps web pages out: a browser posts forms and text without a CORS preflight.
    if request.content_type != "application/json":
        raise web.HTTPUnsupportedMediaType(text="send the body with `Content-Type: application/json`")
    try:
        async with asyncio.timeout(_BODY_SECONDS):
            return await request.content.readexactly(limit + 1)
    except asyncio.IncompleteReadError as end:
        return end.partial
    except TimeoutError as error:
        message = f"the body did not arrive in {_BODY_SECONDS} s; send it again"
        raise web.HTTPRequestTimeout(text=message) from error
    except web.RequestPayloadError as error:
        raise web.HTTPBadRequest(text=f"the body cannot be decoded: {error}") from error


def _parse(body: bytes) -> Json:
    try:
        return msgspec.json.decode(body.removeprefix(codecs.BOM_UTF8), type=Json)
    except (ValueError, RecursionError) as error:
        raise web.HTTPBadRequest(text=f"the body must be a JSON object in UTF-8: {error}") from error


def _invalid(error: validation.FieldError) -> Error:
    return InvalidParams(f"the field {error}")


def _explain(refusal: web.HTTPException) -> str | None:
    match refusal:
        case web.HTTPNotFound() | web.HTTPMethodNotAllowed():
            return (
                "there is no such route; GET /health or /schemas, or POST to /web_search, /web_fetch, /call "
                "or /context/urls"
            )
        case web.HTTPRequestEntityTooLarge():
            return f"a body may take {LONGEST_BODY} bytes; send a shorter one"
    return refusal.text


def _json(body: Json, status: int = HTTPStatus.OK) -> web.Response:
    return web.Response(body=msgspec.json.encode(body), status=status, content_type="application/json")
