"""Orders passages by BM25 over their text, the names that they define and the titles above them."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from statistics import fmean

from webporter.views import titles
from webporter.views.query import Clue, Kind, Query
from webporter.views.splitting import Passage

# BM25's k1 and b.
_SATURATION = 1.2
_LENGTH_PENALTY = 0.5

# What a clue is worth in each place, beside 1 for one mention in a text of average length.
_IN_TITLE = 3.0
_IN_LEAD = 1.5
_IN_PATH = 0.6

# A passage that scores less than this share of the best is not worth its reader's time.
_RELEVANT = 0.3
# Nor is one that has less than this share of the query, as when only its commonest word is on the page.
_LEAST_COVERED = 0.1

# What a line without a title of its own may still define.
_LEAD = re.compile(
    r"""^[ \t>]{0,40}+(?:
        \|\ ([^|\n]{1,100})                                  # the first cell of a row
      | (?:[-+*]\ |\d+\.\ )?(?:`|\*\*)([^`*\n]{1,100})        # code or bold words that open a line
      | (?:\w+\ ){0,3}(?:def|class|function|func|fn|struct|interface|enum|type)\ (\w+)\ ?[({:<=]
      | "([^"\n]{1,100})":                                   # a key in JSON
    )""",
    re.MULTILINE | re.VERBOSE,
)
_LINK_TARGET = re.compile(r"\]\([^\s()]*\)")


@dataclass(frozen=True, slots=True)
class Hit:
    passage: Passage
    score: float
    is_exact: bool  # The query is all identifiers, and the passage has one as it was typed.
    is_named: bool  # The query is about a title that the passage opens with.


@dataclass(frozen=True, slots=True)
class _Evidence:
    passage: Passage
    mentions: Counter[Clue]
    named: Mapping[Clue, float]
    above: frozenset[Clue]


def rank(content: str, passages: Sequence[Passage], query: Query) -> list[Hit]:
    """The relevant passages, best first."""
    found = list(_gather(content, passages, query))
    if not found:
        return []
    holders = Counter(clue for evidence in found for clue in evidence.mentions)
    worth = {clue: clue.weight * _rarity(count, len(passages)) for clue, count in holders.items()}
    asked = sum(worth.get(clue, clue.weight * _rarity(1, len(passages))) for clue in query.clues)
    usual_length = fmean(passage.end - passage.start for passage in passages)
    hits = [
        Hit(
            evidence.passage,
            score=_score(evidence, worth, usual_length),
            is_exact=query.is_only_identifiers and any(c.kind is Kind.IDENTIFIER for c in evidence.mentions),
            is_named=max(evidence.named.values(), default=0) > _IN_LEAD,
        )
        for evidence in found
        if _covered(evidence, worth) >= _LEAST_COVERED * asked
    ]
    floor = _RELEVANT * max((hit.score for hit in hits), default=0)
    relevant = [hit for hit in hits if hit.is_exact or hit.score >= floor]
    return sorted(relevant, key=lambda hit: (hit.is_exact, hit.score), reverse=True)


def _gather(content: str, passages: Sequence[Passage], query: Query) -> Iterator[_Evidence]:
    in_title = cache(query.count)
    for passage in passages:
        text = _LINK_TARGET.sub("]", content[passage.start : passage.end])
        mentions = query.count(text)
        if all(clue.kind is Kind.COMMON_WORD for clue in mentions):
            continue
        named: dict[Clue, float] = {}
        for weight, name, full_name in _names(passage, text):
            if in_title(name):
                # "Locks" is more about locks than "Locks and Indexes" is.
                strength = weight * (0.25 + 0.75 * query.share_of(name))
                named |= {clue: max(strength, named.get(clue, 0)) for clue in in_title(full_name)}
        above = frozenset(clue for section in passage.path for clue in in_title(titles.name(section.title)))
        yield _Evidence(passage, mentions | Counter(named.keys()), named, above)


def _names(passage: Passage, text: str) -> Iterator[tuple[float, str, str]]:
    """What the passage defines: how much that counts, the name, and the name with its owner's before it."""
    owner = ""
    for section in passage.path:
        name = titles.identifier(section.title)
        if section.start >= passage.start:
            yield _IN_TITLE, name, name if section.is_heading else owner + name
        elif not section.is_heading:
            owner = f"{name}."
    for groups in _LEAD.findall(text):
        name = titles.identifier("".join(groups))
        yield _IN_LEAD, name, name


def _rarity(holders: int, passages: int) -> float:
    return math.log(1 + (passages - holders + 0.5) / (holders + 0.5))


def _score(evidence: _Evidence, worth: Mapping[Clue, float], usual_length: float) -> float:
    length = (evidence.passage.end - evidence.passage.start) / usual_length
    damping = _SATURATION * (1 - _LENGTH_PENALTY + _LENGTH_PENALTY * length)
    score = 0.0
    for clue, value in worth.items():
        times = evidence.mentions.get(clue, 0)
        in_text = times * (_SATURATION + 1) / (times + damping)
        score += value * (in_text + evidence.named.get(clue, _IN_PATH if clue in evidence.above else 0))
    # Much of one clue is no match for some of each.
    return score * math.sqrt(_covered(evidence, worth))


def _covered(evidence: _Evidence, worth: Mapping[Clue, float]) -> float:
    return sum(value for clue, value in worth.items() if clue in evidence.mentions or clue in evidence.above)
