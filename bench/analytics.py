"""Analytic queries on the call records, beside parallel heap and DuckDB."""

import math
import re
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from decimal import Decimal, InvalidOperation
from functools import partial
from pathlib import Path
from statistics import geometric_mean, median

from calls import KEY, column_types, define_calls
from report import Metric, Report, format_table, spread
from server import DYNTABLE, HEAP, BenchError, Client, Session, quoted, timed
from workloads import Bench
from yardsticks import DUCKDB, open_duckdb

QUERY_FILES = ("calls-queries.sql", "analytics-queries.sql")
READ_BY_KEY, NEEDLE = "Q4", "Q5"
FILTERED = "calls_with_bloom"
FRESH = "1% fresh"
# call_id follows time, so these rows are spread evenly over the callers.
UPDATE = ("UPDATE {} SET duration_s = duration_s + 1, charge = charge + 0.01"
          " WHERE call_id % 100 = 0")
WORK_MEM = "64MB"
SAMPLE_SECONDS = 0.1
MIN_SPEEDUP, MAX_DUCKDB_RATIO, MAX_SLOWDOWN = 20, 1, 2


@dataclass
class Query:
    name: str
    sql: str
    dynamic_table: str = "calls"
    # For each side, a figure for each round.
    milliseconds: dict[str, list[float]] = field(default_factory=dict)

    def text(self, client: Client) -> str:
        table = self.dynamic_table if client.engine == DYNTABLE else "calls"
        return self.sql.replace("FROM calls", f"FROM {table}")

    def ratio(self, side: str, other: str) -> float | None:
        if side not in self.milliseconds or other not in self.milliseconds:
            return None
        return median(a / b for a, b in zip(self.milliseconds[side], self.milliseconds[other]))


def read_queries() -> list[Query]:
    text = "".join(Path(__file__).with_name(name).read_text() for name in QUERY_FILES)
    queries = []
    for name, sql in re.findall(r"^-- (Q\d+):.*\n([^;]+);", text, re.MULTILINE):
        if name != READ_BY_KEY:
            queries.append(Query(name, sql))
        if name == NEEDLE:
            queries.append(Query(f"{name}, Bloom", sql, FILTERED))
    return queries


def side_by_side(*jobs: Callable[[], object]) -> None:
    with ThreadPoolExecutor() as pool:
        for future in [pool.submit(job) for job in jobs]:
            future.result()


def run_apart(engine: str, command: str) -> None:
    with closing(Session(engine)) as session:
        session.run(command)


def generate(heap: Session, rows: int) -> None:
    """Heap is the source of the other engines' rows."""
    define_calls(heap)
    heap.run("CREATE TABLE calls (LIKE public.calls_columns)")
    side_by_side(*(
        partial(run_apart, HEAP, "SET search_path = public; SET jit = off;"
                f" INSERT INTO bench_heap.calls SELECT * FROM generate_calls({rows}, {part})")
        for part in (f"1, {rows // 2}", f"{rows // 2 + 1}, {rows}")))
    heap.run(f"ALTER TABLE calls ADD PRIMARY KEY ({KEY}); VACUUM ANALYZE calls")


def load_dynamic(table: str, bloom_filter_columns: str) -> None:
    run_apart(DYNTABLE, f"""
        CREATE TABLE {table} (LIKE public.calls_columns, PRIMARY KEY ({KEY}))
            WITH (optimize_for = scan, bloom_filter_columns = '{bloom_filter_columns}');
        INSERT INTO {table} SELECT * FROM bench_heap.calls ORDER BY {KEY};
        SELECT dyntable.compact('{table}');
        ANALYZE {table}""")


def load_duckdb(duckdb: Client, heap: Session) -> None:
    """In key order, as the dynamic table has them."""
    columns = ", ".join(column.replace(":", " ") for column in column_types(heap))
    with tempfile.NamedTemporaryFile() as file:
        heap.run(f"\\copy (TABLE calls ORDER BY {KEY}) TO {quoted(file.name)} CSV")
        duckdb.run(f"CREATE TABLE calls ({columns});"
                   f" COPY calls FROM {quoted(file.name)} (FORMAT csv, HEADER false); CHECKPOINT")


def same_value(ours: str, theirs: str) -> bool:
    """Only long fractions may differ: they are averages, which DuckDB computes in floats."""
    try:
        a, b = Decimal(ours), Decimal(theirs)
    except InvalidOperation:
        return ours == theirs
    return a == b or (len(ours.partition(".")[2]) > 6 and math.isclose(a, b, rel_tol=1e-9))


def check(query: Query, heap: Session, clients: list[Client]) -> None:
    """This also fills the caches."""
    expected = "|".join(heap.run(query.sql)).split("|")
    for client in clients:
        if client is not heap:
            answer = "|".join(client.run(query.text(client))).split("|")
            if len(answer) != len(expected) or not all(map(same_value, answer, expected)):
                raise BenchError(f"{query.name} gives {answer[:20]} on {client.engine},"
                                 f" and {expected[:20]} on heap")


def sample(query: Query, client: Client, side: str) -> None:
    """A round's figure is the median of as many runs as start within SAMPLE_SECONDS."""
    run = partial(client.run, query.text(client))
    deadline = time.monotonic() + SAMPLE_SECONDS
    seconds = [timed(run)]
    while time.monotonic() < deadline:
        seconds.append(timed(run))
    query.milliseconds.setdefault(side, []).append(1000 * median(seconds))


def measure(bench: Bench, query: Query, sides: dict[str, Client]) -> None:
    for number in range(bench.options.rounds):
        for side in list(sides)[::-1 if number % 2 else 1]:
            sample(query, sides[side], side)
    figures = (f"{side} {median(query.milliseconds[side]):,.2f} ms" for side in sides)
    print(f"  {query.name}: {', '.join(figures)}", flush=True)


def measure_fresh(bench: Bench, heap: Session, session: Session, queries: list[Query]) -> None:
    heap.run(UPDATE.format("calls"))
    for table in (FILTERED, "calls"):
        # Leaves all the memory to this table.
        session.settle(bench.options.quiet)
        flushed = session.status(table, "data_bytes")
        session.run(f"SET dyntable.write_buffer_size = '1GB'; {UPDATE.format(table)}")
        for query in queries:
            if query.dynamic_table == table:
                check(query, heap, [session])
                measure(bench, query, {FRESH: session})
        if session.status(table, "data_bytes") != flushed:
            bench.report.note(f"The updates of {table} did NOT STAY UNFLUSHED:"
                              " raise dyntable.memory_limit with --set.")


def summarize(report: Report, queries: list[Query]) -> None:
    def times(query: Query, side: str) -> str:
        return spread(query.milliseconds.get(side, []), 1 if side == HEAP else 2)

    def judged(ratio: float | None, low: float = 0, high: float = math.inf) -> str:
        return "-" if ratio is None else f"{ratio:.2f}{'' if low <= ratio <= high else ' MISSED'}"

    rows = [["analytics, ms", HEAP, DUCKDB, DYNTABLE, FRESH, f"{HEAP} / ours, >= {MIN_SPEEDUP}",
             f"ours / {DUCKDB}", f"fresh / ours, <= {MAX_SLOWDOWN}"]]
    rows += [[query.name, *(times(query, side) for side in (HEAP, DUCKDB, DYNTABLE, FRESH)),
              judged(query.ratio(HEAP, DYNTABLE), low=MIN_SPEEDUP),
              judged(query.ratio(DYNTABLE, DUCKDB)),
              judged(query.ratio(FRESH, DYNTABLE), high=MAX_SLOWDOWN)] for query in queries]
    report.tables.append(format_table(rows))
    if all(side in query.milliseconds for query in queries for side in (DUCKDB, DYNTABLE)):
        metric = Metric("analytics, geometric mean, ms", max_ratio=MAX_DUCKDB_RATIO,
                        baseline=DUCKDB)
        for side in (DUCKDB, DYNTABLE):
            for in_round in zip(*(query.milliseconds[side] for query in queries)):
                report.add(metric, side, geometric_mean(in_round))


def analytics(bench: Bench) -> None:
    """Aggregates, groups and filters on the call records, against parallel heap and DuckDB"""
    rows: int = bench.options.analytics_rows
    work_mem = bench.options.settings.get("work_mem", WORK_MEM)
    queries = read_queries()
    with ExitStack() as stack:
        heap = stack.enter_context(closing(Session(HEAP)))
        dynamic = [stack.enter_context(closing(Session(DYNTABLE)))
                   for _ in bench.dynamic_sessions()]
        duckdb = None if bench.options.only else stack.enter_context(open_duckdb(bench.report))
        clients: list[Client] = [] if bench.options.only == DYNTABLE else [heap]
        clients += [*dynamic, *([duckdb] if duckdb else [])]

        print(f"  generating {rows:,} call records", flush=True)
        generate(heap, rows)
        print("  loading them", flush=True)
        tables = {"calls": "", FILTERED: "correlation_id"} if dynamic else {}
        side_by_side(*(partial(load_dynamic, *table) for table in tables.items()),
                     *([partial(load_duckdb, duckdb, heap)] if duckdb else []))
        for session in [heap, *dynamic]:
            session.expect_own_engine("calls")
            session.run(f"SET work_mem = '{work_mem}'")
        [heap, *dynamic][-1].settle(bench.options.quiet)

        plan = "\n".join(heap.run(f"EXPLAIN ANALYZE {queries[0].sql}"))
        workers = sum(map(int, re.findall(r"Workers Launched: (\d+)", plan)))
        bench.report.note(f"Analytic queries read {rows:,} rows with work_mem = {work_mem};"
                          f" heap got {workers} parallel workers.")
        for query in queries:
            check(query, heap, clients)
            measure(bench, query, {client.engine: client for client in clients})
        for session in dynamic:
            measure_fresh(bench, heap, session, queries)
        summarize(bench.report, queries)
        if not bench.options.keep:
            heap.run(f"DROP TABLE IF EXISTS calls, bench_dyntable.calls, bench_dyntable.{FILTERED}")
