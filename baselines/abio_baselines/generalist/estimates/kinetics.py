"""The disclosed model, as far as the Graph view shows it.

A vector of `values` holds each molecule's level and each reaction's rate constant, by slot and
as multiples of rest. Its last entry stands for NOTHING, and is 1. Time is in turns.
"""

import numpy as np

from abio_env.arrays import Floats, Record, Records
from abio_env.chemistry.network import NOTHING
from abio_env.compiled import compiled, kernel
from abio_env.lab.graph.layout import ENDS, End, Feature, linked_slots
from abio_env.lab.numeric.scaling import Vector

REACTANT, CO_REACTANT, PRODUCT, CO_PRODUCT, MODIFIER = map(int, End)
# `yields` are the changes in its molecules' levels in a turn at rest, if the reaction is real.
_REACTION = np.dtype(
    [
        ("ends", np.int64, ENDS),
        ("yields", np.float64, MODIFIER),
        ("prior", np.float64),
        ("saturation", np.float64),
        ("hill", np.int64),
        ("activates", np.int64),
    ]
)
_HILL = 3  # a guess, since the view shows only a law's slope at rest
_STEP = 1e-5


def read_kinetics(slots: Vector, wiring: Vector) -> Records:
    """A row for each slot. Any that is not a disclosed reaction has a prior of zero."""
    reactions = np.zeros(len(slots), _REACTION)
    reactions["ends"] = ends = linked_slots(wiring)
    reactions["prior"] = priors = slots[:, Feature.PRIOR] * (ends.max(axis=1) >= 0)
    shares = slots[:, [Feature.OUT_SHARE, Feature.IN_SHARE]] * np.array([-1.0, 1.0])
    first = ends[:, [REACTANT, REACTANT, PRODUCT, PRODUCT]]
    ratios = np.exp(3 * (slots[first, Feature.SIZE] - slots[ends[:, :MODIFIER], Feature.SIZE]))
    yields = shares.repeat(2, axis=1) * np.expm1(slots[first, Feature.TURNOVER]) * ratios
    reactions["yields"] = yields * (ends[:, :MODIFIER] >= 0) / priors.clip(1e-9)[:, None]

    slopes = slots[:, Feature.ELASTICITY]
    plain = (np.abs(slopes - 1) < 1e-4) | (ends[:, MODIFIER] == ends[:, REACTANT])
    reactions["hill"] = hills = np.where(plain, 1, np.ceil(np.abs(slopes) - 0.05).clip(_HILL))
    reactions["activates"] = slopes > 0
    reactions["saturation"] = ((slopes > 0) - slopes / hills).clip(0.0, 0.999)
    return reactions


@kernel
def unit_flux(reaction: Record, values: Floats) -> float:
    """A reaction's flux at its resting rate constant, as a multiple of that at rest."""
    ends, saturation = reaction["ends"], reaction["saturation"]
    flux: float = values[ends[REACTANT]] * values[ends[CO_REACTANT]]
    if ends[MODIFIER] != NOTHING:
        power = 1.0
        for _ in range(reaction["hill"]):
            power *= values[ends[MODIFIER]]
        flux *= (power if reaction["activates"] else 1.0) / (1.0 + saturation * (power - 1.0))
    return flux


@kernel
def add_yields(changes: Floats, reaction: Record, flux: float, first_end: int) -> None:
    for end in range(first_end, MODIFIER):
        changes[reaction["ends"][end]] += flux * reaction["yields"][end]


@compiled
def influences(reactions: Records, values: Floats, size: int) -> Floats:
    """The transposed Jacobian, by finite differences. Suspects run at their priors."""
    slopes = np.zeros((size, size))
    for slot in range(len(reactions)):
        reaction = reactions[slot]
        flux, rate = unit_flux(reaction, values), reaction["prior"] * values[slot]
        for end in (REACTANT, CO_REACTANT, MODIFIER):
            species = reaction["ends"][end]
            if species != NOTHING and (end == REACTANT or species != reaction["ends"][REACTANT]):
                level = values[species]
                values[species] += _STEP
                slope = (unit_flux(reaction, values) - flux) / _STEP
                values[species] = level
                add_yields(slopes[species], reaction, rate * slope, REACTANT)
    return slopes
