"""
Runs one seed of the model test on a running scratch cluster.

Prints how often each operation took effect, or what went wrong. The seed fixes
the statements; only the timing of background work varies between runs.
"""

import argparse
import sys
from collections import Counter
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from random import Random

import answers
import counters
import datatypes
import faults
import maintenance
import queues
import wasm
from cluster import ConnectionLost, Failure, InjectedError, Server
from operations import WEIGHTS, Operation
from schema import random_choices, random_schema
from transactions import SESSION_SETTINGS
from world import World

DATABASE = "model"
LOCALES = (
    "LOCALE 'C'",
    "LOCALE 'C' LOCALE_PROVIDER icu ICU_LOCALE 'en'" if datatypes.HAS_ICU else "LOCALE 'C.utf8'",
)
SETUP = (
    "CREATE EXTENSION dyntable_fdw; CREATE SCHEMA heap; CREATE SCHEMA dynamic",
    *datatypes.SETUP,
    *answers.SETUP,
)


def log_time() -> str:
    """For finding a step in the server's log."""
    return datetime.now().time().isoformat("milliseconds")


def create_database(server: Server, rng: Random) -> None:
    connection = server.connect("setup", "postgres")
    connection.run(
        f"CREATE DATABASE {DATABASE} TEMPLATE template0 ENCODING 'UTF8' {rng.choice(LOCALES)}"
    )
    connection.close()


def create_tables(world: World, rng: Random) -> None:
    for statement in (
        *maintenance.SETUP,
        *world.schema.creation(rng),
        *counters.creation(world, rng),
        *queues.creation(rng),
    ):
        world.admin.run(statement)


def create_world(server: Server, rng: Random, fixed_settings: dict[str, str]) -> World:
    create_database(server, rng)
    server.configure(random_choices(rng, faults.SERVER_SETTINGS) | fixed_settings)
    server.restart("fast")

    schema = random_schema(rng)
    settings = [f"SET {name} = '{rng.choice(values)}'" for name, values in SESSION_SETTINGS.items()]
    world = World(server, DATABASE, schema, settings)
    for statement in (*SETUP, *wasm.setup()):
        world.admin.run(statement)
    create_tables(world, rng)
    return world


def plan(rng: Random, weights: dict[Operation, float], seed: int, steps: int) -> list[Operation]:
    # Each seed favours some operations, which reaches states that an even mix does not.
    skewed = [weight * rng.choice((0.3, 1, 1, 2)) for weight in weights.values()]
    operations = rng.choices(list(weights), skewed, k=steps)

    # Four seeds in a row try every operation, however rare.
    for operation in list(weights)[seed % 4::4]:
        if operation not in operations:
            operations.insert(rng.randint(steps // 2, steps), operation)
    return operations


def take_step(world: World, operation: Operation, seed: int, step: int) -> None:
    world.server.trace.write(f"-- step {step}: {operation.__name__} at {log_time()}\n")
    world.tally[operation.__name__] += operation(world, Random(f"{seed}/{step}"))


def check_finally(world: World, seed: int) -> None:
    world.server.trace.write("-- final checks\n")
    rng = Random(f"{seed}/end")
    world.settle(rng)
    world.check_contents(world.admin)
    maintenance.verify(world, rng)


def run_seed(server: Server, seed: int, steps: int) -> Counter[str]:
    rng = Random(seed)
    world = create_world(server, rng, {})
    for step, operation in enumerate(plan(rng, WEIGHTS, seed, steps)):
        take_step(world, operation, seed, step)
    check_finally(world, seed)
    world.close()
    world.tally.update({operation.__name__: 0 for operation in WEIGHTS})
    return world.tally


def main(run: Callable[[Server, int, int], Counter[str]]) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, required=True)
    parser.add_argument("--steps", type=int, required=True)
    parser.add_argument("--pgdata", type=Path, required=True)
    parser.add_argument("--log", type=Path, required=True, help="the server's log file")
    parser.add_argument("--trace", type=Path, required=True, help="gets every statement")
    arguments = parser.parse_args()

    with arguments.trace.open("w", encoding="utf-8") as trace:
        try:
            server = Server(arguments.pgdata, arguments.log, trace)
            tally = run(server, arguments.seed, arguments.steps)
        except (Failure, ConnectionLost, InjectedError) as error:
            print(f"{type(error).__name__}: {str(error)[:4000]}", file=sys.stderr)
            return 1
    for name in sorted(tally):
        print(f"{name}\t{tally[name]}")
    return 0


if __name__ == "__main__":
    sys.exit(main(run_seed))
