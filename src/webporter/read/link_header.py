"""Finds a page's Markdown in its `Link` header (RFC 8288). Pure."""

import re

from webporter.extract import media

_LINK = re.compile(r"<([^<>]+)>([^<]*)")
_PARAMETER = re.compile(r';\s*(rel|type)\s*=\s*(?:"([^"]*)"|([^\s;,]*))')


def markdown_alternate(header: str) -> str | None:
    for link in _LINK.finditer(header):
        given = {name: quoted or bare for name, quoted, bare in _PARAMETER.findall(link[2].lower())}
        is_markdown = "alternate" in given.get("rel", "").split() and media.is_markdown(given.get("type", ""))
        if is_markdown and not media.is_site_digest(link[1]):
            return link[1]
    return None
