"""Compares the time, throughput and memory of webporter and hirara-web 0.1.0, as ratios from one run.

    make bench WCXB=FOLDER
    python contrib/bench/speed.py FOLDER --webporter .bench/bin/webporter --ours-only --only new cached

Both tools read the same pages from one loopback site, with the same limit on characters. They take turns, so
that a busy machine slows both equally. webporter reads each new page four times, at different URLs, so that
its turns last long enough. Both keep their default settings, except those that they need in order to read
that site. hirara-web ("the peer") runs its service as one process, as its documentation says, with the access
log turned off. The servers are warmed up before timing starts.

An answer counts only if its words come from the requested page, and only if it was cached exactly when it
should have been.

It exits with 1 if a part could not be measured. A missed target is only reported.
"""

import asyncio
import sys
import time
from collections import Counter
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import mean, median

from harness import chart, load, pages, processes, report
from harness.report import Bound, Comparison, Failed, Finding, number
from harness.site import Site, serving
from harness.tools import MAX_CHARS, Answer, Hirara, Tool, Webporter

NEW_CLIENTS, CACHED_CLIENTS, AGENTS = 8, 16, 8
SPREAD_PAGES = 320
# A shared machine's speed changes within seconds, so many short turns give the steadiest ratios.
NEW_TURNS, ONE_SHOT_TURNS, COLD_TURNS, CACHED_TURNS = 12, 12, 21, 30
OWN_PASSES = 4  # webporter reads the new pages this often, at new URLs, or its turns would be too short.
TURN_SECONDS = 0.5
SETTLE_SECONDS, WATCH_SECONDS = 2, 5
CHARTED = ("one-shot", "new", "cached", "mcp")


@dataclass
class Bench:
    """What every part needs. `linger` is how many seconds to wait for idle workers to exit."""

    site: Site
    pages: pages.Pages
    webporter: Path
    peer: Path | None
    linger: float

    @asynccontextmanager
    async def tools(self) -> AsyncIterator[tuple[Webporter, *tuple[Tool, ...]]]:
        """Yield webporter and, if there is one, the peer. Their caches are empty and nothing runs yet."""
        async with AsyncExitStack() as stack:
            yield Webporter(stack, self.webporter), *([Hirara(stack, self.peer)] if self.peer else [])

    def new_urls(self, count: int) -> list[str]:
        return [self.site.publish(self.pages.long) for _ in range(count)]

    def check_long(self, tool: Tool, text: str) -> str:
        """Return `text`, or raise Failed if it is not a full-length piece of the long page.

        Both tools cut at the end of a paragraph, so the text may be a little shorter than the limit.
        """
        if len(text) < 0.9 * MAX_CHARS or not pages.is_from(self.pages.long, text):
            raise Failed(f"{tool.name} did not return the page, but {text[:200]!r}")
        return text

    async def run_one_shot(self, tool: Tool, url: str, *, is_cached: bool) -> processes.Run:
        served = self.site.served
        done = await processes.run(tool.one_shot(url), tool.env)
        self.check_long(tool, done.output)
        if (self.site.served == served) != is_cached:
            raise Failed(f"{tool.name} {'ignored its' if is_cached else 'should have had no'} cached copy")
        return done

    async def read_long(self, tool: Tool, url: str) -> str:
        read = await tool.client()
        return self.check_long(tool, (await read(url)).content)

    async def warm_up(self, tool: Tool) -> None:
        """Start the server and all its workers."""
        await tool.start()
        await load.gather_all(self.read_long(tool, url) for url in self.new_urls(NEW_CLIENTS))


async def one_shot(bench: Bench) -> list[Finding]:
    """Time a new process that prints a cached page."""
    [url] = bench.new_urls(1)
    async with bench.tools() as tools:
        runs: dict[str, list[processes.Run]] = {tool.name: [] for tool in tools} | {"python -c pass": []}
        for tool in tools:
            await bench.run_one_shot(tool, url, is_cached=False)
        for _ in range(ONE_SHOT_TURNS):
            for _ in range(5):  # These two are short, so they need more runs.
                runs["webporter"].append(await bench.run_one_shot(tools[0], url, is_cached=True))
                runs["python -c pass"].append(
                    await processes.run([tools[0].python, "-c", "pass"], tools[0].env)
                )
            for peer in tools[1:]:
                runs[peer.name].append(await bench.run_one_shot(peer, url, is_cached=True))
    *sides, bare = map(_median_ms, runs.values())
    return [
        Comparison("One-shot process, cached read", "ms", *sides, target=10),
        Bound("The same", "times `python -c pass`", sides[0] / bare, 2.5),
        *(_describe_runs(name, own) for name, own in runs.items()),
    ]


async def cold(bench: Bench) -> list[Finding]:
    """Time the very first call, which has to start the daemon, and the peer's one-shot read of that page."""
    ours, theirs_new, theirs_cached = [], [], []
    for url in bench.new_urls(COLD_TURNS):
        async with bench.tools() as (webporter, *peers):
            ours.append(await bench.run_one_shot(webporter, url, is_cached=False))
            for peer in peers:
                theirs_new.append(await bench.run_one_shot(peer, url, is_cached=False))
                theirs_cached.append(await bench.run_one_shot(peer, url, is_cached=True))
    sides = [_median_ms(runs) for runs in (ours, theirs_new) if runs]
    return [
        Comparison("First call, with no daemon and no data folder", "ms", *sides, target=1),
        *([f"the peer, for a cached page: {number(_median_ms(theirs_cached))} ms"] if theirs_cached else []),
    ]


async def new_pages(bench: Bench) -> list[Finding]:
    """Measure the throughput for new pages, and how much that load delays another client's cached reads."""
    sample, bodies = bench.pages.sample, {}
    [cached_url] = bench.new_urls(1)
    async with bench.tools() as tools:
        for tool in tools:
            await bench.warm_up(tool)
        contents = {tool: await bench.read_long(tool, cached_url) for tool in tools}
        meters = {tool: load.Meter(tool) for tool in tools}
        outcomes: dict[Tool, dict[str, Answer | Failed]] = {tool: {} for tool in tools}
        waits: dict[Tool, list[float]] = {tool: [] for tool in tools}
        for turn in range(NEW_TURNS):
            for tool in tools:
                parts = NEW_TURNS // OWN_PASSES if tool is tools[0] else NEW_TURNS
                new = {bench.site.publish(body): body for body in sample[turn % parts :: parts]}
                bodies |= new
                observer, *readers = await load.clients(tool, 1 + NEW_CLIENTS)
                with meters[tool].running():
                    reading = asyncio.create_task(load.read_all(readers, new))
                    waits[tool] += await load.time_cached_reads(
                        observer, cached_url, contents[tool], during=reading
                    )
                outcomes[tool] |= await reading
    rates, details = [], [f"{len(sample)} pages of {mean(map(len, sample)) / 1000:.0f} kB on average"]
    for tool in tools:
        good, reasons = _verified(bodies, outcomes[tool])
        rates.append(len(good) / meters[tool].seconds)
        details += [
            f"{tool.name}: {meters[tool].describe_cpu(len(outcomes[tool]))}",
            f"  {len(good)} answers of {mean(map(len, good)):,.0f} characters on average",
            *(f"  {count} failed: {reason}" for reason, count in reasons.most_common()),
        ]
    slowest = [max(waits[tool]) * 1000 for tool in tools]
    return [
        Comparison(f"New pages, {NEW_CLIENTS} clients", "a second", *rates, more_is_better=True, target=12),
        *details,
        Comparison("Slowest cached read meanwhile", "ms", *slowest, target=30),
        *(f"{t.name}: median {number(median(waits[t]) * 1000)} ms of {len(waits[t])} reads" for t in tools),
    ]


async def cached(bench: Bench) -> list[Finding]:
    """Measure the throughput for a few cached pages, which fit in webporter's memory cache."""
    return await _cached_reads(bench, f"Cached reads, {CACHED_CLIENTS} clients", CACHED_CLIENTS, target=4)


async def spread(bench: Bench) -> list[Finding]:
    """Measure the throughput for many cached pages, which must come from the cache file."""
    title = f"Cached reads of {SPREAD_PAGES} pages, more than webporter keeps in memory"
    return await _cached_reads(bench, title, SPREAD_PAGES, target=3)


async def _cached_reads(bench: Bench, title: str, count: int, target: float) -> list[Finding]:
    # No two clients share a URL, or webporter would answer them with one look-up.
    urls, readers, contents = bench.new_urls(count), {}, {}
    async with bench.tools() as tools:
        for tool in tools:
            await tool.start()
            contents[tool] = {url: await bench.read_long(tool, url) for url in urls}
            readers[tool] = load.CachedReaders(await load.clients(tool, CACHED_CLIENTS), contents[tool])
        meters, counts = {tool: load.Meter(tool) for tool in tools}, dict.fromkeys(tools, 0)
        for tool in tools * CACHED_TURNS:
            with meters[tool].running():
                counts[tool] += await readers[tool].count_reads(TURN_SECONDS)
    rates = [counts[tool] / meters[tool].seconds for tool in tools]
    return [
        Comparison(title, "a second", *rates, more_is_better=True, target=target),
        *(
            f"{t.name}: {len(contents[t][urls[0]]):,} characters; {meters[t].describe_cpu(counts[t])}"
            for t in tools
        ),
    ]


async def mcp(bench: Bench) -> list[Finding]:
    """Measure the total memory of several MCP agents that have each read a page."""
    urls, totals, details = bench.new_urls(AGENTS), [], []
    async with bench.tools() as tools:
        for tool in tools:
            async with AsyncExitStack() as stack:
                agents = dict([await stack.enter_async_context(tool.agent()) for _ in urls])
                reads = (read(url) for read, url in zip(agents.values(), urls, strict=True))
                for text in await load.gather_all(reads):
                    bench.check_long(tool, text)
                shared = tool.pids()
                own = {member for pid in agents for member in processes.family(pid)}.difference(shared)
                totals.append(processes.megabytes([*own, *shared]))
                daemon = f"; daemon and its children {_describe_sizes(shared)}" if shared else ""
                details.append(
                    f"{tool.name}: {number(processes.megabytes(own) / AGENTS)} MB an agent{daemon}"
                )
    return [Comparison(f"Memory (PSS), {AGENTS} MCP agents", "MB", *totals, target=3), *details]


async def idle(bench: Bench) -> list[Finding]:
    """Measure the memory and wake-ups of an idle daemon, before and after it has read pages."""
    async with bench.tools() as (webporter, *_):
        await webporter.start()
        findings = await _idle_costs(webporter, "After its start")
        await bench.warm_up(webporter)
        began = time.monotonic()
        while (waited := time.monotonic() - began) < bench.linger and webporter.pids()[1:]:  # noqa: ASYNC110
            await asyncio.sleep(1)
        return findings + await _idle_costs(webporter, f"{waited:.0f} s after its last read")


async def _idle_costs(webporter: Webporter, when: str) -> list[Finding]:
    await asyncio.sleep(SETTLE_SECONDS)
    pids = webporter.pids()
    switches = processes.context_switches(pids)
    await asyncio.sleep(WATCH_SECONDS)
    # The total can also fall, because a thread that exits is no longer counted.
    switches = abs(processes.context_switches(pids) - switches)
    return [
        Bound(f"{when}, memory (PSS)", "MB", processes.megabytes(pids), 70),
        f"by process {_describe_sizes(pids)}; daemon's RSS {number(processes.megabytes(pids[:1], 'Rss'))} MB",
        Bound(f"{when}, processes", "in all", len(pids), 1),
        Bound(f"{when}, wake-ups", f"in {WATCH_SECONDS} s", switches, 0),
    ]


def _verified(
    bodies: dict[str, bytes], outcomes: dict[str, Answer | Failed]
) -> tuple[list[str], Counter[str]]:
    """Return the contents of the valid answers, and the number of other answers for each kind of failure."""
    good, reasons = [], Counter[str]()
    for url, outcome in outcomes.items():
        if isinstance(outcome, Failed):
            reasons[str(outcome).replace(url, "URL")[:40]] += 1
        elif outcome.is_cached or not pages.is_from(bodies[url], outcome.content):
            reasons["empty, cached, or not the page's words"] += 1
        else:
            good.append(outcome.content)
    if not good:
        raise Failed(f"no page was read: {dict(reasons)}")
    return good, reasons


def _median_ms(runs: Sequence[processes.Run]) -> float:
    return median(run.seconds for run in runs) * 1000


def _describe_runs(name: str, runs: Sequence[processes.Run]) -> str:
    cpu = number(median(run.cpu_seconds for run in runs) * 1000)
    return f"{name}: median {number(_median_ms(runs))} ms of {len(runs)} runs, {cpu} ms of its own CPU time"


def _describe_sizes(pids: Sequence[int]) -> str:
    return " + ".join(number(processes.megabytes([pid])) for pid in pids) + " MB"


PARTS = {
    "one-shot": one_shot,
    "cold": cold,
    "new": new_pages,
    "cached": cached,
    "spread": spread,
    "mcp": mcp,
    "idle": idle,
}


async def main() -> int:
    parser = report.parser(__doc__, list(PARTS))
    parser.add_argument("corpus", type=Path, help="the folder with truth.jsonl.gz and html/")
    parser.add_argument("--peer", type=Path, metavar="VENV", help="a venv with hirara-web[service,mcp]")
    parser.add_argument("--ours-only", action="store_true", help="leave the peer out")
    parser.add_argument("--every", type=int, default=4, metavar="N", help="take only every Nth page")
    parser.add_argument("--linger", type=float, default=70, help="seconds to wait for idle workers to exit")
    parser.add_argument("--chart", type=Path, metavar="SVG", help="written if all five ratios were measured")
    args = parser.parse_args()
    if not (args.corpus / "truth.jsonl.gz").is_file():
        parser.error(f"{args.corpus} holds no truth.jsonl.gz; docs/benchmarks.md describes the corpus")
    if not (args.ours_only or (args.peer and (args.peer / "bin/hirara-web-mcp").is_file())):
        parser.error("give --peer a venv with hirara-web, as `make bench` does, or give --ours-only")
    if args.every < 1:
        parser.error("--every must be 1 or more")
    async with serving() as site:
        peer = None if args.ours_only else args.peer
        bench = Bench(site, pages.load(args.corpus, args.every), args.webporter, peer, args.linger)
        findings = await report.run({name: partial(PARTS[name], bench) for name in args.only})
    if args.chart and peer and findings.keys() >= set(CHARTED):
        comparisons = [found for name in CHARTED for found in findings[name] if isinstance(found, Comparison)]
        args.chart.write_text(chart.draw(comparisons, report.hardware()))
        print(f"\nWrote {args.chart}")
    return 0 if findings.keys() == set(args.only) else 1


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
