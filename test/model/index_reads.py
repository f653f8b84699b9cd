"""Reads that are forced through an index, with conditions and orders on its columns."""

from dataclasses import replace
from random import Random

from cluster import Failure
from reads import SNAPSHOT_TOO_OLD, UNINDEXED_HEAP, check_expiry, random_query
from schema import DYNAMIC, HISTORY
from world import World, compare_rows

INDEXES = (
    "SELECT c.relname, a.amname, coalesce(pg_get_expr(indpred, indrelid), 'true'), "
    "(SELECT string_agg(pg_get_indexdef(c.oid, i, false), ';' ORDER BY i) "
    "FROM generate_series(1, indnkeyatts) i) "
    "FROM pg_index JOIN pg_class c ON c.oid = indexrelid JOIN pg_am a ON a.oid = c.relam "
    "WHERE relnamespace = 'dynamic'::regnamespace ORDER BY 1"
)


def read_by_index(world: World, rng: Random) -> bool:
    connection = world.reading_session(rng).connection
    indexes = (connection if world.exclusive else world.admin).run(INDEXES)
    if not indexes:
        return False
    name, method, condition, term_list = ((field or b"").decode() for field in rng.choice(indexes))

    schema = world.schema
    by_name = {column.name: column for column in schema.columns}
    leading = []
    for term in term_list.split(";"):
        if method.endswith("gin"):
            pair = f"ARRAY[{rng.randrange(3)}, {rng.randrange(5)}]"
            array = by_name[term].sample(rng) if term in by_name else pair
            condition += f" AND {term} {rng.choice(('@>', '&&'))} {array}"
        elif term in by_name:
            leading.append(by_name[term])
        else:
            condition += f" AND {term} {rng.choice(('=', '=', '>'))} {rng.randrange(5)}"

    # The queries favour the key's columns, and need all of them for a total order.
    keys = list(dict.fromkeys([*leading, *schema.keys]))
    query = random_query(rng, replace(schema, keys=keys))

    heap, dynamic = UNINDEXED_HEAP, DYNAMIC
    moment = None
    if world.moments and not world.exclusive and rng.random() < 0.3:
        # The subquery hides the time from the planner, so the scan may have to fall back.
        moment = rng.choice(world.moments)
        connection = world.admin
        names = ", ".join(by_name)
        heap = f"(SELECT {names} FROM {HISTORY} WHERE moment = {moment.timestamp})"
        dynamic = f"dyntable.as_of(NULL::{DYNAMIC}, (SELECT {moment.timestamp}))"

    def restricted(source: str) -> str:
        return query.on(f"(SELECT * FROM {source} s WHERE {condition})")

    expected = connection.run(restricted(heap))
    connection.run(f"SET dyntable.force_index = {name}")
    outcome = connection.attempt(restricted(dynamic))
    if moment and outcome.sqlstate == SNAPSHOT_TOO_OLD:
        check_expiry(connection, schema, moment)
    elif outcome.failed:
        raise Failure(f"{restricted(dynamic)}\n{outcome}")
    else:
        compare_rows(restricted(dynamic), expected, outcome.rows, query.ordered)
    connection.run("RESET dyntable.force_index")
    return bool(outcome.rows)
