"""Writes a question from the Stack Exchange API. Its titles and names come with HTML's entities."""

from datetime import date, timedelta
from html import unescape
from urllib.parse import urljoin

from msgspec import Struct

from webporter.extract.apis.replies import Replies
from webporter.extract.apis.writer import Writer, paragraphs, plain
from webporter.extract.threads import Post, Thread, facts_as_markdown


class _Owner(Struct):
    display_name: str = ""


class _Post(Struct):
    body: str
    owner: _Owner | None = None
    score: int = 0
    creation_date: int = 0


class _Comment(_Post):
    comment_id: int = 0


class _Answer(_Post):
    answer_id: int = 0
    is_accepted: bool = False
    comments: list[_Comment] = []


class _Original(Struct):
    question_id: int
    title: str = ""


class _ClosedDetails(Struct):
    original_questions: list[_Original] = []


class _Site(Struct):
    site_url: str = ""


class _Migration(Struct):
    question_id: int = 0
    other_site: _Site | None = None


class _Question(_Post):
    question_id: int = 0
    title: str = ""
    tags: list[str] = []
    closed_reason: str = ""
    closed_details: _ClosedDetails | None = None
    migrated_to: _Migration | None = None
    comments: list[_Comment] = []
    answer_count: int = 0
    answers: list[_Answer] = []


class _Reply(Struct):
    items: list[_Question]


def question(replies: Replies, writer: Writer) -> Thread:
    """Return the question, and its answers by score. An answer that the URL names comes before them all."""
    asked = replies.first("question", _Reply).items[0]
    writer.opening = _post(asked, "Question", ("question", str(asked.question_id)), asked.comments, writer)
    posts = [writer.opening]
    for answer in sorted(asked.answers, key=lambda answer: -answer.score):
        number = str(answer.answer_id)
        post = _post(answer, "Answer", (f"answer-{number}", number), answer.comments, writer)
        post.is_accepted = answer.is_accepted
        posts.insert(0 if number == replies.subject else len(posts), post)
    if len(asked.answers) < asked.answer_count:
        writer.note_gap(f"The API gave {len(asked.answers)} of the {asked.answer_count} answers.")
    if replies.subject and posts[0] is writer.opening:
        writer.note_gap("The answer that the URL names is missing; it may have been deleted.")
    if (moved := asked.migrated_to) and moved.other_site:
        writer.note_gap(f"The question has moved to {moved.other_site.site_url}/q/{moved.question_id}")
    facts = facts_as_markdown({"Tags": asked.tags, "Closed": [unescape(asked.closed_reason)]})
    duplicates = (
        plain(f"Duplicate of {urljoin(writer.url, f'/q/{one.question_id}')} ({unescape(one.title)})")
        for one in (asked.closed_details or _ClosedDetails()).original_questions
    )
    return Thread(unescape(asked.title), posts, paragraphs(facts, *duplicates))


def _post(
    post: _Post, label: str, anchors: tuple[str, ...], comments: list[_Comment], writer: Writer
) -> Post:
    """Return a post with its comments. The last of its anchors is its number."""

    def reply(comment: _Comment) -> Post:
        number = comment.comment_id
        return _post(comment, "Comment", (f"comment-{number}", f"comment{number}_{anchors[-1]}"), [], writer)

    return Post(
        writer.posts.convert_markup(post.body),
        author=unescape((post.owner or _Owner()).display_name),
        date=(date(1970, 1, 1) + timedelta(seconds=post.creation_date)).isoformat(),
        score=str(post.score) if post.score or label != "Comment" else "",
        label=label,
        anchors=anchors,
        replies=[reply(comment) for comment in sorted(comments, key=lambda comment: comment.creation_date)],
    )
