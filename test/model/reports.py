"""Random analytic queries: filters, groups, aggregates, orderings and limits."""

from dataclasses import dataclass, field
from random import Random

from expressions import (
    OUT_OF_RANGE, Aggregate, Expression, aggregate, bare_aggregate, condition, reference, scalar,
    some_column,
)
from predicates import OPERATORS, key_prefix
from schema import Schema

Term = Expression | Aggregate

DIRECTIONS = ("", "", " DESC", " DESC", " NULLS FIRST", " DESC NULLS LAST")


@dataclass
class Report:
    where: Expression | None
    outputs: list[Term] = field(default_factory=list)
    is_aggregated: bool = False
    groups: list[Expression] = field(default_factory=list)
    having: list[tuple[Term, str]] = field(default_factory=list)  # each with its test
    order: list[tuple[Term, str]] = field(default_factory=list)  # each with its direction
    limit: int | None = None
    offset: int = 0
    with_ties: bool = False

    @property
    def terms(self) -> list[Term]:
        others = [term for term, _ in self.having + self.order]
        return [*self.outputs, *self.groups, *others, *([self.where] if self.where else [])]

    @property
    def errors(self) -> frozenset[str]:
        return self.chance_errors.union(*(term.errors for term in self.terms))

    @property
    def chance_errors(self) -> frozenset[str]:
        """Those that depend on the order of the rows."""
        overflows = any(
            isinstance(term, Aggregate) and term.is_rounded and term.argument.extreme
            for term in self.terms
        )
        return frozenset([OUT_OF_RANGE] * overflows)

    @property
    def avoidable_errors(self) -> frozenset[str]:
        """Those of rows that a plan need not visit."""
        reads_one_end = self.is_aggregated and not self.groups and all(
            isinstance(term, Aggregate) and term.function in ("min", "max") for term in self.outputs
        )
        if self.limit is not None or reads_one_end:
            return self.errors
        return self.chance_errors | (self.where.errors if self.where else frozenset())

    @property
    def order_clause(self) -> str:
        terms = ", ".join(f"({term.sql}){direction}" for term, direction in self.order)
        return f"ORDER BY {terms}" if terms else ""

    def select(self, outputs: list[str], source: str, narrowing: str = "") -> str:
        """All but the limit."""
        tests = [f"({self.where.sql})"] if self.where else []
        clauses = {
            "WHERE": " AND ".join(tests + [narrowing] * bool(narrowing)),
            "GROUP BY": ", ".join(group.sql for group in self.groups),
            "HAVING": " AND ".join(f"{term.sql} {test}" for term, test in self.having),
        }
        rest = "".join(f" {name} {text}" for name, text in clauses.items() if text)
        return f"SELECT {', '.join(outputs)} FROM {source} t{rest} {self.order_clause}"

    def on(self, source: str, narrowing: str = "") -> str:
        # The names keep ORDER BY from taking a column for an output.
        outputs = [f"{term.sql} AS o{i}" for i, term in enumerate(self.outputs)]
        sql = self.select(outputs, source, narrowing)
        if self.limit is None:
            return sql
        ending = "WITH TIES" if self.with_ties else "ONLY"
        return f"{sql} OFFSET {self.offset} FETCH FIRST {self.limit} ROWS {ending}"


def has_one_spelling(term: Term) -> bool:
    """Equal values of other types may be written differently, as 2.5 and 2.50 are."""
    if isinstance(term, Aggregate):
        return term.function not in ("min", "max") or has_one_spelling(term.argument)
    return term.family in ("integer", "bool", "date", "timestamp", "int4[]")


def steady_aggregate(rng: Random, schema: Schema, known: list[Aggregate]) -> Aggregate:
    """One whose value is the same in every plan, to order or choose groups by."""
    while True:
        candidate = rng.choice(known) if rng.random() < 0.7 else aggregate(rng, schema)
        if not candidate.is_rounded:
            return candidate


def random_groups(rng: Random, schema: Schema) -> list[Expression]:
    shape = rng.choices(("none", "prefix", "any"), (3, 3, 5))[0]
    if shape == "none":
        return []
    if shape == "any":
        return [scalar(rng, schema) for _ in range(rng.choice((1, 1, 1, 2, 2, 3)))]
    groups = [reference(key) for key in schema.keys[: rng.choice((1, 1, 2, 3))]]
    if rng.random() < 0.15:
        groups.append(scalar(rng, schema))
    if rng.random() < 0.2:
        rng.shuffle(groups)
    return groups


def computed_from(term: Term) -> Expression:
    """An output that is computed after the grouping."""
    is_integer = term.function == "count" if isinstance(term, Aggregate) else (
        term.family == "integer"
    )
    if is_integer:
        return Expression(f"({term.sql} / 2)", "integer", term.errors)
    return Expression(f"({term.sql} IS NULL)", "bool", term.errors)


def set_limit(rng: Random, report: Report) -> None:
    report.limit = rng.choice((0, 1, 1, 2, 3, 5, 5, 10, 10, 10, 40, 300))
    report.offset = rng.choice((0, 0, 0, 0, 2, 25))
    report.with_ties = bool(report.order and report.limit) and rng.random() < 0.15


def add_aggregates(rng: Random, schema: Schema, report: Report) -> None:
    report.is_aggregated = True
    report.groups = groups = random_groups(rng, schema)
    aggregates = [aggregate(rng, schema) for _ in range(rng.choice((1, 1, 2, 3, 5)))]
    report.outputs = [*groups, *aggregates]
    # Without their keys, only exact rows can be told apart.
    if all(has_one_spelling(a) and not a.is_rounded for a in aggregates) and rng.random() < 0.2:
        report.outputs = [*aggregates]
    elif groups and rng.random() < 0.05:
        report.outputs = [*groups]
    computed = []
    if groups and rng.random() < 0.3:
        computed = [computed_from(rng.choice([*groups, steady_aggregate(rng, schema, aggregates)]))]
    report.outputs += computed
    rng.shuffle(report.outputs)

    while rng.random() < 0.2:
        term = steady_aggregate(rng, schema, aggregates)
        bound = rng.choice((0, 1, 2, 10, 500))
        test = f"{rng.choice(OPERATORS[2:])} {bound}" if term.is_number else "IS NOT NULL"
        report.having.append((term, test))
    if groups and rng.random() < 0.6:
        terms: list[Term] = [*computed, *groups][: rng.randint(0, len(groups))]
        if not terms or rng.random() < 0.5:
            terms.insert(rng.choice((0, 0, 0, 1)), steady_aggregate(rng, schema, aggregates))
        report.order = [(term, rng.choice(DIRECTIONS)) for term in terms]
    if rng.random() < (0.7 if report.order else 0.05):
        set_limit(rng, report)


def add_rows(rng: Random, schema: Schema, report: Report) -> None:
    report.outputs = [reference(some_column(rng, schema)) for _ in range(rng.randint(1, 4))]
    if rng.random() < 0.6:
        terms = [scalar(rng, schema) for _ in range(rng.choice((1, 1, 2)))]
        report.order = [(term, rng.choice(DIRECTIONS)) for term in terms]
        set_limit(rng, report)
    elif not report.where:
        report.where = condition(rng, schema)


def add_totals(rng: Random, schema: Schema, report: Report) -> None:
    """Of bare columns, as a stride's statistics have them."""
    report.is_aggregated = True
    report.groups = [reference(schema.keys[0])] if rng.random() < 0.4 else []
    report.outputs = [*report.groups, *(bare_aggregate(rng, schema) for _ in range(3))]
    report.where = rng.choice((None, None, Expression(key_prefix(rng, schema), "bool")))


def add_ranking(rng: Random, schema: Schema, report: Report) -> None:
    """The best few of many groups."""
    report.is_aggregated = True
    columns = rng.choice((schema.keys[:1], schema.keys[:2], [some_column(rng, schema)]))
    report.groups = [reference(column) for column in columns]
    score = steady_aggregate(rng, schema, [bare_aggregate(rng, schema) for _ in range(3)])
    report.outputs = [*report.groups, score, aggregate(rng, schema)]
    terms: list[Term] = [score, *report.groups[: rng.randint(0, 2)]]
    report.order = [(term, rng.choice(DIRECTIONS)) for term in terms]
    set_limit(rng, report)


def random_report(rng: Random, schema: Schema) -> Report:
    report = Report(condition(rng, schema) if rng.random() < 0.6 else None)
    shapes = (add_aggregates, add_rows, add_totals, add_ranking)
    rng.choices(shapes, (10, 4, 3, 3))[0](rng, schema, report)
    return report
