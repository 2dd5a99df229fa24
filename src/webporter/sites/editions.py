"""Finds the versions and translations within a site's folder, so that only one of them is read.

A name such as `v1/` or `it/` proves nothing by itself. A folder is an edition only if it also repeats the
pages of a folder beside it, or of the folder that holds it.
"""

import re

from webporter.sites import folders

_MOST_URLS = 40_000
_MOST_PARENTS, _MOST_NAMES = 20, 100
_MOST_PATHS = 20  # A folder is judged by the first pages that are known in it.
_FEWEST_REPEATS = 2
_ALIASES = ("stable", "current", "latest")
_PREFERRED = (*_ALIASES, "en", "en-us", "en_us")
_LANGUAGES = (
    "ar|az|bg|bn|ca|cn|cs|da|de|el|en|es|fa|fi|fr|he|hi|hu|id|it|ja|jp|ko|nb|nl|pl|pt|ro|ru|sk|sv|th|tr|uk|ur"
    "|vi|zh"
)
_NAME = re.compile(
    rf"(?<=/)(?:(?P<language>(?:{_LANGUAGES})(?:[-_][a-z]{{2,4}})?)"
    r"|(?P<version>v?\d{1,4}(?:\.[\dx][\w-]*)*|stable|current|latest|next|dev|devel|nightly|main|master))/",
    re.IGNORECASE,
)
_RELEASE_NOTES = re.compile(r"/(?:releases|release-?notes|changelogs?|whatsnew)/$", re.IGNORECASE)


class Editions:
    """Learns the URLs under a folder. `left_out` has the folders of the editions that are not to be read."""

    def __init__(self, folder: str) -> None:
        self.left_out: tuple[str, ...] = ()
        self._folder = folder
        self._known: set[str] = set()
        self._paths: dict[str, dict[str, set[str]]] = {}  # Of the pages, by parent folder and then by name.
        self._targets: set[str] = set()  # The folders that an alias redirects to.
        self._has_new_urls = False  # Since the last review.

    def add(self, url: str) -> None:
        page = folders.identity(url)
        if page in self._known or len(self._known) >= _MOST_URLS or url.startswith(self.left_out):
            return
        self._known.add(page)
        self._has_new_urls = True
        for found in _NAME.finditer(page, len(self._folder)):
            parent, name, path = page[: found.start()], found[0][:-1], page[found.end() :]
            has_room = parent in self._paths or len(self._paths) < _MOST_PARENTS
            if not has_room or _RELEASE_NOTES.search(parent):
                continue
            names = self._paths.setdefault(parent, {})
            if name in names or len(names) < _MOST_NAMES:
                paths = names.setdefault(name, set())
                if path and len(paths) < _MOST_PATHS:
                    paths.add(path)

    def follow(self, url: str, final_url: str) -> str | None:
        """If an alias such as `latest/` redirects to a version, prefer that one, and return its folder."""
        for alias in _NAME.finditer(url, len(self._folder)):
            target = _NAME.match(final_url, alias.start())
            is_beside = final_url.startswith(url[: alias.start()])
            if target and is_beside and alias[0][:-1] in _ALIASES and target[0] != alias[0]:
                self._targets.add(kept := final_url[: target.end()])
                self.left_out = tuple({*self.left_out, url[: alias.end()]} - {kept})
                return kept
        return None

    def review(self) -> tuple[str, ...]:
        """Decide from the URLs that have been added, and return the folders that are newly left out."""
        parents = self._paths if self._has_new_urls else ()
        others = tuple(f"{parent}{name}/" for parent in parents for name in self._other_editions(parent))
        self._has_new_urls = False
        self.left_out += others
        return others

    def _other_editions(self, parent: str) -> list[str]:
        paths = self._paths[parent]
        # Plain numbers are more often chapters than versions, unless there is also a `current` or the like.
        has_alias = any(name in paths for name in _ALIASES)
        names = [name for name in paths if has_alias or not name.isdigit()]
        names = [name for name in names if not f"{parent}{name}/".startswith(self.left_out)]
        names.sort(key=lambda name: (f"{parent}{name}/" not in self._targets, _preference(name)))

        def repeats(name: str, folder: str) -> bool:
            repeated = sum(folder + path in self._known for path in paths[name])
            return repeated >= max(_FEWEST_REPEATS, len(paths[name]) / 2)

        if kinds := {_kind(name) for name in names if repeats(name, parent)}:
            return [name for name in names if _kind(name) in kinds]
        best = [name for name in names if paths[name]][:3]  # Comparing every pair would be slow.
        pairs = [(a, b) for a in names for b in best if a != b and repeats(a, f"{parent}{b}/")]
        kinds = {_kind(name) for pair in pairs for name in pair}
        editions = [name for name in names if _kind(name) in kinds]
        # The first may be only a dead link, so the first that has pages stays too.
        with_pages = next((name for name in editions if paths[name]), None)
        return [name for name in editions[1:] if name != with_pages]


def _kind(name: str) -> str | None:
    found = _NAME.search(f"/{name}/")
    return found and found.lastgroup


def _preference(name: str) -> tuple[int, list[int]]:
    """Sort the usual names for the main edition first, then releases from the newest, then the rest."""
    if name.lower() in _PREFERRED:
        return _PREFERRED.index(name.lower()), []
    if re.fullmatch(r"v?[\d.x]+", name):
        return len(_PREFERRED), [*(-int(number) for number in re.findall(r"\d+", name)), 1]
    return len(_PREFERRED) + 1, []
