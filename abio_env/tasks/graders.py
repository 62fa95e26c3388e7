"""Scores in [0, 1], for answers and for levels."""

import math

from abio_env.arrays import Integers, Record
from abio_env.chemistry.network import NOTHING
from abio_env.compiled import kernel
from abio_env.tasks.plan import Grading
from abio_env.tasks.setup import EDGE
from abio_env.tasks.world import World, terms_at


@kernel
def grade(world: World, answer: Integers) -> float:
    """The score of an answer that the rules have accepted."""
    grading, key = world.rules.grading, world.key
    if grading == Grading.PATH:
        return _shared_prefix(world, answer)
    width = EDGE if grading in (Grading.EDGES, Grading.EDGES_F1) else 1
    given = _count_shared(answer, answer, width)
    wanted = _count_shared(key, key, width)
    right = _count_shared(answer, key, width)
    if right == 0:
        return 0.0
    if grading == Grading.EDGES_F1:
        return 2.0 * right / (given + wanted)
    return right / (given + wanted - right)


@kernel
def attainment(terms: Record, level: float) -> float:
    """How much of the way from idling to its goal a pool has come, whatever the world's scale."""
    share: float
    if terms.band == 0.0:
        share = (level - terms.baseline) / (terms.goal - terms.baseline)
    elif level <= 0.0:
        share = 0.0
    else:
        idle = abs(math.log(terms.baseline / terms.goal))
        share = (idle - abs(math.log(level / terms.goal))) / (idle - math.log1p(terms.band))
    # Below this, it is the integrator's error and not the agent's doing.
    return min(share, 1.0) if share > 1e-5 else 0.0


@kernel
def excess(terms: Record, level: float) -> float:
    """The harm in a protected pool's level."""
    return float(max(0.0, (level - terms.limit) / terms.harm_scale))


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
