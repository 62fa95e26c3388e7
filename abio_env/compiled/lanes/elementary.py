"""exp and log on vectors of doubles, to about 13 digits. LLVM's own go one lane at a time."""

import math

from abio_env.compiled import fused
from abio_env.compiled.lanes import Vector, binary_exponent, power_of_two, where

TINY = 1e-300

_LN2 = math.log(2)
_ROUNDER = 1.5 * 2**52  # a sum this large has no bits left for a fraction
_EXP_SERIES = tuple(1 / math.factorial(power) for power in range(10, -1, -1))
_ATANH_SERIES = tuple(2 / power for power in range(15, 0, -2))


@fused
def magnitude(x: Vector) -> Vector:
    return where(x < 0.0, 0.0 - x, x)


@fused
def exp(x: Vector) -> Vector:
    """It stops at the ends of the range of doubles."""
    x = where(x < -708.0, -708.0, where(x > 709.0, 709.0, x))
    halvings = (x * (1 / _LN2) + _ROUNDER) - _ROUNDER
    rest = x - halvings * _LN2
    total = rest * _EXP_SERIES[0] + _EXP_SERIES[1]
    for coefficient in _EXP_SERIES[2:]:
        total = total * rest + coefficient
    return total * power_of_two(where(x == x, halvings, 0.0))


@fused
def log(x: Vector) -> Vector:
    """Zero counts as TINY."""
    positive = where(x > TINY, x, TINY)
    doublings = binary_exponent(positive * math.sqrt(2))
    near_one = positive * power_of_two(0.0 - doublings)
    ratio = (near_one - 1.0) / (near_one + 1.0)
    square = ratio * ratio
    total = square * _ATANH_SERIES[0] + _ATANH_SERIES[1]
    for coefficient in _ATANH_SERIES[2:]:
        total = total * square + coefficient
    return where(0.0 <= x, total * ratio + doublings * _LN2, math.nan)  # noqa: SIM300
