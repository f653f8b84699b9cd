"""Measures heap and dynamic tables side by side.  scripts/bench starts the server."""

import os
import platform
import signal
import sys
from argparse import (SUPPRESS, ArgumentParser, ArgumentTypeError, Namespace,
                      RawDescriptionHelpFormatter)
from functools import partial
from pathlib import Path

from analytics import analytics
from balancing import balancing
from calls import MAX_ROWS, calls
from chart import chart_interpreter, write_chart
from counters import deep_counter, hot_counter
from crash import crash
from dictionaries import dictionaries
from footprint import large, large_partitioned, large_values, memory
from garbage import garbage
from hooks import hooks
from hunks import hunks
from index_reads import index_read
from index_writes import index_writes
from oltp import sysbench, tpcb
from queues import append, consume
from reads import lookup, range_scan, read
from report import Report
from rows import BATCH
from scale import scale
from server import DYNTABLE, HEAP, MB, BenchError, Session, timed
from tablets import plan, reshard, skew
from transfer import transfer
from wasm import wasm
from workloads import Bench
from writes import copy, insert, single_upsert, upsert

# Readers, then overwriters, then those that add rows: so they share the loaded table.
DEFAULT = [index_read, read, lookup, range_scan, upsert, single_upsert, crash, copy, insert, tpcb,
           sysbench, hooks, memory, index_writes, hot_counter, append, consume, garbage, skew,
           reshard, plan, calls, transfer, analytics, dictionaries, hunks, balancing, wasm]
LONG = [large, large_partitioned, large_values, deep_counter, scale]
WORKLOADS = {workload.__name__: workload for workload in [*DEFAULT, *LONG]}
SETTINGS = {"shared_buffers": "256MB", "fsync": "on", "max_wal_size": "4GB", "min_wal_size": "4GB",
            "wal_buffers": "64MB", "checkpoint_timeout": "30min", "autovacuum_naptime": "1s",
            "autovacuum_vacuum_cost_delay": "0"}


def positive(text: str) -> int:
    if int(text) < 1:
        raise ArgumentTypeError("must be at least 1")
    return int(text)


def setting(text: str) -> tuple[str, str]:
    name, value = text.split("=", 1)
    return name, value


def parse_options() -> Namespace:
    listing = "\n".join(f"  {name:19}{workload.__doc__}" for name, workload in WORKLOADS.items())
    parser = ArgumentParser(prog="scripts/bench", epilog=f"workloads:\n{listing}",
                            formatter_class=RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("workloads", nargs="*", metavar="WORKLOAD", help="default: all but the long ones")
    add("--rows", type=positive, default=5_000_000, help="rows loaded (%(default)s)")
    add("--rounds", type=positive, default=5, help="measurements of each engine (%(default)s)")
    add("--duration", type=positive, default=10,
        help="seconds in a round of read, tpcb or sysbench (%(default)s)")
    add("--writes", type=positive,
        help="rows in a round of insert, upsert or copy (40%% of ROWS)")
    add("--clients", type=positive, default=2,
        help="clients of reads and of batched writes (%(default)s)")
    add("--large-rows", type=positive, default=20_000_000,
        help="rows in a large transaction (%(default)s)")
    add("--analytics-rows", type=positive,
        help=f"call records that analytics reads (ROWS, at most {MAX_ROWS})")
    add("--incompressible", action="store_true", help="use values that lz4 cannot shrink")
    add("--quiet", type=float, default=2, metavar="SECONDS",
        help="how long the WAL must rest for background work to count as done (%(default)s)")
    add("--only", choices=[HEAP, DYNTABLE], help="measure one engine, as when profiling")
    add("--set", type=setting, action="append", default=[], metavar="NAME=VALUE",
        help="a server setting; may be repeated")
    add("--chart", type=Path, metavar="FILE.svg", help="draw the ratios, their spread and goals")
    add("--keep", action="store_true", help="keep the loaded cluster running until Ctrl-C")
    add("--print-settings", action="store_true", help=SUPPRESS)

    options = parser.parse_intermixed_args()
    options.workloads = options.workloads or [workload.__name__ for workload in DEFAULT]
    options.writes = options.writes or options.rows * 2 // 5
    options.analytics_rows = options.analytics_rows or min(options.rows, MAX_ROWS)
    options.settings = SETTINGS | dict(options.set)
    for name in options.workloads:
        if name not in WORKLOADS:
            parser.error(f"unknown workload {name}: choose from {', '.join(WORKLOADS)}")
    if options.rows < max(options.writes, options.clients * BATCH):
        parser.error(f"--rows must be at least --writes, and {BATCH} for each client")
    if options.chart and not os.access(options.chart.parent, os.W_OK):
        parser.error(f"--chart cannot write in {options.chart.parent}")
    if options.chart and not chart_interpreter():
        parser.error("--chart needs matplotlib: run scripts/setup chart")
    return options


def describe(session: Session, options: Namespace) -> str:
    buffers, stores, cache = (session.size(name) // MB for name in (
        "shared_buffers", "dyntable.memory_limit", "dyntable.cache_size"))
    settings = ", ".join(f"{name} = {session.run(f'SHOW {name}')[0]}"
                         for name in options.settings)
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    values = "incompressible" if options.incompressible else "compressible"
    return (f"PostgreSQL {session.run('SHOW server_version')[0]} on {os.cpu_count()}"
            f" {platform.machine()} CPUs with {memory:.0f} GB\n{settings}\n"
            f"Memory: heap has {buffers} MB of shared buffers; dynamic tables have those, {stores}"
            f" MB of dynamic stores and {cache} MB of cache. All use the kernel's cache.\n"
            f"{options.rows:,} {values} rows, {options.clients} clients, {options.rounds} rounds"
            f" of {options.duration} s or {options.writes:,} rows")


def main() -> int:
    options = parse_options()
    if options.print_settings:
        for name, value in options.settings.items():
            print(name, "= '" + value.replace("'", "''") + "'")
        return 0

    sessions = {engine: Session(engine) for engine in (HEAP, DYNTABLE)}
    for session in sessions.values():
        session.run(f"CREATE SCHEMA {session.schema}")
    description = describe(sessions[HEAP], options)
    connect = f"psql -h {os.environ['PGHOST']} -U {os.environ['PGUSER']}"
    print(f"{description}\nTo look on: {connect}", flush=True)

    report = Report()
    measured = [sessions[options.only]] if options.only else list(sessions.values())
    status = 0
    try:
        with Bench(options, measured, report) as bench:
            for name in options.workloads:
                print(f"{name}: {WORKLOADS[name].__doc__}", flush=True)
                print(f"  took {timed(partial(WORKLOADS[name], bench)):.0f} s", flush=True)
        if options.chart:
            write_chart(report, options.chart)
    except BenchError as error:
        print(f"bench: {error}", file=sys.stderr)
        status = 1
    for session in sessions.values():
        session.close()
    print(f"\n{description}\n\n{report}", flush=True)

    if options.keep:
        print(f"\nThe tables are in schemas bench_heap and bench_dyntable: {connect}\n"
              f"Ctrl-C, or kill {os.getpid()}, removes the cluster.", flush=True)
        endings = {signal.SIGINT, signal.SIGTERM}
        signal.pthread_sigmask(signal.SIG_BLOCK, endings)
        signal.sigwait(endings)
    return status


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
