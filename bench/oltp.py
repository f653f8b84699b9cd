"""The standard mixes of short transactions."""

import math
import os
import re
import shutil

from programs import run
from report import Metric
from server import DYNTABLE, HEAP_FILLFACTOR, Session
from workloads import Bench

CLIENTS = 8
# sysbench makes up its rows slowly.
SYSBENCH_MAX_ROWS = 1_000_000


def tpcb(bench: Bench) -> None:
    """pgbench's TPC-B with 8 clients"""
    options = bench.options
    for session in bench.sessions:
        session.pgbench("-i", "-q", "-s", math.ceil(options.rows / 100_000),
                        *([] if session.engine == DYNTABLE else ["-F", HEAP_FILLFACTOR]))
        session.expect_own_engine("pgbench_accounts")
        session.settle(options.quiet)
    for _, session in bench.rounds():
        rate = session.drive(CLIENTS, "-T", options.duration)
        bench.report.add(Metric("TPC-B, transactions/s", min_ratio=1), session.engine,
                         session.sustained(rate, rate * options.duration))
    for session in bench.sessions:
        total = session.number("SELECT sum(delta) FROM pgbench_history")
        for table in ("accounts", "branches", "tellers"):
            session.expect(f"SELECT sum({table[0]}balance) FROM pgbench_{table}", total)


def sysbench(bench: Bench) -> None:
    """sysbench's oltp_read_write with 8 clients, on at most 1M rows"""
    options = bench.options
    rows = min(options.rows, SYSBENCH_MAX_ROWS)
    if not shutil.which("sysbench"):
        bench.report.note("SKIPPED sysbench, which is not installed: run scripts/setup bench.")
        return

    def command(session: Session, *arguments: str) -> str:
        server = (f"--pgsql-{name}={os.environ[f'PG{name.upper()}']}"
                  for name in ("host", "port", "user"))
        return run("sysbench", "oltp_read_write", "--db-driver=pgsql", *server,
                   f"--pgsql-db={os.environ['PGDATABASE']}", f"--table-size={rows}",
                   "--rand-type=uniform", *arguments, environment=session.environment)

    bench.report.note(f"sysbench's table has {rows:,} rows.")
    for session in bench.sessions:
        command(session, "prepare")
        session.expect_own_engine("sbtest1")
        bench.tidy(session, "sbtest1")
        session.run("ANALYZE sbtest1")
    for _, session in bench.rounds():
        output = command(session, f"--threads={CLIENTS}", f"--time={options.duration}", "run")
        count, rate = re.findall(r"transactions: +(\d+) +\(([\d.]+) per", output)[0]
        bench.report.add(Metric("sysbench read-write, transactions/s", min_ratio=1),
                         session.engine, session.sustained(float(rate), int(count)))
    for session in bench.sessions:
        # Each transaction puts back the row that it deletes.
        session.expect("SELECT sum(id) FROM sbtest1", rows * (rows + 1) // 2)
        session.expect("SELECT count(*) FROM sbtest1 WHERE k > 0", rows)
        session.run("DROP TABLE sbtest1")
