"""The state of one run, and the rule that both twins answer a statement alike."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from random import Random

from cluster import Connection, Failure, Outcome, Row, Server
from schema import COUNTERS, DELTAS, DYNAMIC, HEAP, MESSAGES, QUEUE, Schema, join_names

# Stand for the twin's table, and for its side: "heap" or "dynamic".
TABLE = "$SIDE.t"
SIDE = "$SIDE"

LOCK_NOT_AVAILABLE = "55P03"
CONFLICTS = {LOCK_NOT_AVAILABLE, "40001"}

# One thread drives all sessions, so a wait for another session never ends.
# The patient timeout only has to outlast background work.
PATIENT = "30s"


@dataclass
class Cursor:
    name: str
    ordered: bool
    scroll: bool
    depth: int  # how many savepoints were open at DECLARE
    heap_rows: list[Row] = field(default_factory=list)
    dynamic_rows: list[Row] = field(default_factory=list)


@dataclass
class Session:
    connection: Connection
    repeatable_read: bool = False
    savepoints: int = 0
    cursors: list[Cursor] = field(default_factory=list)


@dataclass
class Moment:
    """A timestamp whose rows are in the history table."""

    timestamp: int
    may_expire: bool
    is_named: bool = False  # a snapshot is known to pin it

    @property
    def name(self) -> str:
        return f"moment_{self.timestamp}"


def compare_rows(sql: str, heap: Sequence[Row], dynamic: Sequence[Row], ordered: bool) -> None:
    missing, extra = Counter(heap) - Counter(dynamic), Counter(dynamic) - Counter(heap)
    if missing or extra:
        raise Failure(
            f"{sql}\nheap gave {len(heap)} rows and the dynamic table {len(dynamic)}\n"
            f"missing: {list(missing)[:5]}\nextra: {list(extra)[:5]}"
        )
    if ordered and list(heap) != list(dynamic):
        raise Failure(f"{sql}\norder differs\nheap: {heap[:10]}\ndynamic: {dynamic[:10]}")


def compare(sql: str, heap: Outcome, dynamic: Outcome, ordered: bool = False) -> None:
    if heap.sqlstate == dynamic.sqlstate:
        compare_rows(sql, heap.rows, dynamic.rows, ordered)
    if (heap.sqlstate, heap.count) != (dynamic.sqlstate, dynamic.count):
        raise Failure(f"{sql}\nheap: {heap}\ndynamic: {dynamic}")


def open_connection(server: Server, name: str, database: str) -> Connection:
    connection = server.connect(name, database)
    # Faults set for the whole server are meant for the workers.
    connection.run(f"SET dyntable.fault_injection = ''; SET lock_timeout = '{PATIENT}'")
    connection.run("SET statement_timeout = '60s'")
    return connection


def verify_table(connection: Connection, table: str) -> None:
    if problems := connection.run(f"SELECT * FROM dyntable.verify('{table}')"):
        raise Failure(f"dyntable.verify('{table}') found {problems[:5]}")


class World:
    def __init__(self, server: Server, database: str, schema: Schema, settings: list[str]) -> None:
        self.server = server
        self.session_settings = settings
        self.database = database
        self.tally: Counter[str] = Counter()
        self.may_crash = True
        self.start_over(schema)
        self._connect()

    def start_over(self, schema: Schema) -> None:
        """For new tables."""
        self.schema = schema
        self.moments: list[Moment] = []
        self.last_timestamp = 0
        self.keeps_history = schema.options["min_data_ttl"] != "0"
        self.prepared: list[str] = []
        self.names_used = 0
        self.counters_expire = False
        self.past_counters: dict[int, Sequence[Row]] = {}
        self.tablet_count = 3
        self.places: dict[Row, Row] = {}

        # While a session has uncommitted DDL, it alone may touch the tables.
        self.exclusive: Session | None = None

    def _connect(self) -> None:
        self.admin = open_connection(self.server, "admin", self.database)
        self.bystander = self.server.connect("bystander", "postgres")
        self.sessions = [
            Session(open_connection(self.server, f"s{i}", self.database)) for i in range(3)
        ]
        for session in self.sessions:
            session.connection.run("; ".join(self.session_settings))

    def close(self) -> None:
        self.admin.close()
        self.bystander.close()
        for session in self.sessions:
            session.connection.close()

    def reconnect(self) -> None:
        """After a crash, the server says which transactions survived."""
        self.close()
        self._connect()
        self.exclusive = None
        self.reload_prepared()
        self.reload_columns(self.admin)

    def reload_prepared(self) -> None:
        self.prepared = self.admin.column(
            "SELECT gid FROM pg_prepared_xacts WHERE database = current_database() ORDER BY gid"
        )

    def reload_columns(self, connection: Connection) -> None:
        names = connection.column(
            f"SELECT attname FROM pg_attribute WHERE attrelid = '{HEAP}'::regclass"
        )
        self.schema.values = [c for c in self.schema.ever_defined.values() if c.name in names]

    def new_name(self, prefix: str) -> str:
        self.names_used += 1
        return f"{prefix}{self.names_used}"

    def let_history_expire(self) -> None:
        for moment in self.moments:
            moment.may_expire = True

    def session(self, rng: Random, weights: Sequence[int] = (12, 3, 1)) -> Session:
        """Some session, in a transaction. The last one is rarely picked, so it grows old."""
        session = self.exclusive or rng.choices(self.sessions, weights)[0]
        if not session.connection.in_transaction:
            session.repeatable_read = rng.random() < (0.8 if session is self.sessions[-1] else 0.2)
            level = "REPEATABLE READ" if session.repeatable_read else "READ COMMITTED"
            session.connection.run(f"BEGIN ISOLATION LEVEL {level}")
        return session

    def reading_session(self, rng: Random) -> Session:
        return self.session(rng, (2, 1, 1))

    def end(self, session: Session, command: str) -> None:
        """Ends the session's transaction, if it has one."""
        session.savepoints = 0
        session.cursors = []
        if session.connection.in_transaction:
            session.connection.run(command)
        if self.exclusive is session:
            self.exclusive = None
            self.reload_columns(self.admin)

    def finish_prepared(self, rng: Random, gid: str, connection: Connection) -> None:
        connection.run(f"{rng.choice(('COMMIT', 'COMMIT', 'ROLLBACK'))} PREPARED '{gid}'")
        self.prepared.remove(gid)

    def settle(self, rng: Random, spared: Session | None = None) -> None:
        """Ends every transaction, prepared ones too, but that of the spared session."""
        for session in self.sessions:
            if session is not spared:
                self.end(session, "COMMIT")
        for gid in list(self.prepared):
            self.finish_prepared(rng, gid, self.admin)

    def both(
        self,
        rng: Random,
        session: Session,
        sql: str,
        *,
        in_scan_order: bool = False,
        copy_data: bytes | None = None,
    ) -> bool:
        """
        Runs a statement that writes or locks on both twins, in one transaction,
        and returns whether it succeeded.

        Heap goes first. It shows whether the statement must wait and whether it
        must fail, so the dynamic table's half can often run without a savepoint.
        A statement that visits rows in scan order may meet either a conflict or
        another error first.
        """
        connection = session.connection
        connection.run("SAVEPOINT twin; SET LOCAL lock_timeout = '1ms'")
        heap = connection.attempt(sql.replace(SIDE, "heap"), copy_data)
        if (heap.sqlstate or "").startswith("42"):
            raise Failure(f"the model wrote a bad statement: {sql}\n{heap}")

        either_error = heap.failed and in_scan_order
        timeout = "100ms" if either_error else PATIENT
        if heap.sqlstate == LOCK_NOT_AVAILABLE:
            timeout = "1ms"
        nested = rng.random() < (0.9 if heap.failed else 0.3)
        connection.run(
            ("ROLLBACK TO twin; " if heap.failed else "")
            + ("" if nested else "RELEASE twin; ")
            + f"SET LOCAL lock_timeout = '{timeout}'"
        )
        dynamic = connection.attempt(sql.replace(SIDE, "dynamic"), copy_data)
        if not (either_error and dynamic.failed and CONFLICTS & {heap.sqlstate, dynamic.sqlstate}):
            compare(sql, heap, dynamic)

        if nested:
            connection.run(("ROLLBACK TO twin; " if heap.failed else "") + "RELEASE twin")
        elif heap.failed:
            self.end(session, "ROLLBACK")
        if heap.failed:
            self.tally[f"error {heap.sqlstate}"] += 1
        return not heap.failed

    def maintain(self, connection: Connection, function: str, table: str) -> None:
        """Flushes or compacts, and counts the formats that this leaves."""
        connection.run(f"SELECT dyntable.{function}('{table}')")
        formats = set(connection.column(
            "SELECT unnest(ARRAY[format, CASE WHEN dictionary_id > 0 THEN 'packed values' END]) "
            f"FROM dyntable.chunk_status('{table}') GROUP BY 1"
        ))
        if {"rows", "columns"} <= formats:
            formats.add("rows and columns")
        kind = {COUNTERS: "counters", QUEUE: "queue"}.get(table, "twin")
        self.tally.update(f"{kind} with {name}" for name in formats)

    def check_counters(
        self,
        connection: Connection,
        outputs: str = "k, total, low, hashtext(note)",
        condition: str = "true",
    ) -> None:
        sql = f"SELECT {outputs} FROM {TABLE} c WHERE {condition}"
        sums = (
            "(SELECT k, sum(delta) AS total, min(delta) AS low, max(note) AS note "
            f"FROM {DELTAS} GROUP BY k)"
        )
        heap = connection.run(sql.replace(TABLE, sums))
        compare_rows(sql, heap, connection.run(sql.replace(TABLE, COUNTERS)), ordered=False)

    def check_queue(self, connection: Connection) -> None:
        """Each tablet has the rows after its trim, with no gap, and no row ever moves."""
        sql = f"""
            SELECT "$tablet_index", "$row_index", "$timestamp", "$cumulative_data_weight", id,
                (id, coalesce(hashtext(padding), 0)) IN (SELECT id, digest FROM {MESSAGES})
            FROM {QUEUE}"""
        rows = connection.run(sql)
        expected = connection.run(f"""
            SELECT tablet, count(*), (SELECT coalesce(max(count), 0) FROM heap.trims t
                WHERE t.tablet = m.tablet) FROM {MESSAGES} m GROUP BY 1 ORDER BY 1""")
        indexes = [(t, b"%d" % i) for t, end, low in expected for i in range(int(low), int(end))]
        if len(rows) != len(indexes) or len({row[4] for row in rows}) != len(rows):
            raise Failure(f"{sql}\ngave {len(rows)} rows; tablet, total and trimmed: {expected}")
        for row, index in zip(rows, indexes):
            is_own = row[1] is None
            place = row if is_own else self.places.setdefault(row[4:5], row)
            wanted = (index[0], None) if is_own else index
            if row != place or row[5] != b"t" or row[:2] != wanted:
                raise Failure(f"{sql}\ngave {row} for {index}; earlier it was {place}")

    def check_contents(self, connection: Connection) -> None:
        self.check_queue(connection)
        self.check_counters(connection)
        values = ", ".join(column.output for column in self.schema.values)
        sql = f"SELECT {join_names(self.schema.keys)}, n, ROW({values}) FROM {TABLE}"
        heap = connection.run(sql.replace(TABLE, HEAP))
        compare_rows(sql, heap, connection.run(sql.replace(TABLE, DYNAMIC)), ordered=False)
