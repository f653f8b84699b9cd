"""
Judges an answer to an analytic query, where more than one may be right.

Heap runs a query that describes them all. For each row it gives the places that
ties let it take, the spellings that each value may have, and how far the order
of additions may move a float.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

from cluster import Failure, Outcome, Row
from expressions import Aggregate
from reports import Report, Term, has_one_spelling

SEPARATOR = b"\x1f"
SETUP = (
    "CREATE FUNCTION spellings(anycompatiblearray, anycompatible) RETURNS text "
    "IMMUTABLE LANGUAGE sql AS $$ SELECT string_agg(DISTINCT format('%s', v) COLLATE \"C\", "
    f"chr({ord(SEPARATOR)})) FROM unnest($1) v WHERE v = $2 $$",
)
EPSILON = {"float4": 2.0**-23, "float8": 2.0**-52}


def is_rounded(term: Term) -> bool:
    return isinstance(term, Aggregate) and term.is_rounded


def described(report: Report, term: Term) -> str:
    """Its right spellings; or if it is rounded, its value and the most that it may be off."""
    if isinstance(term, Aggregate) and term.is_rounded:
        value = term.argument.sql
        magnitude = term.call("sum", f"abs({value})::numeric")
        additions = term.call("count", value) if term.function == "sum" else "2"
        epsilon = EPSILON[term.argument.family if term.function == "sum" else "float8"]
        return f"{term.sql} || ' ' || 2 * {magnitude} * {additions} * {epsilon}"
    if has_one_spelling(term) or not report.is_aggregated:
        return term.sql
    if isinstance(term, Aggregate):
        return f"spellings({term.call('array_agg', term.argument.sql)}, {term.sql})"
    return f"spellings(array_agg({term.sql}), {term.sql})"


def description(report: Report, source: str) -> str:
    """The query for heap. Rows start with their first and last possible places."""
    window = f"OVER ({report.order_clause})"
    outputs = [f"{described(report, term)} AS o{i}" for i, term in enumerate(report.outputs)]
    # Counting all the rows keeps the limit from hiding an error in a later one.
    last_place = f"least(count(*) {window}, count(*) OVER ())"
    sql = report.select([f"rank() {window}", last_place, *outputs], source)
    if report.limit is None or not report.order:
        return sql
    return f"{sql} FETCH FIRST {max(report.offset + report.limit, 1)} ROWS WITH TIES"


def is_close(value: bytes | None, expected: bytes | None) -> bool:
    if value is None or expected is None:
        return value == expected
    center, margin = expected.split()
    if not math.isfinite(float(center)) or not any(digit in b"123456789" for digit in margin):
        return value == center
    return abs(float(value) - float(center)) <= float(margin)


@dataclass(eq=False)
class Candidate:
    places: range
    cells: Row


class Judge:
    def __init__(self, report: Report, heap: Outcome) -> None:
        """Takes heap's answer to the description."""
        if heap.failed and heap.sqlstate not in report.errors:
            raise Failure(f"the model wrote a bad statement: {description(report, 't')}\n{heap}")
        self._report = report
        self._heap = heap
        self._rounded = [i for i, term in enumerate(report.outputs) if is_rounded(term)]
        self._exact = [i for i, term in enumerate(report.outputs) if not is_rounded(term)]
        self._candidates: dict[Row, list[Candidate]] = defaultdict(list)
        for row in heap.rows:
            candidate = Candidate(range(int(row[0] or 0), int(row[1] or 0) + 1), row[2:])
            cells = (candidate.cells[i] for i in self._exact)
            for key in product(*([None] if c is None else c.split(SEPARATOR) for c in cells)):
                self._candidates[key].append(candidate)

    def objection(self, answer: Outcome) -> str:
        """Empty if the answer is right."""
        report, heap = self._report, self._heap
        if answer.failed:
            # Which of several errors comes first depends on the order of the rows.
            allowed = report.errors if heap.failed else report.chance_errors
            return "" if answer.sqlstate in allowed else f"heap: {heap}\ndynamic: {answer}"
        if heap.failed:
            is_avoidable = heap.sqlstate in report.avoidable_errors
            return "" if is_avoidable else f"heap: {heap}\ndynamic: {answer}"
        return self._objection_to_rows(answer.rows)

    def _objection_to_rows(self, rows: Sequence[Row]) -> str:
        report = self._report
        count = max(len(self._heap.rows) - report.offset, 0)
        if report.limit is not None and not report.with_ties:
            count = min(count, report.limit)
        if len(rows) != count:
            return f"{len(rows)} rows instead of {count}: {rows[:5]}\nheap: {self._heap.rows[:5]}"

        # Each list loses a candidate once it is taken, which keeps many equal rows cheap.
        left = {key: each[::-1] for key, each in self._candidates.items()}
        taken: set[Candidate] = set()
        for place, row in enumerate(rows, report.offset + 1):
            alike = left.get(tuple(row[i] for i in self._exact), [])
            for index in reversed(range(len(alike))):
                candidate = alike[index]
                if candidate not in taken and place in candidate.places and all(
                    is_close(row[i], candidate.cells[i]) for i in self._rounded
                ):
                    taken.add(alike.pop(index))
                    break
            else:
                near = [(c.places, c.cells) for c in alike[:3]] or self._nearest(row)
                return f"row {place} is wrong: {row}\nthe nearest of heap's, with places: {near}"
        return ""

    def _nearest(self, row: Row) -> Row:
        return max(self._heap.rows, key=lambda other: sum(a == b for a, b in zip(row, other[2:])))
