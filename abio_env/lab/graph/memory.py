"""What the Graph view keeps of an episode, and how it scales what it shows."""

import zlib
from typing import NamedTuple

import numpy as np

from abio_env.arrays import Floats, Integers, Record, Records
from abio_env.compiled import kernel
from abio_env.lab.graph.layout import GLOBALS, MOST_LEVERS, TASK_BITS, Global, Room
from abio_env.lab.numeric.scaling import BOUND, Vector
from abio_env.tasks.answers.picks import EDGE
from abio_env.tasks.registry import get_task
from abio_env.tasks.setup import Setup

ROLES = 2  # those on which each slot's effect is shown
_GAIN = 4.0  # so that a change of a tenth, which a Measure can show, is not lost beside a flag
_HUGE = 1e9


def _record(floats: str, integers: str = "", flags: str = "") -> np.dtype[np.void]:
    kinds = ((floats, np.float64), (integers, np.int32), (flags, np.bool_))
    return np.dtype([(name, kind) for names, kind in kinds for name in names.split()], align=True)


NOTES = _record(
    "scale"  # the resting level or rate constant
    " inflow outflow"  # a molecule's at rest; a reaction's flux at its two ends
    " elasticity"
    " setting"  # a rate constant, or a smoothed level
    " drive lagged"  # Feature.DRIVE, and its recent mean
    " smoothed variance"  # Feature.RESIDUAL, and its variance
    " total weight"  # the sums behind Feature.MEAN
    " level deviation"  # the last reading less rest, and less the model, in resting levels
    " misfit",  # this turn's change in that deviation, less what the model explains
    "reactant co_reactant product co_product modifier",
    "named probe candidate modelled limited",
)
LEVER = _record(
    "step"  # the latest change of setting, in caps
    " drive lagged",  # how far it stands from rest, in caps, and the recent mean of that
    "slot age",  # turns since that change
)
# Of one lever and one molecule. A regression coefficient is sum_xy / sum_xx.
PAIR = _record("before variance first_sum_xy first_sum_xx second_sum_xy second_sum_xx lasting gain")
SUMS = _record("sum_xy sum_xx")
TALLY = _record(
    "value"  # with `verb` and `slot`, what the last turn did
    " disturbance",  # 1 just after an intervention
    "verb slot levers first_role second_role",
)
# The same for every episode: where each array starts in the vector, and what the brief says.
FRAME = _record(
    "turn_length noise", "wiring levers responses couplings globals slots molecules options"
)


class Memory(NamedTuple):
    """What the Graph view keeps of an episode; or of many, with a leading axis."""

    vector: Vector  # the observation's arrays end to end, but for the picks
    notes: Records  # by slot
    picks: Integers
    cursor: Integers
    tally: Records  # one
    effects: Records  # by role and slot
    levers: Records  # by row of `responses`
    pairs: Records  # by row and molecule
    covariances: Floats  # by row, row and molecule, of the lasting responses
    fit: Floats  # by molecule: the couplings' coefficients, their covariance, and room to work
    frame: Records  # one; this and the next have no leading axis
    constants: Vector  # the globals that never change


def room_for(setup: Setup) -> Room:
    """The least room that a task's worlds fit in."""
    rules = setup.rules[0]
    named = int(rules["molecules"] + rules["reactions"])
    levers = min(named, int(rules["max_turns"]), MOST_LEVERS)
    return Room(named + int(rules["options"]), int(rules["molecules"]), levers)


def empty_memory(setup: Setup, room: Room, *batch: int) -> Memory:
    rules, (slots, molecules, levers) = setup.rules[0], room_for(setup)
    _, *starts, length = room.starts
    told = (rules["turn_length"], rules["observation_noise"])
    return Memory(
        np.zeros((*batch, length), np.float32),
        np.zeros((*batch, slots), NOTES),
        np.zeros((*batch, rules["longest_answer"]), np.int64),
        np.zeros((*batch, 1), np.int64),
        np.zeros((*batch, 1), TALLY),
        np.zeros((*batch, ROLES, slots), SUMS),
        np.zeros((*batch, levers), LEVER),
        np.zeros((*batch, levers, molecules), PAIR),
        np.zeros((*batch, levers, levers, molecules)),
        np.zeros((*batch, 2 * molecules + 3, molecules)),
        np.array([(*told, *starts, room.slots, room.molecules, rules["options"])], FRAME),
        _constants(get_task(setup.task).name, rules),
    )


@kernel
def memory_at(memories: Memory, row: int) -> Memory:
    return Memory(
        memories.vector[row],
        memories.notes[row],
        memories.picks[row],
        memories.cursor[row],
        memories.tally[row],
        memories.effects[row],
        memories.levers[row],
        memories.pairs[row],
        memories.covariances[row],
        memories.fit[row],
        memories.frame,
        memories.constants,
    )


@kernel
def squashed(value: float) -> float:
    """Signed evidence as it is shown: 0.1 as 0.37, 1 as 2.2, and nothing beyond the bound."""
    value = _GAIN * max(-_HUGE, min(value, _HUGE))
    return BOUND * value / (BOUND + abs(value))


def _constants(task: str, rules: Record) -> Vector:
    constants = np.zeros(GLOBALS, np.float32)
    kinds = {
        Global.OUTCOME: not rules["has_answer"],
        Global.CHOICE: rules["one_item"],
        Global.PATH: rules["ordered"],
        Global.EDGES: rules["item_width"] == EDGE,
    }
    constants[next((kind for kind, holds in kinds.items() if holds), Global.SET)] = 1.0
    constants[Global.FREE_NOISE] = min(rules["observation_noise"], BOUND)
    constants[Global.MEASURE_NOISE] = min(rules["measure_noise"], BOUND)
    bits = zlib.crc32(task.encode()) >> np.arange(TASK_BITS) & 1
    constants[Global.FIRST_TASK_BIT :] = 2 * bits - 1
    return constants
