"""Domain lists, matched on label boundaries."""

from collections.abc import Iterable

from ada_url import URL


class Domain(str):
    """A host name as URLs hold it, standing for its subdomains too."""

    @classmethod
    def parse(cls, typed: str) -> "Domain":
        """People also type `*.example.com`, `.example.com` or a whole URL."""
        address = typed if "://" in typed else "https://" + typed.lstrip("*.")
        return cls(URL(address).hostname.rstrip("."))


def covers(domains: Iterable[Domain], host: str) -> bool:
    dotted = "." + host.rstrip(".")
    return any(dotted.endswith("." + domain) for domain in domains)
