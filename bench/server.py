"""Talks to the scratch cluster that libpq's environment variables name."""

import os
import re
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

HEAP = "heap"
DYNTABLE = "dyntable"
ROCKSDB = "RocksDB"
KB = 1024
MB = 1024 * KB
COMPACTION_TIMEOUT_SECONDS = 600
MANY_CLIENTS = 16
# Leaves room on each page for heap-only updates.
HEAP_FILLFACTOR = 90

# What autovacuum would start now on a schema's tables.
MAINTENANCE_DUE = """
    SELECT command || ' ' || relid::regclass
    FROM pg_stat_user_tables JOIN pg_class ON oid = relid, LATERAL (VALUES
        ('VACUUM', 'vacuum', n_dead_tup), ('VACUUM', 'vacuum_insert', n_ins_since_vacuum),
        ('ANALYZE', 'analyze', n_mod_since_analyze)) AS rules (command, rule, changes)
    WHERE schemaname = current_schema AND relkind = 'r' AND changes >
        current_setting('autovacuum_' || rule || '_threshold')::int + greatest(reltuples, 0)
        * current_setting('autovacuum_' || rule || '_scale_factor')::float8
    GROUP BY command, relid ORDER BY command DESC"""


class BenchError(Exception):
    """A workload failed, or gave a wrong answer."""


class Client:
    """A database's command-line client, which ends at the first error."""

    def __init__(self, engine: str, command: list[str], echo: str,
                 environment: dict[str, str] | None = None) -> None:
        self.engine = engine
        self._echo = echo
        self._command = command
        self.environment = environment
        self.start()

    def start(self) -> None:
        self._process = subprocess.Popen(self._command, env=self.environment, text=True, bufsize=1,
                                         stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def close(self) -> None:
        self._process.communicate()

    def run(self, command: str) -> list[str]:
        """Runs SQL or a command of the client, and returns the lines that it prints."""
        assert self._process.stdin and self._process.stdout
        end = "-- end of output --"
        self._process.stdin.write(f"{command}\n;\n{self._echo} '{end}'\n")
        lines: list[str] = []
        for line in self._process.stdout:
            if line.rstrip() == end:
                return lines
            lines.append(line.rstrip())
        raise BenchError(f"failed on {self.engine}: {command}")

    def number(self, query: str) -> int:
        return int(self.run(query)[0])

    def expect(self, query: str, expected: int) -> None:
        actual = self.number(query)
        if actual != expected:
            raise BenchError(f"{actual} instead of {expected} on {self.engine}: {query}")


class Session(Client):
    """A connection in which CREATE TABLE makes one engine's tables, in that engine's schema."""

    def __init__(self, engine: str) -> None:
        self.schema = f"bench_{engine}"
        options = (f"-c search_path={self.schema} -c default_table_access_method={engine}"
                   " -c client_min_messages=warning")
        super().__init__(engine, ["psql", "-X", "-q", "-A", "-t", "-v", "ON_ERROR_STOP=1"],
                         "\\echo", {**os.environ, "PGOPTIONS": options})

    def size(self, setting: str) -> int:
        return self.number(f"SELECT pg_size_bytes(current_setting('{setting}'))")

    def wal_position(self) -> int:
        return self.number("SELECT pg_current_wal_insert_lsn() - '0/0'")

    def pgbench(self, *arguments: object, script: str = "") -> str:
        command = ["pgbench", *map(str, arguments), *(["-f", "-"] if script else [])]
        result = subprocess.run(command, input=script, env=self.environment,
                                capture_output=True, text=True, check=False)
        if result.returncode != 0 or re.search(r"failed transactions: [1-9]", result.stdout):
            raise BenchError(f"pgbench failed on {self.engine}:\n{result.stdout}{result.stderr}")
        return result.stdout

    def drive(self, clients: int, *arguments: object, script: str = "") -> float:
        """Runs prepared statements through pgbench, and returns transactions a second."""
        threads = min(clients, os.cpu_count() or 1)
        output = self.pgbench("-n", "-M", "prepared", "-c", clients, "-j", threads,
                              *arguments, script=script)
        return float(re.findall(r"^tps = ([\d.]+)", output, re.MULTILINE)[0])

    def expect_own_engine(self, table: str) -> None:
        self.expect(f"SELECT count(*) FROM dyntable.tables WHERE table_name = '{table}'::regclass",
                    int(self.engine == DYNTABLE))

    def status(self, table: str, column: str) -> int:
        """A column of the table's row in dyntable.tables."""
        return self.number(f"SELECT {column} FROM dyntable.tablet_status('{table}')")

    def await_compactions(self) -> bool:
        """Waits until no job is running and no compaction is due; returns whether it had to."""
        query = ("SELECT sum(compactions_due) + (SELECT count(*) FROM dyntable.progress)"
                 " FROM dyntable.cell_status()")
        deadline = time.monotonic() + COMPACTION_TIMEOUT_SECONDS
        waited = False
        while self.number(query) > 0:
            if time.monotonic() > deadline:
                raise BenchError("background compaction does not end")
            time.sleep(0.01)
            waited = True
        return waited

    def catch_up(self) -> None:
        """Does the flushes, compactions, vacuums and analyses that writes have made due."""
        if self.engine == DYNTABLE:
            self.run("SELECT dyntable.flush(table_name) FROM dyntable.tables")
            self.await_compactions()
            return
        self.run("SELECT pg_stat_force_next_flush()")
        # A VACUUM of ours would cancel autovacuum's, and waste its work.
        while self.number("SELECT count(*) FROM pg_stat_activity"
                          " WHERE backend_type = 'autovacuum worker'"):
            time.sleep(0.01)
        for command in self.run(MAINTENANCE_DUE):
            self.run(command)

    def sustained(self, rate: float, count: float) -> float:
        """The rate of a run that has just ended, once it has paid for catching up."""
        return count / (count / rate + timed(self.catch_up))

    def settle(self, quiet_seconds: float) -> float:
        """Finishes the background work that writes have caused; returns the seconds it took.

        Flush, compaction and vacuum all write WAL, so they are over once the WAL has stood
        almost still for quiet_seconds.  That last wait is not counted.
        """
        start = time.monotonic()
        self.catch_up()
        self.run("CHECKPOINT")

        last_busy, last_position = time.monotonic(), self.wal_position()
        while time.monotonic() - last_busy < quiet_seconds:
            time.sleep(0.05)
            current = self.wal_position()
            # An idle server logs a few small records.
            if current - last_position > 16384:
                last_busy, last_position = time.monotonic(), current
        return last_busy - start + timed(lambda: self.run("CHECKPOINT"))


def quoted(path: object) -> str:
    """A file's name, as an argument of a psql command."""
    return "'" + str(path).replace("'", "''") + "'"


def timed(action: Callable[[], object]) -> float:
    start = time.monotonic()
    action()
    return time.monotonic() - start


def private_bytes(pid: int) -> int:
    """A process's resident memory, leaving out what it shares; 0 if it has ended."""
    try:
        status = Path(f"/proc/{pid}/status").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return 0
    match = re.search(r"^RssAnon:\s+(\d+) kB", status, re.MULTILINE)
    return int(match[1]) * 1024 if match else 0


@dataclass
class Peak:
    megabytes: float = 0


@contextmanager
def watch(sample: Callable[[], int]) -> Iterator[Peak]:
    """Samples a number of bytes every 20 ms while the block runs, and keeps the highest."""
    peak = Peak()
    done = threading.Event()
    finished = threading.Event()

    def poll() -> None:
        while True:
            peak.megabytes = max(peak.megabytes, sample() / MB)
            if done.wait(0.02):
                finished.set()
                return

    thread = threading.Thread(target=poll)
    thread.start()
    try:
        yield peak
    finally:
        done.set()
        thread.join()
    if not finished.is_set():
        raise BenchError("sampling memory failed")
