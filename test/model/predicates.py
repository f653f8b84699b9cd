"""Random WHERE clauses. None can raise an error that depends on which rows it meets."""

from collections.abc import Callable
from random import Random

from datatypes import BY_NAME, COLLATIONS, LAST_DATE, DataType
from schema import Column, Schema, join_names

OPERATORS = ("=", "=", "<", "<=", ">", ">=", "<>")
PATTERNS = ("a%", "ab%", "ab1%", "A\\_%", "A_%", "z\\%%", "é%", "a", "a %", "%1", "B_", "", "ÿ%")


def operand_type(rng: Random, column: Column) -> str:
    if column.type.relatives and rng.random() < 0.35:
        return rng.choice(column.type.relatives)
    return column.type.name


def named_type(column: Column, type_name: str) -> DataType:
    """The column's own, if the name allows, for its values are the ones that rows have."""
    is_own = type_name == column.type.name and not column.type.large
    return column.type if is_own else BY_NAME[type_name]


def operand(rng: Random, column: Column, type_name: str) -> str:
    value = named_type(column, type_name).sample(rng, column.span + 1)
    if rng.random() < 0.03:
        value = f"NULL::{type_name}"
    # A name has a collation of its own, which would clash with the column's.
    return f'{value} COLLATE "C"' if type_name == "name" else value


def comparison(rng: Random, column: Column, operator: str = "") -> str:
    type_name = operand_type(rng, column)
    value = operand(rng, column, type_name)
    if rng.random() < 0.15 and type_name != "name":
        value = f"(SELECT {value})"
    if column.type.textual and rng.random() < 0.3:
        value += f" COLLATE {rng.choice(COLLATIONS)}"
    sides = [column.name, value]
    if rng.random() < 0.2:
        sides.reverse()
    return f" {operator or rng.choice(OPERATORS)} ".join(sides)


def interval(rng: Random, column: Column) -> str:
    lower = comparison(rng, column, rng.choice((">", ">=")))
    return f"{lower} AND {comparison(rng, column, rng.choice(('<', '<=')))}"


def membership(rng: Random, column: Column) -> str:
    type_name = operand_type(rng, column)
    values = ", ".join(operand(rng, column, type_name) for _ in range(rng.randint(1, 8)))
    if type_name.endswith("[]") or rng.random() < 0.4:
        test = rng.choice(("IN", "IN", "IN", "NOT IN"))
        # IN would cast the dates to the column's type, which cannot hold the last one.
        if LAST_DATE in values and column.type.name != "date":
            return f"{column.name} {'= ANY' if test == 'IN' else '<> ALL'} (ARRAY[{values}])"
        return f"{column.name} {test} ({values})"
    test = rng.choice(("= ANY", "= ANY", "= ANY", "< ANY", ">= ALL", "= ALL"))
    if rng.random() < 0.05:
        return f"{column.name} {test} ('{{}}')"
    return f"{column.name} {test} (ARRAY[{values}])"


def nullness(rng: Random, column: Column) -> str:
    if rng.random() < 0.5:
        return f"{column.name} IS NOT DISTINCT FROM {column.sample(rng)}"
    return f"{column.name} IS {rng.choice(('NULL', 'NOT NULL'))}"


def pattern(rng: Random, column: Column) -> str:
    if not column.type.textual:
        return comparison(rng, column)
    operator = rng.choice(("LIKE", "LIKE", "LIKE", "NOT LIKE", "ILIKE", "^@", "~>=~", "~<~"))
    return f"{column.name} {operator} '{rng.choice(PATTERNS)}'"


COLUMN_TESTS: tuple[Callable[[Random, Column], str], ...] = (
    *(comparison, interval, membership, pattern) * 2,
    nullness,
)


def key_prefix(rng: Random, schema: Schema) -> str:
    """Fixes some leading key columns and tests the next one."""
    fixed = rng.randrange(len(schema.keys))
    terms = [
        comparison(rng, column, "=") if rng.random() < 0.75 else membership(rng, column)
        for column in schema.keys[:fixed]
    ]
    terms.append(rng.choice(COLUMN_TESTS)(rng, schema.keys[fixed]))
    rng.shuffle(terms)
    return " AND ".join(terms)


def whole_key(rng: Random, schema: Schema) -> str:
    return f"({join_names(schema.keys)}) = ({', '.join(schema.sample_key(rng))})"


def row_comparison(rng: Random, schema: Schema) -> str:
    columns = schema.keys[: rng.randint(1, len(schema.keys))]
    values = ", ".join(operand(rng, column, operand_type(rng, column)) for column in columns)
    return f"({join_names(columns)}) {rng.choice(OPERATORS)} ({values})"


def large_test(rng: Random, column: Column) -> str:
    """Statistics keep only the start of such values."""
    if column.type.name != "bytea" and rng.random() < 0.2:
        return f"{column.name} LIKE '{rng.choice(('a1%', 'a%', 'c4%', ''))}'"
    if rng.random() < 0.2:
        return nullness(rng, column)
    return f"{column.name} {rng.choice(OPERATORS)} {column.sample(rng)}"


def edge_test(rng: Random, column: Column) -> str:
    """Awkward values are rare among the rows, so they decide whether a stride is skipped."""
    datatype = named_type(column, operand_type(rng, column))
    if not datatype.edges or datatype.name == "name":
        return nullness(rng, column)
    return f"{column.name} {rng.choice(OPERATORS)} ({rng.choice(datatype.edges)})::{datatype.name}"


def value_test(rng: Random, schema: Schema) -> str:
    """Favours the columns that are not in the key."""
    column = rng.choice([*schema.columns, *schema.values * 2])
    if column.type.large:
        return large_test(rng, column)
    return rng.choice((*COLUMN_TESTS, nullness, edge_test, edge_test))(rng, column)


def combination(rng: Random, schema: Schema) -> str:
    connective = rng.choice(("AND", "AND", "OR", "OR", "AND NOT"))
    return f"({predicate(rng, schema)}) {connective} ({predicate(rng, schema)})"


def predicate(rng: Random, schema: Schema) -> str:
    shapes = (key_prefix, whole_key, row_comparison, value_test, combination)
    return rng.choices(shapes, (8, 2, 2, 4, 4))[0](rng, schema)
