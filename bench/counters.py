"""Aggregate columns: one hot counter, and reading a key with a long history."""

from report import Metric
from server import DYNTABLE, MANY_CLIENTS, Session
from workloads import Bench

INCREMENT = "INSERT INTO counters AS c VALUES ({}, 1) ON CONFLICT (k) DO UPDATE SET n = c.n + 1"


def create_counters(session: Session) -> None:
    options = "OPTIONS (aggregate 'sum')" if session.engine == DYNTABLE else ""
    session.run(f"CREATE TABLE counters (k int PRIMARY KEY, n bigint {options})")


def hot_counter(bench: Bench) -> None:
    """16 clients incrementing one counter"""
    transactions = 200 * bench.options.duration
    for session in bench.sessions:
        create_counters(session)
    for _, session in bench.rounds():
        rate = session.drive(MANY_CLIENTS, "-t", transactions, script=INCREMENT.format(1))
        bench.report.add(Metric("hot counter, transactions/s", min_ratio=6), session.engine,
                         session.sustained(rate, MANY_CLIENTS * transactions))
    for session in bench.sessions:
        session.expect("SELECT n FROM counters", bench.options.rounds * MANY_CLIENTS * transactions)
        session.run("DROP TABLE counters")


def deep_counter(bench: Bench) -> None:
    """reading a key with twice ROWS retained deltas, against one with one (dynamic tables only)"""
    options = bench.options
    deltas = 2 * options.rows
    for session in bench.dynamic_sessions():
        create_counters(session)
        session.run(f"""
            SET synchronous_commit = off;
            DO $$ BEGIN FOR i IN 1 .. {deltas} LOOP {INCREMENT.format(1)}; COMMIT; END LOOP; END $$;
            RESET synchronous_commit; {INCREMENT.format(2)}""")
        session.settle(options.quiet)
        session.expect("SELECT n FROM counters WHERE k = 1", deltas)
        session.expect("SELECT sum(version_count) FROM dyntable.chunks"
                       " WHERE table_name = 'counters'::regclass", deltas + 1)
        session.run("""
            CREATE FUNCTION read_time_ratio() RETURNS float8 LANGUAGE plpgsql AS $$
            DECLARE
                spent float8[] := '{0, 0}';
                start timestamptz;
            BEGIN
                FOR i IN 1 .. 100000 LOOP
                    start := clock_timestamp();
                    PERFORM n FROM counters WHERE k = i % 2 + 1;
                    spent[i % 2 + 1] := spent[i % 2 + 1]
                        + extract(epoch FROM clock_timestamp() - start);
                END LOOP;
                RETURN spent[1] / spent[2];
            END $$""")
        for _ in range(options.rounds):
            # Single reads in turn, timed in the server, so that both meet the same noise.
            percent = session.number("SELECT round(100 * read_time_ratio())")
            bench.report.add(Metric("deep counter, read time in % of a shallow one", max_value=200),
                             DYNTABLE, percent)
        session.run("DROP TABLE counters")
