"""Provokes the races of a microsecond: holds commits or jobs in mid-flight, or repeats them."""

import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from random import Random

import faults
import shop
from cluster import Connection, ConnectionLost, Server
from crowd import WRITERS, Crowd
from operations import Operation
from world import World, open_connection

# No lightweight lock is held at these.
POINTS = (
    *("commit_before_record",) * 6,
    "commit_after_publish",
    "commit_before_stamp",
    "spill_before_manifest",
    "flush_after_rotate",
    "flush_before_manifest",
    "compaction_before_manifest",
    "compaction_after_manifest",
)
SECONDS = 0.15

# Numbers of senders that no client has, and that lead to one tablet.
STRAGGLER = WRITERS + 1
OVERTAKER = STRAGGLER + shop.TABLETS


@contextmanager
def visitor(server: Server, name: str) -> Iterator[Connection]:
    """It may have to wait for a stall's end, and that may be a crash."""
    with suppress(ConnectionLost, shop.Refused):
        with closing(open_connection(server, name, shop.DATABASE)) as connection:
            connection.run(f"SET application_name = {name}")
            yield connection


def straggle(server: Server, rng: Random) -> None:
    with visitor(server, "straggle") as connection:
        connection.run("RESET dyntable.fault_injection; BEGIN")
        shop.send(connection, rng, STRAGGLER)
        connection.run("COMMIT")


def overtake(server: Server, rng: Random) -> None:
    """Its message lies behind the straggler's, where no consumer may go yet."""
    with visitor(server, "overtake") as connection:
        connection.run("BEGIN")
        shop.send(connection, rng, OVERTAKER)
        connection.run("COMMIT; BEGIN")
        for _ in range(2 * shop.TABLETS):
            shop.take_messages(connection, 100_000)
        connection.run("COMMIT")


def reorganise(server: Server, rng: Random) -> None:
    with visitor(server, "reorganise") as connection:
        shop.flush(connection, rng)
        shop.maintain(connection, rng)
        shop.audit(connection, rng, shop.AUDITS)


def hammer(server: Server, table: str) -> None:
    with visitor(server, "hammer") as connection:
        shop.hammer(connection, table)


def await_end_or_wait(admin: Connection, visit: Future[None], name: str) -> None:
    waits = f"""
        SELECT FROM pg_stat_activity
        WHERE application_name = '{name}' AND wait_event_type IN ('Extension', 'Lock')"""
    while not visit.done() and not admin.run(waits):
        time.sleep(0.02)
    time.sleep(SECONDS)


class Racer:
    def __init__(self, crowd: Crowd) -> None:
        self.crowd = crowd

    @property
    def weights(self) -> dict[Operation, float]:
        return {self.stall: 2.5, self.stampede: 0.7}

    def stampede(self, world: World, rng: Random) -> bool:
        with ThreadPoolExecutor(3) as pool:
            list(pool.map(hammer, [world.server] * 3, [rng.choice(shop.TWINS)] * 3))
        return True

    def stall(self, world: World, rng: Random) -> bool:
        crashes = rng.random() < 0.15
        world.server.configure({"dyntable.fault_injection": f"{rng.choice(POINTS)}:pause"})
        with ThreadPoolExecutor(3) as pool:
            visits = []
            for visit in (straggle, overtake, reorganise):
                self.crowd.give_turns(5 if visit is reorganise else 0)
                visits.append(pool.submit(visit, world.server, Random(rng.random())))
                await_end_or_wait(world.admin, visits[-1], visit.__name__)
            if crashes:
                world.server.restart("immediate")
            world.server.configure({"dyntable.fault_injection": ""})
        for outcome in visits:
            outcome.result()
        if crashes:
            faults.recover(world)
        return True
