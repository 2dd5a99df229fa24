"""Parses URLs as a browser does, and refuses the forms that serve to disguise a host."""

import re
from functools import lru_cache
from ipaddress import ip_address

from ada_url import URL, HostType, join_url, normalize_url
from msgspec import Struct

from webporter.errors import UnsafeUrl
from webporter.net.addresses import Address

LONGEST_HOST = 1000  # As typed. DNS carries 253 characters, and percent-encoding adds to them.

_DEFAULT_PORTS = {"http:": 80, "https:": 443}
_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*:(?!\d+(?:[/?#]|$))", re.IGNORECASE)  # Not the port in host:8443.
_BARE_HOST = re.compile(r"[^\s/\\?#.:~]+[.:][^\s/\\?#]+(?:[/?#]|$)|localhost(?:/|$)", re.IGNORECASE)
_SPELLED_HOST = re.compile(r"(?:https?:[/\\]*|[/\\]{2,})([^/\\?#:]*)", re.IGNORECASE)
# The URL standard leaves such a path as it is: it has nothing to encode, and no segment starts with a dot.
_PLAIN_URL = re.compile(r"(https?://[a-z0-9][a-z0-9.:-]{0,260})((?:/(?!\.)[\w.~-]*+)++)", re.ASCII)
_ROOT = re.compile(r"https?://[^/]*")
_ROUTE = re.compile(r"^!|[/=]")
_TAB_OR_NEWLINE = re.compile(r"[\t\r\n]")
_CONTROLS_AND_SPACE = "".join(map(chr, range(0x21)))


class Url(Struct, frozen=True):
    """An http or https URL, percent-encoded exactly once and without its fragment."""

    href: str
    origin: str
    host: str
    port: int
    literal: Address | None  # The host, if it is an IP address.


@lru_cache(128)  # The session, the reader and the log each parse the same URL.
def parse_typed(typed: str) -> Url:
    """Parse a URL from a caller, who may have left out `https://` or copied the brackets around it."""
    if plain := _PLAIN_URL.fullmatch(typed):  # Its path needs no parser, which takes most of the time.
        site = _parse_site(plain[1])
        return Url(site.origin + plain[2], site.origin, site.host, site.port, site.literal)
    text = _unwrapped(typed)
    if not _SCHEME.match(text):
        if not _BARE_HOST.match(text):
            raise UnsafeUrl("that is a path or plain text, not a URL; give one that starts with https://")
        text = "https://" + text
    return parse(text)


def typed_fragment(typed: str) -> str:
    return _unwrapped(typed).partition("#")[2] if "#" in typed else ""


def route_in(fragment: str) -> str:
    """Return the fragment if it looks like an app's route, such as `/guide` or `tab=api`, and else ""."""
    route = fragment.partition(":~:")[0]
    if not (route.strip("/!") and _ROUTE.search(route)):
        return ""
    return normalize_url(f"http://app/#{route}").partition("#")[2]


def with_route(href: str, route: str) -> str:
    return f"{href}#{route}" if route else href


def page_address(typed: str) -> str:
    """Return a caller's URL in normal form, with its fragment only if that is a route."""
    href = parse_typed(typed).href
    return with_route(href, route_in(typed_fragment(typed))) if "#" in typed else href


def _unwrapped(typed: str) -> str:
    text = typed.strip()
    return text[1:-1] if text[:1] + text[-1:] in ("<>", '""', "''") else text


def parse(reference: str, base: str | None = None) -> Url:
    """Parse an http or https URL, which may be relative to `base`, or raise `UnsafeUrl`."""
    # Remove what the URL standard ignores, so that it cannot hide how the host is spelled.
    reference = _TAB_OR_NEWLINE.sub("", reference.strip(_CONTROLS_AND_SPACE))
    spelled = match[1] if (match := _SPELLED_HOST.match(reference)) else None
    # This comes before parsing, since the time that Punycode takes grows with the square of a name's length.
    if spelled and len(spelled) > LONGEST_HOST:
        raise UnsafeUrl(
            f"the URL's host is over {LONGEST_HOST:,} characters long, which no name is; check it"
        )
    try:
        href = (join_url(base, reference) if base else normalize_url(reference)).partition("#")[0]
    except ValueError as error:
        raise UnsafeUrl("the URL is malformed and cannot be checked; look at its host and port") from error
    if not (root := _ROOT.match(href)):
        raise UnsafeUrl(f"{href[: href.index(':') + 1][:40]} URLs are not read; give an http or https URL")
    origin, host, port, literal = _parse_root(root[0])
    # `host_type` leaves out a host that comes from the base, as that of `http:page` does.
    if literal and spelled not in (None, host) and URL(reference, base).host_type == HostType.IPV4:
        raise UnsafeUrl(f"the host is the address {host} in disguise; write it as four decimal numbers")
    return Url(href, origin, host, port, literal)


_parse_site = lru_cache(256)(parse)


@lru_cache(256)  # This is most of the cost of parsing, and many URLs share a site.
def _parse_root(root: str) -> tuple[str, str, int, Address | None]:
    """Return the origin, host, port and address of a normalized URL that has no path."""
    url = URL(root)
    if url.username or url.password:
        raise UnsafeUrl("the URL holds credentials, which are never sent; remove the part before @")
    host = url.hostname.strip("[]")
    literal = None if url.host_type == HostType.DEFAULT else ip_address(host)
    return url.origin, host, int(url.port or _DEFAULT_PORTS[url.protocol]), literal
