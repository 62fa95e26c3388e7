"""How the Flat and Graph views read the typed one: scales, logarithms and flows at rest."""

import math
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from abio_env.arrays import Floats, Record, Records
from abio_env.chemistry.laws import modifier_factor
from abio_env.chemistry.network import NOTHING
from abio_env.compiled import kernel
from abio_env.lab.view import UNLIMITED, Column, Status, View
from abio_env.tasks.world import LEVER_RANGE

Vector: TypeAlias = NDArray[np.float32]

BOUND = 5.0  # on every number in an observation
NOISE_FLOOR = 0.02  # keeps an exact reading's weight finite
FAINT = 0.02  # of a pool's scale: added inside logarithms, so that an empty pool stays finite


@kernel
def bounded(value: float) -> float:
    return max(-BOUND, min(value, BOUND))


@kernel
def log_ratio(value: float, reference: float, scale: float) -> float:
    ratio = (abs(value) + FAINT * scale) / (abs(reference) + FAINT * scale)
    return bounded(math.log(np.float32(ratio)))


@kernel
def scale_of(view: View, slot: int) -> float:
    """A slot's resting value, by the model, or else by its cap, or else by its first reading."""
    row = view.slots[slot]
    scale = abs(row[Column.NOMINAL.value]) or row[Column.CAP.value] / LEVER_RANGE
    return float(scale or (abs(view.readings[slot]) if slot < len(view.readings) else 0.0) or 1.0)


@kernel
def note_ends(row: Floats, reaction: Record) -> None:
    """Copy a reaction's molecules from its row of the view's table to its notes."""
    reaction.reactant = row[Column.REACTANT.value] - 1
    reaction.co_reactant = row[Column.CO_REACTANT.value] - 1
    reaction.product = row[Column.PRODUCT.value] - 1
    reaction.co_product = row[Column.CO_PRODUCT.value] - 1


@kernel
def resting_flow(row: Floats, reaction: Record, notes: Records) -> float:
    """A reaction's flux in the model at rest, which runs it in proportion to its prior."""
    flow: float = abs(row[Column.NOMINAL.value]) * row[Column.PRIOR.value]
    for species in (reaction.reactant, reaction.co_reactant):
        flow *= 1.0 if species == NOTHING else notes[species].scale
    if row[Column.MODIFIER.value]:
        flow *= modified_by(row, notes[int(row[Column.MODIFIER.value]) - 1].scale)
    return flow


@kernel
def modified_by(row: Floats, level: float) -> float:
    """How much a reaction's modifier scales it at this level."""
    law, hill = int(row[Column.LAW.value]), int(row[Column.HILL.value])
    return modifier_factor(law, level, row[Column.HALF.value], hill)


@kernel
def write_allowances(status: Floats, rules: Record, out: Vector) -> None:
    """The shares of turns, budget and rejections left, and whether this turn is the last."""
    budget = status[Status.BUDGET_LEFT.value]
    out[0] = status[Status.TURNS_LEFT.value] / rules.max_turns
    out[1] = 1.0 if budget == UNLIMITED else budget / max(rules.budget, 1e-9)
    out[2] = status[Status.REJECTIONS_LEFT.value] / rules.illegal_action_limit
    out[3] = status[Status.LAST_TURN.value]
