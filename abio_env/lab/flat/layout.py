"""Where everything is in the Flat view's vector and actions, and what it keeps of an episode."""

from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from abio_env.arrays import Integers, Record, Records
from abio_env.compiled import kernel
from abio_env.lab.numeric.scaling import BOUND, Vector
from abio_env.tasks.world import LEVER_FRACTIONS

FRACTIONS = LEVER_FRACTIONS  #: of a lever's cap

# Each slot's actions, in order: measure, set to each fraction, pick, pick as an edge's product.
MEASURE, PICK, PICK_PRODUCT = 0, 1 + len(FRACTIONS), 2 + len(FRACTIONS)
SLOT_ACTIONS = PICK_PRODUCT + 1
# After every slot's come these, and then one for each option.
WAIT, COMMIT, NEXT_EDGE, FIRST_OPTION = range(4)


class Feature(IntEnum):
    """The vector begins with a row of these for each slot. A slot with no name has only zeros."""

    IS_REACTION = 0
    PROBE = 1
    LEVER = 2  #: it can be set now
    IRREVERSIBLE = 3
    CANDIDATE = 4
    PICKED = 5
    FIRST_ROLE = 6
    SECOND_ROLE = 7
    LATER_ROLE = 8
    SIZE = 9  #: logarithm of a molecule's resting level, or of a reaction's rate constant
    SUSPICION = 10  #: a reaction's prior; for a molecule, how many suspected reactions it modifies
    SIGN = 11  #: activation or inhibition, likewise
    OUT_SHARE = 12  #: a reaction's share of its reactant's outflow in the model
    IN_SHARE = 13  #: and of its product's inflow
    SUSPECT_END = 14  #: a reaction makes (1) or uses up (-1) a suspected modifier
    RECENCY = 15  #: of the last action on it
    DRIVE = 16  #: how far the agent has moved it, as a logarithm
    EFFECT = 17  #: the slope of the first role's residual on that drive
    EFFECT_WEIGHT = 18
    NEIGHBOUR_EFFECT = 19  #: a reaction's product's effect, less its reactant's
    RESIDUAL = 20  #: this turn's logarithm of reading over expected
    MEAN = 21  #: the precision-weighted mean residual: a molecule's own, or a reaction's reactants'
    Z_SCORE = 22
    WEIGHT = 23
    NEIGHBOUR_MEAN = 24  #: the same, of what a molecule is made from, or of a reaction's products
    NEIGHBOUR_Z_SCORE = 25
    NEIGHBOUR_WEIGHT = 26
    GOAL_GAP = 27  #: logarithm of the goal over the reading
    LIMIT_GAP = 28
    REACTANT = 29  #: the model's wiring: (1 + a molecule's slot) / slots, or 0
    CO_REACTANT = 30
    PRODUCT = 31
    CO_PRODUCT = 32
    MODIFIER = 33


class Global(IntEnum):
    """The vector ends with these."""

    TURNS_LEFT = 0  #: these three as shares of the whole
    BUDGET_LEFT = 1
    REJECTIONS_LEFT = 2
    LAST_TURN = 3
    ASSAY = 4
    AUDITED = 5
    PICKS = 6
    GOAL = 7  #: logarithm of the first role's goal over its resting level
    FIRST_FACT = 8  #: the numbers in the question, by asinh
    SECOND_FACT = 9
    THIRD_FACT = 10
    FOURTH_FACT = 11


FEATURES, GLOBALS = len(Feature), len(Global)

NOTES = np.dtype(
    [(name, np.float64) for name in ("scale", "weight", "total", "sum_xy", "sum_xx")]
    + [(name, np.int16) for name in ("reactant", "co_reactant", "product", "co_product")]
    + [(name, np.bool_) for name in ("named", "probe", "candidate", "modelled", "bounded")],
    align=True,
)


class Memory(NamedTuple):
    """What the Flat view keeps of an episode."""

    vector: Vector  # the observation, but for the picks
    notes: Records  # by slot: running sums, and what each turn needs of the view's table
    picks: Integers  # the answer so far
    cursor: Integers  # one number: where its next item goes


def flat_spaces(rules: Record) -> tuple[spaces.Box[Any], spaces.Discrete[np.int64]]:
    slots = rules["molecules"] + rules["reactions"]
    return (
        spaces.Box(-BOUND, BOUND, (slots * FEATURES + GLOBALS,), np.float32),
        spaces.Discrete(slots * SLOT_ACTIONS + FIRST_OPTION + rules["options"]),
    )


def empty_memory(rules: Record, *batch: int) -> Memory:
    return Memory(
        np.zeros((*batch, *flat_spaces(rules)[0].shape), np.float32),
        np.zeros((*batch, rules["molecules"] + rules["reactions"]), NOTES),
        np.zeros((*batch, rules["longest_answer"]), np.int64),
        np.zeros((*batch, 1), np.int64),
    )


@kernel
def memory_at(memories: Memory, row: int) -> Memory:
    return Memory(
        memories.vector[row], memories.notes[row], memories.picks[row], memories.cursor[row]
    )
