"""Estimates, paired tests and sample sizes. NaN marks a missing trial or an undefined result."""

import bisect
import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import stats

Values = NDArray[np.float64]

CONFIDENCE = 0.95


@dataclass(frozen=True)
class Estimate:
    """A mean with its 95% t interval, which is NaN for fewer than two values."""

    n: int
    mean: float
    sd: float
    low: float
    high: float


@dataclass(frozen=True)
class Difference:
    """A paired comparison. The effect size is Cohen's d_z: the mean difference over its SD."""

    estimate: Estimate
    effect_size: float
    p: float


def estimate(values: Values) -> Estimate:
    values = values[~np.isnan(values)]
    n = len(values)
    mean = float(values.mean()) if n else math.nan
    if n < 2:
        return Estimate(n, mean, math.nan, math.nan, math.nan)
    sd = float(values.std(ddof=1))
    margin = float(stats.t.ppf((1 + CONFIDENCE) / 2, n - 1)) * sd / math.sqrt(n)
    return Estimate(n, mean, sd, mean - margin, mean + margin)


def paired(first: Values, second: Values) -> Difference:
    """First minus second, over the worlds that both have."""
    gap = estimate(first - second)
    if gap.n < 2:
        return Difference(gap, math.nan, math.nan)
    if gap.sd < 1e-12:
        # The t test is undefined when every pair differs alike; the sign test is exact there.
        return Difference(gap, math.nan, 1.0 if abs(gap.mean) < 1e-12 else 0.5 ** (gap.n - 1))
    effect = gap.mean / gap.sd
    return Difference(gap, effect, float(2 * stats.t.sf(abs(effect) * gap.n**0.5, gap.n - 1)))


def holm(p_values: Values) -> Values:
    """Holm's step-down correction over the tests that could be made."""
    tests = int((~np.isnan(p_values)).sum())
    order = np.argsort(p_values)[:tests]
    adjusted = np.full(len(p_values), np.nan)
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(tests, 0, -1)).clip(max=1)
    return adjusted


def trials_needed(effect_size: float, alpha: float, power: float) -> int:
    """The fewest pairs with which a two-sided paired t test has this power for the effect."""

    def enough(n: int) -> bool:
        critical = stats.t.ppf(1 - alpha / 2, n - 1)
        return bool(stats.nct.sf(critical, n - 1, effect_size * n**0.5) >= power)

    # Twice the normal approximation, and a margin for few degrees of freedom, is always enough.
    bound = 2 * ((stats.norm.ppf(1 - alpha / 2) + stats.norm.ppf(power)) / effect_size) ** 2
    return bisect.bisect_left(range(int(bound) + 50), True, lo=2, key=enough)
