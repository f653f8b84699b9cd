"""Operations on named snapshots, reads of chunks alone, states and conversion."""

from random import Random

from cluster import Failure
from maintenance import drop_snapshots
from reads import SNAPSHOT_TOO_OLD, check_expiry
from schema import DYNAMIC, HEAP, HISTORY
from world import World, compare, compare_rows

TOO_NEW = "22023"
WRONG_STATE = "55000"
CHUNKS_ONLY = "SET LOCAL dyntable.enable_dynamic_store_read = off"


def all_rows(world: World, source: str) -> str:
    outputs = ", ".join(column.output for column in world.schema.columns)
    return f"SELECT {outputs} FROM {source} t"


def on_leaves(world: World, function: str, arguments: str = "") -> str:
    return "; ".join(
        f"SELECT dyntable.{function}('{leaf}'{arguments})" for leaf in world.schema.leaves()
    )


def measure(world: World, expression: str) -> int:
    leaves = ", ".join(f"'{leaf}'::regclass" for leaf in world.schema.leaves())
    return world.admin.integer(
        f"SELECT {expression} FROM dyntable.tables WHERE table_name IN ({leaves})"
    )


def create_snapshot(world: World, rng: Random) -> bool:
    named = world.admin.column("SELECT name FROM dyntable.snapshots")
    moments = [moment for moment in world.moments if moment.name not in named]
    if world.exclusive or not moments:
        return False
    moment = rng.choice(moments[-2:])
    commits = rng.random() < 0.8
    world.admin.run("BEGIN")
    outcome = world.admin.attempt(
        on_leaves(world, "create_snapshot", f", '{moment.name}', {moment.timestamp}")
    )
    world.admin.run("COMMIT" if commits else "ROLLBACK")
    if outcome.sqlstate == SNAPSHOT_TOO_OLD:
        check_expiry(world.admin, world.schema, moment)
    elif outcome.failed:
        raise Failure(f"snapshot {moment.name}: {outcome}")
    moment.is_named = commits and not outcome.failed
    return moment.is_named


def drop_snapshot(world: World, rng: Random) -> bool:
    """One that is rolled back must discard nothing, even if it compacts."""
    names = world.admin.column("SELECT DISTINCT name FROM dyntable.snapshots ORDER BY 1")
    if world.exclusive or not names:
        return False
    name = rng.choice(names)
    commits = rng.random() < 0.6
    drop = on_leaves(world, "drop_snapshot", f", '{name}'")
    end = "COMMIT" if commits else "ROLLBACK"
    world.admin.run(f"BEGIN; {drop}; {on_leaves(world, 'compact')}; {end}")
    for moment in world.moments:
        moment.is_named &= not (commits and moment.name == name)
    return True


def read_chunks(world: World, rng: Random) -> bool:
    if world.exclusive or not world.moments:
        return False
    moment = rng.choice(world.moments)
    history = f"(SELECT * FROM {HISTORY} WHERE moment = {moment.timestamp})"
    expected = world.admin.attempt(all_rows(world, history))
    unflushed = measure(world, "min(unflushed_timestamp)")
    world.admin.run(f"BEGIN; {CHUNKS_ONLY}; SET LOCAL dyntable.read_timestamp = {moment.timestamp}")
    outcome = world.admin.attempt(all_rows(world, DYNAMIC))
    world.admin.run("ROLLBACK")
    if outcome.sqlstate in (TOO_NEW, WRONG_STATE) and moment.timestamp >= unflushed:
        return False
    if outcome.sqlstate in (SNAPSHOT_TOO_OLD, WRONG_STATE):
        check_expiry(world.admin, world.schema, moment)
        return False
    compare(f"chunks at {moment.timestamp}", expected, outcome)
    return True


def change_state(world: World, rng: Random) -> bool:
    """Takes the table through a state in which its chunks alone must be complete."""
    world.settle(rng)
    admin = world.admin
    enter, leave = rng.choice((("freeze", "unfreeze"), ("unmount", "mount")))
    expected = admin.run(all_rows(world, HEAP))
    admin.run(on_leaves(world, enter))
    if measure(world, "sum(memory_bytes)") != 0:
        raise Failure(f"the table keeps memory after {enter}")
    admin.run(f"BEGIN; {CHUNKS_ONLY}")
    rows = admin.run(all_rows(world, DYNAMIC))
    admin.run("COMMIT")
    compare_rows(f"chunks after {enter}", expected, rows, ordered=False)
    if admin.attempt(f"TRUNCATE {DYNAMIC}").sqlstate != WRONG_STATE:
        raise Failure(f"TRUNCATE was not refused after {enter}")
    admin.run(on_leaves(world, leave))
    return True


def indexes_unfit_for_heap(world: World) -> list[str]:
    """Heap's gin includes no column, and its btree no large value."""
    patterns = ["% USING gin % INCLUDE %"]
    patterns += [f"% INCLUDE ({c.name})%" for c in world.schema.values if c.type.large]
    return world.admin.column(
        "SELECT index_name FROM dyntable.indexes "
        f"WHERE state <> 'valid' OR definition LIKE ANY (ARRAY{patterns})"
    )


def convert(world: World, rng: Random) -> bool:
    """Makes a table static, and dynamic again."""
    world.settle(rng)
    admin = world.admin
    leaf = rng.choice(world.schema.leaves())
    options = admin.column(
        "SELECT quote_literal(jsonb_object_agg(option_name, option_value)) "
        f"FROM pg_foreign_table, pg_options_to_table(ftoptions) WHERE ftrelid = '{leaf}'::regclass"
    )[0]
    world.let_history_expire()
    drop_snapshots(world, admin)
    for index in indexes_unfit_for_heap(world):
        admin.run(f"DROP INDEX {index}")
    definitions = "SELECT definition FROM dyntable.indexes"
    indexes = admin.run(definitions)
    admin.run(f"BEGIN; SELECT dyntable.make_static('{leaf}')")
    world.check_contents(admin)
    admin.run(f"SELECT dyntable.make_dynamic('{leaf}', {options})")
    admin.run(rng.choice(("COMMIT", "COMMIT", "ROLLBACK")))
    compare_rows(definitions, indexes, admin.run(definitions), ordered=False)
    world.check_contents(admin)
    return True
