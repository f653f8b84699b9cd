"""Aggregate columns: one hot counter, and reading a key with a long history."""

from report import Metric
from server import DYNTABLE, Session
from workloads import Bench

CLIENTS = 16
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
        bench.report.add(Metric("hot counter, transactions/s", min_ratio=5), session.engine,
                         session.drive(CLIENTS, "-t", transactions, script=INCREMENT.format(1)))
    for session in bench.sessions:
        session.expect("SELECT n FROM counters", bench.options.rounds * CLIENTS * transactions)
        session.run("DROP TABLE counters")


def deep_counter(bench: Bench) -> None:
    """reading a key with twice ROWS retained deltas, against one with one (dynamic tables only)"""
    options = bench.options
    deltas = 2 * options.rows
    for session in (session for session in bench.sessions if session.engine == DYNTABLE):
        create_counters(session)
        session.run(f"""
            SET synchronous_commit = off;
            DO $$ BEGIN FOR i IN 1 .. {deltas} LOOP {INCREMENT.format(1)}; COMMIT; END LOOP; END $$;
            RESET synchronous_commit; {INCREMENT.format(2)}""")
        session.settle(options.quiet)
        session.expect("SELECT n FROM counters WHERE k = 1", deltas)
        session.expect("SELECT sum(version_count) FROM dyntable.chunks"
                       " WHERE table_name = 'counters'::regclass", deltas + 1)
        for _ in range(options.rounds):
            deep, shallow = (session.drive(1, "-T", 1,
                                           script=f"SELECT n FROM counters WHERE k = {k}")
                             for k in (1, 2))
            bench.report.add(Metric("deep counter, read time in % of a shallow one", max_value=200),
                             DYNTABLE, 100 * shallow / deep)
        session.run("DROP TABLE counters")
