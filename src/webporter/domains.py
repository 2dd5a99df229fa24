"""Domain lists, matched on label boundaries."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from ada_url import URL

_LONGEST = 260  # What DNS carries, with a port.
_HOST = re.compile(r"[\w-]+(\.[\w-]+)*|\[[\da-f:]+\]")


class Domain(str):
    """A host name as URLs hold it, standing for its subdomains too."""

    @classmethod
    def parse(cls, typed: str) -> "Domain":
        """People also type `*.example.com`, `.example.com` or a whole URL."""
        spelled = re.sub(r"^([\w+]+://)?\*?\.?", "", typed).partition("/")[0]
        if len(spelled) > _LONGEST:  # The time that Punycode takes grows with the square of the length.
            raise ValueError("too long for a domain")
        host = URL("https://" + spelled).hostname.rstrip(".")
        # Anything else would match nothing, and a block list would fail without a word.
        if not _HOST.fullmatch(host) or ":///" in typed:
            raise ValueError(f"{typed!r} is not a domain")
        return cls(host)


class WholeDomain(Domain):
    """For a bound, where dropping a path would cover far more than was meant."""

    @classmethod
    def parse(cls, typed: str) -> Domain:
        if re.search(r"[/\\?#@]", typed.split("://", 1)[-1].rstrip("/*")):
            raise ValueError(f"{typed!r} is more than a domain")
        return super().parse(typed)


def covers(domains: Iterable[Domain], host: str) -> bool:
    dotted = "." + host.rstrip(".")
    return any(dotted.endswith("." + domain) for domain in domains)


@dataclass(frozen=True, slots=True)
class DomainLists:
    """An empty allow list allows everything, and a block wins."""

    allowed: tuple[Domain, ...] = ()
    blocked: tuple[Domain, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.allowed or self.blocked)

    def permit(self, host: str) -> bool:
        return (not self.allowed or covers(self.allowed, host)) and not covers(self.blocked, host)

    def narrowed(self, other: "DomainLists") -> "DomainLists | None":
        """The lists that permit what both do. None if the allow lists have nothing in common."""
        allowed = self.allowed + other.allowed
        if self.allowed and other.allowed:
            allowed = tuple(d for d in allowed if covers(self.allowed, d) and covers(other.allowed, d))
            if not allowed:
                return None
        return DomainLists(allowed, self.blocked + other.blocked)
