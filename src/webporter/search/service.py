"""A search from start to finish. The methods of `SearchService` are in the order in which they run.

1. Join an identical search that is under way, or look in the cache.
2. Charge the session's budget, and connect to the backend. That may start the container.
3. Choose the engines, and wait for a turn in the queue.
4. Ask the first instance that works, and rank its hits. If failures left no hits, ask other engines.
5. Cache the result, and apply the caller's own filters to it.
"""

import asyncio
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from msgspec.structs import replace

from webporter import params
from webporter.access import RequestAccess
from webporter.concurrency import Progress, SingleFlight
from webporter.errors import Busy, EnginesBlocked, InvalidParams, SearchFailed
from webporter.results import Found, Hit, Notice, WarningKind
from webporter.search import query
from webporter.search.backends.base import BackendSelector, Failover, Instance, Throttled
from webporter.search.cache import SearchCache
from webporter.search.engines import MOST_QUERIES, EngineSelector, Selection, is_converter, web_engines
from webporter.search.health import HealthTracker
from webporter.search.queue import SearchQueue, Turns
from webporter.search.replies import Reply
from webporter.search.results import Unfiltered, apply_filters, rank, with_warning
from webporter.text import one_line

_LONGEST_USUAL_QUERY = 499  # Some engines skip a longer one.
_SKIPPED = "gave no answer"
# The failures that an untrusted certificate causes. Only one of them says so.
_MAYBE_UNTRUSTED = ("HTTP connection error", "SSL error", "network error")

_NARROWED_FROM_CACHE = (
    "these were picked from an earlier search of all domains; a fresh one may find more in the allowed ones"
)
_NO_ENGINE_ASKED = Notice(
    WarningKind.NO_ENGINE_ASKED,
    "none of the chosen engines is enabled and supports this page and time range; drop the option, or name "
    "other engines",
)
_NO_SAFE_SEARCH = Notice(
    WarningKind.NO_SAFE_SEARCH,
    "none of the chosen engines supports safe search, so these results are not filtered; name other engines",
)
_MAYBE_BLOCKED = (
    'the embedded backend cannot tell a challenge page from "nothing found"; try later or in other words'
)


@dataclass
class _Search:
    """The state of one search that the cache could not answer."""

    request: params.Search
    cache_key: str
    access: RequestAccess
    progress: Progress
    backend: str = ""
    queries_sent: int = 0
    # For each instance, the engines that failed during this search, and why.
    failures: defaultdict[str, dict[str, str]] = field(default_factory=lambda: defaultdict(dict))
    # For each instance, the engines that need not be asked again, because they found nothing.
    empty: defaultdict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    deserves_second_opinion: bool = False  # No web engine had a hit, and some failed or may be blocked.


@dataclass
class SearchService:
    """Answers searches from the cache or the backend."""

    backends: BackendSelector
    engines: EngineSelector
    health: HealthTracker
    queue: SearchQueue
    cache: SearchCache
    relevance_floor: float
    _in_flight: SingleFlight[Unfiltered] = field(default_factory=SingleFlight, init=False)

    async def search(self, request: params.Search, access: RequestAccess, progress: Progress) -> Found:
        if not one_line(request.query):
            raise InvalidParams("query has no visible text; say what to search for")
        if request.engines and request.categories:
            raise InvalidParams("engines and categories exclude each other; give only one of them")
        cache = self.cache.partition(access.cache_partition)
        key = cache.key(request)
        if found := await self._narrow_cached_search(request, cache):
            return found

        async def search_once(shared_progress: Progress) -> Unfiltered:
            return await self._search_once(_Search(request, key, access, shared_progress), cache)

        with self.queue.share_position((key, request.fresh), access.session):
            found = await self._in_flight.run((key, request.fresh), search_once, progress, access)
        return apply_filters(found, request, self.relevance_floor)

    async def _narrow_cached_search(self, request: params.Search, cache: SearchCache) -> Found | None:
        """Answer a search of some domains from a cached search of all domains, if that has hits in them."""
        if request.fresh or not query.site_hint(request):
            return None
        wider = await cache.get(replace(request, allowed_domains=()))
        if wider is None or await cache.get(request):  # A cached search of these very domains is better.
            return None
        found = apply_filters(wider, request, self.relevance_floor)
        if 0 < len(found.results) < request.limit:
            return with_warning(found, WarningKind.NARROWED_FROM_CACHE, _NARROWED_FROM_CACHE)
        return found if found.results else None

    async def _search_once(self, search: _Search, cache: SearchCache) -> Unfiltered:
        """Return the result that identical searches share, from the cache or the backend."""
        if not search.request.fresh and (cached := await cache.get(search.request)):
            return cached
        return await cache.put(search.request, await self._ask_backend(search))

    async def _ask_backend(self, search: _Search) -> Unfiltered:
        """Connect and search. The session pays for the search only if it was sent."""
        try:
            await search.access.charge()  # First, so that a session over its budget uses up no turns.
            # Connecting comes before the queue, so that a long pull does not count as waiting time.
            async with self.backends.connect(search.access.session, search.progress) as connection:
                search.backend = connection.backend
                found = await self._ask_until_answered(search, connection.instances)
            return replace(found, warnings=[*connection.warnings, *found.warnings])
        finally:
            if not search.queries_sent:
                await search.access.refund()

    async def _ask_until_answered(self, search: _Search, instances: Sequence[Instance]) -> Unfiltered:
        """Ask the engines, and then others for as long as failures are the likely reason for no hits."""
        doubtful = None
        for queries_left in reversed(range(MOST_QUERIES)):
            sent_before = search.queries_sent
            try:
                found = await self._ask_in_turn(search, instances)
            except (EnginesBlocked, SearchFailed, Busy) as error:
                if isinstance(error, EnginesBlocked) and queries_left and search.queries_sent > sent_before:
                    continue  # The engines that failed are now excluded, so the next query asks others.
                if doubtful:
                    return doubtful
                raise
            if doubtful:
                return found if found.results else doubtful
            if not search.deserves_second_opinion:
                break
            doubtful = found
        return found

    async def _ask_in_turn(self, search: _Search, instances: Sequence[Instance]) -> Unfiltered:
        """Wait for a turn in the queue, and ask the first instance that works."""
        # A mistyped name, or a search that no engine supports, must not use up a turn.
        with suppress(Throttled):  # The queue will wait for the end of the pause.
            if not await self._has_engines(search, instances):
                return self._found(search, Reply(results=[]), hits=[], warnings=[_NO_ENGINE_ASKED])
        key = (search.cache_key, search.request.fresh)
        turns = Turns(self.queue, search.access.session, search.progress, key)
        while True:  # Repeats only after a 429.
            async with turns.next():
                for instance in (failover := Failover(instances, search.progress)):
                    with failover.attempt(instance):
                        return await self._ask_instance(search, instance)
                raise failover.error()

    async def _has_engines(self, search: _Search, instances: Sequence[Instance]) -> bool:
        """Return whether the first instance that works has any engine for this search."""
        for instance in (failover := Failover(instances, search.progress)):
            with failover.attempt(instance):
                return bool((await self._select_engines(search, instance)).engines)
        raise failover.error()

    async def _select_engines(self, search: _Search, instance: Instance) -> Selection:
        """Choose among the engines that are not resting. Raise EnginesBlocked if none is left."""
        catalogue, failures = await instance.catalogue(), search.failures[instance.name]
        asked = dict.fromkeys(search.empty[instance.name], "found nothing") | failures
        # If all are resting, try those that did not block us: the network may be back.
        for excluded in (self.health.resting(instance.name), self.health.blocked(instance.name)):
            selection = self.engines.select(catalogue, search.request, excluded | asked, is_retry=bool(asked))
            if selection.engines and not selection.is_outage:
                return selection
        if not self.engines.select(catalogue, search.request, {}).engines:
            return Selection([])  # No engine supports the search, which is not an outage.
        raise _all_engines_failed({**selection.missing, **asked} or excluded)

    async def _ask_instance(self, search: _Search, instance: Instance) -> Unfiltered:
        """Send the search to one instance. Raise EnginesBlocked if its engines all failed."""
        request = search.request
        selection = await self._select_engines(search, instance)  # Again, as one may have failed since.
        if not selection.engines:
            return self._found(search, Reply(results=[]), hits=[], warnings=[_NO_ENGINE_ASKED])
        search.queries_sent += 1
        reply, hits = await ask_engines(instance, request, selection, self.health)
        search.failures[instance.name] |= reply.failures()
        failures = {**selection.missing, **search.failures[instance.name]}
        empty = search.empty[instance.name]
        unanswered = {name: why for name, why in failures.items() if name not in empty}
        warnings = _warnings(request, reply, unanswered)
        if selection.lacks_safe_search:
            warnings.append(_NO_SAFE_SEARCH)
        asked = web_engines(selection.engines) or selection.engines
        # A hit from a reference work does not show that the web was searched.
        if reply.has_engine_answer() or any(not hit.engines or set(hit.engines) & set(asked) for hit in hits):
            return self._found(search, reply, hits, warnings)

        answered = {name for name in asked if name not in failures}
        empty |= answered
        # SearXNG answers 200 even if every engine failed. An engine that no setting names may be a poor one,
        # so its empty reply does not disprove an outage.
        if not hits and answered.issubset(selection.unlisted) and (failures or selection.replaced):
            raise _all_engines_failed({**selection.replaced, **failures})
        if answered and not instance.detects_blocks:
            warnings.append(Notice(WarningKind.MAYBE_BLOCKED, _MAYBE_BLOCKED))
        is_doubtful = len(answered) < len(asked) or not instance.detects_blocks
        search.deserves_second_opinion = is_doubtful and not (request.engines or request.categories)
        return self._found(search, reply, hits, warnings)

    def _found(self, search: _Search, reply: Reply, hits: list[Hit], warnings: list[Notice]) -> Unfiltered:
        return Unfiltered(
            query=search.request.query,
            results=hits,
            answers=reply.answer_texts(),
            answer_sources=reply.answer_sources(),
            suggestions=reply.other_queries(),
            backend=search.backend,
            warnings=warnings,
        )


async def ask_engines(
    instance: Instance, request: params.Search, selection: Selection, health: HealthTracker
) -> tuple[Reply, list[Hit]]:
    """Send one query, rank its hits, and record how each engine did. The caller must have a turn.

    An engine that SearXNG skipped without a word is added to the reply's failures.
    """
    form = query.form(request) | selection.form()
    reply = await instance.search(form)
    hits = await asyncio.to_thread(lambda: rank(reply.hits(), request.query))
    skipped = reply.skipped(selection.engines)
    failed = [name for name in skipped if not is_converter(name)]
    reason = _SKIPPED if request.page == 1 else f"{_SKIPPED} for page {request.page}"
    reply.unresponsive_engines += tuple((name, reason) for name in failed)
    # Skipping a late page or a very long query says nothing about an engine's health.
    is_usual = request.page == 1 and len(form["q"]) <= _LONGEST_USUAL_QUERY
    judged = [name for name in selection.engines if name not in skipped or (is_usual and name in failed)]
    is_narrowed = request.engines or request.categories or request.time_range or "site:" in form["q"]
    is_plain = is_usual and not is_narrowed
    health.record_search(instance.name, judged, reply.failures(), hits, reply.milliseconds, is_plain=is_plain)
    return reply, hits


def _warnings(request: params.Search, reply: Reply, failures: Mapping[str, str]) -> list[Notice]:
    """Warn of engines that failed, and of words that SearXNG did not pass on to the engines."""
    warnings = []
    if failures:
        message = f"results may be missing; these failed: {_describe(failures)}"
        warnings.append(Notice(WarningKind.ENGINES_FAILED, message))
    sent = query.text(request).split()
    if reply.query is not None and (searched := set(reply.query.split())) < set(sent):
        dropped = " ".join(word for word in sent if word not in searched)
        message = f"SearXNG took {dropped} for a command; put it in quotes"
        warnings.append(Notice(WarningKind.QUERY_CHANGED, message))
    return warnings


def _all_engines_failed(failures: Mapping[str, str]) -> EnginesBlocked:
    message = (
        f"every engine failed: {_describe(failures)}. Check the network, wait, or name other engines; "
        "`webporter engines` shows their health"
    )
    if any(words in reason for reason in failures.values() for words in _MAYBE_UNTRUSTED):
        message += (
            ". If a proxy inspects TLS, set ca_file to its certificate authority; an external SearXNG must "
            "trust that itself"
        )
    return EnginesBlocked(message, engines=dict(failures))


def _describe(failures: Mapping[str, str]) -> str:
    return ", ".join(f"{name} ({reason})" for name, reason in failures.items())
