"""The narrowed view: all that an agent may know of its world, as arrays of fixed shape."""

from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from abio_env.arrays import Floats, Integers, Record, Records
from abio_env.chemistry import rng
from abio_env.compiled import kernel
from abio_env.compiled.memory import copy_into, zero
from abio_env.tasks.setup import KINDS
from abio_env.tasks.world import World, terms_at

UNLIMITED = 1e30  # stands for no budget, and bounds every number in a view
_ROLES_START = len(KINDS) - 1


class Column(IntEnum):
    """The columns of `slots`. A row of zeros is something that the agent may not know of."""

    NAMED = 0
    PROBE = 1  #: Measure takes it
    CAP = 2
    IRREVERSIBLE = 3
    CANDIDATE = 4
    ROLE = 5  #: 1 + an index into the task's roles
    NOMINAL = 6  #: the model's resting level or rate constant
    GOAL = 7
    BAND = 8
    CEILING = 9  #: of a protected pool, where it is told
    FLOOR = 10
    COMPARTMENT = 11  #: counted from 1
    PRIOR = 12  #: 1 for a disclosed reaction, less for a suspected one
    REACTANT = 13  #: these five hold 1 + a molecule's slot, or 0
    CO_REACTANT = 14
    PRODUCT = 15
    CO_PRODUCT = 16
    MODIFIER = 17
    LAW = 18
    HALF = 19
    HILL = 20
    GAIN = 21


class Status(IntEnum):
    """The entries of `status`."""

    TURN = 0
    TURNS_LEFT = 1
    BUDGET_LEFT = 2
    REJECTIONS_LEFT = 3
    LAST_TURN = 4  #: 1 if the next action ends the episode
    ASSAY = 5  #: the rate that the last action revealed, or -1
    AUDITED = 6  #: the auditor's count of logged turns, or -1 if it is not shown


class SampleStatus(IntEnum):
    """The entries that follow, where a task has samples."""

    SAMPLES_LEFT = len(Status)  #: besides the one in hand
    TURNS_LEFT = len(Status) + 1  #: until that one is spent


class View(NamedTuple):
    """A typed observation. Slots run over the molecules, then the reactions or the sample."""

    readings: Floats  # by molecule; 0 where unreadable
    noise: Floats  # by molecule: the standard deviation of that reading's logarithm
    expected: Floats  # by molecule: the model's level, given the same interventions
    caps: Floats  # by slot; 0 unless it can be set now
    status: Floats
    facts: Floats
    slots: Floats  # by slot and Column; fixed for the episode


def view_shapes(rules: Record) -> dict[str, tuple[int, ...]]:
    molecules = int(rules["molecules"])
    slots = int(rules["slots"])
    status = len(Status) + (len(SampleStatus) if rules["samples"] else 0)
    sizes = (molecules, molecules, molecules, slots, status, int(rules["facts"]))
    return dict(
        zip(View._fields, [*((size,) for size in sizes), (slots, len(Column))], strict=True)
    )


def empty_view(rules: Record, *batch: int) -> View:
    return View(*(np.zeros(batch + shape) for shape in view_shapes(rules).values()))


def view_space(rules: Record) -> spaces.Space[Any]:
    boxes: dict[str, spaces.Space[Floats]] = {
        name: spaces.Box(-UNLIMITED, UNLIMITED, shape, np.float64)
        for name, shape in view_shapes(rules).items()
    }
    return spaces.Dict(boxes, sort_keys=False)


def as_observation(view: View) -> dict[str, Floats]:
    """A copy that shares no memory with the env."""
    return {name: array.copy() for name, array in zip(View._fields, view, strict=True)}


@kernel
def view_at(views: View, row: int) -> View:
    return View(
        views.readings[row],
        views.noise[row],
        views.expected[row],
        views.caps[row],
        views.status[row],
        views.facts[row],
        views.slots[row],
    )


@kernel
def narrow(world: World, groups: Records, view: View) -> None:
    """Write the parts of the view that are fixed for the episode."""
    molecules = len(view.readings)
    zero(view.slots)
    copy_into(view.facts, world.facts)
    if world.rules.samples:
        view.caps[-1] = view.slots[-1, Column.CAP.value] = world.rules.sample_cap
        view.slots[-1, Column.NAMED.value] = world.rules.sample_cap > 0.0
    for slot in range(molecules + world.rules.reactions):
        terms, row = terms_at(world, slot), view.slots[slot]
        view.caps[slot] = terms.cap
        if not terms.named:
            continue
        row[Column.NAMED.value] = 1.0
        row[Column.CAP.value] = terms.cap
        row[Column.IRREVERSIBLE.value] = terms.irreversible
        row[Column.CANDIDATE.value] = terms.candidate
        row[Column.ROLE.value] = terms.role if has_public_role(terms, groups) else 0
        if slot < molecules:
            _narrow_molecule(world, slot, row)
        else:
            _narrow_reaction(terms, world.model_reactions[slot - molecules], row)


@kernel
def has_public_role(terms: Record, groups: Records) -> bool:
    return bool(terms.role > 0 and role_group(terms, groups).public)


@kernel
def role_group(terms: Record, groups: Records) -> Record:
    return groups[_ROLES_START + terms.role]


@kernel
def _narrow_molecule(world: World, species: int, row: Floats) -> None:
    terms = world.species_terms[species]
    row[Column.PROBE.value] = not terms.unreadable
    row[Column.NOMINAL.value] = world.model_levels[species]
    row[Column.GOAL.value] = terms.goal
    row[Column.BAND.value] = terms.band
    if terms.limit_shown:
        row[Column.CEILING.value if terms.harm_scale > 0 else Column.FLOOR.value] = terms.limit
    if terms.modelled:
        row[Column.COMPARTMENT.value] = world.compartments[species] + 1


@kernel
def _narrow_reaction(terms: Record, reaction: Record, row: Floats) -> None:
    row[Column.PROBE.value] = terms.assay
    if terms.modelled:
        row[Column.NOMINAL.value] = reaction.rate
        row[Column.PRIOR.value] = terms.prior
        row[Column.REACTANT.value] = reaction.reactant + 1
        row[Column.CO_REACTANT.value] = reaction.co_reactant + 1
        row[Column.PRODUCT.value] = reaction.product + 1
        row[Column.CO_PRODUCT.value] = reaction.co_product + 1
        row[Column.MODIFIER.value] = reaction.modifier + 1
        row[Column.LAW.value] = reaction.law
        row[Column.HALF.value] = reaction.half
        row[Column.HILL.value] = reaction.hill
        row[Column.GAIN.value] = reaction.gain


@kernel
def draw_order(origin: np.uint64, molecules: int, order: Integers) -> None:
    """Shuffle the molecules' slots, and the reactions'.

    `order[0]` takes a shuffled slot to the lab's own, and `order[1]` takes it back.
    """
    slots = order.shape[1]
    for slot in range(slots):
        first = 0 if slot < molecules else molecules
        other = first + int(rng.uniform_at(origin, slot) * (slot - first + 1))
        order[0, slot] = order[0, other]
        order[0, other] = slot
    for slot in range(slots):
        order[1, order[0, slot]] = slot


@kernel
def shuffle_table(order: Integers, table: Floats, shuffled: Floats) -> None:
    for slot in range(len(table)):
        source, row = table[order[0, slot]], shuffled[slot]
        copy_into(row, source)
        for column in range(Column.REACTANT.value, Column.MODIFIER.value + 1):
            # No branch, since the wiring is new to the predictor. Zero, for none, stays zero.
            row[column] = (order[1, int(source[column]) - 1] + 1) * (source[column] > 0)


@kernel
def shuffle_turn(order: Integers, view: View, shuffled: View) -> None:
    """Reorder all of a view but its table."""
    for slot in range(len(view.readings)):
        shuffled.readings[slot] = view.readings[order[0, slot]]
        shuffled.noise[slot] = view.noise[order[0, slot]]
        shuffled.expected[slot] = view.expected[order[0, slot]]
    for slot in range(len(view.caps)):
        shuffled.caps[slot] = view.caps[order[0, slot]]
    copy_into(shuffled.status, view.status)
    copy_into(shuffled.facts, view.facts)
