"""A session's terms, and the form in which an opened one is stored."""

from msgspec import Struct

from webporter.params import DomainName, UrlPolicy

FORMAT = 1


class Terms(Struct, frozen=True, kw_only=True):
    """Without a policy, it is strict where an operator is at hand, and else warn."""

    policy: UrlPolicy | None = None
    max_searches: int = 0
    max_reads: int = 0
    allowed_domains: tuple[DomainName, ...] = ()
    blocked_domains: tuple[DomainName, ...] = ()


class Record(Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    terms: Terms
    searches: int = 0
    reads: int = 0
    allowed: tuple[bytes, ...] = ()
    found: tuple[bytes, ...] = ()
    seen: tuple[bytes, ...] = ()
