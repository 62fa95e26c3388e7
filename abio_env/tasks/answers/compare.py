"""Picked answers against a world's key, in compiled code. A kind's traits choose the rule."""

from abio_env.arrays import Integers
from abio_env.chemistry.network import NOTHING
from abio_env.compiled import kernel
from abio_env.tasks.world import World, terms_at


@kernel
def grade(world: World, answer: Integers) -> float:
    """The score of an answer that the rules have accepted."""
    key, width = world.key, world.rules.item_width
    if world.rules.ordered:
        return _shared_prefix(world, answer)
    given = _count_shared(answer, answer, width)
    wanted = _count_shared(key, key, width)
    right = _count_shared(answer, key, width)
    if right == 0:
        return 0.0
    if world.rules.by_f1:
        return 2.0 * right / (given + wanted)
    return right / (given + wanted - right)


@kernel
def item_code(slots: Integers, start: int, width: int) -> int:
    """One number for a slot or an edge, the same in any order of reactants or products; 0: none."""
    if width == 1:
        return int(slots[start] + 1)
    code = 0
    for side in (start, start + 2):
        high, low = max(slots[side], slots[side + 1]), min(slots[side], slots[side + 1])
        code = code << 24 | (high + 1) << 12 | (0 if low == high else low + 1)
    return code


@kernel
def holds(slots: Integers, code: int, width: int) -> bool:
    """Whether an answer has the item with this code."""
    for start in range(0, len(slots), width):
        found = item_code(slots, start, width)
        if found in (code, 0):
            return found == code
    return False


@kernel
def _count_shared(items: Integers, others: Integers, width: int) -> int:
    """How many distinct items the two answers have in common."""
    count = 0
    for start in range(0, len(items), width):
        code = item_code(items, start, width)
        if code == 0:
            break
        count += holds(others, code, width) and not holds(items[:start], code, width)
    return count


@kernel
def _shared_prefix(world: World, answer: Integers) -> float:
    given = shared = wanted = 0
    for slot in world.key:
        wanted += slot != NOTHING
    for slot in answer:
        # The endpoints are no candidates: they may be repeated, and earn nothing.
        if slot != NOTHING and terms_at(world, slot).candidate:
            shared += shared == given and world.key[given] == slot
            given += 1
    return shared / max(given, wanted, 1)
