"""All sessions, by name. Idle ones go when the next is looked up, so no timer runs."""

import logging
import re
import secrets
import time
from collections import OrderedDict
from collections.abc import Callable

from webporter.errors import Busy, InvalidParams, Unavailable
from webporter.sessions.ledger import Ledger
from webporter.sessions.record import Record, Terms
from webporter.sessions.session import Kind, Session

log = logging.getLogger(__name__)

IDLE_SECONDS = 3600
MOST_NAMED = 4096
MOST_OPENED = 128
_OPENED_NAME = re.compile(r"s-[0-9a-f]{16}")


class Sessions:
    def __init__(self, defaults: Terms, ledger: Ledger, clock: Callable[[], float] = time.monotonic) -> None:
        self.defaults = defaults
        self._ledger = ledger
        self._clock = clock
        self._opened: dict[str, Session] = {}
        self._of_connections: dict[str, Session] = {}
        self._named: OrderedDict[str, Session] = OrderedDict()  # The longest idle comes first.

    async def restore(self) -> list[Session]:
        for name, record in (await self._ledger.load()).items():
            self._opened[name] = self._make(name, "opened", record)
        return list(self._opened.values())

    def all(self) -> list[Session]:
        self._expire()
        return [*self._opened.values(), *self._named.values(), *self._of_connections.values()]

    def idle_seconds(self, session: Session) -> float:
        return self._clock() - session.used_at

    def use(self, name: str, *, is_connection: bool = False) -> Session:
        """The session of that name, made with the defaults if there is none."""
        self._expire()
        session = self._find(name) or self._begin(name, is_connection)
        session.used_at = self._clock()
        if session.kind == "named":
            self._named.move_to_end(name)
        return session

    async def open(self, terms: Terms) -> Session:
        if len(self._opened) >= MOST_OPENED:
            raise Busy(f"{MOST_OPENED} sessions are open already; end some with `webporter session close`")
        name = f"s-{secrets.token_hex(8)}"
        session = self._opened[name] = self._make(name, "opened", Record(terms=terms))
        try:
            await self._ledger.write(name, session.record())
        except BaseException:
            await self.close(name)
            raise
        return session

    async def close(self, name: str) -> bool:
        """Whether there was one."""
        self._expire()
        if self._opened.pop(name, None):
            await self._ledger.delete(name)
            return True
        return bool(self._named.pop(name, None) or self._of_connections.pop(name, None))

    def end_connection(self, name: str) -> None:
        self._of_connections.pop(name, None)

    def _find(self, name: str) -> Session | None:
        return self._opened.get(name) or self._of_connections.get(name) or self._named.get(name)

    def _begin(self, name: str, is_connection: bool) -> Session:
        # Or closing a session would lift its bounds from whoever still uses its name.
        if _OPENED_NAME.fullmatch(name):
            raise InvalidParams(f"session {name!r} is closed or unknown; ask the user for a new one")
        # Making room would give some session its budgets back.
        if not is_connection and len(self._named) >= MOST_NAMED:
            raise Busy(f"{MOST_NAMED:,} sessions were used in the last hour; use one of those, or close some")
        session = self._make(name, "connection" if is_connection else "named", Record(terms=self.defaults))
        (self._of_connections if is_connection else self._named)[name] = session
        return session

    def _make(self, name: str, kind: Kind, record: Record) -> Session:
        session = Session(name, kind, record, self._save)
        session.used_at = self._clock()
        return session

    def _expire(self) -> None:
        while self._named and self.idle_seconds(next(iter(self._named.values()))) >= IDLE_SECONDS:
            self._named.popitem(last=False)

    async def _save(self, session: Session) -> None:
        if session.name in self._opened:
            try:
                await self._ledger.write(session.name, session.record())
            except (
                Unavailable
            ) as error:  # Memory still holds it to its bounds, and the next write has it all.
                log.warning("session %s was not saved: %s", session.name, error)
