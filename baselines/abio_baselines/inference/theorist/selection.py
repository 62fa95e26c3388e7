"""Forward selection of groups of columns in a ridge regression, from its Gram matrix."""

import math

import numpy as np

from abio_env.arrays import Floats, Integers
from abio_env.compiled import compiled
from abio_env.theories.fitting.sensitivities import Reals

GROUP = 6  # columns in a group, at most
RIDGE = 1.0  # the prior precision of a coefficient

_OCCAM = 0.6  # the share of a group's Occam factor that the right law would still pay


@compiled
def select(
    gram: Reals, forced: Floats, pulls: Floats, bounds: Integers, prices: Floats, chosen: Integers
) -> float:
    """Fill `chosen` with groups of columns, by forward selection, and return the net gain.

    The Gram matrix is gram + forced.T @ forced. `pulls` is the loss's downhill gradient, and each
    group lies between two `bounds`. A lone column is a rate, and must be positive.
    """
    rows, signs = np.zeros((len(forced) + GROUP * len(chosen), len(gram))), np.ones(len(gram))
    rows[: len(forced)] = forced
    count, total, block = len(forced), 0.0, np.zeros((GROUP, GROUP + 1))
    for place in range(len(chosen)):
        best = 0.0
        for group in range(len(prices)):
            first, size, gain = bounds[group], bounds[group + 1] - bounds[group], -prices[group]
            for i in range(size):
                block[i, size] = pulls[first + i]
                for j in range(i, size):
                    block[i, j] = gram[first + i, first + j] + RIDGE * (i == j)
                    for k in range(count):
                        block[i, j] += signs[k] * rows[k, first + i] * rows[k, first + j]
                for k in range(i):
                    for j in range(i, size + 1):
                        block[i, j] -= block[k, i] * block[k, j] / block[k, k]
                gain += (
                    block[i, size] ** 2 / block[i, i] - _OCCAM * math.log(block[i, i] / RIDGE)
                ) / 2
            if gain > best and (size > 1 or pulls[first] > 0):
                best, chosen[place] = gain, group
        if best == 0.0:
            break
        total, prices[chosen[place]] = total + best, np.inf
        for column in range(bounds[chosen[place]], bounds[chosen[place] + 1]):
            row = rows[count]
            for j in range(len(row)):
                row[j] = gram[column, j]
                for k in range(count):
                    row[j] += signs[k] * rows[k, column] * rows[k, j]
            pull, pivot = pulls[column], abs(row[column]) + RIDGE
            for j in range(len(row)):
                pulls[j] -= row[j] * pull / pivot
                row[j] /= math.sqrt(pivot)
            signs[count], count = -1.0, count + 1
    return total
