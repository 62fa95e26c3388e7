"""Which steps the model leaves out, and where chains of steps lead.

Each molecule's unexplained change in a turn is regressed on every molecule's mean level in it.
"""

import math

import numpy as np

from abio_baselines.generalist.estimates.columns import Estimate, Link, compressed
from abio_baselines.generalist.estimates.kinetics import (
    CO_PRODUCT,
    PRODUCT,
    REACTANT,
    add_yields,
    unit_flux,
)
from abio_baselines.generalist.estimates.regression import add_observation, dot, spike_and_slab
from abio_baselines.generalist.estimates.turns import Row
from abio_env.arrays import Floats, Integers, Records
from abio_env.compiled import compiled, kernel
from abio_env.lab.graph.layout import Feature
from abio_env.lab.numeric.scaling import Vector

MOST_MOLECULES = 40  # the work grows with the fourth power of their number
_STEPS_INTO = 1.5  # a molecule, in the prior
_STEP, _DECAY = (0.25, 0.06), (-0.5, 0.2)  # a rate's prior mean and variance, a turn
_OF_CHANGE, _OF_LEVELS = 0.07, 0.01  # the linear model's error, as shares of these


@compiled
def fit_steps(
    sums: Floats, reactions: Records, turn: Floats, slots: Vector, out: Vector, links: Vector
) -> None:
    """Take in a turn. By molecule, `sums` holds a Gram matrix and then a row of moments."""
    count, before, after = len(sums), turn[Row.READ_BEFORE.value], turn[Row.READ.value]
    middle, modelled = (before + after) / 2, np.zeros(count + 1)
    for slot in range(count, len(reactions)):
        flux = reactions[slot]["prior"] * middle[slot] * unit_flux(reactions[slot], middle)
        add_yields(modelled, reactions[slot], flux, REACTANT)
    row, sizes, priors = np.zeros(count), np.zeros(count), np.zeros((count, 3))
    rates, chances = np.zeros((2, count, count))
    for species in range(count):
        sizes[species] = math.exp(3 * slots[species, Feature.SIZE.value])
    for target in range(count):
        for source in range(count):
            row[source] = (middle[source] - 1.0) * sizes[source] / sizes[target]
            priors[source, 0] = 0.99 if source == target else min(_STEPS_INTO / count, 0.5)
            priors[source, 1], priors[source, 2] = _DECAY if source == target else _STEP
        change = after[target] - before[target]
        variance = 2 * turn[Row.VARIANCE.value, target] + (_OF_CHANGE * change) ** 2
        weight = 1.0 / (variance + _OF_LEVELS**2 * dot(row, row))
        gram, moments = sums[target, :count], sums[target, count]
        add_observation(gram, moments, row, change - modelled[target], weight)
        posterior = spike_and_slab(gram, moments, priors)[0]
        for source in range(count):
            (odds, rate, variance), link = posterior[source], links[source, target]
            chance = 1.0 / (1.0 + math.exp(-odds))
            rates[source, target] = chance * rate
            # A molecule that lowers another regulates it, and does not turn into it.
            link[Link.CHANCE.value] = chances[source, target] = chance * min(max(10 * rate, 0), 1)
            link[Link.ODDS.value], link[Link.RATE.value] = compressed(odds), compressed(10 * rate)
            link[Link.PRECISION.value] = math.log(priors[source, 2] / variance) / 3
            link[Link.SIZES.value] = math.log(sizes[source] / sizes[target])
            links[target, source, Link.REVERSE.value] = compressed(10 * chance * rate)
    _summarise(rates, chances, sizes, out, links)


@kernel
def _summarise(rates: Floats, chances: Floats, sizes: Floats, out: Vector, links: Vector) -> None:
    """Each molecule's balance at rest, and what else could explain each step."""
    for source in range(len(rates)):
        supply = drain = 0.0
        for target in range(len(rates)):
            supply -= rates[target, source] * sizes[target] / sizes[source]
            drain -= rates[source, target]
            indirect = regulated = 0.0
            for other in range(len(rates)):
                if source != other != target:
                    indirect += chances[source, other] * chances[other, target]
                    regulated -= min(rates[source, other], 0.0) * chances[other, target]
            links[source, target, Link.INDIRECT.value] = indirect
            links[source, target, Link.REGULATED.value] = compressed(10 * regulated)
        own = out[source]
        own[Estimate.DECAY.value] = compressed(-10 * rates[source, source])
        own[Estimate.PRECISION.value] = links[source, source, Link.PRECISION.value]
        own[Estimate.SUPPLY.value] = compressed(10 * supply)
        own[Estimate.DRAIN.value] = compressed(10 * drain)


@compiled
def trace_chains(
    reactions: Records, chances: Floats, links: Vector, roles: Integers, size: int, out: Vector
) -> None:
    """The likeliest chains from the first role and to each, by Bellman and Ford's relaxation."""
    steps, reach = np.zeros((size, size)), np.zeros((3, size))
    for source in range(len(links)):
        for target in range(len(links)):
            steps[source, target] = links[source, target, Link.CHANCE.value]
    for slot in range(len(reactions)):
        ends = reactions[slot]["ends"]
        for product in (ends[PRODUCT], ends[CO_PRODUCT]):
            steps[ends[REACTANT], product] = max(steps[ends[REACTANT], product], chances[slot])
    reach[0, roles[0]] = reach[1, roles[0]] = reach[2, roles[1]] = 1.0
    before, total = -1.0, 0.0
    while total > before:
        before, total = total, 0.0
        for source in range(size - 1):
            for target in range(size - 1):
                step = steps[source, target]
                if step:
                    reach[0, target] = max(reach[0, target], step * reach[0, source])
                    reach[1, source] = max(reach[1, source], step * reach[1, target])
                    reach[2, source] = max(reach[2, source], step * reach[2, target])
        for way in range(3):
            total += dot(reach[way], reach[way])
    for species in range(size - 1):
        for way in range(3):
            odds = (reach[way, species] + 1e-4) / (1.0001 - reach[way, species])
            out[species, Estimate.FROM_FIRST.value + way] = compressed(math.log(odds))
        through = reach[0, species] * reach[2, species]
        out[species, Estimate.ON_ROUTE.value] = math.sqrt(through / (reach[2, roles[0]] + 1e-30))
