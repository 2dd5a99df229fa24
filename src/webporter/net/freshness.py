"""How long a response may be reused, by the rules of RFC 9111 for a private cache."""

import math
from collections.abc import Callable
from datetime import UTC
from email.utils import parsedate_to_datetime
from typing import NamedTuple
from urllib.request import parse_http_list

_SHARE_OF_AGE = 0.1  # The heuristic that section 4.2.2 suggests.
# Any other response, such as 202 Accepted or a temporary redirect, is reused only if it says that it may be.
_REUSABLE_BY_DEFAULT = {200, 203, 204, 301, 304, 308}


class Freshness(NamedTuple):
    """What a response's headers say about reusing it. Times are in seconds."""

    stated_lifetime: float | None = None  # From Cache-Control, Expires or Vary.
    age: float = 0  # How long other caches had held the response when it arrived.
    date: float = 0  # When the site says that it sent the response, which may differ from our clock.
    is_storable: bool = True

    @classmethod
    def of(cls, header: Callable[[str], str], now: float, status: int = 200) -> "Freshness":
        """Read the headers of a response that arrived at `now`. `header` joins the values of a name."""
        directives: dict[str, str] = {}
        for directive in parse_http_list(header("Cache-Control").lower()):
            name, _, value = directive.partition("=")
            directives.setdefault(name.strip(), value.strip(' "'))
        date = http_date(header("Date")) or now
        # With a list of header names, no-cache concerns only those headers.
        is_no_cache = directives.get("no-cache") == "" or (not directives and "no-cache" in header("Pragma"))
        lifetime: float | None = None
        if is_no_cache or "no-store" in directives or "*" in map(str.strip, header("Vary").split(",")):
            lifetime = 0
        elif "max-age" in directives:
            lifetime = _seconds(directives["max-age"])
        elif expires := header("Expires"):
            lifetime = (http_date(expires) or date) - date  # An invalid date, such as 0, means expired.
        elif status not in _REUSABLE_BY_DEFAULT:
            lifetime = 0
        return cls(lifetime, _seconds(header("Age").partition(",")[0]), date, "no-store" not in directives)

    def remaining(self, last_modified: str = "") -> float:
        """Return for how long the response stays fresh. It is infinite if there is nothing to go by."""
        if self.stated_lifetime is not None:
            return max(0, self.stated_lifetime - self.age)
        if modified := http_date(last_modified):
            return max(0, _SHARE_OF_AGE * (self.date - modified) - self.age)
        return math.inf


def http_date(text: str) -> float | None:
    """Return an HTTP date as a timestamp, or None if it is invalid."""
    try:
        moment = parsedate_to_datetime(text)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        return None


def _seconds(text: str) -> float:
    return float(digits) if (digits := text.strip()).isdecimal() else 0
