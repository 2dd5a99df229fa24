"""Keeps the cookies of one chain of redirects, by the rules of RFC 6265.

The jar is an immutable part of a request, so no other read can see it, and it ends with its chain. Values are
sent back exactly as they came, which the jars of aiohttp and the standard library do not promise.
"""

import re
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from msgspec import Struct

from webporter.net.freshness import http_date
from webporter.net.urls import Url

_MOST_COOKIES = 50
_LONGEST_COOKIE = 4096  # A whole Set-Cookie header.
_LONGEST_HEADER = 8000  # Many servers refuse a longer Cookie header.


class _Cookie(Struct, frozen=True):
    name: str
    value: str
    domain: str
    covers_subdomains: bool
    path: str
    is_secure: bool
    is_expired: bool

    def is_sent_to(self, url: Url) -> bool:
        path = _path(url)
        return (
            (_is_within(url, self.domain) if self.covers_subdomains else url.host == self.domain)
            and (path == self.path or path.startswith(self.path.removesuffix("/") + "/"))
            and (_is_https(url) or not self.is_secure)
        )


@dataclass(frozen=True, slots=True)
class CookieJar:
    """The cookies that the responses of one chain have set, oldest first."""

    _cookies: tuple[_Cookie, ...] = field(default=(), repr=False)

    def updated(self, url: Url, set_cookie_headers: Sequence[str]) -> "CookieJar":
        """Return a jar that also holds what a response from `url` has set. A full jar drops the oldest."""
        cookies = {(cookie.name, cookie.domain, cookie.path): cookie for cookie in self._cookies}
        for header in set_cookie_headers[-_MOST_COOKIES:]:
            if cookie := _parse(header, url):
                cookies[cookie.name, cookie.domain, cookie.path] = cookie
        alive = [cookie for cookie in cookies.values() if not cookie.is_expired]
        return CookieJar(tuple(alive[-_MOST_COOKIES:]))

    def headers_for(self, url: Url) -> dict[str, str]:
        """Return the Cookie header for a request, or nothing if no cookie applies."""
        header = ""
        for cookie in sorted(self._cookies, key=lambda cookie: -len(cookie.path)):
            pair = f"{cookie.name}={cookie.value}"
            if cookie.is_sent_to(url) and len(header) + len(pair) <= _LONGEST_HEADER:
                header += f"{pair}; "
        return {"Cookie": header.removesuffix("; ")} if header else {}


def _parse(header: str, url: Url) -> _Cookie | None:
    """Parse a Set-Cookie header. Return None if it is malformed, or if `url` may not set that cookie."""
    if len(header) > _LONGEST_COOKIE:
        return None
    pair, *rest = header.split(";")
    name, equals, value = (part.strip(" \t") for part in pair.partition("="))
    if not (name and equals and (name + value).isprintable()):
        return None
    attributes = {key.strip().lower(): text.strip() for key, _, text in (one.partition("=") for one in rest)}
    domain = attributes.get("domain", "").removeprefix(".").lower()
    is_secure = "secure" in attributes
    if (domain and not _is_within(url, domain)) or (is_secure and not _is_https(url)):
        return None
    path = attributes.get("path", "")
    return _Cookie(
        name,
        value,
        domain=domain or url.host,
        covers_subdomains=bool(domain),
        path=path if path.startswith("/") else _path(url).rpartition("/")[0] or "/",
        is_secure=is_secure,
        is_expired=_is_expired(attributes.get("max-age", ""), attributes.get("expires", "")),
    )


def _is_expired(max_age: str, expires: str) -> bool:
    """Return whether a cookie has expired on arrival. A chain is too short for a later expiry to matter."""
    if re.fullmatch(r"-?[0-9]+", max_age):
        return int(max_age) <= 0
    return (date := http_date(expires)) is not None and date <= time.time()


def _is_within(url: Url, domain: str) -> bool:
    """Return whether the URL's host is `domain` or lies under it. A top-level domain covers nothing."""
    return url.host == domain or (not url.literal and "." in domain[:-1] and url.host.endswith(f".{domain}"))


def _is_https(url: Url) -> bool:
    return url.origin.startswith("https:")


def _path(url: Url) -> str:
    return url.href.removeprefix(url.origin).partition("?")[0]
