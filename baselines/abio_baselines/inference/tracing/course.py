"""An episode's time course, made linear in whatever flows a model lacks.

Each turn is simulated from an estimate of where it began, and the gaps between the turns are
carried forward to first order (multiple shooting: Bock and Plitt, 1984). So even a poor model is
linearised near the levels that were really seen. All levels here are multiples of the resting ones.
"""

from typing import NamedTuple

import numpy as np

from abio_env.arrays import Flags, Floats, Records
from abio_env.chemistry.kernel import advance
from abio_env.chemistry.network import NO_PROGRAM

# By moment of a turn: its start, middle and end.
_SIMPSON = np.array([1.0, 4.0, 1.0]) / 6
_CAUGHT_UP = np.array([0.0, 0.6, 1.0])  # the share that has built up of what the model misses

_NUDGE = 0.02  # the step of a finite difference
_TOLERANCE = 1e-4


class Course(NamedTuple):
    """A reading is one molecule at the end of one turn."""

    moments: Floats  # by moment and molecule: the levels along the way
    predicted: Floats  # by reading
    responses: Floats  # by reading, moment and molecule: its rise, for an inflow of a pool a turn

    def rise(self, inflows: Floats) -> Floats:
        """By reading, the effect of inflows that are given by moment and molecule."""
        return np.tensordot(self.responses, inflows)


def linearise(
    starts: Floats,
    ends: Floats,
    pulsed: Flags,
    reactions: Records,
    resting: Floats,
    turn_length: float,
) -> Course:
    """The first three are by turn. A pulsed molecule's start is exact, and the rest are guesses."""
    turns, count = starts.shape
    moments, carried = [starts], np.tile(np.eye(count), (turns, 1, 1, 1))
    rows, stretch = np.tile(reactions, (turns * (count + 1), 1)), turn_length / 2
    for _ in _SIMPSON[1:]:
        batch = (moments[-1][:, None] + _NUDGE * np.eye(count + 1, count)) * resting
        steps = np.zeros(len(rows))
        advance(batch.reshape(-1, count), rows, NO_PROGRAM, stretch, steps, _TOLERANCE)
        batch /= resting
        slopes = (batch[:, :-1] - batch[:, -1:]).swapaxes(1, 2) / _NUDGE
        moments.append(batch[:, -1])
        carried = np.concatenate([slopes[:, None] @ carried, carried[:, -1:]], axis=1)

    # `carried[turn, moment]` now takes a small change from that moment to the end of the turn.
    predicted = np.ones((turns + 1, count))
    responses = np.zeros((turns + 1, count, turns, len(_SIMPSON), count))
    for turn in range(turns):
        onward = carried[turn, 0] * ~pulsed[turn]
        predicted[turn + 1] = moments[-1][turn] + onward @ (predicted[turn] - starts[turn])
        responses[turn + 1] = np.tensordot(onward, responses[turn], 1)
        responses[turn + 1, :, turn] = carried[turn].swapaxes(0, 1) * _SIMPSON[:, None]
    path = np.stack(moments, axis=1) + _CAUGHT_UP[:, None] * (ends - moments[-1])[:, None]
    return Course(
        path.clip(0.0).reshape(-1, count),
        predicted[1:].ravel(),
        responses[1:].reshape(turns * count, -1, count),
    )
