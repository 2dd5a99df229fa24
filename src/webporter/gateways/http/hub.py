"""Passes a call of one of the hub's other tools to the daemon, with its file in pieces."""

import asyncio
import base64
from functools import partial

from webporter.api.asynchronous import AsyncClient
from webporter.client import upload
from webporter.errors import InvalidParams
from webporter.gateways.http.tools import Json, Operation
from webporter.hub.table import TOOLS
from webporter.hub.tool import Tool

# Line breaks are dropped, and the alphabet for URLs becomes the standard one.
_TO_STANDARD = str.maketrans("-_", "+/", " \t\r\n")
_FILE_FIELDS = {field for tool in TOOLS.values() for field in (tool.base64_field, tool.url_field)}


def _file_properties(tool: Tool) -> Json:
    return {
        tool.base64_field: {"type": "string", "description": "The file, in base64"},
        tool.url_field: {"type": "string", "description": "Or its URL, from web_search or the user"},
    }


async def _run(name: str, tool: Tool, arguments: Json, daemon: AsyncClient) -> Json:
    foreign_fields = _FILE_FIELDS - {tool.base64_field, tool.url_field}
    if tool.file_prefix and not foreign_fields.isdisjoint(arguments):
        message = f"{name} takes its file as {tool.base64_field} or {tool.url_field}; rename the field"
        raise InvalidParams(message)
    upload_id = None
    if tool.file_prefix and (text := arguments.pop(tool.base64_field, None)):
        if not (file := await asyncio.to_thread(_decode, tool.base64_field, str(text))):
            raise InvalidParams(f"the file in {tool.base64_field} is empty; check that it was saved whole")
        for piece, _ in upload.pieces(file):
            upload_id = (await daemon.call("convert.upload", upload=upload_id, data=piece))["upload"]
    return dict(await daemon.call("hub.call", name=name, arguments=arguments, upload=upload_id))


def _decode(field: str, text: str) -> bytes:
    """Return the bytes of base64 as programs write it: wrapped, unpadded, or as a data: URL."""
    try:
        plain = text.translate(_TO_STANDARD).rpartition(";base64,")[2]
        return base64.b64decode(plain + "=" * (-len(plain) % 4), validate=True)
    except ValueError as error:
        raise InvalidParams(f"the field {field} must be the file's bytes in base64") from error


OPERATIONS = {
    name: Operation(
        tool.arguments,
        partial(_run, name, tool),
        defaults=tool.defaults | ({"source": None} if tool.file_prefix else {}),
        description=tool.description,
        more_properties=_file_properties(tool) if tool.file_prefix else {},
    )
    for name, tool in TOOLS.items()
}
