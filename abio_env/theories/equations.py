"""A theory as a program for the kernel: what each of its names means, and each molecule's slope."""

import graphlib
import math
from collections.abc import Mapping, Sequence

import numpy as np

from abio_env.arrays import Floats
from abio_env.expressions import program as op
from abio_env.expressions.formulas import Evaluator, Formula, names_in
from abio_env.expressions.graph import MULTIPLIER, STATE, Node, Term, Value, states_read
from abio_env.expressions.listing import assemble
from abio_env.expressions.tokens import TheoryError, error_at
from abio_env.theories.notation import Theory

MAX_POSITED = 24
MAX_OPERATIONS = 4000
_MAX_WORK = 10 * MAX_OPERATIONS  # parts of formulas that are visited, repeats included


class Equations:
    """The states are the molecules of `given`, which start there, and then the posited ones.

    Each constant in `adjustable` is read from a multiplier, counted from `first_multiplier`.
    Raises TheoryError.
    """

    def __init__(
        self,
        theory: Theory,
        given: Mapping[str, float],
        adjustable: Sequence[str] = (),
        first_multiplier: int = 0,
    ) -> None:
        self._theory = theory
        self._given = {name.lower(): name for name in given}  # they are known in any capitals
        self._evaluator = Evaluator(theory.functions, _MAX_WORK)
        self.graph = self._evaluator.graph
        self._posited = self._find_posited()
        self.molecules = [*given, *self._posited]
        self._known: dict[str, Value] = {
            name: Node(STATE, index) for index, name in enumerate(self.molecules)
        }
        self._known |= {
            name: Node(MULTIPLIER, row) for row, name in enumerate(adjustable, first_multiplier)
        }
        self._work_out_definitions()
        self._refuse_equations_as_starts()
        self.start: Floats = np.array([*map(float, given.values()), *self._starts(given)])
        self.terms = self._find_terms()
        self.program = self.assemble([], self.terms)
        if self.size > MAX_OPERATIONS:
            raise TheoryError(f"the theory is over the limit of {MAX_OPERATIONS:,} operations")

    @property
    def size(self) -> int:
        """The operations in one evaluation of all its slopes."""
        return int(self.program[op.INSTRUCTIONS] + self.program[op.TERMS])

    def assemble(self, fluxes: Sequence[Value], terms: Sequence[Term]) -> Floats:
        return assemble(self.start.tolist(), fluxes, terms, Node(STATE, len(self.molecules)))

    def _proper(self, name: str) -> str:
        return self._given.get(name.lower(), name)

    def _find_posited(self) -> list[str]:
        theory = self._theory
        lines = {name: formula.line for name, formula in theory.slopes.items()}
        directly = set(map(self._proper, lines))
        for reactants, products, flux in theory.reactions:
            for name in (*reactants, *products):
                if name not in theory.boundary:
                    if self._proper(name) in directly:
                        raise error_at(flux.line, f"both a reaction and {name}' change {name}")
                    lines.setdefault(name, flux.line)
        for name, formula in theory.rules.items():
            if name in lines or name.lower() in self._given or name in theory.values:
                raise error_at(formula.line, f"{name} already names a molecule or a constant")
        posited = [name for name in lines if name.lower() not in self._given]
        for name in posited:
            if name not in theory.values:
                cause = f"{name} is not a seen molecule, so say where it starts, as in {name} = 1"
                raise error_at(lines[name], cause)
        if len(posited) > MAX_POSITED:
            raise TheoryError(f"a theory may posit {MAX_POSITED} molecules at most")
        return posited

    def _work_out_definitions(self) -> None:
        theory = self._theory
        definitions = {
            name: formula
            for name, formula in (theory.values | theory.rules).items()
            if self._proper(name) not in self._known
        }
        for name in _in_order(definitions):
            value = self._known[name] = self._value(definitions[name])
            # Antimony would freeze it at its first value, which a writer seldom means.
            if name in theory.values and states_read(value):
                cause = f"{name} depends on a molecule: write '{name} := ...', or give a number"
                raise error_at(definitions[name].line, cause)

    def _refuse_equations_as_starts(self) -> None:
        """Refuse `m01 = FORMULA` for a seen molecule, which most likely means `m01' = FORMULA`.

        A plain number is ignored, since a seen molecule starts at rest.
        """
        for name, formula in self._theory.values.items():
            if name.lower() in self._given and states_read(self._value(formula)):
                cause = f"{name} = ... only says where it starts: write {name}' = its slope"
                raise error_at(formula.line, cause)

    def _starts(self, given: Mapping[str, float]) -> list[float]:
        """The posited molecules' starting levels, whose formulas may use any value at time zero."""
        definitions = {name: self._theory.values[name] for name in self._posited}
        if any(names_in(formula.tree) for formula in definitions.values()):
            everything = self._theory.values | self._theory.rules
            definitions = {k: v for k, v in everything.items() if k.lower() not in self._given}
        known: dict[str, Value] = {name: float(level) for name, level in given.items()}

        def at_the_start(name: str, line: int) -> Value:
            return known.get(self._proper(name), self._look_up(name, line))

        for name in _in_order(definitions):
            known[name] = self._evaluator.value(definitions[name], at_the_start)
        levels = [level for name in self._posited if isinstance(level := known[name], float)]
        for name, level in zip(self._posited, levels, strict=True):
            if not math.isfinite(level):
                raise error_at(definitions[name].line, f"{name} must start at a finite number")
        return levels

    def _find_terms(self) -> list[Term]:
        places = {name: index for index, name in enumerate(self.molecules)}
        terms = [
            (places[self._proper(name)], self._value(formula), 1.0)
            for name, formula in self._theory.slopes.items()
        ]
        for reactants, products, formula in self._theory.reactions:
            flux = self._value(formula)
            for name in dict.fromkeys([*reactants, *products]):
                made = products.get(name, 0.0) - reactants.get(name, 0.0)
                if made and name not in self._theory.boundary:
                    terms.append((places[self._proper(name)], flux, made))
        return terms

    def _value(self, formula: Formula) -> Value:
        return self._evaluator.value(formula, self._look_up)

    def _look_up(self, name: str, line: int) -> Value:
        if (value := self._known.get(self._proper(name))) is not None:
            return value
        if name == "pi":
            return math.pi
        raise error_at(line, f"{name[:40]} has no value, and is no seen molecule")


def _in_order(definitions: Mapping[str, Formula]) -> list[str]:
    """Each name after those that it uses."""
    needs = {
        name: [used for used in names_in(formula.tree) if used in definitions]
        for name, formula in definitions.items()
    }
    try:
        return list(graphlib.TopologicalSorter(needs).static_order())
    except graphlib.CycleError as cycle:
        name = cycle.args[1][0]
        raise error_at(definitions[name].line, f"{name} is defined by itself") from None
