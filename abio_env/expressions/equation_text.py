"""An imported model as plain formulas in an agent's names, and a program from those formulas."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from abio_env.arrays import Floats
from abio_env.expressions import program as op
from abio_env.expressions.formulas import Evaluator, Formula, dependency_order, parse
from abio_env.expressions.graph import MULTIPLIER, STATE, Node, Term, Value
from abio_env.expressions.listing import assemble, disassemble
from abio_env.expressions.mathml import TAGS

_SUM, _PRODUCT, _POWER, _ATOM = range(4)  # how tightly each form binds
_INFIX = {
    op.ADD: (" + ", _SUM),
    op.SUBTRACT: (" - ", _SUM),
    op.MULTIPLY: ("*", _PRODUCT),
    op.DIVIDE: ("/", _PRODUCT),
    op.POWER: ("^", _POWER),
}
_WORTH_A_NAME = 30  # characters, for a part that is used more than once
_LONGEST_PART = 300


class Formulas(NamedTuple):
    """In a flux, `k` is that reaction's multiplier. Elsewhere a reaction's name is its flux."""

    slopes: dict[str, str]  # each molecule's rate of change; stored briefs hold this name
    fluxes: dict[str, str]  # by reaction
    definitions: dict[str, str]  # shared parts


def write(program: Floats, molecules: Sequence[str], reactions: Sequence[str]) -> Formulas:
    """A reaction whose name is empty is left out, with all that only it uses."""
    listing = disassemble(program)
    named = dict(zip(listing.fluxes, reactions, strict=True))
    absent = {flux for flux, name in named.items() if not name and flux in listing.instructions}
    terms = [term for term in listing.terms if term[1] not in absent and term[0] < len(molecules)]
    uses = Counter([*(named.keys() - absent), *(source for _, source, _ in terms)])
    for register, (_, *operands) in reversed(listing.instructions.items()):
        if uses[register] and register not in absent:
            uses.update(set(operands))

    parts = {state: (name, _ATOM) for state, name in enumerate([*molecules, "time"])}
    parts |= {register: _number(value) for register, value in listing.constants.items()}
    parts |= dict.fromkeys(listing.multipliers, ("k", _ATOM))
    formulas = Formulas({}, {}, {})
    for register, (operation, x, y) in listing.instructions.items():
        if register in absent:
            parts[register] = _number(0.0)
        elif uses[register]:
            text, _ = parts[register] = _combine(operation, parts[x], parts[y])
            longest = _WORTH_A_NAME if uses[register] > 1 else _LONGEST_PART
            if register in named or len(text) > longest:
                name = named.get(register) or f"u{len(formulas.definitions) + 1}"
                (formulas.fluxes if register in named else formulas.definitions)[name] = text
                parts[register] = name, _ATOM
    for register, name in zip(listing.fluxes, reactions, strict=True):
        if name:
            formulas.fluxes.setdefault(name, parts[register][0])
    changes: list[list[str]] = [[] for _ in molecules]
    for state, source, weight in terms:
        factor = "" if abs(weight) == 1 else f"{_number(abs(weight))[0]}*"
        changes[state].append(
            f"{'-' if weight < 0 else '+'} {factor}{_bound(parts[source], _PRODUCT)}"
        )
    for name, signed in zip(molecules, changes, strict=True):
        formulas.slopes[name] = " ".join(sorted(signed)).removeprefix("+ ") or "0"
    return formulas


def _number(value: float) -> tuple[str, int]:
    return f"{value:.10g}", _SUM if value < 0 else _ATOM


def _bound(part: tuple[str, int], binding: int) -> str:
    return part[0] if part[1] >= binding else f"({part[0]})"


def _combine(operation: int, x: tuple[str, int], y: tuple[str, int]) -> tuple[str, int]:
    if operation == op.MULTIPLY and x == y:
        return f"{_bound(x, _ATOM)}^2", _POWER
    if operation in _INFIX:
        sign, binding = _INFIX[operation]
        left = _bound(x, binding + (operation == op.POWER))
        return left + sign + _bound(y, binding + (operation not in (op.ADD, op.MULTIPLY))), binding
    if operation == op.KEEP:
        return f"piecewise({x[0]}, {y[0]}, 0)", _ATOM
    name = "log10" if operation == op.LOG10 else TAGS[operation]
    return f"{name}({x[0]})" if operation >= op.ABS else f"{name}({x[0]}, {y[0]})", _ATOM


def read(
    formulas: Formulas, molecules: Sequence[str], reactions: Sequence[str], levels: Sequence[float]
) -> Floats:
    """The program with these states and rows, and then a clock if the formulas use `time`."""
    evaluator, clock = Evaluator(), Node(STATE, len(molecules))
    known: dict[str, Value] = {name: Node(STATE, state) for state, name in enumerate(molecules)}
    known |= {"time": clock, "inf": float("inf"), "nan": float("nan")}

    def value(formula: Formula) -> Value:
        return evaluator.value(formula, lambda name, _: known[name])

    parsed = {name: parse(text) for name, text in (formulas.definitions | formulas.fluxes).items()}
    multipliers = {name: Node(MULTIPLIER, row) for row, name in enumerate(reactions)}
    for name in dependency_order(parsed):
        known["k"] = multipliers.get(name, 1.0)
        known[name] = value(parsed[name])
    terms: list[Term] = [
        (state, value(parse(formulas.slopes[name])), 1.0) for state, name in enumerate(molecules)
    ]
    return assemble(levels, [known.get(name, 0.0) for name in reactions], terms, clock)
