"""The Graph view's observation: the evidence, the answer so far, and the time and budget left."""

import math

from abio_env.arrays import Flags, Integers, Record
from abio_env.chemistry.network import NOTHING
from abio_env.compiled import kernel, linked
from abio_env.compiled.memory import copy_into
from abio_env.lab.graph.actions import write_mask
from abio_env.lab.graph.layout import COUPLINGS, FEATURES, Coupling, Feature, Global
from abio_env.lab.graph.memory import Memory
from abio_env.lab.numeric.scaling import Vector, bounded, write_allowances
from abio_env.lab.view import Status, View
from abio_env.tasks.answers.picks import EDGE


@linked
def encode(view: View, memory: Memory, rules: Record, vector: Vector, mask: Flags) -> None:
    """Write the observation and the mask of legal actions."""
    picks, cursor, frame = memory.picks, memory.cursor[0], memory.frame[0]
    copy_into(vector, memory.vector)
    if rules.item_width == EDGE:
        for start in range(0, cursor, EDGE):
            _mark_edge(picks[start : start + EDGE], frame, vector)
        for end in range(EDGE):
            feature = Feature.LAST_PICKED.value if end < 2 else Feature.PRODUCT_IN_HAND.value
            if picks[cursor + end] != NOTHING:
                vector[picks[cursor + end] * FEATURES + feature] = 1.0
    else:
        for index in range(cursor):
            vector[picks[index] * FEATURES + Feature.PICKED.value] = 1.0
            vector[picks[index] * FEATURES + Feature.LAST_PICKED.value] = index == cursor - 1

    status, out = view.status, vector[frame.globals :]
    turns, budget = status[Status.TURNS_LEFT.value], status[Status.BUDGET_LEFT.value]
    write_allowances(status, rules, out[Global.TURNS_LEFT.value :])
    out[Global.AUDITED.value] = status[Status.AUDITED.value] / rules.max_turns
    out[Global.PICKS.value] = _log_count(cursor / rules.item_width)
    out[Global.COUNTDOWN.value] = _log_count(turns)
    out[Global.MEASURES_LEFT.value] = _log_count(_affordable(turns, budget, rules.measure_cost))
    out[Global.PULLS_LEFT.value] = _log_count(_affordable(turns, budget, rules.intervene_cost))
    write_mask(view, memory, rules, mask)


@kernel
def _log_count(count: float) -> float:
    return bounded(math.log(1.0 + count))


@kernel
def _affordable(turns: float, budget: float, price: float) -> float:
    """How many actions at this price the remaining turns and budget allow."""
    return turns if budget >= turns * price else budget / price


@kernel
def _mark_edge(edge: Integers, frame: Record, vector: Vector) -> None:
    """Flag a picked reaction (two reactants, two products) on its pairs, or as a source or sink."""
    for source in edge[:2]:
        for target in edge[2:]:
            if source != NOTHING and target != NOTHING:
                pair = (source * frame.molecules + target) * COUPLINGS
                vector[frame.couplings + pair + Coupling.PICKED.value] = 1.0
            elif source != NOTHING and edge[2] == NOTHING:
                vector[source * FEATURES + Feature.PICKED_DRAIN.value] = 1.0
            elif target != NOTHING and edge[0] == NOTHING:
                vector[target * FEATURES + Feature.PICKED_SUPPLY.value] = 1.0
