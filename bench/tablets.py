"""Resharding and the balancer.  Heap has neither."""

import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path

from report import Metric
from server import DYNTABLE, MB, BenchError, Session, timed
from workloads import Bench

SKEW_ROWS = 1_000_000
SKEW_PASSES = 6
RESHARD_BYTES = 1024 * MB


def skew(bench: Bench) -> None:
    """the balancer, with 90% of the writes on 5% of the keys"""
    rows = min(bench.options.rows, SKEW_ROWS)
    script = (f"\\set k case when random(1, 10) <= 9 then {rows // 4} + random(0, {rows // 20})"
              f" else random(0, {rows}) end\n"
              "INSERT INTO skewed SELECT g, 0, repeat('x', 96)"
              " FROM generate_series(:k::bigint, :k::bigint + 9) g"
              " ON CONFLICT (id) DO UPDATE SET n = excluded.n, payload = excluded.payload;\n")
    by_cell = """SELECT coalesce(sum(bytes_written), 0) FROM dyntable.cell_status() c
        LEFT JOIN dyntable.shard_status('skewed') USING (cell) GROUP BY cell ORDER BY cell"""

    with closing(Session(DYNTABLE)) as session:

        def write_and_balance() -> tuple[list[int], int]:
            before = session.run(by_cell)
            session.drive(bench.options.clients, "-T", bench.options.duration, script=script)
            loads = [int(new) - int(old) for old, new in zip(before, session.run(by_cell))]
            return loads, session.number(
                "SELECT count(*) FROM dyntable.balance() WHERE balancer_group = 'skew'")

        # The load's own bytes would count for ten minutes, so a rewrite forgets them.
        session.run(f"""
            SELECT dyntable.set_balancer_group('skew', 'bytes_written_10m_rate * 1', 'false');
            CREATE TABLE skewed (id bigint PRIMARY KEY, n bigint, payload text)
                WITH (balancer_group = skew);
            INSERT INTO skewed SELECT i, i, payload
                FROM ({bench.select_rows(0, rows)}) AS s (hash, i, payload);
            VACUUM FULL "skewed$storage" """)
        for _ in range(SKEW_PASSES):
            write_and_balance()
        steady = [write_and_balance() for _ in range(bench.options.rounds)]
        session.run("DROP TABLE skewed")

    for loads, actions in steady:
        bench.report.add(Metric(f"skew, busiest of {len(loads)} cells, % of mean", max_value=120),
                         DYNTABLE, 100 * max(loads) * len(loads) / sum(loads))
        bench.report.add(Metric("skew, actions in a pass under steady load", max_value=0),
                         DYNTABLE, actions)


def reshard(bench: Bench) -> None:
    """the longest commit of a writer while a table of 1 GB is resharded"""
    with closing(Session(DYNTABLE)) as session, closing(Session(DYNTABLE)) as writer:

        def longest_commit(action: partial[object]) -> tuple[float, float]:
            """Also returns the action's time, in milliseconds too."""
            upsert = partial(writer.run, """
                INSERT INTO resharded VALUES (hashint8extended((random() * 1e9)::bigint, 1))
                ON CONFLICT (id) DO UPDATE SET n = excluded.n, payload = excluded.payload""")
            with ThreadPoolExecutor() as pool:
                seconds = pool.submit(timed, action)
                longest = timed(upsert)
                while not seconds.done():
                    longest = max(longest, timed(upsert))
            return 1000 * longest, 1000 * seconds.result()

        bench.create(session, "resharded")
        session.run("ALTER TABLE resharded SET (compression = none, enable_auto_reshard = off)")
        rows = 0
        while session.number("SELECT data_bytes FROM dyntable.tablet_status('resharded')") < (
                RESHARD_BYTES * min(1, bench.options.rows / SKEW_ROWS)):
            step = min(bench.options.rows, SKEW_ROWS)
            session.run(f"INSERT INTO resharded {bench.select_rows(rows, rows + step - 1)}")
            rows += step
        session.settle(bench.options.quiet)

        for number in range(bench.options.rounds):
            pause, duration = longest_commit(partial(
                session.run, f"SELECT dyntable.reshard('resharded', {(16, 5, 64)[number % 3]})"))
            usual, _ = longest_commit(partial(time.sleep, duration / 1000))
            bench.report.add(Metric("reshard, longest commit, ms", max_value=100), DYNTABLE, pause)
            bench.report.add(Metric("reshard, longest commit without it, ms"), DYNTABLE, usual)
            bench.report.add(Metric("reshard, duration, ms"), DYNTABLE, duration)
        session.expect("SELECT count(n) FROM resharded", rows)
        session.run("DROP TABLE resharded")


def plan(bench: Bench) -> None:
    """planning 2000 moves of 10,000 simulated tablets on 100 cells"""
    with tempfile.TemporaryDirectory() as folder:
        program = f"{folder}/bench/planner"
        unit = Path(__file__).resolve().parents[1] / "test" / "unit"
        try:
            subprocess.run(["make", "-s", "-C", unit, f"BUILD_DIR={folder}", "CFLAGS=-O2",
                            program], check=True)
            for _ in range(bench.options.rounds):
                bench.report.add(Metric("plan for 10,000 tablets, ms", max_value=1000), DYNTABLE,
                                 float(subprocess.check_output([program])))
        except subprocess.CalledProcessError as error:
            raise BenchError(str(error)) from error
