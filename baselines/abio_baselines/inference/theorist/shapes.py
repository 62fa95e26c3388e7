"""The few flexible shapes that fluxes are built from. Each is 1 at rest.

They are functions of a level y relative to rest, with u = ln y, and of two numbers a and b.
"""

import math

import numpy as np

from abio_env.arrays import Floats, Integers
from abio_env.compiled import compiled, kernel

LINEAR = 0  # y
POWER = 1  # y^a
RISE = 2  # a Hill curve, with its midpoint at u = a and a coefficient of e^b
FALL = 3  # one minus that
BEND = 4  # flat up to u = a, and y^b from there

FREE = (0, 1, 2, 2, 2)  # how many of a and b each shape uses
LEAST = 1e-3  # a lower level counts as this
_SOFT = 0.03  # added to y under a power, which may be negative
_SHARP = 8.0  # of the bend


@kernel
def shape_at(shape: int, y: float, u: float, a: float, b: float) -> tuple[float, ...]:
    """The value, and the slopes of its logarithm in u, a and b."""
    if shape == LINEAR:
        return y, 1.0, 0.0, 0.0
    if shape == POWER:
        soft = math.log((y + _SOFT) / (1.0 + _SOFT))
        return math.exp(a * soft), a * y / (y + _SOFT), soft, 0.0
    n = _SHARP if shape == BEND else math.exp(b)
    z, z_rest = math.exp(n * (u - a)), math.exp(-n * a)
    share, share_rest = z / (1.0 + z), z_rest / (1.0 + z_rest)
    if shape == BEND:
        past = math.log((1.0 + z) / (1.0 + z_rest)) / n
        return math.exp(b * past), b * share, b * (share_rest - share), past
    value = (1.0 + z_rest) / (1.0 + z)
    in_a, in_b = n * (share - share_rest), -n * ((u - a) * share + a * share_rest)
    if shape == FALL:
        return value, -n * share, in_a, in_b
    return value * z / z_rest, n * (1.0 - share), in_a, in_b + n * u


@compiled
def tabulate(sources: Integers, shapes: Integers, numbers: Floats, levels: Floats) -> Floats:
    """For each factor and each row of levels: the value, and its logarithm's slopes in a and b."""
    table = np.empty((3, len(levels), len(sources)))
    y, u = np.empty(levels.shape[1]), np.empty(levels.shape[1])
    for row in range(len(levels)):
        take_logs(levels[row], y, u)
        for factor in range(len(sources)):
            source, a, b = sources[factor], numbers[factor, 0], numbers[factor, 1]
            value, _, in_a, in_b = shape_at(shapes[factor], y[source], u[source], a, b)
            table[0, row, factor], table[1, row, factor], table[2, row, factor] = value, in_a, in_b
    return table


@kernel
def take_logs(levels: Floats, y: Floats, u: Floats) -> None:
    for state in range(len(levels)):
        y[state] = max(levels[state], LEAST)
        u[state] = math.log(y[state])


def written(shape: int, y: str, a: float, b: float) -> str:
    """The same shape in a theory's notation."""
    if shape == LINEAR:
        return y
    if shape == POWER:
        return f"(({y} + {_SOFT})/{1 + _SOFT})^({a:.5g})"
    n = _SHARP if shape == BEND else math.exp(b)
    hill = f"((1 + ({y}/{math.exp(a):.5g})^{n:.5g})/{1 + math.exp(-n * a):.6g})"
    return {FALL: f"1/{hill}", RISE: f"{y}^{n:.5g}/{hill}", BEND: f"{hill}^({b / n:.5g})"}[shape]
