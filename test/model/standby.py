"""Operations on a streaming standby, which must give the primary's answers or cancel the query."""

import os
import signal
import time
from collections.abc import Callable
from copy import copy
from random import Random

import analysis
import counters
import faults
import formats
import index_reads
import maintenance
import queues
import reads
import writes
from cluster import (
    RECOVERY_TIMEOUT_SECONDS, Connection, ConnectionLost, Failure, RecoveryConflict, Server
)
from operations import Operation
from schema import COUNTERS, QUEUE, random_choices
from world import Session, World, open_connection

SETTINGS = faults.SERVER_SETTINGS | {
    "hot_standby_feedback": ("on", "off"),
    "max_standby_streaming_delay": ("50ms",),
}
READS = (
    reads.read,
    reads.read_past,
    reads.replay_changes,
    formats.read_by_value,
    index_reads.read_by_index,
    analysis.read_in_parallel,
    counters.read_counters,
    queues.read_queue,
    maintenance.verify,
)
WRITES = (writes.insert_select, writes.update, writes.delete, counters.add, queues.append)
MAX_CONFLICTS = 20


def catch_up(primary: Connection, standby: Connection) -> None:
    """The commit also sends off whatever WAL was not flushed yet."""
    position = primary.column("SELECT pg_logical_emit_message(true, 'model', '')")[0]
    deadline = time.monotonic() + RECOVERY_TIMEOUT_SECONDS
    lags = f"SELECT WHERE pg_is_in_recovery() AND pg_last_wal_replay_lsn() <= '{position}'"
    while standby.run(lags):
        if time.monotonic() > deadline:
            raise Failure(f"the standby did not replay {position}")
        time.sleep(0.01)


def despite_conflicts(standby: Server, read: Callable[[], None]) -> None:
    """Only workers write meanwhile. They may truncate every second, so a slow read gets time."""
    for tries in range(MAX_CONFLICTS):
        try:
            if tries > 3:
                standby.configure({"max_standby_streaming_delay": f"{tries - 3}s"})
            return read()
        except (RecoveryConflict, ConnectionLost) as error:
            last_error = error
    raise Failure(f"the standby keeps refusing a read: {last_error}")


class Standby:
    def __init__(self, server: Server, world: World) -> None:
        self.server = server
        self.world = world
        self.old_snapshot: Connection | None = None
        self.connections: list[Connection] = []

    @property
    def weights(self) -> dict[Operation, float]:
        return {self.read_on_standby: 4, self.read_old_snapshot: 1.5, self.restart_standby: 0.4}

    def _read(self, action: Callable[[World], object]) -> None:
        """A copy of the world whose connections lead here lets its reads run unchanged."""
        def attempt() -> None:
            view = copy(self.world)
            try:
                while len(self.connections) < 2:
                    self.connections.append(open_connection(self.server, "reader", view.database))
                view.admin = self.connections[0]
                view.sessions = [Session(self.connections[1])] * len(view.sessions)
                catch_up(self.world.admin, view.admin)
                action(view)
                view.end(view.sessions[0], "COMMIT")
            except (RecoveryConflict, ConnectionLost):
                while self.connections:
                    self.connections.pop().close()
                raise

        despite_conflicts(self.server, attempt)

    def compare(self) -> bool:
        """A lock for DDL is held here too."""
        if self.world.exclusive:
            return False
        self._read(lambda view: view.check_contents(view.admin))
        self.world.tally["standby compared"] += 1
        return True

    def read_on_standby(self, world: World, rng: Random) -> bool:
        if world.exclusive:
            world.settle(rng)
        self.compare()
        for read in rng.sample(READS, 3):
            seed = rng.random()
            self._read(lambda view: read(view, Random(seed)))
        return True

    def _check_old_snapshot(self) -> bool:
        """DDL has ended the session by the time that it is replayed."""
        self._read(lambda view: None)
        if self.old_snapshot is None:
            return False
        try:
            self.world.check_contents(self.old_snapshot)
            return True
        except (RecoveryConflict, ConnectionLost) as error:
            self.world.tally["old snapshots refused for compaction"] += "compaction" in str(error)
            self.old_snapshot.close()
            self.old_snapshot = None
            return False

    def read_old_snapshot(self, world: World, rng: Random) -> bool:
        """It outlives writes and their compaction, and is read again when this step next comes."""
        if world.exclusive:
            return False
        if not self._check_old_snapshot():
            self.old_snapshot = open_connection(self.server, "old", world.database)
            self.old_snapshot.run("BEGIN ISOLATION LEVEL REPEATABLE READ")
            self._check_old_snapshot()
        for write in rng.sample(WRITES, 3):
            write(world, rng)
        if rng.random() < 0.5:
            world.settle(rng)
        for table in (*world.schema.leaves(), COUNTERS, QUEUE):
            world.maintain(world.admin, rng.choice(("flush", "compact")), table)
        return self._check_old_snapshot()

    def restart_standby(self, world: World, rng: Random) -> bool:
        """It misses some writes, and comes back among open transactions."""
        self.server.configure(random_choices(rng, SETTINGS))
        manner = rng.choice(("immediate", "fast", "kill"))
        if manner == "kill":
            world.server.trace.write("-- SIGKILL on the standby\n")
            victim = self.server.connect("victim", "postgres")
            os.kill(victim.backend_pid, signal.SIGKILL)
        else:
            self.server.control("stop", "--mode", manner)
        for write in rng.sample(WRITES, 3):
            write(world, rng)
        if manner != "kill":
            self.server.control("start", "--no-wait")

        # A standby lets nobody in until it learns of a moment with few subtransactions.
        world.settle(rng)
        world.admin.run("CHECKPOINT")
        return self.compare()
