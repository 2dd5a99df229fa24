"""Writes the replies of GitHub's REST API. The structs have the fields that are used, under its names."""

import base64
import hashlib
import re
from collections.abc import Sequence

from msgspec import Struct, field

from webporter.extract import media_types, sections
from webporter.extract.apis.replies import Replies
from webporter.extract.apis.writer import (
    ChangedFile,
    Writer,
    bullets,
    code_name,
    commented_place,
    file_heading,
    paragraphs,
    plain,
)
from webporter.extract.html.threads.fields import find_date
from webporter.extract.threads import Post, Thread, facts_as_markdown

# The API gives no more than these, and does not say that there are more.
_MOST_FOLDER_ENTRIES = 1000
_MOST_COMPARED_FILES = 300
_CONTEXT_LINES = 4  # Of the diff above a review's comment, as on the site.
_RELEASES_PER_PAGE = 10  # On the site.


class _User(Struct):
    login: str = "ghost"  # GitHub's name for a deleted account.


def _login(user: _User | None) -> str:
    return (user or _User()).login


# Issues and pull requests


class _Reactions(Struct):
    up: int = field(default=0, name="+1")
    down: int = field(default=0, name="-1")


class _Comment(Struct):
    id: int = 0
    user: _User | None = None
    body: str | None = None
    created_at: str = ""
    reactions: _Reactions | None = None


class _Label(Struct):
    name: str = ""


class _Milestone(Struct):
    title: str = ""


class _Branch(Struct):
    ref: str = ""
    label: str | None = None


class _Issue(_Comment, kw_only=True):
    """An issue, or a pull request, which alone has the fields from `head` on."""

    title: str
    state: str
    state_reason: str | None = None
    closed_at: str | None = None
    locked: bool = False
    labels: list[_Label | str] = []
    assignees: list[_User] | None = None
    milestone: _Milestone | None = None
    comments: int = 0
    head: _Branch | None = None
    base: _Branch | None = None
    draft: bool = False
    merged_at: str | None = None
    merge_commit_sha: str | None = None
    review_comments: int = 0
    changed_files: int = 0


class _Review(_Comment):
    state: str = ""
    submitted_at: str = ""


class _ReviewComment(_Comment):
    path: str = ""
    line: int | None = None
    original_line: int | None = None
    diff_hunk: str = ""
    in_reply_to_id: int | None = None
    pull_request_review_id: int | None = None


class _File(Struct):
    filename: str
    status: str = "modified"
    previous_filename: str = ""
    additions: int = 0
    deletions: int = 0
    patch: str = ""


def issue(replies: Replies, writer: Writer) -> Thread:
    """Return an issue or a pull request, with its comments and reviews in the order of their dates."""
    opening = replies.first("pull" if "pull" in replies.parts else "issue", _Issue)
    comments, files = replies.items("comments", _Comment), replies.items("files", _File)
    writer.note_if_cut("comments", len(comments), opening.comments)
    dated = [(comment.created_at, _post(comment, "issuecomment-", writer)) for comment in comments]
    dated += _reviews(replies, opening, writer)
    writer.note_if_cut("files", len(files), opening.changed_files)
    if len(files) < opening.changed_files and "files" not in replies.cut:
        writer.note_gap(f"GitHub lists only {len(files):,} of the {opening.changed_files:,} files.")
    writer.opening = _post(opening, "issue-", writer)
    posts = [writer.opening, *(post for _, post in sorted(dated, key=lambda pair: pair[0]))]
    return Thread(opening.title, posts, _facts(opening), _changed_files(files, writer))


def _facts(issue: _Issue) -> str:
    state = "merged" if issue.merged_at else issue.state
    reason = (issue.state_reason or "").replace("_", " ")
    head, base = issue.head, issue.base
    return facts_as_markdown(
        {
            "State": [state, "draft" * issue.draft, reason, "locked" * issue.locked],
            "Closed": [find_date(issue.closed_at or "")],
            "Branches": [f"{head.label or head.ref} into {base.ref}"] if head and base else [],
            "Merge commit": [issue.merge_commit_sha or ""] if issue.merged_at else [],
            "Labels": [label if isinstance(label, str) else label.name for label in issue.labels],
            "Assignees": [user.login for user in issue.assignees or ()],
            "Milestone": [issue.milestone.title] if issue.milestone else [],
        }
    )


def _post(comment: _Comment, anchor_prefix: str, writer: Writer) -> Post:
    reactions = comment.reactions or _Reactions()
    return Post(
        writer.markdown(comment.body),
        author=_login(comment.user),
        date=find_date(comment.created_at),
        score=str(reactions.up - reactions.down or ""),
        anchors=(f"{anchor_prefix}{comment.id}",),
    )


def _reviews(replies: Replies, pull: _Issue, writer: Writer) -> list[tuple[str, Post]]:
    """Return each review with its time. Its comments on the code are under it, each with its replies."""
    reviews, comments = replies.items("reviews", _Review), replies.items("review comments", _ReviewComment)
    writer.note_if_cut("reviews", len(reviews))
    writer.note_if_cut("review comments", len(comments), pull.review_comments)
    by_review: dict[int | None, Post] = {}
    for review in reviews:
        by_review[review.id] = post = _post(review, "pullrequestreview-", writer)
        post.date = find_date(review.submitted_at)
        post.label = f"Review ({review.state.lower().replace('_', ' ')})"
    dated, by_comment = [], dict[int | None, Post]()
    for comment in comments:
        post = _post(comment, "discussion_r", writer)
        post.anchors += (f"r{comment.id}",)
        if not (parent := by_comment.get(comment.in_reply_to_id)):
            post.label, post.text = "Comment", paragraphs(_place(comment, writer), post.text)
            parent = by_review.get(comment.pull_request_review_id)
        if parent:
            parent.replies.append(post)
        else:
            dated.append((comment.created_at, post))
        by_comment[comment.id] = post
    for review in reviews:
        # GitHub makes an empty review for each reply to a comment.
        if (post := by_review[review.id]).text or post.replies or review.state != "COMMENTED":
            dated.append((review.submitted_at, post))
    return dated


def _place(comment: _ReviewComment, writer: Writer) -> str:
    """Say which line a comment is about. That is the last line of its hunk."""
    where = commented_place(comment.path, comment.line or comment.original_line)
    context = "\n".join(comment.diff_hunk.split("\n")[-_CONTEXT_LINES:])
    return paragraphs(where, context and writer.code(context, "diff"))


def _changed_files(files: Sequence[_File], writer: Writer) -> str:
    def status(file: _File) -> str:
        origin = f" from {file.previous_filename}" if file.previous_filename else ""
        return f"{file.status}{origin}, +{file.additions} -{file.deletions}"

    def anchor(file: _File) -> str:
        return f"diff-{hashlib.sha256(file.filename.encode()).hexdigest()}"

    if large := sum(not file.patch and file.additions + file.deletions > 0 for file in files):
        writer.note_gap(f"GitHub gives no diff for {large:,} of the files, because the change is too large.")
    changed = [ChangedFile(file.filename, status(file), file.patch, anchor(file)) for file in files]
    return writer.changed_files(changed)


# Commits


class _Signature(Struct):
    name: str = ""
    date: str = ""


class _GitCommit(Struct):
    message: str
    author: _Signature | None = None


class _Parent(Struct):
    sha: str


class _Commit(Struct):
    sha: str
    commit: _GitCommit
    html_url: str = ""
    parents: list[_Parent] = []
    files: list[_File] = []


class _Comparison(Struct):
    status: str
    ahead_by: int = 0
    behind_by: int = 0
    total_commits: int = 0
    commits: list[_Commit] = []
    files: list[_File] = []


def commit(replies: Replies, writer: Writer) -> Thread:
    pages = replies.each("files", _Commit)  # Each page repeats the commit, with more of its files.
    first, files = pages[0], [file for page in pages for file in page.files]
    writer.note_if_cut("files", len(files))
    subject, _, body = first.commit.message.partition("\n")
    author = first.commit.author or _Signature()
    facts = {
        "Commit": [first.sha],
        "Author": [author.name],
        "Date": [find_date(author.date)],
        "Parents": [parent.sha for parent in first.parents],
    }
    message = body.strip() and writer.code(body.strip("\r\n"), "text")
    return Thread(subject, [], paragraphs(facts_as_markdown(facts), message), _changed_files(files, writer))


def commits(replies: Replies, writer: Writer) -> Thread:
    listed = replies.items("commits", _Commit)
    writer.note_if_cut("commits", len(listed))
    return Thread(f"Commits of {replies.subject}", [], _commit_list(listed, writer))


def comparison(replies: Replies, writer: Writer) -> Thread:
    compared = replies.first("comparison", _Comparison)
    if (shown := len(compared.commits)) < compared.total_commits:
        total = compared.total_commits
        writer.note_gap(f"This has {shown:,} of the {total:,} commits; compare a shorter range.")
    if len(compared.files) >= _MOST_COMPARED_FILES:
        writer.note_gap(f"GitHub lists only the first {_MOST_COMPARED_FILES} files; compare a shorter range.")
    if compared.behind_by and re.search(r"[^.]\.\.[^.]", writer.url):
        writer.note_gap(
            "The API cannot compare with two dots, so these are the changes since the refs parted."
        )
    status = plain(f"Status: {compared.status}, {compared.ahead_by} ahead and {compared.behind_by} behind")
    listed = _commit_list(compared.commits, writer)
    introduction = paragraphs(status, listed and "## Commits", listed)
    return Thread(f"Comparing {replies.subject}", [], introduction, _changed_files(compared.files, writer))


def _commit_list(listed: Sequence[_Commit], writer: Writer) -> str:
    def line(entry: _Commit) -> str:
        author, subject = entry.commit.author or _Signature(), entry.commit.message.partition("\n")[0]
        details = plain(f"{subject} ({author.name}, {find_date(author.date)})")
        return f"{writer.link(entry.sha[:10], entry.html_url)} {details}"

    return bullets(map(line, listed))


# Releases


class _Asset(Struct):
    name: str
    size: int = 0
    browser_download_url: str = ""


class _Release(Struct):
    tag_name: str
    name: str | None = None
    body: str | None = None
    author: _User | None = None
    published_at: str | None = None
    prerelease: bool = False
    assets: list[_Asset] = []

    @property
    def title(self) -> str:
        """Its name, with its tag unless the name has that."""
        title = self.name or self.tag_name
        return title if self.tag_name in title else f"{self.tag_name}: {title}"


class _Tag(Struct):
    name: str
    commit: _Parent


def release(replies: Replies, writer: Writer) -> Thread:
    one = replies.first("release", _Release)
    assets = bullets(
        f"{writer.link(asset.name, asset.browser_download_url)} ({asset.size:,} bytes)"
        for asset in one.assets
    )
    return Thread(one.title, [], _release_notes(one, 1, writer), assets and f"## Assets\n\n{assets}")


def releases(replies: Replies, writer: Writer) -> Thread:
    listed = replies.items("releases", _Release)
    if "releases" in replies.cut:
        older = f"{writer.url.partition('?')[0]}?page={len(listed) // _RELEASES_PER_PAGE + 1}"
        writer.note_gap(f"This has the latest {len(listed)} releases. Older ones are at {older}")
    notes = (paragraphs(f"## {plain(one.title)}", _release_notes(one, 2, writer)) for one in listed)
    return Thread(f"Releases of {replies.subject}", [], paragraphs(*notes) or "There are no releases.")


def _release_notes(one: _Release, level: int, writer: Writer) -> str:
    date = find_date(one.published_at or "") or "not yet"
    facts = {"Published": [f"{date} by {_login(one.author)}", "as a pre-release" * one.prerelease]}
    notes = sections.with_headings_below(level, writer.markdown(one.body))
    return paragraphs(facts_as_markdown(facts), notes)


def tags(replies: Replies, writer: Writer) -> Thread:
    listed = replies.items("tags", _Tag)
    writer.note_if_cut("tags", len(listed))
    lines = bullets(f"{code_name(tag.name)} {plain(tag.commit.sha[:10])}" for tag in listed)
    return Thread(f"Tags of {replies.subject}", [], lines or "There are no tags.")


# Folders and gists


class _Entry(Struct):
    name: str
    type: str = "file"
    size: int = 0
    html_url: str | None = None


class _Readme(Struct):
    name: str
    content: str  # In base64, with line breaks.


class _GistFile(Struct):
    language: str | None = None
    content: str = ""
    truncated: bool = False
    raw_url: str = ""


class _Gist(Struct):
    files: dict[str, _GistFile | None]
    description: str | None = None
    owner: _User | None = None
    updated_at: str = ""
    comments: int = 0
    truncated: bool = False


def folder(replies: Replies, writer: Writer) -> Thread:
    def line(entry: _Entry) -> str:
        if entry.type == "dir":
            return writer.link(f"{entry.name}/", entry.html_url)
        detail = f"{entry.size:,} bytes" if entry.type == "file" else plain(entry.type)
        return f"{writer.link(entry.name, entry.html_url)} ({detail})"

    entries = sorted(replies.items("entries", _Entry), key=lambda entry: entry.type != "dir")
    if len(entries) >= _MOST_FOLDER_ENTRIES:
        writer.note_gap(f"GitHub lists only the first {_MOST_FOLDER_ENTRIES:,} entries of a folder.")
    if reason := replies.cut.get("readme"):
        writer.note_gap(f"This lacks the folder's README, because {reason}.")
    readmes = (
        _file(readme.name, base64.b64decode(readme.content).decode(errors="replace"), "", writer)
        for readme in replies.each("readme", _Readme)
    )
    return Thread(replies.subject, [], bullets(map(line, entries)), paragraphs(*readmes))


def gist(replies: Replies, writer: Writer) -> Thread:
    one, comments = replies.first("gist", _Gist), replies.items("comments", _Comment)
    blocks = [facts_as_markdown({"Author": [_login(one.owner)], "Updated": [find_date(one.updated_at)]})]
    for file_name, file in one.files.items():
        if not file:
            continue
        anchor = "file-" + re.sub(r"\W+", "-", file_name.lower()).strip("-")
        writer.add_anchor(file_name, anchor)
        blocks.append(_file(file_name, file.content, file.language or "", writer))
        if file.truncated:
            writer.note_gap(f"This has only the start of {file_name}. The whole file is at {file.raw_url}")
    if one.truncated:
        writer.note_gap(f"GitHub gives only the first {len(one.files)} files of a gist.")
    writer.note_if_cut("comments", len(comments), one.comments)
    posts = [_post(comment, "gistcomment-", writer) for comment in comments]
    return Thread(one.description or f"Gist: {next(iter(one.files), '')}", posts, paragraphs(*blocks))


def _file(file_name: str, text: str, language: str, writer: Writer) -> str:
    """Return a section with a file. Markdown is shown as such, and any other file as code."""
    if media_types.is_markdown("", file_name):
        return paragraphs(file_heading(2, file_name), sections.with_headings_below(2, writer.markdown(text)))
    return paragraphs(file_heading(2, file_name), writer.code(text, re.sub(r"[^\w+#]", "", language.lower())))
