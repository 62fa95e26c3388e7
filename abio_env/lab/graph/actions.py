"""What the Graph view's actions mean, and which of them are legal."""

from abio_env.arrays import Flags, Floats, Record
from abio_env.chemistry.network import NOTHING
from abio_env.compiled import kernel
from abio_env.compiled.memory import zero
from abio_env.lab.graph.layout import (
    COMMIT,
    FIRST_FRACTION,
    FIRST_SLOT,
    FRACTIONS,
    MEASURE,
    NEXT_EDGE,
    NUDGE,
    NUDGE_UP,
    PICK,
    PICK_PRODUCT,
    REST,
    SLOT_ACTIONS,
    WAIT,
)
from abio_env.lab.graph.memory import Memory
from abio_env.lab.moves import Reason, Verb
from abio_env.lab.numeric.picking import can_close_edge, close_edge, pick, place_for
from abio_env.lab.rules.applying import affordable
from abio_env.lab.view import Column, View
from abio_env.tasks.world import LEVER_RANGE


@kernel
def decode(view: View, memory: Memory, rules: Record, action: int) -> tuple[int, int, float]:
    """An action's verb, slot and value. A pick goes into the answer here and now."""
    picks, cursor = memory.picks, memory.cursor
    if action in (WAIT, COMMIT):
        return Verb.WAIT.value if action == WAIT else Verb.COMMIT.value, NOTHING, 1.0
    if action == NEXT_EDGE:
        return close_edge(picks, cursor, rules)
    slot, choice = divmod(action - FIRST_SLOT, SLOT_ACTIONS)
    if action < 0 or slot >= len(memory.notes):
        return Verb.INVALID.value, Reason.UNKNOWN_VERB.value, 0.0
    notes = memory.notes[slot]
    if choice in (PICK, PICK_PRODUCT):
        place = place_for(picks, cursor[0], rules, notes, slot, choice == PICK_PRODUCT)
        return pick(picks, cursor, rules, slot, place)
    if slot >= len(view.caps):
        return Verb.INVALID.value, Reason.UNKNOWN_VERB.value, 0.0
    if choice == MEASURE:
        return Verb.MEASURE.value, slot, 0.0
    return Verb.INTERVENE.value, slot, setting(view.slots[slot], notes.setting, choice)


@kernel
def setting(row: Floats, present: float, choice: int) -> float:
    """The value that a choice gives the lever in this row of the view's table."""
    cap: float = row[Column.CAP.value]
    if choice >= FIRST_FRACTION:
        return float(FRACTIONS[choice - FIRST_FRACTION] * cap)
    if choice != REST:
        return min(present * NUDGE if choice == NUDGE_UP else present / NUDGE, cap)
    told = row[Column.NOMINAL.value] or row[Column.COMPARTMENT.value] or row[Column.PRIOR.value]
    return min(float(max(row[Column.NOMINAL.value], 0.0)), cap) if told else cap / LEVER_RANGE


@kernel
def settings(row: Floats, present: float, values: Floats) -> None:
    """Write the value of each choice from REST on."""
    for choice in range(REST, SLOT_ACTIONS):
        values[choice - REST] = setting(row, present, choice)


@kernel
def write_mask(view: View, memory: Memory, rules: Record, mask: Flags) -> None:
    picks, cursor = memory.picks, memory.cursor[0]
    can_measure = affordable(rules, view, Verb.MEASURE.value)
    can_intervene = affordable(rules, view, Verb.INTERVENE.value)
    zero(mask)
    mask[WAIT], mask[COMMIT] = True, not rules.one_item
    mask[NEXT_EDGE] = can_close_edge(picks, cursor, rules)
    for slot in range(len(memory.notes)):
        notes, legal = memory.notes[slot], mask[FIRST_SLOT + slot * SLOT_ACTIONS :]
        legal[MEASURE] = can_measure & notes.probe
        legal[PICK] = place_for(picks, cursor, rules, notes, slot, False) != NOTHING
        legal[PICK_PRODUCT] = place_for(picks, cursor, rules, notes, slot, True) != NOTHING
        settable = can_intervene and slot < len(view.caps) and view.caps[slot] > 0
        for choice in range(REST, SLOT_ACTIONS):
            legal[choice] = settable
