"""Decides which folder a URL stands for, and which URLs are pages of it."""

import re
from collections.abc import Iterable
from urllib.parse import unquote

from webporter.search.replies import without_trackers
from webporter.store.index import has_secret

_LONGEST_URL = 1000
_MOST_SEGMENTS = 20  # A relative link on an error page can make ever deeper URLs.
_PAGE_ENDING = re.compile(r"\.(?:[sx]?html?|mdx?|txt|rst|php|aspx?|jsp|pdf|xml|json|gz)$", re.IGNORECASE)
_NOT_A_PAGE = re.compile(
    r"\.(?:png|jpe?g|gif|svg|webp|avif|ico|css|m?js|woff2?|ttf|eot|mp[34]|webm|mov|wav|zip|tar|t?gz|bz2|xz|zst"
    r"|7z|rar|whl|jar|exe|dmg|msi|deb|rpm|iso|bin|wasm|epub|inv|rss|atom|asc|sig)$"
    r"|/(?:llms[\w-]*\.txt|sitemap[\w-]*\.xml|search_index\.json|robots\.txt)$"
    r"|/_(?:sources|modules|static|downloads)/",  # Sphinx's copies of the source.
    re.IGNORECASE,
)
_SPELLING = re.compile(r"(?:(?<=/)index)?(?:\.html?)?(?:\.md)?$")
_HIGHLIGHT = re.compile(r"\?highlight=[^&#]*$")
_CONTENTS_NAME = re.compile(
    r"/(?:contents|toc|genindex[\w%-]*|bookindex|index-all|\w+-modindex|sitemap)(?:\.html?|/)?$"
)
_VERSIONS_AND_LANGUAGES = re.compile(r"(?:(?:v?\d[\w.]*|latest|stable|current|[a-z]{2}(?:[-_]\w{2,4})?)/)*")


def candidates(url: str) -> list[str]:
    """Return the folders that a URL may stand for. `/docs/intro` may be a folder, or a page in `/docs/`."""
    path = url.partition("?")[0]
    parent = path[: path.rindex("/") + 1]
    return [parent] if path == parent or _PAGE_ENDING.search(path) else [f"{path}/", parent]


def of_start_page(url: str, final_url: str, links: Iterable[str]) -> str:
    """Return the folder of a site, given where its start page led and what that links to."""
    folder, *others = candidates(url)
    if final_url.startswith(folder):
        # A redirect to a version or a language chooses it. One to the first chapter narrows nothing.
        chosen = _VERSIONS_AND_LANGUAGES.match(final_url, len(folder))
        return folder + (chosen[0] if chosen else "")
    if final_url != url:
        return of_start_page(final_url, final_url, links)
    return others[0] if others and not any(link.startswith(folder) for link in links) else folder


def is_page_of(folder: str, url: str) -> bool:
    """Return whether a crawl should read a URL. Index files, assets and URLs with a secret are left out."""
    return (
        f"{url}/".startswith(folder)
        and len(url) <= _LONGEST_URL
        and url.count("/") <= _MOST_SEGMENTS
        and not _NOT_A_PAGE.search(url.partition("?")[0], len(folder) - 1)
        and not has_secret(url)
    )


def identity(url: str) -> str:
    """Return what the spellings of one page share, such as `a/`, `a/index.html` and `a/index.md`."""
    return _SPELLING.sub("", without_markers(url), count=1)


def without_markers(url: str) -> str:
    """Return a URL without the parameters that only track a visitor or highlight words."""
    return _HIGHLIGHT.sub("", without_trackers(url)) if "?" in url else url


def is_contents_page(url: str) -> bool:
    """Return whether a page's name says that it only lists other pages."""
    return bool(_CONTENTS_NAME.search(url))


def words(folder: str, url: str) -> str:
    """Return the part of a URL that may say what its page is about."""
    return unquote(identity(url).removeprefix(folder))
