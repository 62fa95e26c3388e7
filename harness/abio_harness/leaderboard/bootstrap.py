"""A board's intervals: percentile bootstraps that resample within each task and level."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import stats

from abio_harness.common.stats import CONFIDENCE, Values

RESAMPLES = 2000


def interval(statistic: Callable[..., Any], strata: Values) -> list[float]:
    """The interval of a statistic that takes each row of `strata` as an argument."""
    found = stats.bootstrap(
        list(strata),
        statistic,
        n_resamples=RESAMPLES,
        confidence_level=CONFIDENCE,
        method="percentile",
        rng=np.random.default_rng(0),
    ).confidence_interval
    return [float(found.low), float(found.high)]


def with_interval(statistic: Callable[..., Any], strata: Values) -> list[float]:
    """A statistic over all trials, then its interval."""

    def pooled(*rows: Values, axis: int = -1) -> Any:
        return statistic(np.concatenate(rows, axis=axis), axis=axis)

    return [float(pooled(*strata)), *interval(pooled, strata)]
