"""Which engines a search asks, and which reserves stand in for those that are out. Pure."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from webporter import params
from webporter.search.catalogue import Catalogue, web_engines

_FEWEST_STAND_INS = 2


@dataclass(frozen=True, slots=True)
class Plan:
    engines: Sequence[str]
    categories: Sequence[str] = ()  # Set if naming these asks exactly those engines.
    missing: Mapping[str, str] = field(default_factory=dict)  # Out, and why, with nobody in their place.

    @property
    def is_hopeless(self) -> bool:
        """Every engine that could have answered is out."""
        wanted_the_web = web_engines(self.missing)
        return bool(self.missing) and not (web_engines(self.engines) if wanted_the_web else self.engines)

    def form(self) -> dict[str, str]:
        """Never both: SearXNG would take their union."""
        if self.categories:
            return {"categories": ",".join(self.categories)}
        return {"engines": ",".join(self.engines)}


@dataclass(frozen=True, slots=True)
class Roster:
    """The `engines` and `reserve_engines` settings."""

    regulars: Sequence[str]
    reserves: Sequence[str] = ()

    def plan(self, catalogue: Catalogue, request: params.Search, out: Mapping[str, str]) -> Plan:
        """`out` holds the engines that must not be asked, each with its reason."""
        wanted = self._wanted(catalogue, request)
        able = catalogue.supporting(request.page, request.time_range)
        fit = [name for name in wanted.engines if name in able and name not in out]
        missing = {name: out[name] for name in wanted.engines if name in able and name in out}
        stand_ins: list[str] = []
        if not (request.engines or request.categories):  # A caller who chose gets no others.
            bench = [name for name in self.bench(catalogue) if name in able and name not in out]
            vacancies = web_engines(missing)
            stand_ins = bench[: max(len(vacancies), 0 if web_engines(fit) else _FEWEST_STAND_INS)]
            for name in vacancies[: len(stand_ins)]:
                del missing[name]
        return Plan(fit + stand_ins, () if missing or stand_ins else wanted.categories, missing)

    def usual(self, catalogue: Catalogue) -> Plan:
        present = catalogue.present(self.regulars)
        return Plan(present) if web_engines(present) else Plan(catalogue.members(["general"]), ["general"])

    def bench(self, catalogue: Catalogue) -> list[str]:
        usual = self.usual(catalogue).engines
        return [name for name in catalogue.present(self.reserves) if name not in usual]

    def _wanted(self, catalogue: Catalogue, request: params.Search) -> Plan:
        if request.engines:
            return Plan(catalogue.check_engines(request.engines))
        if request.categories:
            categories = catalogue.check_categories(request.categories)
            return Plan(catalogue.members(categories), categories)
        return self.usual(catalogue)
