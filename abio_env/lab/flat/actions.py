"""What the Flat view's actions mean, and which of them are legal."""

from abio_env.arrays import Flags, Record
from abio_env.chemistry.network import NOTHING
from abio_env.compiled import kernel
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
from abio_env.lab.moves import Reason, Verb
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
