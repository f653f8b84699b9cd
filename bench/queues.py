"""An ordered table against an unindexed heap table, and against a heap queue."""

import math
from contextlib import closing
from functools import partial
from statistics import median

from report import Metric
from rows import COLUMNS
from server import DYNTABLE, BenchError, Session
from workloads import Bench

TAKEN = 100
CONSUME = f"SELECT * FROM dyntable.consume(NULL::queue, 'c', {TAKEN});"
DELETE = ("DELETE FROM queue WHERE n = ANY (ARRAY("
          f"SELECT n FROM queue ORDER BY n LIMIT {TAKEN} FOR UPDATE SKIP LOCKED)) RETURNING *;")
BARE_COMMIT = "SELECT pg_logical_emit_message(true, 'bench', '');"
SPEED = Metric("consume, rows/s", min_ratio=10)
FREE_SPEED = Metric("consume, rows/s before settling")
HELD_SPEED = Metric("consume under an old snapshot, rows/s")


def append(bench: Bench) -> None:
    """1000-row INSERTs into a table without a key or an index"""
    statement = f"INSERT INTO log {bench.select_rows(':first', ':last')}"
    for session in bench.sessions:
        session.run(f"CREATE TABLE log ({COLUMNS})")
        session.expect_own_engine("log")
    for _, session in bench.rounds():
        bench.measure_write(session, Metric("append, rows/s", min_ratio=1), partial(
            bench.write_batches, session, statement, 0, bench.batches_per_client))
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
    batches = max(1, options.writes // 4 // TAKEN // options.clients)
    per_round = batches * options.clients * TAKEN

    def measure(session: Session, metric: Metric, count: int) -> float:
        script = CONSUME if session.engine == DYNTABLE else DELETE
        asked = count * options.clients * TAKEN
        before = unread(session)
        speed = session.drive(options.clients, "-t", count, script=script)
        # A worker gets nothing if another takes each tablet just before it looks there.
        taken = before - unread(session)
        if taken % TAKEN or not 0.99 * asked <= taken <= asked:
            raise BenchError(f"{session.engine} consumed {taken} rows instead of {asked}")
        speed *= TAKEN * taken / asked
        bench.report.add(metric, session.engine, speed)
        return speed

    # With a round to spare, no tablet runs dry.
    for session in bench.sessions:
        fill_queue(bench, session, (2 * options.rounds + 1) * per_round)
    for _, session in bench.rounds():
        speed = measure(session, FREE_SPEED, batches)
        bench.report.add(SPEED, session.engine, session.sustained(speed, per_round))
        with closing(Session(session.engine)) as holder:
            holder.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
            # Shorter, since heap's time grows with the square.
            measure(session, HELD_SPEED, math.ceil(batches / 3))
        # What the old snapshot kept must not slow the next round.
        bench.tidy(session, "queue")
        if session.engine != DYNTABLE:
            bench.report.add(Metric("consume, ceiling: rows/s if a batch cost only its commit"),
                             session.engine, TAKEN * session.drive(
                                 options.clients, "-t", batches, script=BARE_COMMIT))

    for session in bench.sessions:
        session.run("DROP TABLE queue")
        speeds = bench.report.samples[FREE_SPEED][session.engine]
        held = bench.report.samples[HELD_SPEED][session.engine]
        bench.report.add(Metric("consume, % slower under an old snapshot", max_value=20),
                         session.engine, 100 - 100 * median(held) / median(speeds))
        bench.report.add(Metric("consume, last round in % of the first"), session.engine,
                         100 * speeds[-1] / speeds[0])
