"""
Operations on secondary indexes. dyntable.verify() compares each with its table.

Only a unique index has a heap twin, so that both sides refuse the same writes.
"""

from concurrent.futures import ThreadPoolExecutor
from random import Random

import faults
import maintenance
import writes
from cluster import Connection, Failure
from datatypes import KEY_TYPES
from schema import DYNAMIC, HEAP, Column, Schema
from world import World, compare

MAX_INDEXES = 4
UNIQUE = "sole"
BUILD_POINTS = (
    "index_after_snapshot",
    "chunk_mid_write",
    "index_before_manifest",
    "index_after_history",
)
WRITES = (
    writes.insert_select,
    writes.blind_upsert,
    writes.update,
    writes.update_key,
    writes.delete,
)


def indexable(columns: list[Column]) -> list[Column]:
    return [column for column in columns if column.type in KEY_TYPES]


def ordered_terms(rng: Random, columns: list[Column]) -> list[str]:
    orders = ("", "", "", " DESC", " NULLS FIRST", " DESC NULLS LAST")
    return [column.name + rng.choice(orders) for column in columns]


def random_definition(rng: Random, schema: Schema) -> str:
    """What follows the table's name."""
    arrays = [column.name for column in schema.values if column.type.name.endswith("[]")]
    if rng.random() < 0.2:
        definition = f"USING gin ({rng.choice(arrays or ['(ARRAY[n % 3, n % 5, NULL])'])})"
    else:
        columns = indexable(schema.columns)
        terms = ordered_terms(rng, rng.sample(columns, min(len(columns), rng.choice((1, 1, 2, 3)))))
        if rng.random() < 0.2:
            terms.insert(rng.randint(0, len(terms)), "(public.wasm_remainder(n, 5))")
        definition = f"({', '.join(terms)})"
    if rng.random() < 0.3:
        definition += f" INCLUDE ({rng.choice(schema.columns).name})"
    return definition + rng.choice(("", "", "", " WHERE n % 5 = 1", " WHERE n > 20"))


def existing(connection: Connection) -> list[str]:
    """All but the unique one, whether valid or not."""
    return connection.column(
        "SELECT indexrelid::regclass FROM pg_index JOIN pg_class c ON c.oid = indexrelid "
        "WHERE relnamespace = 'dynamic'::regnamespace AND NOT indisunique ORDER BY relname"
    )


def creation(world: World, rng: Random, connection: Connection, manner: str = "") -> str:
    """Makes room for one more index, and returns the command that creates it."""
    kept = MAX_INDEXES - 1
    for name in existing(connection)[kept:]:
        connection.run(f"DROP INDEX {name}")
    leaf = rng.choice(world.schema.leaves())
    definition = random_definition(rng, world.schema)
    return f"CREATE INDEX {manner} {world.new_name('i')} ON {leaf} {definition}"


def create_index(world: World, rng: Random) -> bool:
    if not world.schema.keyed:
        return False
    connection = maintenance.take_table(world, rng)
    connection.run(creation(world, rng, connection))
    return True


def replace_unique_index(world: World, rng: Random) -> bool:
    """
    Without the counter in it, no outcome depends on the order of a scan. Its predicate
    keeps heap from taking stronger locks for its columns.
    """
    schema = world.schema
    if not schema.keyed or schema.partition_count:
        return False
    connection = maintenance.take_table(world, rng)
    connection.run(f"DROP INDEX IF EXISTS heap.{UNIQUE}, dynamic.{UNIQUE}")
    others = indexable([*schema.keys[:-1], *schema.values])
    columns = [schema.keys[-1], *rng.sample(others, min(len(others), 2))]
    if len(others) > 1 and rng.random() < 0.5:
        columns.pop(0)
    definition = (
        f"({', '.join(ordered_terms(rng, columns))}) {rng.choice(('', 'NULLS NOT DISTINCT'))} "
        f"WHERE {columns[0].name} IS NOT NULL"
    )

    outcomes = []
    for table in (HEAP, DYNAMIC):
        connection.run("SAVEPOINT build")
        outcomes.append(connection.attempt(f"CREATE UNIQUE INDEX {UNIQUE} ON {table} {definition}"))
        connection.run(("ROLLBACK TO build; " if outcomes[-1].failed else "") + "RELEASE build")
    compare(definition, outcomes[0], outcomes[1])
    return not outcomes[0].failed


def drop_or_rebuild_index(world: World, rng: Random) -> bool:
    connection = maintenance.take_table(world, rng)
    names = existing(connection)
    if names:
        connection.run(f"{rng.choice(('DROP', 'REINDEX'))} INDEX {rng.choice(names)}")
    return bool(names)


def build_online(world: World, rng: Random) -> bool:
    """Transactions that began before the build, and in each phase, write meanwhile."""
    if not world.schema.keyed:
        return False
    world.settle(rng)
    names = existing(world.admin)
    if names and rng.random() < 0.3:
        command = f"REINDEX INDEX CONCURRENTLY {rng.choice(names)}"
    else:
        command = creation(world, rng, world.admin, "CONCURRENTLY")

    builder = world.server.connect("builder", world.database)
    builder.run("SET dyntable.fault_injection = ''")
    with ThreadPoolExecutor(1) as pool:
        writes.update(world, rng)
        build = pool.submit(builder.attempt, command)
        try:
            for _ in range(10):
                rng.choice(WRITES)(world, rng)
                world.end(rng.choice(world.sessions), "COMMIT")
                if rng.random() < 0.2:
                    maintenance.compact(world, rng)
        finally:
            for session in world.sessions:
                world.end(session, "ROLLBACK")
    builder.close()
    if build.result().failed:
        raise Failure(f"{command}\n{build.result()}")
    return maintenance.verify(world, rng)


def fault_in_build(world: World, rng: Random) -> bool:
    """An online build leaves an invalid index, which later writes must put up with."""
    if not world.schema.keyed:
        return False
    world.settle(rng)
    command = creation(world, rng, world.admin, rng.choice(("", "CONCURRENTLY")))
    return faults.inject(world, rng, rng.choice(BUILD_POINTS), [command])
