"""Operations that cut, join and move tablets, which no reader may notice."""

import json
from random import Random

from cluster import Failure
from maintenance import maintainer
from schema import COUNTERS
from world import World


def sorted_table(world: World, rng: Random) -> str:
    return rng.choice([COUNTERS, *(world.schema.leaves() * 4 if world.schema.keyed else [])])


def pivots_of(table: str) -> str:
    return f"SELECT pivot_key FROM dyntable.shard_status('{table}') ORDER BY tablet_index"


def reshard_statement(world: World, rng: Random) -> str:
    return f"SELECT dyntable.reshard('{sorted_table(world, rng)}', {rng.randint(1, 9)})"


def reshard_by_count(world: World, rng: Random) -> bool:
    connection = maintainer(world, rng)
    table = sorted_table(world, rng)
    before = connection.column(pivots_of(table))
    first = rng.randrange(len(before))
    last = rng.randrange(first, len(before))
    count = rng.randint(1, 6)
    connection.run(f"SELECT dyntable.reshard('{table}', {count}, {first}, {last})")

    after = connection.column(pivots_of(table))
    added = len(after) - len(before) + last - first
    if not 0 <= added < count or after[: first + 1] + after[first + 1 + added:] != (
        before[: first + 1] + before[last + 1:]
    ):
        raise Failure(f"tablets {first} to {last} of {before} were cut into {count}: {after}")
    return added > 0


def reshard_by_pivots(world: World, rng: Random) -> bool:
    """Keeps some pivots, and of some only the first column."""
    connection = maintainer(world, rng)
    table = sorted_table(world, rng)
    wanted = ["[]"]
    for pivot in connection.column(pivots_of(table))[1:]:
        start = json.loads(pivot, parse_float=str, parse_int=str)[:1]
        if start != json.loads(wanted[-1], parse_float=str, parse_int=str)[:1]:
            wanted.append(rng.choice((pivot, json.dumps(start))))
        elif rng.random() < 0.5:
            wanted.append(pivot)
    pivots = f"[{', '.join(wanted)}]"
    connection.run(f"SELECT dyntable.reshard('{table}', pivot_keys => $pivots${pivots}$pivots$)")
    if len(after := connection.column(pivots_of(table))) != len(wanted):
        raise Failure(f"asked for the pivots {pivots}, and got {after}")
    return len(wanted) > 1


def move_or_compact_tablet(world: World, rng: Random) -> bool:
    connection = maintainer(world, rng)
    table = sorted_table(world, rng)
    index = rng.randrange(len(connection.column(pivots_of(table))))
    cell = f"{rng.randrange(2)} % current_setting('dyntable.cells')::int"
    connection.run(rng.choice((f"SELECT dyntable.move_tablet('{table}', {index}, {cell})",
                               f"SELECT dyntable.compact('{table}', {index})")))
    return True


def balance(world: World, rng: Random) -> bool:
    return len(maintainer(world, rng).run("SELECT * FROM dyntable.balance()")) > 0
