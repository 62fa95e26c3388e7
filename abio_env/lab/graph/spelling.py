"""From any setting or answer to the Graph view's actions, for those who teach or convert."""

import numpy as np

from abio_env.arrays import Integers
from abio_env.chemistry.network import NOTHING
from abio_env.lab.graph.actions import settings
from abio_env.lab.graph.layout import (
    COMMIT,
    MEASURE,
    NEXT_EDGE,
    NUDGE_DOWN,
    NUDGE_UP,
    PICK,
    PICK_PRODUCT,
    REST,
    SLOT_ACTIONS,
    WAIT,
    slot_action,
)
from abio_env.lab.graph.sight import Sight
from abio_env.lab.moves import Move, Verb
from abio_env.tasks.answers.picks import EDGE


def next_action(sight: Sight, move: Move) -> int:
    """The action nearest to a move. A Commit takes several: ask again after each."""
    if move.verb == Verb.COMMIT:
        return _next_pick(sight, move.answer)
    if move.verb == Verb.WAIT:
        return WAIT
    if move.verb == Verb.MEASURE and move.slot >= 0:
        return slot_action(move.slot, MEASURE)
    in_table = 0 <= move.slot < len(sight.view.caps)
    if move.verb == Verb.INTERVENE and in_table and 0 <= move.value < np.inf:
        return nearest_setting(sight, move.slot, move.value)[0]
    return NEXT_EDGE + int(sight.mask[NEXT_EDGE:].argmin())  # one that will be rejected too


def nearest_setting(sight: Sight, slot: int, value: float) -> tuple[int, float]:
    """The action that brings a lever nearest to a value, and the value that it gives."""
    values = np.zeros(SLOT_ACTIONS - REST)
    settings(sight.view.slots[slot], float(sight.memory.notes["setting"][slot]), values)
    misses = np.abs(values - value)
    # A nudge may land on a fixed setting, which is the plainer thing to learn.
    misses[[NUDGE_DOWN - REST, NUDGE_UP - REST]] += 1e-6 * values.max()
    best = int(misses.argmin())
    return slot_action(slot, REST + best), float(values[best])


def _next_pick(sight: Sight, answer: Integers | None) -> int:
    """The next action on the way from the picks so far to this answer, and at last the Commit."""
    picks, cursor = sight.memory.picks, int(sight.memory.cursor[0])
    slots = [] if answer is None else answer.tolist()
    if sight.setup.rules[0]["item_width"] != EDGE:
        actions = (slot_action(slot, PICK) for slot in slots if slot >= 0)
        return next((action for action in actions if sight.mask[action]), COMMIT)
    *given, in_hand = _edges(picks[: cursor + EDGE].tolist())
    left = [edge for edge in _edges(slots) if edge not in given]
    fitting = [edge for edge in left if edge >= in_hand]
    if fitting and in_hand not in fitting:
        return min(fitting[0] - in_hand)
    return NEXT_EDGE if sight.mask[NEXT_EDGE] and left not in ([], [in_hand]) else COMMIT


def _edges(slots: list[int]) -> list[set[int]]:
    """Each edge as the actions that pick its ends."""
    sides = (PICK, PICK, PICK_PRODUCT, PICK_PRODUCT)
    return [
        {
            slot_action(slot, side)
            for slot, side in zip(slots[start : start + EDGE], sides, strict=True)
            if slot != NOTHING
        }
        for start in range(0, len(slots), EDGE)
    ]
