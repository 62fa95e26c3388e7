"""The explicit Runge-Kutta pair of orders 5 and 4 of Tsitouras (2011).

It has the form of Dormand and Prince's, and needs a tenth fewer steps on generated worlds.
"""

import numpy as np

from abio_env.arrays import Floats
from abio_env.chemistry.solver.control import error_norm
from abio_env.chemistry.solver.evaluation import fill_registers, multiply
from abio_env.chemistry.solver.system import BLANKS, System
from abio_env.compiled import fused, kernel
from abio_env.compiled.vectors import (
    LANES,
    Pointer,
    Vector,
    at,
    load,
    multiply_add,
    spread,
    store,
)

ORDER = 5
LAST = 6  # this stage is the derivative at the step's end, and so the next step's first
STABLE = 3.5  # the largest step times decay rate that does not blow up

_ROWS = [
    [0.161],
    [-0.008480655492356989, 0.335480655492357],
    [2.8971530571054935, -6.359448489975075, 4.3622954328695815],
    [5.325864828439257, -11.748883564062828, 7.4955393428898365, -0.09249506636175525],
    [
        *(5.86145544294642, -12.92096931784711, 8.159367898576159),
        *(-0.071584973281401, -0.028269050394068383),
    ],
    [
        *(0.09646076681806523, 0.01, 0.4798896504144996),
        *(1.379008574103742, -3.290069515436081, 2.324710524099774),
    ],
]
_ERROR = np.array(
    [
        *(0.00178001105222577714, 0.0008164344596567469, -0.007880878010261995),
        *(0.1447110071732629, -0.5823571654525552, 0.45808210592918697, -1 / 66),
    ]
)
# Rows are padded with zeros on the left, so that every stage sums the six latest vectors.
_A = np.array([[0.0] * (LAST - len(row)) + row for row in _ROWS])
_APART = np.subtract(_ROWS[-1], [*_ROWS[-2], 0.0])


@fused
def attempt(system: System, step: float, tolerance: float) -> float:
    """Put the levels one step on into the registers, and return the step's error."""
    width, stages, size = system.width, system.stages, spread(step)
    for stage in range(LAST):
        latest = at(stages, (stage - BLANKS) * width)
        for block in range(0, width, LANES):
            derivative = _sum_of_six(_A[stage], at(latest, block), width)
            store(system.registers, block, multiply_add(size, derivative, load(system.now, block)))
        fill_registers(system)
        multiply(system, system.registers, at(stages, (stage + 1) * width))
    errors = at(stages, (LAST + 1) * width)
    for block in range(0, width, LANES):
        error = _sum_of_six(_ERROR[1:], at(stages, width + block), width)
        store(errors, block, size * multiply_add(spread(_ERROR[0]), load(stages, block), error))
    return error_norm(system, errors, tolerance)


@fused
def _sum_of_six(weights: Floats, vectors: Pointer, stride: int) -> Vector:
    total = spread(weights[0]) * load(vectors, 0)
    total = multiply_add(spread(weights[1]), load(vectors, stride), total)
    total = multiply_add(spread(weights[2]), load(vectors, 2 * stride), total)
    total = multiply_add(spread(weights[3]), load(vectors, 3 * stride), total)
    total = multiply_add(spread(weights[4]), load(vectors, 4 * stride), total)
    return multiply_add(spread(weights[5]), load(vectors, 5 * stride), total)


@kernel
def is_stability_limited(system: System) -> bool:
    """Whether stability, not accuracy, limited the step just tried (Hairer and Wanner, IV.2).

    The last two stages fall at the same time, so their differences estimate the fastest rate.
    """
    width, stages = system.width, system.stages
    derivatives_apart = levels_apart = 0.0
    for species in range(system.size):
        gap = 0.0
        for stage in range(LAST):
            gap += _APART[stage] * stages[stage * width + species]
        change = stages[LAST * width + species] - stages[(LAST - 1) * width + species]
        levels_apart += gap * gap
        derivatives_apart += change * change
    return derivatives_apart > (0.5 * STABLE) ** 2 * levels_apart
