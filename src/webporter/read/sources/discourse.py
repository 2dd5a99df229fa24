"""Reads a topic through the API of Discourse, on any host."""

import re
from collections.abc import Sequence
from functools import partial

from cachetools import TTLCache
from msgspec.structs import replace

from webporter.errors import Error, NeedsJavascript, Timeout
from webporter.extract.apis.replies import Value
from webporter.net.urls import Url
from webporter.read.download import NotModified
from webporter.read.sources.api import (
    MOST_REQUESTS,
    Api,
    ApiSource,
    Plan,
    has_stored_replies,
    path_of,
    with_warning,
)
from webporter.read.sources.base import FetchContext, Fetched
from webporter.read.sources.web import fetch_page

# A forum may be in a folder. A topic's slug is never a number.
_TOPIC = re.compile(
    r"(?P<folder>/[\w-]+)?/t(?:/(?!\d+(?:/|$))[^/]+)?/(?P<topic>\d+)"
    r"(?:/(?P<post>\d{1,9})|/last|/print)?"
)
_GENERATOR = re.compile(rb"""content=["']?Discourse""")
_HEAD_BYTES = 64 << 10
_POSTS_PER_REQUEST = 100
_MOST_OTHER_SITES = 1024
_OTHER_SITE_SECONDS = 86_400
_PASSING_STATUSES = (429, 502, 503, 504)


class DiscourseSource(ApiSource):
    """Other sites have such paths too. Each of those is asked for the API once, and gives no warning."""

    def __init__(self) -> None:
        self._other_sites: TTLCache[str, bool] = TTLCache(_MOST_OTHER_SITES, _OTHER_SITE_SECONDS)

    def plan(self, url: Url) -> Plan | None:
        if "/t/" not in url.href or not (topic := _TOPIC.fullmatch(path_of(url))):
            return None
        root = url.origin + (topic["folder"] or "")
        if self._other_sites.get(root):
            return None
        return Plan(root, partial(_topic, topic["topic"], int(topic["post"] or 0)))

    async def fall_back(self, context: FetchContext, plan: Plan, failure: Error) -> Fetched | NotModified:
        request = context.request
        if has_stored_replies(request):
            request = replace(request, validators=None)
        is_lasting = not (isinstance(failure, Timeout) or failure.details.get("status") in _PASSING_STATUSES)
        try:
            page = await fetch_page(request, context, prefers_markdown=True)
        except NeedsJavascript:  # A forum's page has its first posts even without its scripts.
            self._other_sites[plan.root] = is_lasting
            raise
        if isinstance(page, Fetched) and _GENERATOR.search(page.download.resource.body, 0, _HEAD_BYTES):
            return with_warning(page, failure)
        self._other_sites[plan.root] = is_lasting
        return page


async def _topic(number: str, linked_post: int, api: Api) -> str:
    reply = await api.get(f"/t/{number}.json", "posts")
    stream, loaded = await api.pick(reply, "post_stream.stream", "post_stream.posts.id")
    if not stream and linked_post > len(loaded):  # A forum does not list the posts of a huge topic.
        await api.get_more(f"/t/{number}/{linked_post}.json", "posts")
    missing = _without([post for post in stream if isinstance(post, int)], loaded)
    # In a topic that is too long for one read, start at the post that the URL names.
    if len(missing) > (MOST_REQUESTS - 1) * _POSTS_PER_REQUEST and linked_post > len(loaded):
        start = max(0, min(linked_post, len(stream)) - len(loaded) - _POSTS_PER_REQUEST)
        missing = missing[start:] + missing[:start]
    while missing:
        asked = missing[:_POSTS_PER_REQUEST]
        query = "&".join(f"post_ids%5B%5D={post}" for post in asked)
        if not (more := await api.get_more(f"/t/{number}/posts.json?{query}", "posts")):
            break
        # A forum may send fewer than were asked for. Those that it never sends have been deleted.
        [loaded] = await api.pick(more, "post_stream.posts.id")
        missing = _without(missing, loaded or asked)
    return "discourse topic"


def _without(posts: list[int], others: Sequence[Value]) -> list[int]:
    unwanted = set(others)
    return [post for post in posts if post not in unwanted]
