"""What was asked, what came of it, and which promises were broken."""

import math
import re
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

MARK = re.compile(r"mark\d+x")  # Every page, hit and snippet bears that of its request.
LOST = "lost"  # The connection ended first.
# The outcomes that each fault excuses, in the requests that overlap it.
EXCUSES = {
    "daemon killed": {LOST, "unavailable"},
    "worker killed": {"extract_failed"},
    "SearXNG outage": {"search_failed", "engines_blocked", "busy"},
}
_EXAMPLES = 3


@dataclass(frozen=True)
class Job:
    method: str
    params: dict[str, object]
    mark: str
    expected: frozenset[str] = frozenset({"ok"})
    began: float = field(default_factory=time.monotonic)


class Answer(NamedTuple):
    outcome: str  # ok, LOST, or an error's kind.
    text: str = ""


class Ledger:
    def __init__(self) -> None:
        self.outcomes: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self.faults: Counter[str] = Counter()
        self.notes: list[str] = []
        self.violations: defaultdict[str, list[str]] = defaultdict(list)
        self._unextracted: set[str] = set()
        self._last_felt: dict[str, float] = {}

    @contextmanager
    def fault(self, name: str, aftermath: float = 0) -> Iterator[None]:
        self.faults[name] += 1
        self._last_felt[name] = math.inf
        try:
            yield
        finally:
            self._last_felt[name] = time.monotonic() + aftermath

    def violate(self, promise: str, detail: object) -> None:
        self.violations[promise].append(str(detail)[:400])

    def settle(self, client: str, job: Job, answer: Answer) -> None:
        self.outcomes[client][answer.outcome] += 1
        if answer.outcome == "extract_failed":
            self._unextracted.add(job.mark)
        marks = set(MARK.findall(answer.text))
        if marks - {job.mark}:
            self.violate("an answer was another's", f"{client}: {job} got {marks}")
        elif answer.outcome == "ok" and job.mark and not marks and job.method != "history":
            self.violate("an answer lacked its page", f"{client}: {job} got {answer}")
        elif answer.outcome not in job.expected | self.excused_since(job.began):
            promise = "a request got no answer" if answer.outcome == LOST else "no fault explains an outcome"
            self.violate(promise, f"{client}: {answer} for {job}")

    def check_excuses(self, kinds_of_client: int) -> None:
        """They must not add up to a daemon that serves nobody."""
        if len(self._unextracted) > self.faults["worker killed"]:
            self.violate("a killed worker cost more than one page", self._unextracted)
        if len(self.outcomes.keys() - {"deaf"}) < kinds_of_client:
            self.violate("a kind of client made no request", list(self.outcomes))
        for client, outcomes in self.outcomes.items():
            if 2 * outcomes["ok"] < outcomes.total():
                self.violate("most of a client's requests failed", f"{client}: {dict(outcomes)}")

    def report(self) -> str:
        lines = [f"{client:12} {_listed(outcomes)}" for client, outcomes in sorted(self.outcomes.items())]
        lines += [f"{'faults':12} {_listed(self.faults)}", "", *self.notes, ""]
        for promise, details in self.violations.items():
            lines += [f"FAILED, {len(details)} times: {promise}", *(f"    {d}" for d in details[:_EXAMPLES])]
        if not self.violations:
            lines.append(f"PASSED: {sum(map(Counter.total, self.outcomes.values())):,} requests")
        return "\n".join(lines)

    def excused_since(self, moment: float) -> set[str]:
        felt = [name for name, until in self._last_felt.items() if until >= moment]
        return {outcome for name in felt for outcome in EXCUSES.get(name, ())}


def _listed(counts: Counter[str]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in counts.most_common())
