"""A turn's raw levels and readings, recovered from the features that the Graph view shows."""

import math
from enum import IntEnum

from abio_baselines.generalist.estimates.columns import Estimate, compressed
from abio_env.arrays import Floats
from abio_env.compiled import kernel
from abio_env.lab.graph.layout import (
    FIRST_FRACTION,
    FRACTIONS,
    NUDGE,
    NUDGE_UP,
    REST,
    Feature,
    Global,
)
from abio_env.lab.numeric.scaling import BOUND, FAINT, NOISE_FLOOR, Vector
from abio_env.tasks.world import LEVER_RANGE

_UNDETECTED = 0.04  # the level, and the sd, that a reading of zero is taken for


class Row(IntEnum):
    """The rows of a turn's table. Each is a vector of values, as in `kinetics`."""

    MODEL = 0
    MODEL_BEFORE = 1  # just after the turn's action
    READ = 2
    READ_BEFORE = 3
    VARIANCE = 4  # of the reading, or infinity
    CAP = 5
    TOTAL = 6  # the two sums behind Feature.MEAN
    WEIGHT = 7


@kernel
def unsquashed(shown: float) -> float:
    """The inverse of the view's `squashed`."""
    return BOUND * shown / (BOUND - abs(shown)) / 4.0


@kernel
def level_of(log_ratio: float, reference: float) -> float:
    """The inverse of the view's `log_ratio`."""
    return max((reference + FAINT) * math.exp(log_ratio) - FAINT, 0.0)


@kernel
def setting_of(choice: int, present: float, cap: float) -> float:
    """The value that one of a slot's actions gives its lever."""
    if choice >= FIRST_FRACTION:
        return float(FRACTIONS[choice - FIRST_FRACTION] * cap)
    return min(1.0 if choice == REST else present * NUDGE ** (1 if choice == NUDGE_UP else -1), cap)


@kernel
def write_settings(present: float, cap: float, values: Floats) -> None:
    for place in range(len(values)):
        values[place] = setting_of(REST + place, present, cap)


@kernel
def read_turn(turn: Floats, slots: Vector, overall: Vector, choice: int, out: Vector) -> None:
    """Bring the table up to date. `choice` is that of the last action, if it set a lever."""
    for slot in range(len(slots)):
        shown, own = slots[slot], turn[:, slot]
        headroom, model = shown[Feature.HEADROOM.value], level_of(shown[Feature.DRIVE.value], 1.0)
        own[Row.CAP.value] = cap = math.exp(3 * headroom) if headroom else LEVER_RANGE
        if not shown[Feature.MOLECULE.value]:
            # DRIVE is clipped, and a cap may lie beyond it.
            rate = shown[Feature.SETTING.value] * cap if headroom else model
            own[: Row.VARIANCE.value] = rate
            continue
        own[Row.MODEL_BEFORE.value] = own[Row.MODEL.value]
        own[Row.READ_BEFORE.value] = own[Row.READ.value]
        if shown[Feature.PULLED.value] == 1.0:
            pulse = setting_of(choice, own[Row.READ.value], cap)
            own[Row.MODEL_BEFORE.value] = own[Row.READ_BEFORE.value] = pulse
        own[Row.MODEL.value] = own[Row.READ.value] = model
        own[Row.VARIANCE.value] = math.inf
        if shown[Feature.PROBE.value]:
            measured = shown[Feature.MEASURED.value] == 1.0
            noise = overall[Global.MEASURE_NOISE.value if measured else Global.FREE_NOISE.value]
            _recover_reading(own, shown, noise)
            out[slot, Estimate.READING.value] = compressed(3 * (own[Row.READ.value] - 1.0))


@kernel
def _recover_reading(own: Floats, shown: Vector, noise: float) -> None:
    """The view shows a running weighted mean of the log residuals, and the newest is its step."""
    undetected, floored = shown[Feature.UNDETECTED.value], max(noise, NOISE_FLOOR)
    precision = 1.0 if undetected else floored**-2
    own[Row.WEIGHT.value] += precision
    mean = unsquashed(shown[Feature.MEAN.value]) / shown[Feature.MEAN_WEIGHT.value]
    residual = (mean * own[Row.WEIGHT.value] - own[Row.TOTAL.value]) / precision - noise**2 / 2
    own[Row.TOTAL.value] = mean * own[Row.WEIGHT.value]
    reading = _UNDETECTED if undetected else level_of(residual, own[Row.MODEL.value])
    smoothed = level_of(unsquashed(shown[Feature.LEVEL.value]), 1.0)
    own[Row.READ.value] = reading
    own[Row.VARIANCE.value] = math.expm1(floored**2) * (smoothed + FAINT) ** 2
    own[Row.VARIANCE.value] += undetected * _UNDETECTED**2
