"""
Crashes and injected errors. The twins change in the same transactions, so
heap knows whether an interrupted commit happened.
"""

import os
import signal
import time
from random import Random

from cluster import ConnectionLost, Failure, InjectedError
from queues import appending
from schema import DYNAMIC, HEAP, QUEUE, join_names, random_choices
from tablets import reshard_statement
from world import World

COMMIT_POINTS = (
    "commit_before_timestamp",
    "commit_before_journal",
    "journal_mid_record",
    "commit_before_publish",
    "commit_after_publish",
    "commit_before_stamp",
    "commit_before_record",
    "spill_before_manifest",
    "spill_after_manifest",
)
MAINTENANCE_POINTS = (
    "chunk_mid_write",
    "manifest_before_swap",
    "flush_after_rotate",
    "flush_before_manifest",
    "flush_after_manifest",
    "place_before_manifest",
    "compaction_before_manifest",
    "compaction_after_manifest",
)
RESHARD_POINTS = ("cut_before_manifest", "reshard_before_manifest", "reshard_after_manifest")

SERVER_SETTINGS = {
    "dyntable.memory_limit": ("16MB", "16MB", "64MB"),
    "dyntable.cache_size": ("1MB", "16MB"),
    "dyntable.max_row_locks": ("0", "200", "100000"),
    "dyntable.cells": ("1", "2"),
}


def recover(world: World) -> None:
    """Waits until a crash has ended every connection, then starts over."""
    deadline = time.monotonic() + 60
    for connection in (world.admin, *(session.connection for session in world.sessions)):
        try:
            while time.monotonic() < deadline:
                connection.attempt("SELECT pg_sleep(0.01)")
            raise Failure("a backend died, but the server did not restart")
        except ConnectionLost:
            pass
    world.reconnect()
    world.check_contents(world.admin)
    world.tally["recoveries"] += 1


def restart(world: World, rng: Random) -> bool:
    world.server.configure(random_choices(rng, SERVER_SETTINGS))
    world.server.restart(rng.choice(("immediate", "immediate", "fast")))
    recover(world)
    return True


def kill_backend(world: World, rng: Random) -> bool:
    world.server.trace.write("-- SIGKILL\n")
    os.kill(world.session(rng).connection.backend_pid, signal.SIGKILL)
    recover(world)
    return True


def disconnect(world: World, rng: Random) -> bool:
    """Backends exit in mid-transaction, and new ones start with nothing cached."""
    pids = [session.connection.backend_pid for session in world.sessions]
    world.reconnect()
    while world.admin.run(f"SELECT FROM pg_stat_activity WHERE pid = ANY (ARRAY{pids})"):
        time.sleep(0.005)
    return True


def load_statements(world: World, rng: Random, spill: bool) -> list[str]:
    """A transaction that replaces some rows, in one phase or two."""
    schema = world.schema
    rows = schema.series(rng, 1500 if spill and schema.keyed else 300)
    statements = ["BEGIN", f"SET LOCAL dyntable.write_buffer_size = '{64 if spill else 16384}kB'"]
    for table in (HEAP, DYNAMIC):
        if schema.keyed:
            statements.append(f"DELETE FROM {table} WHERE n % 2 = 0")
        statements.append(
            f"INSERT INTO {table} ({join_names(schema.columns)}) {rows} ON CONFLICT DO NOTHING"
        )
    statements.insert(rng.choice((2, len(statements))), appending(world, rng, 900 if spill else 9))
    if rng.random() < 0.7:
        return statements + ["COMMIT"]
    gid = world.new_name("g")
    return statements + [f"PREPARE TRANSACTION '{gid}'", f"COMMIT PREPARED '{gid}'"]


def inject(world: World, rng: Random, point: str, statements: list[str]) -> bool:
    """Runs the statements with a fault set, and returns whether they met it."""
    action = rng.choice(("error", "error", "error", "crash" if world.may_crash else "full"))
    connection = world.admin
    connection.run(f"SET dyntable.fault_injection = '{point}:{action}'")
    met = False
    try:
        for statement in statements:
            connection.run(statement)
    except InjectedError:
        met = True
    except ConnectionLost:
        if action != "crash":
            raise
        recover(world)
        return True

    if connection.in_transaction:
        connection.run("ROLLBACK")
    connection.run("SET dyntable.fault_injection = ''")
    world.reload_prepared()
    world.check_contents(connection)
    return met


def fault_in_commit(world: World, rng: Random) -> bool:
    world.settle(rng)
    point = rng.choice(COMMIT_POINTS)
    spill = point.startswith("spill") or rng.random() < 0.2
    return inject(world, rng, point, load_statements(world, rng, spill))


def fault_in_maintenance(world: World, rng: Random) -> bool:
    if world.exclusive:
        return False
    statement = f"SELECT dyntable.compact('{rng.choice([QUEUE, *world.schema.leaves()])}')"
    return inject(world, rng, rng.choice(MAINTENANCE_POINTS), [statement])


def fault_in_reshard(world: World, rng: Random) -> bool:
    if world.exclusive:
        return False
    return inject(world, rng, rng.choice(RESHARD_POINTS), [reshard_statement(world, rng)])


def fault_in_workers(world: World, rng: Random) -> bool:
    """Makes background work fail from now on, or lets it succeed again."""
    fault = rng.choice(("", f"{rng.choice(MAINTENANCE_POINTS)}:error"))
    world.server.configure({"dyntable.fault_injection": fault})
    return True
