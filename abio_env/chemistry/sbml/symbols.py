"""What each symbol of a libSBML model means, at time zero and afterwards."""

from collections import Counter, defaultdict
from collections.abc import Callable, Generator
from typing import Any, TypeAlias

from abio_env.chemistry.sbml.errors import SbmlError, unsupported
from abio_env.expressions import program as op
from abio_env.expressions.graph import MULTIPLIER, STATE, Graph, Node, Value
from abio_env.expressions.mathml import UnknownOperatorError, translate
from abio_env.extras import require

MAX_WORK = 300_000  # MathML nodes visited: functions that call functions can double at each level

# Rules may chain deeper than Python recurses, so a job yields the jobs whose values it needs.
Job: TypeAlias = Generator["Job", Value, Value]

_START, _LATER = True, False


def run(job: Job) -> Value:
    """A trampoline: run a job, and each job that it yields, on a stack of our own."""
    stack: list[Job] = [job]
    value: Any = None
    while stack:
        try:
            stack.append(stack[-1].send(value))
            value = None
        except StopIteration as finished:
            stack.pop()
            value = finished.value
    return value  # type: ignore[no-any-return]


class Symbols:
    """States are the species that change, as concentrations, then what else has a rate rule."""

    def __init__(self, model: Any) -> None:
        self.libsbml = require("libsbml", "sbml")
        self.model = model
        self.graph = Graph()
        self.species = _by_id(model.getListOfSpecies())
        self.compartments = _by_id(model.getListOfCompartments())
        self.parameters = _by_id(model.getListOfParameters())
        self.reactions = _by_id(model.getListOfReactions())
        self.functions = _by_id(model.getListOfFunctionDefinitions())
        rules = [rule for rule in model.getListOfRules() if rule.isSetMath()]
        self.assigned = _by_id([rule for rule in rules if rule.isAssignment()], "getVariable")
        self.rates = _by_id([rule for rule in rules if rule.isRate()], "getVariable")
        starts = [start for start in model.getListOfInitialAssignments() if start.isSetMath()]
        self.starts = _by_id(starts, "getSymbol")
        self.references: dict[str, Any] = {}
        self.changes: dict[str, list[tuple[str, Any, float]]] = defaultdict(list)
        for name, reaction in self.reactions.items():
            for sign, side in (
                (-1.0, reaction.getListOfReactants()),
                (1.0, reaction.getListOfProducts()),
            ):
                for reference in side:
                    self._note_change(name, reference, sign)
        moving = [name for name in self.species if name in self.rates or name in self.changes]
        states = dict.fromkeys([*moving, *self.rates])
        self.states = {name: Node(STATE, index) for index, name in enumerate(states)}
        self.multipliers = {name: Node(MULTIPLIER, row) for row, name in enumerate(self.reactions)}
        self.clock = Node(STATE, len(states))
        self._known: dict[Any, Value | None] = {}
        self._work = 0
        quantities = [*self.species, *self.compartments, *self.parameters, *self.references]
        _refuse_repeats([*quantities, *self.reactions], "is defined twice")
        self._quantities = set(quantities)
        _refuse_repeats([*self.assigned, *self.rates], "has two rules")
        for name in [*self.assigned, *self.rates, *self.starts]:
            if name not in self._quantities:
                raise SbmlError(f"a rule sets {name}, which is not defined")

    def _note_change(self, reaction: str, reference: Any, sign: float) -> None:
        name = reference.getSpecies()
        if name not in self.species:
            raise SbmlError(f"reaction {reaction} names the species {name}, which is not defined")
        if reference.isSetId():
            self.references[reference.getId()] = reference
        if self.species[name].getBoundaryCondition() or self.species[name].getConstant():
            return
        if name in self.assigned or name in self.rates:
            raise SbmlError(f"both a rule and reaction {reaction} change {name}")
        self.changes[name].append((reaction, reference, sign))

    def initial(self, name: str) -> float:
        value = run(self._symbol(name, _START))
        assert isinstance(value, float)  # at time zero, every symbol is a number
        return value

    def value(self, name: str) -> Value:
        return run(self._symbol(name, _LATER))

    def size(self, species: str) -> float:
        """The amount of a species at a concentration of one."""
        return self.initial(self.species[species].getCompartment())

    def per_level(self, name: str) -> float:
        """A symbol's value in formulas when its state is 1: the volume, if it means an amount."""
        is_amount = name in self.species and self.species[name].getHasOnlySubstanceUnits()
        return self.size(name) if is_amount else 1.0

    def derivative_terms(self, name: str) -> list[tuple[Value, float]]:
        """Values and weights that sum to a state's rate of change."""
        per_level = self.per_level(name)
        if name in self.rates:
            return [(run(self._math(self.rates[name].getMath(), {}, _LATER)), 1.0 / per_level)]
        terms = []
        for reaction, reference, sign in self.changes[name]:
            flux, share = self.value(reaction), run(self._share(reference, _LATER))
            if isinstance(share, Node):
                flux, share = self.graph.apply(op.MULTIPLY, flux, share), 1.0
            terms.append((flux, sign * share / self.size(name)))
        return terms

    def _once(self, key: tuple[Any, ...], work: Callable[[], Job]) -> Job:
        """Memoise a job. Meeting one that is still under way means that there is a cycle."""
        if key not in self._known:
            self._known[key] = None
            self._known[key] = yield work()
        known = self._known[key]
        if known is None:
            raise SbmlError(f"{key[0]} is defined in terms of itself")
        return known

    def _symbol(self, name: str, start: bool) -> Job:
        return self._once((name, start), lambda: self._define(name, start))

    def _define(self, name: str, start: bool) -> Job:
        rule = (self.starts.get(name) if start else None) or self.assigned.get(name)
        if rule:
            return (yield self._math(rule.getMath(), {}, start))
        if name in self.reactions:
            return (yield self._flux(name, start))
        if start:
            return (yield self._stated(name))
        if name in self.states:
            return self.graph.apply(op.MULTIPLY, self.states[name], self.per_level(name))
        return (yield self._symbol(name, _START))

    def _stated(self, name: str) -> Job:
        """The starting value that a symbol's own element gives."""
        if name in self.compartments:
            compartment = self.compartments[name]
            return float(compartment.getSize()) if compartment.isSetSize() else 1.0
        if name in self.references:
            return _stoichiometry(self.references[name])
        if name in self.parameters:
            return _parameter(self.parameters[name])
        if name not in self.species:
            raise SbmlError(f"{name} is used but not defined")
        species = self.species[name]
        if not (species.isSetInitialAmount() or species.isSetInitialConcentration()):
            raise SbmlError(f"the species {name} has no initial amount or concentration")
        given_amount, is_amount = species.isSetInitialAmount(), species.getHasOnlySubstanceUnits()
        stated = species.getInitialAmount() if given_amount else species.getInitialConcentration()
        if given_amount == is_amount:
            return float(stated)
        size = yield self._symbol(species.getCompartment(), _START)
        return self.graph.apply(op.MULTIPLY if is_amount else op.DIVIDE, stated, size)

    def _flux(self, name: str, start: bool) -> Job:
        law = self.reactions[name].getKineticLaw()
        if law is None or not law.isSetMath():
            if any(change[0] == name for changes in self.changes.values() for change in changes):
                raise SbmlError(f"reaction {name} has no kinetic law")
            return 0.0
        local = _by_id([law.getParameter(index) for index in range(law.getNumParameters())])
        scope: dict[str, Value] = {key: _parameter(value) for key, value in local.items()}
        flux = yield self._math(law.getMath(), scope, start)
        return flux if start else self.graph.apply(op.MULTIPLY, flux, self.multipliers[name])

    def _share(self, reference: Any, start: bool) -> Job:
        """How much of a species one unit of its reaction makes or takes."""
        share: Value = _stoichiometry(reference)
        if reference.isSetStoichiometryMath():
            share = yield self._math(reference.getStoichiometryMath().getMath(), {}, start)
        elif reference.isSetId():
            share = yield self._symbol(reference.getId(), start)
        own = self.species[reference.getSpecies()].getConversionFactor()
        if factor := own or self.model.getConversionFactor():
            share = self.graph.apply(op.MULTIPLY, share, (yield self._symbol(factor, start)))
        return share

    def _rate_of(self, name: str, start: bool) -> Job:
        if name not in self._quantities:
            raise SbmlError(f"rateOf names {name}, which is no species, parameter or compartment")
        if name in self.assigned:
            raise unsupported("rates of assigned values", name)
        if name in self.rates:
            return (yield self._math(self.rates[name].getMath(), {}, start))
        total: Value = 0.0
        for reaction, reference, sign in self.changes.get(name, ()):
            factors = [(yield self._symbol(reaction, start)), (yield self._share(reference, start))]
            scale = sign * self.per_level(name) / self.size(name)
            total = self.graph.apply(op.ADD, total, self.graph.fold(op.MULTIPLY, factors, scale))
        return total

    def _math(self, node: Any, scope: dict[str, Value], start: bool) -> Job:
        self._work += 1
        if self._work > MAX_WORK:
            raise SbmlError(f"the formulas expand to over {MAX_WORK:,} operations")
        if node is None:
            raise SbmlError("a function or a stoichiometry has no formula")
        sbml, kind = self.libsbml, node.getType()
        if kind == sbml.AST_NAME:
            name = node.getName()
            return scope[name] if name in scope else (yield self._symbol(name, start))
        if kind == sbml.AST_NAME_TIME:
            return 0.0 if start else self.clock
        if kind == sbml.AST_NAME_AVOGADRO or node.isNumber():
            return float(node.getValue())
        children = [node.getChild(index) for index in range(node.getNumChildren())]
        if kind == sbml.AST_FUNCTION_RATE_OF:
            if len(children) != 1 or children[0].getType() != sbml.AST_NAME:
                raise SbmlError("rateOf takes one name")
            return (yield self._rate_of_operand(children[0].getName(), scope, start))
        operands = []
        for child in children:
            operands.append((yield self._math(child, scope, start)))
        if kind == sbml.AST_FUNCTION:
            return (yield self._call(node.getName(), operands, start))
        if kind == sbml.AST_FUNCTION_DELAY:
            raise unsupported("delays")
        name = node.getOperatorName() or node.getName() or "lambda"
        try:
            return translate(self.graph, name, operands)
        except UnknownOperatorError as error:
            raise SbmlError(str(error)) from None

    def _rate_of_operand(self, name: str, scope: dict[str, Value], start: bool) -> Job:
        if "" in scope:
            raise unsupported("uses of rateOf inside a function", name)
        if name in scope:
            return 0.0
        key = (f"the rate of {name}", start)
        return (yield self._once(key, lambda: self._rate_of(name, start)))

    def _call(self, name: str, operands: list[Value], start: bool) -> Job:
        if name not in self.functions:
            raise SbmlError(f"the function {name} is used but not defined")
        function = self.functions[name]
        names = [function.getArgument(at).getName() for at in range(function.getNumArguments())]
        if len(names) != len(operands):
            raise SbmlError(
                f"the function {name} takes {len(names)} arguments, not {len(operands)}"
            )
        scope = {"": 0.0, **dict(zip(names, operands, strict=True))}  # "" marks a function's body
        key = (f"the function {name}", start, *operands)
        return self._once(key, lambda: self._math(function.getBody(), scope, start))


def _by_id(elements: Any, getter: str = "getId") -> dict[str, Any]:
    elements = list(elements)
    names = [getattr(element, getter)() for element in elements]
    _refuse_repeats(names, "is defined twice")
    return dict(zip(names, elements, strict=True))


def _refuse_repeats(names: list[str], complaint: str) -> None:
    for name, count in Counter(names).items():
        if name and count > 1:
            raise SbmlError(f"{name} {complaint}")


def _parameter(parameter: Any) -> float:
    if not parameter.isSetValue():
        raise SbmlError(f"the parameter {parameter.getId()} has no value")
    return float(parameter.getValue())


def _stoichiometry(reference: Any) -> float:
    stated = reference.getStoichiometry() if reference.isSetStoichiometry() else 1.0
    return op.operate(op.DIVIDE, float(stated), float(reference.getDenominator()))
