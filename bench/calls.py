"""Column chunks, on the 80-column call records of calls.sql."""

import math
import tempfile
from pathlib import Path

from report import Metric
from server import DYNTABLE, KB, BenchError, Session, quoted
from workloads import Bench
from yardsticks import arrow_sizes

MAX_ROWS = 1_000_000
CALLS_PER_CALLER = 50
CHECKED_READS = 200
KEY = "caller, started_at, call_id"
# Each engine's "calls" is the one under test: heap, or column chunks.
BY_ROWS = "calls_by_rows"
ROW_CHUNKS = "row chunks"


def caller(subscriber: str) -> str:
    """A subscriber's number, as in generate_calls.  pgbench can compute this too."""
    return f"79000000000 + {subscriber} * 387420489 % 1000000000"


def point_query(table: str, rows: int, serial: str) -> str:
    """Computes the key as generate_calls does, which is far cheaper than looking it up."""
    subscriber = (f"floor({rows // CALLS_PER_CALLER}"
                  f" * public.calls_unit({serial}, 1) ^ 1.3::float8)::bigint")
    second = f"({serial} - 1) * {30 * 86400} / {rows}"
    return (f"SELECT outcome, duration_s, charge FROM {table} WHERE caller = {caller(subscriber)}"
            f" AND started_at = timestamp '2024-03-01' + {second} * interval '1 second'"
            f" AND call_id = 5000000000 + {serial}")


def prefix_query(table: str, number: str) -> str:
    return f"SELECT * FROM {table} WHERE caller = {number} ORDER BY {KEY}"


def define_calls(session: Session) -> None:
    """Runs calls.sql in schema public, unless another workload has, and drops what that kept."""
    if not session.number("SELECT count(to_regclass('public.calls_columns'))"):
        session.run(f"""
            BEGIN;
            SET LOCAL search_path = public;
            SET LOCAL default_table_access_method = heap;
            \\i {quoted(Path(__file__).with_name("calls.sql"))}
            COMMIT""")
    session.run("DROP TABLE IF EXISTS bench_heap.calls, bench_dyntable.calls")


def column_types(session: Session) -> list[str]:
    """NAME:TYPE for each column."""
    return session.run("""
        SELECT attname || ':' || format_type(atttypid, atttypmod) FROM pg_attribute
        WHERE attrelid = 'public.calls_columns'::regclass AND attnum > 0 ORDER BY attnum""")


def load(bench: Bench, rows: int) -> None:
    """Heap gets the rows in time order, as they would arrive, and is the others' source."""
    print(f"  loading {rows:,} call records", flush=True)
    define_calls(bench.sessions[0])
    bench.sessions[0].run(f"""
        BEGIN;
        SET LOCAL search_path = public;
        SET LOCAL default_table_access_method = heap;
        CREATE TABLE bench_heap.calls AS SELECT * FROM generate_calls({rows});
        ALTER TABLE bench_heap.calls ADD PRIMARY KEY ({KEY});
        COMMIT;
        VACUUM ANALYZE bench_heap.calls""")
    for session in bench.dynamic_sessions():
        for table, options in ((BY_ROWS, ""), ("calls", "WITH (optimize_for = scan)")):
            session.run(f"""
                CREATE TABLE {table} (LIKE public.calls_columns, PRIMARY KEY ({KEY})) {options};
                INSERT INTO {table} SELECT * FROM bench_heap.calls;
                SELECT dyntable.compact('{table}');
                ANALYZE {table}""")
            session.expect_own_engine(table)
    bench.sessions[-1].settle(bench.options.quiet)


def check(session: Session, rows: int) -> None:
    """All the rows, and some answers of both timed queries, must be the same as heap's."""

    def answers(table: str) -> list[str]:
        queries = [f"SELECT count(*), sum(hashtextextended(c::text, 0)) FROM {table} c"]
        for serial in range(1, rows + 1, math.ceil(rows / CHECKED_READS)):
            queries.append(point_query(table, rows, f"{serial}::bigint"))
            queries.append(prefix_query(table, caller(f"{serial // CALLS_PER_CALLER}::bigint")))
        return [line for query in queries for line in session.run(query)]

    expected = answers("bench_heap.calls")
    for table in (BY_ROWS, "calls"):
        if answers(table) != expected:
            raise BenchError(f"dynamic table {table} does not answer as heap does")


def measure_sizes(bench: Bench, session: Session) -> None:
    columns = column_types(session)
    with tempfile.NamedTemporaryFile() as file:
        session.run(f"\\copy (TABLE bench_heap.calls ORDER BY {KEY}) TO {quoted(file.name)} CSV")
        files = arrow_sizes(bench.report, "ORC and Parquet", "table", file.name, *columns)

    def compare(metric: Metric, column: str, baseline_bytes: int) -> None:
        bench.report.add(metric, metric.baseline, baseline_bytes / KB)
        bench.report.add(metric, DYNTABLE, session.status("calls", column) / KB)

    data, disk = "calls, column chunks, data kB", "calls, column chunks, disk kB"
    if files:
        orc, parquet = files
        compare(Metric(data, max_ratio=1, aim=0.9, baseline="ORC"), "data_bytes", orc)
        compare(Metric(data, baseline="Parquet"), "data_bytes", parquet)
        compare(Metric(disk, baseline="ORC"), "disk_bytes", orc)
    compare(Metric(data, baseline=ROW_CHUNKS), "data_bytes", session.status(BY_ROWS, "data_bytes"))
    compare(Metric(disk, baseline=ROW_CHUNKS), "disk_bytes", session.status(BY_ROWS, "disk_bytes"))
    compare(Metric(disk), "disk_bytes",
            session.number("SELECT pg_total_relation_size('bench_heap.calls')"))


def microseconds(bench: Bench, session: Session, script: str) -> float:
    """What one run of the script takes, once it has had time to fill the caches."""
    clients: int = bench.options.clients
    duration = bench.options.duration
    session.drive(clients, "-T", math.ceil(duration / 3), script=script)
    return 1e6 * clients / session.drive(clients, "-T", math.ceil(duration / 2), script=script)


def measure_point_reads(bench: Bench, session: Session, rows: int) -> None:
    metric = Metric("calls, point read of 3 columns, us", max_ratio=3, baseline=ROW_CHUNKS)
    sides = [(ROW_CHUNKS, BY_ROWS), (DYNTABLE, "calls")]
    for number in range(bench.options.rounds):
        for side, table in sides[::-1 if number % 2 else 1]:
            # \gset fails unless exactly one row comes back.
            script = f"\\set i random(1, {rows})\n{point_query(table, rows, ':i::bigint')} \\gset\n"
            bench.report.add(metric, side, microseconds(bench, session, script))


def measure_prefix_reads(bench: Bench, rows: int) -> None:
    metric = Metric("calls, all of a caller's rows, us", max_ratio=3)
    subscriber = f"random(0, {rows // CALLS_PER_CALLER - 1})"
    script = f"\\set number {caller(subscriber)}\n{prefix_query('calls', ':number')};\n"
    for _, session in bench.rounds():
        bench.report.add(metric, session.engine, microseconds(bench, session, script))


def calls(bench: Bench) -> None:
    """80-column call records in column chunks: size against ORC, reads by key and by prefix"""
    rows = min(bench.options.rows, MAX_ROWS)
    load(bench, rows)
    for session in bench.dynamic_sessions():
        check(session, rows)
        measure_sizes(bench, session)
        measure_point_reads(bench, session, rows)
    measure_prefix_reads(bench, rows)
    if not bench.options.keep:
        bench.sessions[0].run("DROP TABLE IF EXISTS bench_heap.calls, bench_dyntable.calls,"
                              f" bench_dyntable.{BY_ROWS}")
