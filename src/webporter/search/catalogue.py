"""An instance's engines, and which of them a search asks. Pure.

SearXNG ignores a name that it does not know and falls back without a word, so names are checked here.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from msgspec import Struct

from webporter import params
from webporter.errors import InvalidParams
from webporter.loose import suggest

_REFERENCE_WORKS = {"wikipedia", "wikidata"}


class Engine(Struct, frozen=True):
    name: str
    enabled: bool = True
    categories: tuple[str, ...] = ()
    paging: bool = True
    time_range_support: bool = True

    def supports(self, request: params.Search) -> bool:
        """If not, SearXNG skips it without a word."""
        return (self.paging or request.page == 1) and (self.time_range_support or not request.time_range)


@dataclass(frozen=True, slots=True)
class Choice:
    """Never engines and categories together: SearXNG would take their union."""

    form: dict[str, str]
    asked: frozenset[str]


class Catalogue(Struct, frozen=True):
    """The part of /config that matters here."""

    engines: tuple[Engine, ...]

    def choose(self, request: params.Search, preferred: Sequence[str]) -> Choice:
        named = self._name(request, preferred)
        return Choice(named.form, named.asked & {e.name for e in self.engines if e.supports(request)})

    def _name(self, request: params.Search, preferred: Sequence[str]) -> Choice:
        names = [engine.name for engine in self.engines]
        if request.engines:
            return _by_name(_checked("engine", request.engines, names))
        if request.categories:
            known = sorted({category for engine in self.engines for category in engine.categories})
            return self._by_category(_checked("category", request.categories, known))
        wanted = {name.lower() for name in preferred}
        present = [name for name in names if name.lower() in wanted]
        return _by_name(present) if set(present) - _REFERENCE_WORKS else self._by_category(["general"])

    def _by_category(self, categories: Sequence[str]) -> Choice:
        asked = (e.name for e in self.engines if e.enabled and not set(categories).isdisjoint(e.categories))
        return Choice({"categories": ",".join(categories)}, frozenset(asked))


def _by_name(names: Sequence[str]) -> Choice:
    return Choice({"engines": ",".join(names)}, frozenset(names))


def _checked(what: str, typed: Iterable[str], known: Sequence[str]) -> list[str]:
    spellings = {name.lower(): name for name in known}
    for name in typed:
        if name.lower() not in spellings:
            raise InvalidParams(f"SearXNG has no {what} {name!r}; {suggest(name, known)}")
    return [spellings[name.lower()] for name in typed]
