"""Operations that end transactions or parts of them, and change a session's settings."""

from random import Random

from datatypes import TIME_ZONES
from reads import drain_cursors
from world import World

MAX_PREPARED = 2

SESSION_SETTINGS = {
    "dyntable.write_buffer_size": ("64kB", "64kB", "256kB", "16MB"),
    "TimeZone": TIME_ZONES,
    "enable_hashjoin": ("on", "off"),
    "enable_mergejoin": ("on", "off"),
    "enable_sort": ("on", "off"),
}


def commit(world: World, rng: Random) -> bool:
    session = world.session(rng)
    drain_cursors(session)
    world.end(session, "COMMIT")
    return True


def rollback(world: World, rng: Random) -> bool:
    world.end(world.session(rng), "ROLLBACK")
    return True


def savepoint(world: World, rng: Random) -> bool:
    session = world.session(rng)
    session.savepoints += 1
    session.connection.run(f"SAVEPOINT p{session.savepoints}")
    return True


def end_savepoint(world: World, rng: Random) -> bool:
    sessions = [session for session in world.sessions if session.savepoints]
    if not sessions:
        return False
    session = rng.choice(sessions)
    depth = rng.randint(1, session.savepoints)
    if rng.random() < 0.35:
        session.connection.run(f"RELEASE p{depth}")
        session.savepoints = depth - 1
        for cursor in session.cursors:
            cursor.depth = min(cursor.depth, session.savepoints)
        return True

    session.connection.run(f"ROLLBACK TO p{depth}")
    session.savepoints = depth
    session.cursors = [cursor for cursor in session.cursors if cursor.depth < depth]
    if world.exclusive:
        world.reload_columns(session.connection)
    return True


def prepare(world: World, rng: Random) -> bool:
    if world.exclusive or len(world.prepared) >= MAX_PREPARED:
        return False
    gid = world.new_name("g")
    world.end(world.session(rng), f"PREPARE TRANSACTION '{gid}'")
    world.prepared.append(gid)
    return True


def finish_prepared(world: World, rng: Random) -> bool:
    if not world.prepared:
        return False
    world.finish_prepared(rng, rng.choice(world.prepared), world.admin)
    return True


def work_in_another_database(world: World, rng: Random) -> bool:
    """Its transaction holds back this database's snapshots, but not its horizon."""
    busy = world.bystander.in_transaction
    world.bystander.run("COMMIT" if busy else "BEGIN; SELECT pg_current_xact_id()")
    return True


def change_setting(world: World, rng: Random) -> bool:
    """A cursor's twins may run at different moments, so the time zone waits for them."""
    session = world.session(rng)
    name = rng.choice(list(SESSION_SETTINGS))
    if name == "TimeZone":
        drain_cursors(session)
        world.end(session, "COMMIT")
    session.connection.run(f"SET {name} = '{rng.choice(SESSION_SETTINGS[name])}'")
    return True
