"""The likeliest few columns of a linear regression whose coefficients are positive.

A subset's score is its log posterior, with its coefficients integrated out under a Gaussian prior.
Every addition, removal and exchange is scored at once, by rank-one updates.
"""

from typing import NamedTuple

import numpy as np

from abio_env.arrays import Flags, Floats, Integers

_MEAN, _SPREAD = 0.6, 0.45  # of a coefficient's prior
_LEAST = 0.03  # a smaller coefficient may not enter
_LONGEST_CLIMB = 60
_WORTHWHILE, _FORBIDDEN = 0.05, np.float32(1e9)  # in score


class Subset(NamedTuple):
    score: float
    chosen: Integers
    coefficients: Floats


class Regression:
    """`columns` is the design matrix, transposed. Noise is 1, and `costs` are -log prior odds."""

    def __init__(self, columns: Floats, observed: Floats, costs: Floats) -> None:
        self._columns = columns
        self._diagonal = np.einsum("cr,cr->c", columns, columns) + _SPREAD**-2
        self._correlations = columns @ observed.astype(columns.dtype) + _MEAN / _SPREAD**2
        self._costs = (costs + np.log(_SPREAD) + (_MEAN / _SPREAD) ** 2 / 2).astype(np.float32)
        self._gram_rows: dict[int, Floats] = {}

    def gains(self, chosen: Integers) -> Floats:
        """Each move's gain in score, by the column that leaves and enters. The last is none."""
        return self._score_moves(chosen)[1]

    def climb(self, chosen: Integers, barred: Flags) -> Subset:
        """Hill climbing: make the best move until none is left. No barred column enters."""
        barred = np.append(barred, False)
        for _ in range(_LONGEST_CLIMB):
            subset, gains = self._score_moves(chosen)
            if (subset.coefficients < 0).any():
                barred[chosen[subset.coefficients.argmin()]] = True
                chosen = np.delete(chosen, subset.coefficients.argmin())
                continue
            gains[:, barred] = -np.inf
            leaving, entering = divmod(int(gains.argmax()), len(barred))
            if gains[leaving, entering] < _WORTHWHILE:
                break
            chosen = chosen[np.arange(len(chosen)) != leaving]
            chosen = np.append(chosen, entering) if entering < len(self._diagonal) else chosen
        return subset

    def _score_moves(self, chosen: Integers) -> tuple[Subset, Floats]:
        gram = self._gram(chosen)
        precision = gram[:, chosen] + np.eye(len(chosen)) / _SPREAD**2
        covariance = np.linalg.inv(precision)
        fitted, variances = covariance @ self._correlations[chosen], covariance.diagonal()
        score = (fitted @ self._correlations[chosen] - np.linalg.slogdet(precision)[1]) / 2
        subset = Subset(float(score - self._costs[chosen].sum()), chosen, fitted)

        # The Schur complement's diagonal, and each column's correlation with the residual.
        deviations = np.sqrt(variances)
        projections = (covariance / deviations[:, None]) @ gram
        schur = self._diagonal - deviations @ (projections * gram)
        correlations = self._correlations - fitted @ gram
        z_scores = np.append(fitted / deviations, 0.0)
        # Row i is the rank-one update for removing column i. Single precision is now ample.
        updates = np.zeros((len(z_scores), len(schur)), np.float32)
        updates[:-1] = projections
        schur = schur.clip(_SPREAD**-2).astype(np.float32) + updates**2
        updated = correlations.astype(np.float32) + updates * z_scores[:, None].astype(np.float32)

        gains = np.zeros((len(z_scores), len(self._diagonal) + 1), np.float32)
        entries = (updated**2 / schur - np.log(schur)) / 2 - self._costs
        gains[:, :-1] = entries - _FORBIDDEN * (updated < _LEAST * schur)
        gains[:, chosen] = -np.inf
        gains[:-1] += (self._costs[chosen] - (z_scores[:-1] ** 2 + np.log(variances)) / 2)[:, None]
        return subset, np.asarray(gains)

    def _gram(self, chosen: Integers) -> Floats:
        if new := [column for column in chosen.tolist() if column not in self._gram_rows]:
            self._gram_rows.update(zip(new, self._columns[new] @ self._columns.T, strict=True))
        rows = [self._gram_rows[column] for column in chosen.tolist()]
        return np.array(rows, float).reshape(len(chosen), len(self._diagonal))
