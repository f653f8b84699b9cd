"""An ordered table against an unindexed heap table, and against a heap queue."""

from contextlib import closing
from functools import partial
from statistics import median

from report import Metric
from server import DYNTABLE, BenchError, Session
from workloads import COLUMNS, Bench

TAKEN = 100
CONSUME = f"SELECT * FROM dyntable.consume(NULL::queue, 'c', {TAKEN});"
DELETE = ("DELETE FROM queue WHERE n = ANY (ARRAY("
          f"SELECT n FROM queue ORDER BY n LIMIT {TAKEN} FOR UPDATE SKIP LOCKED)) RETURNING *;")
BARE_COMMIT = "SELECT pg_logical_emit_message(true, 'bench', '');"
SPEED = Metric("consume, rows/s", min_ratio=8)
HELD_SPEED = Metric("consume under an old snapshot, rows/s")


def append(bench: Bench) -> None:
    """1000-row INSERTs into a table without a key or an index"""
    statement = f"INSERT INTO log {bench.select_rows(':first', ':last')}"
    for session in bench.sessions:
        session.run(f"CREATE TABLE log ({COLUMNS})")
        session.expect_own_engine("log")
    for _, session in bench.rounds():
        bench.measure_write(session, "append", 1, partial(
            bench.write_batches, session, statement, 0, bench.batches_per_client), "log")
    for session in bench.sessions:
        session.expect("SELECT count(*) FROM log", bench.options.rounds * bench.rows_per_round)
        session.run("DROP TABLE log")


def fill_queue(bench: Bench, session: Session, rows: int) -> None:
    """Each client can have a tablet of its own."""
    clients = bench.options.clients
    source = f"({bench.select_rows(1, rows)}) r (id, n, payload)"
    if session.engine == DYNTABLE:
        session.run(f"""
            CREATE TABLE queue ({COLUMNS}, "$tablet_index" bigint)
                WITH (tablet_count = {clients}, auto_trim = on);
            SELECT dyntable.register_consumer('queue', 'c');
            INSERT INTO queue SELECT *, n % {clients} FROM {source}""")
    else:
        session.run(f"CREATE TABLE queue ({COLUMNS}); INSERT INTO queue SELECT * FROM {source};"
                    " ALTER TABLE queue ADD PRIMARY KEY (n)")
    bench.tidy(session, "queue")
    session.run("ANALYZE queue")


def unread(session: Session) -> int:
    return session.number("SELECT sum(lag_rows) FROM dyntable.consumers"
                          if session.engine == DYNTABLE else "SELECT count(*) FROM queue")


def consume(bench: Bench) -> None:
    """consuming in batches of 100, against SKIP LOCKED and DELETE"""
    options = bench.options
    batches = max(1, options.writes // 2 // TAKEN // options.clients)
    per_round = batches * options.clients * TAKEN

    def measure(session: Session, metric: Metric) -> None:
        script = CONSUME if session.engine == DYNTABLE else DELETE
        before = unread(session)
        speed = session.drive(options.clients, "-t", batches, script=script)
        # A worker gets nothing if another takes each tablet just before it looks there.
        taken = before - unread(session)
        if taken % TAKEN or not 0.99 * per_round <= taken <= per_round:
            raise BenchError(f"{session.engine} consumed {taken} rows instead of {per_round}")
        bench.report.add(metric, session.engine, TAKEN * speed * taken / per_round)

    # With a round to spare, no tablet runs dry.
    for session in bench.sessions:
        fill_queue(bench, session, (2 * options.rounds + 1) * per_round)
    for _, session in bench.rounds():
        measure(session, SPEED)
        with closing(Session(session.engine)) as holder:
            holder.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
            measure(session, HELD_SPEED)
        bench.tidy(session, "queue")
        if session.engine != DYNTABLE:
            bench.report.add(Metric("consume, ceiling: rows/s if a batch cost only its commit"),
                             session.engine, TAKEN * session.drive(
                                 options.clients, "-t", batches, script=BARE_COMMIT))

    for session in bench.sessions:
        session.run("DROP TABLE queue")
        speeds = bench.report.samples[SPEED][session.engine]
        held = bench.report.samples[HELD_SPEED][session.engine]
        bench.report.add(Metric("consume, % slower under an old snapshot", max_value=20),
                         session.engine, 100 - 100 * median(held) / median(speeds))
        bench.report.add(Metric("consume, last round in % of the first"), session.engine,
                         100 * speeds[-1] / speeds[0])
