"""`diagnose` on a published model."""

from abio_env.arrays import Integers
from abio_env.chemistry import rng
from abio_env.tasks.imported.published import Published, cannot_pose, pick
from abio_env.tasks.plan import Plan
from abio_env.tasks.world import World


def pose(generated: Plan, published: Published, perturbation: float) -> Plan:
    """The candidates are the reactions whose fault would show."""
    candidates = published.detectable(perturbation, 1 / perturbation)
    if len(candidates) < 2:
        raise cannot_pose("fewer than two of its reactions would show a fault in any level")
    return published.plan(generated, draft, perturbation, candidates)


def draft(world: World, published: Published, perturbation: float, candidates: Integers) -> None:
    published.lay_out(world)
    world.reaction_terms["candidate"][candidates] = True
    world.facts[0] = perturbation

    faulty = pick(world.secret, candidates)
    world.reactions["rate"][faulty] *= perturbation ** (1 if rng.chance(world.secret, 0.5) else -1)
    world.key[0] = published.molecules + faulty
