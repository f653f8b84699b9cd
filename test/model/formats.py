"""Operations on how chunks are written, and reads that column chunks can narrow."""

import json
from collections.abc import Iterator
from dataclasses import replace
from random import Random
from typing import Any

import maintenance
import reads
from cluster import Connection
from datatypes import BY_NAME
from predicates import value_test
from schema import COUNTERS, DYNAMIC, FORMAT_VALUES, QUEUE, Column, hunk_limit, some_names
from world import TABLE, World, compare_rows

BLOOM_OPTION = "bloom_filter_columns"
HUNK_OPTION = "max_inline_hunk_size"

# Each keeps the values distinct, and a Bloom filter and hunks possible.
WIDER_TYPES = {
    "int2": "int8",
    "int4": "float8",
    "int8": "numeric",
    "amount": "int4",
    "float4": "float8",
    "text": "varchar",
    "varchar": "text",
    "label": "text",
}
EXPLAIN_COUNTERS = (
    "Strides Skipped by Chunk Statistics",
    "Strides Skipped by Stride Statistics",
    "Strides Skipped by Bloom Filter",
    "Hunks Read",
)


def take_any_table(world: World, rng: Random) -> tuple[Connection, str]:
    """Only the twins' readers respect World.exclusive, so DDL on the rest commits at once."""
    if rng.random() < 0.6:
        return maintenance.take_table(world, rng), rng.choice(world.schema.leaves())
    world.settle(rng)
    return world.admin, rng.choice((COUNTERS, QUEUE))


def change_format(world: World, rng: Random) -> bool:
    """The chunks that are there keep the old one."""
    connection, table = take_any_table(world, rng)
    connection.run(f"SELECT dyntable.flush('{table}')")
    for name, values in FORMAT_VALUES.items():
        if name == "optimize_for" or rng.random() < 0.3:
            maintenance.set_option(connection, table, name, rng.choice(values))
    return True


def change_bloom_filters(world: World, rng: Random) -> bool:
    connection = maintenance.take_table(world, rng)
    names = some_names(rng, world.schema.bloom_candidates)
    maintenance.set_option(connection, rng.choice(world.schema.leaves()), BLOOM_OPTION, names)
    return True


def change_hunk_limit(world: World, rng: Random) -> bool:
    connection, table = take_any_table(world, rng)
    others = {COUNTERS: ["note"], QUEUE: ["padding"]}
    names = others.get(table) or [column.name for column in world.schema.hunk_candidates]
    if not names:
        return False
    name = rng.choice(names)
    is_set = connection.run(
        f"SELECT FROM pg_attribute WHERE attrelid = '{table}'::regclass "
        f"AND attname = '{name}' AND attfdwoptions::text ~ '{HUNK_OPTION}'"
    )
    change = f"{'SET' if is_set else 'ADD'} {HUNK_OPTION} '{hunk_limit(rng)}'"
    if is_set and rng.random() < 0.4:
        change = f"DROP {HUNK_OPTION}"
    connection.run(f"ALTER FOREIGN TABLE {table} ALTER {name} OPTIONS ({change})")
    return True


def rename(world: World, connection: Connection, old: Column, new: Column) -> bool:
    """A name always stands for one type, so the catalog says what a rollback has left."""
    new = world.schema.define(new)
    filtered = (
        f"SELECT ftrelid FROM pg_foreign_table WHERE ftoptions::text ~ '\\m%s\\M' "
        f"AND ftrelid::regclass::text LIKE '{DYNAMIC}%%'"
    )
    before = connection.run(filtered % old.name)
    maintenance.alter_columns(world, connection, f"RENAME {old.name} TO {new.name}")
    compare_rows(filtered, before, connection.run(filtered % new.name), ordered=False)
    return True


def rename_column(world: World, rng: Random) -> bool:
    connection = maintenance.take_table(world, rng)
    if not world.schema.values:
        return False
    column = rng.choice(world.schema.values)
    return rename(world, connection, column, column)


def change_type(world: World, rng: Random) -> bool:
    connection = maintenance.take_table(world, rng)
    columns = [c for c in world.schema.values if c.type.name in WIDER_TYPES]
    if not columns:
        return False
    old = rng.choice(columns)
    name = WIDER_TYPES[old.type.name]
    new = replace(old, type=replace(old.type, name=name) if old.type.large else BY_NAME[name])
    world.let_history_expire()
    maintenance.drop_snapshots(world, connection)
    maintenance.alter_columns(world, connection, f"ALTER {old.name} TYPE {name}")
    return rename(world, connection, old, new)


def nodes(plan: dict[str, Any]) -> Iterator[dict[str, Any]]:
    yield plan
    for child in plan.get("Plans", ()):
        yield from nodes(child)


def count_work(world: World, connection: Connection, sql: str) -> None:
    output = connection.column(f"EXPLAIN (ANALYZE, TIMING OFF, FORMAT JSON) {sql}")[0]
    for node in nodes(json.loads(output)[0]["Plan"]):
        for name in EXPLAIN_COUNTERS:
            world.tally[name.lower()] += node.get(name, 0) > 0


def by_value(rng: Random, world: World) -> reads.Query:
    """Few columns of the rows that pass tests of any columns, or that match another's rows."""
    schema = world.schema
    if rng.random() < 0.15:
        column = rng.choice([column for column in schema.columns if not column.type.large])
        return reads.joined(rng, replace(schema, keys=[column]))
    outputs = [column.output for column in schema.columns if rng.random() < 0.4] or ["1"]
    tests = [value_test(rng, schema) for _ in range(rng.choice((1, 1, 1, 2)))]
    sql = f"SELECT {', '.join(outputs)} FROM {TABLE} t WHERE {' AND '.join(tests)}"
    if not schema.keyed or rng.random() < 0.7:
        return reads.Query(sql)
    return reads.Query(f"{sql} ORDER BY {', '.join(reads.sort_terms(rng, schema))}", ordered=True)


def read_by_value(world: World, rng: Random) -> bool:
    connection = world.reading_session(rng).connection
    query = by_value(rng, world)
    expected = connection.run(query.on(reads.UNINDEXED_HEAP))
    compare_rows(query.sql, expected, connection.run(query.on(DYNAMIC)), query.ordered)
    count_work(world, connection, query.on(DYNAMIC))
    return bool(expected)
