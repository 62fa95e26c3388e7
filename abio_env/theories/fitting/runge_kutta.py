"""Two Runge-Kutta methods of six stages, and the linear algebra of the implicit one."""

import numpy as np

from abio_env.arrays import Floats, Integers
from abio_env.compiled import fused, kernel
from abio_env.compiled.lanes import Vectors, vectors

STAGES = 6
EXPLICIT, IMPLICIT = range(2)
SOLUTION, ERROR = STAGES, STAGES + 1  # the rows of a tableau that follow those of its stages
GAMMA = 1 / 4  # the implicit method's diagonal, in every stage but the first

# Order 5, with an estimate of order 4 (Cash and Karp, 1990).
_CASH_KARP = [
    [1 / 5],
    [3 / 40, 9 / 40],
    [3 / 10, -9 / 10, 6 / 5],
    [-11 / 54, 5 / 2, -70 / 27, 35 / 27],
    [1631 / 55296, 175 / 512, 575 / 13824, 44275 / 110592, 253 / 4096],
    [37 / 378, 0, 250 / 621, 125 / 594, 0, 512 / 1771],
    [2825 / 27648, 0, 18575 / 48384, 13525 / 55296, 277 / 14336, 1 / 4],
]
# ESDIRK4(3)6L[2]SA: L-stable, order 4, with an estimate of order 3 (Kennedy and Carpenter, 2003).
_ESDIRK = [
    [1 / 4],
    [8611 / 62500, -1743 / 31250],
    [5012029 / 34652500, -654441 / 2922500, 174375 / 388108],
    [15267082809 / 155376265600, -71443401 / 120774400, 730878875 / 902184768, 2285395 / 8070912],
    [82889 / 524892, 0, 15625 / 83664, 69875 / 102672, -2260 / 8211],
    [82889 / 524892, 0, 15625 / 83664, 69875 / 102672, -2260 / 8211, GAMMA],
    [
        *(4586570599 / 29645900160, 0, 178811875 / 945068544),
        *(814220225 / 1159782912, -3700637 / 11593932, 61727 / 225920),
    ],
]
TABLEAUX = np.array(
    [[row + [0] * (STAGES - len(row)) for row in [[], *rows]] for rows in (_CASH_KARP, _ESDIRK)]
)
TABLEAUX[:, ERROR] -= TABLEAUX[:, SOLUTION]


@fused
def combine(out: Vectors, start: Vectors, stages: Vectors, weights: Floats, states: int) -> None:
    """out = start + the weighted sum of the first stages, which lie one after another."""
    for state in range(states):
        total = start[state]
        for stage in range(len(weights)):
            total += weights[stage] * stages[stage * states + state]
        out[state] = total


@kernel
def factor(
    matrix: Floats, pattern: Integers, entries: Integers, jacobian: Vectors, spans: Vectors
) -> None:
    """The LU factors of I - GAMMA * spans * Jacobian, with the diagonal inverted.

    All lanes must eliminate in one order, so there is no pivoting. The diagonal of a chemical
    system is strong, and a step that goes wrong is rejected.
    """
    size, cells = len(matrix), vectors(matrix)
    for cell in range(size * size):
        cells[cell] = 0.0
    for index in range(len(entries)):
        row, column = entries[index, 0], entries[index, 1]
        cells[row * size + column] = -GAMMA * spans[row] * jacobian[index]
    for row in range(size):
        cells[row * size + row] += 1.0
        for pivot in pattern[row, 2 : pattern[row, 0]]:
            ratio = cells[row * size + pivot] * cells[pivot * size + pivot]
            cells[row * size + pivot] = ratio
            for column in pattern[pivot, pattern[pivot, 0] + 1 : pattern[pivot, 1]]:
                cells[row * size + column] -= ratio * cells[pivot * size + column]
        cells[row * size + row] = 1.0 / cells[row * size + row]


@kernel
def solve(matrix: Floats, pattern: Integers, values: Vectors) -> None:
    """In place, with the factors of a matrix. `pattern` is from `fill_in`."""
    size, cells = len(matrix), vectors(matrix)
    for row in range(size):
        total = values[row]
        for place in range(2, pattern[row, 0]):
            column = pattern[row, place]
            total -= cells[row * size + column] * values[column]
        values[row] = total
    for row in range(size - 1, -1, -1):
        total = values[row]
        for place in range(pattern[row, 0] + 1, pattern[row, 1]):
            column = pattern[row, place]
            total -= cells[row * size + column] * values[column]
        values[row] = total * cells[row * size + row]


@kernel
def fill_in(pattern: Integers, entries: Integers) -> None:
    """List each row's columns in the LU factors, after the places of its diagonal and its end."""
    size = len(pattern)
    for row in range(size):
        marks = pattern[row, 2:]
        for column in range(size):
            marks[column] = column == row
        for index in range(len(entries)):
            if entries[index, 0] == row:
                marks[entries[index, 1]] = 1
        for pivot in range(row):
            if marks[pivot]:
                for place in range(pattern[pivot, 0], pattern[pivot, 1]):
                    marks[pattern[pivot, place]] = 1
        end = 2
        for column in range(size):
            if column == row:
                pattern[row, 0] = end
            if marks[column]:
                pattern[row, end] = column
                end += 1
        pattern[row, 1] = end
