"""The grammar of rate laws. A flux is a rate constant times any number of these factors."""

import functools
from collections.abc import Mapping
from typing import NamedTuple

from abio_env.expressions.formulas import Evaluator, parse

Range = tuple[float, float]


class ListedLaw(NamedTuple):
    """A factor in the level `x`, and perhaps a rival's level `y`.

    Constants are drawn evenly on a logarithmic scale. `K`, `L` and `T` are multiples of x's resting
    level, and `R` of y's.
    """

    tier: int
    formula: str
    constants: Mapping[str, Range] = {}

    def at(self, values: Mapping[str, float]) -> float:
        value = Evaluator().value(_parsed(self.formula), lambda name, _: values[name])
        assert isinstance(value, float)
        return value


_parsed = functools.cache(parse)

LINEAR = ListedLaw(0, "x")
SATURATING = ListedLaw(1, "x/(K + x)", {"K": (0.6, 2.5)})
COOPERATIVE = ListedLaw(1, "x^n/(K^n + x^n)", {"K": (1.0, 2.2), "n": (1.6, 3.2)})
STEEP = ListedLaw(1, "x^n/(K^n + x^n)", {"K": (1.5, 2.3), "n": (2.2, 3.6)})
SELF_INHIBITED = ListedLaw(2, "x/(K + x + (x/L)^2*L)", {"K": (1.5, 3.0), "L": (1.2, 2.5)})
REPRESSED = ListedLaw(1, "1/(1 + (x/K)^n)", {"K": (0.7, 1.6), "n": (1.2, 3.0)})
SHARPLY_REPRESSED = ListedLaw(1, "1/(1 + (x/K)^n)", {"K": (0.6, 0.9), "n": (3.0, 4.5)})

# How a reaction depends on what it uses up. Each is 0 at x = 0, so no level goes below zero.
SUBSTRATE = (
    LINEAR,
    SATURATING,
    COOPERATIVE,
    SELF_INHIBITED,
    ListedLaw(2, "x^a", {"a": (1.25, 1.8)}),
    ListedLaw(
        2, "x/(K*(1 + y/R) + x)", {"K": (0.6, 1.5), "R": (0.5, 1.5)}
    ),  # competitive inhibition
    ListedLaw(3, "x*(1 + g*max(x/T - 1, 0))", {"g": (0.8, 2.0), "T": (1.2, 2.0)}),  # an overflow
)
ACTIVATOR = (
    LINEAR,
    SATURATING,
    COOPERATIVE,
    SELF_INHIBITED,
    ListedLaw(2, "x^a", {"a": (0.4, 1.5)}),
    ListedLaw(2, "x/(K*(1 + y/R) + x)", {"K": (0.8, 2.0), "R": (0.5, 1.5)}),
    ListedLaw(3, "max(x - T, 0)", {"T": (0.25, 0.55)}),
    ListedLaw(3, "(1 + g*max(x/T - 1, 0))", {"g": (1.0, 2.5), "T": (1.15, 1.7)}),  # silent at rest
)
INHIBITOR = (
    ListedLaw(1, "1/(1 + x/K)", {"K": (0.3, 1.0)}),
    REPRESSED,
    ListedLaw(2, "exp(-x/K)", {"K": (1.0, 2.2)}),
    ListedLaw(3, "1/(1 + g*max(x/T - 1, 0))", {"g": (1.5, 4.0), "T": (1.1, 1.6)}),
)
