"""Threads that work in the shop while the steps go on, through every crash and restart."""

import threading
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from random import Random

import shop
from cluster import (
    Connection, ConnectionLost, Failure, InjectedError, RecoveryConflict, Row, Server
)
from faults import COMMIT_POINTS
from standby import catch_up, despite_conflicts
from world import open_connection, verify_table

WRITERS = 4
MAX_BACKLOG = 40
LEVELS = ("READ COMMITTED",) * 4 + ("REPEATABLE READ", "SERIALIZABLE")
PAST_REFUSALS = ("72000", "22023")

# A record is torn only if it is long enough to cross a page, so that is tried more often.
FAULT_POINTS = COMMIT_POINTS + ("journal_mid_record",) * 4


class Client(threading.Thread):
    """On a standby it only reads."""

    def __init__(self, crowd: "Crowd", server: Server, number: int, seed: int) -> None:
        super().__init__(name=f"client{number}", daemon=True)
        self.crowd = crowd
        self.server = server
        self.number = number
        self.seed = seed
        self.backlog = 0
        self.connection: Connection | None = None
        self.tally: Counter[str] = Counter()

    def run(self) -> None:
        try:
            self.serve()
        except Exception as error:
            self.crowd.stop(error)
        finally:
            if self.connection:
                self.connection.close()

    def serve(self) -> None:
        turn = 0
        while self.crowd.await_turn(self):
            turn += 1
            rng = Random(f"{self.seed}/{self.name}/{turn}")
            while not self.survives(rng):
                if self.crowd.is_over:
                    return
                self.tally["clients cut off"] += 1
            self.crowd.finish_turn(self)

    def survives(self, rng: Random) -> bool:
        try:
            if self.connection is None:
                self.connection = open_connection(self.server, self.name, shop.DATABASE)
                self.connection.run("SET deadlock_timeout = '20ms'")
                self.clean_up(self.connection, rng)
            try:
                self.take_turn(self.connection, rng)
            except (shop.Refused, InjectedError, RecoveryConflict) as error:
                self.tally[f"clients met {type(error).__name__}"] += 1
                self.clean_up(self.connection, rng)
            return True
        except (ConnectionLost, RecoveryConflict):
            if self.connection:
                self.connection.close()
            self.connection = None
            return False

    def clean_up(self, connection: Connection, rng: Random) -> None:
        if connection.in_transaction:
            connection.run("ROLLBACK")
        connection.run("SET dyntable.fault_injection = ''")
        if connection.run(f"SELECT FROM pg_prepared_xacts WHERE gid = '{self.name}'"):
            connection.run(f"{rng.choice(('COMMIT', 'ROLLBACK'))} PREPARED '{self.name}'")

    def take_turn(self, connection: Connection, rng: Random) -> None:
        turns = {self.audit: 3.0, self.read_past: 1, self.verify: 0.2}
        if not self.server.is_standby:
            turns |= {self.transact: 16, shop.flush: 1.5, shop.maintain: 1.5}
        if self.number == 0:
            turns[shop.rebuild_index] = 0.5
        turn = rng.choices(list(turns), list(turns.values()))[0]
        turn(connection, rng)
        self.tally[f"clients {turn.__name__}{' on the standby' * self.server.is_standby}"] += 1

    def audit(self, connection: Connection, rng: Random) -> None:
        shop.audit(connection, rng, tuple(rng.sample(shop.AUDITS, 2)))

    def verify(self, connection: Connection, rng: Random) -> None:
        verify_table(connection, rng.choice(shop.TABLES))

    def read_past(self, connection: Connection, rng: Random) -> None:
        """A timestamp taken among commits in flight always gives the same answer, anywhere."""
        if not self.server.is_standby:
            now = connection.integer("SELECT dyntable.generate_timestamp()")
            source = f"dyntable.as_of(NULL::{rng.choice(shop.TABLES[:-1])}, {now})"
            sql = f"SELECT count(*), sum(hashtext(t::text)) FROM {source} t"
            self.crowd.past.append((sql, shop.run(connection, sql, PAST_REFUSALS[:1])))
        for sql, rows in list(self.crowd.past):
            outcome = connection.attempt(sql)
            excuses = PAST_REFUSALS if self.server.is_standby else PAST_REFUSALS[:1]
            if outcome.rows != rows and not (outcome.sqlstate in excuses or self.crowd.has_forked):
                raise Failure(f"{connection.name}: {sql}\ngave {rows}, and now {outcome!r}")

    def transact(self, connection: Connection, rng: Random) -> None:
        """It meets the fault that the whole server has, or one of its own."""
        has_fault = rng.random() < 0.12
        fault = f"'{rng.choice(FAULT_POINTS)}:error'" if has_fault else "DEFAULT"
        connection.run(
            f"SET dyntable.fault_injection = {fault}; "
            f"SET dyntable.write_buffer_size = '{rng.choice(('64kB', '16MB'))}'"
        )
        connection.run(f"BEGIN ISOLATION LEVEL {rng.choice(LEVELS)}")
        count = 6 if has_fault else rng.randint(1, 3)
        for write in rng.choices(list(shop.WRITES), list(shop.WRITES.values()), k=count):
            ending = rng.choice(("", "", "", "RELEASE", "ROLLBACK TO"))
            if ending:
                connection.run("SAVEPOINT part")
            write(connection, rng, self.number)
            if ending:
                connection.run(f"{ending} part")
            self.tally[f"clients {write.__name__}"] += 1
        ending = rng.choice(("COMMIT",) * 5 + ("ROLLBACK", f"PREPARE TRANSACTION '{self.name}'"))
        shop.run(connection, ending)
        if ending.startswith("PREPARE"):
            connection.run(f"{rng.choice(('COMMIT', 'COMMIT', 'ROLLBACK'))} PREPARED '{self.name}'")
        connection.run("SET dyntable.fault_injection = ''")


class Crowd:
    """Clients are given turns, so that a seed's work does not depend on the machine's speed."""

    def __init__(self, primary: Server, standby: Server, seed: int) -> None:
        self.primary = primary
        self.standby = standby
        self.past: deque[tuple[str, tuple[Row, ...]]] = deque(maxlen=3)
        self.is_over = False
        self.has_forked = False  # after a promotion, a timestamp may name other rows
        self._error: Exception | None = None
        self._changed = threading.Condition()
        self.clients = [
            Client(self, server, number, seed)
            for number, server in enumerate([primary] * WRITERS + [standby])
        ]

    def await_turn(self, client: Client) -> bool:
        with self._changed:
            self._changed.wait_for(lambda: self.is_over or client.backlog)
            return not self.is_over

    def finish_turn(self, client: Client) -> None:
        with self._changed:
            client.backlog -= 1
            self._changed.notify_all()

    def stop(self, error: Exception | None = None) -> None:
        with self._changed:
            self._error = self._error or error
            self.is_over = True
            self._changed.notify_all()

    def give_turns(self, count: int) -> None:
        """Returns at once, or raises what a client has found."""
        with self._changed:
            if self._error:
                raise self._error
            for client in self.clients:
                client.backlog = min(client.backlog + count, MAX_BACKLOG)
            self._changed.notify_all()

    def await_rest(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self.is_over or not any(c.backlog for c in self.clients))
        self.give_turns(0)

    def check_at_rest(self, rng: Random) -> None:
        self.await_rest()
        primary = open_connection(self.primary, "auditor", shop.DATABASE)
        shop.audit_everything(primary, rng)

        def audit_standby() -> None:
            with closing(open_connection(self.standby, "auditor", shop.DATABASE)) as standby:
                catch_up(primary, standby)
                shop.audit_everything(standby, rng)

        despite_conflicts(self.standby, audit_standby)
        primary.close()

    def dismiss(self) -> None:
        self.stop()
        for client in self.clients:
            client.join()
        self.give_turns(0)

    def tally(self) -> Counter[str]:
        return sum((client.tally for client in self.clients), Counter())


@contextmanager
def crowd_on(primary: Server, standby: Server, seed: int) -> Iterator[Crowd]:
    crowd = Crowd(primary, standby, seed)
    for client in crowd.clients:
        client.start()
    try:
        yield crowd
    finally:
        crowd.stop()
    crowd.dismiss()


def open_shop(primary: Server, standby: Server, seed: int) -> None:
    connection = primary.connect("setup", "postgres")
    connection.run(f"CREATE DATABASE {shop.DATABASE}")
    owner = open_connection(primary, "setup", shop.DATABASE)
    for statement in shop.creation(Random(f"{seed}/shop")):
        owner.run(statement)
    follower = standby.connect("setup", "postgres")
    catch_up(connection, follower)
    for each in (connection, owner, follower):
        each.close()


def crowd_in_shop(primary: Server, standby: Server, seed: int) -> AbstractContextManager[Crowd]:
    open_shop(primary, standby, seed)
    return crowd_on(primary, standby, seed)
