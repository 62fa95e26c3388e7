"""The range of each quantity that gets an interval."""

import math

import numpy as np

from abio_harness.common.stats import SCORE, Scale, Values

_LAB_SCALES = {"score": SCORE, "goal": SCORE, "beyond_chance": Scale(-1.0, 1.0)}


def scale_of(task: str, quantity: str, values: Values) -> Scale:
    """`values` are the whole run's. They give the range of a quantity that declares none."""
    # A society's score is a mean over ticks and services, which no one wrong answer can undo.
    if quantity in _LAB_SCALES and not task.startswith("society"):
        return _LAB_SCALES[quantity]
    known = values[~np.isnan(values)]
    low = 0.0 if (known >= 0).all() else -math.inf
    high = 1.0 if (known <= 1).all() else math.inf
    return Scale(low, high, jumps=bool(np.isin(known, (0, 1)).all()))
