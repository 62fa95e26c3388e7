"""Where each estimate goes. Levels and rates are multiples of their resting values."""

import math
from enum import IntEnum

from abio_env.compiled import kernel

ROLES = 2
FORECAST = 3 * ROLES  # for each role's steady state: the way left to its goal, its change, its sd


class Estimate(IntEnum):
    """The columns that are added to a slot's features."""

    AT_ZERO = 0  # the forecast with this lever at zero
    AT_CAP = FORECAST
    CHANCE = 2 * FORECAST  # that a suspected reaction is real, or that a candidate is faulty
    ODDS = CHANCE + 1
    FACTOR = CHANCE + 2  # logarithm of what the fault would multiply its rate by
    PRECISION = CHANCE + 3
    READING = CHANCE + 4
    SPREAD = CHANCE + 5  # of a molecule's present level, under the posterior
    FROM_FIRST = CHANCE + 6  # the odds of the likeliest chain of steps, from or to a role
    TO_FIRST = CHANCE + 7
    TO_SECOND = CHANCE + 8
    ON_ROUTE = CHANCE + 9
    DECAY = CHANCE + 10  # these three are rates that the model leaves out
    SUPPLY = CHANCE + 11
    DRAIN = CHANCE + 12


class Link(IntEnum):
    """The columns that are added for each ordered pair of molecules."""

    CHANCE = 0  # that the first turns into the second
    ODDS = 1
    RATE = 2  # if it does
    PRECISION = 3
    SIZES = 4  # logarithm of the ratio of their resting levels
    REVERSE = 5  # the mean rate from the second to the first
    INDIRECT = 6  # the chance of two steps in its place
    REGULATED = 7  # how fast the first drains something else that makes the second


ESTIMATES, LINKS = max(Estimate) + 1, len(Link)
# Added to the globals: the forecast with no action, and the two for a reaction with a role.
OVERALL = 3 * FORECAST


@kernel
def compressed(value: float) -> float:
    """Linear up to about 1, and logarithmic beyond."""
    return math.copysign(math.log1p(abs(value)), value) / 1.5
