"""
What concurrent clients do, in a database of their own.

A write goes to the dynamic table first, so only its locks order the clients. The
same transaction then changes just those rows of the heap twin, which must come
out the same. So a lost update shows at once, and any snapshot must see equal twins.
"""

from collections.abc import Callable
from random import Random

import datatypes
from cluster import Connection, Failure, Row
from schema import OPTION_VALUES, hunk_clause, option_list, random_choices
from world import compare_rows, verify_table

DATABASE = "shop"
TWINS = ("plain", "indexed")
TABLES = tuple(f"dynamic.{name}" for name in (*TWINS, "counters", "queue"))
TABLETS = 2
OWNERS = 50
KEYS = 600
PERMANENT_KEYS = 4  # the first; they are much fought over, and never go
HOT_KEYS = 12
OUTPUTS = "id, owner, code, balance, hashtext(note)"
RETRY = ("40001", "40P01")


class Refused(Exception):
    """Another client was in the way."""


def ballast(rng: Random, key: str, *tables: str) -> list[str]:
    """
    Often a megabyte under keys that nobody writes. Workers then merge the newer runs without the
    oldest, so they must keep tombstones and patches.
    """
    rows = """
        SELECT -k, string_agg(sha256(int4send(k * 1000 + g)), '')
        FROM generate_series(1, 32) k, generate_series(1, 1000) g GROUP BY k"""
    statements = [f"INSERT INTO {table} ({key}, ballast) {rows}" for table in tables]
    return statements if rng.random() < 0.7 else []


def creation(rng: Random) -> list[str]:
    def server(**fixed: str) -> str:
        options = random_choices(rng, OPTION_VALUES) | fixed
        options["min_data_ttl"] = rng.choice(("0", "0", "2 s"))
        return f"SERVER dyntable OPTIONS ({option_list(options)})"

    columns = (
        "id int PRIMARY KEY, owner int, code int, balance int8, ends date, ballast bytea, note text"
    )
    statements = [
        "CREATE EXTENSION dyntable_fdw; CREATE SCHEMA heap; CREATE SCHEMA dynamic",
        *datatypes.SETUP,
    ]
    for name in TWINS:
        expiry = {"ttl_column": "ends"} if rng.random() < 0.4 else {}
        statements += [
            f"CREATE TABLE heap.{name} ({columns})",
            f"CREATE FOREIGN TABLE dynamic.{name} ({columns} {hunk_clause(rng)}) "
            + server(**expiry),
            *(f"INSERT INTO {side}.{name} {new_rows(0, KEYS, 0)}" for side in ("heap", "dynamic")),
            *ballast(rng, "id", f"heap.{name}", f"dynamic.{name}"),
        ]
    return statements + [
        "CREATE INDEX by_owner ON dynamic.indexed (owner) INCLUDE (balance)",
        "CREATE UNIQUE INDEX by_code ON dynamic.indexed (code)",
        "CREATE UNIQUE INDEX ON heap.indexed (code) WHERE code IS NOT NULL",
        "CREATE FOREIGN TABLE dynamic.counters "
        f"(k int, total int8 OPTIONS (aggregate 'sum'), ballast bytea) {server(key='k')}",
        *ballast(rng, "k", "dynamic.counters"),
        'CREATE FOREIGN TABLE dynamic.queue ("$tablet_index" int8, "$row_index" int8, '
        '"$timestamp" int8, client int, serial int, note text) '
        + server(tablet_count=str(TABLETS), auto_trim="on"),
        "SELECT dyntable.register_consumer('dynamic.queue', 'c')",
        # No two clients write one of these rows at a time, so heap makes nobody wait.
        "CREATE TABLE heap.shares (client int, k int, total int8, PRIMARY KEY (client, k))",
        "CREATE TABLE heap.sent (client int PRIMARY KEY, count int)",
        "CREATE TABLE heap.received (client int PRIMARY KEY, count int)",
    ]


def run(connection: Connection, sql: str, excuses: tuple[str, ...] = RETRY) -> tuple[Row, ...]:
    outcome = connection.attempt(sql)
    if outcome.sqlstate in excuses:
        raise Refused(outcome.sqlstate)
    if outcome.failed:
        raise Failure(f"{connection.name}: {sql}\n{outcome}")
    return outcome.rows


def first_values(rows: tuple[Row, ...]) -> list[int]:
    return [int(row[0] or b"") for row in rows]


def new_rows(first: int, count: int, salt: int) -> str:
    return (
        f"SELECT id, (id + {salt}) % {OWNERS}, NULL, {salt}, NULL, NULL, "
        f"document((id + {salt}) % 200) FROM generate_series({first}, {first + count - 1}) id"
    )


def some_key(rng: Random, least: int = 0) -> int:
    return rng.randrange(least, rng.choice((HOT_KEYS, HOT_KEYS, KEYS)))


def some_rows(rng: Random) -> str:
    key = some_key(rng)
    return rng.choice((
        f"id = {key}",
        f"id BETWEEN {key} AND {key + rng.choice((3, 3, 20, 300))}",
        f"owner = {rng.randrange(OWNERS)}",
        f"code = {rng.randrange(HOT_KEYS)}",
    ))


def change(
    connection: Connection, table: str, sql: str, condition: str, excuses: tuple[str, ...] = RETRY
) -> int:
    """The statement has $TABLE and $ROWS in it. Returns how many rows it met."""
    def on(side: str, rows: str) -> str:
        return sql.replace("$TABLE", f"{side}.{table}").replace("$ROWS", rows)

    rows = run(connection, on("dynamic", condition), excuses)
    if rows:
        met = run(connection, on("heap", f"id = ANY (ARRAY{first_values(rows)})"))
        compare_rows(f"{connection.name}: {on('dynamic', condition)}", met, rows, ordered=False)
    return len(rows)


def update(connection: Connection, rng: Random, client: int) -> None:
    changes = f"balance = balance + {rng.randint(1, 99)}" + rng.choice((
        "", f", owner = (owner + 1) % {OWNERS}", ", note = document((balance % 200)::int)"
    ))
    sql = f"UPDATE $TABLE SET {changes} WHERE $ROWS RETURNING {OUTPUTS}"
    table = rng.choice(TWINS)
    if rng.random() < 0.5:
        change(connection, table, sql, some_rows(rng))
    elif change(connection, table, sql, f"id = {rng.randrange(PERMANENT_KEYS)}") != 1:
        raise Failure(f"{connection.name}: {sql} missed a row of {table} that is always there")


def insert(connection: Connection, rng: Random, client: int) -> None:
    rows = new_rows(some_key(rng), rng.choice((1, 1, 5, 40, 400)), rng.randrange(1000))
    values = ("owner", "code", "balance", "ends", "ballast", "note")
    blind = ", ".join(f"{column} = excluded.{column}" for column in values)
    action = rng.choice((
        "NOTHING", f"UPDATE SET {blind}", "UPDATE SET balance = t.balance + excluded.balance"
    ))
    sql = (
        f"INSERT INTO $TABLE AS t {rows} WHERE $ROWS ON CONFLICT (id) DO {action} "
        f"RETURNING {OUTPUTS}"
    )
    change(connection, rng.choice(TWINS), sql, "true")


def delete(connection: Connection, rng: Random, client: int) -> None:
    table = rng.choice(TWINS)
    condition = f"id >= {PERMANENT_KEYS} AND {some_rows(rng)}"
    sql = f"DELETE FROM $TABLE WHERE $ROWS RETURNING {OUTPUTS}"
    expires = connection.run(
        f"SELECT FROM pg_foreign_table WHERE ftrelid = 'dynamic.{table}'::regclass "
        "AND 'ttl_column=ends' = ANY (ftoptions)"
    )
    if expires and rng.random() < 0.6:
        dating = f"UPDATE $TABLE SET ends = '2000-01-01' WHERE $ROWS RETURNING {OUTPUTS}"
        change(connection, table, dating, condition)
        run(connection, f"DELETE FROM heap.{table} WHERE ends IS NOT NULL")
    else:
        change(connection, table, sql, condition)


def change_unique_value(connection: Connection, rng: Random, client: int) -> None:
    """If the dynamic table lets a duplicate in, heap refuses it."""
    table = rng.choice(TWINS)
    key, value = some_key(rng, PERMANENT_KEYS), some_key(rng, PERMANENT_KEYS)
    column = rng.choice(("id", "code"))
    sql = f"UPDATE $TABLE SET {column} = {value} WHERE id = {key} RETURNING {OUTPUTS}"
    change(connection, table, sql, "", (*RETRY, "23505"))


def lock(connection: Connection, rng: Random, client: int) -> None:
    mode = rng.choice(("UPDATE", "SHARE", "NO KEY UPDATE"))
    table = rng.choice(TWINS)
    sql = f"SELECT {OUTPUTS} FROM dynamic.{table} WHERE {some_rows(rng)} FOR {mode}"
    if rows := run(connection, sql + rng.choice(("", " SKIP LOCKED"))):
        ids = f"id = ANY (ARRAY{first_values(rows)})"
        heap = run(connection, f"SELECT {OUTPUTS} FROM heap.{table} WHERE {ids} FOR {mode}")
        compare_rows(f"{connection.name}: {sql}", heap, rows, ordered=False)


def count(connection: Connection, rng: Random, client: int) -> None:
    """Adds to a counter under the shared lock, or empties it under the exclusive one."""
    key, delta = rng.randrange(3), rng.randint(1, 99)
    if rng.random() < 0.85:
        sql = (
            f"INSERT INTO dynamic.counters AS c VALUES ({key}, {delta}) "
            "ON CONFLICT (k) DO UPDATE SET total = c.total + excluded.total"
        )
    else:
        row = f"WHERE k = {key}"
        locking = f"SELECT total FROM dynamic.counters {row} FOR UPDATE"
        if not (totals := first_values(run(connection, locking))):
            return
        delta = -totals[0]
        sql = rng.choice(("DELETE FROM dynamic.counters", "UPDATE dynamic.counters SET total = 0"))
        sql += f" {row}"
    run(connection, f"""{sql}; INSERT INTO heap.shares AS s VALUES ({client}, {key}, {delta})
        ON CONFLICT (client, k) DO UPDATE SET total = s.total + excluded.total""")


def advance(connection: Connection, table: str, client: int, amount: int) -> range:
    """Returns the numbers that the client's count has passed."""
    end = first_values(run(connection, f"""
        INSERT INTO {table} AS t VALUES ({client}, {amount})
        ON CONFLICT (client) DO UPDATE SET count = t.count + {amount} RETURNING count"""))[0]
    return range(end - amount, end)


def send(connection: Connection, rng: Random, client: int) -> None:
    serials = advance(connection, "heap.sent", client, rng.choice((1, 1, 1, 5, 5, 300)))
    run(connection, f"""
        INSERT INTO dynamic.queue ("$tablet_index", client, serial, note)
        SELECT {client % TABLETS}, {client}, g, document(g % 200)
        FROM generate_series({serials[0]}, {serials[-1]}) g""")


def receive(connection: Connection, rng: Random, client: int) -> None:
    take_messages(connection, rng.choice((3, 50, 2000)))


def take_messages(connection: Connection, limit: int) -> None:
    """Each message comes once, and in its sender's order."""
    rows = run(connection, f"""
        SELECT serial, client
        FROM dyntable.consume(NULL::dynamic.queue, 'c', {limit})""")
    for sender in sorted({int(row[1] or b"") for row in rows}):
        serials = first_values(tuple(row for row in rows if row[1] == b"%d" % sender))
        due = advance(connection, "heap.received", sender, len(serials))
        if serials != list(due):
            raise Failure(f"{connection.name}: got {serials} from {sender} in place of {due}")


Write = Callable[[Connection, Random, int], None]
WRITES: dict[Write, float] = {
    update: 6, insert: 4, delete: 2, change_unique_value: 2, lock: 1, count: 4, send: 3, receive: 2
}


def hammer(connection: Connection, table: str) -> None:
    """With no client between the commits, a lock is often released just as another is taken."""
    change = f"{table} SET balance = balance + 1 WHERE id = 0 RETURNING balance"
    run(connection, f"""DO $$ DECLARE got int8; due int8; BEGIN
        FOR i IN 1 .. 250 LOOP
            UPDATE dynamic.{change} INTO STRICT got;
            UPDATE heap.{change} INTO due;
            ASSERT got = due, format('the balance is %s in place of %s', got, due);
            COMMIT;
        END LOOP; END $$""")


def flush(connection: Connection, rng: Random) -> None:
    for table in rng.sample(TABLES, len(TABLES)):
        run(connection, f"SELECT dyntable.flush('{table}')")


def maintain(connection: Connection, rng: Random) -> None:
    table = rng.choice(TABLES)
    commands = [f"SELECT dyntable.compact('{table}')", f"VACUUM {table}"]
    if table != "dynamic.queue":
        commands.append(f"SELECT dyntable.reshard('{table}', {rng.randint(1, 5)})")
    run(connection, rng.choice(commands))


def rebuild_index(connection: Connection, rng: Random) -> None:
    run(connection, "DROP INDEX CONCURRENTLY IF EXISTS dynamic.spare")
    column = rng.choice(("balance", "owner", "code"))
    run(connection, f"CREATE INDEX CONCURRENTLY spare ON dynamic.indexed ({column})")


def differences(heap: str, dynamic: str) -> str:
    return f"""
        WITH heap AS ({heap}), dynamic AS ({dynamic})
        (SELECT 'missing', h::text FROM (TABLE heap EXCEPT ALL TABLE dynamic) h) UNION ALL
        (SELECT 'extra', d::text FROM (TABLE dynamic EXCEPT ALL TABLE heap) d)"""


def twin_differences(table: str, outputs: str, condition: str) -> str:
    query = f"SELECT {outputs} FROM {{}}.{table} WHERE {condition}"
    return differences(query.format("heap"), query.format("dynamic"))


# Each is one statement, so it has one snapshot, and lists what is wrong.
AUDITS = (
    *(twin_differences(table, OUTPUTS, "true") for table in TWINS),
    twin_differences("indexed", "id, owner, balance", f"owner < {OWNERS}"),
    twin_differences("indexed", OUTPUTS, "code >= 0"),
    differences(
        "SELECT k, sum(total) FROM heap.shares GROUP BY k HAVING sum(total) <> 0",
        "SELECT k, total FROM dynamic.counters WHERE total <> 0",
    ),
    # All that was not received is there, in order.
    differences(
        "SELECT client, serial, serial - coalesce(r.count, 0) + 1 "
        "FROM heap.sent s LEFT JOIN heap.received r USING (client), "
        "generate_series(coalesce(r.count, 0), s.count - 1) serial",
        'SELECT client, serial, rank() OVER (PARTITION BY client ORDER BY "$row_index") '
        "FROM dynamic.queue LEFT JOIN heap.received USING (client) "
        "WHERE serial >= coalesce(count, 0) AND note = document(serial % 200)",
    ),
    # A tablet's rows are in the order of their commits' timestamps.
    """SELECT * FROM (
        SELECT "$tablet_index", "$row_index", "$timestamp" - lag("$timestamp")
            OVER (PARTITION BY "$tablet_index" ORDER BY "$row_index") AS advance
        FROM dynamic.queue) q WHERE advance < 0""",
)

# Only at rest: a snapshot may miss a commit that was in flight, and see the rows behind it.
GAPS = """
    SELECT "$tablet_index", min("$row_index"), max("$row_index"), count(*) FROM dynamic.queue
    GROUP BY 1 HAVING max("$row_index") - min("$row_index") + 1 <> count(*)"""


def audit(connection: Connection, rng: Random, audits: tuple[str, ...]) -> None:
    """Under REPEATABLE READ, the snapshot ages from one audit to the next."""
    level = rng.choice(("READ COMMITTED", "REPEATABLE READ"))
    connection.run(f"BEGIN ISOLATION LEVEL {level}")
    for sql in audits:
        index = "by_code" if "code >=" in sql else "by_owner" if "owner <" in sql else ""
        connection.run(f"SET LOCAL dyntable.force_index = '{index}'")
        if wrong := connection.run(sql):
            raise Failure(f"{connection.name}, {level}: {sql}\ngave {len(wrong)}: {wrong[:10]}")
    connection.run("COMMIT")


def audit_everything(connection: Connection, rng: Random) -> None:
    audit(connection, rng, (*AUDITS, GAPS))
    for table in TABLES:
        verify_table(connection, table)
