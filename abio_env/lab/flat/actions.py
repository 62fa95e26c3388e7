"""What the Flat view's actions mean, and which of them are legal."""

from abio_env.arrays import Flags, Integers, Record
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
from abio_env.lab.rules import affordable
from abio_env.lab.view import Column, View
from abio_env.tasks.answers.compare import holds, item_code
from abio_env.tasks.answers.picks import EDGE

PICKED = -1  # in place of a verb: the answer grew, and no turn passes


@kernel
def decode(view: View, memory: Memory, rules: Record, action: int) -> tuple[int, int, float]:
    """An action's verb, slot and value. A pick goes into the answer here and now."""
    slots, picks, cursor = len(view.caps), memory.picks, memory.cursor[0]
    slot, choice = divmod(action, SLOT_ACTIONS)
    if not 0 <= action < slots * SLOT_ACTIONS + FIRST_OPTION + rules.options:
        return Verb.INVALID.value, Reason.UNKNOWN_VERB.value, 0.0
    if slot >= slots:
        choice = action - slots * SLOT_ACTIONS
        if choice in (WAIT, COMMIT):
            return Verb.WAIT.value if choice == WAIT else Verb.COMMIT.value, NOTHING, 1.0
        if choice == NEXT_EDGE:
            if not _can_close_edge(picks, cursor, rules):
                return Verb.INVALID.value, Reason.BAD_PICK.value, 0.0
            memory.cursor[0] += EDGE
            return PICKED, NOTHING, 0.0
        slot, place = slots + choice - FIRST_OPTION, 0
    elif choice == MEASURE:
        return Verb.MEASURE.value, slot, 0.0
    elif choice < PICK:
        cap = view.slots[slot, Column.CAP.value]
        return Verb.INTERVENE.value, slot, FRACTIONS[choice - 1] * cap
    else:
        place = _place_for(picks, cursor, rules, memory.notes[slot], slot, choice)
        if place == NOTHING:
            return Verb.INVALID.value, Reason.BAD_PICK.value, 0.0
    picks[place] = slot
    memory.cursor[0] += rules.has_answer and rules.item_width == 1 and not rules.one_item
    return Verb.COMMIT.value if rules.one_item else PICKED, NOTHING, 0.0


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
            for choice in (PICK, PICK_PRODUCT):
                legal[choice] = _place_for(picks, cursor, rules, notes, slot, choice) != NOTHING
    others = mask[slots * SLOT_ACTIONS :]
    others[:] = True
    others[COMMIT] = not rules.one_item
    others[NEXT_EDGE] = _can_close_edge(picks, cursor, rules)


@kernel
def _place_for(
    picks: Integers, cursor: int, rules: Record, notes: Record, slot: int, choice: int
) -> int:
    """Where in the answer a pick would go, or NOTHING if it may not be made."""
    if rules.item_width != EDGE:
        is_candidate = choice == PICK and notes.candidate
        return cursor if is_candidate and not holds(picks[:cursor], slot + 1, 1) else NOTHING
    side = cursor + (2 if choice == PICK_PRODUCT else 0)
    if slot >= rules.molecules or not notes.named:
        return NOTHING
    if picks[side] == slot or picks[side + 1] != NOTHING:
        return NOTHING
    return side if picks[side] == NOTHING else side + 1


@kernel
def _can_close_edge(picks: Integers, cursor: int, rules: Record) -> bool:
    if rules.item_width != EDGE or cursor + EDGE == len(picks):
        return False
    code = item_code(picks, cursor, EDGE)
    return code != 0 and not holds(picks[:cursor], code, EDGE)
