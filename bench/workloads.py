"""The workloads.  Each gives both engines the same statements, and checks the outcome."""

import math
import tempfile
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from functools import partial

from report import Metric, Report
from server import DYNTABLE, MB, Session, private_bytes, quoted, timed, watch

BATCH = 1000
ROW_BYTES = 120
COLUMNS = "id bigint NOT NULL, n bigint, payload text"
BACKEND_LIMIT_MB = 256
PARTITIONS = 500
# Multiplying by a prime, modulo a smaller row count, visits each row once, in no order.
SCATTER_PRIME = 2654435761


class Bench:
    def __init__(self, options: Namespace, sessions: list[Session], report: Report) -> None:
        self.options = options
        self.sessions = sessions
        self.report = report
        # Whether table "items" is as load_items left it.
        self.items_fresh = False
        self.batches_per_client = max(1, options.writes // BATCH // options.clients)
        self.rows_per_round = self.batches_per_client * options.clients * BATCH

    def rounds(self) -> Iterator[tuple[int, Session]]:
        """Interleaves the engines, which take turns to go first."""
        for number in range(self.options.rounds):
            for session in self.sessions[::-1 if number % 2 else 1]:
                yield number, session

    def dynamic_sessions(self) -> list[Session]:
        """The dynamic tables' session, unless --only leaves it out."""
        return [session for session in self.sessions if session.engine == DYNTABLE]

    def select_rows(self, first: object, last: object, key: str = "i") -> str:
        """A query for the rows with these serial numbers, under hashed keys."""
        payload = ("encode(sha384(int8send(i)), 'hex')" if self.options.incompressible
                   else "repeat(md5(i::text), 3)")
        return (f"SELECT hashint8extended({key}, 0), i, {payload}"
                f" FROM (SELECT generate_series(({first})::bigint, ({last})::bigint)) AS s (i)")

    def create(self, session: Session, table: str) -> None:
        session.run(f"DROP TABLE IF EXISTS {table};"
                    f" CREATE TABLE {table} ({COLUMNS}, PRIMARY KEY (id))")
        session.expect_own_engine(table)

    def tidy(self, session: Session, table: str) -> None:
        """Leaves no vacuum or other background work to disturb the next measurement."""
        if session.engine != DYNTABLE:
            session.run(f"VACUUM {table}")
        session.settle(self.options.quiet)

    def load_items(self) -> None:
        if self.items_fresh:
            return
        for session in self.sessions:
            print(f"  {session.engine:8}  loading {self.options.rows:,} rows", flush=True)
            self.create(session, "items")
            # In batches, so that the table has the shape that ordinary writes leave.  A B-tree
            # gets that shape, 70% full, many times sooner if it is built afterwards.
            if session.engine != DYNTABLE:
                session.run("ALTER TABLE items DROP CONSTRAINT items_pkey")
            for first in range(0, self.options.rows, 10 * BATCH):
                last = min(first + 10 * BATCH, self.options.rows) - 1
                session.run(f"INSERT INTO items {self.select_rows(first, last)}")
            if session.engine != DYNTABLE:
                session.run("ALTER TABLE items ADD PRIMARY KEY (id) WITH (fillfactor = 70);"
                            " ALTER INDEX items_pkey RESET (fillfactor)")
            self.tidy(session, "items")
            session.run("ANALYZE items")
        self.items_fresh = True

    def write_batches(self, session: Session, statement: str, first: int, batches: int) -> None:
        """Each client runs the statement for serial numbers :first to :last, batches times."""
        script = (f"\\set first {first} + (:client_id * {batches} + :done) * {BATCH}\n"
                  f"\\set last :first + {BATCH - 1}\n"
                  "\\set done :done + 1\n"
                  f"{statement};\n")
        session.drive(self.options.clients, "-t", batches, "-D", "done=0", script=script)

    def measure_write(self, session: Session, name: str, goal: float,
                      write: Callable[[], object], table: str = "items") -> None:
        self.items_fresh = False
        foreground = timed(write)
        total = foreground + session.settle(self.options.quiet)
        self.report.add(Metric(f"{name}, rows/s", min_ratio=goal), session.engine,
                        self.rows_per_round / total)
        self.report.add(Metric(f"{name}, rows/s before settling"), session.engine,
                        self.rows_per_round / foreground)
        self.tidy(session, table)

    def expect_items(self, added_per_round: int) -> None:
        for session in self.sessions:
            session.expect("SELECT count(*) FROM items",
                           self.options.rows + self.options.rounds * added_per_round)

    def copy_command(self, session: Session, table: str, first: int,
                     rows: int) -> AbstractContextManager[str]:
        return self.copy_of_query(session, table, self.select_rows(first, first + rows - 1))

    @contextmanager
    def copy_of_query(self, session: Session, table: str, query: str) -> Iterator[str]:
        """Writes rows to a file, and gives the command that loads it."""
        with tempfile.NamedTemporaryFile() as file:
            path = quoted(file.name)
            session.run(f"\\copy ({query}) TO {path}")
            yield f"\\copy {table} FROM {path}"

    def measure_transaction(self, session: Session, name: str, table: str, rows: int,
                            command: str) -> None:
        """Runs one large statement in a backend of its own."""
        with closing(Session(session.engine)) as writer:
            pid = writer.number("SELECT pg_backend_pid()")
            with watch(partial(private_bytes, pid)) as peak:
                seconds = timed(partial(writer.run, command))
        session.expect(f"SELECT count(*) FROM {table}", rows)
        self.report.add(Metric(f"{name}, backend MB", max_value=BACKEND_LIMIT_MB),
                        session.engine, peak.megabytes)
        self.report.add(Metric(f"{name}, rows/s"), session.engine, rows / seconds)
        self.tidy(session, table)


def read(bench: Bench) -> None:
    """prepared point reads"""
    options = bench.options
    # \gset fails unless exactly one row comes back.
    script = (f"\\set i random(0, {options.rows - 1})\n"
              "SELECT n, payload FROM items WHERE id = hashint8extended(:i, 0) \\gset\n")
    bench.load_items()
    for _, session in bench.rounds():
        # The other engine's round has pushed this one's pages out of shared buffers.
        session.drive(options.clients, "-T", math.ceil(options.duration / 3), script=script)
        bench.report.add(Metric("point reads/s", min_ratio=0.9), session.engine,
                         session.drive(options.clients, "-T", options.duration, script=script))


def insert(bench: Bench) -> None:
    """1000-row INSERTs of new keys"""
    statement = f"INSERT INTO items {bench.select_rows(':first', ':last')}"
    bench.load_items()
    for number, session in bench.rounds():
        first = bench.options.rows + number * bench.rows_per_round
        bench.measure_write(session, "insert", 2, partial(
            bench.write_batches, session, statement, first, bench.batches_per_client))
    bench.expect_items(bench.rows_per_round)


def upsert(bench: Bench) -> None:
    """1000-row blind upserts of existing keys"""
    rows = bench.options.rows
    select = bench.select_rows(":first", ":last", key=f"i * {SCATTER_PRIME} % {rows}")
    statement = (f"INSERT INTO items {select} ON CONFLICT (id)"
                 " DO UPDATE SET n = excluded.n, payload = excluded.payload")
    bench.load_items()
    for number, session in bench.rounds():
        first = rows + number * bench.rows_per_round
        bench.measure_write(session, "upsert", 4, partial(
            bench.write_batches, session, statement, first, bench.batches_per_client))
        session.expect(f"SELECT count(*) FROM items WHERE n >= {first}", bench.rows_per_round)
    bench.expect_items(0)


def copy(bench: Bench) -> None:
    """COPY of random keys into the loaded table"""
    bench.load_items()
    for number, session in bench.rounds():
        first = bench.options.rows + number * bench.rows_per_round
        with bench.copy_command(session, "items", first, bench.rows_per_round) as command:
            bench.measure_write(session, "copy", 2, partial(session.run, command))
    bench.expect_items(bench.rows_per_round)


def tpcb(bench: Bench) -> None:
    """pgbench's TPC-B with 8 clients"""
    options = bench.options
    for session in bench.sessions:
        session.pgbench("-i", "-q", "-s", math.ceil(options.rows / 100_000))
        session.expect_own_engine("pgbench_accounts")
        session.settle(options.quiet)
    for _, session in bench.rounds():
        bench.report.add(Metric("TPC-B, transactions/s", min_ratio=1), session.engine,
                         session.drive(8, "-T", options.duration))
        bench.tidy(session, "pgbench_accounts, pgbench_branches, pgbench_tellers")
    for session in bench.sessions:
        total = session.number("SELECT sum(delta) FROM pgbench_history")
        for table in ("accounts", "branches", "tellers"):
            session.expect(f"SELECT sum({table[0]}balance) FROM pgbench_{table}", total)


def memory(bench: Bench) -> None:
    """loading ten times dyntable.memory_limit in batches (dynamic tables only)"""
    clients = bench.options.clients
    with closing(Session(DYNTABLE)) as session, closing(Session(DYNTABLE)) as observer:
        limit = session.number("SELECT pg_size_bytes(current_setting('dyntable.memory_limit'))")
        batches = math.ceil(10 * limit / ROW_BYTES / BATCH / clients)
        statement = f"INSERT INTO flood {bench.select_rows(':first', ':last')}"

        def in_stores() -> int:
            return session.number("SELECT coalesce(sum(memory_bytes), 0) FROM dyntable.tables")

        def in_largest_process() -> int:
            return max(private_bytes(int(pid))
                       for pid in observer.run("SELECT pid FROM pg_stat_activity"))

        bench.create(session, "flood")
        with watch(in_stores) as stores, watch(in_largest_process) as process:
            bench.write_batches(session, statement, 0, batches)
        session.expect("SELECT count(*) FROM flood", batches * clients * BATCH)
        session.run("DROP TABLE flood")
    bench.report.add(Metric("memory, dynamic stores MB", max_value=limit / MB),
                     DYNTABLE, stores.megabytes)
    bench.report.add(Metric("memory, largest process MB"), DYNTABLE, process.megabytes)


def large(bench: Bench) -> None:
    """peak backend memory of one COPY, one INSERT ... SELECT and one UPDATE"""
    rows = bench.options.large_rows
    for session in bench.sessions:
        bench.create(session, "large")
        with bench.copy_command(session, "large", 1, rows) as command:
            bench.measure_transaction(session, "large COPY", "large", rows, command)
        bench.create(session, "large")
        bench.measure_transaction(session, "large INSERT", "large", rows,
                                  f"INSERT INTO large {bench.select_rows(1, rows)}")
        bench.measure_transaction(session, "large UPDATE", "large", rows,
                                  "UPDATE large SET n = -n")
        session.expect("SELECT count(*) FROM large WHERE n < 0", rows)
        session.run("DROP TABLE large")


def large_partitioned(bench: Bench) -> None:
    """the same for one INSERT ... SELECT over 500 partitions"""
    rows = bench.options.large_rows
    for session in bench.sessions:
        session.run(f"CREATE TABLE parted ({COLUMNS}) PARTITION BY HASH (id)")
        for number in range(PARTITIONS):
            bench.create(session, f"part_{number}")
            session.run(f"ALTER TABLE parted ATTACH PARTITION part_{number}"
                        f" FOR VALUES WITH (MODULUS {PARTITIONS}, REMAINDER {number})")
        bench.measure_transaction(session, f"{PARTITIONS} partitions", "parted", rows,
                                  f"INSERT INTO parted {bench.select_rows(1, rows)}")
        session.run("DROP TABLE parted")


def large_values(bench: Bench) -> None:
    """the same for one INSERT ... SELECT of as many bytes in 1 MB values"""
    rows = math.ceil(bench.options.large_rows * ROW_BYTES / MB)
    for session in bench.sessions:
        bench.create(session, "wide")
        bench.measure_transaction(session, "1 MB values", "wide", rows, f"""
            INSERT INTO wide SELECT hashint8extended(i, 0), i, i || noise
            FROM generate_series(1, {rows}) AS i,
                 (SELECT string_agg(md5(j::text), '')
                  FROM generate_series(1, {MB // 32}) AS j) AS s (noise)""")
        session.run("DROP TABLE wide")


USUAL = [read, insert, upsert, copy, tpcb, memory]
LONG = [large, large_partitioned, large_values]
