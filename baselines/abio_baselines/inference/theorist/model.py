"""A candidate theory: reactions among numbered molecules, the seen ones first.

A flux is its rate at rest times its factors, so the condition for rest is linear in the rates.
"""

import functools
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple, TypeAlias

import numpy as np

from abio_baselines.inference.theorist.laws import LINEAR, Factor, Law
from abio_env.arrays import Floats
from abio_env.expressions import program as op
from abio_env.theories.fitting.program import Program, link


class Step(NamedTuple):
    """What a reaction turns into what. `copy` tells parallel reactions apart."""

    reactants: tuple[int, ...]
    products: tuple[int, ...]
    copy: int = 0

    def makes(self, molecule: int) -> int:
        return self.products.count(molecule) - self.reactants.count(molecule)

    @property
    def members(self) -> set[int]:
        return {*self.reactants, *self.products}

    @property
    def is_basic(self) -> bool:
        """Whether it is the supply or the drain that every molecule has, if only at a rate of 0."""
        return len(self.reactants) + len(self.products) == 1 and not self.copy

    def is_optional(self, seen: int) -> bool:
        """Whether it may come and go alone, unlike a complex's release or a store's reactions."""
        is_release = len(self.reactants) == 1 < len(self.products)
        return not (self.is_basic or is_release) and max(self.members) < seen


class Reaction(NamedTuple):
    rate: float  # at rest, in resting levels of its scarcest member a turn
    substrates: tuple[Factor, ...]  # one for each reactant
    regulators: tuple[Factor, ...] = ()


Model: TypeAlias = dict[Step, Reaction]
Part: TypeAlias = tuple[Step, Factor | None]  # a factor, or a whole reaction


def supply(molecule: int) -> Step:
    return Step((), (molecule,))


def drain(molecule: int) -> Step:
    return Step((molecule,), ())


def speed(molecule: int) -> Step:
    """No reaction: its rate multiplies all the changes of a posited molecule, to give it a size."""
    return Step((molecule,), (molecule,))


def cast(scheme: tuple[Step, ...], molecules: tuple[int, ...]) -> tuple[Step, ...]:
    """Some reactions among molecules 0, 1, ..., as reactions among these."""
    return tuple(
        Step(tuple(sorted(molecules[i] for i in a)), tuple(sorted(molecules[i] for i in b)))
        for a, b, _ in scheme
    )


def mass_action(step: Step, rate: float) -> Reaction:
    return Reaction(rate, tuple(Factor(LINEAR, (molecule,)) for molecule in step.reactants))


def turnover(molecule: int, rate: float) -> Model:
    return {step: mass_action(step, rate) for step in (supply(molecule), drain(molecule))}


def molecules_of(model: Model) -> list[int]:
    return sorted({step.products[0] for step in model if step.products})


def regulations(model: Model) -> Iterator[tuple[Step, Factor]]:
    return ((step, factor) for step, reaction in model.items() for factor in reaction.regulators)


def uses_of(model: Model) -> tuple[Counter[Law], Counter[Law]]:
    """How often each law is used for a substrate, and for a regulator."""
    substrates = Counter(factor.law.listed for each in model.values() for factor in each.substrates)
    return substrates, Counter(factor.law.listed for _, factor in regulations(model))


class Layout:
    """A model as a program. Its parameters are the rates, and then the factors' constants."""

    def __init__(self, model: Model, rest: Floats) -> None:
        self.model, self.molecules = model, molecules_of(model)
        self.states = {molecule: state for state, molecule in enumerate(self.molecules)}
        self.factors = [f for each in model.values() for f in each.substrates + each.regulators]
        # A posited molecule is measured in units of the seen one that it stores, if there is one.
        self.sizes = dict.fromkeys(self.molecules, 1.0) | dict(enumerate(rest.tolist()))
        for step in model:
            if (
                step.reactants
                and step.products
                and step.reactants[0] < len(rest) <= step.products[0]
            ):
                self.sizes[step.products[0]] = self.sizes[step.reactants[0]]
        self.stoichiometry = np.zeros((len(self.molecules), len(model)))
        for column, step in enumerate(model):
            for molecule, change in changes(step, self.sizes).items():
                self.stoichiometry[self.states[molecule], column] = change

    @functools.cached_property
    def parameters(self) -> dict[Part, range]:
        """Of each factor, and the rate of each reaction."""
        places: dict[Part, range] = {
            (step, None): range(i, i + 1) for i, step in enumerate(self.model)
        }
        end = len(self.model)
        for step, reaction in self.model.items():
            for factor in reaction.substrates + reaction.regulators:
                places[step, factor] = range(end, end := end + len(factor.logs))
        return places

    def program(self) -> tuple[Program, dict[Part, int]]:
        """And the register of each factor, and of each reaction's flux."""
        states, columns = np.nonzero(self.stoichiometry)
        count = len(self.states) + len(self.model)
        variables = count + sum(len(factor.logs) for factor in self.factors)
        found = dict.fromkeys(number for factor in self.factors for number in factor.law.numbers)
        numbers = {number: place for place, number in enumerate(found, variables + len(states))}
        code: list[int] = []
        last = variables + len(states) + len(numbers) - 1  # the last register that is filled

        def times(left: int, right: int) -> int:
            code.extend((op.MULTIPLY, left, right))
            return last + len(code) // 3

        fluxes, speeds, registers = [], {}, dict[Part, int]()
        for flux, (step, reaction) in enumerate(self.model.items(), len(self.states)):
            if step.reactants == step.products:
                speeds[self.states[step.products[0]]] = flux
            for factor in reaction.substrates + reaction.regulators:
                law, inputs, logs = factor
                first = last + len(code) // 3 + 1
                slots = [self.states[molecule] for molecule in inputs]
                slots += [*range(count, count + len(logs)), *range(first, first + len(law.code))]
                slots += [numbers[number] for number in law.numbers]
                for operation, left, right in law.code:
                    code.extend((operation, slots[left], slots[right]))
                registers[step, factor] = slots[law.result]
                flux, count = times(flux, slots[law.result]), count + len(logs)
            registers[step, None] = flux
            fluxes.append(flux)
        pairs = zip(states.tolist(), columns.tolist(), strict=True)
        sources = [times(fluxes[c], speeds[s]) if s in speeds else fluxes[c] for s, c in pairs]
        terms = np.column_stack((states, sources, variables + np.arange(len(states))))
        known = np.concatenate((self.stoichiometry[states, columns], list(numbers)))
        parameters = variables - len(self.states)
        program = link(len(self.states), parameters, known, np.array(code).reshape(-1, 3), terms)
        shift = len(program.numbers) - len(known)
        return program, {part: at + shift * (at > last) for part, at in registers.items()}

    def at(self, point: Floats) -> Model:
        """The model with other rates and log constants."""
        logs = iter(point[len(self.model) :].tolist())

        def moved(factors: tuple[Factor, ...]) -> tuple[Factor, ...]:
            return tuple(Factor(a, b, tuple([next(logs) for _ in old])) for a, b, old in factors)

        return {
            step: Reaction(rate, moved(old.substrates), moved(old.regulators))
            for (step, old), rate in zip(self.model.items(), point.tolist(), strict=False)
        }

    def written(self, seen: list[str], turn_length: float) -> list[str]:
        """In the notation."""
        posited = self.molecules[len(seen) :]
        names = dict(enumerate(seen)) | {m: f"x{number}" for number, m in enumerate(posited, 1)}
        speeds = {m: self.model[speed(m)].rate for m in posited if speed(m) in self.model}
        starts = {m: size / speeds.get(m, 1.0) for m, size in self.sizes.items()}
        laws = dict.fromkeys(factor.law for factor in self.factors if factor.law is not LINEAR)
        calls = {law: f"law{number}" for number, law in enumerate(laws, 1)}
        lines = [
            f"function {call}({', '.join(law.inputs + law.constants)}) {law.formula} end"
            for law, call in calls.items()
        ]
        fluxes: dict[str, list[str]] = {}  # parallel reactions share a line
        for step, (rate, substrates, regulators) in self.model.items():
            if step.reactants == step.products or rate < 1e-6:
                continue
            rate *= min(self.sizes[molecule] for molecule in step.members) / turn_length
            flux = ""
            for law, inputs, logs in substrates + regulators:
                levels = [f"{names[molecule]}/{starts[molecule]:.6g}" for molecule in inputs]
                constants = [f"{value:.6g}" for value in np.exp(logs)]
                rate /= law.at_rest(np.array(logs))
                flux += f"*{calls.get(law, '')}({', '.join(levels + constants)})"
            sides = (" + ".join(names[m] for m in side) for side in (step.reactants, step.products))
            fluxes.setdefault(" -> ".join(sides).strip(), []).append(f"{rate:.6g}{flux}")
        lines += [f"{sides}; {' + '.join(terms)}" for sides, terms in fluxes.items()]
        return lines + [f"{names[molecule]} = {starts[molecule]:.6g}" for molecule in posited]


def changes(step: Step, sizes: Mapping[int, float]) -> dict[int, float]:
    """What a unit of the step's rate does to each member, in that member's resting levels."""
    members = step.members
    unit = min([sizes[molecule] for molecule in members])
    return {molecule: step.makes(molecule) * unit / sizes[molecule] for molecule in members}
