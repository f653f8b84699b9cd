"""Operations that change or lock rows. No result depends on the order of a scan."""

from random import Random

from predicates import predicate, whole_key
from schema import COUNTER, HEAP, HISTORY, Column, Schema, join_names
from world import TABLE, Session, World

BAD_COUNTERS = ("NULL", "-20000")


def write(
    world: World,
    rng: Random,
    sql: str,
    *,
    session: Session | None = None,
    in_scan_order: bool = False,
    copy_data: bytes | None = None,
) -> bool:
    session = session or world.session(rng)
    if copy_data is None and rng.random() < 0.3:
        sql += f" RETURNING {', '.join(column.output for column in world.schema.columns)}"
    done = world.both(rng, session, sql, in_scan_order=in_scan_order, copy_data=copy_data)
    if done and (sees_a_key_twice(world, session) or rng.random() < 0.3):
        world.end(session, "COMMIT")
    return done


def sees_a_key_twice(world: World, session: Session) -> bool:
    """
    An old snapshot of a heap table shows a key twice after inserting one that
    others have since deleted. A dynamic table shows the new row alone.
    """
    if not (session.repeatable_read and world.schema.keyed):
        return False
    key = join_names(world.schema.keys)
    return bool(session.connection.run(f"SELECT FROM {HEAP} GROUP BY {key} HAVING count(*) > 1"))


def batch_size(rng: Random, schema: Schema) -> int:
    return rng.choice((5, 40, 40, 300, 300, 1500) if schema.keyed else (5, 40, 40, 400))


def listed_rows(rng: Random, schema: Schema) -> str:
    columns = [c for c in schema.columns if c not in schema.values or rng.random() < 0.9]
    rows = [[column.sample(rng) for column in columns] for _ in range(rng.choice((1, 1, 2, 6)))]
    if rng.random() < 0.05:
        rng.choice(rows)[columns.index(COUNTER)] = rng.choice(BAD_COUNTERS)
    values = ", ".join(f"({', '.join(row)})" for row in rows)
    return f"({join_names(columns)}) VALUES {values}"


def any_rows(rng: Random, schema: Schema) -> str:
    if rng.random() < 0.6:
        return listed_rows(rng, schema)
    return f"({join_names(schema.columns)}) {schema.series(rng, batch_size(rng, schema))}"


def absent_rows(rng: Random, schema: Schema, table: str) -> str:
    """A query for rows whose keys the table mostly lacks."""
    query = schema.series(rng, batch_size(rng, schema))
    if rng.random() < 0.1:
        return query
    match = f"({join_names(schema.keys, 'o.')}) = ({join_names(schema.keys, 's.')})"
    return (
        f"SELECT * FROM ({query}) s WHERE NOT EXISTS (SELECT FROM {table} o WHERE {match}) "
        f"ORDER BY n, {join_names(schema.keys)}"
    )


def targets(rng: Random, schema: Schema) -> str:
    if rng.random() < 0.25:
        return whole_key(rng, schema)
    condition = predicate(rng, schema)
    some_rows = f"n % 5 = {rng.randrange(5)}"
    return rng.choice((condition, some_rows, f"({condition}) AND {some_rows}"))


def movable_keys(schema: Schema) -> list[Column]:
    """PostgreSQL does not move a row out of a foreign partition."""
    return schema.keys[1:] if schema.partition_count else schema.keys


def insert(world: World, rng: Random) -> bool:
    return write(world, rng, f"INSERT INTO {TABLE} {listed_rows(rng, world.schema)}")


def insert_select(world: World, rng: Random) -> bool:
    query = absent_rows(rng, world.schema, TABLE)
    return write(world, rng, f"INSERT INTO {TABLE} ({join_names(world.schema.columns)}) {query}")


def insert_from_history(world: World, rng: Random) -> bool:
    """Brings in values that lie in another table's TOAST relation."""
    if not world.moments:
        return False
    names = join_names(world.schema.columns)
    return write(
        world,
        rng,
        f"INSERT INTO {TABLE} ({names}) SELECT {names} FROM {HISTORY} "
        f"WHERE moment = {rng.choice(world.moments).timestamp} "
        "ORDER BY ctid LIMIT 100 ON CONFLICT DO NOTHING",
    )


def copy(world: World, rng: Random) -> bool:
    session = world.session(rng)
    data = session.connection.copy_out(absent_rows(rng, world.schema, HEAP))
    sql = f"COPY {TABLE} ({join_names(world.schema.columns)}) FROM STDIN"
    return write(world, rng, sql, session=session, copy_data=data)


def insert_or_skip(world: World, rng: Random) -> bool:
    rows = any_rows(rng, world.schema)
    return write(world, rng, f"INSERT INTO {TABLE} {rows} ON CONFLICT DO NOTHING")


def upsert_with(world: World, rng: Random, action: str) -> bool:
    schema = world.schema
    if not schema.keyed or schema.partition_count:
        return False
    rows = any_rows(rng, schema)
    if rng.random() < 0.05:
        twice = f"SELECT s.* FROM ({schema.series(rng, 1)}) s, generate_series(1, 2)"
        rows = f"({join_names(schema.columns)}) {twice}"
    return write(
        world,
        rng,
        f"INSERT INTO {TABLE} AS t {rows} "
        f"ON CONFLICT ({join_names(schema.keys)}) DO UPDATE SET {action}",
    )


def blind_upsert(world: World, rng: Random) -> bool:
    columns = [COUNTER, *world.schema.values]
    return upsert_with(world, rng, ", ".join(f"{c.name} = excluded.{c.name}" for c in columns))


def reading_upsert(world: World, rng: Random) -> bool:
    settings = ["n = (t.n + excluded.n::int4) % 1000"]
    settings += [f"{c.name} = excluded.{c.name}" for c in world.schema.values if rng.random() < 0.5]
    condition = rng.choice(("", "", " WHERE t.n < excluded.n"))
    return upsert_with(world, rng, ", ".join(settings) + condition)


def update_where(world: World, rng: Random, changes: str, condition: str, source: str = "") -> bool:
    sql = f"UPDATE {TABLE} SET {changes} {source} WHERE {condition}"
    return world.schema.keyed and write(world, rng, sql, in_scan_order=True)


def update(world: World, rng: Random) -> bool:
    counter = rng.choice(BAD_COUNTERS) if rng.random() < 0.05 else "(n + 1::int4) % 1000"
    settings = [f"n = {counter}"] + [
        f"{column.name} = {column.type.nth(rng.randrange(1, 13))}"
        if column.type.large
        else f"{column.name} = {column.sample(rng)}"
        for column in world.schema.values
        if rng.random() < 0.4
    ]
    return update_where(world, rng, ", ".join(settings), targets(rng, world.schema))


def update_key(world: World, rng: Random) -> bool:
    """Gives a key column one value. Rows that had it stay put, so collisions are certain."""
    if not movable_keys(world.schema):
        return False
    column = rng.choice(movable_keys(world.schema))
    condition = rng.choice((whole_key, targets))(rng, world.schema)
    return update_where(world, rng, f"{column.name} = {column.sample(rng)}", condition)


def shift_keys(world: World, rng: Random) -> bool:
    """Moves a run of keys onto another that does not overlap it."""
    if not movable_keys(world.schema):
        return False
    column = rng.choice(movable_keys(world.schema))
    width = rng.randint(1, min(column.span // 2, rng.choice((2, 200))))
    start = rng.randrange(column.span)
    shift = rng.randint(width, column.span - width)
    return update_where(
        world,
        rng,
        f"{column.name} = {column.type.nth(f'(g + {shift}) % {column.span}')}",
        f"{column.name} = {column.type.nth(f'g % {column.span}')}",
        f"FROM generate_series({start}, {start + width - 1}) g",
    )


def delete(world: World, rng: Random) -> bool:
    sql = f"DELETE FROM {TABLE} WHERE {targets(rng, world.schema)}"
    return world.schema.keyed and write(world, rng, sql, in_scan_order=True)


def lock_rows(world: World, rng: Random) -> bool:
    schema = world.schema
    mode = rng.choice(("UPDATE", "NO KEY UPDATE", "SHARE", "KEY SHARE"))
    policy = rng.choice(("", "NOWAIT", "SKIP LOCKED"))
    sql = (
        f"SELECT {join_names(schema.keys)}, n FROM {TABLE} "
        f"WHERE {targets(rng, schema)} FOR {mode} {policy}"
    )
    return schema.keyed and world.both(rng, world.session(rng), sql, in_scan_order=True)
