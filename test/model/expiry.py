"""Operations that let rows of the dynamic table expire, and delete them from its twin."""

import time
from random import Random

from maintenance import drop_snapshots
from predicates import predicate
from schema import DYNAMIC, HEAP, HISTORY
from world import World, compare_rows, verify_table

# No other operation sets it, so it is null in every row that has not expired.
COLUMN = "ends"
LIFE_MS = 400


def alter_leaves(world: World, action: str) -> str:
    return "; ".join(f"ALTER TABLE {leaf} {action}" for leaf in world.schema.leaves())


def alter_twins(action: str) -> str:
    return "; ".join(f"ALTER TABLE {table} {action}" for table in (HEAP, HISTORY, DYNAMIC))


def has_column(world: World) -> bool:
    return bool(world.admin.run(
        f"SELECT FROM pg_attribute WHERE attrelid = '{HEAP}'::regclass AND attname = '{COLUMN}'"
    ))


def expire_by_column(world: World, rng: Random) -> bool:
    """Dates some rows in the past, under the rule or before it comes."""
    world.settle(rng)
    statements = [alter_leaves(world, f"SET (ttl_column = {COLUMN})")]
    if not has_column(world):
        world.admin.run(alter_twins(f"ADD {COLUMN} {rng.choice(('date', 'timestamptz'))}"))
    if rng.random() < 0.7 or not world.schema.keyed:
        world.admin.run(statements.pop())
    if not world.schema.keyed:
        return False

    condition = predicate(rng, world.schema)
    expired = world.admin.run(f"SELECT FROM {HEAP} t WHERE {condition}")
    statements += [
        f"UPDATE {DYNAMIC} t SET {COLUMN} = '2000-01-01' WHERE {condition}",
        f"DELETE FROM {HEAP} t WHERE {condition}",
    ]
    world.admin.run("; ".join(statements))
    world.check_contents(world.admin)
    return bool(expired)


def stop_expiring(world: World, rng: Random) -> bool:
    world.settle(rng)
    if not has_column(world):
        expire_by_column(world, rng)
    world.admin.run(f"{alter_leaves(world, 'RESET (ttl_column)')}; {alter_twins(f'DROP {COLUMN}')}")
    world.check_contents(world.admin)
    return True


def outlive_other_rows(world: World) -> None:
    """An update starts a row's life anew, in each index too. A slow run may see it end as well."""
    admin, leaf = world.admin, world.schema.leaves()[0]
    admin.run(f"CREATE INDEX ageing ON {leaf} (n)")
    time.sleep(LIFE_MS / 1000)
    start = time.monotonic()
    renewed = admin.run(f"UPDATE {DYNAMIC} SET n = n WHERE n % 2 = 0 RETURNING n")
    admin.run(alter_leaves(world, f"SET (max_data_ttl = '{LIFE_MS} ms')"))
    sql = f"SELECT n FROM {DYNAMIC}"
    rows = admin.run(sql)
    if rows or time.monotonic() - start < LIFE_MS / 1000:
        compare_rows(sql, renewed, rows, ordered=False)
    verify_table(admin, leaf)
    admin.run("DROP INDEX dynamic.ageing")


def expire_by_age(world: World, rng: Random) -> bool:
    """Lets every row expire, then goes back to keeping them."""
    stop_expiring(world, rng)

    # No change is listed for this, so one state no longer leads to the next.
    drop_snapshots(world, world.admin)
    world.moments = []
    world.admin.run(f"DELETE FROM {HISTORY}; DELETE FROM {HEAP}")

    kept = "1 day" if world.keeps_history else "0"
    world.admin.run(alter_leaves(
        world, "SET (min_data_versions = 0, min_data_ttl = '0', max_data_ttl = '1 day')"
    ))
    if world.schema.keyed:
        outlive_other_rows(world)
    world.admin.run(alter_leaves(world, "SET (max_data_ttl = '0')"))
    world.check_contents(world.admin)
    world.admin.run(alter_leaves(
        world, f"RESET (min_data_versions, max_data_ttl), SET (min_data_ttl = '{kept}')"
    ))
    world.check_contents(world.admin)
    return True
