"""A generated web of open pools: routes that split, cross and regulate one another."""

from typing import Annotated, NamedTuple

import numpy as np

from abio_env.arrays import Integers
from abio_env.chemistry import rng
from abio_env.chemistry.network import ACTIVATION, INHIBITION, LINEAR, NOTHING
from abio_env.compiled import compiled, kernel
from abio_env.tasks.dials import Share, dial
from abio_env.tasks.parts.mechanisms import PASSED_ON, control, flows, saturate
from abio_env.tasks.parts.wiring import amount, lay_step
from abio_env.tasks.world import World

Crossings = Annotated[Share, dial("Steps that cross between routes, for each molecule.")]
Nonlinear = Annotated[Share, dial("The share of steps that saturate or are regulated.")]

_REACH = 3  # how far a step may skip, in the order of flow


class Web(NamedTuple):
    """The shares of a web's steps that cross, and that are nonlinear."""

    crossings: float = 0.4
    nonlinear: float = 0.5


@kernel
def web_steps(pools: int, web: Web) -> int:
    """The rows that `lay_web` fills."""
    return pools - 1 + int(web.crossings * max(0, pools - 2) + 0.5)


@compiled
def lay_web(
    world: World, stream: rng.Stream, web: Web, pools: Integers, row: int, turnover: float
) -> int:
    """Join pools by steps that run forward in their order, and return the next free row.

    Hang the task's own reactions on the pools, and then `balance` each with the same `turnover`.
    """
    count, steps = len(pools), web_steps(len(pools), web)
    feeds = np.zeros((count, count), np.bool_)
    laid = 0
    while laid < steps:
        target = laid + 1 if laid < count - 1 else 2 + rng.integer(stream, count - 2)
        source = target - 1 - rng.integer(stream, min(_REACH, target))
        laid += not feeds[source, target]
        feeds[source, target] = True
    for step in range(row, row + steps):
        world.reactions[step].rate = 0.0
    free = row
    for source in range(count):
        pool, outlets = pools[source], feeds[source].sum()
        passed = PASSED_ON * max(flows(world, pool)[0] / world.levels[pool], turnover)
        for target in range(count):
            if feeds[source, target]:
                share = rng.uniform(stream, 0.8, 1.0) / outlets
                lay_step(world, free, pool, pools[target], share * passed * amount(world, pool))
                if rng.chance(stream, web.nonlinear):
                    make_nonlinear(world, stream, free, pools)
                free += 1
    return free


@kernel
def make_nonlinear(world: World, stream: rng.Stream, row: int, pools: Integers) -> None:
    """Make a step saturate, or have another of these pools catalyse, activate or inhibit it."""
    step, other = world.reactions[row], pools[rng.integer(stream, len(pools))]
    kind, half = rng.integer(stream, 4), rng.log_uniform(stream, 0.7, 1.5)
    if kind == 0 or other in (step.reactant, step.product):
        if step.reactant != NOTHING:
            saturate(world, row, 1.0 + half)
    elif kind == 1:
        control(world, row, other, LINEAR, 1.0, 1)
    else:
        control(world, row, other, ACTIVATION if kind == 2 else INHIBITION, half, 2)
