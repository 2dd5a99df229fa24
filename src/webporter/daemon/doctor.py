"""The `doctor` method: the checks, made with the daemon's own settings and environment."""

import asyncio
from importlib import import_module
from typing import Annotated, Literal

from msgspec import Meta, Struct

from webporter.daemon.rpc import Caller
from webporter.daemon.startup import Startup
from webporter.params import Params
from webporter.search.backend import Backend


class Examine(Params, frozen=True, kw_only=True):
    url: Annotated[str | None, Meta(description="A URL to request as `read` would")] = None


class Finding(Struct, frozen=True):
    """The message of a warning or an error includes its remedy."""

    check: str
    level: Literal["ok", "warning", "error"]
    message: str


class Diagnosis(Struct, frozen=True):
    """With what a client needs to compare its own variables: the proxy's host and port, and SSL_CERT_*."""

    findings: list[Finding]
    proxy: str | None
    certificate_variables: dict[str, str]


class Doctor:
    def __init__(self, startup: Startup, backend: Backend) -> None:
        self._startup = startup
        self._backend = backend

    async def examine(self, request: Examine, caller: Caller) -> Diagnosis:
        """Check what search and read need, and start nothing."""
        # The checks use the wiring, which imports the method table, and few daemons are ever asked.
        await asyncio.to_thread(import_module, "webporter.daemon.checks")
        from webporter.daemon import checks

        return await checks.diagnose(self._startup, request.url, self._backend)
