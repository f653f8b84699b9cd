"""What the workloads share.  Each gives the engines the same work, and checks the outcome."""

import tempfile
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from enum import IntEnum
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from programs import build_driver
from report import Metric, Report
from rocks import RocksDB, open_rocksdb
from rows import BATCH, COLUMNS, OVERWRITE, PAYLOAD_WORDS, hex_words, scattered, serials
from server import (DYNTABLE, HEAP, HEAP_FILLFACTOR, ROCKSDB, BenchError, Client, Session, quoted,
                    timed)

Side = TypeVar("Side")


class State(IntEnum):
    """What has happened to an engine's table "items"."""

    LOADED = 0
    OVERWRITTEN = 1
    GROWN = 2


class Bench(ExitStack):
    def __init__(self, options: Namespace, sessions: list[Session], report: Report) -> None:
        super().__init__()
        self.options = options
        self.sessions = sessions
        self.report = report
        self.batches_per_client = max(1, options.writes // BATCH // options.clients)
        self.rows_per_round = self.batches_per_client * options.clients * BATCH
        self._distinct_words = PAYLOAD_WORDS if options.incompressible else 2
        self._folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self._states: dict[str, State] = {}
        self._next_serials: dict[str, int] = {}

    @cached_property
    def postgres_driver(self) -> Path:
        return build_driver(self._folder, "driver_postgres", "-lpq")

    @cached_property
    def rocksdb(self) -> RocksDB | None:
        if self.options.only:
            return None
        session = self.sessions[0]
        rocksdb = open_rocksdb(self.options, self.report, self._folder, session,
                               self._distinct_words)
        if rocksdb:
            self.callback(rocksdb.close)
            if rocksdb.run("show 12345") != session.run(self.select_rows(12345, 12345)):
                raise BenchError("RocksDB's driver makes up other rows than the server")
        return rocksdb

    def interleave(self, sides: list[Side]) -> Iterator[tuple[int, Side]]:
        """Each round's number with each side.  The sides take turns to go first."""
        for number in range(self.options.rounds):
            for side in sides[::-1 if number % 2 else 1]:
                yield number, side

    def rounds(self) -> Iterator[tuple[int, Session]]:
        return self.interleave(self.sessions)

    def add_against_rocksdb(self, metric: Metric, engine: str, value: float) -> None:
        if self.rocksdb and engine != HEAP:
            self.report.add(Metric(metric.name, baseline=ROCKSDB,
                                   is_cost=metric.max_ratio is not None), engine, value)

    def add_with_rocksdb(self, metric: Metric, engine: str, value: float) -> None:
        """Adds to the comparisons with heap and with RocksDB."""
        if engine != ROCKSDB:
            self.report.add(metric, engine, value)
        self.add_against_rocksdb(metric, engine, value)

    def dynamic_sessions(self) -> list[Session]:
        """The dynamic tables' session, unless --only leaves it out."""
        return [session for session in self.sessions if session.engine == DYNTABLE]

    def payload(self, serial: str = "i") -> str:
        words = self._distinct_words
        return f"repeat({hex_words(words, serial)}, {PAYLOAD_WORDS // words})"

    def select_rows(self, first: object, last: object, key: str = "i") -> str:
        """A query for the rows with these serial numbers, under hashed keys."""
        return (f"SELECT hashint8extended({key}, 0), i, {self.payload()}"
                f" FROM {serials(first, last)}")

    def upsert(self, table: str, rows: int, first: object = ":first",
               last: object = ":last") -> str:
        """A statement that overwrites some of the rows that a table was loaded with."""
        return f"INSERT INTO {table} {self.select_rows(first, last, scattered(rows))} {OVERWRITE}"

    def create(self, session: Session, table: str) -> None:
        session.run(f"DROP TABLE IF EXISTS {table};"
                    f" CREATE TABLE {table} ({COLUMNS}, PRIMARY KEY (id))")
        session.expect_own_engine(table)

    def tidy(self, session: Session, table: str) -> None:
        """After loading, leaves no background work to disturb the first measurement."""
        if session.engine != DYNTABLE:
            session.run(f"VACUUM {table}")
        session.settle(self.options.quiet)

    def load(self, session: Session, table: str, rows: int) -> None:
        print(f"  {session.engine:8}  loading {rows:,} rows", flush=True)
        self.create(session, table)
        # In batches, so that the table has the shape that ordinary writes leave.  A B-tree
        # gets that shape, 70% full, many times sooner if it is built afterwards.
        if session.engine != DYNTABLE:
            session.run(f"ALTER TABLE {table} DROP CONSTRAINT {table}_pkey,"
                        f" SET (fillfactor = {HEAP_FILLFACTOR}, autovacuum_enabled = off)")
        for first in range(0, rows, 10 * BATCH):
            last = min(first + 10 * BATCH, rows) - 1
            session.run(f"INSERT INTO {table} {self.select_rows(first, last)}")
        if session.engine != DYNTABLE:
            session.run(f"ALTER TABLE {table} ADD PRIMARY KEY (id) WITH (fillfactor = 70);"
                        f" ALTER INDEX {table}_pkey RESET (fillfactor);"
                        f" ALTER TABLE {table} RESET (autovacuum_enabled)")
        self.tidy(session, table)
        session.run(f"ANALYZE {table}")

    def _needs_load(self, side: Client, leaves: State) -> bool:
        """Readers need the rows as loaded, and writers only the same keys."""
        needed = self._states.get(side.engine, State.GROWN) > min(leaves, State.OVERWRITTEN)
        self._states[side.engine] = leaves
        if needed:
            self._next_serials[side.engine] = self.options.rows
        return needed

    def load_items(self, leaves: State = State.LOADED,
                   sessions: list[Session] | None = None) -> None:
        """Loads table "items", unless it still suits a workload that leaves it in this state."""
        for session in self.sessions if sessions is None else sessions:
            if self._needs_load(session, leaves):
                self.load(session, "items", self.options.rows)

    def load_rocksdb(self, leaves: State = State.LOADED) -> list[Client]:
        """The same for RocksDB, which it returns unless it is left out."""
        if not self.rocksdb:
            return []
        if self._needs_load(self.rocksdb, leaves):
            print(f"  {ROCKSDB:8}  loading {self.options.rows:,} rows", flush=True)
            self.rocksdb.empty()
            self.rocksdb.run("load")
            self.rocksdb.settle()
        return [self.rocksdb]

    def take_serials(self, side: Client, count: int | None = None) -> int:
        """The first of some serial numbers, by default a round's, above all those in "items"."""
        first = self._next_serials[side.engine]
        self._next_serials[side.engine] += count or self.rows_per_round
        return first

    def write_batches(self, session: Session, statement: str, first: int, batches: int,
                      *arguments: str) -> None:
        """Each client runs the statement for serial numbers :first to :last, batches times."""
        script = (f"\\set first {first} + (:client_id * {batches} + :done) * {BATCH}\n"
                  f"\\set last :first + {BATCH - 1}\n"
                  "\\set done :done + 1\n"
                  f"{statement};\n")
        session.drive(self.options.clients, "-t", batches, "-D", "done=0", *arguments,
                      script=script)

    def measure_write(self, session: Session, metric: Metric, write: Callable[[], object],
                      rows: int | None = None) -> float:
        """Reports rows a second, background work included, and returns that rate."""
        rows = rows or self.rows_per_round
        # The last round's checks pruned heap's pages, and so logged their images for it.
        session.run("CHECKPOINT")
        foreground = timed(write)
        rate = rows / (foreground + session.settle(self.options.quiet))
        self.report.add(metric, session.engine, rate)
        self.report.add(Metric(f"{metric.name} before settling"), session.engine, rows / foreground)
        return rate

    def expect_items(self, added_per_round: int) -> None:
        for session in self.sessions:
            session.expect("SELECT count(*) FROM items",
                           self.options.rows + self.options.rounds * added_per_round)

    def copy_command(self, session: Session, table: str, first: int,
                     rows: int) -> AbstractContextManager[str]:
        return self.copy_of_query(session, table, self.select_rows(first, first + rows - 1))

    @contextmanager
    def copy_of_query(self, session: Session, table: str, query: str) -> Iterator[str]:
        """Writes rows to a file, and gives the command that loads it."""
        with tempfile.NamedTemporaryFile() as file:
            path = quoted(file.name)
            session.run(f"\\copy ({query}) TO {path}")
            yield f"\\copy {table} FROM {path}"
