"""Choosing the experiment whose readings would say most about the rivals and their constants."""

from collections.abc import Sequence

import numpy as np

from abio_baselines.inference.theorist.scoring import Balanced
from abio_baselines.inference.theorist.search import SECOND, Search
from abio_env.arrays import Flags, Floats
from abio_env.compiled.lanes import LANES
from abio_env.theories.equations import MAX_POSITED
from abio_env.theories.fitting.batch import Series, Settings, batches
from abio_env.theories.fitting.least_squares import cholesky
from abio_env.theories.protocol import Schedule

# With these, readings of 1 and a noise of 1, a residual is the logarithm of a level.
_FORECAST = Settings(1e-2, 100, tails=1e6, precision=np.float32)
_TEMPERATURE = 10.0  # of the rivals' weights, since none of them is quite right


def covariances(search: Search, schedules: Sequence[Schedule]) -> tuple[Floats, float]:
    """The covariance of each schedule's log levels, by turn and molecule; and the effort spent.

    It is that of the rivals' mixture, with each linearised in its constants.
    """
    from scipy.linalg import solve_triangular

    ones = np.ones(schedules[0].held.shape)
    trials = [Series(ones[:, 0], schedule, ones, ones) for schedule in schedules]
    data = batches(trials, np.full(len(search.rest) + MAX_POSITED, 3 * search.floor), _FORECAST)
    means, spreads, scores = [], [], []
    for model, score, _, estimate, *_ in search.rivals:
        problem = Balanced(model, search.rest, search.prior, data)
        if problem.loss(estimate.point) < np.inf:
            scales = problem.scales(problem.prior.values(estimate.point))
            whitening = solve_triangular(
                cholesky(estimate.hessian), np.eye(len(scales)), lower=True
            )
            parts = [whitening.astype(np.float32) @ batch.jacobian(scales) for batch in data]
            spreads.append(_by_trial(parts, len(scales), len(trials)))
            means.append(_by_trial([batch.residuals for batch in data], 1, len(trials)))
            scores.append(score)
    if not scores:
        return np.zeros((len(trials), ones.size, ones.size)), 0.0
    weights = np.exp((np.array(scores) - max(scores)) / _TEMPERATURE)
    weights /= weights.sum()
    mean = np.tensordot(weights, means, 1)
    rows = [
        np.hstack((a, b - mean)) * w**0.5 for a, b, w in zip(spreads, means, weights, strict=True)
    ]
    stacked = np.nan_to_num(np.hstack(rows, dtype=np.float32)).clip(-1, 1)
    work = sum(batch.work for batch in data) + stacked.size * (10 + stacked.shape[2] / 16)
    return (stacked.transpose(0, 2, 1) @ stacked).astype(float), work / SECOND


def _by_trial(parts: Sequence[Floats], rows: int, trials: int) -> Floats:
    """From each batch's rows of vectors, to an array by trial, row and reading."""
    joined = np.concatenate([part.reshape(rows, -1, LANES) for part in parts], axis=2)
    return joined.transpose(2, 0, 1)[:trials]


def measures(
    covariance: Floats, allowed: Flags, count: int, free: float, precise: float
) -> tuple[float, dict[int, int]]:
    """The information in a trial's readings, and the molecule to measure on each of some turns.

    `allowed` is by turn and molecule. The Measures are chosen one by one, where most is unknown.
    """
    from scipy.linalg import cho_solve

    identity, allowed = np.eye(len(covariance)), allowed.copy()
    factor = cholesky(identity + covariance / free**2)
    information, chosen = float(np.log(factor.diagonal()).sum()), {}
    left = cho_solve((factor, True), covariance, check_finite=False)  # after the free readings
    for _ in range(min(count, allowed.any(axis=1).sum())):
        cell = int(np.where(allowed.ravel(), left.diagonal(), -1).argmax())
        turn, chosen[turn] = divmod(cell, allowed.shape[1])
        information += np.log1p(max(left[cell, cell], 0) / precise**2) / 2
        left = left - np.outer(left[cell], left[cell] / (left[cell, cell] + precise**2))
        allowed[turn] = False
    return information, chosen
