"""What the Flat view's actions mean, and which of them are legal."""

from collections.abc import Iterator

import numpy as np

from abio_env.arrays import Flags, Integers, Record
from abio_env.chemistry.network import NOTHING
from abio_env.compiled import kernel
from abio_env.lab.actions.lexicon import Lexicon
from abio_env.lab.flat.layout import (
    COMMIT,
    FIRST_OPTION,
    FRACTIONS,
    MEASURE,
    NEXT_EDGE,
    PICK,
    PICK_PRODUCT,
    SLOT_ACTIONS,
    WAIT,
    Memory,
)
from abio_env.lab.moves import Move, Reason, Verb
from abio_env.lab.numeric.picking import can_close_edge, close_edge, pick, place_for
from abio_env.lab.rules.applying import affordable
from abio_env.lab.view import Column, View
from abio_env.tasks.answers.picks import EDGE


@kernel
def decode(view: View, memory: Memory, rules: Record, action: int) -> tuple[int, int, float]:
    """An action's verb, slot and value. A pick goes into the answer here and now."""
    slots, picks, cursor = len(view.caps), memory.picks, memory.cursor
    slot, choice = divmod(action, SLOT_ACTIONS)
    if not 0 <= action < slots * SLOT_ACTIONS + FIRST_OPTION + rules.options:
        return Verb.INVALID.value, Reason.UNKNOWN_VERB.value, 0.0
    if slot >= slots:
        choice = action - slots * SLOT_ACTIONS
        if choice in (WAIT, COMMIT):
            return Verb.WAIT.value if choice == WAIT else Verb.COMMIT.value, NOTHING, 1.0
        if choice == NEXT_EDGE:
            return close_edge(picks, cursor, rules)
        return pick(picks, cursor, rules, slots + choice - FIRST_OPTION, 0)
    if choice == MEASURE:
        return Verb.MEASURE.value, slot, 0.0
    if choice < PICK:
        cap = view.slots[slot, Column.CAP.value]
        return Verb.INTERVENE.value, slot, FRACTIONS[choice - 1] * cap
    place = place_for(picks, cursor[0], rules, memory.notes[slot], slot, choice == PICK_PRODUCT)
    return pick(picks, cursor, rules, slot, place)


@kernel
def write_mask(view: View, memory: Memory, rules: Record, mask: Flags) -> None:
    slots, picks, cursor = len(view.caps), memory.picks, memory.cursor[0]
    can_measure = affordable(rules, view, Verb.MEASURE.value)
    can_intervene = affordable(rules, view, Verb.INTERVENE.value)
    untouched = rules.item_width != EDGE and cursor == 0
    for slot in range(slots):
        notes, legal = memory.notes[slot], mask[slot * SLOT_ACTIONS :]
        legal[MEASURE] = can_measure & notes.probe
        settable = can_intervene & (view.caps[slot] > 0)
        for choice in range(MEASURE + 1, PICK):
            legal[choice] = settable
        legal[PICK], legal[PICK_PRODUCT] = notes.candidate, False
        if not untouched:
            legal[PICK] = place_for(picks, cursor, rules, notes, slot, False) != NOTHING
            legal[PICK_PRODUCT] = place_for(picks, cursor, rules, notes, slot, True) != NOTHING
    others = mask[slots * SLOT_ACTIONS :]
    others[:] = True
    others[COMMIT] = not rules.one_item
    others[NEXT_EDGE] = can_close_edge(picks, cursor, rules)


def actions_for(lexicon: Lexicon, move: Move) -> Iterator[int]:
    """The Flat actions nearest to a move. A Commit takes one for each pick."""
    slots, first = len(lexicon.table), move.slot * SLOT_ACTIONS
    if move.verb == Verb.WAIT:
        yield slots * SLOT_ACTIONS + WAIT
    elif move.verb == Verb.MEASURE:
        yield first + MEASURE
    elif move.verb == Verb.INTERVENE:
        settings = FRACTIONS * lexicon.table[move.slot, Column.CAP]
        yield first + MEASURE + 1 + int(np.abs(settings - move.value).argmin())
    else:
        traits = lexicon.setup.plan.answer.traits
        picks = list(_picks(move.answer, slots, traits.item_width == EDGE))
        yield from picks
        if not (picks and traits.one_item):
            yield slots * SLOT_ACTIONS + COMMIT


def _picks(answer: Integers, slots: int, edges: bool) -> Iterator[int]:
    others = slots * SLOT_ACTIONS
    for place, slot in enumerate(answer.tolist()):
        if edges and place and place % EDGE == 0:
            yield others + NEXT_EDGE
        if slot >= slots:
            yield others + FIRST_OPTION + slot - slots
        elif slot != NOTHING:
            is_product = edges and place % EDGE >= EDGE // 2
            yield slot * SLOT_ACTIONS + (PICK_PRODUCT if is_product else PICK)
