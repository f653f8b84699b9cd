"""The server under test and connections to it. Every action goes into a trace."""

import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

import psycopg

Row = tuple[bytes | None, ...]

RECOVERY_TIMEOUT_SECONDS = 120


class Failure(Exception):
    """The dynamic table did something that it must not."""


class InjectedError(Exception):
    """A statement met an injected fault, and its connection survived."""


class ConnectionLost(Exception):
    """The server went away."""


@dataclass(frozen=True)
class Outcome:
    """What a statement answered. Values stay in the server's text form."""

    rows: tuple[Row, ...] = ()
    count: int | None = None
    sqlstate: str | None = None
    message: str = ""

    @property
    def failed(self) -> bool:
        return self.sqlstate is not None

    def __str__(self) -> str:
        if self.failed:
            return f"error {self.sqlstate}: {self.message}"
        return f"success, row count {self.count}"


class Connection:
    """A connection in autocommit mode, found through the PG* variables."""

    def __init__(self, name: str, database: str, user: str | None, trace: TextIO) -> None:
        self.name = name
        self._trace = trace
        self._link = psycopg.connect(
            dbname=database, user=user, autocommit=True, prepare_threshold=None,
            client_encoding="UTF8",
        )

    def close(self) -> None:
        self._link.close()

    @property
    def backend_pid(self) -> int:
        return self._link.info.backend_pid

    @property
    def in_transaction(self) -> bool:
        return self._link.info.transaction_status != psycopg.pq.TransactionStatus.IDLE

    def attempt(self, sql: str, copy_data: bytes | None = None) -> Outcome:
        """Runs a statement that is allowed to fail."""
        self._trace.write(f"/* {self.name} */ {sql};\n")
        try:
            return self._execute(sql, copy_data)
        except psycopg.Error as error:
            self._trace.write(f"-- {error.sqlstate}: {error.diag.message_primary}\n")
            if self._link.closed or error.sqlstate is None:
                raise ConnectionLost(f"{self.name}: {error}") from None
            if "fault injected" in str(error):
                raise InjectedError(str(error)) from None
            return Outcome(sqlstate=error.sqlstate, message=str(error))

    def run(self, sql: str) -> tuple[Row, ...]:
        """Runs a statement that must succeed."""
        outcome = self.attempt(sql)
        if outcome.failed:
            raise Failure(f"{sql}\n{outcome}")
        return outcome.rows

    def column(self, sql: str) -> list[str]:
        """The first column of a query's rows, without its NULLs."""
        return [row[0].decode() for row in self.run(sql) if row[0] is not None]

    def integer(self, sql: str) -> int:
        return int(self.column(sql)[0])

    def copy_out(self, query: str) -> bytes:
        sql = f"COPY ({query}) TO STDOUT"
        self._trace.write(f"/* {self.name} */ {sql};\n")
        with self._link.cursor().copy(sql) as copy:
            return b"".join(copy)

    def _execute(self, sql: str, copy_data: bytes | None) -> Outcome:
        cursor = self._link.cursor()
        if copy_data is not None:
            with cursor.copy(sql) as copy:
                copy.write(copy_data)
            return Outcome(count=cursor.rowcount)
        result = cursor.execute(sql).pgresult
        assert result is not None
        fields = range(result.nfields)
        rows = (tuple(result.get_value(r, f) for f in fields) for r in range(result.ntuples))
        return Outcome(rows=tuple(rows), count=result.command_tuples)


@dataclass(frozen=True)
class Server:
    """A running scratch cluster that the test may crash and restart."""

    data_directory: Path
    log_file: Path
    trace: TextIO

    def connect(self, name: str, database: str, user: str | None = None) -> Connection:
        """Connects, waiting for the end of any recovery."""
        deadline = time.monotonic() + RECOVERY_TIMEOUT_SECONDS
        while True:
            try:
                return Connection(name, database, user, self.trace)
            except psycopg.OperationalError as error:
                if time.monotonic() > deadline or not self._is_running():
                    raise Failure(f"the server did not come back: {error}") from None
                time.sleep(0.02)

    def restart(self, mode: str) -> None:
        self.trace.write(f"-- pg_ctl restart --mode={mode}\n")
        subprocess.run(
            ["pg_ctl", "restart", "--silent", "--mode", mode]
            + ["--pgdata", str(self.data_directory), "--log", str(self.log_file)],
            check=True,
        )

    def _is_running(self) -> bool:
        return (self.data_directory / "postmaster.pid").exists()
