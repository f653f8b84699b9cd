"""
Repeats one seed's work on servers that never restart, and checks that no memory grows.

A round makes the model's tables, takes the steps beside concurrent clients, and drops the tables.
"""

import os
import sys
import time
from collections import Counter
from contextlib import closing
from random import Random

import faults
import shop
from cluster import RECOVERY_TIMEOUT_SECONDS, Connection, Failure, Server
from crowd import Crowd, crowd_in_shop
from memory import Watch, pool_in_use
from operations import WEIGHTS
from run import check_finally, create_tables, create_world, main, plan, take_step
from schema import random_schema
from world import World, open_connection

MIN_ROUNDS = 6
STEPS_PER_SCHEMA = 160
STEPS_PER_TURN = 10
ENDS_BACKENDS = (faults.restart, faults.kill_backend, faults.disconnect)
WORKERS = {"dyntable flusher": "flush", "dyntable compactor": "compaction"}
WORKER_ROUNDS_PER_STEP = 0.15


def pids_of(connection: Connection, backend_type: str) -> list[int]:
    sql = f"SELECT pid FROM pg_stat_activity WHERE backend_type = '{backend_type}'"
    return [int(pid) for pid in connection.column(sql)]


def drop_tables(world: World, rng: Random) -> None:
    world.settle(rng)
    world.server.configure({"dyntable.fault_injection": ""})
    if world.bystander.in_transaction:
        world.bystander.run("COMMIT")
    world.admin.run("DROP SCHEMA heap, dynamic CASCADE; CREATE SCHEMA heap; CREATE SCHEMA dynamic")


def work_on_new_tables(world: World, crowd: Crowd, seed: int, steps: int) -> None:
    rng = Random(seed)
    world.start_over(random_schema(rng))
    create_tables(world, rng)
    weights = {step: weight for step, weight in WEIGHTS.items() if step not in ENDS_BACKENDS}
    for step, operation in enumerate(plan(rng, weights, seed, steps)):
        crowd.give_turns(step % STEPS_PER_TURN == 0)
        take_step(world, operation, seed, step)
    check_finally(world, seed)
    drop_tables(world, rng)


def check_pool_is_free(connection: Connection) -> None:
    """A worker may still be trimming the shop's queue, or be on its way to a dropped table."""
    deadline = time.monotonic() + RECOVERY_TIMEOUT_SECONDS
    while taken := pool_in_use(connection):
        if time.monotonic() > deadline:
            raise Failure(f"with every table dropped or flushed, {taken} shared bytes are taken")
        for table in shop.TABLES:
            connection.run(f"SELECT dyntable.flush('{table}')")
        time.sleep(0.05)


def watch_workers(owner: Connection, crowd: Crowd, watch: Watch, rounds: int) -> None:
    """A worker stays for three seconds after a long job, so pauses keep it alive."""
    owner.run("; ".join(
        f"ALTER TABLE {table} SET (dynamic_store_auto_flush_period = '50 ms')"
        for table in shop.TABLES
    ))
    for _ in range(rounds):
        for job in WORKERS.values():
            owner.server.configure({"dyntable.fault_injection": f"{job}_before_manifest:pause"})
            crowd.give_turns(3)
            time.sleep(0.25)
        owner.server.configure({"dyntable.fault_injection": ""})
        crowd.await_rest()
        for worker in WORKERS:
            for pid in pids_of(owner, worker):
                watch.sample(owner, worker, pid)


def watch_backends(world: World, crowd: Crowd, owner: Connection, watch: Watch) -> None:
    connections = [owner, world.admin, *(session.connection for session in world.sessions)]
    connections += [client.connection for client in crowd.clients if client.connection]
    for connection in connections:
        with closing(connection.server.connect("gauge", "postgres")) as gauge:
            watch.sample(gauge, connection.name, connection.backend_pid)
    watch.sample(owner, "dyntable launcher", *pids_of(owner, "dyntable launcher"))


def run_seed(server: Server, seed: int, steps: int) -> Counter[str]:
    deadline = time.monotonic() + int(os.environ.get("MODEL_SECONDS") or 0)
    rng = Random(seed)
    world = create_world(server, rng, {"dyntable.cells": "1"})
    world.may_crash = False
    drop_tables(world, rng)
    watch = Watch()
    with (
        server.standby({"hot_standby_feedback": "on"}) as standby,
        crowd_in_shop(server, standby, seed) as crowd,
        closing(open_connection(server, "owner", shop.DATABASE)) as owner,
    ):
        watch_workers(owner, crowd, watch, int(steps * WORKER_ROUNDS_PER_STEP))
        rounds = 0
        while rounds < MIN_ROUNDS or time.monotonic() < deadline:
            for first in range(0, steps, STEPS_PER_SCHEMA):
                work_on_new_tables(world, crowd, seed + first, min(steps - first, STEPS_PER_SCHEMA))
            crowd.check_at_rest(rng)
            shop.hammer(owner, rng.choice(shop.TWINS))
            check_pool_is_free(owner)
            watch_backends(world, crowd, owner, watch)
            rounds += 1
    world.close()
    return watch.judge(MIN_ROUNDS, steps) + Counter({"rounds that left the pool free": rounds})


if __name__ == "__main__":
    sys.exit(main(run_seed))
