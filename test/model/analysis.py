"""Runs analytic queries in every way that must give the same answers, and counts how they ran."""

import json
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from random import Random

import maintenance
import reads
from answers import Judge, description
from cluster import Connection, Failure, Outcome
from formats import nodes
from reports import Report, random_report
from schema import COUNTER, DYNAMIC
from world import World, compare_rows

PARALLEL = (
    "parallel_setup_cost = 0", "parallel_tuple_cost = 0", "min_parallel_table_scan_size = 0"
)
# Each is applied with this chance, so they also meet each other.
VARIATIONS = {
    PARALLEL: 0.4,
    ("parallel_leader_participation = off",): 0.3,
    ("dyntable.enable_simd = off",): 0.4,
    ("work_mem = '64kB'", "hash_mem_multiplier = 1"): 0.4,
    ("enable_hashagg = off",): 0.1,
    ("enable_sort = off",): 0.1,
    ("enable_partitionwise_aggregate = on",): 0.5,
}
NO_PUSHDOWN = ("dyntable.enable_pushdown = off",)
EXPLAIN_COUNTERS = (
    "Workers Launched",
    "Strides Batched",
    "Strides Answered by Statistics",
    "Strides Skipped by Vector Filter",
    "Rows Removed by Vector Filter",
    "Groups Discarded",
    "Group Flushes",
    "Top Rows",
)


@dataclass(frozen=True)
class Sources:
    """What to read on each side."""

    heap: str = reads.UNINDEXED_HEAP
    dynamic: str = DYNAMIC
    settings: tuple[str, ...] = ()


@contextmanager
def sandbox(connection: Connection, settings: tuple[str, ...] = ()) -> Iterator[None]:
    """Neither the settings nor an error outlast it."""
    is_nested = connection.in_transaction
    start = "SAVEPOINT sandbox" if is_nested else "BEGIN"
    connection.run("; SET LOCAL ".join((start, *settings)))
    yield
    end = "ROLLBACK TO sandbox; RELEASE sandbox" if is_nested else "ROLLBACK"
    # A timeout that falls due as its statement ends cancels the next one.
    if connection.attempt(end).failed:
        connection.run(end)


def random_settings(rng: Random) -> tuple[str, ...]:
    return tuple(s for group, chance in VARIATIONS.items() if rng.random() < chance for s in group)


def plan_features(connection: Connection, sql: str) -> set[str]:
    """What really happened when the query ran. Nothing, if it failed this time."""
    outcome = connection.attempt(f"EXPLAIN (ANALYZE, TIMING OFF, FORMAT JSON) {sql}")
    features = set()
    for node in nodes(json.loads(outcome.rows[0][0] or "")[0]["Plan"]) if outcome.rows else ():
        features |= {name.lower() for name in EXPLAIN_COUNTERS if node.get(name)}
        if node.get("Custom Plan Provider") == "Vector Aggregate":
            features.add(f"{node.get('Grouping', 'plain').lower()} vector aggregate")
    if "strides batched" in features and any(name.endswith("aggregate") for name in features):
        features.add("aggregated batches")
        if "workers launched" in features:
            features.add("aggregated batches in workers")
    return features


def rescanned(report: Report, source: str) -> str:
    """Runs it three times, the second on fewer rows. Rows start with their turn."""
    inner = report.on(source, f"{COUNTER.name} >= p.bound")
    return (
        "SELECT p.turn, s.* FROM (VALUES (1, -32768), (2, 30), (3, -32768)) p (turn, bound), "
        f"LATERAL (SELECT * FROM ({inner}) q OFFSET 0) s"
    )


def turn(outcome: Outcome, number: bytes) -> Outcome:
    return replace(outcome, rows=tuple(row[1:] for row in outcome.rows if row[0] == number))


def check_report(
    connection: Connection, rng: Random, report: Report, sources: Sources, tally: Counter[str]
) -> bool:
    """Returns whether it has any rows."""
    with sandbox(connection):
        heap = connection.attempt(description(report, sources.heap))
    judge = Judge(report, heap)
    tally[f"reports that raise {heap.sqlstate}" if heap.failed else "reports that succeed"] += 1

    ways = [(), random_settings(rng)]
    if rng.random() < 0.25:
        ways.append(NO_PUSHDOWN + random_settings(rng))
    for settings in ways:
        rescans = rng.random() < 0.07
        sql = rescanned(report, sources.dynamic) if rescans else report.on(sources.dynamic)
        settings += sources.settings
        with sandbox(connection, settings):
            answer = connection.attempt(sql)
            if not answer.failed and NO_PUSHDOWN[0] not in settings and rng.random() < 0.5:
                tally["explained"] += 1
                tally.update(f"explained with {name}" for name in plan_features(connection, sql))
        for each in (turn(answer, b"1"), turn(answer, b"3")) if rescans else (answer,):
            if objection := judge.objection(each):
                raise Failure(f"{objection}\n{''.join(f'SET {s}; ' for s in settings)}\n{sql}")
    return bool(heap.rows)


def reader(world: World, rng: Random) -> Connection:
    """Often one that has written nothing, since only that gets workers."""
    if world.exclusive or rng.random() < 0.5:
        return world.reading_session(rng).connection
    return world.admin


def read_report(world: World, rng: Random) -> bool:
    """Only rows in chunks that overlap little are read in vectors."""
    if rng.random() < 0.5:
        maintenance.compact(world, rng)
    connection = reader(world, rng)
    reports = [random_report(rng, world.schema) for _ in range(2)]
    # The twins are small, and few conditions leave them a whole stride.
    if reports[0].is_aggregated:
        reports[0].where = None
    return any([check_report(connection, rng, each, Sources(), world.tally) for each in reports])


def read_in_parallel(world: World, rng: Random) -> bool:
    """Takes effect only if it gets workers."""
    connection = reader(world, rng)
    query = reads.random_query(rng, world.schema)
    expected = connection.run(query.on(reads.UNINDEXED_HEAP))
    with sandbox(connection, PARALLEL + random_settings(rng)):
        compare_rows(query.sql, expected, connection.run(query.on(DYNAMIC)), query.ordered)
        return "workers launched" in plan_features(connection, query.on(DYNAMIC))
