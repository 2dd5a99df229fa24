"""Writes the pieces that the pages of several sites have: posts' texts, changed files, and notes of gaps."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from webporter.extract import markdown, sections, threads
from webporter.extract.document import Document, Options
from webporter.extract.html.links import LinkResolver
from webporter.extract.html.render import write_blocks
from webporter.extract.html.threads.text import PostWriter
from webporter.extract.html.walk import WalkOptions
from webporter.extract.threads import Thread
from webporter.results import WarningKind
from webporter.text import one_line, visible

# Whichever starts first contains any other. A comment or a code block that starts a line need not be closed.
_CODE_OR_COMMENT = re.compile(
    r"(?P<code>^[ \t>]{0,40}(?P<fence>`{3,}+(?!.*`)|~{3,}+)(?s:.*?)(?:^[ \t>]{0,40}(?P=fence)|\Z)"
    r"|``.{1,500}?``|`[^`\n]{1,500}`)"
    r"|^ {0,3}<!--(?s:.*?)(?:-->\n?|\Z)|<!--(?s:(?!<!--).)*?-->",
    re.MULTILINE,
)


class ChangedFile(NamedTuple):
    """A file of a commit or of a pull request."""

    path: str
    status: str  # Such as "added" or "renamed from a.py".
    diff: str
    anchor: str


class Writer:
    """Writes one document, and collects its warnings. `cut` says why each unfinished part is unfinished."""

    def __init__(self, url: str, options: Options, cut: Mapping[str, str]) -> None:
        self.url = url
        # It converts the posts that come as HTML.
        self.posts = PostWriter(partial(write_blocks, url=url, options=options), WalkOptions())
        self.opening: threads.Post | None = None  # Its author and date are the document's.
        self._options = options
        self._cut = cut
        self._gaps: list[str] = []
        self._anchors: dict[str, str] = {}
        self._has_altered_code = False

    def document(self, thread: Thread) -> Document:
        conclusion = paragraphs(thread.conclusion, *map(plain, self._gaps))
        content, found = threads.render(replace(thread, conclusion=conclusion))
        found = tuple(
            replace(one, anchors=(anchor, *one.anchors)) if (anchor := self._anchors.get(one.title)) else one
            for one in found
        )
        warnings = [(WarningKind.LEFT_OUT, " ".join(self._gaps))] if self._gaps else []
        if self._has_altered_code:
            message = "invisible characters were removed from the code; download it for its exact bytes"
            warnings.append((WarningKind.TEXT_ALTERED, message))
        first = self.opening or threads.Post("")
        return Document(
            "api",
            one_line(thread.title),
            content,
            found,
            author=one_line(first.author) or None,
            published=first.date or None,
            warnings=tuple(warnings),
        )

    def add_anchor(self, title: str, anchor: str) -> None:
        """Let a fragment that the site uses lead to the section with this title."""
        self._anchors[title] = anchor

    def note_gap(self, sentence: str) -> None:
        """Say at the end of the document, and in a warning, that something is missing from it."""
        self._gaps.append(one_line(sentence))

    def note_if_cut(self, part: str, shown: int, total: int | None = None) -> None:
        """Note a gap if the part was cut short. Its name is the plural noun for its items."""
        if reason := self._cut.get(part):
            amount = f"{shown:,} of the {total:,}" if total and total > shown else f"only {shown:,} of the"
            self.note_gap(f"This has {amount} {part}, because {reason}.")

    def markdown(self, text: str | None) -> str:
        """Return an author's Markdown as it was written, without the comments that no visitor sees."""
        text = visible(text or "").replace("\r\n", "\n")
        return sections.with_closed_fence(_CODE_OR_COMMENT.sub(r"\g<code>", text).strip("\n"))

    def code(self, text: str, language: str = "") -> str:
        shown = visible(text)
        self._has_altered_code |= shown != text
        return markdown.fence(shown.removesuffix("\n"), language)

    def link(self, text: str, url: str | None) -> str:
        """Return a link, or only its text if the caller wants no URLs."""
        target = LinkResolver(self.url).followable(url) if self._options.links else None
        return markdown.link(plain(text), target) if target else plain(text)

    def changed_files(self, files: Sequence[ChangedFile]) -> str:
        """Return a section with a subsection for each file."""
        blocks = ["## Changed files"] if files else []
        for file in files:
            diff = self.code(file.diff, "diff") if file.diff else "The site gives no diff for this file."
            self.add_anchor(file.path, file.anchor)
            blocks += file_heading(3, file.path), plain(file.status), diff
        return paragraphs(*blocks)


def plain(text: str) -> str:
    """Return plain text as one line of Markdown."""
    return markdown.paragraph(markdown.prose(one_line(text), escape_backticks=True))


def code_name(text: str) -> str:
    """Return the name of a file or a branch as code, which keeps it exact."""
    return markdown.code_span(one_line(text) or " ")


def file_heading(level: int, path: str) -> str:
    return markdown.heading(level, code_name(path))


def commented_place(path: str, line: int | None) -> str:
    """Return the words that introduce a comment on code, such as "On `a.py`, line 3:"."""
    return f"On {code_name(path)}" + (f", line {line}:" if line else ":")


def paragraphs(*blocks: str) -> str:
    return "\n\n".join(filter(None, blocks))


def bullets(items: Iterable[str]) -> str:
    return "\n".join(f"- {item}" for item in items)
