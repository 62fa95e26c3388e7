"""Which suspected reactions are real, or which candidate's rate is off, and what that forecasts.

The readings are regressed on their sensitivities to those reactions, in the linearised model.
"""

import math
from typing import NamedTuple

import numpy as np

from abio_baselines.generalist.estimates.columns import FORECAST, ROLES, Estimate, compressed
from abio_baselines.generalist.estimates.kinetics import (
    MODIFIER,
    PRODUCT,
    REACTANT,
    add_yields,
    influences,
    unit_flux,
)
from abio_baselines.generalist.estimates.regression import (
    add_multiple,
    add_observation,
    dot,
    shifted_inverse,
    slab,
    spike_and_slab,
)
from abio_baselines.generalist.estimates.turns import Row, level_of, unsquashed
from abio_env.arrays import Floats, Integers, Records
from abio_env.chemistry.network import NOTHING
from abio_env.compiled import compiled, kernel
from abio_env.compiled.memory import copy_into
from abio_env.lab.graph.layout import Feature
from abio_env.lab.numeric.scaling import FAINT, Vector

_SUBSTEPS = 3
_SUSPECT, _FAULT = (1.0, 0.01), (0.0, 1.0)  # a coefficient's prior mean and variance, if not 0
_IMBALANCE = 0.15  # in reactions: how far the real suspects may fail to balance at rest
_LINEARISATION = 0.1  # the error of a predicted departure from the model, as a share of it
_LEAK = 0.01  # a turn, from every pool, so that each has a steady state
_PULSE = 0.7  # a pulse is forecast as a steady supply of this share of it in a turn
_WAY = 0.3  # stands for the way to a goal, where there is none
_NEGLIGIBLE = 0.003  # chance


class RateFit(NamedTuple):
    """The last row or column for molecules stands for NOTHING."""

    tracked: Integers  # the reactions in doubt, and then the known ones with the same products
    priors: Floats  # by reaction in doubt, as for `spike_and_slab`
    sensitivities: Floats  # by that reaction and molecule
    gram: Floats
    moments: Floats
    chances: Floats  # by slot, that a reaction runs
    covariance: Floats
    gains: Floats  # by a molecule that is supplied and another, the rise in its steady state
    ways: Floats  # by role, from rest to its goal or limit
    progress: Floats  # by role, the share of that way that its steady state has come


def begin_fit(reactions: Records, slots: Vector, size: int, roles: Integers) -> RateFit:
    chances, ends = reactions["prior"].copy(), reactions["ends"]
    suspects = (chances > 0) & (chances < 1)
    doubted = suspects if suspects.any() else (chances > 0) & (slots[:, Feature.CANDIDATE] > 0)
    made = np.zeros(size, bool)
    made[ends[suspects, PRODUCT:MODIFIER]] = True
    made[-1] = False
    tracked = np.append(doubted.nonzero(), (made[ends[:, PRODUCT]] & ~doubted).nonzero())
    count = np.count_nonzero(doubted)
    priors, balance = np.zeros((count, 3)), np.zeros((count, size))
    priors[:, 1:] = _SUSPECT if suspects.any() else _FAULT
    if suspects.any():
        # The world starts at rest, so the real suspects move as much matter as the priors do.
        priors[:, 0], yields = chances[suspects], reactions["yields"][suspects]
        np.put_along_axis(balance, ends[suspects, :MODIFIER], yields, axis=1)
        balance /= _IMBALANCE * np.abs(balance).max(axis=0).clip(1e-12)
    gram = balance @ balance.T
    marks = slots[roles, Feature.GOAL] + slots[roles, Feature.LIMIT]
    ways = [level_of(unsquashed(float(mark)), 1.0) - 1.0 if mark else _WAY for mark in marks]
    return RateFit(
        tracked,
        priors,
        np.zeros((count, size)),
        gram,
        gram @ priors[:, 0],
        chances,
        np.zeros((count, count)),
        np.zeros((size, size)),
        np.array(ways),
        np.zeros(ROLES),
    )


@compiled
def fit_rates(
    fit: RateFit,
    reactions: Records,
    turn: Floats,
    slots: Vector,
    begun: bool,
    delay: float,
    out: Vector,
) -> None:
    """Take in a turn, if one has passed. The world answers `delay` late, which is up to a turn."""
    count, size = fit.sensitivities.shape
    model, read = turn[Row.MODEL.value], turn[Row.READ.value]
    slopes, before = influences(reactions, model, size), fit.sensitivities.copy()
    copy_into(fit.gains, shifted_inverse(slopes, -1.0, _LEAK))
    if begun:
        _advance(fit, reactions, turn, slots, slopes)
    row = np.zeros(count)
    for species in range(size - 1):
        error = read[species] - model[species]
        variance = turn[Row.VARIANCE.value, species]
        smoothed = level_of(unsquashed(slots[species, Feature.LEVEL.value]), 1.0)
        variance += _LINEARISATION**2 * (smoothed - model[species]) ** 2
        variance += (_LINEARISATION * (model[species] - 1.0) / 2) ** 2
        for index in range(count):
            now = fit.sensitivities[index, species]
            row[index] = now + delay * (before[index, species] - now)
            error += fit.priors[index, 0] * now
        add_observation(fit.gram, fit.moments, row, error, 1.0 / variance)
    _infer(fit, reactions, model, out)
    for species in range(size - 1):
        for index in range(count):
            row[index] = fit.sensitivities[index, species]
        spread = _spread(fit.covariance, row) / (model[species] + FAINT)
        out[species, Estimate.SPREAD.value] = compressed(30 * spread)


@compiled
def _advance(fit: RateFit, reactions: Records, turn: Floats, slots: Vector, slopes: Floats) -> None:
    """Integrate the sensitivities over the turn, by the implicit midpoint rule."""
    half = 0.5 / _SUBSTEPS
    implicit, forced = shifted_inverse(slopes, -half, 1.0), np.zeros(len(slopes))
    for index in range(len(fit.priors)):
        slot, own = fit.tracked[index], fit.sensitivities[index]
        start = unit_flux(reactions[slot], turn[Row.MODEL_BEFORE.value])
        end = unit_flux(reactions[slot], turn[Row.MODEL.value])
        # Suspects balance at rest, and all that share a reactant drain it alike.
        rest, first_end = (1.0, PRODUCT) if fit.priors[index, 0] else (0.0, REACTANT)
        repaired = slots[slot, Feature.PULLS.value] > 0
        for step in range(_SUBSTEPS):
            for species in range(len(own)):
                forced[species], own[species] = own[species], -own[species]
            flux = 0.0 if repaired else start + (2 * step + 1) * half * (end - start) - rest
            add_yields(forced, reactions[slot], half * flux, first_end)
            for species in range(len(own)):
                add_multiple(own, 2 * forced[species], implicit[species])


@compiled
def _infer(fit: RateFit, reactions: Records, model: Floats, out: Vector) -> None:
    """The posterior. It is exact where only one coefficient can be other than zero."""
    count, priors = len(fit.priors), fit.priors
    posterior, means = np.zeros((count, 3)), np.zeros(count)
    expected, best, total = 0.0, -math.inf, 0.0
    for index in range(count):
        expected += priors[index, 0]
        posterior[index, 0], posterior[index, 1], posterior[index, 2] = slab(
            fit.gram[index, index], fit.moments[index], priors[index, 1], priors[index, 2]
        )
        best = max(best, posterior[index, 0])
    covariance = np.zeros((count, count))
    if expected > 1.5:
        posterior, covariance = spike_and_slab(fit.gram, fit.moments, priors)
    else:
        for index in range(count):
            total += math.exp(posterior[index, 0] - best)
        for index in range(count):
            log, mean, variance = posterior[index]
            chance = math.exp(log - best) / total
            posterior[index, 0] = log - best - math.log(total * (1.0 - chance) + 1e-9)
            means[index], covariance[index, index] = chance * mean, chance * (mean**2 + variance)
    moved = model.copy()
    for index in range(count):
        slot, (odds, mean, _) = fit.tracked[index], posterior[index]
        for other in range(count):
            fit.covariance[index, other] = covariance[index, other] - means[index] * means[other]
        out[slot, Estimate.CHANCE.value] = chance = 1.0 / (1.0 + math.exp(-odds))
        out[slot, Estimate.ODDS.value] = compressed(odds)
        out[slot, Estimate.PRECISION.value] = compressed(math.sqrt(fit.gram[index, index]))
        if priors[index, 0]:
            fit.chances[slot] = chance
            continue
        # A fault moves its own reactants, so the flux changes by less than the rate constant.
        for species in range(len(fit.gains) - 1):
            moved[species] = max(model[species] + mean * fit.sensitivities[index, species], FAINT)
        flux = max(1.0 + mean, FAINT) * unit_flux(reactions[slot], model)
        out[slot, Estimate.FACTOR.value] = math.log(
            flux / unit_flux(reactions[slot], moved) + FAINT
        )


@compiled
def forecast_levers(
    fit: RateFit,
    reactions: Records,
    turn: Floats,
    slots: Vector,
    roles: Integers,
    out: Vector,
    overall: Vector,
) -> None:
    """Write the forecasts with no action, and with each lever at zero and at its cap."""
    model, values = turn[Row.MODEL.value], np.zeros(2)
    values[0] = model[0]
    forecast(fit, reactions, model, roles, 0, values[:1], overall)
    values[0] = 0.0
    for slot in range(len(slots)):
        is_asked_about = slots[slot, Feature.SECOND_ROLE.value] and reactions[slot]["prior"]
        if slots[slot, Feature.LEVER.value] or is_asked_about:
            values[1] = turn[Row.CAP.value, slot]
            forecast(fit, reactions, model, roles, slot, values, out[slot])
        if is_asked_about:
            copy_into(overall[FORECAST:], out[slot])


@compiled
def forecast(
    fit: RateFit,
    reactions: Records,
    model: Floats,
    roles: Integers,
    lever: int,
    values: Floats,
    out: Vector,
) -> None:
    """Write a forecast for each of these values of a lever. The present one sets `progress`."""
    size, count, reaction = len(fit.gains), len(fit.priors), reactions[lever]
    gains, moved, shares = np.zeros(size), model.copy(), np.zeros(len(fit.tracked))
    if lever < size - 1:
        add_multiple(gains, _PULSE, fit.gains[lever])
    for end in range(MODIFIER):
        flux = unit_flux(reaction, model) * reaction["yields"][end]
        add_multiple(gains, flux, fit.gains[reaction["ends"][end]])
    for place in range(len(values)):
        step = values[place] - model[lever]
        for species in range(size - 1):
            # Exact for a linear pool: a supply scales its level, and a drain divides it.
            level, rise = model[species], gains[species] * step
            drained = level / max(1.0 - rise / (level + FAINT), 0.2)
            moved[species] = max(level + rise, 0.0) if gains[species] > 0 else drained
        for role in range(ROLES):
            if roles[role] != NOTHING:
                progress = _progress(fit, reactions, moved, roles[role], shares) / fit.ways[role]
                spread = _spread(fit.covariance, shares[:count]) / abs(fit.ways[role])
                if not step:
                    fit.progress[role] = progress
                own = out[place * FORECAST + 3 * role :]
                own[0], own[1] = compressed(5 * (1.0 - progress)), compressed(10 * spread)
                own[2] = compressed(10 * (progress - fit.progress[role]))


@kernel
def _progress(
    fit: RateFit, reactions: Records, levels: Floats, species: int, shares: Floats
) -> float:
    """A molecule's mean rise in the steady state, and each reaction's share if it is real."""
    rise = 0.0
    for index in range(len(shares)):
        reaction, chance, share = (
            reactions[fit.tracked[index]],
            fit.chances[fit.tracked[index]],
            0.0,
        )
        for end in range(PRODUCT, MODIFIER if chance > _NEGLIGIBLE else 0):
            share += reaction["yields"][end] * fit.gains[reaction["ends"][end], species]
        shares[index] = share * (unit_flux(reaction, levels) - 1.0) if share else 0.0
        rise += chance * shares[index]
    return rise


@kernel
def _spread(covariance: Floats, weights: Floats) -> float:
    """The standard deviation of a weighted sum."""
    variance = 0.0
    for index in range(len(weights)):
        if weights[index]:
            variance += weights[index] * dot(covariance[index], weights)
    return math.sqrt(max(variance, 0.0))
