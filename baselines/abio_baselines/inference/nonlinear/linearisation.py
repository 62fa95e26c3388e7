"""An episode's time course, linearised in the inflows that a model may lack.

Each turn is simulated from an estimate of where it began, and the gaps between the turns are
carried forward to first order (multiple shooting: Bock and Plitt, 1984). So even a poor model is
linearised near the levels that were really seen. All levels here are multiples of the resting ones.
The fitter's forward sensitivities would need a column for each flux and molecule, at 4 to 7 times
the cost.
"""

from typing import NamedTuple

import numpy as np

from abio_env.arrays import Flags, Floats, Records
from abio_env.chemistry.kernel import advance
from abio_env.chemistry.network import NO_PROGRAM

# By quadrature node of a turn: its start, middle and end.
_SIMPSON = np.array([1.0, 4.0, 1.0]) / 6
_GAP_SHARE = np.array([0.0, 0.6, 1.0])  # the share of the turn's gap that has opened by then

_DIFFERENCE = 0.02  # the step of a finite difference
_TOLERANCE = 1e-4


class Linearisation(NamedTuple):
    """A reading is one molecule at the end of one turn."""

    nodes: Floats  # the levels, by node and molecule
    predicted: Floats  # by reading
    sensitivities: Floats  # by reading, node and molecule: its sensitivity to an inflow there

    def response(self, inflows: Floats) -> Floats:
        """By reading, the effect of inflows that are given by node and molecule."""
        return np.tensordot(self.sensitivities, inflows)


def linearise(
    starts: Floats,
    ends: Floats,
    pulsed: Flags,
    reactions: Records,
    resting: Floats,
    turn_length: float,
) -> Linearisation:
    """The first three are by turn. A pulsed molecule's start is exact, and the rest are guesses."""
    turns, count = starts.shape
    nodes, transitions = [starts], np.tile(np.eye(count), (turns, 1, 1, 1))
    rows, stretch = np.tile(reactions, (turns * (count + 1), 1)), turn_length / 2
    for _ in _SIMPSON[1:]:
        batch = (nodes[-1][:, None] + _DIFFERENCE * np.eye(count + 1, count)) * resting
        steps = np.zeros(len(rows))
        advance(batch.reshape(-1, count), rows, NO_PROGRAM, stretch, steps, _TOLERANCE)
        batch /= resting
        jacobians = (batch[:, :-1] - batch[:, -1:]).swapaxes(1, 2) / _DIFFERENCE
        nodes.append(batch[:, -1])
        transitions = np.hstack([jacobians[:, None] @ transitions, transitions[:, -1:]])

    # `transitions[turn, node]` is the state transition matrix from there to the turn's end.
    predicted = np.ones((turns + 1, count))
    sensitivities = np.zeros((turns + 1, count, turns, len(_SIMPSON), count))
    for turn in range(turns):
        onward = transitions[turn, 0] * ~pulsed[turn]
        predicted[turn + 1] = nodes[-1][turn] + onward @ (predicted[turn] - starts[turn])
        sensitivities[turn + 1] = np.tensordot(onward, sensitivities[turn], 1)
        sensitivities[turn + 1, :, turn] = transitions[turn].swapaxes(0, 1) * _SIMPSON[:, None]
    path = np.stack(nodes, axis=1) + _GAP_SHARE[:, None] * (ends - nodes[-1])[:, None]
    return Linearisation(
        path.clip(0.0).reshape(-1, count),
        predicted[1:].ravel(),
        sensitivities[1:].reshape(turns * count, -1, count),
    )
