"""The memory that sustained loads and large transactions take."""

import math
from contextlib import closing
from functools import partial

from report import Metric
from rows import BATCH, COLUMNS, ROW_BYTES
from server import DYNTABLE, MB, Session, private_bytes, timed, watch
from workloads import Bench

BACKEND_LIMIT_MB = 256
PARTITIONS = 500


def measure_transaction(bench: Bench, session: Session, name: str, table: str, rows: int,
                        command: str) -> None:
    """Runs one large statement in a backend of its own."""
    with closing(Session(session.engine)) as writer:
        pid = writer.number("SELECT pg_backend_pid()")
        with watch(partial(private_bytes, pid)) as peak:
            seconds = timed(partial(writer.run, command))
    session.expect(f"SELECT count(*) FROM {table}", rows)
    bench.report.add(Metric(f"{name}, backend MB", max_value=BACKEND_LIMIT_MB),
                     session.engine, peak.megabytes)
    bench.report.add(Metric(f"{name}, rows/s"), session.engine, rows / seconds)
    bench.tidy(session, table)


def memory(bench: Bench) -> None:
    """loading ten times dyntable.memory_limit in batches (dynamic tables only)"""
    clients = bench.options.clients
    with closing(Session(DYNTABLE)) as session, closing(Session(DYNTABLE)) as observer:
        limit = session.size("dyntable.memory_limit")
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
            measure_transaction(bench, session, "large COPY", "large", rows, command)
        bench.create(session, "large")
        measure_transaction(bench, session, "large INSERT", "large", rows,
                            f"INSERT INTO large {bench.select_rows(1, rows)}")
        measure_transaction(bench, session, "large UPDATE", "large", rows,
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
        measure_transaction(bench, session, f"{PARTITIONS} partitions", "parted", rows,
                            f"INSERT INTO parted {bench.select_rows(1, rows)}")
        session.run("DROP TABLE parted")


def large_values(bench: Bench) -> None:
    """the same for one INSERT ... SELECT of as many bytes in 1 MB values"""
    rows = math.ceil(bench.options.large_rows * ROW_BYTES / MB)
    for session in bench.sessions:
        bench.create(session, "wide")
        measure_transaction(bench, session, "1 MB values", "wide", rows, f"""
            INSERT INTO wide SELECT hashint8extended(i, 0), i, i || noise
            FROM generate_series(1, {rows}) AS i,
                 (SELECT string_agg(md5(j::text), '')
                  FROM generate_series(1, {MB // 32}) AS j) AS s (noise)""")
        session.run("DROP TABLE wide")
