"""Operations that reorganise storage or change the table's definition."""

from random import Random

from cluster import Connection
from reads import drain_cursors
from schema import DYNAMIC, HEAP, HISTORY, OPTION_VALUES
from world import World, verify_table

BALLAST = "dynamic.ballast"
SETUP = (f"CREATE FOREIGN TABLE {BALLAST} (id int PRIMARY KEY, filler text) SERVER dyntable",)


def maintainer(world: World, rng: Random) -> Connection:
    """Maintenance must also work from inside a transaction, which may yet roll back."""
    if world.exclusive or rng.random() < 0.3:
        return world.session(rng).connection
    return world.admin


def flush(world: World, rng: Random) -> bool:
    world.maintain(maintainer(world, rng), "flush", rng.choice(world.schema.leaves()))
    return True


def compact(world: World, rng: Random) -> bool:
    world.maintain(maintainer(world, rng), "compact", rng.choice(world.schema.leaves()))
    return True


def verify(world: World, rng: Random) -> bool:
    connection = maintainer(world, rng)
    for leaf in world.schema.leaves():
        verify_table(connection, leaf)
    return True


def vacuum(world: World, rng: Random) -> bool:
    if world.exclusive:
        return False
    command = rng.choice(("VACUUM", "VACUUM FREEZE", "ANALYZE"))
    world.admin.run(f"{command} {rng.choice(world.schema.leaves())}")
    return True


def vacuum_full(world: World, rng: Random) -> bool:
    """The copy keeps the history, and the defaults of the columns that its rows lack."""
    world.settle(rng)
    column = world.schema.new_value_column(rng)
    alter_columns(world, world.admin, f"ADD COLUMN {column.definition}")
    world.admin.run(f"VACUUM FULL {rng.choice(world.schema.leaves())}")
    world.check_contents(world.admin)
    return True


def checkpoint(world: World, rng: Random) -> bool:
    world.admin.run("CHECKPOINT")
    return True


def fill_memory(world: World, rng: Random) -> bool:
    """Writes more than the smallest dyntable.memory_limit to another table."""
    for _ in range(10):
        world.admin.run(
            f"INSERT INTO {BALLAST} SELECT g, repeat('{rng.randrange(10)}', 1800) "
            "FROM generate_series(1, 1000) g "
            "ON CONFLICT (id) DO UPDATE SET filler = excluded.filler"
        )
    return True


def take_table(world: World, rng: Random) -> Connection:
    """A transaction that may run DDL, and that goes on afterwards."""
    session = world.session(rng)
    world.settle(rng, spared=session)
    drain_cursors(session)
    world.exclusive = session
    return session.connection


def alter_columns(world: World, connection: Connection, action: str) -> bool:
    for table in (HEAP, HISTORY, DYNAMIC):
        connection.run(f"ALTER TABLE {table} {action}")
    world.reload_columns(connection)
    return True


def add_column(world: World, rng: Random) -> bool:
    column = world.schema.new_value_column(rng)
    return alter_columns(world, take_table(world, rng), f"ADD COLUMN {column.definition}")


def drop_column(world: World, rng: Random) -> bool:
    if not world.schema.values:
        return False
    column = rng.choice(world.schema.values)
    return alter_columns(world, take_table(world, rng), f"DROP COLUMN {column.name}")


def drop_snapshots(world: World, connection: Connection) -> None:
    """Under REPEATABLE READ, the view may list some that have gone."""
    names = world.admin.column("SELECT name FROM dyntable.snapshots")
    connection.run(
        "SELECT dyntable.drop_snapshot(table_name, name) FROM dyntable.snapshots "
        f"WHERE name = ANY (ARRAY{names}::text[])"
    )
    for moment in world.moments:
        moment.is_named = False


def truncate(world: World, rng: Random) -> bool:
    world.let_history_expire()
    connection = take_table(world, rng)
    drop_snapshots(world, connection)
    connection.run(f"TRUNCATE {HEAP}, {DYNAMIC}")
    return True


def set_option(connection: Connection, table: str, name: str, value: str) -> None:
    present = connection.column(
        "SELECT option_name FROM pg_foreign_table, pg_options_to_table(ftoptions) "
        f"WHERE ftrelid = '{table}'::regclass"
    )
    verb = "SET" if name in present else "ADD"
    connection.run(f"ALTER FOREIGN TABLE {table} OPTIONS ({verb} {name} '{value}')")


def change_option(world: World, rng: Random) -> bool:
    connection = take_table(world, rng)
    leaf = rng.choice(world.schema.leaves())
    name = rng.choice(list(OPTION_VALUES))
    value = rng.choice(OPTION_VALUES[name])
    if (name, value) == ("min_data_ttl", "0"):
        world.keeps_history = False
        world.let_history_expire()
    set_option(connection, leaf, name, value)
    return True
