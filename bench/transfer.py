"""The dyntable command's export and import, on the 80-column call records of calls.sql."""

import subprocess
import tempfile
from functools import partial
from pathlib import Path

from calls import KEY, MAX_ROWS, define_calls
from report import Metric
from server import DYNTABLE, BenchError, Session, timed
from workloads import Bench

GOAL = 100_000
SOURCE = "bench_dyntable.exported_calls"
TARGET = "bench_dyntable.imported_calls"


def command(subcommand: str, table: str, file: Path) -> None:
    result = subprocess.run(["dyntable", subcommand, "--table", table, file],
                            capture_output=True, text=True, check=False)
    if result.returncode != 0:
        raise BenchError(result.stderr)


def create(session: Session, table: str) -> None:
    session.run(f"DROP TABLE IF EXISTS {table}; CREATE TABLE {table}"
                f" (LIKE public.calls_columns, PRIMARY KEY ({KEY})) WITH (optimize_for = scan)")


def checksum(session: Session, table: str) -> list[str]:
    return session.run(f"SELECT count(*), sum(hashtextextended(c::text, 0)) FROM {table} c")


def available_formats(bench: Bench, folder: Path) -> list[str]:
    try:
        command("export", "public.calls_columns", folder / "probe.orc")
    except BenchError as error:
        if "no support for Parquet and ORC" not in str(error):
            raise
        bench.report.note("SKIPPED the transfer of Parquet and ORC: set PKG_CONFIG_PATH so that"
                          " the build finds Apache Arrow, as docs/command.md says.")
        return ["CSV"]
    return ["Parquet", "ORC", "CSV"]


def measure(bench: Bench, session: Session, rows: int, name: str, folder: Path) -> None:
    file = folder / f"calls.{name.lower()}"

    def report(what: str, seconds: float, goal: int | None = GOAL) -> None:
        bench.report.add(Metric(f"calls, {name} {what}, rows/s", min_value=goal), DYNTABLE,
                         rows / seconds)

    report("export", timed(partial(command, "export", SOURCE, file)))
    create(session, TARGET)
    seconds = timed(partial(command, "import", TARGET, file))
    report("import", seconds)
    report("import and background work", seconds + session.settle(bench.options.quiet), None)
    file.unlink()


def transfer(bench: Bench) -> None:
    """dyntable export and import of the call records, as Parquet, ORC and CSV"""
    rows = min(bench.options.rows, MAX_ROWS)
    for session in bench.dynamic_sessions():
        print(f"  loading {rows:,} call records", flush=True)
        define_calls(session)
        create(session, SOURCE)
        session.run(f"""
            BEGIN;
            SET LOCAL search_path = public;
            INSERT INTO {SOURCE} SELECT * FROM generate_calls({rows});
            COMMIT;
            SELECT dyntable.compact('{SOURCE}')""")
        session.settle(bench.options.quiet)
        expected = checksum(session, SOURCE)

        with tempfile.TemporaryDirectory() as folder:
            # The formats take turns, so that a machine's drift affects them alike.
            for name in available_formats(bench, Path(folder)) * bench.options.rounds:
                measure(bench, session, rows, name, Path(folder))
                if checksum(session, TARGET) != expected:
                    raise BenchError(f"the rows changed on their way through {name}")
        if not bench.options.keep:
            session.run(f"DROP TABLE {SOURCE}, {TARGET}")
