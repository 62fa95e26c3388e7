"""The Flat view's vector, computed from the typed view alone.

It holds running residuals but no posterior: drawing the conclusion is the agent's job.
"""

import math

import numpy as np

from abio_env.arrays import Flags, Floats, Record, Records
from abio_env.chemistry.laws import inhibits
from abio_env.chemistry.network import NOTHING
from abio_env.compiled import kernel, linked
from abio_env.compiled.memory import copy_into, zero
from abio_env.lab.flat.actions import write_mask
from abio_env.lab.flat.layout import FEATURES, Feature, Global, Memory
from abio_env.lab.moves import Verb
from abio_env.lab.numeric.scaling import (
    NOISE_FLOOR,
    Vector,
    bounded,
    log_ratio,
    note_ends,
    resting_flow,
    scale_of,
    write_allowances,
)
from abio_env.lab.view import Column, Status, View
from abio_env.tasks.answers.picks import EDGE
from abio_env.tasks.world import LEVER_RANGE

_FADING = 0.5  # how much of a pulse is counted again on the next turn
_LOWEST_DRIVE = -2.0
_FACTS = len(Global) - Global.FIRST_FACT


@linked
def reset_memory(view: View, memory: Memory) -> None:
    """Begin an episode. The first readings are then entered as a Wait."""
    molecules, slots = len(view.readings), len(view.caps)
    vector, ending = memory.vector, memory.vector[slots * FEATURES :]
    zero(vector)
    zero(memory.notes)
    memory.picks[:] = NOTHING
    memory.cursor[0] = 0
    for slot in range(slots):
        row, notes, out = view.slots[slot], memory.notes[slot], vector[slot * FEATURES :]
        if not row[Column.NAMED.value]:
            continue
        notes.named = True
        out[Feature.IS_REACTION.value] = slot >= molecules
        out[Feature.PROBE.value] = notes.probe = row[Column.PROBE.value] > 0
        out[Feature.CANDIDATE.value] = notes.candidate = row[Column.CANDIDATE.value] > 0
        out[Feature.IRREVERSIBLE.value] = row[Column.IRREVERSIBLE.value]
        if row[Column.ROLE.value]:
            out[Feature.FIRST_ROLE.value + min(int(row[Column.ROLE.value]) - 1, 2)] = 1.0
        notes.scale = scale_of(view, slot)
        out[Feature.SIZE.value] = bounded(math.log(np.float32(notes.scale)) / 3.0)
        notes.modelled = row[Column.COMPARTMENT.value] + row[Column.PRIOR.value] > 0
        goal = row[Column.GOAL.value]
        notes.bounded = (goal or row[Column.CEILING.value] or row[Column.FLOOR.value]) != 0
        if goal and row[Column.ROLE.value] == 1:
            ending[Global.GOAL.value] = log_ratio(goal, notes.scale, notes.scale)
        if slot >= molecules and notes.modelled:
            _write_wiring(row, notes, vector, slot, slots)
    _share_flows(view.slots, memory.notes, vector, molecules)
    suspicion, passed_on = int(Feature.SUSPICION.value), int(Feature.SUSPECT_END.value)
    _contrast(memory.notes, vector, molecules, suspicion, passed_on)
    for index in range(min(len(view.facts), _FACTS)):
        ending[Global.FIRST_FACT.value + index] = bounded(math.asinh(view.facts[index]) / 2.0)


@linked
def update_memory(view: View, memory: Memory, verb: int, target: int, applied: float) -> None:
    """Add a turn's readings to the evidence. Pass a rejected move as a Wait."""
    molecules, vector, focus = len(view.readings), memory.vector, NOTHING
    for slot in range(len(view.caps)):
        out = vector[slot * FEATURES :]
        out[Feature.LEVER.value] = view.caps[slot] > 0
        out[Feature.RECENCY.value] *= _FADING
        out[Feature.DRIVE.value] *= _FADING if slot < molecules else 1.0
    if verb <= Verb.INTERVENE:
        vector[target * FEATURES + Feature.RECENCY.value] = 1.0
    if verb == Verb.INTERVENE:
        drive = log_ratio(applied / view.slots[target, Column.CAP.value], 1 / LEVER_RANGE, 1.0)
        vector[target * FEATURES + Feature.DRIVE.value] = max(drive, _LOWEST_DRIVE)

    for slot in range(molecules):
        notes, out = memory.notes[slot], vector[slot * FEATURES :]
        expected, reading = notes.scale, view.readings[slot]
        if notes.modelled:
            expected = view.expected[slot]
            out[Feature.DRIVE.value] = log_ratio(expected, notes.scale, notes.scale)
        if notes.probe:
            _kalman_update(notes, out, log_ratio(reading, expected, notes.scale), view.noise[slot])
            focus = slot if out[Feature.FIRST_ROLE.value] else focus
        if notes.bounded:
            _write_gaps(view.slots[slot], reading if notes.probe else expected, notes.scale, out)
    _pass_to_neighbours(memory.notes, vector, molecules)
    if focus != NOTHING:
        _regress(memory.notes, vector, focus, view.noise[focus])
        effect, passed_on = int(Feature.EFFECT.value), int(Feature.NEIGHBOUR_EFFECT.value)
        _contrast(memory.notes, vector, molecules, effect, passed_on)


@linked
def encode(view: View, memory: Memory, rules: Record, vector: Vector, mask: Flags) -> None:
    """Write the observation and the mask of legal actions."""
    picks, cursor = memory.picks, memory.cursor[0]
    copy_into(vector, memory.vector)
    if rules.item_width == EDGE:
        # The edge in hand: 1 for a reactant and -1 for a product. Earlier ones count for a tenth.
        for index in range(cursor + EDGE):
            if picks[index] != NOTHING:
                place = picks[index] * FEATURES + Feature.PICKED.value
                mark = 0.1 if index < cursor else 1.0 if index % EDGE < 2 else -1.0
                vector[place] = bounded(vector[place] + mark)
    else:
        for index in range(cursor):
            vector[picks[index] * FEATURES + Feature.PICKED.value] = 1.0 / (cursor - index)

    status, out = view.status, vector[len(view.caps) * FEATURES :]
    write_allowances(status, rules, out[Global.TURNS_LEFT.value :])
    if status[Status.ASSAY.value] > 0.0:
        out[Global.ASSAY.value] = bounded(math.log1p(status[Status.ASSAY.value]))
    out[Global.AUDITED.value] = status[Status.AUDITED.value] / rules.max_turns
    out[Global.PICKS.value] = cursor / len(picks)
    write_mask(view, memory, rules, mask)


@kernel
def _write_wiring(row: Floats, notes: Record, vector: Vector, slot: int, slots: int) -> None:
    """Write a modelled reaction's molecules, prior and sign, and mark a suspected modifier."""
    out = vector[slot * FEATURES :]
    for offset in range(Column.MODIFIER.value - Column.REACTANT.value + 1):
        out[Feature.REACTANT.value + offset] = row[Column.REACTANT.value + offset] / slots
    note_ends(row, notes)
    out[Feature.SUSPICION.value] = prior = row[Column.PRIOR.value]
    if row[Column.MODIFIER.value]:
        out[Feature.SIGN.value] = sign = -1.0 if inhibits(int(row[Column.LAW.value])) else 1.0
        if prior < 1.0:
            out = vector[(int(row[Column.MODIFIER.value]) - 1) * FEATURES :]
            out[Feature.SUSPICION.value] = bounded(out[Feature.SUSPICION.value] + 1.0)
            out[Feature.SIGN.value] = bounded(out[Feature.SIGN.value] + sign)


@kernel
def _share_flows(table: Floats, notes: Records, vector: Vector, molecules: int) -> None:
    """Write each reaction's shares. The sums borrow notes that stay unused until the first turn."""
    for slot in range(molecules, len(notes)):
        row, reaction = table[slot], notes[slot]
        if not reaction.modelled:
            continue
        flow = resting_flow(row, reaction, notes)
        reaction.total, reaction.weight = flow, flow * abs(row[Column.GAIN.value])
        for species in (reaction.reactant, reaction.co_reactant):
            if species != NOTHING:
                notes[species].total += reaction.total
        for species in (reaction.product, reaction.co_product):
            if species != NOTHING:
                notes[species].weight += reaction.weight
    for slot in range(molecules, len(notes)):
        reaction, out = notes[slot], vector[slot * FEATURES :]
        if reaction.total > 0.0 and reaction.reactant != NOTHING:
            out[Feature.OUT_SHARE.value] = reaction.total / notes[reaction.reactant].total
        if reaction.weight > 0.0 and reaction.product != NOTHING:
            out[Feature.IN_SHARE.value] = reaction.weight / notes[reaction.product].weight
    for slot in range(molecules):
        notes[slot].total = notes[slot].weight = 0.0


@kernel
def _kalman_update(notes: Record, out: Vector, logarithm: float, noise: float) -> None:
    """Add a reading to its molecule's precision-weighted mean residual."""
    residual = logarithm + noise**2 / 2  # a reading is unbiased, so its logarithm is not
    precision = 1.0 / max(noise, NOISE_FLOOR) ** 2
    notes.weight += precision
    notes.total += precision * residual
    shrinkage = 1.0 / (notes.weight + 16.0)
    out[Feature.RESIDUAL.value] = bounded(residual)
    out[Feature.MEAN.value] = bounded(3.0 * notes.total * shrinkage)
    out[Feature.Z_SCORE.value] = bounded(notes.total * math.sqrt(shrinkage) / 4.0)
    out[Feature.WEIGHT.value] = notes.weight * shrinkage


@kernel
def _write_gaps(row: Floats, level: float, scale: float, out: Vector) -> None:
    goal, limit = row[Column.GOAL.value], row[Column.CEILING.value] or row[Column.FLOOR.value]
    out[Feature.GOAL_GAP.value] = log_ratio(goal, level, scale) if goal else 0.0
    out[Feature.LIMIT_GAP.value] = log_ratio(limit, level, scale) if limit else 0.0


@kernel
def _pass_to_neighbours(notes: Records, vector: Vector, molecules: int) -> None:
    """Give each reaction its molecules' evidence, and each molecule that of its sources."""
    own, near = Feature.MEAN.value, Feature.NEIGHBOUR_MEAN.value
    for slot in range(molecules):
        vector[slot * FEATURES + near : slot * FEATURES + near + 3] = 0.0
    for slot in range(molecules, len(notes)):
        reaction, out = notes[slot], vector[slot * FEATURES :]
        if not reaction.modelled:
            continue
        _average(vector, reaction.reactant, reaction.co_reactant, out[own:])
        _average(vector, reaction.product, reaction.co_product, out[near:])
        if reaction.product != NOTHING:
            made = vector[reaction.product * FEATURES + near :]
            for index in range(3):
                share = out[Feature.IN_SHARE.value] * out[own + index]
                made[index] = bounded(made[index] + share)


@kernel
def _average(vector: Vector, first: int, second: int, out: Vector) -> None:
    if first != NOTHING:
        one = vector[first * FEATURES + Feature.MEAN.value :]
        other = vector[(first if second == NOTHING else second) * FEATURES + Feature.MEAN.value :]
        for index in range(3):
            out[index] = (one[index] + other[index]) * np.float32(0.5)


@kernel
def _contrast(notes: Records, vector: Vector, molecules: int, source: int, target: int) -> None:
    """Give each reaction a feature of its product, less that of its reactant."""
    for slot in range(molecules, len(notes)):
        reaction = notes[slot]
        if reaction.modelled:
            made, used = reaction.product, reaction.reactant
            gain = 0.0 if made == NOTHING else vector[made * FEATURES + source]
            loss = 0.0 if used == NOTHING else vector[used * FEATURES + source]
            vector[slot * FEATURES + target] = bounded(gain - loss)


@kernel
def _regress(notes: Records, vector: Vector, focus: int, noise: float) -> None:
    """Update the univariate regressions of one molecule's residual on each slot's drive."""
    residual = vector[focus * FEATURES + Feature.RESIDUAL.value]
    precision = 1.0 / max(noise, NOISE_FLOOR) ** 2
    for slot in range(len(notes)):
        sums, out = notes[slot], vector[slot * FEATURES :]
        drive = out[Feature.DRIVE.value]
        sums.sum_xy += precision * drive * residual
        sums.sum_xx += precision * drive**2
        shrinkage = 1.0 / (sums.sum_xx + 8.0)
        out[Feature.EFFECT.value] = bounded(3.0 * sums.sum_xy * shrinkage)
        out[Feature.EFFECT_WEIGHT.value] = sums.sum_xx * shrinkage
