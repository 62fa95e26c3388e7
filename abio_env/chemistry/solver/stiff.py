"""The Rosenbrock method Rodas4, of orders 4 and 3 (Hairer and Wanner, Solving ODEs II, IV.7)."""

import numpy as np

from abio_env.chemistry.solver.control import HOPELESS, error_norm
from abio_env.chemistry.solver.evaluation import derivatives, fill_jacobian
from abio_env.chemistry.solver.system import System, copy
from abio_env.compiled import fused, kernel
from abio_env.compiled.vectors import (
    LANES,
    Pointer,
    as_integers,
    at,
    load,
    multiply_add,
    spread,
    store,
)

ORDER = 4
LAST = 7  # where an attempt leaves the derivative at its end

_GAMMA = 0.25
_FIFTH = [1.221224509226641, 6.019134481288629, 12.53708332932087, -0.6878860361058950]
# Each row gives the next stage's levels, and the last gives the result.
_A = np.array(
    [
        [1.544, 0, 0, 0, 0, 0],
        [0.9466785280815826, 0.2557011698983284, 0, 0, 0, 0],
        [3.314825187068521, 2.896124015972201, 0.9986419139977817, 0, 0, 0],
        [*_FIFTH, 0, 0],
        [*_FIFTH, 1, 0],
        [*_FIFTH, 1, 1],
    ]
)
_C = np.array(
    [
        [0, 0, 0, 0, 0],
        [-5.6688, 0, 0, 0, 0],
        [-2.430093356833875, -0.2063599157091915, 0, 0, 0],
        [-0.1073529058151375, -9.594562251023355, -20.47028614809616, 0, 0],
        [7.496443313967647, -10.24680431464352, -33.99990352819905, 11.70890893206160, 0],
        [
            *(8.083246795921522, -7.981132988064893, -31.52159432874371),
            *(16.31930543123136, -6.058818238834054),
        ],
    ]
)


@kernel
def linearise(system: System) -> float:
    """Store the Jacobian at `now`, and return the fastest rate on its diagonal."""
    width = system.width
    fill_jacobian(system, system.rest, at(system.rest, (2 * width + 1) * width))
    fastest = 0.0
    for species in range(system.size):
        fastest = max(fastest, abs(system.rest[species * (width + 1)]))
    return fastest


@kernel
def attempt(system: System, step: float, tolerance: float) -> float:
    """Put the levels one step on into the registers, and return the step's error."""
    size, width = system.size, system.width
    matrix = at(system.rest, width * width)
    pivots = as_integers(at(matrix, width * width))
    for place in range(0, size * width, LANES):
        store(matrix, place, spread(0.0) - load(system.rest, place))
    for species in range(size):
        matrix[species * (width + 1)] += 1.0 / (_GAMMA * step)
    _factorise(matrix, pivots, size, width)
    increments, derivative = at(system.stages, width), at(system.stages, LAST * width)
    copy(derivative, system.stages, width)
    for stage in range(len(_A)):
        increment = at(increments, stage * width)
        copy(increment, derivative, width)
        for earlier in range(stage):
            _add(increment, _C[stage, earlier] / step, at(increments, earlier * width), width)
        _solve(matrix, pivots, size, width, increment)
        copy(system.registers, system.now, width)
        for earlier in range(stage + 1):
            _add(system.registers, _A[stage, earlier], at(increments, earlier * width), width)
        derivatives(system, derivative)
    for species in range(size):
        if not np.isfinite(derivative[species]):
            return HOPELESS
    return error_norm(system, at(increments, (len(_A) - 1) * width), tolerance)


@fused
def _add(target: Pointer, weight: float, source: Pointer, width: int) -> None:
    for block in range(0, width, LANES):
        store(target, block, multiply_add(spread(weight), load(source, block), load(target, block)))


@fused
def _factorise(matrix: Pointer, pivots: Pointer, size: int, width: int) -> None:
    """LU by columns, with row pivoting, in place. Most entries are zero, and are skipped."""
    for k in range(size):
        column = at(matrix, k * width)
        pivot = k
        for row in range(k + 1, size):
            if abs(column[row]) > abs(column[pivot]):
                pivot = row
        pivots[k] = pivot
        column[pivot], column[k] = column[k], 1.0 / column[pivot]
        for row in range(k + 1, size):
            column[row] *= column[k]
        for later in range(k + 1, size):
            other = at(matrix, later * width)
            entry = other[pivot]
            other[pivot] = other[k]
            other[k] = entry
            if entry != 0.0:
                for row in range(k + 1, size):
                    other[row] -= entry * column[row]


@fused
def _solve(matrix: Pointer, pivots: Pointer, size: int, width: int, vector: Pointer) -> None:
    for k in range(size):
        entry = vector[pivots[k]]
        vector[pivots[k]] = vector[k]
        vector[k] = entry
        for row in range(k + 1, size):
            vector[row] -= entry * matrix[k * width + row]
    for k in range(size - 1, -1, -1):
        entry = vector[k] * matrix[k * width + k]
        vector[k] = entry
        for row in range(k):
            vector[row] -= entry * matrix[k * width + row]
