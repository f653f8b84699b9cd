"""Measures heap and dynamic tables side by side.  scripts/bench starts the server."""

import os
import platform
import signal
import sys
from argparse import (SUPPRESS, ArgumentParser, ArgumentTypeError, Namespace,
                      RawDescriptionHelpFormatter)

from analytics import analytics
from balancing import balancing
from calls import MAX_ROWS, calls
from counters import deep_counter, hot_counter
from dictionaries import dictionaries
from garbage import garbage
from hunks import hunks
from index_reads import index_read
from index_writes import index_writes
from queues import append, consume
from report import Report
from server import DYNTABLE, HEAP, BenchError, Session
from tablets import plan, reshard, skew
from transfer import transfer
from wasm import wasm
from workloads import BATCH, LONG, USUAL, Bench

DEFAULT = [index_read, *USUAL, index_writes, hot_counter, append, consume, garbage, skew, reshard,
           plan, calls, transfer, analytics, dictionaries, hunks, balancing, wasm]
WORKLOADS = {workload.__name__: workload for workload in [*DEFAULT, *LONG, deep_counter]}
SETTINGS = {"shared_buffers": "256MB", "fsync": "on", "max_wal_size": "4GB"}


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
    add("workloads", nargs="*", metavar="WORKLOAD", help="default: all but the large ones")
    add("--rows", type=positive, default=5_000_000, help="rows loaded (%(default)s)")
    add("--rounds", type=positive, default=5, help="measurements of each engine (%(default)s)")
    add("--duration", type=positive, default=10,
        help="seconds in a round of read or tpcb (%(default)s)")
    add("--writes", type=positive, help="rows in a round of insert, upsert or copy (ROWS / 5)")
    add("--clients", type=positive, default=2,
        help="clients of read, insert, upsert and memory (%(default)s)")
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
    add("--keep", action="store_true", help="keep the loaded cluster running until Ctrl-C")
    add("--print-settings", action="store_true", help=SUPPRESS)

    options = parser.parse_intermixed_args()
    options.workloads = options.workloads or [workload.__name__ for workload in DEFAULT]
    options.writes = options.writes or options.rows // 5
    options.analytics_rows = options.analytics_rows or min(options.rows, MAX_ROWS)
    options.settings = SETTINGS | dict(options.set)
    for name in options.workloads:
        if name not in WORKLOADS:
            parser.error(f"unknown workload {name}: choose from {', '.join(WORKLOADS)}")
    if options.rows < max(options.writes, options.clients * BATCH):
        parser.error(f"--rows must be at least --writes, and {BATCH} for each client")
    return options


def describe(session: Session, options: Namespace) -> str:
    names = dict.fromkeys([*options.settings, "dyntable.memory_limit", "dyntable.cache_size"])
    settings = ", ".join(f"{name} = {session.run(f'SHOW {name}')[0]}" for name in names)
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    values = "incompressible" if options.incompressible else "compressible"
    return (f"PostgreSQL {session.run('SHOW server_version')[0]} on {os.cpu_count()}"
            f" {platform.machine()} CPUs with {memory:.0f} GB\n{settings}\n"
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
    bench = Bench(options, measured, report)
    status = 0
    try:
        for name in options.workloads:
            print(f"{name}: {WORKLOADS[name].__doc__}", flush=True)
            WORKLOADS[name](bench)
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
