"""Writes to the loaded table."""

import math
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from report import Metric
from rocks import RocksDB
from rows import OVERWRITE, scattered
from server import MANY_CLIENTS, Session, timed
from workloads import Bench, State

UPSERT = Metric("upsert, rows/s", min_ratio=6)
WAL = Metric("upsert, WAL bytes a row", max_ratio=0.2)
MAX_STALL_MS = 1000


@contextmanager
def latency_log(bench: Bench, session: Session, name: str) -> Iterator[list[str]]:
    """Gives the options that make pgbench log each transaction, and reports from that log."""
    with tempfile.TemporaryDirectory() as folder:
        yield ["--log", f"--log-prefix={folder}/log"]
        times = sorted(int(line.split()[2]) / 1000 for log in Path(folder).iterdir()
                       for line in log.read_text().splitlines())
    bench.report.add(Metric(f"{name}, p99 latency, ms", max_ratio=1), session.engine,
                     times[math.ceil(0.99 * len(times)) - 1])
    bench.report.add(Metric(f"{name}, longest latency, ms", max_value=MAX_STALL_MS),
                     session.engine, times[-1])


def insert(bench: Bench) -> None:
    """1000-row INSERTs of new keys"""
    statement = f"INSERT INTO items {bench.select_rows(':first', ':last')}"
    bench.load_items(leaves=State.GROWN)
    for _, session in bench.rounds():
        bench.measure_write(session, Metric("insert, rows/s", min_ratio=2), partial(
            bench.write_batches, session, statement, bench.take_serials(session),
            bench.batches_per_client))
    bench.expect_items(bench.rows_per_round)


def upsert_table(bench: Bench, session: Session) -> None:
    first = bench.take_serials(session)
    start = session.wal_position()
    with latency_log(bench, session, "upsert") as log:
        rate = bench.measure_write(session, UPSERT, partial(
            bench.write_batches, session, bench.upsert("items", bench.options.rows), first,
            bench.batches_per_client, *log))
    bench.add_against_rocksdb(UPSERT, session.engine, rate)
    bench.add_with_rocksdb(WAL, session.engine,
                           (session.wal_position() - start) / bench.rows_per_round)
    session.expect(f"SELECT count(*) FROM items WHERE n >= {first}", bench.rows_per_round)


def upsert_rocksdb(bench: Bench, rocksdb: RocksDB) -> None:
    first = bench.take_serials(rocksdb)
    logged: list[int] = []
    seconds = timed(lambda: logged.append(
        rocksdb.number(f"upsert {first} {bench.batches_per_client}"))) + rocksdb.settle()
    bench.add_against_rocksdb(UPSERT, rocksdb.engine, bench.rows_per_round / seconds)
    bench.add_against_rocksdb(WAL, rocksdb.engine, logged[0] / bench.rows_per_round)
    rocksdb.expect(f"count {first}", bench.rows_per_round)
    rocksdb.expect("count 0", bench.options.rows)


def upsert(bench: Bench) -> None:
    """1000-row blind upserts of existing keys, with their WAL and latency"""
    bench.load_items(leaves=State.OVERWRITTEN)
    for _, side in bench.interleave([*bench.sessions, *bench.load_rocksdb(State.OVERWRITTEN)]):
        if isinstance(side, Session):
            upsert_table(bench, side)
        else:
            assert isinstance(side, RocksDB)
            upsert_rocksdb(bench, side)
    bench.expect_items(0)


def single_upsert(bench: Bench) -> None:
    """single-row upserts of existing keys by 16 clients, with their latency"""
    rows = bench.options.rows
    each = min(1000 * bench.options.duration, rows // MANY_CLIENTS)
    bench.load_items(leaves=State.OVERWRITTEN)
    for _, session in bench.rounds():
        first = bench.take_serials(session, MANY_CLIENTS * each)
        script = (f"\\set i {first} + :client_id * {each} + :done\n"
                  "\\set done :done + 1\n"
                  f"\\set row {scattered(rows, ':i')}\n"
                  "INSERT INTO items VALUES"
                  f" (hashint8extended(:row, 0), :i, {bench.payload(':i')}) {OVERWRITE};\n")
        with latency_log(bench, session, "single-row upsert") as log:
            rate = session.drive(MANY_CLIENTS, "-t", each, "-D", "done=0", *log, script=script)
            bench.report.add(Metric("single-row upserts/s", min_ratio=1.4), session.engine,
                             session.sustained(rate, MANY_CLIENTS * each))
        session.expect(f"SELECT count(*) FROM items WHERE n >= {first}", MANY_CLIENTS * each)
    bench.expect_items(0)


def copy(bench: Bench) -> None:
    """COPY of random keys into the loaded table"""
    bench.load_items(leaves=State.GROWN)
    for _, session in bench.rounds():
        first = bench.take_serials(session)
        with bench.copy_command(session, "items", first, bench.rows_per_round) as command:
            bench.measure_write(session, Metric("copy, rows/s", min_ratio=3),
                                partial(session.run, command))
    bench.expect_items(bench.rows_per_round)
