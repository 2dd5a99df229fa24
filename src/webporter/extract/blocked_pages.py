"""Recognises what a site sends instead of a page: a bot check, or an empty page that needs JavaScript."""

import re
from collections.abc import Callable, Sequence

from webporter.errors import Challenge, NeedsJavascript

_CHALLENGE_HEADERS = {
    "cf-mitigated": "challenge",
    "x-vercel-mitigated": "challenge",
    "x-amzn-waf-action": "c",  # The start of both "challenge" and "captcha".
}
# Only a site's name may follow: "Just a moment of calm" is a page.
_CHALLENGE_TITLE = re.compile(
    r"<title[^<>]*>\s*(?:just a moment|attention required! \| cloudflare"
    r"|making sure you(?:'|&#39;)re not a bot"
    r"|(?P<topic>robot check|are you a (?:robot|human)|human verification)"
    r"|pardon our interruption|access to this page has been denied"
    r"|vercel security checkpoint|ddos-guard|client challenge|checking your browser"
    r"|verif(?:y|ying) (?:that )?you are (?:a )?human)"
    r"(?:[^<\w]{0,5}|[^<\w]{0,3}[-|:–][^<]{0,40}| before [^<]{0,60})\s*<",
    re.IGNORECASE,
)
_CHALLENGE_MARKUP = re.compile(
    r"""["'/.](?:_cf_chl_opt|captcha-delivery\.com|px-captcha|_Incapsula_Resource\?[A-Z]{8}=|anubis_challenge)"""
)
_HUMAN_TEST = re.compile(
    r"captcha|<form|<iframe|not a (?:ro)?bot|you(?: a|'|’)re (?:a )?human|http-equiv=.?refresh", re.IGNORECASE
)
_JAVASCRIPT_NOTICE = re.compile(
    r"(?:enable|requires?|turn on|needs?|without|disabled?|browser.{0,20}support)\b(?! no ).{0,40}javascript"
    r"|javascript.{0,40}(?:enabled?|required|disabled|turned off)"
    r"|^(?:loading|please wait|redirecting)\b.{0,20}$|^skip to",
    re.IGNORECASE,
)
LONGEST_TEXT = 1500  # Such a page has at most this many characters. An article about bot checks has more.


def check_headers(header: Callable[[str], str]) -> None:
    """Raise `Challenge` if the response's headers announce a bot check."""
    if any(header(name).lower().startswith(value) for name, value in _CHALLENGE_HEADERS.items()):
        raise _challenge()


def check_markup(markup: str, text_length: int) -> None:
    """Raise `Challenge` if the markup is a bot check. `text_length` is that of its visible text."""
    title = _CHALLENGE_TITLE.search(markup)
    # A title that a real page might have counts only if the page is empty or tests the reader.
    has_its_title = title and (not title["topic"] or not text_length or _HUMAN_TEST.search(markup))
    # Real pages load a bot check's scripts too, so those count only where there is hardly any text.
    if has_its_title or (text_length < LONGEST_TEXT / 5 and _CHALLENGE_MARKUP.search(markup)):
        raise _challenge()


def is_javascript_notice(text: str) -> bool:
    """Return whether the text only asks the reader to enable JavaScript, or to wait."""
    return len(text) < 300 and bool(_JAVASCRIPT_NOTICE.search(text))


def needs_javascript(destinations: Sequence[str] = ()) -> NeedsJavascript:
    """Return the error for an empty app. `destinations` are the URLs that it may redirect to or frame."""
    remedy = "look for the same text in the project's repository, an API or a search result"
    if destinations:
        remedy = f"its content may be at {' or '.join(destinations[:3])}"
    return NeedsJavascript(f"the page is empty until its JavaScript runs; {remedy}")


def _challenge() -> Challenge:
    return Challenge("the site answered with a bot check instead of the page; try another source")
