"""Makes a page's references absolute."""

from contextlib import suppress
from dataclasses import dataclass

from ada_url import join_url
from selectolax.lexbor import LexborHTMLParser

_FOLLOWABLE = ("http:", "https:", "mailto:", "ftp:")


@dataclass(frozen=True, slots=True)
class Links:
    base: str

    @classmethod
    def of(cls, tree: LexborHTMLParser, url: str) -> "Links":
        page = cls(url)
        declared = tree.css_first("base[href]")
        return cls((declared and page.absolute(declared.attributes["href"])) or url)

    def absolute(self, reference: str | None) -> str | None:
        """None for scripts, inline data and whatever else a reader could not follow."""
        with suppress(ValueError):
            if reference and (url := join_url(self.base, reference)).startswith(_FOLLOWABLE):
                return url
        return None
