"""An episode turn by turn. The journal has one entry a move, so a copy of the world plays again."""

import copy
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from abio_env.arrays import Floats
from abio_env.chemistry.network import NOTHING
from abio_env.lab.moves import Move, Verb
from abio_env.lab.rules import Bench, play
from abio_env.lab.view import Status

_ONE_TURN = Move(Verb.WAIT, value=1.0)


class Moment(NamedTuple):
    """The state at the start of a turn."""

    move: Move  # the one that led here
    levels: Floats
    readings: Floats
    assay: float
    sample_start: int  # the turn on which the sample in hand was fresh


def by_turn(bench: Bench, start: Moment, moves: Sequence[tuple[int, Move]]) -> Iterator[Moment]:
    """Every turn up to the bench's own. `moves` are the accepted ones, each with its turn."""
    twin = _rewound(bench, start.levels)
    acts = {turn: move for turn, move in moves if move.verb in (Verb.MEASURE, Verb.INTERVENE)}
    no_answer = np.full(bench.worlds.key.shape[1], NOTHING)
    yield start
    for turn in range(bench.episodes[0]["turn"]):
        move = acts.get(turn, _ONE_TURN)
        play(twin, 0, int(move.verb), int(move.slot), float(move.value), no_answer)
        yield Moment(
            move,
            twin.worlds.levels[0].copy(),
            twin.views.readings[0].copy(),
            float(twin.views.status[0, Status.ASSAY]),
            int(twin.episodes[0]["sample_start"]),
        )


def _rewound(bench: Bench, levels: Floats) -> Bench:
    """A copy at turn 0, which only the clock can end."""
    twin = copy.deepcopy(bench)
    worlds = twin.worlds
    worlds.levels[0] = levels
    worlds.reactions["rate"] = worlds.terms["mean_rate"][:, len(levels) :]
    worlds.rules["budget"] = math.inf
    twin.views.caps[:] = math.inf  # levers that have since been locked
    for field in ("turn", "step", "ending", "rejections", "renewals", "sample_start", "has_model"):
        twin.episodes[field] = 0
    return twin
