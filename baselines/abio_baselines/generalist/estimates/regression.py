"""Sparse Bayesian linear regression, on matrices too small to repay a call to LAPACK."""

import math

import numpy as np

from abio_env.arrays import Floats
from abio_env.compiled import compiled, kernel

_SWEEPS = 3
_DAMPING = 0.7
_LEAST_SITE, _MOST_SITE = 1.0, 1e4  # precisions


@compiled
def shifted_inverse(matrix: Floats, scale: float, shift: float) -> Floats:
    """The inverse of `scale * matrix + shift * I`, by Gauss-Jordan elimination with no pivoting."""
    result = matrix * scale
    for row in range(len(result)):
        result[row, row] += shift
    for pivot in range(len(result)):
        reciprocal, result[pivot, pivot] = 1.0 / result[pivot, pivot], 1.0
        for column in range(len(result)):
            result[pivot, column] *= reciprocal
        for row in range(len(result)):
            if row != pivot:
                factor, result[row, pivot] = result[row, pivot], 0.0
                add_multiple(result[row], -factor, result[pivot])
    return result


@kernel
def add_multiple(total: Floats, factor: float, values: Floats) -> None:
    for index in range(len(total) if factor else 0):
        total[index] += factor * values[index]


@kernel
def dot(first: Floats, second: Floats) -> float:
    total = 0.0
    for index in range(len(first)):
        total += first[index] * second[index]
    return total


@kernel
def add_observation(
    gram: Floats, moments: Floats, row: Floats, value: float, weight: float
) -> None:
    """Add to the normal equations of a weighted least-squares problem."""
    add_multiple(moments, weight * value, row)
    for index in range(len(row)):
        add_multiple(gram[index], weight * row[index], row)


@kernel
def slab(
    precision: float, moment: float, mean: float, variance: float
) -> tuple[float, float, float]:
    """For a coefficient with a normal prior: its log Bayes factor against 0, mean and variance."""
    shrinkage = 1.0 / (1.0 + precision * variance)
    fit = moment * mean + (variance * moment**2 - precision * mean**2) / 2
    evidence = math.log(shrinkage) / 2 + shrinkage * fit
    return evidence, shrinkage * (mean + variance * moment), shrinkage * variance


@compiled
def spike_and_slab(gram: Floats, moments: Floats, priors: Floats) -> tuple[Floats, Floats]:
    """Expectation propagation (Hernández-Lobato, Hernández-Lobato and Suárez, 2015).

    A row of `priors` holds the chance that a coefficient is not zero, and its mean and variance if
    so. This returns the same for the posterior, with log odds for the chance, and the covariance.
    """
    count, precisions = len(moments), gram.copy()
    sites, shifts, means, column = np.zeros((4, count))
    for index in range(count):
        chance, mean, variance = priors[index]
        sites[index] = 1.0 / (chance * (variance + (1.0 - chance) * mean**2))
        shifts[index] = sites[index] * chance * mean
        precisions[index, index] += sites[index]
    covariance, posterior = shifted_inverse(precisions, 1.0, 0.0), np.zeros((count, 3))
    for index in range(count):
        add_multiple(means, moments[index] + shifts[index], covariance[index])
    for step in range(_SWEEPS * count):
        index = step % count
        (chance, mean, variance), own = priors[index], covariance[index, index]
        cavity, moment = max(1.0 / own - sites[index], 0.0), means[index] / own - shifts[index]
        odds, mean, variance = slab(cavity, moment, mean, variance)
        odds += math.log(chance / (1.0 - chance))
        posterior[index, 0], posterior[index, 1], posterior[index, 2] = odds, mean, variance
        chance = 1.0 / (1.0 + math.exp(-odds))
        site = 1.0 / (chance * (variance + (1.0 - chance) * mean**2)) - cavity
        site = max(_LEAST_SITE, min(site, _MOST_SITE))
        more = _DAMPING * (site - sites[index])
        shift = _DAMPING * (chance * mean * (site + cavity) - moment - shifts[index])
        sites[index] += more
        shifts[index] += shift
        for other in range(count):
            column[other] = covariance[index, other]
        add_multiple(means, (shift - more * means[index]) / (1.0 + more * own), column)
        for other in range(count):
            add_multiple(covariance[other], -more / (1.0 + more * own) * column[other], column)
    return posterior, covariance
