"""Reads a file or a diff on GitHub or GitLab from its raw URL, instead of from the page that displays it."""

import re
from collections.abc import Iterator, Set
from pathlib import PurePosixPath
from urllib.parse import quote, unquote

from msgspec.structs import replace

from webporter.errors import Error, HttpStatus, RobotsDisallowed, TooLarge, UnsupportedType
from webporter.net import urls
from webporter.net.client import Request
from webporter.net.urls import Url
from webporter.read.download import Download, NotModified
from webporter.read.sources.api import path_of, read_page_instead, ref_splits, root_at
from webporter.read.sources.base import DEFAULT_VARIANT, FetchContext, Fetched
from webporter.workers import jobs

_GITHUB = re.compile(
    r"(https?://)(?:www\.)?github\.com(:\d+)?(/[^/?]+/[^/?]+)/(?P<view>blob|raw|tree)(/[^/?]+/[^?]+)(?:\?.*)?"
)
_GITHUB_DIFF = re.compile(
    r"https?://(?:www\.)?github\.com(?::\d+)?(/[\w.-]+/[\w.-]+)/(pull|commit|compare)/([^?]+)\.(diff|patch)"
)
_API_COLLECTIONS = {"pull": "pulls", "commit": "commits", "compare": "compare"}
_GIST = re.compile(r"(https?://)gist\.github\.com((?::\d+)?/[^/?]+/[0-9a-f]+/raw(?:/[^?]*)?)")
# GitLab runs on any host, and no other site has this path.
_GITLAB = re.compile(r"(https?://[^/]+)/([^?]+?)/-/(?:blob|raw)/([^/?]+/[^?]+)(?:\?.*)?")


class RawFileSource:
    variant = DEFAULT_VARIANT

    def hosts(self, url: Url) -> Set[str]:
        raw = raw_url(url)
        return {raw.host, *(other.host for other, _ in api_urls(raw))} if raw else set()

    async def fetch(self, url: Url, context: FetchContext) -> Fetched | NotModified | None:
        if (raw := raw_url(url)) is None:
            return None
        request = replace(context.request, url=raw, redirects=[raw.href] if raw != url else [])
        try:
            file = await _download(request, context)
        except (TooLarge, UnsupportedType):
            raise
        except Error as failure:
            if raw == url:
                raise
            # GitHub takes blob and tree for each other, so links often have the wrong one.
            if (github := _GITHUB.fullmatch(url.href)) and (
                github["view"] == "tree" or (failure.details.get("status") == 404 and not _has_extension(url))
            ):
                return None
            return await read_page_instead(context, failure)
        if isinstance(file, NotModified):
            return file
        return Fetched(file, await context.run(jobs.Extract(file.resource, context.options)))


def raw_url(url: Url) -> Url | None:
    """Return the URL of the raw file that a page displays, or None if it is not such a page."""
    if (match := _GITHUB.fullmatch(url.href)) and (match["view"] != "tree" or _has_extension(url)):
        return urls.parse(match.expand(r"\1raw.githubusercontent.com\2\3\5"))
    if match := _GIST.fullmatch(url.href):
        return urls.parse(match.expand(r"\1gist.githubusercontent.com\2"))
    if match := _GITLAB.fullmatch(url.href):
        return urls.parse(match.expand(r"\1/\2/-/raw/\3"))
    return url if _GITHUB_DIFF.fullmatch(url.href) else None


def api_urls(raw: Url) -> Iterator[tuple[Url, dict[str, str]]]:
    """Yield the URLs that a raw file may have in its site's API, each with the headers that it needs."""
    if match := _GITLAB.fullmatch(raw.href):
        project = f"{match[1]}/api/v4/projects/{quote(unquote(match[2]), safe='')}"
        for ref, path in ref_splits(match[3]):
            if path:
                file = quote(unquote(path), safe="")
                yield urls.parse(f"{project}/repository/files/{file}/raw?ref={ref}"), {}
    elif match := _GITHUB_DIFF.fullmatch(raw.href):
        repository, kind, name, extension = match.groups()
        href = f"{root_at('api.github.com', raw)}/repos{repository}/{_API_COLLECTIONS[kind]}/{name}"
        yield urls.parse(href), {"Accept": f"application/vnd.github.{extension}"}


def _has_extension(url: Url) -> bool:
    return bool(PurePosixPath(path_of(url)).suffix)


async def _download(request: Request, context: FetchContext) -> Download | NotModified:
    """Download a raw file. The site's API gives it too, if its URL is closed to robots or needs a login."""
    try:
        file = await context.download(request)
        if not file.request.url.href.partition("?")[0].endswith("/users/sign_in"):
            return file
        failure: Error = HttpStatus(f"{request.url.origin} wants a login for this file", status=401)
    except (RobotsDisallowed, HttpStatus) as error:
        failure = error
    for url, headers in api_urls(request.url):
        validators = request.validators and replace(request.validators, url=url.href)
        try:
            file = await context.download(
                replace(request, url=url, api_host=url.host, validators=validators, headers=headers)
            )
        except HttpStatus as error:
            failure = error
            if error.details["status"] != 404:
                break
        else:
            if isinstance(file, NotModified):
                return file
            # The API's URL does not end with the file's name, which tells its format and its links' base.
            return replace(file, resource=replace(file.resource, url=request.url.href))
    raise failure
