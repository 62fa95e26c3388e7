"""`intervene` on a published model, which a secret fault makes inexact."""

import functools
from typing import NamedTuple

import numpy as np

from abio_env.arrays import Floats
from abio_env.chemistry import rng
from abio_env.chemistry.kernel import TOLERANCE
from abio_env.tasks.imported.published import Published, Search, cannot_pose, one_at_a_time
from abio_env.tasks.plan import Plan
from abio_env.tasks.world import LEVER_RANGE, World

_QUESTION = (
    "Bring {target} to within {band}% of {goal}, and have it there as the last turn ends. In "
    "truth, the k of exactly one reaction is {fault} times higher or lower than the model says."
)
_FAULT = 2.0
_BAND = 0.3  # the goal's tolerance, as a share of `target_margin`
_PRESENT = 0.1  # left alone, a target must end above this share of its peak
_SETTINGS = (0.125, LEVER_RANGE)  # of a lever's usual value
_ATTEMPTS = 10


class Goal(NamedTuple):
    target: int
    level: float
    faults: Floats  # the multipliers in each world where idling misses it and a lever reaches it


def pose(generated: Plan, published: Published, target_margin: float) -> Plan:
    search = _searcher(target_margin)
    if not published.search_as_published(search):
        raise cannot_pose(f"no reaction moves any level by {target_margin:.0%} in half the turns")
    fields = {"question": _QUESTION, "facts": ("goal", "band", "fault"), "hold_turns": 1}
    return published.plan(generated, draft, target_margin, **fields)


def draft(world: World, published: Published, margin: float) -> None:
    goal = published.lay_out(world, _searcher(margin))
    published.mark_target(world, goal.target)
    terms = world.species_terms[goal.target]
    terms["goal"], terms["band"], terms["cap"] = goal.level, _BAND * margin, 0.0
    world.facts[:] = goal.level, 100 * terms["band"], _FAULT

    world.reactions["rate"] = rates = goal.faults[rng.integer(world.secret, len(goal.faults))]
    terms["baseline"] = published.run(rates[None], tolerance=TOLERANCE)[0, -1, goal.target]


@functools.cache
def _searcher(margin: float) -> Search[Goal]:
    return functools.partial(_search, margin)


def _search(margin: float, published: Published, rates: Floats, stream: rng.Stream) -> Goal | None:
    """A goal that a reaction's lever can reach, even if it is first pulled halfway through."""
    idle = published.run(rates[None])[0, -1]
    pulls = np.concatenate([one_at_a_time(rates, setting) for setting in _SETTINGS])
    pulled = published.run(np.tile(rates, (len(pulls), 1)), pulls)[:, -1]
    goals = np.outer(1 + margin * rng.uniform(stream, 0.9, 1.05) * np.array([1, -1]), idle)
    passed = np.array([pulled > goals[0], pulled < goals[1]]) & (idle > _PRESENT * published.peaks)
    options = np.argwhere(passed)
    for _ in range(_ATTEMPTS if len(options) else 0):
        way, pull, target = options[rng.integer(stream, len(options))]
        level, faults = goals[way, target], published.faults(rates, _FAULT, stream)
        baselines = published.run(faults)[:, -1, target]
        later = np.where(pulls[pull] == rates, faults, pulls[pull])
        reached = (published.run(faults, later)[:, -1, target] - level) * (baselines - level) < 0
        nearest = np.minimum(baselines, level) / np.maximum(baselines, level)
        kept = reached & (baselines > 0) & (nearest < 1 / (1 + 2 * _BAND * margin))
        if kept.mean() >= 0.5:
            return Goal(int(target), float(level), faults[kept])
    return None
