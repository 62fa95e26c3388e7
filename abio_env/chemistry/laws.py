"""The rate laws, by which a modifier at level m scales a reaction.

Each is `(basal + induced * x) / (1 + saturation * x)`, where `x = (m / half) ** hill`. Fluxes, the
solver, the SBML export and the brief all read this table, so a new law is one more row.
"""

from typing import NamedTuple

import numpy as np

from abio_env.arrays import Record
from abio_env.compiled import kernel


class RateLaw(NamedTuple):
    name: str
    text: str  # as a brief shows it
    basal: float
    induced: float
    saturation: float  # if 0, the law ignores `half`, which counts as 1
    cooperative: bool = False  # otherwise `hill` counts as 1


# A reaction stores its law's index in this table, so add new laws at the end.
LAWS = (
    RateLaw("mass_action", "1", basal=1, induced=0, saturation=0),
    RateLaw("linear", "{m}", basal=0, induced=1, saturation=0),
    RateLaw("michaelis", "{m}/({half}+{m})", basal=0, induced=1, saturation=1),
    RateLaw(
        "activation",
        "{m}^{hill}/({half}^{hill}+{m}^{hill})",
        basal=0,
        induced=1,
        saturation=1,
        cooperative=True,
    ),
    RateLaw(
        "inhibition",
        "1/(1+({m}/{half})^{hill})",
        basal=1,
        induced=0,
        saturation=1,
        cooperative=True,
    ),
)
LAW_NAMES = tuple(law.name for law in LAWS)
MASS_ACTION, LINEAR, MICHAELIS, ACTIVATION, INHIBITION = range(5)

_NUMBERS = np.array(
    [(law.basal, law.induced, law.saturation, law.cooperative) for law in LAWS],
    [(name, np.float64) for name in ("basal", "induced", "saturation", "cooperative")],
)


@kernel
def law_numbers(law: int) -> Record:
    """A law's row as compiled code can read it, without its name and text."""
    if not 0 <= law < len(_NUMBERS):
        raise ValueError("a reaction has a rate law that does not exist")
    return _NUMBERS[law]


@kernel
def modifier_factor(law: int, level: float, half: float, hill: int) -> float:
    """How much a modifier at this level scales its reaction."""
    numbers = law_numbers(law)
    x, unit = level, half if numbers["saturation"] else 1.0
    if numbers["cooperative"]:
        ratio = level / unit
        x, unit = ratio, 1.0
        for _ in range(hill - 1):
            x *= ratio
    # A term that the law lacks is left out, since zero times an infinite x is not zero.
    above = numbers["basal"] * unit + (numbers["induced"] * x if numbers["induced"] else 0.0)
    return float(above / (unit + (numbers["saturation"] * x if numbers["saturation"] else 0.0)))


@kernel
def inhibits(law: int) -> bool:
    """Whether more of the modifier slows the reaction."""
    numbers = law_numbers(law)
    return bool(numbers["induced"] < numbers["basal"] * numbers["saturation"])
