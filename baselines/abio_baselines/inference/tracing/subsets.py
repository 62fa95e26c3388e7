"""The likeliest few columns of a linear regression whose coefficients are positive.

A subset's merit is its log posterior, with its coefficients integrated out under a Gaussian prior.
Every addition, removal and exchange is scored at once, by rank-one updates. The search climbs, is
knocked off its peak, and climbs again (iterated local search: Lourenco, Martin and Stuetzle, 2003).
"""

from typing import NamedTuple

import numpy as np

from abio_env.arrays import Flags, Floats, Integers

_MEAN, _SPREAD = 0.6, 0.45  # of a coefficient's prior
_LEAST = 0.03  # a smaller coefficient may not enter
_LONGEST_CLIMB = 60
_WORTHWHILE, _FORBIDDEN = 0.05, np.float32(1e9)  # in merit


class Peak(NamedTuple):
    merit: float
    chosen: Integers
    coefficients: Floats


class Regression:
    """`columns` has one in each row. The noise is 1, and `costs` are minus the log prior odds."""

    def __init__(self, columns: Floats, wanted: Floats, costs: Floats) -> None:
        self._columns = columns
        self._norms = np.einsum("cr,cr->c", columns, columns) + _SPREAD**-2
        self._pulls = columns @ wanted.astype(columns.dtype) + _MEAN / _SPREAD**2
        self._costs = (costs + np.log(_SPREAD) + (_MEAN / _SPREAD) ** 2 / 2).astype(np.float32)
        self._overlaps: dict[int, Floats] = {}

    def gains(self, chosen: Integers) -> Floats:
        """The merit that each move would add, by what leaves and what enters. Last comes none."""
        return self._survey(chosen)[1]

    def climb(self, chosen: Integers, barred: Flags) -> Peak:
        """Make the best move until none is left. No barred column enters."""
        barred = np.append(barred, False)
        for _ in range(_LONGEST_CLIMB):
            peak, gains = self._survey(chosen)
            if (peak.coefficients < 0).any():
                barred[chosen[peak.coefficients.argmin()]] = True
                chosen = np.delete(chosen, peak.coefficients.argmin())
                continue
            gains[:, barred] = -np.inf
            leaving, entering = divmod(int(gains.argmax()), len(barred))
            if gains[leaving, entering] < _WORTHWHILE:
                break
            chosen = chosen[np.arange(len(chosen)) != leaving]
            chosen = np.append(chosen, entering) if entering < len(self._norms) else chosen
        return peak

    def _survey(self, chosen: Integers) -> tuple[Peak, Floats]:
        overlaps = self._overlaps_of(chosen)
        precision = overlaps[:, chosen] + np.eye(len(chosen)) / _SPREAD**2
        covariance = np.linalg.inv(precision)
        fitted, variances = covariance @ self._pulls[chosen], covariance.diagonal()
        merit = (fitted @ self._pulls[chosen] - np.linalg.slogdet(precision)[1]) / 2
        peak = Peak(float(merit - self._costs[chosen].sum()), chosen, fitted)

        # What is left of each column's norm and pull, once the others have explained what they can.
        deviations = np.sqrt(variances)
        shares = (covariance / deviations[:, None]) @ overlaps
        norms = self._norms - deviations @ (shares * overlaps)
        pulls, scores = self._pulls - fitted @ overlaps, np.append(fitted / deviations, 0.0)
        # Each row gives one column's share back. Single precision is now ample, and much quicker.
        returned = np.zeros((len(scores), len(norms)), np.float32)
        returned[:-1] = shares
        norms = norms.clip(_SPREAD**-2).astype(np.float32) + returned**2
        freed = pulls.astype(np.float32) + returned * scores[:, None].astype(np.float32)

        gains = np.zeros((len(scores), len(self._norms) + 1), np.float32)
        entries = (freed**2 / norms - np.log(norms)) / 2 - self._costs
        gains[:, :-1] = entries - _FORBIDDEN * (freed < _LEAST * norms)
        gains[:, chosen] = -np.inf
        gains[:-1] += (self._costs[chosen] - (scores[:-1] ** 2 + np.log(variances)) / 2)[:, None]
        return peak, np.asarray(gains)

    def _overlaps_of(self, chosen: Integers) -> Floats:
        if new := [column for column in chosen.tolist() if column not in self._overlaps]:
            self._overlaps.update(zip(new, self._columns[new] @ self._columns.T, strict=True))
        rows = [self._overlaps[column] for column in chosen.tolist()]
        return np.array(rows, float).reshape(len(chosen), len(self._norms))
