"""The server under test and connections to it. Every action goes into a trace."""

import os
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

import psycopg

Row = tuple[bytes | None, ...]

RECOVERY_TIMEOUT_SECONDS = 120
SHUTDOWN = ("57P01", "57P02")
RECOVERY_CONFLICTS = ("40001", "40P01")


class Failure(Exception):
    """The dynamic table did something that it must not."""


class InjectedError(Exception):
    """A statement met an injected fault, and its connection survived."""


class ConnectionLost(Exception):
    """The server went away."""


class RecoveryConflict(Exception):
    """A standby cancelled a statement, as it may any."""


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

    def __init__(self, server: "Server", name: str, database: str, user: str | None) -> None:
        self.name = f"{name} on the standby" if server.is_standby else name
        self.server = server
        self._trace = server.trace
        self._link = psycopg.connect(
            dbname=database, user=user, port=server.port, autocommit=True,
            prepare_threshold=None, client_encoding="UTF8",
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
            if self._link.closed or error.sqlstate in (None, *SHUTDOWN):
                raise ConnectionLost(f"{self.name}: {error}") from None
            if self.server.is_standby and error.sqlstate in RECOVERY_CONFLICTS:
                raise RecoveryConflict(str(error)) from None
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
    port: int = int(os.environ.get("PGPORT", 5432))
    is_standby: bool = False

    def connect(self, name: str, database: str, user: str | None = None) -> Connection:
        """Connects, waiting for the end of any recovery."""
        deadline = time.monotonic() + RECOVERY_TIMEOUT_SECONDS
        while True:
            try:
                return Connection(self, name, database, user)
            except psycopg.OperationalError as error:
                if time.monotonic() > deadline:
                    raise Failure(f"the server did not come back: {error}") from None
                time.sleep(0.02)

    def restart(self, mode: str) -> None:
        self.control("restart", "--mode", mode)

    def control(self, *arguments: str) -> None:
        self.trace.write(f"-- pg_ctl {' '.join(arguments)} -D {self.data_directory.name}\n")
        subprocess.run(
            ["pg_ctl", *arguments, "--silent", "--timeout", str(RECOVERY_TIMEOUT_SECONDS)]
            + ["--pgdata", str(self.data_directory), "--log", str(self.log_file)],
            check=True,
        )

    def configure(self, settings: dict[str, str]) -> None:
        connection = self.connect("setup", "postgres")
        for name, value in settings.items():
            connection.run(f"ALTER SYSTEM SET {name} = '{value}'")
        connection.run("SELECT pg_reload_conf()")
        connection.close()

    @contextmanager
    def standby(self, settings: dict[str, str]) -> Iterator["Server"]:
        """Its socket lies beside this server's, where no other script has one."""
        standby = Server(
            self.data_directory.with_name("standby"), Path(f"{self.log_file}.standby"),
            self.trace, self.port - 1, is_standby=True,
        )
        self.configure({"wal_keep_size": "1GB"})
        subprocess.run(
            ["pg_basebackup", "--checkpoint=fast", "--no-sync", "--no-manifest"]
            + ["--write-recovery-conf", "--pgdata", str(standby.data_directory)],
            check=True,
        )
        settings = settings | {"port": str(standby.port), "wal_retrieve_retry_interval": "50ms"}
        with (standby.data_directory / "postgresql.auto.conf").open("a") as file:
            file.writelines(f"{name} = '{value}'\n" for name, value in settings.items())
        try:
            standby.control("start")
            yield standby
        finally:
            if (standby.data_directory / "postmaster.pid").exists():
                standby.control("stop", "--mode", "immediate")
            shutil.rmtree(standby.data_directory)
