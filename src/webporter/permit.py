"""What one request may do on its session's behalf. The read and search pipelines know no more of sessions."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from webporter.domains import DomainLists
from webporter.errors import BudgetSpent, DomainRefused


@dataclass(eq=False, slots=True)
class Budget:
    """A limit of 0 is none."""

    unit: str
    limit: int = 0
    spent: int = 0


def closed_message(session: str) -> str:
    return f"session {session!r} was closed; ask the user for a new one"


async def _nothing_to_save() -> None:
    pass


@dataclass(slots=True)
class Permit:
    """Two are equal if they would be refused the same things."""

    session: str
    budget: Budget
    domains: DomainLists = field(default_factory=DomainLists)
    # Whether a snapshot, or what is stored of a URL however old, is the session's to see.
    may_recall: Callable[[str], bool] = field(default=lambda _: True, compare=False)
    save: Callable[[], Awaitable[None]] = field(default=_nothing_to_save, compare=False)
    # A fetch that other sessions share can outlive its own. It then has no domain and no budget left.
    is_closed: Callable[[], bool] = field(default=lambda: False, compare=False)
    _is_charged: bool = field(default=False, init=False, compare=False)

    def check(self, host: str) -> None:
        if self.is_closed():
            raise DomainRefused(closed_message(self.session), session=self.session)
        if not self.domains.permit(host):
            raise DomainRefused(
                f"the domain lists exclude {host} for session {self.session!r}; use another source",
                session=self.session,
            )

    async def charge(self) -> None:
        """Before a request goes out. It is taken and counted in one step, and once however often it does."""
        budget = self.budget
        if self.is_closed():
            raise BudgetSpent(closed_message(self.session), session=self.session)
        if self._is_charged:
            return
        if 0 < budget.limit <= budget.spent:
            raise BudgetSpent(
                f"session {self.session!r} has spent its budget of {budget.unit} ({budget.limit}); what is "
                "cached is still free, so work with what you have, or ask the user for a new session",
                session=self.session,
            )
        self._is_charged = True
        budget.spent += 1
        try:
            await self.save()
        except BaseException:
            await self.refund()
            raise

    async def refund(self) -> None:
        """For a request that did not go out after all."""
        if self._is_charged:
            self._is_charged = False
            self.budget.spent -= 1
            await self.save()
