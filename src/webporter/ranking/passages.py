"""Ranks the passages of many pages against a question, for site search and `history`.

There are three steps. `shortlist` scores passages by their indexed terms alone. `rescore` reads the text of
the best ones. `select` takes as many as fit in an answer.
"""

import heapq
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from msgspec import Struct

from webporter.ranking import bm25, terms
from webporter.ranking.bm25 import idf
from webporter.ranking.terms import Concept

MOST_PASSAGES = 1 << 13  # Of one page. A passage's id is its page's id times this, plus its position.
ANSWER_CHARACTERS = 4000
_SHORTLIST = 50
_MOST_READ = 25  # Of the shortlist, these are searched for phrases and identifiers, which is slow.
_PAGE_SHARE = 0.6  # How much its page's score adds to a passage's, when the best of each is 1.
_USUAL_PASSAGES, _PAGE_LENGTH_COST = 30, 0.75  # A long page has many words only by chance.
# A section's first passage says what it is about, while sample code has many words only by chance.
OPENING_BONUS, _CODE_COST = 0.15, 0.4
_PHRASE_BONUS, _IDENTIFIER_BONUS, _NAME_BONUS = 0.1, 0.25, 0.1
_LOWEST_SCORE = 0.25  # As a share of the best.
_RELEASE_NOTES = re.compile(
    r"change-?log|\bchanges\b|rel(?:ease)?[-_ ]?notes|\breleases?\b|what.?s.?new|\bnews\b", re.IGNORECASE
)
_PRINT_VERSION = re.compile(r"/(?:print\.html$|_print/)")  # mdBook and Docsy repeat all chapters there.
_LOW_PRIOR = 0.6


class Passage(Struct, frozen=True, array_like=True):
    """A part of one section of a page, which can be read by itself."""

    start: int  # Its offsets in the page's content.
    end: int
    anchor: str  # Of the innermost section around it that has one.
    title: str  # The path of headings.
    name: str  # Of the section that it opens, if any.
    text: str


class AnalyzedPassage(NamedTuple):
    passage: Passage
    terms: str  # From `terms.with_strengths`.


class Postings(Struct):
    """What an index knows about some terms."""

    total: int = 0  # How many passages it has.
    page_sizes: dict[int, int] = {}  # How many each page has, by its id. Other pages are not searched.
    counts: dict[str, int] = {}  # How many of them have each term.
    strengths: dict[str, dict[int, int]] = {}  # For each term, its strength by passage id.

    def add_page(self, page_id: int, passages: Sequence[AnalyzedPassage], wanted: Iterable[str]) -> None:
        """Add a page that is in no index."""
        self.total += len(passages)
        self.page_sizes[page_id] = len(passages)
        lines = [f" {passage.terms}" for passage in passages]
        for term in wanted:
            mark = f" {term}:"
            found = {
                page_id * MOST_PASSAGES + position: int(line[at + len(mark)])
                for position, line in enumerate(lines)
                if (at := line.find(mark)) >= 0
            }
            self.counts[term] = self.counts.get(term, 0) + len(found)
            self.strengths.setdefault(term, {}).update(found)


class Score(NamedTuple):
    id: int
    score: float
    coverage: float  # The share of the question's weight that the passage has, from 0 to 1.


class Ranked(NamedTuple):
    """A passage with its place in a ranking."""

    id: int
    score: float
    coverage: float
    url: str
    passage: Passage

    @property
    def page_id(self) -> int:
        return self.id // MOST_PASSAGES


class Question:
    def __init__(self, text: str) -> None:
        self.text = text
        self.concepts = terms.concepts(text)
        self.terms = list(dict.fromkeys(term for concept in self.concepts for term in concept.terms))


def prior(question: Question, url: str) -> float:
    """Return how likely a page is to be wanted. Release notes mention everything, and explain little."""
    is_notes = _RELEASE_NOTES.search(url.split("/", 3)[-1]) and not _RELEASE_NOTES.search(question.text)
    is_copy = _PRINT_VERSION.search(url) and "print" not in question.terms
    return _LOW_PRIOR if is_notes or is_copy else 1


def code_prior(passage: Passage) -> float:
    """Return a factor that is lower the more of a passage is sample code."""
    code = sum(map(len, passage.text.split("```")[1::2]))
    return 1 - _CODE_COST * code / max(1, len(passage.text))


def worth_reading(
    question: Question, counts: Mapping[tuple[str, int], int], total: int, most: int
) -> list[tuple[str, int]]:
    """Choose the terms and strengths that add most to a score, until they have `most` passages in all.

    `counts` has the number of passages for each. This is what keeps a large site as quick as a small one.
    """
    by_term: dict[str, int] = defaultdict(int)
    for (term, _), count in counts.items():
        by_term[term] += count
    weights = {
        term: concept.weight * share for concept in question.concepts for term, share in concept.terms.items()
    }

    def gain(token: tuple[str, int]) -> float:
        term, strength = token
        return weights[term] * idf(by_term[term], total) * strength

    chosen = []
    for token in sorted(counts, key=gain, reverse=True):
        if most > 0:
            chosen.append(token)
            most -= counts[token]
    return chosen


def shortlist(
    question: Question, postings: Postings, size: int = _SHORTLIST, also: Sequence[int] = ()
) -> list[Score]:
    """Return the passages that score best by BM25, by their share of the question, and by their page.

    Those in `also` follow, with a score of 0 if they have none of the question's terms.
    """
    sums: dict[int, float] = defaultdict(float)
    covered: dict[int, float] = defaultdict(float)
    pages: dict[int, float] = defaultdict(float)
    whole, sizes = 0.0, postings.page_sizes
    for concept in question.concepts:
        weight, gains = _gains(concept, postings)
        whole += weight
        by_page: dict[int, float] = defaultdict(float)
        for passage, gain in gains.items():
            if (page := passage // MOST_PASSAGES) in sizes:
                sums[passage] += gain
                covered[passage] += weight
                by_page[page] += gain
        for page, gain in by_page.items():
            length = 1 + _PAGE_LENGTH_COST * (sizes[page] / _USUAL_PASSAGES - 1)
            pages[page] += weight * gain / (gain + weight * terms.STRONGEST * length)
    if not sums:
        return [Score(passage, 0, 0) for passage in also]
    scores = {passage: total * math.sqrt(covered[passage]) for passage, total in sums.items()}
    per_score, per_page_score = 1 / max(scores.values()), _PAGE_SHARE / max(pages.values())
    totals = {
        passage: score * per_score + pages[passage // MOST_PASSAGES] * per_page_score
        for passage, score in scores.items()
    }
    best = [passage for _, passage in heapq.nlargest(size, zip(totals.values(), totals, strict=True))]
    return [Score(each, totals.get(each, 0), covered[each] / whole) for each in dict.fromkeys([*best, *also])]


def _gains(concept: Concept, postings: Postings) -> tuple[float, dict[int, float]]:
    """Return a concept's weight, and what it adds to the score of each passage that has one of its terms."""
    counts = [postings.counts.get(term, 0) for term in concept.terms]
    # A rare synonym of a common word says no more than that word does.
    rarity = idf(counts[0] or max(counts), postings.total)
    gains: dict[int, float] = {}
    for (term, share), count in zip(concept.terms.items(), counts, strict=True):
        factor = concept.weight * share * min(rarity, idf(count, postings.total))
        for passage, strength in postings.strengths.get(term, {}).items():
            if factor * strength > gains.get(passage, 0):
                gains[passage] = factor * strength
    return concept.weight * rarity, gains


def rescore(
    question: Question, scores: Iterable[Score], texts: Mapping[int, tuple[str, Passage]]
) -> list[Ranked]:
    """Rank a shortlist, given each passage with its page's URL. Phrases and exact names count here."""
    query = bm25.Query(question.text)
    ranked: list[Ranked] = []
    for passage_id, score, coverage in scores:
        if passage_id not in texts:
            continue
        url, passage = texts[passage_id]
        if len(ranked) < _MOST_READ:
            kinds = [term.kind for term in query.count(f"{passage.title}\n{passage.text}")]
            score *= 1 + _PHRASE_BONUS * kinds.count(bm25.TermKind.PHRASE)
            score *= 1 + _IDENTIFIER_BONUS * kinds.count(bm25.TermKind.IDENTIFIER)
        if passage.name:
            score *= 1 + OPENING_BONUS + _NAME_BONUS * query.share_of(passage.name)
        score *= code_prior(passage)
        ranked.append(Ranked(passage_id, score * prior(question, url), coverage, url, passage))
    return sorted(ranked, key=lambda entry: -entry.score)


def select(ranked: Sequence[Ranked], most_sections: int, room: int = ANSWER_CHARACTERS) -> list[list[Ranked]]:
    """Return the best passages that fit, grouped by section. A text that several pages have comes once."""
    sections: dict[tuple[str, str, str], list[Ranked]] = {}
    seen = set()
    for entry in ranked:
        passage = entry.passage
        key = (entry.url, passage.anchor, passage.title)
        size = len(passage.text) + (0 if key in sections else len(entry.url) + len(passage.anchor))
        has_place = key in sections or len(sections) < most_sections
        is_good = entry.score >= _LOWEST_SCORE * ranked[0].score
        if has_place and is_good and passage.text not in seen and (size <= room or not sections):
            sections.setdefault(key, []).append(entry)
            seen.add(passage.text)
            room -= size
    return list(sections.values())


def in_reading_order(section: Iterable[Ranked]) -> list[str]:
    return [entry.passage.text for entry in sorted(section, key=lambda entry: entry.passage.start)]
