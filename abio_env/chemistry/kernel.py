"""The integrator that advances every world."""

import numpy as np

from abio_env.arrays import Floats, Records
from abio_env.chemistry.network import NOTHING, Network, mass_action_flux
from abio_env.compiled import compiled, kernel

TOLERANCE = 1e-6
FAILED = 0.0

_A = np.array(
    [
        [1 / 5, 0, 0, 0, 0, 0],
        [3 / 40, 9 / 40, 0, 0, 0, 0],
        [44 / 45, -56 / 15, 32 / 9, 0, 0, 0],
        [19372 / 6561, -25360 / 2187, 64448 / 6561, -212 / 729, 0, 0],
        [9017 / 3168, -355 / 33, 46732 / 5247, 49 / 176, -5103 / 18656, 0],
        [35 / 384, 0, 500 / 1113, 125 / 192, -2187 / 6784, 11 / 84],
    ]
)
_E = np.array([71 / 57600, 0, -71 / 16695, 71 / 1920, -17253 / 339200, 22 / 525, -1 / 40])


@compiled
def scratch_for(species: int, reactions: int, program: Floats) -> Floats:
    """Working memory for worlds of up to this size."""
    return np.zeros(9 * species)


@kernel
def fluxes(
    levels: Floats, reactions: Records, program: Floats, out: Floats, scratch: Floats
) -> None:
    """Write each reaction's flux to `out`."""
    for row in range(len(reactions)):
        out[row] = mass_action_flux(reactions[row], levels)


@kernel
def _slopes(levels: Floats, reactions: Records, out: Floats) -> None:
    for i in range(len(out)):
        out[i] = 0.0
    for row in range(len(reactions)):
        reaction = reactions[row]
        if reaction["rate"] == 0.0:
            continue
        flux = mass_action_flux(reaction, levels)
        for end in (reaction["reactant"], reaction["co_reactant"]):
            if end != NOTHING:
                out[end] -= flux
        for end in (reaction["product"], reaction["co_product"]):
            if end != NOTHING:
                out[end] += flux * reaction["gain"]


@kernel
def integrate(
    levels: Floats,
    reactions: Records,
    program: Floats,
    duration: float,
    step: float,
    tolerance: float,
    scratch: Floats,
) -> float:
    """Advance `levels` in place. Return the `step` for the next call, or FAILED."""
    n = len(levels)
    now, trial = scratch[7 * n : 8 * n], scratch[8 * n : 9 * n]
    for i in range(n):
        now[i] = levels[i]
    step = step if step > 0.0 else 0.05
    left = duration
    _slopes(now, reactions, scratch[:n])
    for _ in range(100_000):
        if left <= 0.0:
            for i in range(n):
                levels[i] = max(now[i], 0.0)
            return step
        size = min(step, left)
        for stage in range(6):
            for i in range(n):
                total = 0.0
                for j in range(stage + 1):
                    total += _A[stage, j] * scratch[j * n + i]
                trial[i] = now[i] + size * total
            _slopes(trial, reactions, scratch[(stage + 1) * n : (stage + 2) * n])
        error = 1e-10
        for i in range(n):
            total = 0.0
            for j in range(7):
                total += _E[j] * scratch[j * n + i]
            error = max(error, abs(size * total) / (tolerance * (1e-3 + abs(now[i]))))
            if not abs(trial[i]) < 1e30:
                error = 1e10
        if error <= 1.0:
            left -= size
            for i in range(n):
                now[i] = trial[i]
                scratch[i] = scratch[6 * n + i]
        if error > 1.0 or size == step:
            step = size * min(5.0, max(0.2, 0.9 * error**-0.2))
    return FAILED


@compiled
def advance(
    levels: Floats,
    reactions: Records,
    program: Floats,
    duration: float,
    steps: Floats,
    tolerance: float = TOLERANCE,
) -> np.ndarray:
    """Advance a batch of worlds in place, and say which succeeded."""
    scratch = scratch_for(levels.shape[1], reactions.shape[1], program)
    for world in range(len(levels)):
        steps[world] = integrate(
            levels[world], reactions[world], program, duration, steps[world], tolerance, scratch
        )
    return steps != FAILED


def trajectory(network: Network, times: Floats, tolerance: float = TOLERANCE) -> Floats:
    """The levels at each of the rising `times`, the network's own being those at time zero."""
    levels = network.levels.astype(np.float64)
    scratch = scratch_for(len(levels), len(network.reactions), network.program)
    path = np.empty((len(times), len(levels)))
    step = 0.0
    for row, duration in enumerate(np.diff(times, prepend=0.0)):
        step = integrate(
            levels, network.reactions, network.program, duration, step, tolerance, scratch
        )
        if step == FAILED:
            raise ArithmeticError(f"The world cannot be integrated as far as time {times[row]:g}.")
        path[row] = levels
    return path
