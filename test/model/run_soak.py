"""Runs one seed of the model test with a standby, and with concurrent clients beside the steps."""

import sys
import time
from collections import Counter
from dataclasses import replace
from random import Random

import faults
import maintenance
import standby
from cluster import Server
from crowd import Crowd, crowd_in_shop, crowd_on
from operations import WEIGHTS
from races import Racer
from run import check_finally, create_world, main, plan, take_step
from schema import random_choices
from world import World

BURST = 10

# With 16 mounts, the tables and their indexes take turns.
SETTINGS = {"dyntable.max_mounted_tables": ("16", "4096")}


def fail_over(world: World, crowd: Crowd, seed: int) -> None:
    """The standby is promoted among commits in flight, and the clients go on there."""
    crowd.give_turns(BURST)
    time.sleep(0.1)
    crowd.has_forked = True
    crowd.standby.control("promote")
    crowd.dismiss()
    promoted = replace(crowd.standby, is_standby=False)
    world.server = promoted
    world.reconnect()
    check_finally(world, seed)
    with crowd_on(promoted, promoted, seed + 1) as successors:
        successors.give_turns(BURST)
        successors.check_at_rest(Random(seed))
    world.tally["promotions"] += 1


def run_seed(server: Server, seed: int, steps: int) -> Counter[str]:
    rng = Random(seed)
    world = create_world(server, rng, random_choices(rng, SETTINGS))
    steps_per_burst = rng.choice((10, 30, 100))
    with (
        server.standby(random_choices(rng, standby.SETTINGS)) as standby_server,
        crowd_in_shop(server, standby_server, seed) as crowd,
    ):
        follower = standby.Standby(standby_server, world)
        own_weights = follower.weights | Racer(crowd).weights | {maintenance.vacuum_full: 0.3}
        operations = plan(rng, WEIGHTS | own_weights, seed, steps)
        for operation in (faults.restart, *own_weights):
            operations.insert(rng.randint(steps // 2, steps), operation)

        for step, operation in enumerate(operations):
            is_fault = operation.__module__ == "faults" or operation == follower.restart_standby
            crowd.give_turns(BURST if is_fault or step % steps_per_burst == 0 else 0)
            admin = world.admin
            take_step(world, operation, seed, step)
            if world.admin is not admin:
                world.tally["standby compared after recovery"] += follower.compare()

        check_finally(world, seed)
        follower.compare()
        crowd.check_at_rest(rng)
        fail_over(world, crowd, seed)
    world.close()
    return world.tally + crowd.tally() + Counter(steps=len(operations))


if __name__ == "__main__":
    sys.exit(main(run_seed))
