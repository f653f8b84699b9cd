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
KB = 1024
MB = 1024 * KB
COMPACTION_TIMEOUT_SECONDS = 600


class BenchError(Exception):
    """A workload failed, or gave a wrong answer."""


class Client:
    """A database's command-line client, which ends at the first error."""

    def __init__(self, engine: str, command: list[str], echo: str,
                 environment: dict[str, str] | None = None) -> None:
        self.engine = engine
        self._echo = echo
        self._process = subprocess.Popen(command, env=environment, stdin=subprocess.PIPE,
                                         stdout=subprocess.PIPE, text=True, bufsize=1)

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


class Session(Client):
    """A connection in which CREATE TABLE makes one engine's tables, in that engine's schema."""

    def __init__(self, engine: str) -> None:
        self.schema = f"bench_{engine}"
        options = (f"-c search_path={self.schema} -c default_table_access_method={engine}"
                   " -c client_min_messages=warning")
        self._environment = {**os.environ, "PGOPTIONS": options}
        super().__init__(engine, ["psql", "-X", "-q", "-A", "-t", "-v", "ON_ERROR_STOP=1"],
                         "\\echo", self._environment)

    def number(self, query: str) -> int:
        return int(self.run(query)[0])

    def expect(self, query: str, expected: int) -> None:
        actual = self.number(query)
        if actual != expected:
            raise BenchError(f"{actual} instead of {expected} on {self.engine}: {query}")

    def pgbench(self, *arguments: object, script: str = "") -> str:
        command = ["pgbench", *map(str, arguments), *(["-f", "-"] if script else [])]
        result = subprocess.run(command, input=script, env=self._environment,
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
            time.sleep(0.05)
            waited = True
        return waited

    def settle(self, quiet_seconds: float) -> float:
        """Finishes the background work that writes have caused; returns the seconds it took.

        Flush, compaction and vacuum all write WAL, so they are over once the WAL has stood
        almost still for quiet_seconds.  That last wait is not counted.
        """
        position = "SELECT pg_current_wal_insert_lsn() - '0/0'"
        start = time.monotonic()
        if self.engine == DYNTABLE:
            self.run("SELECT dyntable.flush(table_name) FROM dyntable.tables")
        self.run("CHECKPOINT")

        last_busy, last_position = time.monotonic(), self.number(position)
        while time.monotonic() - last_busy < quiet_seconds:
            time.sleep(0.05)
            current = self.number(position)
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
