"""A theory as a program for the kernel: what each of its names means, and each rate of change."""

import functools
import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from abio_env.arrays import Floats
from abio_env.expressions import program as op
from abio_env.expressions.formulas import Evaluator, Formula, dependency_order, names_in
from abio_env.expressions.graph import MULTIPLIER, STATE, Node, Term, Value, states_read
from abio_env.expressions.listing import assemble
from abio_env.expressions.tokens import TheoryError, error_at
from abio_env.theories.names import resolve_names
from abio_env.theories.notation import Reaction, Theory

MAX_POSITED = 24
MAX_OPERATIONS = 4000
_MAX_WORK = 10 * MAX_OPERATIONS  # parts of formulas that are visited, repeats included


class Equations:
    """The states are the molecules of `given`, which start there, and then the posited ones.

    Each constant in `adjustable` is read from a multiplier.
    Raises TheoryError.
    """

    def __init__(
        self, theory: Theory, given: Mapping[str, float], adjustable: Sequence[str] = ()
    ) -> None:
        self._theory, self._given = resolve_names(theory, given), given
        self._evaluator = Evaluator(theory.functions, _MAX_WORK)
        self.graph = self._evaluator.graph
        self._posited = self._find_posited()
        self.molecules = [*given, *self._posited]
        self._known: dict[str, Value] = {
            name: Node(STATE, index) for index, name in enumerate(self.molecules)
        }
        self._known |= {name: Node(MULTIPLIER, row) for row, name in enumerate(adjustable)}
        sized = {*self._theory.values, *self._theory.rules, *self._known}
        self._known |= {name: 1.0 for name in theory.compartments if name not in sized}
        self._work_out_definitions()
        self._check_compartments()
        self._refuse_equations_as_starts()
        self.start: Floats = np.array([*map(float, given.values()), *self._starts(given)])
        found = list(self._find_terms())
        self.terms, self.term_lines = [term for term, _ in found], [line for _, line in found]
        # The graph may hold more than the rates need, but counting those alone is slow.
        if len(self.graph) + len(self.terms) > MAX_OPERATIONS and self.size > MAX_OPERATIONS:
            raise TheoryError(f"the theory is over the limit of {MAX_OPERATIONS:,} operations")

    @functools.cached_property
    def program(self) -> Floats:
        return self.assemble([], self.terms)

    @property
    def size(self) -> int:
        """The operations in one evaluation of all its rates of change."""
        return int(self.program[op.INSTRUCTIONS] + self.program[op.TERMS])

    def assemble(self, fluxes: Sequence[Value], terms: Sequence[Term]) -> Floats:
        return assemble(self.start.tolist(), fluxes, terms, Node(STATE, len(self.molecules)))

    def _find_posited(self) -> list[str]:
        theory = self._theory
        lines = {name: formula.line for name, formula in theory.rates.items()}
        for reactants, products, flux in theory.reactions:
            for name in (*reactants, *products):
                if name not in theory.boundary:
                    if name in theory.rates:
                        raise error_at(flux.line, f"both a reaction and {name}' change {name}")
                    lines.setdefault(name, flux.line)
        for name, formula in theory.rules.items():
            if name in lines or name in self._given or name in theory.values:
                raise error_at(formula.line, f"{name} already names a molecule or a constant")
        posited = [name for name in lines if name not in self._given]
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
            if name not in self._known
        }
        for name in dependency_order(definitions):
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
            if name in self._given and states_read(self._value(formula)):
                cause = (
                    f"{name} = ... only says where it starts: write {name}' = its rate of change"
                )
                raise error_at(formula.line, cause)

    def _starts(self, given: Mapping[str, float]) -> list[float]:
        """The posited molecules' starting levels, whose formulas may use any value at time zero."""
        definitions = {name: self._theory.values[name] for name in self._posited}
        if any(names_in(formula.tree) for formula in definitions.values()):
            everything = self._theory.values | self._theory.rules
            definitions = {k: v for k, v in everything.items() if k not in self._given}
        known: dict[str, Value] = {name: float(level) for name, level in given.items()}

        def at_the_start(name: str, line: int) -> Value:
            return known.get(name, self._look_up(name, line))

        for name in dependency_order(definitions):
            known[name] = self._evaluator.value(definitions[name], at_the_start)
        levels = [level for name in self._posited if isinstance(level := known[name], float)]
        for name, level in zip(self._posited, levels, strict=True):
            if not math.isfinite(level):
                raise error_at(definitions[name].line, f"{name} must start at a finite number")
        return levels

    def _find_terms(self) -> Iterator[tuple[Term, int]]:
        """Each term, and the line that it comes from."""
        places = {name: index for index, name in enumerate(self.molecules)}
        for name, formula in self._theory.rates.items():
            yield (places[name], self._value(formula), 1.0), formula.line
        for reaction in self._theory.reactions:
            reactants, products, formula = reaction
            flux = self._value(formula)
            for name in dict.fromkeys([*reactants, *products]):
                made = products.get(name, 0.0) - reactants.get(name, 0.0)
                if made and name not in self._theory.boundary:
                    rate = self.graph.apply(op.DIVIDE, flux, self._volume(name, reaction))
                    yield (places[name], rate, made), formula.line

    def _volume(self, molecule: str, reaction: Reaction) -> Value:
        """As in SBML, a flux is an amount in a unit of time, and a level is a concentration."""
        homes, (reactants, products, flux) = self._theory.homes, reaction
        if molecule in homes:
            return self._known[homes[molecule]]
        if self._theory.compartments:
            # Antimony would put it in a compartment of size 1, which a writer seldom means.
            near = [*names_in(flux.tree), *(homes.get(name) for name in (*reactants, *products))]
            for name in self._theory.compartments:
                if name in near and self._known[name] != 1.0:
                    cause = f"say where {molecule} is, as in 'species {molecule} in {name}'"
                    raise error_at(flux.line, cause)
        return 1.0

    def _check_compartments(self) -> None:
        for name, line in self._theory.compartments.items():
            size = self._known[name]
            if states_read(size) or (isinstance(size, float) and not 0 < size < math.inf):
                raise error_at(line, f"the compartment {name[:40]} needs a fixed size above zero")

    def _value(self, formula: Formula) -> Value:
        return self._evaluator.value(formula, self._look_up)

    def _look_up(self, name: str, line: int) -> Value:
        if (value := self._known.get(name)) is not None:
            return value
        if name == "pi":
            return math.pi
        raise error_at(line, f"{name[:40]} has no value, and is no seen molecule")
