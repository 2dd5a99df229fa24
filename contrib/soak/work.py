"""The mix of requests."""

import itertools
from random import Random

from ledger import Job
from web import Web

_POPULAR = 40  # So many marks are asked for again and again: they meet the cache, and twins in flight.
_VIEWS = [{}, {}, {}, {"max_chars": 500}, {"mode": "full"}, {"links": True}, {"fresh": True}]
# A read of a treacherous page may also spend its time in line behind the stalled ones.
_TREACHERY = {
    "stall": {"timeout"},
    "stall-body": {"timeout"},
    "reset": {"fetch_failed", "timeout"},
    "reset-body": {"fetch_failed", "timeout"},
    "error": {"http_status", "timeout"},
}


class Work:
    def __init__(self, web: Web, chance: Random) -> None:
        self.web = web
        self.chance = chance
        self._unused = itertools.count(_POPULAR)

    def for_anyone(self) -> Job:
        [make] = self.chance.choices([self.read, self.search, self.treacherous_read], [150, 49, 1])
        return make()

    def for_the_operator(self) -> Job:
        if self.chance.random() < 0.94:
            return self.for_anyone()
        mark = self._mark()
        return self.chance.choice(
            [
                Job("history", {"query": mark}, mark),
                Job("status", {}, ""),
                Job("lease.acquire", {"ttl": 1}, ""),
            ]
        )

    def read(self) -> Job:
        mark, manner = self._mark(), self.chance.choice(["page", "page", "gzip", "text", "moved"])
        view = self.chance.choice([*_VIEWS, {"find": mark}])
        return Job("read", {"url": f"{self.web.sound}/{manner}/{mark}", **view}, mark)

    def revise(self, name: str) -> list[Job]:
        """Change a page, read it afresh, and then from the cache: by its file, and by its memory."""
        mark = self.web.revisions[name] = f"mark{next(self._unused)}x"
        url = f"{self.web.sound}/changing/{name}"
        return [Job("read", {"url": url, "fresh": is_first}, mark) for is_first in (True, False, False)]

    def search(self) -> Job:
        mark = self._mark()
        return Job("search", {"query": mark, **self.chance.choice([{}, {}, {}, {"read": 2}])}, mark)

    def treacherous_read(self) -> Job:
        mark, manner = self._mark(), self.chance.choice(list(_TREACHERY))
        url = f"{self.web.treacherous}/{manner}/{mark}"
        return Job("read", {"url": url}, mark, frozenset(_TREACHERY[manner]))

    def _mark(self) -> str:
        number = self.chance.randrange(_POPULAR) if self.chance.random() < 0.7 else next(self._unused)
        return f"mark{number}x"
