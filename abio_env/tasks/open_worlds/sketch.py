"""A world under construction. Fluxes at rest come first, and rate constants are solved last."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

import numpy as np

from abio_env.arrays import Floats
from abio_env.chemistry import rng
from abio_env.tasks.open_worlds.laws import ListedLaw
from abio_env.tasks.world import structural_name
from abio_env.theories.exam import secret_number

Option = TypeVar("Option")

_SLOWEST_DECAY = 0.02  # the slowest rate, a turn, at which a disturbance may die away
_NUDGE = 1e-4


class Factor(NamedTuple):
    """A law on particular molecules."""

    law: ListedLaw
    molecules: dict[str, int]  # its x, and its y if it has one
    constants: dict[str, float]
    at_rest: float
    elasticities: dict[int, float]  # d log factor / d log level, at rest


@dataclass(eq=False)
class Step:
    """A reaction."""

    reactants: tuple[int, ...]
    products: tuple[int, ...]
    flux: float  # at rest
    factors: list[Factor] = field(default_factory=list)

    @property
    def reads(self) -> set[int]:
        return {molecule for factor in self.factors for molecule in factor.molecules.values()}

    def makes(self, molecule: int) -> int:
        return self.products.count(molecule) - self.reactants.count(molecule)


class Sketch:
    """Molecules are numbers: first the seen ones, and then each unseen one as it is added."""

    def __init__(self, rest: Sequence[float], strangeness: int, stream: rng.Stream) -> None:
        self.rest, self.seen = list(rest), len(rest)
        self.strangeness, self.stream = strangeness, stream
        self.steps: list[Step] = []
        self.closed: set[int] = set()  # molecules whose own mechanism balances them
        self.pools = 0  # totals that are conserved

    def pick(self, options: Sequence[Option]) -> Option:
        return options[rng.integer(self.stream, len(options))]

    def between(self, low: float, high: float) -> float:
        return rng.log_uniform(self.stream, low, high)

    def chance(self, probability: float) -> bool:
        return rng.chance(self.stream, probability)

    def flow(self, *molecules: int) -> float:
        """A flux that turns over the smallest of these pools in a few turns."""
        return self.between(0.25, 0.7) * min(self.rest[molecule] for molecule in molecules)

    def add_unseen(self, level: float) -> int:
        self.rest.append(secret_number(level))
        return len(self.rest) - 1

    def react(
        self, reactants: tuple[int, ...], products: tuple[int, ...], flux: float, *factors: Factor
    ) -> Step:
        self.steps.append(Step(reactants, products, flux, list(factors)))
        return self.steps[-1]

    def factor(self, laws: ListedLaw | Sequence[ListedLaw], molecule: int) -> Factor:
        """That law, or one of those that is not too strange for this world."""
        if not isinstance(laws, ListedLaw):
            laws = self.pick([law for law in laws if law.tier <= self.strangeness])
        molecules = {"x": molecule}
        if "R" in laws.constants:
            molecules["y"] = self.pick([other for other in range(self.seen) if other != molecule])
        levels = {symbol: self.rest[index] for symbol, index in molecules.items()}
        units = dict.fromkeys("KLT", levels["x"]) | {"R": levels.get("y", 1.0)}
        constants = {
            name: secret_number(self.between(*bounds) * units.get(name, 1.0))
            for name, bounds in laws.constants.items()
        }
        values = levels | constants
        at_rest = laws.at(values)
        elasticities = {
            index: (laws.at(values | {symbol: levels[symbol] * (1 + _NUDGE)}) / at_rest - 1)
            / _NUDGE
            for symbol, index in molecules.items()
        }
        return Factor(laws, molecules, constants, at_rest, elasticities)

    def is_stable(self, slowest: float = _SLOWEST_DECAY) -> bool:
        """Whether every small disturbance dies away, but for changes to the conserved totals."""
        rates = np.sort(np.linalg.eigvals(self._jacobian()).real)
        return bool(rates[-1] < 1e-6 and rates[-1 - self.pools] < -slowest)

    def _jacobian(self) -> Floats:
        """At rest, in levels relative to rest."""
        jacobian = np.zeros((len(self.rest), len(self.rest)))
        for step in self.steps:
            for moved in {*step.reactants, *step.products}:
                share = step.makes(moved) * step.flux / self.rest[moved]
                for factor in step.factors:
                    for cause, elasticity in factor.elasticities.items():
                        jacobian[moved, cause] += share * elasticity
        return jacobian

    def written(self) -> str:
        """The world as a theory: each reaction with its constants, and then the resting levels."""
        counts: Counter[str] = Counter()
        lines = [self._line(step, counts) for step in self.steps]
        lines += [f"{structural_name(index)} = {level!r}" for index, level in enumerate(self.rest)]
        return "\n".join(lines)

    def _line(self, step: Step, counts: Counter[str]) -> str:
        definitions = []

        def define(letter: str, value: float) -> str:
            counts[letter] += 1
            definitions.append(f"{letter}{counts[letter]} = {value!r}")
            return f"{letter}{counts[letter]}"

        rate = step.flux / float(np.prod([factor.at_rest for factor in step.factors]))
        flux = define("k", secret_number(rate))
        for factor in step.factors:
            names = {symbol: structural_name(index) for symbol, index in factor.molecules.items()}
            names |= {letter: define(letter, value) for letter, value in factor.constants.items()}
            formula = "".join(
                names.get(part, part) for part in re.split(r"(\w+)", factor.law.formula)
            )
            flux += formula[1:] if formula.startswith("1/") else f"*{formula}"
        sides = (" + ".join(map(structural_name, side)) for side in (step.reactants, step.products))
        return "; ".join([" -> ".join(sides).strip(), flux, *definitions])
