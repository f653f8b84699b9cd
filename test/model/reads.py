"""Operations that read: in the present, in the past and through cursors."""

from dataclasses import dataclass
from random import Random

from cluster import Connection, Failure
from datatypes import COLLATIONS
from predicates import key_prefix, operand, operand_type, predicate
from schema import DYNAMIC, HEAP, HISTORY, Schema, join_names, random_collation
from world import TABLE, Cursor, Moment, Session, World, compare, compare_rows

SNAPSHOT_TOO_OLD = "72000"
MAX_MOMENTS = 6

# The fence keeps heap's own index out of the expected answer.
UNINDEXED_HEAP = f"(SELECT * FROM {HEAP} OFFSET 0)"


@dataclass(frozen=True)
class Query:
    sql: str
    ordered: bool = False

    def on(self, source: str) -> str:
        return self.sql.replace(TABLE, source)


def selection(rng: Random, schema: Schema) -> str:
    outputs = [column.output for column in schema.columns if rng.random() < 0.7] or ["1"]
    if rng.random() < 0.05:
        outputs.append("md5((to_jsonb(t) - 'moment' - 'h' - 'ends')::text)")
    condition = predicate(rng, schema) if rng.random() < 0.85 else "true"
    return f"SELECT {', '.join(outputs)} FROM {TABLE} t WHERE {condition}"


def sort_terms(rng: Random, schema: Schema) -> list[str]:
    direction = rng.choice(("", " DESC"))
    terms = []
    for column in schema.keys:
        term = f"t.{column.name}"
        if column.type.textual and rng.random() < 0.3:
            term += f" COLLATE {rng.choice(COLLATIONS)}"
        terms.append(term + rng.choice((direction,) * 8 + (" DESC NULLS LAST", " NULLS FIRST")))
    if rng.random() < 0.15:
        rng.shuffle(terms)
    return terms


def filtered(rng: Random, schema: Schema) -> Query:
    return Query(selection(rng, schema))


def sorted_query(rng: Random, schema: Schema) -> Query:
    terms = sort_terms(rng, schema)
    if not schema.keyed:
        terms.append(f'md5(ROW({join_names(schema.columns)})::text) COLLATE "C"')
    limit = rng.choice(("", "", "LIMIT 1", "LIMIT 10", "LIMIT 50 OFFSET 20"))
    return Query(f"{selection(rng, schema)} ORDER BY {', '.join(terms)} {limit}", ordered=True)


def ranked(rng: Random, schema: Schema) -> Query:
    """Needs the order of only some key columns, so ties are allowed."""
    terms = sort_terms(rng, schema)[: rng.randint(1, len(schema.keys))]
    return Query(
        f"SELECT {join_names(schema.keys)}, dense_rank() OVER (ORDER BY {', '.join(terms)}) "
        f"FROM {TABLE} t WHERE {predicate(rng, schema)}"
    )


def counted(rng: Random, schema: Schema) -> Query:
    return Query(f"SELECT count(*), sum(n) FROM {TABLE} t WHERE {predicate(rng, schema)}")


def joined(rng: Random, schema: Schema) -> Query:
    """Probes the table with another relation's values, which rescans it."""
    columns = schema.keys[: rng.randint(1, len(schema.keys))]
    types = [operand_type(rng, column) for column in columns]
    probes = ", ".join(
        f"({', '.join(operand(rng, column, name) for column, name in zip(columns, types))})"
        for _ in range(rng.randint(2, 6))
    )
    operators = ["="] * (len(columns) - 1) + [rng.choice(("=", "=", "=", "<", ">="))]
    match = " AND ".join(
        f"t.{column.name} {operator} p.column{i + 1} {random_collation(rng, column.type)}"
        for i, (column, operator) in enumerate(zip(columns, operators))
    )
    if rng.random() < 0.5:
        subquery = f"SELECT sum(n) FROM {TABLE} t WHERE {match}"
        return Query(f"SELECT p.*, ({subquery}) FROM (VALUES {probes}) p")
    return Query(
        f"SELECT p.*, {join_names(schema.keys)}, n FROM (VALUES {probes}) p "
        f"{rng.choice(('JOIN', 'LEFT JOIN'))} {TABLE} t ON {match}"
    )


def random_query(rng: Random, schema: Schema) -> Query:
    shapes = (filtered, sorted_query, ranked, counted, joined)
    return rng.choices(shapes, (4, 5, 1, 2, 3))[0](rng, schema)


def read(world: World, rng: Random) -> bool:
    connection = world.reading_session(rng).connection
    query = random_query(rng, world.schema)
    expected = connection.run(query.on(UNINDEXED_HEAP))
    compare_rows(query.sql, expected, connection.run(query.on(DYNAMIC)), query.ordered)
    if rng.random() < 0.25:
        connection.run("SET dyntable.enable_pushdown = off")
        compare_rows(query.sql, expected, connection.run(query.on(DYNAMIC)), query.ordered)
        connection.run("RESET dyntable.enable_pushdown")
    return bool(expected)


def read_by_generic_plan(world: World, rng: Random) -> bool:
    connection = world.reading_session(rng).connection
    others = [column for column in world.schema.columns if not column.type.large]
    column = rng.choice((world.schema.keys[0], rng.choice(others)))
    type_name = operand_type(rng, column)
    query = Query(
        f"SELECT {join_names(world.schema.keys)}, n FROM {TABLE} t "
        f"WHERE {column.name} {rng.choice(('=', '=', '<', '>='))} $1 "
        f"{random_collation(rng, column.type)}"
    )
    connection.run("SET LOCAL plan_cache_mode = force_generic_plan")
    connection.run(f"PREPARE heap({type_name}) AS {query.on(UNINDEXED_HEAP)}")
    connection.run(f"PREPARE dynamic({type_name}) AS {query.on(DYNAMIC)}")
    for _ in range(3):
        value = operand(rng, column, type_name)
        expected = connection.run(f"EXECUTE heap({value})")
        compare_rows(query.sql, expected, connection.run(f"EXECUTE dynamic({value})"), False)
    connection.run("DEALLOCATE ALL")
    return True


def read_everything(world: World, rng: Random) -> bool:
    world.check_contents(world.reading_session(rng).connection)
    return True


def remember(world: World, rng: Random) -> bool:
    if world.exclusive:
        return False
    timestamp = world.admin.integer("SELECT dyntable.generate_timestamp()")
    if timestamp <= world.last_timestamp:
        raise Failure(f"timestamp {timestamp} came after {world.last_timestamp}")
    world.last_timestamp = timestamp

    if len(world.moments) == MAX_MOMENTS:
        forgotten = world.moments.pop(rng.randrange(MAX_MOMENTS))
        world.admin.run(f"DELETE FROM {HISTORY} WHERE moment = {forgotten.timestamp}")
    names = join_names(world.schema.columns)
    world.admin.run(
        f"INSERT INTO {HISTORY} (moment, {names}) SELECT {timestamp}, {names} FROM {HEAP}"
    )
    world.moments.append(Moment(timestamp, may_expire=not world.keeps_history))
    return True


def check_expiry(connection: Connection, schema: Schema, moment: Moment) -> None:
    leaves = ", ".join(f"'{leaf}'::regclass" for leaf in schema.leaves())
    retained = connection.integer(
        f"SELECT max(retained_timestamp) FROM dyntable.tables WHERE table_name IN ({leaves})"
    )
    if moment.timestamp >= retained:
        raise Failure(f"a read at {moment.timestamp} failed, with {retained} retained")
    if moment.is_named:
        raise Failure(f"the state of snapshot {moment.name} was discarded")
    if not moment.may_expire:
        raise Failure(f"the state at {moment.timestamp} was discarded within min_data_ttl")


def as_of(table: str, moment: Moment) -> str:
    return f"dyntable.as_of(NULL::{table}, {moment.timestamp})"


def read_past(world: World, rng: Random) -> bool:
    if world.exclusive or not world.moments:
        return False
    weights = [1 if moment.may_expire else 5 for moment in world.moments]
    moment = rng.choices(world.moments, weights)[0]
    outputs = ", ".join(column.output for column in world.schema.columns)
    query = rng.choice((Query(f"SELECT {outputs} FROM {TABLE} t"), random_query(rng, world.schema)))
    history = f"(SELECT * FROM {HISTORY} WHERE moment = {moment.timestamp})"

    connection = world.admin
    expected = connection.attempt(query.on(history))
    if rng.random() < 0.5:
        outcome = connection.attempt(query.on(as_of(DYNAMIC, moment)))
    else:
        point = moment.name if moment.is_named else moment.timestamp
        connection.run(f"SET dyntable.read_timestamp = {point}")
        outcome = connection.attempt(query.on(DYNAMIC))
        connection.run("RESET dyntable.read_timestamp")
    if outcome.sqlstate == SNAPSHOT_TOO_OLD:
        check_expiry(connection, world.schema, moment)
        world.tally[f"error {SNAPSHOT_TOO_OLD}"] += 1
    else:
        compare(query.sql, expected, outcome, query.ordered)
    return not outcome.failed


def replay_changes(world: World, rng: Random) -> bool:
    """One remembered state, less the old rows and plus the new ones, is a later one."""
    if world.exclusive or len(world.moments) < 2:
        return False
    schema = world.schema
    start, end = sorted(rng.sample(world.moments, 2), key=lambda moment: moment.timestamp)
    outputs = ", ".join(column.output for column in schema.columns)
    condition = rng.choice((key_prefix(rng, schema), "true"))

    def remembered(moment: Moment) -> str:
        return f"SELECT {outputs} FROM {HISTORY} WHERE moment = {moment.timestamp} AND {condition}"

    def changed(side: str) -> str:
        return " UNION ALL ".join(
            f"SELECT {outputs} FROM (SELECT ({side}).* FROM "
            f"dyntable.changes(NULL::{leaf}, {start.timestamp}, {end.timestamp}) "
            f"WHERE op <> '{'insert' if side == 'old_row' else 'delete'}') c WHERE {condition}"
            for leaf in schema.leaves()
        )

    gained = world.admin.attempt(f"{remembered(start)} UNION ALL {changed('new_row')}")
    lost = world.admin.attempt(f"{remembered(end)} UNION ALL {changed('old_row')}")
    if SNAPSHOT_TOO_OLD in (gained.sqlstate, lost.sqlstate):
        check_expiry(world.admin, schema, start)
        return False
    compare(f"changes where {condition}", gained, lost)
    return bool(gained.rows)


def declare_cursor(world: World, rng: Random) -> bool:
    session = world.reading_session(rng)
    query = rng.choice((filtered, sorted_query))(rng, world.schema)
    scroll = query.ordered and rng.random() < 0.3
    cursor = Cursor(world.new_name("c"), query.ordered, scroll, session.savepoints)
    kind = "SCROLL CURSOR" if scroll else "NO SCROLL CURSOR"
    session.connection.run(f"DECLARE heap_{cursor.name} {kind} FOR {query.on(UNINDEXED_HEAP)}")
    session.connection.run(f"DECLARE dynamic_{cursor.name} {kind} FOR {query.on(DYNAMIC)}")
    session.cursors.append(cursor)
    if rng.random() < 0.7:
        fetch_from(session, cursor, "2")
    return True


def fetch_from(session: Session, cursor: Cursor, amount: str) -> None:
    """Rows in no particular order can be compared only once all are in."""
    cursor.heap_rows += session.connection.run(f"FETCH {amount} FROM heap_{cursor.name}")
    cursor.dynamic_rows += session.connection.run(f"FETCH {amount} FROM dynamic_{cursor.name}")
    if cursor.ordered or amount == "ALL":
        compare_rows(f"cursor {cursor.name}", cursor.heap_rows, cursor.dynamic_rows, cursor.ordered)


def drain_cursors(session: Session) -> None:
    while session.cursors:
        cursor = session.cursors.pop()
        fetch_from(session, cursor, "ALL")
        session.connection.run(f"CLOSE heap_{cursor.name}; CLOSE dynamic_{cursor.name}")


def fetch(world: World, rng: Random) -> bool:
    open_cursors = [(session, cursor) for session in world.sessions for cursor in session.cursors]
    if not open_cursors:
        return False
    session, cursor = rng.choice(open_cursors)
    amounts = ("1", "7", "150") + (("BACKWARD 5", "FIRST", "ABSOLUTE 30") if cursor.scroll else ())
    fetch_from(session, cursor, rng.choice(amounts))
    return True
