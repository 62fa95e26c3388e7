"""Error control, shared by both methods."""

import numpy as np

from abio_env.chemistry.solver.system import System
from abio_env.compiled import fused
from abio_env.compiled.vectors import (
    LANES,
    Pointer,
    larger,
    largest,
    load,
    magnitude,
    spread,
    store,
    total,
)

# In a generated world, errors in a level below this share of the largest are judged absolutely.
# It is this low because a catalyst can dip to a trace and then recover. A looser tolerance
# replaces it, since a caller who asks for one wants speed.
_FLOOR = 1e-6
TOO_LARGE = 1e30  # for a generated world; an imported model has units of its own
HOPELESS = 1e12  # the error of a step that left the finite numbers
_BITS_OF_ONE = np.float64(1.0).view(np.int64)


@fused
def error_floor(peak: float, tolerance: float) -> float:
    return max(_FLOOR, tolerance) * peak + 1e-200


@fused
def survey(system: System, duration: float, tolerance: float) -> tuple[float, float, bool]:
    """The largest level, the total speed, and whether every level stays within the tolerance."""
    peak = speed = excess = spread(0.0)
    for block in range(0, system.width, LANES):
        level, rate = magnitude(load(system.now, block)), magnitude(load(system.stages, block))
        peak, speed = larger(peak, level), speed + rate + spread(0.0) * level  # keeps a NaN
        excess = larger(excess, spread(duration) * rate - spread(tolerance) * level)
    return largest(peak), total(speed), largest(excess) == 0.0


@fused
def error_norm(system: System, errors: Pointer, tolerance: float) -> float:
    """The largest error of the step to the levels in the registers, in units of the tolerance.

    A root mean square would save a few steps, but loses a catalyst that dips to a trace.
    """
    peak = everything = worst = spread(0.0)
    for block in range(0, system.width, LANES):
        level = magnitude(load(system.registers, block))
        peak = larger(peak, larger(level, load(system.now, block)))
        everything = everything + level
    generated = system.floor == 0.0
    floor = spread(error_floor(largest(peak), tolerance) if generated else system.floor)
    below_zero = spread(-1.0 if generated else 0.0)
    for block in range(0, system.width, LANES):
        level, error = load(system.registers, block), magnitude(load(errors, block))
        scale = floor + larger(magnitude(level), magnitude(load(system.now, block)))
        worst = larger(worst, larger(error, below_zero * level) / scale)
        everything = everything + error  # unlike `larger`, a sum keeps a NaN
    bounded = total(everything) < (TOO_LARGE if generated else np.inf)
    return largest(worst) / tolerance if bounded else HOPELESS


@fused
def accept(system: System) -> None:
    """Make the levels in the registers the state. A tolerated dip below zero becomes zero."""
    least = spread(0.0 if system.floor == 0.0 else -np.inf)
    for block in range(0, system.width, LANES):
        store(system.now, block, larger(load(system.registers, block), least))


@fused
def growth(error: float, order: int) -> float:
    """The factor for the next step: about 0.95 * error ** (-1 / order), within limits.

    A float's bits are nearly its logarithm, which is close enough and much faster than `pow`.
    """
    logarithm = np.float64(error).view(np.int64) - _BITS_OF_ONE
    root = np.int64(_BITS_OF_ONE - int(logarithm * (1.0 / order))).view(np.float64)
    return min(max(0.92 * float(root), 0.1), 6.0 if error <= 1.0 else 0.8)
