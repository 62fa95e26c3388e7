"""Steady states of a network without loops, and the most of its goals that levers can hold.

Each step has one reactant at most. A pool's only effect on its own steps is that one may saturate.
"""

import math
from typing import Annotated

import numpy as np

from abio_env.arrays import Flags, Floats, Integers, Records
from abio_env.chemistry import rng
from abio_env.chemistry.network import MASS_ACTION, NOTHING, mass_action_flux, modifier_factor
from abio_env.compiled import compiled, kernel
from abio_env.tasks.dials import dial
from abio_env.tasks.parts.routes import HARM, TARGET
from abio_env.tasks.world import LEVER_FRACTIONS, World

RelativeScore = Annotated[
    bool, dial("Give full marks for the best compromise, where the goal is out of reach.")
]

_PROPOSED = np.append(LEVER_FRACTIONS, [0.0, 0.0, 1.0])  # most end up shut or fully open
_TRIES_PER_LEVER = 200
_HOTTEST, _COLDEST = 0.15, 0.02  # annealing temperatures, in shares of a goal
_PAST_LIMIT = 1.0  # the share of a goal that the search forfeits, for a pool at twice its limit
_LEAST_ASKED = 0.05  # of a goal
_SHUT = 1e-100  # stands for a rate of zero, so that a pool with no outlet passes nothing on
_FIXED_KEY = np.uint64(0)  # the search draws the same numbers in every world


@compiled
def topological_order(reactions: Records, species: int) -> Integers:
    """The active reactions' rows, sorted so that one pass over them finds the steady state.

    A pool's supplies and then its outlets follow those of all its reactants and modifiers.
    """
    rows, count = np.empty(len(reactions), np.int64), 0
    known = np.zeros(species + 1, np.bool_)
    known[NOTHING] = found = True
    while found:
        found = False
        for pool in range(species - 1, -1, -1):
            if known[pool] or not _is_ready(reactions, pool, known):
                continue
            known[pool] = found = True
            for reactant in (NOTHING, pool):
                for row in range(len(reactions)):
                    step = reactions[row]
                    owner = step["product"] if reactant == NOTHING else reactant
                    if step["reactant"] == reactant and owner == pool and step["rate"] > 0.0:
                        rows[count] = row
                        count += 1
    return rows[:count]


@kernel
def _is_ready(reactions: Records, pool: int, known: Flags) -> bool:
    """Whether every level on which this pool's steady state depends is already `known`."""
    for step in reactions:
        if step["rate"] > 0.0:
            makes = step["product"] == pool or step["co_product"] == pool
            if makes and not known[step["reactant"]]:
                return False
            touches = makes or step["reactant"] == pool
            if touches and step["modifier"] != pool and not known[step["modifier"]]:
                return False
    return True


@kernel
def find_steady_state(reactions: Records, rows: Integers, levels: Floats, inflows: Floats) -> None:
    """Write the level of each pool that has an outlet. `inflows` is scratch, and one longer."""
    inflows[:] = 0.0
    solved = NOTHING
    for place in range(len(rows)):
        step = reactions[rows[place]]
        if step["reactant"] != NOTHING and step["reactant"] != solved:
            solved = step["reactant"]
            levels[solved] = _steady_level(reactions, rows[place:], levels, inflows[solved])
        made = mass_action_flux(step, levels) * step["gain"]
        inflows[step["product"]] += made
        inflows[step["co_product"]] += made


@kernel
def _steady_level(reactions: Records, rows: Integers, levels: Floats, inflow: float) -> float:
    """The root of `inflow = plain * x + saturating * x / (1 + x / half)`, for one pool."""
    pool, plain, saturating, half = reactions[rows[0]]["reactant"], 0.0, 0.0, 1.0
    for row in rows:
        step = reactions[row]
        if step["reactant"] != pool:
            break
        if step["law"] == MASS_ACTION:
            plain += step["rate"]
        elif step["modifier"] == pool:
            saturating, half = step["rate"], step["half"]
        else:
            level = levels[step["modifier"]]
            plain += step["rate"] * modifier_factor(step["law"], level, step["half"], step["hill"])
    if not saturating:
        return inflow / max(plain, _SHUT)
    linear = plain + saturating - inflow / half  # the quadratic's coefficient of x
    return 2.0 * inflow / (linear + math.sqrt(linear**2 + 4.0 * plain * inflow / half))


@compiled
def steady_states(
    reactions: Records, rows: Integers, resting: Floats, levers: Integers, rates: Floats
) -> Floats:
    """The levels that each row of `rates` would hold, given to the reactions `levers`."""
    reactions, inflows = reactions.copy(), np.empty(len(resting) + 1)
    levels = np.empty((len(rates), len(resting)))
    for setting in range(len(rates)):
        for pool in range(len(resting)):
            levels[setting, pool] = resting[pool]
        for lever in range(len(levers)):
            reactions[levers[lever]]["rate"] = rates[setting, lever]
        find_steady_state(reactions, rows, levels[setting], inflows)
    return levels


@compiled
def score_against_the_attainable(world: World, levers: int) -> None:
    """Give full marks for the best compromise between the goals that keeps within the limits.

    The first `levers` reactions are the levers. Their settings are searched by simulated annealing
    (Kirkpatrick et al. 1983), so full marks are always within reach. Finer settings may do better.
    """
    reactions, levels = world.reactions.copy(), world.levels.copy()
    rows, inflows = topological_order(reactions, len(levels)), np.empty(len(levels) + 1)
    present, best, tries = 0.0, _LEAST_ASKED, _TRIES_PER_LEVER * levers
    temperature, cooling = _HOTTEST, (_COLDEST / _HOTTEST) ** (1.0 / tries)
    for attempt in range(tries):
        # One lever moves, or two at once, since one often has to make room for another.
        first = _random_index(attempt, 0, levers)
        second = _random_index(attempt, 1, levers) if attempt % 2 else first
        before = reactions[first].rate, reactions[second].rate
        for lever, place in ((first, 2), (second, 3)):
            fraction = _PROPOSED[_random_index(attempt, place, len(_PROPOSED))]
            reactions[lever].rate = fraction * world.reaction_terms[lever].cap
        find_steady_state(reactions, rows, levels, inflows)
        progress, excess = _progress_and_excess(world, levels)
        merit, temperature = progress - _PAST_LIMIT * excess, temperature * cooling
        if excess == 0.0:
            best = max(best, progress)
        if merit - present > temperature * math.log(
            1.0 - rng.uniform_at(_FIXED_KEY, 5 * attempt + 4)
        ):
            present = merit
        else:
            reactions[first].rate, reactions[second].rate = before
    for terms in world.species_terms:
        terms.out_of_reach = max(0.0, 1.0 - best) if terms.goal > 0.0 else 0.0


@kernel
def _random_index(attempt: int, place: int, count: int) -> int:
    return int(rng.uniform_at(_FIXED_KEY, 5 * attempt + place) * count)


@kernel
def _progress_and_excess(world: World, levels: Floats) -> tuple[float, float]:
    """The least share of the way from rest to a goal, and the relative excess over limits."""
    progress, excess = 1.0, 0.0
    for pool in (TARGET, HARM):
        terms = world.species_terms[pool]
        if terms.goal > 0.0:
            share = (levels[pool] - terms.baseline) / (terms.goal - terms.baseline)
            progress = min(progress, share)
        if terms.harm_scale > 0.0:
            excess += max(0.0, levels[pool] / terms.limit - 1.0)
    return progress, excess
