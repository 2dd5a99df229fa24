"""What one request may do: the domains that it may reach, and the budget that it spends."""

import re
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field

from ada_url import URL
from msgspec import Struct

from webporter.errors import BudgetSpent, DomainRefused

_LONGEST_DOMAIN = 260  # The longest DNS name, plus a port.
_HOST = re.compile(r"[\w-]+(\.[\w-]+)*|\[[\da-f:]+\]")


class Domain(str):
    """A host name, normalized as in a URL. It also covers its subdomains."""

    @classmethod
    def parse(cls, typed: str) -> "Domain":
        """Parse `example.com`, `*.example.com`, `.example.com` or a whole URL."""
        spelled = re.sub(r"^([\w+]+://)?\*?\.?", "", typed).partition("/")[0]
        if len(spelled) > _LONGEST_DOMAIN:  # Punycode takes quadratic time.
            raise ValueError("too long for a domain")
        host = URL("https://" + spelled).hostname.rstrip(".")
        # An invalid name would match no host, so a block list would silently block nothing.
        if not _HOST.fullmatch(host) or ":///" in typed:
            raise ValueError(f"{typed!r} is not a domain")
        return cls(host)


class WholeDomain(Domain):
    """A domain that must be typed without a path: ignoring the path would cover far more than was meant."""

    @classmethod
    def parse(cls, typed: str) -> Domain:
        if re.search(r"[/\\?#@]", typed.split("://", 1)[-1].rstrip("/*")):
            raise ValueError(f"{typed!r} is more than a domain")
        return super().parse(typed)


def covers(domains: Iterable[Domain], host: str) -> bool:
    """Return whether `host` is one of `domains`, or a subdomain of one."""
    dotted = "." + host.rstrip(".")
    return any(dotted.endswith("." + domain) for domain in domains)


class DomainLists(Struct, frozen=True):
    """An allow list and a block list. An empty allow list allows everything, and the block list wins."""

    allowed: tuple[Domain, ...] = ()
    blocked: tuple[Domain, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.allowed or self.blocked)

    def allows(self, host: str) -> bool:
        return (not self.allowed or covers(self.allowed, host)) and not covers(self.blocked, host)

    def narrowed(self, other: "DomainLists") -> "DomainLists | None":
        """Return lists that allow only what both allow, or None if the allow lists do not overlap."""
        allowed = self.allowed + other.allowed
        if self.allowed and other.allowed:
            allowed = tuple(d for d in allowed if covers(self.allowed, d) and covers(other.allowed, d))
            if not allowed:
                return None
        return DomainLists(allowed, self.blocked + other.blocked)


@dataclass(eq=False, slots=True)
class Budget:
    """How many searches or reads a session may make, and has made. A limit of 0 means unlimited."""

    unit: str
    limit: int = 0
    spent: int = 0


def closed_message(session: str) -> str:
    return f"session {session!r} was closed; ask the user for a new one"


async def _nothing_to_save() -> None:
    pass


@dataclass(slots=True)
class RequestAccess:
    """The limits of one request. Two instances are equal if they would refuse the same things."""

    session: str
    budget: Budget
    domains: DomainLists = field(default_factory=DomainLists)
    # A confined session has a part of the cache to itself, or a hit would tell it what others have asked for.
    cache_partition: str = ""
    # Given a snapshot's id, returns whether the session may see that version.
    may_see_snapshot: Callable[[str], bool] = field(default=lambda _: True, compare=False)
    save: Callable[[], Awaitable[None]] = field(default=_nothing_to_save, compare=False)
    # A fetch that other sessions share can outlive the session that began it, which then allows nothing.
    is_closed: Callable[[], bool] = field(default=lambda: False, compare=False)
    # A page's scripts can read the URL's fragment and send it on. This raises if nobody vouched for it.
    check_route: Callable[[], object] = field(default=lambda: None, compare=False)
    is_prepaid: bool = False  # The session has paid for this page before, so checking it again is free.
    is_charged: bool = field(default=False, init=False, compare=False)

    def check_host(self, host: str) -> None:
        """Raise `DomainRefused` if the request may not reach `host`."""
        if self.is_closed():
            raise DomainRefused(closed_message(self.session), session=self.session)
        if self.domains and not self.domains.allows(host):
            raise DomainRefused(
                f"the domain lists exclude {host} for session {self.session!r}; use another source",
                session=self.session,
            )

    async def charge(self) -> None:
        """Spend one unit of the budget before using the network, or raise. A request pays only once."""
        budget = self.budget
        if self.is_closed():
            raise BudgetSpent(closed_message(self.session), session=self.session)
        if self.is_charged or self.is_prepaid:
            return
        if 0 < budget.limit <= budget.spent:
            raise BudgetSpent(
                f"session {self.session!r} has spent its budget of {budget.unit} ({budget.limit}); what it "
                "already has is still free, so work with that, or ask the user for a new session",
                session=self.session,
            )
        self.is_charged = True
        budget.spent += 1
        try:
            await self.save()
        except BaseException:
            await self.refund()
            raise

    async def refund(self) -> None:
        """Undo `charge`, for a request that was not sent after all."""
        if self.is_charged:
            self.is_charged = False
            self.budget.spent -= 1
            await self.save()
