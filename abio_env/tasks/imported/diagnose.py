"""`diagnose` on a published model."""

import functools

import numpy as np

from abio_env.arrays import Integers
from abio_env.chemistry import rng
from abio_env.tasks.imported.published import Published, cannot_pose
from abio_env.tasks.plan import Plan
from abio_env.tasks.world import World

_TELLING = 0.15  # of the fault's own size, in logarithms


def pose(generated: Plan, published: Published, perturbation: float) -> Plan:
    """The candidates are the reactions whose fault, either way, would move some level."""
    return published.plan(generated, draft, perturbation, _candidates(published, perturbation))


@functools.lru_cache(maxsize=32)
def _candidates(published: Published, perturbation: float) -> Integers:
    faults = [published.scaled(np.ones(published.reactions), perturbation**way) for way in (1, -1)]
    sizes = np.abs(published.departure(np.array(faults), published.course)).max(axis=(2, 3))
    candidates = np.flatnonzero(sizes.min(axis=0) > _TELLING * min(np.log(perturbation), 1))
    if len(candidates) < 2:
        raise cannot_pose("fewer than two of its reactions would show a fault in any level")
    return candidates


def draft(world: World, published: Published, perturbation: float, candidates: Integers) -> None:
    published.lay_out(world)
    published.offer_levers(world)
    world.reaction_terms["candidate"][candidates] = True
    world.facts[0] = perturbation

    faulty = candidates[rng.integer(world.secret, len(candidates))]
    world.reactions["rate"][faulty] *= perturbation ** (1 if rng.chance(world.secret, 0.5) else -1)
    world.key[0] = published.molecules + faulty
