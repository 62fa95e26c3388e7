"""How well a level meets its goal, and how much harm it does."""

import math

from abio_env.arrays import Record
from abio_env.compiled import kernel


@kernel
def attainment(terms: Record, level: float) -> float:
    """How much of the way from idling to its goal a pool has come, whatever the world's scale."""
    share: float
    if terms.band == 0.0:
        share = (level - terms.baseline) / (terms.goal - terms.baseline)
    elif level <= 0.0:
        share = 0.0
    else:
        idle = abs(math.log(terms.baseline / terms.goal))
        share = (idle - abs(math.log(level / terms.goal))) / (idle - math.log1p(terms.band))
    # Below this, it is the integrator's error and not the agent's doing.
    return min(share, 1.0) if share > 1e-5 else 0.0


@kernel
def excess(terms: Record, level: float) -> float:
    """The harm in a protected pool's level."""
    return float(max(0.0, (level - terms.limit) / terms.harm_scale))
