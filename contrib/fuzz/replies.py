"""Targets for the replies of sites' APIs and of SearXNG, and for the indexes that sites publish."""

import gzip
import html
import json
from contextlib import suppress
from functools import partial
from pathlib import Path

import documents
import msgspec
from data import seeds

from webporter.errors import Error
from webporter.extract.apis import convert, replies  # noqa: F401 - To instrument it.
from webporter.search import results
from webporter.search.backends import searxng
from webporter.search.replies import Reply
from webporter.sites import folders
from webporter.sites.editions import Editions
from webporter.workers import site_jobs

from support import invariants

FOLDER = "https://a.test/docs/"
DATE = "2026-01-02T03:04:05Z"
TEXT = "# A\n\nSee [b](/b) and <!-- c --> `d`.\n\n```py\ne\n```"
MARKUP = "<p>See <a href='/b'>b</a>.<blockquote>q</blockquote><pre><code>e</code></pre>"
PATCH = "@@ -1,2 +1,2 @@\n-a\n+b\n c"

COMMENT = {"id": 1, "user": {"login": "a"}, "body": TEXT, "created_at": DATE, "reactions": {"+1": 2}}
ISSUE = COMMENT | {
    "title": "T",
    "state": "closed",
    "closed_at": DATE,
    "labels": [{"name": "l"}],
    "comments": 2,
}
PULL = {
    "pull": [ISSUE | {"head": {"ref": "h"}, "base": {"ref": "b"}, "merged_at": DATE, "changed_files": 2}],
    "reviews": [[COMMENT | {"state": "APPROVED", "submitted_at": DATE}]],
    "review comments": [
        [
            COMMENT | {"id": 2, "path": "f", "line": 1, "diff_hunk": PATCH, "pull_request_review_id": 1},
            COMMENT | {"id": 3, "in_reply_to_id": 2},
        ]
    ],
}
FILES = [{"filename": "f", "status": "renamed", "previous_filename": "e", "additions": 1, "patch": PATCH}]
COMMIT = {"sha": "ab", "commit": {"message": "a\n\nb", "author": {"name": "a", "date": DATE}}, "files": FILES}
RELEASE = {"tag_name": "v1", "body": TEXT, "published_at": DATE, "assets": [{"name": "a", "size": 9}]}
GITHUB = [
    ("issue", {"issue": [ISSUE], "comments": [[COMMENT]]}),
    ("issue", PULL | {"files": [FILES]}),
    ("commit", {"files": [COMMIT | {"parents": [{"sha": "cd"}]}]}),
    ("commits", {"commits": [[COMMIT]]}),
    ("comparison", {"comparison": [{"status": "ahead", "total_commits": 2, "commits": [COMMIT]}]}),
    ("release", {"release": [RELEASE]}),
    ("releases", {"releases": [[RELEASE]]}),
    ("tags", {"tags": [[{"name": "v1", "commit": {"sha": "ab"}}]]}),
    ("folder", {"entries": [[{"name": "a", "size": 9}]], "readme": [{"name": "R.md", "content": "IyBh"}]}),
    ("gist", {"gist": [{"files": {"a.md": {"content": TEXT, "truncated": True}}}], "comments": [[COMMENT]]}),
]

NOTE = {"id": 1, "body": TEXT, "created_at": DATE, "position": {"new_path": "f", "new_line": 1}}
MERGE_REQUEST = {
    "issue": [{"title": "T", "state": "opened", "description": TEXT, "changes_count": "12"}],
    "comments": [[{"notes": [NOTE, NOTE]}]],
    "files": [[{"new_path": "f", "diff": PATCH}]],
}
POST = {"body": MARKUP, "owner": {"display_name": "a"}, "score": 1, "creation_date": 1700000000}
QUESTION = POST | {
    "title": "T",
    "closed_reason": "Duplicate",
    "closed_details": {"original_questions": [{"question_id": 2, "title": "O"}]},
    "migrated_to": {"question_id": 3, "other_site": {"site_url": "https://b.test"}},
    "answers": [POST | {"answer_id": 1, "is_accepted": True, "comments": [POST]}],
}
ITEM = {"id": 1, "author": "a", "created_at": DATE, "text": MARKUP, "points": 1}
POSTS = [
    {"post_number": 1, "cooked": MARKUP, "created_at": DATE, "actions_summary": [{"id": 2, "count": 1}]},
    {"post_number": 2, "cooked": MARKUP, "reply_to_post_number": 1, "accepted_answer": True},
]
TOPIC = {"title": "T", "posts_count": 3, "post_stream": {"posts": POSTS, "stream": [1, 2, 3]}}
OTHER_SITES = [
    ("gitlab issue", MERGE_REQUEST),
    ("stackexchange question", {"question": [{"items": [QUESTION]}]}),
    ("hackernews item", {"item": [ITEM | {"title": "T", "url": FOLDER, "children": [ITEM, ITEM]}]}),
    ("discourse topic", {"posts": [TOPIC]}),
]
TIMELINE = {"edges": [{"node": {"databaseId": 2, "bodyHTML": MARKUP}}], "pageInfo": {"hasNextPage": True}}
EMBEDDED_ISSUE = {"title": "T", "state": "OPEN", "body": TEXT, "frontTimelineItems": TIMELINE}

RECORDED = Path(invariants.__file__).parents[1] / "search/replies"
SEARCHES = [json.loads(file.read_text())["body"] for file in sorted(RECORDED.glob("0[2346]-*.json"))]

SITEMAP = "<urlset><url><loc>https://a.test/docs/v1/a.html?b&amp;c</loc><loc><![CDATA[/docs/latest/a]]></loc>"
SPHINX = '{"docnames":["a","b/index"],"titles":["A","B"],"terms":{"x":[0,1]},"alltitles":{"T":[[0,"t"]]}}'
INDEXES = {
    "sitemap": [SITEMAP.encode(), gzip.compress(SITEMAP.encode()), b"<sitemapindex><loc>/s.xml</loc>"],
    "llms": [b"# A\n- [B](/docs/en/b_(c).md): d\nhttps://a.test/docs/fr/e."],
    "llms-full": [b"# A\nSource: https://a.test/docs/a\n\n## B\nc\n---\nurl: /docs/d\n"],
    "mkdocs": [b'{"docs": [{"location": "docs/a/#b", "title": "A", "text": "<p>c &amp; d"}]}'],
    "sphinx": seeds(
        f"Search.setIndex({SPHINX})", 'Search.setIndex({docnames:["a"],titles:["A"],terms:{x:0}})'
    ),
}


def api_page(data: bytes) -> None:
    with suppress(Error):
        replies.pick(data, ["parts.comments.id", "kind"])
    documents.check(replies.CONTENT_TYPE, data)


def api_seeds(pages: list[tuple[str, dict]], site: str = "") -> list[bytes]:
    cut = {"comments": "the quota is spent"}
    return seeds(
        *({"kind": site + kind, "subject": "1", "parts": parts, "cut": cut} for kind, parts in pages)
    )


def embedded_thread(data: bytes) -> None:
    """The input is the JSON that a page of Discourse or GitHub holds."""
    text = data.decode(errors="replace")
    preloaded = html.escape(json.dumps({"topic_1": text}))
    queries = f'[{{"result": {{"data": {{"repository": {{"issue": {text}}}}}}}}}]'
    for page in (
        f'<meta name=generator content=Discourse><div id=data-preloaded data-preloaded="{preloaded}">',
        (
            '<script type=application/json data-target="react-app.embeddedData">'
            f'{{"payload": {{"preloadedQueries": {queries}}}}}</script>'
        ),
    ):
        documents.html(page.encode())


def search_reply(data: bytes) -> None:
    try:
        reply = searxng._parse(Reply, data)
    except (ValueError, RecursionError):  # The client reports these as a search that failed.
        return
    hits = results.rank(reply.hits(), reply.query or "release")
    assert all(0 <= hit.score <= 1 for hit in hits)
    msgspec.json.encode([hits, reply.answer_sources(), reply.other_queries(), reply.failures()])


def site_index(kind: str, data: bytes) -> None:
    """The URLs that the index gives also meet the rules for folders and editions."""
    with suppress(Error):
        found = site_jobs.ReadIndexFile(kind, f"{FOLDER}index", data, FOLDER, True, len(data) % 2 == 0).run()
        editions = Editions(FOLDER)
        for url in found.pages:
            assert url.startswith(FOLDER)
            if folders.is_page_of(FOLDER, url):
                editions.add(url)
                folders.words(FOLDER, url)
        assert all(folder.startswith(FOLDER) for folder in editions.review())


TARGETS = {
    "github-api": (api_page, api_seeds(GITHUB, "github ")),
    "other-apis": (api_page, api_seeds(OTHER_SITES)),
    "embedded-thread": (embedded_thread, seeds(TOPIC, EMBEDDED_ISSUE)),
    "search-reply": (search_reply, seeds(*SEARCHES)),
    **{f"index-{kind}": (partial(site_index, kind), samples) for kind, samples in INDEXES.items()},
}
