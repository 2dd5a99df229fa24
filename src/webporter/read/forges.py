"""Where a forge keeps the raw file that one of its pages shows. Pure."""

import re

from webporter.net import urls
from webporter.net.urls import Target

_GITHUB = re.compile(r"(https?://)(?:www\.)?github\.com(:\d+)?(/[^/?]+/[^/?]+)/blob(/[^/?]+/[^?]+)(?:\?.*)?")
# GitLab runs on any host, and nothing else has this path.
_GITLAB = re.compile(r"(https?://[^/]+/[^?]+/-/)blob(/[^/?]+/[^?]+)(?:\?.*)?")


def raw_file(target: Target) -> Target | None:
    if found := _GITHUB.fullmatch(target.href):
        return urls.parse(found.expand(r"\1raw.githubusercontent.com\2\3\4"))
    if found := _GITLAB.fullmatch(target.href):
        return urls.parse(found.expand(r"\1raw\2"))
    return None
