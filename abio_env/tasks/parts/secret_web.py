"""Crossings and rate laws for a secret wiring, which leave its resting levels as they were."""

import numpy as np

from abio_env.arrays import Flags, Integers
from abio_env.chemistry import rng
from abio_env.chemistry.network import MASS_ACTION, NOTHING, connect
from abio_env.compiled import compiled
from abio_env.tasks.parts.web import make_nonlinear
from abio_env.tasks.parts.wiring import has_step
from abio_env.tasks.world import World

# The dials that version 1 of each task with a secret wiring starts from.
PRESET_1 = {
    "nonlinear": 0.5,
    "detection_floor": 0.1,
    "observation_noise": 0.02,
    "measure_noise": 0.005,
}

_ATTEMPTS = 200


def describe_laws(nonlinear: float) -> str:
    """What follows a question's sentence on rates."""
    exceptions = (
        " The exceptions are steps between two molecules that saturate, or that a third molecule "
        "speeds or slows. That molecule is not used up, and does not count as part of the step."
    )
    return exceptions if nonlinear else ""


@compiled
def add_cross_steps(world: World, first: int, count: int, order: Integers, allowed: Flags) -> None:
    """Fill rows with new steps for `solve_rates`. A row stays idle if there is no room.

    `allowed[i, j]` says whether one may lead from the i-th pool of `order` to the j-th.
    """
    sources, targets = np.nonzero(allowed)
    for row in range(first, first + count):
        for _ in range(_ATTEMPTS if len(sources) else 0):
            pair = rng.integer(world.secret, len(sources))
            source, target = order[sources[pair]], order[targets[pair]]
            if not has_step(world, source, target):
                connect(world.reactions[row], source, target, rng.uniform(world.secret, 0.8, 1.25))
                break


@compiled
def draw_laws(world: World, first: int, species: int, share: float) -> None:
    """Make a share of the steps from row `first` nonlinear. The first `species` may regulate."""
    pools = np.arange(species)
    for row in range(first, len(world.reactions) if share else first):
        step = world.reactions[row]
        is_plain = step.law == MASS_ACTION and NOTHING not in (step.reactant, step.product)
        if is_plain and rng.chance(world.secret, share):
            make_nonlinear(world, world.secret, row, pools)
