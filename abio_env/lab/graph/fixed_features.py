"""The part of the Graph view that is fixed for an episode: what each slot is, and the wiring."""

import math

import numpy as np

from abio_env.arrays import Floats, Record, Records
from abio_env.chemistry.network import NOTHING
from abio_env.compiled import kernel, linked
from abio_env.compiled.memory import copy_into, zero
from abio_env.lab.graph.couplings import reset_couplings
from abio_env.lab.graph.layout import ENDS, FACTS, FEATURES, LINK, Feature, Global
from abio_env.lab.graph.memory import Memory, squashed
from abio_env.lab.numeric.scaling import (
    Vector,
    bounded,
    log_ratio,
    modified_by,
    note_ends,
    resting_flow,
    scale_of,
)
from abio_env.lab.view import Column, View

_LATER = Feature.LATER_ROLE - Feature.FIRST_ROLE
_STEP = 0.01  # of a modifier's level, for its elasticity


@linked
def reset_memory(view: View, memory: Memory) -> None:
    """Begin an episode. The first readings are then entered as a Wait."""
    vector, frame, tally = memory.vector, memory.frame[0], memory.tally[0]
    molecules, named = len(view.readings), len(view.caps)
    zero(vector)
    zero(memory.notes)
    zero(memory.effects)
    zero(memory.tally)
    memory.picks[:] = NOTHING
    memory.cursor[0] = 0
    reset_couplings(memory)
    tally.first_role = tally.second_role = NOTHING
    for slot in range(named):
        row, notes, out = view.slots[slot], memory.notes[slot], vector[slot * FEATURES :]
        if not row[Column.NAMED.value]:
            continue
        notes.setting = notes.scale = scale_of(view, slot)
        _describe(row, notes, out)
        if slot < molecules:
            _describe_molecule(row, notes, out)
            if notes.probe and row[Column.ROLE.value] == 1:
                tally.first_role = slot
            if notes.probe and row[Column.ROLE.value] == 2:
                tally.second_role = slot
        else:
            out[Feature.REACTION.value] = 1.0
            if notes.modelled:
                _wire(row, memory.notes, slot, vector, vector[frame.wiring + slot * ENDS :])
    _share_flows(memory.notes[:named], vector, molecules, frame.turn_length)
    for option in range(frame.options):
        out = vector[(named + option) * FEATURES :]
        out[Feature.OPTION.value] = out[Feature.FIRST_ROLE.value + min(option, _LATER)] = 1.0
        out[Feature.CANDIDATE.value] = memory.notes[named + option].candidate = True
    out = vector[frame.globals :]
    copy_into(out, memory.constants)
    for index in range(min(len(view.facts), FACTS)):
        out[Global.FIRST_FACT.value + index] = bounded(math.asinh(view.facts[index]) / 2.0)


@kernel
def _logarithm(value: float) -> float:
    """A third of the logarithm, so that the bound is reached only at three million."""
    return bounded(math.log(np.float32(value)) / 3.0) if value > 0.0 else 0.0


@kernel
def _describe(row: Floats, notes: Record, out: Vector) -> None:
    notes.named = True
    notes.modelled = row[Column.COMPARTMENT.value] + row[Column.PRIOR.value] > 0
    out[Feature.PROBE.value] = notes.probe = row[Column.PROBE.value] > 0
    out[Feature.CANDIDATE.value] = notes.candidate = row[Column.CANDIDATE.value] > 0
    out[Feature.IRREVERSIBLE.value] = row[Column.IRREVERSIBLE.value]
    out[Feature.HEADROOM.value] = _logarithm(row[Column.CAP.value] / notes.scale)
    if row[Column.ROLE.value]:
        out[Feature.FIRST_ROLE.value + min(int(row[Column.ROLE.value]) - 1, _LATER)] = 1.0


@kernel
def _describe_molecule(row: Floats, notes: Record, out: Vector) -> None:
    out[Feature.MOLECULE.value], out[Feature.PRIOR.value] = 1.0, notes.modelled
    out[Feature.SIZE.value] = _logarithm(notes.scale)
    goal, limit = row[Column.GOAL.value], row[Column.CEILING.value] or row[Column.FLOOR.value]
    notes.limited = (goal or limit) != 0.0
    if goal:
        out[Feature.GOAL.value] = squashed(log_ratio(goal, notes.scale, notes.scale))
        out[Feature.BAND.value] = squashed(row[Column.BAND.value])
    if limit:
        out[Feature.LIMIT.value] = squashed(log_ratio(limit, notes.scale, notes.scale))


@kernel
def _wire(row: Floats, notes: Records, slot: int, vector: Vector, links: Vector) -> None:
    reaction, out = notes[slot], vector[slot * FEATURES :]
    for end in range(ENDS):
        links[end] = row[Column.REACTANT.value + end] * LINK
    note_ends(row, reaction)
    reaction.modifier = row[Column.MODIFIER.value] - 1
    reaction.setting = abs(row[Column.NOMINAL.value])
    reaction.outflow = resting_flow(row, reaction, notes)
    reaction.inflow = reaction.outflow * abs(row[Column.GAIN.value])
    out[Feature.PRIOR.value] = row[Column.PRIOR.value]
    out[Feature.SIZE.value] = _logarithm(reaction.outflow)
    if reaction.modifier != NOTHING and reaction.outflow > 0.0:
        level = notes[reaction.modifier].scale
        rise = modified_by(row, level * (1.0 + _STEP)) / modified_by(row, level) - 1.0
        out[Feature.ELASTICITY.value] = reaction.elasticity = bounded(rise / _STEP)
    if row[Column.PRIOR.value] < 1.0:
        out[Feature.SUSPECTED.value] = 1.0
        for species in (reaction.reactant, reaction.co_reactant, reaction.modifier):
            if species != NOTHING:
                vector[species * FEATURES + Feature.SUSPECTED.value] = 1.0


@kernel
def _share_flows(notes: Records, vector: Vector, molecules: int, turn_length: float) -> None:
    for reaction in notes[molecules:]:
        if not reaction.modelled:
            continue
        for species in (reaction.reactant, reaction.co_reactant):
            if species != NOTHING:
                notes[species].outflow += reaction.outflow
        for species in (reaction.product, reaction.co_product):
            if species != NOTHING:
                notes[species].inflow += reaction.inflow
    for slot in range(len(notes)):
        own, out = notes[slot], vector[slot * FEATURES :]
        if slot < molecules and own.outflow > 0.0:
            pools = own.outflow * turn_length / own.scale
            out[Feature.TURNOVER.value] = bounded(math.log(np.float32(1.0 + pools)))
        if slot >= molecules and own.outflow > 0.0 and own.reactant != NOTHING:
            out[Feature.OUT_SHARE.value] = own.outflow / notes[own.reactant].outflow
        if slot >= molecules and own.inflow > 0.0 and own.product != NOTHING:
            out[Feature.IN_SHARE.value] = own.inflow / notes[own.product].inflow
