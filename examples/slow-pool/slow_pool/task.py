"""The task: one decorated function, and the drafter that it names."""

from typing import Annotated

import abio_env
from abio_env.chemistry import rng
from abio_env.chemistry.network import NOTHING, connect
from abio_env.tasks.dials import dial
from abio_env.tasks.plan import Grading, Plan
from abio_env.tasks.world import World

SLOW, QUICK = 0.05, 3.0


@abio_env.task(easy={"pools": 4}, medium={"max_turns": 8}, hard={"pools": 14})
def slow_pool(pools: Annotated[int, dial("Pools to choose among.", ge=2, le=100)] = 8) -> Plan:
    """Which pool is slow to recover?

    All pools are at rest, so watching shows nothing: each has to be disturbed.
    """
    return Plan(
        question="Each molecule is supplied steadily and drains at a rate of {quick}, but one "
        "drains at {slow}. All are at rest. Which is the slow one?",
        grading=Grading.CHOICE,
        draft=draft,
        molecules=pools,
        reactions=0,
        secret_reactions=2 * pools,
        facts=("slow", "quick"),
    )


def draft(world: World) -> None:
    slow = world.key[0] = rng.integer(world.secret, len(world.levels))
    world.facts[:] = SLOW, QUICK
    for pool, terms in enumerate(world.species_terms):
        level = world.levels[pool] = world.model_levels[pool] = rng.log_uniform(world.stream, 1, 50)
        rate = SLOW if pool == slow else QUICK
        # The supply follows the rate. Were it drawn alone, the slow pool would be the fullest.
        connect(world.reactions[2 * pool], NOTHING, pool, rate * level)
        connect(world.reactions[2 * pool + 1], pool, NOTHING, rate)
        # With a higher cap, filling every pool and naming the fullest would beat chance.
        terms.cap, terms.candidate = level, True
