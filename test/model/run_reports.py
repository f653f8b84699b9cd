"""
Runs one seed of the analytic queries on a running scratch cluster.

A step changes the table and then asks it a few questions: in the present, in the
past or in a transaction that has written.
"""

import sys
from collections import Counter
from random import Random

import warehouse
from analysis import Sources, check_report
from cluster import Server
from reports import random_report
from run import DATABASE, SETUP, create_database, main
from schema import DYNAMIC, HISTORY
from warehouse import Warehouse, wide_schema

REPORTS_PER_STEP = 8


def past_sources(rng: Random, timestamp: int) -> Sources:
    history = f"(SELECT * FROM {HISTORY} WHERE moment = {timestamp} OFFSET 0)"
    if rng.random() < 0.5:
        return Sources(history, f"dyntable.as_of(NULL::{DYNAMIC}, {timestamp})")
    return Sources(history, settings=(f"dyntable.read_timestamp = {timestamp}",))


def change(table: Warehouse, rng: Random, tally: Counter[str]) -> None:
    if rng.random() < 0.3:
        table.remember(rng)
    changes = rng.choices(table.writes, k=rng.randint(0, 2))
    for each in changes + rng.choices(table.rearrangements, k=rng.randint(1, 2)):
        each(rng)
        tally[each.__name__] += 1


def ask(table: Warehouse, rng: Random, tally: Counter[str]) -> None:
    connection = table.connection
    is_writing = rng.random() < 0.2
    if is_writing:
        connection.run(f"BEGIN; SET LOCAL dyntable.write_buffer_size = {rng.choice((64, 9000))}")
        for write in rng.choices(table.writes, k=2):
            write(rng)
    for _ in range(REPORTS_PER_STEP):
        is_past = bool(table.timestamps) and rng.random() < 0.2
        sources = past_sources(rng, rng.choice(table.timestamps)) if is_past else Sources()
        check_report(connection, rng, random_report(rng, table.schema), sources, tally)
        tally["past" if is_past else "own writes" if is_writing else "present"] += 1
    if is_writing:
        connection.run(rng.choice(("COMMIT", "ROLLBACK")))


def run_seed(server: Server, seed: int, steps: int) -> Counter[str]:
    rng = Random(seed)
    create_database(server, rng)
    connection = server.connect("reports", DATABASE)
    for statement in (*SETUP, *warehouse.SETUP, "SET statement_timeout = '60s'"):
        connection.run(statement)
    table = Warehouse(connection, wide_schema(rng, keyed=seed % 4 != 0))
    table.create(rng, rng.choice((800, 1500, 3000)))

    tally: Counter[str] = Counter()
    for step in range(steps):
        server.trace.write(f"-- step {step}\n")
        rng = Random(f"{seed}/{step}")
        if step:
            change(table, rng, tally)
        ask(table, rng, tally)
    connection.close()
    return tally


if __name__ == "__main__":
    sys.exit(main(run_seed))
