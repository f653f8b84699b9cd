"""Random expressions and aggregate calls, with what a comparison must allow for."""

from __future__ import annotations

from dataclasses import dataclass, replace
from random import Random

from datatypes import BY_NAME, COLLATIONS
from predicates import OPERATORS, predicate, value_test
from schema import Column, Schema

OUT_OF_RANGE = "22003"
DATETIME_OVERFLOW = "22008"
DIVISION_BY_ZERO = "22012"
NOT_AN_INTEGER = "0A000"  # NaN or infinity, cast from numeric

FAMILIES = {
    **dict.fromkeys(("int2", "int4", "int8", "amount"), "integer"),
    **dict.fromkeys(("text", "varchar", "bpchar", "char", "label"), "text"),
    **dict.fromkeys(("timestamp", "timestamptz"), "timestamp"),
    **dict.fromkeys(("time", "mood", "interval"), "ordered"),
    **{name: name for name in ("float4", "float8", "numeric", "bool", "date", "int4[]")},
}
FLOATS = ("float4", "float8")
NUMBERS = ("integer", "numeric", *FLOATS)
ORDERED = (*NUMBERS, "text", "date", "timestamp", "ordered")
CONSTANTS = {
    "integer": ("1", "2", "7", "(-1)", "3::int2", "100", "0", "1000000", "4000000000"),
    "numeric": ("0.5", "1.10", "100.0", "0.001", "(-3.25)", "1e10"),
    "float4": ("0.1::float4", "2::float4"),
    "float8": ("0.1::float8", "1e6::float8"),
}


@dataclass(frozen=True)
class Expression:
    sql: str
    family: str
    errors: frozenset[str] = frozenset()  # the SQLSTATEs that some row may raise
    extreme: bool = False  # it may be so large that a sum of floats overflows
    dyadic: bool = False  # as a float, its sums are exact

    def derive(self, sql: str, family: str, *others: Expression, raises: str = "") -> Expression:
        inputs = (self, *others)
        errors = frozenset(raises.split()).union(*(each.errors for each in inputs))
        return Expression(sql, family, errors, any(each.extreme for each in inputs))


@dataclass(frozen=True)
class Aggregate:
    function: str
    argument: Expression
    condition: Expression | None = None
    distinct: bool = False

    def call(self, function: str, argument: str) -> str:
        """Another aggregate of the same rows."""
        clause = f" FILTER (WHERE {self.condition.sql})" if self.condition else ""
        return f"{function}({argument}){clause}"

    @property
    def sql(self) -> str:
        return self.call(self.function, "DISTINCT " * self.distinct + self.argument.sql)

    @property
    def errors(self) -> frozenset[str]:
        return self.argument.errors | (self.condition.errors if self.condition else frozenset())

    @property
    def is_rounded(self) -> bool:
        """Does it depend on the order of the rows?"""
        adds_floats = self.function in ("sum", "avg") and self.argument.family in FLOATS
        return adds_floats and not self.argument.dyadic

    @property
    def is_number(self) -> bool:
        return self.function == "count" or self.argument.family in NUMBERS


def family_of(column: Column) -> str:
    return FAMILIES.get(column.type.name.partition("(")[0], "other")


def reference(column: Column) -> Expression:
    datatype = column.type
    extreme = bool(datatype.edges) and not datatype.dyadic
    return Expression(column.name, family_of(column), extreme=extreme, dyadic=datatype.dyadic)


def some_column(rng: Random, schema: Schema, families: tuple[str, ...] = ()) -> Column:
    """Of any family, if the table has none of these."""
    columns = [column for column in schema.columns if not column.type.large]
    return rng.choice([column for column in columns if family_of(column) in families] or columns)


def common_family(left: Expression, right: Expression) -> str:
    families = {left.family, right.family}
    if len(families) == 1:
        return left.family
    return "float8" if families & set(FLOATS) else "numeric"


def number(rng: Random, schema: Schema, depth: int = 2) -> Expression:
    if depth == 0 or rng.random() < 0.35:
        return reference(some_column(rng, schema, NUMBERS))
    left = number(rng, schema, depth - 1)
    shape = rng.choices(("arithmetic", "cast", "choice", "function"), (6, 2, 2, 1))[0]
    if shape == "cast":
        name = rng.choice(("int2", "int4", "int8", "int8", "numeric", "numeric(12,1)", *FLOATS))
        family = FAMILIES[name.partition("(")[0]]
        return left.derive(f"{left.sql}::{name}", family, raises=f"{OUT_OF_RANGE} {NOT_AN_INTEGER}")
    if shape == "function":
        sql = f"{rng.choice(('abs', '-'))}({left.sql})"
        return left.derive(f"({sql})", left.family, raises=OUT_OF_RANGE)

    if rng.random() < 0.5:
        right = number(rng, schema, depth - 1)
    else:
        family = rng.choice((left.family, left.family, "integer", rng.choice(NUMBERS)))
        right = Expression(rng.choice(CONSTANTS[family]), family)
    if shape == "choice":
        return choice(rng, schema, left, right)
    family = common_family(left, right)
    operator = rng.choice("++--**/" + "%" * (family not in FLOATS))
    if rng.random() < 0.2:
        left, right = right, left
    raises = OUT_OF_RANGE + f" {DIVISION_BY_ZERO}" * (operator in "/%")
    return left.derive(f"({left.sql} {operator} {right.sql})", family, right, raises=raises)


def choice(rng: Random, schema: Schema, left: Expression, right: Expression) -> Expression:
    """The cast keeps real from winning over an integer or numeric, as it would here."""
    family = common_family(left, right)
    first = f"{left.sql}::float8" if family == "float8" else left.sql
    sql = rng.choice((
        f"coalesce({first}, {right.sql})",
        f"greatest({first}, {right.sql})",
        f"(CASE WHEN {value_test(rng, schema)} THEN {first} ELSE {right.sql} END)",
        f"(CASE WHEN {value_test(rng, schema)} THEN {first} "
        f"WHEN {value_test(rng, schema)} THEN {right.sql} END)",
    ))
    return left.derive(sql, family, right)


def of_column(rng: Random, column: Column) -> Expression:
    """A function of one column, with few values if there is one."""
    name, value = column.name, reference(column)
    forms = {
        "integer": [(f"({name} % 7)", "integer", ""), (f"({name} / 100)", "integer", "")],
        "numeric": [(f"round({name})", "numeric", "")],
        "bool": [(f"(NOT {name})", "bool", ""), (f"{name}::int", "integer", "")],
        "date": [(f"({name} + 30)", "date", DATETIME_OVERFLOW),
                 (f"({name} - date '2021-01-01')", "integer", DATETIME_OVERFLOW),
                 (f"extract(year FROM {name})", "numeric", "")],
        "timestamp": [(f"{name}::date", "date", ""),
                      (f"date_trunc('month', {name})", "timestamp", ""),
                      (f"({name} + interval '3 days')", "timestamp", DATETIME_OVERFLOW)],
        "text": [(f"length({name})", "integer", ""), (f"left({name}, 2)", "text", ""),
                 (f"lower({name})", "text", ""), (f"({name} || 'x')", "text", ""),
                 (f"coalesce({name}, 'a')", "text", ""),
                 (f"({name} COLLATE {rng.choice(COLLATIONS)})", "text", "")],
    }.get(value.family, [(f"({name} IS NULL)", "bool", "")])
    sql, family, raises = rng.choice(forms)
    return value.derive(sql, family, raises=raises)


def scalar(rng: Random, schema: Schema, families: tuple[str, ...] = ()) -> Expression:
    """Mostly a column."""
    column = some_column(rng, schema, families)
    shape = rng.random()
    if shape < 0.7:
        return reference(column)
    value = of_column(rng, column)
    if shape < 0.87 and (not families or value.family in families):
        return value
    return number(rng, schema)


def column_pair(rng: Random, schema: Schema) -> Expression:
    families = rng.choice((NUMBERS, NUMBERS, ("date", "timestamp")))
    left, right = (some_column(rng, schema, families) for _ in range(2))
    if family_of(left) not in families:
        return Expression(value_test(rng, schema), "bool")
    return Expression(f"{left.name} {rng.choice(OPERATORS)} {right.name}", "bool")


def guarded_test(rng: Random, schema: Schema) -> Expression:
    """Raises no error, unless its second arm is computed ahead of the first."""
    divisor = f"(SELECT {rng.choice((0, 0, 7))})"
    column = some_column(rng, schema, ("integer",))
    test = f"{column.name} {rng.choice(OPERATORS)} 70 / {divisor}"
    return Expression(f"({divisor} = 0 OR {test})", "bool")


def condition(rng: Random, schema: Schema, depth: int = 2) -> Expression:
    shape = rng.choices(
        ("value", "key", "pair", "number", "flag", "connective", "truth", "guarded"),
        (8, 2, 1, 2, 1, 3 * depth, depth, 0.4),
    )[0]
    if shape == "guarded":
        return guarded_test(rng, schema)
    if shape == "pair":
        return column_pair(rng, schema)
    if shape == "number":
        value = number(rng, schema)
        bound = BY_NAME[rng.choice(("int4", "numeric", "float8"))].sample(rng, 100)
        return value.derive(f"{value.sql} {rng.choice(OPERATORS)} {bound}", "bool")
    if shape == "flag" and family_of(flag := some_column(rng, schema, ("bool",))) == "bool":
        return reference(flag)
    if shape == "connective":
        left, right = condition(rng, schema, depth - 1), condition(rng, schema, depth - 1)
        connective = rng.choice(("AND", "AND", "OR", "OR", "OR", "AND NOT", "OR NOT"))
        return left.derive(f"({left.sql}) {connective} ({right.sql})", "bool", right)
    if shape == "truth":
        inner = condition(rng, schema, depth - 1)
        test = rng.choice(("IS NOT TRUE", "IS FALSE", "IS NOT FALSE", "IS NULL", "= false"))
        return replace(inner, sql=f"({inner.sql}) {test}")
    return Expression((predicate if shape == "key" else value_test)(rng, schema), "bool")


def aggregate(rng: Random, schema: Schema) -> Aggregate:
    function = rng.choices(
        ("count", "sum", "avg", "min", "max", "bool_and", "bool_or"), (4, 6, 3, 3, 3, 1, 1)
    )[0]
    if function == "count":
        argument = scalar(rng, schema) if rng.random() < 0.4 else Expression("*", "other")
    elif function in ("sum", "avg"):
        argument = number(rng, schema, rng.choice((0, 0, 1, 2)))
    elif function in ("min", "max"):
        argument = scalar(rng, schema, ORDERED)
    else:
        argument = condition(rng, schema, 1)
    # DISTINCT is for the executor, which must then take over the whole query.
    distinct = function == "count" and argument.sql != "*" and rng.random() < 0.05
    test = condition(rng, schema, 1) if rng.random() < 0.2 else None
    return Aggregate(function, argument, test, distinct)


def bare_aggregate(rng: Random, schema: Schema) -> Aggregate:
    function = rng.choice(("count", "sum", "sum", "avg", "min", "max"))
    if function == "count" and rng.random() < 0.5:
        return Aggregate(function, Expression("*", "other"))
    families = NUMBERS if function in ("sum", "avg") else ORDERED
    return Aggregate(function, reference(some_column(rng, schema, families)))
