"""Who may ask: a program on this machine that has a token, and no web page."""

import re

from aiohttp import hdrs, web

from webporter.gateways.http.tokens import Tokens

# A page can reach loopback under a name of its own, but cannot send these. A tunnel may change the port.
_LOOPBACK = re.compile(r"(?:127\.0\.0\.1|localhost\.?|\[::1\])(?::(\d+))?", re.IGNORECASE)


def check(request: web.Request, tokens: Tokens, needs_operator: bool) -> None:
    """Raise the refusal, if there is one."""
    if not (host := _LOOPBACK.fullmatch(request.headers.get(hdrs.HOST, ""))):
        raise web.HTTPForbidden(text="the Host header is not loopback's; call 127.0.0.1 or localhost")
    for origin in request.headers.getall(hdrs.ORIGIN, ()):
        page = _LOOPBACK.fullmatch(origin.removeprefix("http://"))
        if not page or page[1] != host[1]:
            raise web.HTTPForbidden(text="web pages may not call this gateway; send no Origin header")
    offered = _bearer_token(request)
    if tokens.operator.matches(offered):
        return
    if tokens.caller and not tokens.caller.matches(offered):
        raise web.HTTPUnauthorized(
            text="send `Authorization: Bearer TOKEN`; `webporter http` says at its start where the token is",
            headers={hdrs.WWW_AUTHENTICATE: "Bearer"},
        )
    if needs_operator:
        raise web.HTTPForbidden(text="only the operator may vouch for URLs; send http_operator_token")


def _bearer_token(request: web.Request) -> str:
    scheme, _, token = request.headers.get(hdrs.AUTHORIZATION, "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""
