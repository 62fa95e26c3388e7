"""Building an answer by picks, which cost nothing, take no turn and cannot repeat.

`picks` holds the answer's slots so far, and `cursor` is where its next item goes.
"""

from abio_env.arrays import Integers, Record
from abio_env.chemistry.network import NOTHING
from abio_env.compiled import kernel
from abio_env.lab.moves import Reason, Verb
from abio_env.tasks.answers.compare import holds, item_code
from abio_env.tasks.answers.picks import EDGE

PICKED = -1  # in place of a verb: the answer grew, and no turn passes


@kernel
def place_for(
    picks: Integers, cursor: int, rules: Record, notes: Record, slot: int, as_product: bool
) -> int:
    """Where in the answer a pick would go, or NOTHING if it may not be made."""
    if rules.item_width != EDGE:
        is_candidate = notes.candidate and not as_product
        return cursor if is_candidate and not holds(picks[:cursor], slot + 1, 1) else NOTHING
    side = cursor + (2 if as_product else 0)
    if slot >= rules.molecules or not notes.named:
        return NOTHING
    if picks[side] == slot or picks[side + 1] != NOTHING:
        return NOTHING
    return side if picks[side] == NOTHING else side + 1


@kernel
def pick(
    picks: Integers, cursor: Integers, rules: Record, slot: int, place: int
) -> tuple[int, int, float]:
    """Put a slot in its place, and give the move that this makes. A choice is committed at once."""
    if place == NOTHING:
        return Verb.INVALID.value, Reason.BAD_PICK.value, 0.0
    picks[place] = slot
    cursor[0] += rules.has_answer and rules.item_width == 1 and not rules.one_item
    return Verb.COMMIT.value if rules.one_item else PICKED, NOTHING, 0.0


@kernel
def can_close_edge(picks: Integers, cursor: int, rules: Record) -> bool:
    if rules.item_width != EDGE or cursor + EDGE == len(picks):
        return False
    code = item_code(picks, cursor, EDGE)
    return code != 0 and not holds(picks[:cursor], code, EDGE)


@kernel
def close_edge(picks: Integers, cursor: Integers, rules: Record) -> tuple[int, int, float]:
    """Go on from the edge in hand to the next, and give the move that this makes."""
    if not can_close_edge(picks, cursor[0], rules):
        return Verb.INVALID.value, Reason.BAD_PICK.value, 0.0
    cursor[0] += EDGE
    return PICKED, NOTHING, 0.0
