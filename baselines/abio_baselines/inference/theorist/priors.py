"""What a search expects of a world. The default knows only textbook kinetics."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass

from abio_baselines.inference.theorist.laws import LINEAR, SIGMOID, Library, law_within
from abio_baselines.inference.theorist.model import Model, Step, molecules_of, regulations, uses_of

# A scheme is some reactions among molecules 0, 1, ..., which are added together.
CONVERSION = (Step((0,), (1,)),)
BINDING = (Step((0, 1), (2,)), Step((2,), (0, 1)))
POOL = (Step((0,), (1,)), Step((1,), (0,)))
GROWTH = (Step((0, 1), (1, 1)),)
CROWDING = (Step((0, 0), (0,)),)

_POSIT = 3.0  # the cost of an unseen molecule
_HALF, _BASAL = (0.4, 4.0), (0.02, 0.4)


@dataclass(frozen=True)
class Prior:
    """A cost is minus the logarithm of a probability."""

    substrates: Library  # laws that are 0 when there is none of the reactant
    regulators: Library
    schemes: tuple[tuple[Step, ...], ...] = (CONVERSION, POOL, BINDING, GROWTH, CROWDING)
    parallel: bool = True  # whether two reactions may make the same change
    stores: bool = True  # whether a seen molecule may turn into an unseen one
    on_drain: float = 0.3  # the chance that an unseen molecule is driven through its removal
    seen_rates: tuple[float, float] = (0.3, 0.4)  # in a turn: a mean and a standard deviation
    unseen_rates: tuple[float, float] = (0.25, 0.3)
    extra: Callable[[Model], float] = lambda _: 0.0  # the cost of breaking a world's own habits

    def cost(self, model: Model, seen: int) -> float:
        count, (substrates, regulators) = len(molecules_of(model)), uses_of(model)
        cost = self.substrates.cost(substrates) + self.regulators.cost(regulators)
        for step, factor in regulations(model):
            cost += (
                1 + math.log(count) * len(factor.inputs) + 2 * (factor.inputs[0] in step.members)
            )
        cost += sum(self.step_cost(step, seen) for step in model if step.is_optional(seen))
        return cost + _POSIT * (count - seen) + self.extra(model)

    def step_cost(self, step: Step, seen: int) -> float:
        return 1 + 2.5 * (len(step.reactants) != 1) + math.log(seen) * len(step.members)


@functools.cache
def textbook() -> Prior:
    saturating = law_within("x/(K + x)", K=_HALF)
    hill = law_within("x^n/(K^n + x^n)", K=_HALF, n=(1.2, 4))
    power = law_within("x^n", n=(0.4, 2.2))
    peaked = law_within("x/(K + x + x^2/L)", K=_HALF, L=_HALF)
    rivalled = law_within("x/(K*(1 + y/L) + x)", K=_HALF, L=_HALF)
    substrates = {LINEAR: 12.0, saturating: 1, hill: 1, power: 1, peaked: 0.5, rivalled: 0.3}
    regulators = {
        **{SIGMOID: 3.0, LINEAR: 1, saturating: 1, hill: 2, power: 0.5, peaked: 0.5, rivalled: 0.5},
        law_within("1/(1 + (x/K)^n)", K=_HALF, n=(1, 4)): 2,
        law_within("exp(-x/K)", K=_HALF): 0.5,
    }
    shares = [
        *(f"(x/K)^{n}/(1 + (x/K)^{n})" for n in (1, 2, 3, 4)),
        *(f"1/(1 + (x/K)^{n})" for n in (1, 2, 3, 4)),
        *(f"(x/K)^{n}/(1 + (x/K)^{n})^2*4" for n in (2, 3)),
    ]
    regulators |= {law_within(f"b + {share}", K=_HALF, b=_BASAL): 0.5 for share in shares}
    # Two molecules that are both needed, that can each do the job, or that oppose each other.
    for share in ("A/(1 + A)*B/(1 + B)", "(A + B)/(1 + A + B)", "A/(1 + A + B)", "1/(1 + A + B)"):
        formula = "b + " + share.replace("A", "(x/K)^n").replace("B", "(y/L)^m")
        regulators[law_within(formula, K=_HALF, L=_HALF, n=(1, 4), m=(1, 4), b=_BASAL)] = 0.3
    return Prior(Library(substrates, 10.0), Library(regulators, 4.0, loose=0.3))
