"""A theory as a program for the kernel: what each of its names means, and each molecule's slope."""

import graphlib
import math
from collections.abc import Mapping, Sequence

import numpy as np

from abio_env.arrays import Floats
from abio_env.chemistry import program as op
from abio_env.chemistry.sbml.graph import MULTIPLIER, STATE, Node, Term, Value
from abio_env.chemistry.sbml.listing import assemble
from abio_env.theories.formulas import Evaluator, Formula, names_in
from abio_env.theories.notation import Theory
from abio_env.theories.tokens import TheoryError, error_at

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
        starts = {name: float(level) for name, level in given.items()}
        for name in self._posited:
            starts[name] = self._start(name, starts)
        self.start: Floats = np.array(list(starts.values()))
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
        needs = {
            name: [used for used in names_in(formula.tree) if used in definitions]
            for name, formula in definitions.items()
        }
        try:
            order = list(graphlib.TopologicalSorter(needs).static_order())
        except graphlib.CycleError as cycle:
            name = cycle.args[1][0]
            raise error_at(definitions[name].line, f"{name} is defined by itself") from None
        for name in order:
            value = self._known[name] = self._value(definitions[name])
            # Antimony would freeze it at its first value, which a writer seldom means.
            if name in theory.values and isinstance(value, Node) and value.states:
                cause = f"{name} depends on a molecule: write '{name} := ...', or give a number"
                raise error_at(definitions[name].line, cause)

    def _start(self, name: str, starts: Mapping[str, float]) -> float:
        def at_the_start(used: str, line: int) -> Value:
            return (
                starts[used]
                if (used := self._proper(used)) in starts
                else self._look_up(used, line)
            )

        formula = self._theory.values[name]
        level = self._evaluator.value(formula, at_the_start)
        if not isinstance(level, float) or not math.isfinite(level):
            raise error_at(formula.line, f"{name} must start at a finite number")
        return level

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
