"""The same numeric functions in WebAssembly, native C and PL/pgSQL."""

import os
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

from report import Metric
from server import DYNTABLE, HEAP, BenchError, Session, quoted, timed
from workloads import Bench

SOURCE = Path(__file__).with_name("numeric.c")
NATIVE = "native C"
PLPGSQL = {
    "cubic": "BEGIN RETURN ((0.5::float8 * x - 2) * x + 3) * x - 4; END",
    "root": """DECLARE guess float8 := x + 1;
               BEGIN FOR i IN 1..20 LOOP guess := (guess + x / guess) / 2; END LOOP;
               RETURN guess; END""",
}


def create_functions(session: Session, folder: str) -> None:
    library = f"{folder}/numeric.so"
    headers = subprocess.check_output([os.environ["PG_CONFIG"], "--includedir-server"], text=True)
    session.run("CREATE EXTENSION IF NOT EXISTS dyntable_wasm")
    try:
        subprocess.run(["cc", "-O2", "-ffp-contract=off", "-fPIC", "-shared", "-I", headers.strip(),
                        "-idirafter", SOURCE.parents[1] / "scripts" / "include",
                        "-o", library, SOURCE], check=True)
        subprocess.run(["dyntable-wasm", SOURCE], check=True, stdout=subprocess.DEVNULL)
    except subprocess.CalledProcessError as error:
        raise BenchError(str(error)) from error
    # The server may be another user.
    for path in (folder, library):
        os.chmod(path, 0o755)
    for name, body in PLPGSQL.items():
        head = "(x float8) RETURNS float8 IMMUTABLE STRICT LANGUAGE"
        session.run(f"CREATE FUNCTION native_{name}{head} c AS {quoted(library)};"
                    f" CREATE FUNCTION plpgsql_{name}{head} plpgsql AS $${body}$$")


def measure(bench: Bench, session: Session, name: str, rows: int) -> None:
    """PL/pgSQL is too slow for more than one round, or for all the rows."""
    answers: list[str] = []

    def nanoseconds(function: str, count: int) -> float:
        query = f"SELECT sum({function}(x)) FROM (SELECT x FROM numbers LIMIT {count}) AS n"
        if count == rows:
            query = f"SELECT sum({function}(x)) FROM numbers"
        return timed(lambda: answers.extend(session.run(query))) * 1e9 / count

    metric = Metric(f"wasm {name}, ns a row (against {NATIVE})", max_ratio=1.5, baseline=NATIVE)
    sides = [(NATIVE, f"native_{name}"), (DYNTABLE, f"public.{name}")]
    for number in range(bench.options.rounds):
        for side, function in sides[::-1 if number % 2 else 1]:
            bench.report.add(metric, side, nanoseconds(function, rows))

    metric = Metric(f"wasm {name}, ns a row (against PL/pgSQL)", baseline="PL/pgSQL")
    bench.report.add(metric, "PL/pgSQL", nanoseconds(f"plpgsql_{name}", rows // 10))
    bench.report.add(metric, DYNTABLE, nanoseconds(f"public.{name}", rows // 10))
    if len(set(answers[:-2])) != 1 or answers[-1] != answers[-2]:
        raise BenchError(f"the sums of {name} differ: {answers}")


def wasm(bench: Bench) -> None:
    """numeric functions in WebAssembly, over twice ROWS rows of a heap table"""
    rows = 2 * bench.options.rows
    with closing(Session(HEAP)) as session, tempfile.TemporaryDirectory() as folder:
        create_functions(session, folder)
        # A serial scan from the first page adds the same numbers in the same order.
        session.run(f"""SET max_parallel_workers_per_gather = 0; SET jit = off;
                        SET synchronize_seqscans = off;
                        CREATE UNLOGGED TABLE numbers AS
                        SELECT generate_series(1, {rows})::float8 / 1000 AS x""")
        session.run("VACUUM numbers")
        for name in PLPGSQL:
            measure(bench, session, name, rows)
        session.run("DROP TABLE numbers")
