"""The explicit Runge-Kutta pair of orders 5 and 4 (Dormand and Prince 1980)."""

import numpy as np

from abio_env.chemistry.solver.control import judge
from abio_env.chemistry.solver.native import (
    LANES,
    at,
    inlined,
    inner,
    load,
    multiply_add,
    spread,
    store,
)
from abio_env.chemistry.solver.system import System, fill_registers, multiply

ORDER = 5
LAST = 6  # this stage is the slope at the step's end, and so the next step's first
STABLE = 3.3  # the largest step times decay rate that does not blow up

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
_ERROR = np.array([71 / 57600, 0, -71 / 16695, 71 / 1920, -17253 / 339200, 22 / 525, -1 / 40])


@inlined
def attempt(system: System, step: float, tolerance: float) -> float:
    """Put the levels one step on into the registers, and return the step's error."""
    width, stages = system.width, system.stages
    for stage in range(LAST):
        for block in range(0, width, LANES):
            level = load(system.now, block)
            for earlier in range(stage + 1):
                weight = spread(step * _A[stage, earlier])
                level = multiply_add(weight, load(stages, earlier * width + block), level)
            store(system.registers, block, level)
        fill_registers(system)
        multiply(system, system.registers, at(stages, (stage + 1) * width))
    errors = at(stages, (LAST + 1) * width)
    for block in range(0, width, LANES):
        error = spread(0.0)
        for stage in range(LAST + 1):
            weight = spread(step * _ERROR[stage])
            error = multiply_add(weight, load(stages, stage * width + block), error)
        store(errors, block, error)
    return judge(system, errors, tolerance)


@inner
def held_back(system: System) -> bool:
    """Whether stability, not accuracy, limited the step just tried (Hairer and Wanner, IV.2).

    The last two stages fall at the same time, so their differences estimate the fastest rate.
    """
    width, stages = system.width, system.stages
    slopes_apart = levels_apart = 0.0
    for species in range(system.size):
        gap = 0.0
        for stage in range(LAST):
            gap += (_A[LAST - 1, stage] - _A[LAST - 2, stage]) * stages[stage * width + species]
        change = stages[LAST * width + species] - stages[(LAST - 1) * width + species]
        levels_apart += gap * gap
        slopes_apart += change * change
    return slopes_apart > (0.5 * STABLE) ** 2 * levels_apart
