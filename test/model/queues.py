"""
An ordered table as a queue.

Heap tables, written in the same transactions, hold its messages, its trims and
what was consumed. World.check_queue compares them.
"""

from random import Random

from cluster import Connection, Failure, Outcome
from maintenance import set_option
from schema import MESSAGES, OPTION_VALUES, QUEUE, hunk_clause, option_list, random_choices
from world import CONFLICTS, LOCK_NOT_AVAILABLE, PATIENT, TABLE, World, compare_rows, verify_table

TABLETS = 3


def creation(rng: Random) -> list[str]:
    options = random_choices(rng, OPTION_VALUES)
    options["bloom_filter_columns"] = rng.choice(("id", "id, padding", ""))
    return [
        f'CREATE FOREIGN TABLE {QUEUE} ("$tablet_index" int8, "$row_index" int8, '
        '"$timestamp" int8, "$cumulative_data_weight" int8, id serial8, '
        f"padding text {hunk_clause(rng)}) "
        f"SERVER dyntable OPTIONS (tablet_count '{TABLETS}', {option_list(options)})",
        f"CREATE TABLE {MESSAGES} (tablet int8, id int8, digest int DEFAULT 0)",
        "CREATE TABLE heap.trims (tablet int8, count int8)",
        "CREATE TABLE heap.consumed (tablet int8, row_index int8)",
        "CREATE TABLE heap.pushed (number int8)",
        f"SELECT dyntable.register_consumer('{QUEUE}', 'c')",
        f"SELECT dyntable.create_producer_session('{QUEUE}', 'p')",
    ]


def appending(world: World, rng: Random, count: int) -> str:
    tablet = rng.choice(("NULL", rng.randrange(world.tablet_count), f"g % {world.tablet_count}"))
    padding = rng.choice(("repeat('x', g % 90)", f"document(g + {rng.randrange(200)})"))
    return (
        f'WITH added AS (INSERT INTO {QUEUE} ("$tablet_index", padding) '
        f"SELECT {tablet}::int8, {padding} FROM generate_series(1, {count}) g "
        f'RETURNING "$tablet_index", id, hashtext(padding)) INSERT INTO {MESSAGES} TABLE added'
    )


def append(world: World, rng: Random) -> bool:
    session = world.session(rng, (3, 2, 1))
    session.connection.run(appending(world, rng, rng.choice((1, 1, 1, 4, 4, 30, 30, 30, 500))))
    if rng.random() < 0.5:
        world.end(session, "COMMIT")
    return True


def try_statement(connection: Connection, sql: str, excuses: set[str]) -> Outcome:
    """Gives up on a lock that another session holds, if that is an excuse."""
    timeout = "20ms" if LOCK_NOT_AVAILABLE in excuses else PATIENT
    connection.run(f"SAVEPOINT queue; SET LOCAL lock_timeout = '{timeout}'")
    outcome = connection.attempt(sql)
    if outcome.failed and outcome.sqlstate not in excuses:
        raise Failure(f"{sql}\n{outcome}")
    connection.run(
        ("ROLLBACK TO queue; " if outcome.failed else "")
        + f"RELEASE queue; SET LOCAL lock_timeout = '{PATIENT}'"
    )
    return outcome


def push(world: World, rng: Random) -> bool:
    """Three rows, some of which may have been pushed before."""
    connection = world.session(rng).connection
    known = connection.integer("SELECT count(*) FROM heap.pushed")
    first = max(0, known - rng.randrange(4))
    ids = connection.column(f"SELECT nextval('{QUEUE}_id_seq') FROM generate_series(1, 3)")
    rows = ", ".join(f'{{"$tablet_index": 0, "id": {number}}}' for number in ids)
    sql = f"SELECT * FROM dyntable.push_queue('{QUEUE}', 'p', 0, {first}, '[{rows}]')"
    outcome = try_statement(connection, sql, CONFLICTS)
    if outcome.failed:
        return False
    compare_rows(sql, [(b"%d" % (first + 2), b"%d" % (known - first))], outcome.rows, ordered=True)
    for number in ids[known - first:]:
        connection.run(
            f"INSERT INTO {MESSAGES} VALUES (0, {number}); INSERT INTO heap.pushed VALUES (1)"
        )
    return True


def consume(world: World, rng: Random) -> bool:
    connection = world.session(rng, (3, 2, 1)).connection
    sql = (
        'INSERT INTO heap.consumed SELECT "$tablet_index", "$row_index" '
        f"FROM dyntable.consume(NULL::{QUEUE}, 'c', {rng.choice((1, 20, 400))})"
    )
    outcome = try_statement(connection, sql, {"40001"})
    compare_rows(
        sql,
        connection.run("SELECT tablet, count(*), count(*), count(*) FROM heap.consumed GROUP BY 1"),
        connection.run(f"""
            SELECT tablet_index, next_offset, count(DISTINCT row_index), max(row_index) + 1
            FROM dyntable.consumer_status('{QUEUE}')
                LEFT JOIN heap.consumed ON tablet = tablet_index
            WHERE next_offset > 0 GROUP BY 1, 2
            UNION SELECT tablet, count(*), count(*), count(*) FROM heap.consumed
            WHERE tablet >= {world.tablet_count} GROUP BY 1"""),
        ordered=False,
    )
    return bool(outcome.count)


def trim(world: World, rng: Random) -> bool:
    connection = world.session(rng).connection
    tablet = rng.randrange(TABLETS)
    consumed = connection.integer(f"SELECT count(*) FROM heap.consumed WHERE tablet = {tablet}")
    if consumed == 0 and tablet >= world.tablet_count:
        return False
    count = max(0, consumed - rng.choice((0, 0, 5)))
    connection.run(
        f"SELECT dyntable.trim('{QUEUE}', {tablet}, {count}); "
        f"INSERT INTO heap.trims VALUES ({tablet}, {count})"
    )
    return count > 0


def read_queue(world: World, rng: Random) -> bool:
    connection = world.reading_session(rng).connection
    world.check_queue(connection)
    places = list(world.places.values())[-200:]
    if not places:
        return False

    conditions = []
    for _ in range(2):
        tablet, index, timestamp, weight, number = map(int, rng.choice(places)[:5])
        operator = rng.choice(("<", "<=", "=", ">=", ">"))
        conditions.append(rng.choice((
            f'("$tablet_index", "$row_index") {operator} ({tablet}, {index})',
            f'"$timestamp" {operator} {timestamp}',
            f'"$cumulative_data_weight" {operator} {weight}',
            f"id {operator} {number}",
            f"padding {rng.choice((f'{operator} document({index})', 'IS NULL'))}",
        )))
    order = rng.choice(("ASC", "DESC"))
    output = rng.choice(('"$timestamp"', '"$cumulative_data_weight"', "id", "hashtext(padding)"))
    sql = (
        f'SELECT "$row_index", {output} FROM {TABLE} q '
        f"WHERE {rng.choice((' AND ', ' OR ')).join(conditions)} "
        f'ORDER BY "$tablet_index" {order}, "$row_index" {order}'
    )
    connection.run("SET LOCAL dyntable.enable_pushdown = off")
    plain = connection.run(sql.replace(TABLE, f"(TABLE {QUEUE} OFFSET 0)"))
    connection.run("SET LOCAL dyntable.enable_pushdown = on")
    rows = connection.run(sql.replace(TABLE, QUEUE))
    compare_rows(sql, plain, rows, ordered=False)

    # Our own rows have no index yet, so they tie.
    masked = [[row if row[0] else (None,) for row in side] for side in (plain, rows)]
    compare_rows(sql, masked[0], masked[1], ordered=True)
    return True


def maintain_queue(world: World, rng: Random) -> bool:
    world.maintain(world.admin, rng.choice(("flush", "flush", "compact")), QUEUE)
    verify_table(world.admin, QUEUE)
    world.check_queue(world.admin)
    return True


def alter_queue(world: World, rng: Random) -> bool:
    world.settle(rng)
    world.tablet_count = rng.randint(1, TABLETS)
    world.admin.run(f"SELECT dyntable.reshard('{QUEUE}', {world.tablet_count})")
    world.admin.run(rng.choice((
        f"ALTER TABLE {QUEUE} ALTER padding TYPE text USING padding || ''",
        f"VACUUM FULL {QUEUE}",
    )))
    for layout in rng.sample(OPTION_VALUES["optimize_for"], 2):
        set_option(world.admin, QUEUE, "optimize_for", layout)
        world.admin.run(appending(world, rng, 30))
        world.maintain(world.admin, "flush", QUEUE)
    world.check_queue(world.admin)
    return True
