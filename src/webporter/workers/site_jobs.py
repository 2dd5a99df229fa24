"""The workers' jobs for site search and `history`."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import pairwise

from ada_url import join_url
from msgspec import Struct

from webporter.extract import site_indexes
from webporter.extract.document import Document
from webporter.ranking import hints, passages
from webporter.ranking.passages import MOST_PASSAGES, AnalyzedPassage, Ranked
from webporter.views import link_syntax, standalone
from webporter.workers.messages import Job

MOST_URLS = 20_000  # Of one site.
_MOST_HINT_CHARACTERS = 8 << 20  # From one page or file.
_CONTEXT = 200  # Characters before and after a link, which may say more than its text does.
_CONTENTS_LABEL = re.compile(
    r"(?:table of )?contents|(?:(?:general|full|complete|keyword|subject|api) )?index|site ?map",
    re.IGNORECASE,
)
_LINK = re.compile(r"^([^#\t\n]++)[^\t\n]*+\t(.*)", re.MULTILINE)  # Without its fragment.
# A link to a route of an app, without the parameters by which docsify names a section.
_ROUTE_LINK = re.compile(r"^([^#\t\n]*+#!?/[^?\t\n]++)[^\t\n]*+\t(.*)", re.MULTILINE)
_SPHINX_INDEX = re.compile(r"^((?:\.\./)*)genindex(?:\.html|/)\t", re.MULTILINE)

Hints = dict[str, list[str]]  # By URL.


class AnalyzedPage(Struct):
    passages: list[AnalyzedPassage]
    links: Hints
    contents_pages: list[str]  # Those of the links whose texts say that they list the site's pages.
    sphinx_root: str  # The folder of the index that Sphinx links to from every page, if there is one.


class AnalyzePage(Job[AnalyzedPage], frozen=True):
    """Cuts a page into passages, and finds its links to the pages under a folder."""

    document: Document
    url: str
    folder: str
    with_hints: bool
    is_rendered: bool = False
    result_type = AnalyzedPage

    def run(self) -> AnalyzedPage:
        document = self.document
        links = document.links if document.links.lines else link_syntax.links_in(document.content, self.url)
        mentions = _LINK.findall(links.lines)
        contents = (
            [each for each in mentions if _CONTENTS_LABEL.fullmatch(each[1])] if self.with_hints else []
        )
        if not self.with_hints:  # One for each page is enough to name it.
            mentions = list(dict(mentions).items())
        index = _SPHINX_INDEX.search(links.lines) if "genindex" in links.lines else None
        pages = _hints(mentions, links.base, self.folder)
        for reference, text in _ROUTE_LINK.findall(links.lines) if self.is_rendered else ():
            with suppress(ValueError):
                if (url := join_url(links.base, reference)).startswith(self.folder):
                    pages.setdefault(url, [hints.of(text)])
        return AnalyzedPage(
            standalone.analyze(document),
            pages,
            list(_hints(contents, links.base, self.folder)),
            join_url(links.base, index[1] or ".") if index else "",
        )


class DescribeLinks(Job[Hints], frozen=True):
    """Finds what a list of contents says around each link. The document must have its links' URLs."""

    document: Document
    url: str
    folder: str
    result_type = Hints

    def run(self) -> Hints:
        return _hints(self._mentions(), self.url, self.folder)

    def _mentions(self) -> Iterator[tuple[str, str]]:
        lines = [line for line in self.document.content.split("\n") if line.strip()]
        for line, following in pairwise([*lines, ""]):
            if "](" in line and len(text := link_syntax.without_targets(line)) < 2 * _CONTEXT:
                description = "" if "](" in following or following.startswith("#") else following[:_CONTEXT]
                for link in link_syntax.links_in(line, self.url).lines.split("\n"):
                    yield link.partition("\t")[0], f"{text} {description}"


class IndexFile(Struct):
    pages: Hints = {}
    sitemaps: list[str] = []


class ReadIndexFile(Job[IndexFile], frozen=True):
    """Finds what a published index says about the pages under a folder."""

    kind: site_indexes.Kind
    url: str
    body: bytes
    folder: str
    with_hints: bool
    has_html_endings: bool  # The site's pages are at `name.html`, and not at `name/`.
    result_type = IndexFile

    def run(self) -> IndexFile:
        text = site_indexes.decode(self.body)
        mentions = site_indexes.mentions(self.kind, text)
        if self.kind == "sitemap" and site_indexes.is_list_of_sitemaps(text):
            return IndexFile(sitemaps=list(_hints(mentions, self.url, join_url(self.url, "/"))))
        if self.kind == "sphinx":
            mentions = ((self._sphinx_reference(name), about) for name, about in mentions)
        if not self.with_hints:
            mentions = ((reference, "") for reference, _ in mentions)
        return IndexFile(_hints(mentions, self.url, self.folder))

    def _sphinx_reference(self, name: str) -> str:
        return f"./{name}.html" if self.has_html_endings else f"./{name}".removesuffix("/index") + "/"


class RankPages(Job[list[Ranked]], frozen=True):
    """Ranks the passages of a few pages, given by URL. A page's id is its position."""

    documents: dict[str, Document]
    query: str
    result_type = list[Ranked]

    def run(self) -> list[Ranked]:
        question, postings = passages.Question(self.query), passages.Postings()
        texts: dict[int, tuple[str, passages.Passage]] = {}
        for page_id, (url, document) in enumerate(self.documents.items()):
            analyzed = standalone.analyze(document)
            postings.add_page(page_id, analyzed, question.terms)
            texts |= {key: (url, each.passage) for key, each in enumerate(analyzed, page_id * MOST_PASSAGES)}
        return passages.rescore(question, passages.shortlist(question, postings), texts)


def _hints(mentions: Iterable[tuple[str, str]], base: str, folder: str) -> Hints:
    """Return the hints for each URL under the folder. A mention is a reference and a text."""
    found: dict[str, dict[str, None]] = {}
    urls: dict[str, str] = {}
    room = _MOST_HINT_CHARACTERS
    for mention, text in mentions:
        if (reference := mention.partition("#")[0]) not in urls:
            urls[reference] = ""
            with suppress(ValueError):
                urls[reference] = join_url(base, reference)
        if (url := urls[reference]).startswith(folder) and (url in found or len(found) < MOST_URLS):
            hint = hints.of(text) if room > 0 else ""
            room -= len(hint)
            found.setdefault(url, {})[hint] = None
    return {url: list(filter(None, each)) for url, each in found.items()}
