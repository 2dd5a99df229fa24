"""The methods behind the HTTP gateway's hub tools."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from webporter import params
from webporter.daemon.lazy import Lazy
from webporter.daemon.methods.agent import session_of
from webporter.rpc.messages import Caller, Method
from webporter.sessions.registry import SessionRegistry

if TYPE_CHECKING:
    from webporter.hub.service import Hub

LONGEST_CALL_SECONDS = 3600


@dataclass
class HubMethods:
    sessions: SessionRegistry
    hub: Lazy["Hub"]

    def __post_init__(self) -> None:
        self.table = {"hub.tools": Method.of(self.tools), "hub.call": Method.of(self.call)}

    async def tools(self, request: params.Params, caller: Caller) -> list[str]:
        """Name the hub's tools that the settings allow and this machine can run."""
        return await (await self.hub.get()).offered()

    async def call(self, request: params.HubCall, caller: Caller) -> dict[str, Any]:
        """Run one of the hub's tools."""
        hub = await self.hub.get()
        session = session_of(caller, self.sessions)
        return await hub.call(request, session, caller.progress)
