"""A turn's length for a model that does not say how fast it is."""

import numpy as np

from abio_env.chemistry.kernel import advance
from abio_env.chemistry.network import Network

LARGEST_LEVEL = 1e29  # so that a cap still fits the observation space
_DOUBLINGS = range(-40, 41)
_SAMPLES = 16  # in each doubling of time
_OSCILLATING = 0.15  # a plain relaxation bends by at most 0.06
_TURNS = 8  # in the time that it takes to settle, or to swing back


def natural_turns(network: Network, molecules: int) -> list[float]:
    """Candidate turn lengths, longest first: from the spans over which the levels curve most.

    It simulates over spans that double, and stops if the levels oscillate. The rates are unbalanced
    first, since a model may be published at its steady state.
    """
    levels, reactions = network.levels[None].copy(), network.reactions[None].copy()
    reactions["rate"] *= np.resize([1.2, 1 / 1.2, 1.0], reactions.shape)
    peaks, step = np.abs(levels[0, :molecules]) + 1e-300, np.zeros(1)
    bends: dict[float, float] = {}
    for doubling in _DOUBLINGS:
        span, path = 2.0**doubling, [levels[0, :molecules].copy()]
        while len(path) <= _SAMPLES and advance(
            levels, reactions, network.program, span / _SAMPLES, step
        ):
            path.append(levels[0, :molecules].copy())
        if len(path) <= _SAMPLES or np.abs(path).max() > LARGEST_LEVEL:
            break
        peaks = np.maximum(peaks, np.abs(path).max(axis=0))
        off_line = np.abs(path - np.linspace(path[0], path[-1], len(path))).max(axis=0)
        # Skip a level that is still speeding up: a power of time curves at every scale.
        moves = np.abs(np.diff(path, axis=0))
        bends[2 * span] = np.mean(off_line / peaks * (moves.argmax(axis=0) < _SAMPLES - 1))
        if bends[2 * span] > _OSCILLATING:
            break
    least = max([1e-4, *(bend / 2 for bend in bends.values())])
    return [float(f"{time / _TURNS:.1g}") for time in reversed(bends) if bends[time] >= least]
