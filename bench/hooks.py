"""What the extension's hooks cost queries on heap tables.

The cost is below the noise of any timing, so valgrind counts a backend's instructions.
"""

import re
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from programs import give_to_server, run
from report import Metric
from server import DYNTABLE, BenchError
from workloads import Bench

WITHOUT = "no library"
REPEATS = 1000
SELECT = "SELECT n FROM plain WHERE id = {}"
# Each returns a value that ends in 77.
STATEMENTS = {
    "SELECT": SELECT,
    "prepared SELECT": "EXECUTE point({})",
    "UPDATE": "UPDATE plain SET n = n + 100 WHERE id = {} RETURNING n",
}
TABLE = ("CREATE TABLE plain (id int PRIMARY KEY, n bigint)\n"
         f"INSERT INTO plain SELECT i, 77 FROM generate_series(1, {REPEATS}) i\n"
         "VACUUM ANALYZE plain\n")
EXTENSION = ("CREATE EXTENSION dyntable_fdw\n"
             "CREATE TABLE dynamic (id int PRIMARY KEY) USING dyntable\n")


def count_instructions(folder: Path, side: str) -> dict[str, float]:
    """For one statement of each kind, in a new cluster that runs in single-user mode."""
    data = folder / side
    counts = folder / f"{side}.counts"
    library = "dyntable_fdw" if side == DYNTABLE else ""
    backend = ["postgres", "--single", "-F", "-D", data, "-c", "exit_on_error=on",
               "-c", f"shared_preload_libraries={library}", "postgres"]

    def in_session(statement: str) -> int:
        """Every session has the same start, which fills the backend's caches."""
        lines = [each.format(1) for each in STATEMENTS.values() for _ in range(10)]
        if statement:
            lines += map(statement.format, range(1, REPEATS + 1))
        output = run("valgrind", "--tool=cachegrind", "--cache-sim=no",
                     f"--cachegrind-out-file={counts}", *backend, owner=folder,
                     stdin="\n".join([f"PREPARE point AS {SELECT.format('$1')}", *lines, ""]))
        if len(re.findall(r'n = "\d*77"', output)) != len(lines):
            raise BenchError(f"wrong answers with {side}: {statement}")
        return int(re.findall(r"^summary: (\d+)", counts.read_text(), re.MULTILINE)[0])

    run("initdb", "-D", data, "--no-locale", "--no-sync", owner=folder)
    run(*backend, owner=folder, stdin=TABLE + (EXTENSION if library else ""))
    start = in_session("")
    return {name: (in_session(statement) - start) / REPEATS
            for name, statement in STATEMENTS.items()}


def hooks(bench: Bench) -> None:
    """instructions for a query on a heap table, with the library and without"""
    if not shutil.which("valgrind"):
        bench.report.note("SKIPPED hooks, which needs valgrind: run scripts/setup bench.")
        return
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor() as pool:
        give_to_server(Path(folder))
        sides = {side: pool.submit(count_instructions, Path(folder), side)
                 for side in (WITHOUT, DYNTABLE)}
        for name in STATEMENTS:
            metric = Metric(f"hooks, instructions in a heap {name}", max_ratio=1.01,
                            baseline=WITHOUT)
            for side, counts in sides.items():
                bench.report.add(metric, side, counts.result()[name])
