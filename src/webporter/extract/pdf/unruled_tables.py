"""Finds the tables that have no grid, by the way their text lines up. Any horizontal rules help.

A line here is a row of the page cut into its likely cells. A full line has several cells.
"""

import re
from bisect import bisect
from collections.abc import Iterator, Sequence
from itertools import chain, pairwise
from statistics import median

from webporter.extract.pdf import cells, listings
from webporter.extract.pdf.cells import Cells
from webporter.extract.pdf.rules import Rule
from webporter.extract.pdf.spans import Row, Span, Word, distance, group, row_text, width
from webporter.extract.pdf.table_columns import MOST_COLUMNS, Columns, cells_of

_FEWEST_ROWS = 3
_BLANK_LINE, _WIDEST_ROW_GAP, _WIDEST_PADDED_GAP = 1.8, 3.2, 4.5  # Distances between baselines, in ems.
_MOST_HEADER_LINES = 7
_MOST_LONE_LINES = 12  # Lines of one cell that may follow each other, as a long cell wraps.
_MOST_RETRIES = 3
_MARKER = re.compile(r"[^\w\s]|o|\(?(\d{1,3}|[a-zA-Z]|[ivx]+)[.)]|\[\w{1,12}\+?\]|\^\S+")
_CATEGORY = re.compile(r"\[[A-Z][A-Za-z ]+\]")  # Texinfo prints "[Function]" beside each definition.
_PAGE_REFERENCE = re.compile(r"((\. ?){4}\s*(Page )?[\divxlc]+|[^\W\d]\)?, \d{1,3})(, \d+)*$")
_SECTION_NUMBER = re.compile(r"\d+(\.\d+)*\.?")
_TICK = re.compile(r"(-?\d{1,9})(\.0+)?%?")
_NUMBERED_EQUATION = re.compile(r"[^\d\s] \(\d{1,3}\)$|^\(\d{1,3}\)$")
_OPERATOR = re.compile(r"[=∑∫∏√≤≥∈≡⇒→⊕]")


def divide(rows: Sequence[Row], rules: Sequence[Rule]) -> Iterator[list[Row]]:
    """Yield the runs of rows between the tables, and each table as a run of one row with one span."""
    done = 0
    for start, end, found in _tables(rows, rules):
        yield list(rows[done:start])
        yield [[found]]
        done = end
    yield list(rows[done:])


def _tables(rows: Sequence[Row], rules: Sequence[Rule]) -> Iterator[tuple[int, int, Span]]:
    """Yield where each table starts and ends, and its span."""
    lines = [cells_of(row) for row in rows]
    done = 0
    for run in _runs(lines, 0, len(lines)):
        pending = [(run, _MOST_RETRIES)]
        while pending:
            run, retries = pending.pop()
            start = _start_of_header(lines, range(done, run.start), lines[run.start : run.stop], rules)
            if found := table(rows[start : run.stop], rules):
                yield start, run.stop, found
                done = run.stop
            elif retries and len(run) > _FEWEST_ROWS:  # It may be two tables, or one and the text near it.
                gap, cut = max((distance(lines[n - 1], lines[n]), n) for n in run[1:])
                parts = [*_runs(lines, run.start, cut), *_runs(lines, cut, run.stop)] if gap > 1.5 else []
                pending += [(part, retries - 1) for part in reversed(parts)]


def _runs(lines: Sequence[Row], start: int, stop: int) -> Iterator[range]:
    """Yield each run of lines that could be one table."""
    while start < stop:
        if _is_full(lines[start]):
            yield (run := range(start, _end_of_table(lines, start, stop)))
            start = run.stop
        else:
            start += 1


def table(rows: Sequence[Row], rules: Sequence[Rule]) -> Span | None:
    """Return a span that holds the table which the rows form, if they form one."""
    lines = [cells_of(row) for row in rows]
    full = list(filter(_is_full, lines))
    if len(full) < 2 or not 2 <= len(columns := Columns(full)) <= MOST_COLUMNS:
        return None
    lines = [[part for cell in line for part in columns.split(cell)] for line in lines]
    ruled = [_is_ruled_off(above, below, rules) for above, below in pairwise(lines)]
    if not _is_regular(lines, columns, has_rules=any(ruled)) or _is_other_text(rows, lines, columns, ruled):
        return None
    placed = [columns.place(line) for line in lines]
    header = _header_length(placed, ruled)
    texts = _header_rows(lines[:header], columns, rules)
    for row in _body_rows(placed[header:], ruled[header:]):
        texts.append({column: cells.cell_text(cell) for column, cell in cells.merged(row).items()})
    return cells.table_span(list(chain(*rows)), texts, columns.edges, any(ruled)) if len(texts) > 1 else None


def _is_full(line: Row) -> bool:
    """Return whether a line has several cells, other than a list's marker and its text or two sentences."""
    if len(line) < 2 or any(span.table for span in line) or _CATEGORY.fullmatch(line[-1].text):
        return False
    if len(line) > 2:
        return True
    first, second = line
    are_sentences = first.text.endswith(".") and len(first.words) > 3 and second.text[0].isalpha()
    if are_sentences and second.left - first.right < 1.6 * first.size:
        return False
    return not (_MARKER.fullmatch(first.text) or _interrupts(line))


def _interrupts(line: Row) -> bool:
    """Return whether a line is a caption or a ruled table, neither of which can be part of a table."""
    return any(span.table for span in line) or (len(line) < 3 and bool(cells.CAPTION.match(line[0].text)))


def _end_of_table(lines: Sequence[Row], start: int, stop: int) -> int:
    """Return the end of the run of lines that could be the same table as the one at `start`."""
    end, last_full = start + 1, lines[start]
    left, right = last_full[0].left, last_full[-1].right
    for number in range(start + 1, stop):
        line, gap = lines[number], distance(lines[number - 1], lines[number])
        widest_gap = _WIDEST_PADDED_GAP if _has_same_columns(last_full, line) else _WIDEST_ROW_GAP
        if gap > widest_gap or _interrupts(line) or number - end >= _MOST_LONE_LINES:
            break
        if gap > _BLANK_LINE and line[0].size > 1.15 * max(cell.size for cell in last_full):  # A heading.
            break
        if _is_full(line):
            if gap > _BLANK_LINE and _starts_anew(last_full, line, is_first=number == start + 1):
                break
            end, last_full = number + 1, line
            left, right = min(left, line[0].left), max(right, line[-1].right)
        elif _is_prose(line, last_full, right - left, gap) or (gap > 2.5 and number == start + 1):
            break
        elif end == number and gap < 1.6 and _is_wrapped_cell(line, last_full):
            end = number + 1
    return end


def _has_same_columns(above: Row, below: Row) -> bool:
    return len(above) == len(below) > 2 and all(
        abs(a.left - b.left) < 1 for a, b in zip(above, below, strict=True)
    )


def _is_prose(line: Row, full: Row, table_width: float, gap: float) -> bool:
    crosses = line[0].left < full[0].right and line[-1].right > full[1].left
    is_centred = line[0].left > full[0].left + 4 * line[0].size
    introduces = gap > _BLANK_LINE and line[-1].text.endswith(":")
    return crosses and (introduces or width(line) > 0.6 * table_width) and not is_centred


def _starts_anew(above: Row, below: Row, is_first: bool) -> bool:
    """Return whether a line after a gap has other columns than the one before it."""
    above, below = above[:MOST_COLUMNS], below[:MOST_COLUMNS]
    overlaps = [[a.left < b.right and b.left < a.right for a in above] for b in below]
    if is_first:  # It may be a running header: a title, and a page number far to its left or right.
        is_wider = above[-1].left > below[-1].right + above[-1].size
        starts_apart = above[0].right < below[0].left or (len(below) > 2 and overlaps[0][0])
        return is_wider or (len(above) == 2 and starts_apart)
    if len(below) > len(above) and cells.is_number(below[-1].text):  # The first row under a header.
        return False
    clashes = sum(sum(row) > 1 for row in chain(overlaps, zip(*overlaps, strict=True)))
    return clashes > len(below) // 4


def _is_wrapped_cell(line: Row, above: Row) -> bool:
    under = [cell for cell in above if cell.left < line[-1].right and line[0].left < cell.right]
    if len(under) != 1 or line[0].size < under[0].size - 0.5:
        return False
    return under[0] is not above[0] or (line[0].text[0].islower() and above[0].text[0].isupper())


def _start_of_header(lines: Sequence[Row], before: range, body: Sequence[Row], rules: Sequence[Rule]) -> int:
    """Return where a table starts, as the lines of its header need not line up with those of its body."""
    left, right = min(line[0].left for line in body), max(line[-1].right for line in body)
    first_column_end, size = min(line[0].right for line in body), body[0][0].size
    # The first rows may follow the title of their group, which has far fewer cells than a header.
    lacks_header = len(body) > 1 and _is_data(body[0] if 2 * len(body[0]) >= len(body[1]) else body[1])
    start = before.stop
    for number in reversed(before[-_MOST_HEADER_LINES:]):
        line, below = lines[number], lines[number + 1]
        is_within = left - 3 * size < line[0].left and line[-1].right < right + 4 * size
        is_alike = line[0].size < 1.25 * size and not _interrupts(line)
        is_ruled_off = _run_across(_rules_between(line, below, rules), left + size, right - size)
        if not (is_within and is_alike) or distance(line, below) > (5 if lacks_header else 2.2):
            break
        if is_ruled_off and not lacks_header:  # That is the rule along the table's top.
            break
        if number and _continues_caption(lines[number - 1], line, rules):
            break
        if _is_full(line) or line[0].left > first_column_end:
            start, lacks_header = number, lacks_header and not _is_full(line)
        elif width(line) > 0.45 * (right - left):  # A shorter line may be the first column's title.
            break
    return start


def _continues_caption(above: Row, line: Row, rules: Sequence[Rule]) -> bool:
    is_next_line = len(line) == 1 and distance(above, line) < 1.4 and not _rules_between(above, line, rules)
    return is_next_line and bool(cells.CAPTION.match(above[0].text))


def _is_data(line: Row) -> bool:
    """Return whether a line has numbers after its first cell, other than the years that head columns."""
    numbers = sum(cells.is_number(cell.text) and not cells.YEAR.fullmatch(cell.text) for cell in line[1:])
    return 3 * numbers >= len(line)


def _rules_between(above: Row, below: Row, rules: Sequence[Rule]) -> Sequence[Rule]:
    return rules[bisect(rules, (above[0].baseline,)) : bisect(rules, (below[0].middle,))]


def _run_across(rules: Sequence[Rule], left: float, right: float) -> bool:
    """Return whether the rules, which may be one for each column, reach from `left` to `right`."""
    return any(rule.covers(left) for rule in rules) and any(rule.covers(right) for rule in rules)


def _is_ruled_off(above: Row, below: Row, rules: Sequence[Rule]) -> bool:
    left, right = min(above[0].left, below[0].left), max(above[-1].right, below[-1].right)
    return _run_across(_rules_between(above, below, rules), left + 1, right - 1)


def _is_regular(lines: Sequence[Row], columns: Columns, has_rules: bool) -> bool:
    """Return whether enough lines fill the columns and line up in them, unlike the labels of a figure."""
    full = list(filter(_is_full, lines))
    titles = next((n for n, line in enumerate(full[:_MOST_HEADER_LINES]) if _is_data(line)), 0)
    fitting = list(filter(columns.fits, full))
    fewest = _FEWEST_ROWS - 1 if has_rules and len(columns) > 2 else _FEWEST_ROWS
    if len(full) < fewest or len(fitting) < max(2, fewest - (len(columns) > 2), 0.5 * (len(full) - titles)):
        return False
    found = list(chain(*full))
    second_fullest = sorted(map(len, fitting))[-2]
    if second_fullest < 0.5 * len(columns) or len(found) < 0.4 * len(full) * len(columns):
        return False
    level = [line for line in full if abs(line[0].baseline - line[-1].baseline) < 0.15 * line[0].size]
    if cells.are_labels(found) or not (has_rules or 2 * len(level) > len(full)):
        return False
    across = [line for line in lines if line[0].baseline > full[0][0].baseline and not columns.fits(line)]
    if not has_rules and not titles and len(across) >= len(fitting):
        return False
    body = [line for line in fitting if line[0].baseline >= full[titles][0].baseline]
    return columns.share_aligned(body or fitting) > 0.7


def _is_other_text(
    rows: Sequence[Row], lines: Sequence[Row], columns: Columns, ruled: Sequence[bool]
) -> bool:
    """Recognise what lines up but is no table: contents, an index, prose, a listing, formulas or a list."""
    full, texts = list(filter(_is_full, lines)), list(map(row_text, rows))
    if 2 * sum(bool(_PAGE_REFERENCE.search(text)) for text in texts) >= len(full):
        return True
    if len(columns) <= 3 and _is_axis([line[0].text for line in lines]):
        return True
    if sum(ruled) < 2 and any(map(_NUMBERED_EQUATION.search, texts)) and any("=" in text for text in texts):
        return True
    is_first_bold = all(cell.is_bold and not cell.monospaced for cell in full[0])
    has_bold_header = is_first_bold and not full[-1][-1].is_bold
    if sum(ruled) > 2 or ((any(ruled) or has_bold_header) and len(columns) > 2):
        return False
    words = [median(len(line[side].words) for line in full) for side in (0, -1)]
    is_prose = min(words) > 4 and len(columns) < 4
    statements = sum(text.endswith((";", "{", "}", "\\")) for text in texts)
    is_listing = 2 * max(statements, sum(map(listings.is_code, rows))) > len(rows)
    is_terse = median(len(cell.text) for cell in chain(*full)) < 12
    are_formulas = is_terse and 2 * sum(bool(_OPERATOR.search(text)) for text in texts) >= len(full)
    is_list = len(columns) == 2 and len(lines) > 3 * len(full) and not any(ruled)
    are_headings = all(
        len(line) == 2 and line[1].is_bold and _SECTION_NUMBER.fullmatch(line[0].text) for line in full
    )
    return is_prose or is_listing or are_formulas or is_list or are_headings


def _is_axis(labels: Sequence[str]) -> bool:
    """Return whether the whole numbers among some labels fall in even steps, as on the side of a chart."""
    values = [int(found[1]) for label in labels if (found := _TICK.fullmatch(label.replace(",", "")))]
    steps = {higher - lower for higher, lower in pairwise(values)}
    fall_evenly = len(values) >= _FEWEST_ROWS and len(steps) == 1 and min(steps) > 1
    return fall_evenly and not cells.YEAR.fullmatch(str(values[0]))


def _header_length(lines: Sequence[Cells], ruled: Sequence[bool]) -> int:
    """Return how many lines the header has: those above the first rule, or else above the first numbers."""
    top = lines[: _MOST_HEADER_LINES + 1]
    data = [number for number, line in enumerate(top) if _is_data(cells.spans_in(line))]
    for number in range(1, data[1] + 1 if data[1:] else len(top)):
        is_near_top = bool(data) or len(lines) > 2 * number
        if ruled[number - 1] and is_near_top and any(0 in line for line in lines[: number + 1]):
            return number
    length = data[0] if data else 0
    while length > 1 and lines[length - 1].keys() == {0}:  # The title of the first group of rows.
        length -= 1
    return length if sum(0 in line for line in lines[:length]) <= 2 else 0


def _header_rows(lines: Sequence[Row], columns: Columns, rules: Sequence[Rule]) -> list[dict[int, str]]:
    """Join the header's lines in each column. A title over several columns gets a row above theirs."""
    stacks: dict[range, list[Span]] = {}
    for line, below in pairwise(lines):
        for title in line:
            under = _columns_under(title, line, columns, _rules_between(line, below, rules))
            stacks.setdefault(under, []).append(title)
    for title in chain(*lines[-1:]):
        stacks.setdefault(columns.covered_by(title), []).append(title)
    rows: list[dict[int, str]] = []  # From the bottom up.
    for under in sorted(stacks, key=lambda under: -stacks[under][-1].baseline):
        level = max((n + 1 for n, row in enumerate(rows) if not row.keys().isdisjoint(under)), default=0)
        if level == len(rows):
            rows.append({})
        rows[level] |= dict.fromkeys(under, cells.cell_text(stacks[under]))
    return rows[::-1]


def _columns_under(title: Span, line: Row, columns: Columns, rules: Sequence[Rule]) -> range:
    """Return the columns that a title is for. A short rule under it shows them, if there is one."""
    for rule in rules:
        if [cell for cell in line if rule.covers((cell.left + cell.right) / 2)] == [title]:
            under = columns.covered_by(Word("", rule.start + title.size / 2, rule.end - title.size / 2))
            if under.start > 0:
                return under
    return columns.centred_under(title, line)


def _body_rows(lines: Sequence[Cells], ruled: Sequence[bool]) -> Iterator[list[Cells]]:
    """Yield the lines of each row. Where there are many rules, each row may have its own."""
    bands = [[lines[n] for n in band] for band in group(range(len(lines)), lambda _, n: not ruled[n - 1])]
    is_each_ruled = len(bands) > 2 and all(
        sum(bool(cells.numbers_in(line)) for line in band) <= 1 for band in bands
    )
    for band in bands:
        is_titled_group = band[0].keys() == {0} and sum(0 not in line and len(line) > 1 for line in band) > 1
        if is_each_ruled and sum(0 in line and len(line) > 1 for line in band) <= 2 and not is_titled_group:
            yield band
        else:
            yield from cells.rows_in(band)
