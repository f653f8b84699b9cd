"""
Aggregate columns. Heap would make their writers wait, so it has no twin here.

Each delta is also a row of a heap table, written in the same transaction, and a
total must be the aggregate of the rows in view. Row locks on another heap table
say who may have to wait: nobody else may.
"""

from random import Random

from cluster import Connection, Failure
from schema import COUNTERS, DELTAS, OPTION_VALUES, hunk_clause, option_list, random_choices
from world import CONFLICTS, PATIENT, World, compare_rows, verify_table

KEYS = 1200
LOCKS = "heap.counter_locks"


def creation(world: World, rng: Random) -> list[str]:
    options = random_choices(rng, OPTION_VALUES)
    options |= {"key": "k", "merge_rows_on_flush": rng.choice(("on", "off"))}
    options["bloom_filter_columns"] = rng.choice(("total", "low, note", ""))
    world.counters_expire = rng.random() < 0.3
    if world.counters_expire:
        options["ttl_column"] = "until"
    return [
        f"CREATE FOREIGN TABLE {COUNTERS} (k int, total int8 OPTIONS (aggregate 'sum'), "
        "low int OPTIONS (aggregate 'min', lock 'low'), until date, "
        f"note text {hunk_clause(rng)}) "
        f"SERVER dyntable OPTIONS ({option_list(options)})",
        f"CREATE TABLE {DELTAS} (k int, delta int, note text)",
        f"CREATE TABLE {LOCKS} AS SELECT generate_series(0, {KEYS}) AS k",
    ]


def some_keys(rng: Random) -> tuple[int, int]:
    """Mostly one of a few hot keys; at times enough to spill."""
    first = rng.randrange(3)
    return first, first + rng.choice((0, 0, 0, 0, 0, 0, 0, 5, 5, KEYS - 3))


def write(connection: Connection, keys: str, exclusive: bool, statements: list[str]) -> bool:
    connection.run("SAVEPOINT counter; SET LOCAL lock_timeout = '1ms'")
    outcome = connection.attempt(
        f"UPDATE {LOCKS} SET k = k WHERE {keys}"
        if exclusive
        else f"SELECT FROM {LOCKS} WHERE {keys} FOR SHARE"
    )
    for statement in statements:
        if not outcome.failed:
            connection.run(f"SET LOCAL lock_timeout = '{PATIENT}'")
            outcome = connection.attempt(statement)
            if outcome.failed and not (exclusive and outcome.sqlstate == "40001"):
                raise Failure(f"{statement}\n{outcome}")
    assert not outcome.failed or outcome.sqlstate in CONFLICTS
    connection.run(("ROLLBACK TO counter; " if outcome.failed else "") + "RELEASE counter")
    return not outcome.failed


def add(world: World, rng: Random) -> bool:
    session = world.session(rng, (3, 2, 1))
    first, last = some_keys(rng)
    keys = f"k BETWEEN {first} AND {last}"
    delta = rng.randint(-99, 99)
    changes = f"total = c.total + {delta}, low = least(c.low, {delta})"
    exclusive = False
    if rng.random() < 0.3:
        change = f"UPDATE {COUNTERS} c SET {changes} WHERE {keys}"
    else:
        change = (
            f"INSERT INTO {COUNTERS} AS c SELECT generate_series({first}, {last}), {delta}, "
            f"{delta} ON CONFLICT (k) DO UPDATE SET {changes}"
        )
        # Where rows expire, a new one is an ordinary insert.
        exclusive = world.counters_expire and last - first + 1 > session.connection.integer(
            f"SELECT count(DISTINCT k) FROM {DELTAS} WHERE {keys}"
        )
    logged = f"WITH done AS ({change} RETURNING k) INSERT INTO {DELTAS} SELECT k, {delta} FROM done"
    done = write(session.connection, keys, exclusive, [logged] * rng.choice((1, 1, 2)))
    if rng.random() < 0.6:
        world.end(session, "COMMIT")
    return done


def add_often(world: World, rng: Random) -> bool:
    """A chain long enough to have bases."""
    return any([add(world, Random(rng.random())) for _ in range(12)])


def reset(world: World, rng: Random) -> bool:
    keys = "k BETWEEN {} AND {}".format(*some_keys(rng))
    forget = f"DELETE FROM {DELTAS} WHERE k IN (SELECT k FROM done)"
    note = f"document(k + {rng.randrange(200)})"
    changes = [
        f"WITH done AS (DELETE FROM {COUNTERS} WHERE {keys} RETURNING k) {forget}",
        f"WITH done AS (UPDATE {COUNTERS} SET total = 7, low = 7, note = {note} WHERE {keys} "
        f"RETURNING k), forgotten AS ({forget}) INSERT INTO {DELTAS} SELECT k, 7, {note} FROM done",
    ]
    if world.counters_expire:
        changes.append(
            f"WITH done AS (UPDATE {COUNTERS} SET total = 0, low = 0, until = '2000-01-01' "
            f"WHERE {keys} RETURNING k) {forget}"
        )
    return write(world.session(rng).connection, keys, True, [rng.choice(changes)])


def annotate(world: World, rng: Random) -> bool:
    """A patch of one lock group, whose value may become a hunk under later patches."""
    keys = f"k <= {rng.choice((2, 200, 200))}"
    note = f"document(k + {rng.randrange(200)})"
    statements = [f"UPDATE {t} SET note = {note} WHERE {keys}" for t in (COUNTERS, DELTAS)]
    session = world.session(rng)
    done = write(session.connection, keys, True, statements)
    if rng.random() < 0.6:
        world.end(session, "COMMIT")
    return done


def read_counters(world: World, rng: Random) -> bool:
    """A patch may bring a row into a condition that its stride's statistics rule out."""
    outputs = [name for name in ("total", "low", "hashtext(note)") if rng.random() < 0.6]
    condition = rng.choice((
        "true",
        f"{rng.choice(('total', 'low'))} {rng.choice(('<', '=', '>'))} {rng.randint(-99, 99)}",
        f"k = {rng.randrange(8)}",
        f"note {rng.choice(('IS NULL', 'IS NOT NULL', f'= document({rng.randrange(200)})'))}",
    ))
    connection = world.reading_session(rng).connection
    world.check_counters(connection, ", ".join(["k", *outputs]), condition)
    return True


def read_past_counters(world: World, rng: Random) -> bool:
    now = world.admin.integer("SELECT dyntable.generate_timestamp()")
    world.past_counters[now] = world.admin.run(f"SELECT * FROM {COUNTERS}")
    then = rng.choice(list(world.past_counters))
    sql = f"SELECT * FROM dyntable.as_of(NULL::{COUNTERS}, {then})"
    outcome = world.admin.attempt(sql)
    if outcome.sqlstate == "72000" and then < world.admin.integer(
        f"SELECT retained_timestamp FROM dyntable.tables WHERE table_name = '{COUNTERS}'::regclass"
    ):
        return False
    if outcome.failed:
        raise Failure(f"{sql}\n{outcome}")
    compare_rows(sql, world.past_counters[then], outcome.rows, ordered=False)
    return True


def fold(world: World, rng: Random) -> bool:
    world.maintain(world.admin, rng.choice(("flush", "flush", "compact")), COUNTERS)
    verify_table(world.admin, COUNTERS)
    world.check_counters(world.admin)
    return True
