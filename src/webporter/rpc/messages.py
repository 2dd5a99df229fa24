"""JSON-RPC 2.0 methods and messages: decoding a request and encoding a reply. Nothing here does I/O."""

import inspect
import json
import re
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from typing import Any, Protocol, get_type_hints

import msgspec

from webporter import validation
from webporter.client import framing
from webporter.concurrency import Progress
from webporter.errors import Error, InvalidParams, InvalidRequest, MethodNotFound, ParseError
from webporter.params import Params

Id = int | float | str | None

LONGEST_LINE = framing.LONGEST_LINE
LONGEST_BATCH = 1000
LONGEST_ID = 1000
_SURROGATE = re.compile(r"[\ud800-\udfff]")


class ProtocolHandler(Protocol):
    """Speaks another protocol on a connection that has switched to it. The connection's limits still hold."""

    async def serve(self) -> None:
        """Run until cancelled. Every call of `answer` that is still waiting then returns."""

    async def answer(self, line: bytes) -> bytes | None: ...

    def refuse_long_line(self, line_ends: bytes, error: Error) -> bytes: ...


class ClientConnection(Protocol):
    """What a handler may do with the connection that its request came on. `Connection` implements it."""

    name: str

    def cancel(self, request_id: Id) -> bool: ...

    def notify(self, message: bytes) -> None: ...

    def switch_protocol(self, handler: ProtocolHandler) -> None: ...

    async def run(self, request: "Request", progress: Progress) -> object: ...


class Caller(msgspec.Struct, frozen=True):
    """Who sent a request, and where its progress messages go. Every handler receives one."""

    session: str
    progress: Progress
    connection: ClientConnection


Handler = Callable[[Any, Caller], Awaitable[object]]


class Method(msgspec.Struct, frozen=True):
    """A method's handler, its description, and how a connection treats its requests."""

    handler: Handler
    params: type[Params]
    result: Any
    summary: str
    is_urgent: bool = False  # It does not queue behind slow requests, and it works during a shutdown.
    is_quiet: bool = False  # It is left out of the log.
    switches_protocol: bool = False  # It calls `switch_protocol`, so it runs alone on its connection.

    @classmethod
    def of(cls, handler: Handler, **flags: bool) -> "Method":
        """Return the method that `handler` implements, described by its annotations and docstring."""
        hints = get_type_hints(handler)
        return cls(handler, hints["request"], hints["return"], inspect.getdoc(handler) or "", **flags)


class Request(msgspec.Struct, frozen=True):
    """A decoded request. If it is invalid, `params` holds the error to reply with."""

    params: Params | Error
    id: Id = None
    name: str = "-"
    method: Method | None = None
    session: str | None = None
    is_notification: bool = False


# Runs a valid request, and returns its result.
Dispatch = Callable[[Request, Caller], Awaitable[object]]


def call_handler(request: Request, caller: Caller) -> Awaitable[object]:
    assert request.method  # Only an invalid request has none.
    return request.method.handler(request.params, caller)


def decode(line: bytes, methods: Mapping[str, Method]) -> Request | list[Request]:
    """Return the request or the batch that `line` holds. Bad input gives an invalid request."""
    try:
        message = msgspec.json.decode(line)
    except RecursionError:
        return Request(ParseError("the line nests too deeply; no parameter needs more than a flat list"))
    except ValueError as error:
        return _explain_bad_json(line, error)
    if not isinstance(message, list):
        return _to_request(message, methods, is_in_batch=False)
    if not 0 < len(message) <= LONGEST_BATCH:
        return Request(InvalidRequest(f"a batch must hold from 1 to {LONGEST_BATCH} requests"))
    return [_to_request(entry, methods, is_in_batch=True) for entry in message]


def encode_result(request_id: Id, result: object) -> bytes:
    return msgspec.json.encode({"jsonrpc": "2.0", "id": request_id, "result": result})


def encode_error(request_id: Id, error: Error) -> bytes:
    data = {"kind": error.kind, **error.details}
    return _encode_lossily(id=request_id, error={"code": error.code, "message": error.message, "data": data})


def encode_progress(request_id: Id, message: str) -> bytes:
    return _encode_lossily(method="progress", params={"id": request_id, "message": message})


def _encode_lossily(**fields: object) -> bytes:
    """Encode a message with "?" for invalid characters, which a header or a path that it quotes may hold."""
    text = json.dumps({"jsonrpc": "2.0", **fields}, ensure_ascii=False, separators=(",", ":"), default=str)
    return text.encode(errors="replace")


def _explain_bad_json(line: bytes, error: ValueError) -> Request:
    # A client that cuts an emoji in half believes that its JSON is valid, and waits for a reply with its id.
    envelope = framing.of(line)
    with suppress(RecursionError):
        if half := _SURROGATE.search(json.dumps(envelope.message, ensure_ascii=False)):
            problem = f"the line holds \\u{ord(half[0]):x}, half of a surrogate pair"
            return Request(ParseError(f"{problem}; cut text between characters"), envelope.id)
    return Request(ParseError(f"the line is not JSON in UTF-8 ({error}); send one message on each line"))


def _to_request(message: object, methods: Mapping[str, Method], *, is_in_batch: bool) -> Request:
    fields = message if isinstance(message, dict) else {}
    request_id, name, given = fields.get("id"), fields.get("method"), fields.get("params")
    if isinstance(request_id, (bool, list, dict)):
        return Request(InvalidRequest("id must be a number or a string"))
    if isinstance(request_id, str) and len(request_id) > LONGEST_ID:
        return Request(InvalidRequest(f"an id may have at most {LONGEST_ID} characters"), request_id)
    if fields.get("jsonrpc") != "2.0" or not isinstance(name, str):
        error = InvalidRequest('a request is an object with "jsonrpc": "2.0" and the name of a "method"')
        return Request(error, request_id)
    params: Params | Error
    if (method := methods.get(name)) is None:
        params = MethodNotFound(f"there is no method {name[:80]!r}; {validation.suggest(name, methods)}")
    elif is_in_batch and method.switches_protocol:
        params = InvalidRequest(f"{name} cannot be in a batch; send it alone")
    else:
        params = _validate(method, given)
    session = _find_session(given) if isinstance(params, Error) else params.session
    return Request(params, request_id, name if method else "-", method, session, "id" not in fields)


def _find_session(given: object) -> str | None:
    """Return the session that an invalid request names, so that the log can show it."""
    if isinstance(given, dict):
        with suppress(validation.FieldError):
            return validation.convert(Params, {"session": given.get("session")}).session
    return None


def _validate(method: Method, given: object) -> Params | Error:
    if given is None or given == []:
        given = {}
    if not isinstance(given, dict):
        return InvalidParams("params must be an object; pass each parameter by name")
    try:
        return validation.convert(method.params, given)
    except validation.FieldError as error:
        return InvalidParams(f"the parameter {error}", parameter=error.name)
