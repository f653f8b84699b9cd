"""The client library's choice of servers, against random choice."""

import os
import secrets
import socket
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import mean, quantiles

from programs import ROOT, build, give_to_server, run
from report import Metric
from server import DYNTABLE
from workloads import Bench

LOOPBACK = "127.0.0.1"
ROWS = 10_000
READS_PER_SECOND = 1000
RANDOM = "random"

# Ways to slow the last server, as its settings.
SLOWDOWNS = {
    # One read at a time, as on a busy disk.
    "queue": "-c bench.delay=0.001 -c bench.queue=on",
    # Any number at a time, as over a long distance.
    "delay": "-c bench.delay=0.02",
}

SCHEMA = f"""
    CREATE EXTENSION dyntable_fdw;
    CREATE TABLE items (id int PRIMARY KEY, n int) USING dyntable;
    INSERT INTO items SELECT i, i FROM generate_series(0, {ROWS - 1}) i;
    CREATE FUNCTION slow_down() RETURNS boolean LANGUAGE plpgsql AS $$
    DECLARE
        delay float8 := current_setting('bench.delay', true);
    BEGIN
        IF current_setting('bench.queue', true) = 'on' THEN
            PERFORM pg_advisory_xact_lock(0);
        END IF;
        IF delay IS NOT NULL THEN
            PERFORM pg_sleep(delay);
        END IF;
        RETURN delay IS NOT NULL;
    END $$"""


@contextmanager
def started(data: Path, passfile: Path) -> Iterator[str]:
    """Runs a server, and gives its connection string."""
    with socket.create_server((LOOPBACK, 0)) as vacant:
        port = vacant.getsockname()[1]
    run("pg_ctl", "start", "-D", data, "-l", f"{data}.log", "-o",
        f"-p {port} -h {LOOPBACK} -k '' -c shared_preload_libraries=dyntable_fdw", owner=data)
    try:
        yield f"host={LOOPBACK} port={port} passfile='{passfile}'"
    finally:
        run("pg_ctl", "stop", "-D", data, "-m", "immediate", owner=data)


def start_servers(folder: Path, stack: ExitStack) -> list[str]:
    """A primary and two standbys.  Any local user can reach them, so they ask for a password."""
    password = secrets.token_hex()
    passfile = folder / "passfile"
    passfile.touch(0o600)
    passfile.write_text(f"*:*:*:*:{password}\n")
    (folder / "password").write_text(password)
    give_to_server(folder)

    run("initdb", "-D", "primary", "-U", os.environ["PGUSER"], "-A", "scram-sha-256",
        "--pwfile=password", "--no-locale", "--no-sync", owner=folder)
    servers = [stack.enter_context(started(folder / "primary", passfile))]
    run("psql", "-X", "-d", servers[0], "-c", SCHEMA)
    for name in ("standby", "slowed"):
        run("pg_basebackup", "-D", name, "-d", servers[0], "--write-recovery-conf",
            "--checkpoint=fast", "--no-sync", owner=folder)
        servers.append(stack.enter_context(started(folder / name, passfile)))
    return servers


def record(bench: Bench, name: str, engine: str, output: str) -> None:
    reads = [line.split() for line in output.splitlines()]
    percentiles = quantiles((int(latency) for latency, _ in reads), n=100)
    for percent in (50, 90, 99):
        bench.report.add(Metric(f"balancing, {name}, p{percent}, µs", baseline=RANDOM,
                                max_ratio=0.5 if percent == 99 else None),
                         engine, percentiles[percent - 1])
    bench.report.add(Metric(f"balancing, {name}, slowed reads in 1000", baseline=RANDOM),
                     engine, 1000 * mean(int(is_slowed) for _, is_slowed in reads))


def balancing(bench: Bench) -> None:
    """the client library's reads on three servers, one of them slowed"""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        program = build(folder, "balancing_load", *ROOT.glob("src/client/lib/*.c"), "-lpq", "-lm")
        *healthy, slowed = start_servers(folder, stack)
        for name, settings in SLOWDOWNS.items():
            for number in range(bench.options.rounds):
                for engine, choices in [(RANDOM, 1), (DYNTABLE, 2)][::-1 if number % 2 else 1]:
                    record(bench, name, engine,
                           run(program, choices, READS_PER_SECOND, bench.options.duration, ROWS,
                               number, *healthy, f"{slowed} options='{settings}'"))
