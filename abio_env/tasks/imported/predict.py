"""`predict` on a published model, where a secret fault decides the answer."""

from typing import NamedTuple

import numpy as np

from abio_env.arrays import Floats, Integers
from abio_env.chemistry import rng
from abio_env.tasks.imported.published import FAINT, Published, cannot_pose, pick
from abio_env.tasks.plan import Plan
from abio_env.tasks.world import World

_QUESTION = (
    "Suppose that, from the start, the k of {changed} were multiplied by {factor}. After {turns} "
    "turns, would {target} be up or down from where it would otherwise be, or the same to within "
    "{tolerance}%? In truth, the k of exactly one other reaction is {fault} times higher or lower "
    "than the model says."
)
_FAULT = 4.0
_CHANGED = 2  # the role that follows the target
_TOLERANCE = 0.05
_ATTEMPTS = 30
_PATIENCE = 6  # attempts to find a question with all three answers, before two will do
_UP, _DOWN, _SAME = range(3)


class PerturbationQuestion(NamedTuple):
    changed: int
    factor: float
    target: int
    faults: Floats  # the multipliers in each possible world
    answers: list[Integers]  # for each answer, the faults under which it clearly holds


def pose(generated: Plan, published: Published) -> Plan:
    if not published.search_as_published(_search):
        raise cannot_pose(
            "no fault in one reaction alters what a change in another would do after "
            f"{published.turns} turns (try a lower max_turns)"
        )
    facts = ("factor", "turns", "tolerance", "fault")
    return published.plan(generated, draft, question=_QUESTION, facts=facts)


def draft(world: World, published: Published) -> None:
    changed, factor, target, faults, answers = published.lay_out(world, _search)
    published.mark_target(world, target)
    world.reaction_terms["cap"][changed], world.reaction_terms["role"][changed] = 0.0, _CHANGED
    world.facts[:] = factor, published.turns, 100 * _TOLERANCE, _FAULT

    # Up and down trade places with the factor, so over many worlds the three are equally likely.
    possible = [answer for answer in (_UP, _DOWN) if len(answers[answer])]
    is_same = len(answers[_SAME]) and rng.chance(world.secret, 1 / 3)
    answer = _SAME if is_same else pick(world.secret, possible)
    world.reactions["rate"] = faults[pick(world.secret, answers[answer])]
    world.key[0] = published.molecules + published.reactions + answer


def _search(published: Published, rates: Floats, stream: rng.Stream) -> PerturbationQuestion | None:
    """A question whose answer the model alone does not settle."""
    found = None
    for attempt in range(_ATTEMPTS):
        changed = rng.integer(stream, published.reactions)
        factor = 4.0 if rng.chance(stream, 0.5) else 0.25
        faults = published.faults(rates, _FAULT, stream)
        faults = faults[faults[:, changed] == rates[changed]]
        before = published.run(faults)[:, -1]
        after = published.run(faults * np.where(np.arange(len(rates)) == changed, factor, 1))[:, -1]
        present = (np.minimum(before, after) > 0) & (
            np.maximum(before, after) > FAINT * published.peaks
        )
        ratio = np.divide(after, before, out=np.full_like(after, np.nan), where=present)
        clear = np.array(
            [
                ratio > 1 + 2 * _TOLERANCE,
                ratio < 1 - 2 * _TOLERANCE,
                abs(ratio - 1) < _TOLERANCE / 2,
            ]
        )
        variety = clear.any(axis=1).sum(axis=0)
        if variety.max() == 3 or (variety.max() == 2 and not found):
            target = pick(stream, np.flatnonzero(variety == variety.max()))
            answers = [np.flatnonzero(holds) for holds in clear[:, :, target]]
            found = PerturbationQuestion(changed, factor, target, faults, answers)
        if found and (variety.max() == 3 or attempt >= _PATIENCE):
            break
    return found
