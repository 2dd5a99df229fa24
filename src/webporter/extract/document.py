"""The input and the output of extraction."""

from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Literal, Self

from ada_url import join_url
from msgspec import Struct

from webporter import params

FOLLOWABLE_SCHEMES = ("http:", "https:", "mailto:", "ftp:")

Mode = Literal["balanced", "precision", "recall", "full", "raw"]


class Resource(Struct, frozen=True):
    """A downloaded body, with the URL that it came from."""

    url: str
    content_type: str
    body: bytes


class Options(Struct, frozen=True):
    """The parameters of a read that change its document."""

    links: bool = False
    tables: bool = True
    mode: Mode = "balanced"
    ocr: bool = False
    ocr_from: int = 1
    audio_from: float = 0
    # Whether the document must list all the page's links. One that does also serves the other reads, so this
    # is not part of the key.
    all_links: bool = False

    @classmethod
    def of(cls, request: params.Reading) -> Self:
        if request.mode == "raw":
            return cls(mode="raw")  # Nothing is converted, so the other options would change nothing.
        # The links of a section, or of a page that is not HTML, are taken from its text.
        links = request.links or request.list_links
        scans_and_speech = request.ocr, request.ocr_from, request.audio_from
        return cls(links, request.tables, request.mode, *scans_and_speech, all_links=request.list_links)

    @property
    @lru_cache(32)  # noqa: B019 (options are small, and nearly all reads have the same few)
    def key(self) -> str:
        """The name under which the document for these options is stored."""
        if self.mode == "raw":  # The other options have no effect on it.
            return self.mode
        ocr = f" ocr={self.ocr:d} from={self.ocr_from}" if self.ocr or self.ocr_from > 1 else ""
        audio = f" audio={self.audio_from:.2f}" if self.audio_from else ""
        return f"links={self.links:d} tables={self.tables:d} {self.mode}{ocr}{audio}"


class Section(Struct, frozen=True, array_like=True):
    """A heading with all that is under it, or a term with its definition: `content[start:end]`."""

    title: str
    level: int
    start: int
    end: int
    anchors: tuple[str, ...] = ()

    @property
    def is_heading(self) -> bool:
        return self.level != TERM_LEVEL


TERM_LEVEL = 0


class LinkList(Struct, frozen=True, array_like=True):
    """A page's links. Few reads use them, so they stay packed until they are iterated.

    `lines` has a line for each link: its reference as the page wrote it, a tab, and its text. A partial list
    has only the links that are whole lines of the content. `history` needs those to skip lists of contents.
    """

    base: str = ""
    lines: str = ""
    is_partial: bool = False

    def __iter__(self) -> Iterator[tuple[str, str]]:
        """Yield the absolute URL and the text of each link that a reader could follow."""
        for line in filter(None, self.lines.split("\n")):
            reference, _, text = line.partition("\t")
            with suppress(ValueError):
                if (url := join_url(self.base, reference)).startswith(FOLLOWABLE_SCHEMES):
                    yield url, text


class Document(Struct, frozen=True, omit_defaults=True, tag=True):
    """A page as Markdown. `engine` names its format, and each warning is a kind and a message."""

    engine: str
    title: str
    content: str
    sections: tuple[Section, ...] = ()  # In the order of their starts.
    author: str | None = None
    published: str | None = None
    language: str | None = None
    pages: int | None = None
    warnings: tuple[tuple[str, str], ...] = ()
    links: LinkList = LinkList()
    scanned_pages: tuple[int, ...] = ()  # The numbers of the pages that still wait for OCR.
    # Of text that was not converted and is not Markdown. JSON and YAML have keys in place of sections.
    syntax: Literal["", "plain", "json", "yaml"] = ""

    def serves(self, options: Options) -> bool:
        """Return whether this document, stored under the options' key, has all that they ask for."""
        return not (options.all_links and self.links.is_partial)


class Pointer(Struct, frozen=True, tag=True):
    """A page's reference to a better version of itself: where it has moved to, its Markdown, or its API."""

    kind: Literal["refresh", "alternate", "openapi"]
    reference: str
