"""Knows which engines an instance has, and chooses those that a search asks. No I/O."""

from collections.abc import Iterable, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from webporter import params
from webporter.errors import InvalidParams
from webporter.validation import suggest

MOST_QUERIES = 3  # For one search: to the default engines, to the reserves, and to the instance's others.
# The queries that check the engines: a title, an API and a question, because some engines do well on short
# queries and badly on longer ones.
PROBES = (
    "Binary search",
    "python asyncio TaskGroup cancellation",
    "why does git rebase cause merge conflicts",
)

_REFERENCE_WORKS = {"wikipedia", "wikidata"}
# SearXNG asks these only if the query fits their own pattern, such as `10 usd in eur`.
_CONVERTERS = {
    "currency", "deepl", "dictzone", "libretranslate", "lingva", "mozhi", "mymemory translated", "tineye",
}  # fmt: skip
_FEWEST_RESERVES = 2  # At least this many reserves are asked if no default web engine is usable.
_ENOUGH_ENGINES = 3  # Reserves fill up to this many if some default engines lack an option.
_MOST_IN_RETRY = 8


def is_converter(name: str) -> bool:
    return name in _CONVERTERS


def web_engines(names: Iterable[str]) -> list[str]:
    """Return the engines that answer any query. The others know only titles, or patterns of their own."""
    return [name for name in names if name not in _REFERENCE_WORKS and name not in _CONVERTERS]


class Engine(Struct, frozen=True):
    name: str
    enabled: bool = True
    categories: tuple[str, ...] = ()
    paging: bool = True
    time_range_support: bool = True
    safesearch: bool = True


class Catalogue(Struct, frozen=True):
    """An instance's engines, from its /config. All methods return names in the instance's spelling.

    SearXNG silently ignores a name that it does not know, so the `check_` methods raise InvalidParams.
    """

    engines: tuple[Engine, ...]

    def present(self, names: Iterable[str]) -> list[str]:
        return _respelled(names, [engine.name for engine in self.engines])

    def check_engines(self, names: Sequence[str]) -> list[str]:
        return _checked("engine", names, [engine.name for engine in self.engines])

    def check_categories(self, names: Sequence[str]) -> list[str]:
        return _checked("category", names, sorted({name for e in self.engines for name in e.categories}))

    def members(self, categories: Sequence[str]) -> list[str]:
        """Return the enabled engines of these categories."""
        return [e.name for e in self.engines if e.enabled and not set(categories).isdisjoint(e.categories)]

    def supporting(self, page: int, time_range: str | None, safe_search: int | None = None) -> list[str]:
        """Return the engines that support these options.

        SearXNG silently skips an engine that lacks one of the first two, but asks one that lacks safe search.
        """
        return [
            engine.name
            for engine in self.engines
            if (engine.paging or page == 1)
            and (engine.time_range_support or not time_range)
            and (engine.safesearch or not safe_search)
        ]

    def whole_web(self) -> list[str]:
        """Return the engines that search the whole web, the enabled ones first.

        Most disabled engines of `general` search one site. SearXNG puts the others in `web` too.
        """
        general = [engine for engine in self.engines if "general" in engine.categories]
        if any("web" in engine.categories for engine in general):
            general = [engine for engine in general if engine.enabled or "web" in engine.categories]
        return web_engines(engine.name for engine in sorted(general, key=lambda engine: not engine.enabled))


def _respelled(typed: Iterable[str], known: Sequence[str]) -> list[str]:
    """Return the known names that match the typed ones in any letter case, each once."""
    spellings = {name.lower(): name for name in known}
    return [spellings[name] for name in dict.fromkeys(map(str.lower, typed)) if name in spellings]


def _checked(what: str, typed: Sequence[str], known: Sequence[str]) -> list[str]:
    for name in typed:
        if not _respelled([name], known):
            raise InvalidParams(f"there is no {what} {name!r} to ask; {suggest(name, known)}")
    return _respelled(typed, known)


class Selection(Struct, frozen=True):
    """The engines that one search asks."""

    engines: Sequence[str]
    categories: Sequence[str] = ()  # Set if asking these categories asks exactly those engines.
    missing: Mapping[str, str] = {}  # Left out and not replaced, with reasons.
    replaced: Mapping[str, str] = {}  # Left out and replaced, with reasons.
    unlisted: Sequence[str] = ()  # Those of `engines` that are asked only because the reserves ran out.
    lacks_safe_search: bool = False  # Safe search was requested, and no engine to choose from has it.

    @property
    def is_outage(self) -> bool:
        """Whether every engine that could have answered was left out."""
        if web_engines(self.missing):  # Only another web engine makes up for a missing one.
            return not web_engines(self.engines)
        return bool(self.missing) and not self.engines

    def form(self) -> dict[str, str]:
        """Return the form field that asks for these engines. Given both, SearXNG would take their union."""
        if self.categories:
            return {"categories": ",".join(self.categories)}
        return {"engines": ",".join(self.engines)}


class EngineSelector(Struct, frozen=True):
    """Chooses engines by the `engines` and `reserve_engines` settings."""

    defaults: Sequence[str]
    reserves: Sequence[str] = ()

    def select(
        self,
        catalogue: Catalogue,
        request: params.Search,
        excluded: Mapping[str, str],
        *,
        is_retry: bool = False,
    ) -> Selection:
        """Return the engines to ask. `excluded` has a reason for each engine that must not be asked.

        Reserves replace excluded engines, unless the caller chose engines or categories. When the reserves
        run out, the instance's other web engines do. A retry asks many at once, since it may be the last.
        """
        if request.safe_search and not self._select(catalogue, request, {}, is_retry).engines:
            selection = self._select(catalogue, replace(request, safe_search=None), excluded, is_retry)
            return replace(selection, lacks_safe_search=True)
        return self._select(catalogue, request, excluded, is_retry)

    def _select(
        self, catalogue: Catalogue, request: params.Search, excluded: Mapping[str, str], is_retry: bool
    ) -> Selection:
        wanted = self._wanted(catalogue, request)
        capable = catalogue.supporting(request.page, request.time_range, request.safe_search)
        available = set(capable).difference(excluded)
        usable = [name for name in wanted.engines if name in available]
        missing = {name: excluded[name] for name in wanted.engines if name in capable and name in excluded}
        if request.engines or request.categories:
            return Selection(usable, () if missing or request.safe_search else wanted.categories, missing)

        reserves = [name for name in self.reserves_in(catalogue) if name in available]
        unlisted = [name for name in self._unlisted_in(catalogue) if name in available]
        to_replace, working = web_engines(missing), len(web_engines(usable))
        if is_retry and not working:
            added = (reserves or unlisted)[:_MOST_IN_RETRY]
        else:
            enough = min(len(web_engines(wanted.engines)), _ENOUGH_ENGINES)
            shortfall = enough - working if working else max(enough, _FEWEST_RESERVES)
            spare = reserves if working else reserves or unlisted
            added = (reserves + unlisted)[: max(len(to_replace), min(shortfall, len(spare)))]
        replaced = {name: missing.pop(name) for name in to_replace[: len(added)]}
        categories = () if missing or added or request.safe_search else wanted.categories
        return Selection(usable + added, categories, missing, replaced, [n for n in added if n in unlisted])

    def defaults_in(self, catalogue: Catalogue) -> Selection:
        """Return the instance's default engines, or its general category if none of them is a web engine."""
        present = catalogue.present(self.defaults)
        if web_engines(present):
            return Selection(present)
        return Selection(catalogue.members(["general"]), ["general"])

    def reserves_in(self, catalogue: Catalogue) -> list[str]:
        """Return the reserves that the instance has, except those that are asked by default."""
        defaults = self.defaults_in(catalogue).engines
        return [name for name in catalogue.present(self.reserves) if name not in defaults]

    def _unlisted_in(self, catalogue: Catalogue) -> list[str]:
        """Return the web engines that neither setting names, or none if reserves are turned off."""
        if all(name.lower() == "none" for name in self.reserves):
            return []
        listed = {*self.defaults_in(catalogue).engines, *self.reserves_in(catalogue)}
        return [name for name in catalogue.whole_web() if name not in listed]

    def _wanted(self, catalogue: Catalogue, request: params.Search) -> Selection:
        if request.engines:
            return Selection(catalogue.check_engines(request.engines))
        if request.categories:
            categories = catalogue.check_categories(request.categories)
            return Selection(catalogue.members(categories), categories)
        return self.defaults_in(catalogue)
