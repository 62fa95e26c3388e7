"""Where everything is in the Graph view's arrays and actions.

Slots run over the molecules, the reactions, the answer's options, and then padding. A level is in
units of its molecule's resting level, and a residual is a level less the disclosed model's.
"""

import math
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from abio_env.arrays import Integers
from abio_env.lab.numeric.scaling import Vector

#: Of a lever's cap: zero, whole octaves at the very bottom, then halves and quarters of one.
FRACTIONS = np.append(0.0, 2.0 ** np.r_[-8:-6, -6:-4:0.5, -4:0.1:0.25])
NUDGE = 2.0**0.125  # half the step between the finest fractions

# The actions begin with these,
WAIT, COMMIT, NEXT_EDGE, FIRST_SLOT = range(4)
# and go on with these for each slot. REST and the nudges set a lever, as each fraction does.
MEASURE, PICK, PICK_PRODUCT, REST, NUDGE_DOWN, NUDGE_UP, FIRST_FRACTION = range(7)
SLOT_ACTIONS = FIRST_FRACTION + len(FRACTIONS)

LINK = 2.0**-10  # an array refers to a slot as (1 + slot) * LINK, which is exact even in float16
MOST_LEVERS = 16  # rows of responses. Beyond that, a new lever takes the longest unused row.
FACTS, TASK_BITS = 6, 12


class Feature(IntEnum):
    """The columns of `slots`. Padding, and a slot with no name, has only zeros."""

    MOLECULE = 0
    REACTION = 1
    OPTION = 2
    PROBE = 3
    IRREVERSIBLE = 4
    CANDIDATE = 5
    FIRST_ROLE = 6  #: these four also tell an option's place among the options
    SECOND_ROLE = 7
    THIRD_ROLE = 8
    LATER_ROLE = 9
    PRIOR = 10  #: 1 for what the model discloses, less for a suspected reaction
    SUSPECTED = 11  #: a suspected reaction, or a molecule that one uses up or is modified by
    SIZE = 12  #: logarithm of a resting level or a resting flux
    TURNOVER = 13  #: log(1 + the pools a turn that the model drains from a molecule)
    ELASTICITY = 14  #: of a reaction's resting flux in its modifier; below zero for inhibition
    OUT_SHARE = 15  #: a reaction's share of its reactant's outflow at rest
    IN_SHARE = 16  #: and of its product's inflow
    HEADROOM = 17  #: logarithm of a lever's cap over its resting value
    GOAL = 18  #: logarithm of the goal over the resting level
    BAND = 19
    LIMIT = 20  #: the same of a ceiling or a floor
    LEVER = 21  #: it can be set now
    SETTING = 22  #: a lever's present value, as a share of its cap
    DRIVE = 23  #: logarithm, over rest, of the model's level, or of a reaction's rate constant
    PULLS = 24  #: n / (n + 1), after n interventions
    PULLED = 25  #: 1 just after one, and half as much each turn
    MEASURES = 26  #: the same two, of Measure
    MEASURED = 27
    LEVEL = 28  #: logarithm of the smoothed reading over rest
    TREND = 29  #: its change in the last turn
    RESIDUAL = 30  #: logarithm of the smoothed reading over the model's level; or of an assay's
    RESIDUAL_WEIGHT = 31  #: a weight runs from 0, for no evidence, to 1
    MEAN = 32  #: the precision-weighted mean of all its log residuals
    MEAN_WEIGHT = 33
    Z_SCORE = 34
    UNDETECTED = 35  #: it read as zero
    GOAL_GAP = 36  #: the share of the way from rest to the goal that is left
    LIMIT_GAP = 37  #: the same of the limit; below zero once it is passed
    COUPLING_WEIGHT = 38  #: of its row of `couplings`
    FIRST_EFFECT = 39  #: the slope of the first role's residual on this level or flux, taken alone
    FIRST_EFFECT_WEIGHT = 40
    FIRST_RESPONSE = 41  #: a lever's Response.LASTING for the first role
    FIRST_RESPONSE_WEIGHT = 42
    SECOND_EFFECT = 43  #: the same four, for the second role
    SECOND_EFFECT_WEIGHT = 44
    SECOND_RESPONSE = 45
    SECOND_RESPONSE_WEIGHT = 46
    PICKED = 47  #: it is in the answer's set or path
    LAST_PICKED = 48  #: the latest such pick, or a reactant of the edge in hand
    PRODUCT_IN_HAND = 49
    PICKED_SUPPLY = 50  #: the answer has the edge `-> it`
    PICKED_DRAIN = 51  #: the answer has the edge `it ->`


class End(IntEnum):
    """The columns of `wiring`: links from each disclosed reaction to its molecules."""

    REACTANT = 0
    CO_REACTANT = 1
    PRODUCT = 2
    CO_PRODUCT = 3
    MODIFIER = 4


class Response(IntEnum):
    """The last axis of `responses`: how a molecule's residual moved, for a pull of a whole cap."""

    FIRST = 0  #: by the end of the pull's turn
    FIRST_WEIGHT = 1
    SECOND = 2  #: by the end of the next
    SECOND_WEIGHT = 3
    HELD = 4  #: from its latest pull until the next of any lever, or until now
    HELD_WEIGHT = 5
    LASTING = 6  #: over all turns, by least squares on all the levers together
    LASTING_WEIGHT = 7


class Coupling(IntEnum):
    """The last axis of `couplings`, which runs from one molecule to another."""

    SLOPE = 0  #: of the second's unexplained change in a turn, on the first's level
    PICKED = 1  #: the answer has an edge from the first to the second


class Global(IntEnum):
    """The entries of `globals`."""

    TURNS_LEFT = 0  #: these three as shares of the whole
    BUDGET_LEFT = 1
    REJECTIONS_LEFT = 2
    LAST_TURN = 3
    AUDITED = 4
    PICKS = 5  #: log(1 + the items in the answer)
    COUNTDOWN = 6  #: log(1 + the turns left)
    MEASURES_LEFT = 7  #: log(1 + how many the budget and the clock allow)
    PULLS_LEFT = 8
    OUTCOME = 9  #: the kind of answer
    CHOICE = 10
    SET = 11
    PATH = 12
    EDGES = 13
    FREE_NOISE = 14
    MEASURE_NOISE = 15
    FIRST_FACT = 16  #: FACTS numbers from the question, by asinh
    FIRST_TASK_BIT = FIRST_FACT + FACTS  #: TASK_BITS signs, from a hash of the task's name


FEATURES, ENDS, RESPONSES, COUPLINGS = len(Feature), len(End), len(Response), len(Coupling)
GLOBALS = Global.FIRST_TASK_BIT + TASK_BITS


class Room(NamedTuple):
    """The sizes of the arrays."""

    slots: int
    molecules: int
    levers: int

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        """Each array's shape, in the order in which they lie in one vector."""
        return {
            "slots": (self.slots, FEATURES),
            "wiring": (self.slots, ENDS),
            "levers": (self.levers,),
            "responses": (self.levers, self.molecules, RESPONSES),
            "couplings": (self.molecules, self.molecules, COUPLINGS),
            "globals": (GLOBALS,),
        }

    @property
    def starts(self) -> list[int]:
        """Where each array begins in that vector, and then its length."""
        return [0, *np.cumsum([math.prod(shape) for shape in self.shapes.values()]).tolist()]


def slot_action(slot: int, choice: int) -> int:
    """The number of one of a slot's actions, such as MEASURE or FIRST_FRACTION + 3."""
    return FIRST_SLOT + slot * SLOT_ACTIONS + choice


def linked_slots(links: Vector) -> Integers:
    """The slots that `wiring` or `levers` refers to, with -1 for none."""
    return np.asarray(links / LINK, np.int64) - 1
