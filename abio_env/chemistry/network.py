"""A world's chemistry as arrays, so that one compiled kernel serves every world."""

from dataclasses import dataclass, field

import numpy as np

from abio_env.arrays import Floats, Integers, Record, Records
from abio_env.chemistry.laws import (
    ACTIVATION,
    INHIBITION,
    LAW_NAMES,
    LINEAR,
    MASS_ACTION,
    MICHAELIS,
    modifier_factor,
)
from abio_env.compiled import kernel

__all__ = [
    "ACTIVATION", "INHIBITION", "LAW_NAMES", "LINEAR", "MASS_ACTION", "MICHAELIS", "NOTHING",
    "NO_PROGRAM", "REACTION", "Network", "connect", "mass_action_flux", "modifier_factor",
]  # fmt: skip

NOTHING = -1  # in place of a species: no reactant, no product, no modifier

# flux = rate * reactant * co_reactant * the law's factor. Each reactant's level falls by the flux,
# and each product's rises by flux * gain. A row with a rate of zero does nothing.
REACTION = np.dtype(
    [
        ("rate", np.float64),
        ("half", np.float64),
        ("gain", np.float64),  # for transport, source volume / destination volume; otherwise 1
        ("reactant", np.int16),
        ("co_reactant", np.int16),
        ("product", np.int16),
        ("co_product", np.int16),
        ("modifier", np.int16),
        ("law", np.int8),
        ("hill", np.int8),
    ],
    align=True,
)

# An imported model's rate expressions, as data for the kernel. Generated worlds have none.
NO_PROGRAM: Floats = np.zeros(0)


@dataclass
class Network:
    """One world's chemistry.

    `levels` has each species' concentration, and `reactions` a `REACTION` row for each reaction.
    `compartments` gives each species' index into `volumes`. `program` holds an imported model's
    equations, and is empty for a generated world.
    """

    levels: Floats
    reactions: Records
    compartments: Integers
    volumes: Floats
    program: Floats = field(default_factory=lambda: NO_PROGRAM)


@kernel
def connect(reaction: Record, reactant: int, product: int, rate: float) -> None:
    """Make a row the plain step `reactant -> product`. Either end may be NOTHING."""
    reaction["rate"] = rate
    reaction["half"] = 1.0
    reaction["gain"] = 1.0
    reaction["reactant"] = reactant
    reaction["co_reactant"] = NOTHING
    reaction["product"] = product
    reaction["co_product"] = NOTHING
    reaction["modifier"] = NOTHING
    reaction["law"] = MASS_ACTION
    reaction["hill"] = 1


@kernel
def mass_action_flux(reaction: Record, levels: Floats) -> float:
    """One reaction's flux, in its reactants' concentration a unit of time."""
    flux: float = reaction["rate"]
    if reaction["reactant"] != NOTHING:
        flux *= levels[reaction["reactant"]]
    if reaction["co_reactant"] != NOTHING:
        flux *= levels[reaction["co_reactant"]]
    if reaction["law"] != MASS_ACTION:
        level = levels[reaction["modifier"]]
        flux *= modifier_factor(reaction["law"], level, reaction["half"], reaction["hill"])
    return flux
