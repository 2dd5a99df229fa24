"""The links view: a page's links, one a line with its text. A query filters and ranks them."""

import re
from collections.abc import Iterable
from urllib.parse import unquote

from webporter.extract import markdown
from webporter.extract.document import Document
from webporter.ranking import bm25
from webporter.results import WarningKind
from webporter.views import link_syntax, paging, section
from webporter.views.base import View, ViewOptions

_ORIGIN = re.compile(r"^\w+://[^/]*")
_TEXT_WEIGHT = 2.0  # Of a word in a link's text, on top of the 1 that it has anywhere in the link.
_MOST_TEXTS = 3  # Of one URL.


def render(document: Document, options: ViewOptions) -> View:
    """Return a piece of the list. Its offsets count characters of the list, not of the document."""
    within, warnings = section.narrow(document, options)
    if within:
        links = link_syntax.links_in(document.content, options.base_url, within.start, within.end)
    elif document.links.lines:  # Only HTML has links outside its content, and so a list of its own.
        links = document.links
    else:
        links = link_syntax.links_in(document.content, options.base_url)
    listed = _one_for_each_url(links)
    place = "this section" if within else "the page"
    if not (listed or options.base_url):
        message = f"{place} has no absolute links; a local file has no URL that could complete relative ones"
        warnings += ((WarningKind.NO_MATCH, message),)
    elif not listed:
        warnings += ((WarningKind.NO_MATCH, f"{place} has no links"),)
    elif options.query and not (listed := _matching(listed, options.query, options.base_url)):
        message = f"no link of {place} matches; try other words, or leave out find"
        warnings += ((WarningKind.NO_MATCH, message),)
    lines = "".join(f"- {markdown.link(text, url)}\n" for url, text in listed)
    return paging.piece_of_lines(lines, options.offset, options.max_chars, warnings)


def _one_for_each_url(links: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
    """Return each URL once, in the page's order, with the different texts that link to it."""
    texts: dict[str, dict[str, str]] = {}
    for url, text in links:
        known = texts.setdefault(url, {})
        if text and len(known) < _MOST_TEXTS:
            known.setdefault(text.casefold(), text)
    return [(url, " / ".join(known.values())) for url, known in texts.items()]


def _matching(links: list[tuple[str, str]], query: str, page_url: str) -> list[tuple[str, str]]:
    """Return the links whose text or URL matches the query, best first."""
    own_origin = _ORIGIN.match(page_url)
    candidates = []
    for url, text in links:
        # Nearly all links have the page's own host, so its words would match them all.
        address = unquote(url.removeprefix(f"{own_origin[0]}/") if own_origin else url)
        words = f"{text}\n{address}"
        candidates.append(bm25.Candidate(words, len(words), [(_TEXT_WEIGHT, text, text)], ()))
    # A link is one short line, so a weak match costs little and is kept.
    return [links[match.number] for match in bm25.rank(candidates, bm25.Query(query), lowest_score=0)]
