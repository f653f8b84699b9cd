"""Reads by key: of one row, of many, and of a range."""

import math
from collections.abc import Callable
from functools import partial

from programs import run
from report import Metric
from server import Session
from workloads import Bench


def warm_rate(rate: Callable[[int], float], seconds: int) -> float:
    """Warms up first: another side's round has pushed this one's pages out of the caches."""
    rate(math.ceil(seconds / 3))
    return rate(seconds)


def point_reads(bench: Bench, table: str, rows: int, session: Session, seconds: int) -> float:
    # \gset fails unless exactly one row comes back.
    script = (f"\\set i random(0, {rows - 1})\n"
              f"SELECT n, payload FROM {table} WHERE id = hashint8extended(:i, 0) \\gset\n")
    return session.drive(bench.options.clients, "-T", seconds, script=script)


def driver_reads(bench: Bench, request: str, session: Session, seconds: int) -> float:
    return float(run(bench.postgres_driver, request, bench.options.clients, seconds,
                     bench.options.rows, environment=session.environment))


def compare(bench: Bench, metric: Metric, request: str, seconds: int,
            rate: Callable[[Session, int], float]) -> None:
    bench.load_items()
    for _, side in bench.interleave([*bench.sessions, *bench.load_rocksdb()]):
        if isinstance(side, Session):
            value = warm_rate(partial(rate, side), seconds)
        else:
            value = warm_rate(lambda time: float(side.run(f"{request} {time}")[0]), seconds)
        bench.add_with_rocksdb(metric, side.engine, value)


def read(bench: Bench) -> None:
    """prepared point reads"""
    compare(bench, Metric("point reads/s", min_ratio=1.1), "read", bench.options.duration,
            partial(point_reads, bench, "items", bench.options.rows))


def lookup(bench: Bench) -> None:
    """prepared lookups of 1000 random keys"""
    compare(bench, Metric("1000-key lookups, keys/s", min_ratio=2), "lookup",
            math.ceil(bench.options.duration / 2), partial(driver_reads, bench, "lookup"))


def range_scan(bench: Bench) -> None:
    """prepared scans of 100 rows from a random key on"""
    compare(bench, Metric("100-row range scans/s", min_ratio=1), "range_scan",
            math.ceil(bench.options.duration / 2), partial(driver_reads, bench, "range_scan"))
