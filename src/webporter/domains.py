"""Domain lists, matched on label boundaries."""

import re
from collections.abc import Iterable, Sequence

from ada_url import URL

_HOST = re.compile(r"[\w-]+(\.[\w-]+)*|\[[\da-f:]+\]")


class Domain(str):
    """A host name as URLs hold it, standing for its subdomains too."""

    @classmethod
    def parse(cls, typed: str) -> "Domain":
        """People also type `*.example.com`, `.example.com` or a whole URL."""
        host = URL("https://" + re.sub(r"^([\w+]+://)?\*?\.?", "", typed)).hostname.rstrip(".")
        # Anything else would match nothing, and a block list would fail without a word.
        if not _HOST.fullmatch(host) or ":///" in typed:
            raise ValueError(f"{typed!r} is not a domain")
        return cls(host)


def covers(domains: Iterable[Domain], host: str) -> bool:
    dotted = "." + host.rstrip(".")
    return any(dotted.endswith("." + domain) for domain in domains)


def permit(allowed: Sequence[Domain], blocked: Sequence[Domain], host: str) -> bool:
    """An empty allow list allows everything, and a block wins."""
    return (not allowed or covers(allowed, host)) and not covers(blocked, host)
