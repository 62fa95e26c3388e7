"""An episode turn by turn. The journal has one entry a move, so a copy of the world plays again."""

import copy
import math
from collections import deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from abio_env.arrays import Floats
from abio_env.chemistry.network import NOTHING
from abio_env.lab.moves import Move, Verb
from abio_env.lab.rules.playing import play
from abio_env.lab.rules.state import BatchState
from abio_env.lab.view import Status
from abio_env.theories.protocol import release_all

_ONE_TURN = Move(Verb.WAIT, value=1.0)


class Moment(NamedTuple):
    """The state at the start of a turn."""

    move: Move  # the one that led here
    levels: Floats
    readings: Floats
    assay: float
    sample_start: int  # the turn on which the sample in hand was fresh


def by_turn(
    state: BatchState, start: Moment, moves: Sequence[tuple[int, Move]]
) -> Iterator[Moment]:
    """Every turn up to the state's own. `moves` are the accepted ones, each with its turn."""
    replica = _rewound(state, start.levels)
    acts = deque(each for each in moves if each[1].verb in (Verb.MEASURE, Verb.INTERVENE))
    no_answer = np.full(state.worlds.key.shape[1], NOTHING)
    yield start
    move = start.move
    for turn in range(state.episodes[0]["turn"]):
        while replica.episodes[0]["turn"] == turn and not replica.episodes[0]["ending"]:
            move = acts.popleft()[1] if acts and acts[0][0] == turn else _ONE_TURN
            play(replica, 0, move.request, no_answer)
        yield Moment(
            move,
            replica.worlds.levels[0].copy(),
            replica.views.readings[0].copy(),
            float(replica.views.status[0, Status.ASSAY]),
            int(replica.episodes[0]["sample_start"]),
        )


def _rewound(state: BatchState, levels: Floats) -> BatchState:
    """A copy at turn 0, which only the clock can end."""
    replica = copy.deepcopy(state)
    worlds = replica.worlds
    worlds.levels[0] = levels
    worlds.reactions["rate"] = worlds.terms["mean_rate"][:, len(levels) :]
    release_all(worlds.controls[0])
    worlds.rules["budget"] = math.inf
    replica.views.caps[:] = math.inf  # levers that have since been locked
    for field in ("turn", "step", "ending", "rejections", "renewals", "sample_start", "has_model"):
        replica.episodes[field] = 0
    return replica
