"""The Flat view: one Discrete action, and one vector that holds the evidence so far.

The vector has a row of features for each slot, then the globals. It is computed from the typed view
alone, and holds running residuals but no posterior: drawing the conclusion is the agent's job.
"""

import math
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from abio_env.arrays import Flags, Integers, Record, Records
from abio_env.chemistry.network import INHIBITION, NOTHING
from abio_env.compiled import kernel
from abio_env.lab.moves import Reason, Verb
from abio_env.lab.rules import affordable
from abio_env.lab.view import UNLIMITED, Column, Status, View
from abio_env.tasks.graders import holds, item_code
from abio_env.tasks.plan import Grading
from abio_env.tasks.setup import EDGE
from abio_env.tasks.world import LEVER_RANGE

FRACTIONS = np.array([0.0, 0.125, 0.25, 0.5, 0.75, 1.0])  # of a lever's cap

# Each slot's actions, in order: measure, set to each fraction, pick, pick as an edge's product.
MEASURE, PICK, PICK_PRODUCT = 0, 1 + len(FRACTIONS), 2 + len(FRACTIONS)
SLOT_ACTIONS = PICK_PRODUCT + 1
# After every slot's come these, and then one for each option.
WAIT, COMMIT, NEXT_EDGE, FIRST_OPTION = range(4)
PICKED = -1  # in place of a verb: the answer grew, and no turn passes

BOUND = 5.0
_NOISE_FLOOR = 0.02  # keeps an exact reading's weight finite
_FAINT = 0.02  # of a pool's scale: added inside logarithms, so that an empty pool stays finite
_FADING = 0.5  # how much of a pulse is counted again on the next turn


class Feature(IntEnum):
    """A slot's features. A reaction's `evidence` is its reactants', and a molecule's its own."""

    IS_REACTION = 0
    PROBE = 1
    LEVER = 2
    IRREVERSIBLE = 3
    CANDIDATE = 4
    PICKED = 5
    FIRST_ROLE = 6
    SECOND_ROLE = 7
    LATER_ROLE = 8
    SETTING = 9  # the last one, as a logarithm of its ratio to the resting value
    RECENCY = 10  # of the last action on it
    DRIVE = 11  # how far the agent has moved it
    EFFECT = 12  # the slope of the first role's residual on that drive
    EFFECT_WEIGHT = 13
    RESIDUAL = 14  # evidence: this turn's logarithm of reading over expected
    MEAN = 15  # evidence: the precision-weighted mean residual
    Z_SCORE = 16
    WEIGHT = 17
    PRODUCT_MEAN = 18
    PRODUCT_Z_SCORE = 19
    PRODUCT_WEIGHT = 20
    SIZE = 21  # logarithm of a molecule's scale, or of a reaction's turnover
    SUSPICION = 22  # a reaction's prior; a molecule's sum of those that it is suspected to modify
    SIGN = 23  # activation or inhibition, likewise
    GOAL_GAP = 24
    LIMIT_GAP = 25


FEATURES = len(Feature)
GLOBALS = 8

EVIDENCE = np.dtype(
    [
        (name, np.float64)
        for name in "scale residual weight total setting recency drive cross energy".split()  # noqa: SIM905
    ]
)


class Memory(NamedTuple):
    """What the Flat view keeps of an episode."""

    evidence: Records  # by slot
    picks: Integers  # the answer so far
    cursor: Integers  # one number: where its next item goes


def empty_memory(rules: Record, *batch: int) -> Memory:
    return Memory(
        np.zeros((*batch, rules["molecules"] + rules["reactions"]), EVIDENCE),
        np.zeros((*batch, rules["longest_answer"]), np.int64),
        np.zeros((*batch, 1), np.int64),
    )


def flat_spaces(rules: Record) -> tuple[spaces.Box, spaces.Discrete[np.int64]]:
    slots = rules["molecules"] + rules["reactions"]
    return (
        spaces.Box(-BOUND, BOUND, (slots * FEATURES + GLOBALS,), np.float32),
        spaces.Discrete(slots * SLOT_ACTIONS + FIRST_OPTION + rules["options"]),
    )


@kernel
def memory_at(memories: Memory, row: int) -> Memory:
    return Memory(memories.evidence[row], memories.picks[row], memories.cursor[row])


_NO_EVIDENCE = np.zeros(1, EVIDENCE)


@kernel
def forget(view: View, memory: Memory) -> None:
    """Begin an episode."""
    memory.picks[:] = NOTHING
    memory.cursor[0] = 0
    for slot in range(len(memory.evidence)):
        memory.evidence[slot] = _NO_EVIDENCE[0]
    for slot in range(len(view.readings)):
        row = view.slots[slot]
        scale = abs(row[Column.NOMINAL.value] or view.readings[slot])
        memory.evidence[slot].scale = scale or row[Column.CAP.value] / LEVER_RANGE or 1.0
    absorb(view, memory, Verb.WAIT.value, NOTHING, 0.0)


@kernel
def absorb(view: View, memory: Memory, verb: int, target: int, applied: float) -> None:
    """Add a turn's readings to the evidence. Pass a rejected move as a Wait."""
    molecules, focus = len(view.readings), NOTHING
    for slot in range(len(memory.evidence)):
        evidence, row = memory.evidence[slot], view.slots[slot]
        acted = verb <= Verb.INTERVENE and slot == target
        evidence.recency = 1.0 if acted else evidence.recency * _FADING
        if slot < molecules:
            evidence.drive *= _FADING
        if acted and verb == Verb.INTERVENE:
            evidence.setting = _log_ratio(applied / row[Column.CAP.value], 1 / LEVER_RANGE, 1.0)
            evidence.drive = evidence.setting = max(evidence.setting, -2.0)
        if slot >= molecules or not row[Column.NAMED.value]:
            continue
        expected = view.expected[slot] or evidence.scale
        if row[Column.COMPARTMENT.value]:
            expected = view.expected[slot]
            evidence.drive = _log_ratio(expected, evidence.scale, evidence.scale)
        if row[Column.PROBE.value]:
            noise = max(view.noise[slot], _NOISE_FLOOR)
            residual = _log_ratio(view.readings[slot], expected, evidence.scale)
            evidence.residual = residual + view.noise[slot] ** 2 / 2
            evidence.weight += 1.0 / noise**2
            evidence.total += evidence.residual / noise**2
            if row[Column.ROLE.value] == 1:
                focus = slot
    if focus != NOTHING:
        weight = 1.0 / max(view.noise[focus], _NOISE_FLOOR) ** 2
        for evidence in memory.evidence:
            evidence.cross += weight * evidence.drive * memory.evidence[focus].residual
            evidence.energy += weight * evidence.drive**2


@kernel
def decode(view: View, memory: Memory, rules: Record, action: int) -> tuple[int, int, float]:
    """An action's verb, slot and value. A pick goes into the answer here and now."""
    slots = len(view.caps)
    slot, choice = divmod(action, SLOT_ACTIONS)
    if not 0 <= action < slots * SLOT_ACTIONS + FIRST_OPTION + rules.options:
        return Verb.INVALID.value, Reason.UNKNOWN_VERB.value, 0.0
    if slot >= slots:
        choice = action - slots * SLOT_ACTIONS
        if choice in (WAIT, COMMIT):
            return Verb.WAIT.value if choice == WAIT else Verb.COMMIT.value, NOTHING, 1.0
        if choice == NEXT_EDGE:
            if not _can_close_edge(memory, rules):
                return Verb.INVALID.value, Reason.BAD_PICK.value, 0.0
            memory.cursor[0] += EDGE
            return PICKED, NOTHING, 0.0
        slot, place = slots + choice - FIRST_OPTION, 0
    elif choice == MEASURE:
        return Verb.MEASURE.value, slot, 0.0
    elif choice < PICK:
        return (
            Verb.INTERVENE.value,
            slot,
            FRACTIONS[choice - 1] * view.slots[slot, Column.CAP.value],
        )
    else:
        place = _place_for(view, memory, rules, slot, choice)
        if place == NOTHING:
            return Verb.INVALID.value, Reason.BAD_PICK.value, 0.0
    memory.picks[place] = slot
    memory.cursor[0] += rules.grading in (Grading.SET, Grading.PATH)
    return Verb.COMMIT.value if rules.grading == Grading.CHOICE else PICKED, NOTHING, 0.0


@kernel
def encode(
    view: View, memory: Memory, rules: Record, vector: NDArray[np.float32], mask: Flags
) -> None:
    """Write the observation and the mask of legal actions."""
    slots, molecules = len(view.caps), len(view.readings)
    can_measure = affordable(rules, view, Verb.MEASURE.value)
    can_intervene = affordable(rules, view, Verb.INTERVENE.value)
    vector[:] = 0.0
    mask[:] = False
    for slot in range(slots):
        row = view.slots[slot]
        if not row[Column.NAMED.value]:
            continue
        legal = mask[slot * SLOT_ACTIONS : (slot + 1) * SLOT_ACTIONS]
        legal[MEASURE] = can_measure and row[Column.PROBE.value] > 0
        legal[1:PICK] = can_intervene and view.caps[slot] > 0
        for choice in (PICK, PICK_PRODUCT):
            legal[choice] = _place_for(view, memory, rules, slot, choice) != NOTHING
        _encode_slot(view, memory, slot, vector[slot * FEATURES :])
        if slot < molecules:
            _encode_molecule(view, memory, slot, vector[slot * FEATURES :])
        elif row[Column.PRIOR.value]:
            _encode_reaction(view, memory, slot, vector)
    _encode_picks(memory, rules, vector)
    _encode_globals(view, memory, rules, vector[slots * FEATURES :])
    for index in range(len(vector)):
        vector[index] = max(-BOUND, min(vector[index], BOUND))
    others = mask[slots * SLOT_ACTIONS :]
    others[:] = True
    others[COMMIT] = rules.grading != Grading.CHOICE
    others[NEXT_EDGE] = _can_close_edge(memory, rules)


@kernel
def _log_ratio(value: float, reference: float, scale: float) -> float:
    return math.log((abs(value) + _FAINT * scale) / (abs(reference) + _FAINT * scale))


@kernel
def _place_for(view: View, memory: Memory, rules: Record, slot: int, choice: int) -> int:
    """Where in the answer a pick would go, or NOTHING if it may not be made."""
    picks, cursor = memory.picks, int(memory.cursor[0])
    if rules.grading < Grading.EDGES:
        is_candidate = choice == PICK and view.slots[slot, Column.CANDIDATE.value]
        return cursor if is_candidate and not holds(picks[:cursor], slot + 1, 1) else NOTHING
    side = cursor + (2 if choice == PICK_PRODUCT else 0)
    if slot >= len(view.readings) or not view.slots[slot, Column.NAMED.value]:
        return NOTHING
    if picks[side] == slot or picks[side + 1] != NOTHING:
        return NOTHING
    return side if picks[side] == NOTHING else side + 1


@kernel
def _can_close_edge(memory: Memory, rules: Record) -> bool:
    picks, cursor = memory.picks, memory.cursor[0]
    if rules.grading < Grading.EDGES or cursor + EDGE == len(picks):
        return False
    code = item_code(picks, cursor, EDGE)
    return code != 0 and not holds(picks[:cursor], code, EDGE)


@kernel
def _encode_slot(view: View, memory: Memory, slot: int, out: NDArray[np.float32]) -> None:
    row, evidence = view.slots[slot], memory.evidence[slot]
    out[Feature.IS_REACTION.value] = slot >= len(view.readings)
    out[Feature.PROBE.value] = row[Column.PROBE.value]
    out[Feature.LEVER.value] = view.caps[slot] > 0
    out[Feature.IRREVERSIBLE.value] = row[Column.IRREVERSIBLE.value]
    out[Feature.CANDIDATE.value] = row[Column.CANDIDATE.value]
    if row[Column.ROLE.value]:
        out[Feature.FIRST_ROLE.value + min(int(row[Column.ROLE.value]) - 1, 2)] = 1.0
    out[Feature.SETTING.value] = evidence.setting
    out[Feature.RECENCY.value] = evidence.recency
    out[Feature.DRIVE.value] = evidence.drive
    out[Feature.EFFECT.value] = 2.0 * evidence.cross / (evidence.energy + 4.0)
    out[Feature.EFFECT_WEIGHT.value] = evidence.energy / (evidence.energy + 20.0)


@kernel
def _encode_evidence(evidence: Record, out: NDArray[np.float32], first: int) -> None:
    """Add a molecule's mean residual, its z-score and its weight, from column `first` on."""
    out[first] += 2.0 * evidence.total / (evidence.weight + 4.0)
    out[first + 1] += evidence.total / math.sqrt(evidence.weight + 1.0) / 4.0
    out[first + 2] += evidence.weight / (evidence.weight + 100.0)


@kernel
def _encode_molecule(view: View, memory: Memory, slot: int, out: NDArray[np.float32]) -> None:
    row, evidence = view.slots[slot], memory.evidence[slot]
    out[Feature.RESIDUAL.value] = evidence.residual
    _encode_evidence(evidence, out, Feature.MEAN.value)
    out[Feature.SIZE.value] = math.log(evidence.scale) / 3.0
    level, limit = view.readings[slot], row[Column.CEILING.value] or row[Column.FLOOR.value]
    if row[Column.GOAL.value]:
        out[Feature.GOAL_GAP.value] = _log_ratio(row[Column.GOAL.value], level, evidence.scale)
    if limit:
        out[Feature.LIMIT_GAP.value] = _log_ratio(limit, level, evidence.scale)


@kernel
def _encode_reaction(view: View, memory: Memory, slot: int, vector: NDArray[np.float32]) -> None:
    row, out = view.slots[slot], vector[slot * FEATURES :]
    for column in range(Column.REACTANT.value, Column.CO_PRODUCT.value + 1):
        if row[column]:
            first = Feature.MEAN if column < Column.PRODUCT.value else Feature.PRODUCT_MEAN
            _encode_evidence(memory.evidence[int(row[column]) - 1], out, first.value)
    prior, modifier = row[Column.PRIOR.value], int(row[Column.MODIFIER.value]) - 1
    out[Feature.SIZE.value] = math.log(abs(row[Column.NOMINAL.value]) + 1e-3) / 3.0
    out[Feature.SUSPICION.value] = prior
    if modifier != NOTHING:
        sign = -1.0 if row[Column.LAW.value] == INHIBITION else 1.0
        out[Feature.SIGN.value] = sign
        if prior < 1.0:
            vector[modifier * FEATURES + Feature.SUSPICION.value] += 1.0
            vector[modifier * FEATURES + Feature.SIGN.value] += sign


@kernel
def _encode_picks(memory: Memory, rules: Record, vector: NDArray[np.float32]) -> None:
    cursor = memory.cursor[0]
    if rules.grading >= Grading.EDGES:
        # The edge in hand: 1 for a reactant and -1 for a product. Earlier ones count for a tenth.
        for index in range(cursor + EDGE):
            if memory.picks[index] != NOTHING:
                mark = 0.1 if index < cursor else 1.0 if index % EDGE < 2 else -1.0
                vector[memory.picks[index] * FEATURES + Feature.PICKED.value] += mark
    else:
        for index in range(cursor):
            vector[memory.picks[index] * FEATURES + Feature.PICKED.value] = 1.0 / (cursor - index)


@kernel
def _encode_globals(view: View, memory: Memory, rules: Record, out: NDArray[np.float32]) -> None:
    status = view.status
    budget_left = status[Status.BUDGET_LEFT.value]
    out[0] = status[Status.TURNS_LEFT.value] / rules.max_turns
    out[1] = status[Status.LAST_TURN.value]
    out[2] = 1.0 if budget_left == UNLIMITED else budget_left / max(rules.budget, 1e-9)
    out[3] = status[Status.REJECTIONS_LEFT.value] / rules.illegal_action_limit
    out[4] = math.log1p(max(status[Status.ASSAY.value], 0.0))
    out[5] = status[Status.AUDITED.value] / rules.max_turns
    out[6] = memory.cursor[0] / len(memory.picks)
    for slot in range(len(view.readings)):
        if view.slots[slot, Column.ROLE.value] == 1 and view.slots[slot, Column.GOAL.value]:
            scale = memory.evidence[slot].scale
            out[7] = _log_ratio(view.slots[slot, Column.GOAL.value], scale, scale)
