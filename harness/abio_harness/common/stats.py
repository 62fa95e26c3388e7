"""Means with intervals, paired tests and sample sizes. NaN marks a missing or undefined value.

Each end of an interval is a quantile of Rubin's Bayesian bootstrap of the mean, after one more
observation is added at that end of the scale, for an outcome too rare to have been drawn. With a
whole observation this is Gaffke's bound (Learned-Miller and Thomas, 2019), which on right-or-wrong
scores is Clopper and Pearson's. A beta distribution with its mean and variance stands for it.
"""

import bisect
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

Values = NDArray[np.float64]

CONFIDENCE = 0.95
ALPHA = 1 - CONFIDENCE
TAIL = ALPHA / 2
# The added observation's weight: the least, in tenths, that covers 93% at every rate from n = 6.
PRIOR_WEIGHT = 0.8

_NO_SPREAD = 1e-9
_USUAL_SD = 0.3  # of paired differences in score; right-or-wrong ones vary more, and need fewer


class Scale(NamedTuple):
    """The possible values of a quantity: one pair of limits, or a pair for each stratum."""

    low: float | Values
    high: float | Values
    # Whether any trial may land at a limit, as when an answer is wrong. If not, the added
    # observation lies one SD beyond the data, and no interval is narrower than t's.
    jumps: bool = True

    def of_differences(self) -> "Scale":
        return Scale(self.low - self.high, self.high - self.low, self.jumps)


SCORE = Scale(0.0, 1.0)


@dataclass(frozen=True)
class Estimate:
    """A mean with its 95% interval, which is NaN for fewer than two values."""

    n: int
    mean: float
    sd: float
    low: float
    high: float

    @property
    def figures(self) -> list[float]:
        return [self.mean, self.low, self.high]

    def __str__(self) -> str:
        interval = "" if math.isnan(self.low) else f" ({self.low:z.3f} to {self.high:z.3f})"
        return f"{self.mean:z.3f}{interval}"


@dataclass(frozen=True)
class Difference:
    """A paired comparison. The effect size is Cohen's d_z: the mean difference over its SD."""

    estimate: Estimate
    effect_size: float
    p: float  # under 0.05 exactly when the interval leaves out 0


class Shortfall(NamedTuple):
    """How far the true mean may lie below the sample's: `start + span * Beta(a, b)`."""

    a: float
    b: float
    start: float
    span: float

    @classmethod
    def given(cls, residuals: Values, reach: float) -> "Shortfall":
        """`reach` is how far below the mean the added observation lies."""
        total = len(residuals) + PRIOR_WEIGHT
        mean = PRIOR_WEIGHT * reach / total
        variance = (float(residuals @ residuals) + PRIOR_WEIGHT * reach**2) / total - mean**2
        start, end = -float(residuals.max()), max(reach, -float(residuals.min()))
        if variance < _NO_SPREAD**2:
            return cls(1.0, 1.0, 0.0, 0.0)
        size = (mean - start) * (end - mean) * (total + 1) / variance - 1
        share = (mean - start) / (end - start)
        return cls(size * share, size * (1 - share), start, end - start)

    def quantile(self, level: float | Values) -> Values:
        return np.asarray(self.start + self.span * special.betaincinv(self.a, self.b, level))

    def exceeds(self, amount: float) -> float:
        """The chance that it is this much or more."""
        if amount <= self.start or not self.span:
            return float(amount <= self.start)
        return float(special.betaincc(self.a, self.b, min(1, (amount - self.start) / self.span)))


class Sample:
    """Independent values. The rows of a table are strata, such as tasks, each with its own mean."""

    def __init__(self, values: Values, scale: Scale) -> None:
        table = np.atleast_2d(values)
        known = ~np.isnan(table)
        counts = known.sum(axis=1)
        low, high = (np.broadcast_to(np.ravel(end), len(table))[counts > 0] for end in scale[:2])
        table, known, counts = table[counts > 0], known[counts > 0], counts[counts > 0]
        self.n = int(counts.sum())
        self.mean = float(table[known].mean()) if self.n else math.nan
        if self.n < 2:
            return
        self.sd = float(table[known].std(ddof=1))
        self._limits = [float(np.average(end, weights=counts)) for end in (low, high)]
        strata = len(table) if self.n > len(table) else 1
        means = np.nanmean(table, axis=1) if strata > 1 else np.full(len(table), self.mean)
        # Each stratum's mean uses up a degree of freedom.
        residuals = (table - means[:, None])[known] * math.sqrt((self.n - 1) / (self.n - strata))
        down, up = float((means - low).max()), float((high - means).max())
        self._error = 0.0  # the standard error, where t applies
        if not scale.jumps:
            spread = float(residuals.std(ddof=1))
            if spread < _NO_SPREAD:  # as if one value had differed by as much as its size
                spread = (abs(self.mean) or 1.0) / math.sqrt(self.n)
            self._error = spread / math.sqrt(self.n)
            # Values that reach one limit show that the quantity can jump after all.
            if math.isinf(down + up) or not np.isin(table, self._limits).any():
                down, up = min(down, spread - residuals.min()), min(up, spread + residuals.max())
        self.below = Shortfall.given(residuals, max(down, 0.0))
        self.above = Shortfall.given(-residuals, max(up, 0.0))

    def estimate(self) -> Estimate:
        if self.n < 2:
            return Estimate(self.n, self.mean, math.nan, math.nan, math.nan)
        least = float(special.stdtrit(self.n - 1, 1 - TAIL)) * self._error
        down, up = (max(float(side.quantile(1 - TAIL)), least) for side in (self.below, self.above))
        low, high = max(self.mean - down, self._limits[0]), min(self.mean + up, self._limits[1])
        return Estimate(self.n, self.mean, self.sd, min(low, self.mean), max(high, self.mean))

    def p(self) -> float:
        """Two-sided, for a true mean of 0."""
        tail = (self.below if self.mean > 0 else self.above).exceeds(abs(self.mean))
        if self._error:
            tail = max(tail, float(special.stdtr(self.n - 1, -abs(self.mean) / self._error)))
        return min(1.0, 2 * tail)


def estimate(values: Values, scale: Scale = SCORE) -> Estimate:
    return Sample(values, scale).estimate()


def paired(first: Values, second: Values, scale: Scale = SCORE) -> Difference:
    """First minus second, over the worlds that both have."""
    sample = Sample(first - second, scale.of_differences())
    gap = sample.estimate()
    if gap.n < 2:
        return Difference(gap, math.nan, math.nan)
    return Difference(gap, gap.mean / gap.sd if gap.sd > _NO_SPREAD else math.nan, sample.p())


def interquartile_mean(values: Values, scale: Scale = SCORE) -> tuple[float, float, float]:
    """The mean of the middle half, and its interval from draws of the same bootstrap."""
    least, most = (np.broadcast_to(end, values.shape) for end in scale[:2])
    # Equal values share one weight, so rounding bounds the work.
    levels, counts = np.unique(values.round(3), return_counts=True)
    weights = np.r_[PRIOR_WEIGHT, counts]
    draws = np.random.default_rng(0).gamma(weights, size=(4000, len(weights)))
    lows = _middle_half(np.r_[least.min(), levels], draws)
    highs = _middle_half(np.r_[levels, most.max()], np.roll(draws, -1, axis=1))
    middle, *limits = (
        float(_middle_half(np.sort(each, axis=None), np.ones((1, values.size)))[0])
        for each in (values, least, most)
    )
    # The middle half can be all alike. Such values leave their mean this much in doubt.
    alike = estimate(np.full(values.size, middle), Scale(limits[0], limits[1]))
    low, high = (
        min(np.quantile(lows, TAIL), alike.low),
        max(np.quantile(highs, 1 - TAIL), alike.high),
    )
    return middle, max(float(low), limits[0]), min(float(high), limits[1])


def _middle_half(rising: Values, weights: Values) -> Values:
    shares = (weights.cumsum(axis=1) / weights.sum(axis=1, keepdims=True)).clip(0.25, 0.75)
    return np.asarray(2 * np.diff(shares, prepend=0.25) @ rising)


def verdict(p: float) -> str:
    return "is unlikely to be chance" if p < ALPHA else "could be chance"


def holm(p_values: Values) -> Values:
    """Holm's step-down correction over the tests that could be made."""
    tests = int((~np.isnan(p_values)).sum())
    order = np.argsort(p_values)[:tests]
    adjusted = np.full(len(p_values), np.nan)
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(tests, 0, -1)).clip(max=1)
    return adjusted


def trials_needed(effect_size: float, alpha: float, power: float) -> int:
    """The fewest pairs with which `paired` has this power, for differences of the usual spread."""
    gap = min(1.0, effect_size * _USUAL_SD)
    luck = special.ndtri(power) * _USUAL_SD

    def enough(n: int) -> bool:
        residuals = _USUAL_SD * special.ndtri((np.arange(n) + 0.5) / n)
        seen = gap - luck / math.sqrt(n)
        return Shortfall.given(residuals, 1 + seen).exceeds(seen) <= alpha / 2

    # Twice the normal approximation, and a margin for the added observation, is always enough.
    bound = 2 * ((special.ndtri(1 - alpha / 2) + special.ndtri(power)) * _USUAL_SD / gap) ** 2
    return bisect.bisect_left(range(int(bound) + 200), True, lo=2, key=enough)


def by_world(values: Values) -> Values:
    """The mean over the last axis, a world's repeats, so that each world counts once."""
    played = (~np.isnan(values)).sum(axis=-1)
    return np.asarray(np.nansum(values, axis=-1) / np.where(played, played, np.nan))


def variance_components(plays: Values) -> tuple[float, float]:
    """The variance within a world and between worlds, by one-way ANOVA on worlds by repeats."""
    counts = (~np.isnan(plays)).sum(axis=1)
    plays, counts = plays[counts > 0], counts[counts > 0]
    if counts.sum() == len(counts):
        return math.nan, math.nan
    means = by_world(plays)
    within = float(np.nansum((plays - means[:, None]) ** 2) / (counts - 1).sum())
    if len(counts) < 2:
        return within, math.nan
    return within, max(0.0, float(means.var(ddof=1) - within * (1 / counts).mean()))
