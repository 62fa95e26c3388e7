"""A theory's statements: reactions, rates of change, values and functions."""

import functools
from dataclasses import dataclass, field
from typing import NamedTuple

from abio_env.expressions.formulas import Formula, Function, read_formula, read_number
from abio_env.expressions.tokens import ARROW, BREAK, END, Tokens, error_at

_NOTHING = {"nothing", "none", "null", "empty"}  # in place of an empty side
_DECLARATIONS = {"species", "var", "const", "formula", "compartment"}


class Reaction(NamedTuple):
    reactants: dict[str, float]  # each with its stoichiometry
    products: dict[str, float]
    flux: Formula


@dataclass(eq=False)
class Theory:
    """A parsed theory. It is cached and shared, so never change one."""

    reactions: list[Reaction] = field(default_factory=list)
    slopes: dict[str, Formula] = field(default_factory=dict)  # x' = ...
    values: dict[str, Formula] = field(default_factory=dict)  # a constant, or a molecule's start
    rules: dict[str, Formula] = field(default_factory=dict)  # v := ..., and each label's flux
    functions: dict[str, Function] = field(default_factory=dict)
    boundary: set[str] = field(default_factory=set)  # $x, which no reaction changes


@functools.lru_cache(maxsize=16)  # a world, its exam and its key are one text
def read_theory(text: str) -> Theory:
    """Parse a theory, or raise TheoryError. `Equations` checks that its names are defined."""
    theory, tokens = Theory(), Tokens(text)
    while not tokens.skip(END):
        if not tokens.skip(";", BREAK):
            _read_statement(theory, tokens)
            if tokens.peek().text not in (";", BREAK, END):
                hint = " (a product needs '*')" if tokens.peek().kind != "sign" else ""
                raise tokens.error(f"expected the statement to end{hint}")
    return theory


def _read_statement(theory: Theory, tokens: Tokens) -> None:
    match tokens.statement():
        case ["function", _, "(", *_]:
            _read_function(theory, tokens)
        case words if ARROW in words:
            _read_reaction(theory, tokens)
        case (["model", *_] | ["end"]) as words if "=" not in words:
            for _ in words:
                tokens.take()
        case [first, second, *_] as words if first in _DECLARATIONS and second not in (
            "=",
            ":=",
            "'",
        ):
            while tokens.peek(1).text not in ("=", ",") and tokens.skip(*_DECLARATIONS):
                pass
            names = _read_definitions(theory, tokens, declared=True)
            theory.boundary.update(names if "const" in words[:2] else ())
        case _:
            _read_definitions(theory, tokens, declared=False)


def _read_definitions(theory: Theory, tokens: Tokens, declared: bool) -> list[str]:
    names = []
    while True:
        if slope_of := _read_derivative(tokens):
            tokens.expect("=")
            _define(theory.slopes, slope_of, read_formula(tokens))
        else:
            names.append(name := _read_molecule(theory, tokens))
            if tokens.skip("="):
                _define(theory.values, name, read_formula(tokens))
            elif tokens.skip(":="):
                _define(theory.rules, name, read_formula(tokens))
            elif not declared:
                raise tokens.error(f"expected '=' or '->' after {name[:40]}")
        if not tokens.skip(",") or not tokens.peek().text.replace("$", "x").isidentifier():
            return names


def _read_derivative(tokens: Tokens) -> str | None:
    """The molecule in `x'`, `dx/dt`, `d(x)/dt`, `dx_dt` or `d/dt x`, if one of them follows."""
    match [tokens.peek(ahead).text for ahead in range(6)]:
        case [name, "'", *_]:
            length = 2
        case ["d", "/", "dt", "(", name, ")"] | ["d", "(", name, ")", "/", "dt"]:
            length = 6
        case ["d", "/", "dt", name, *_] | ["d", name, "/", "dt", *_]:
            length = 4
        case [word, "/", "dt", *_] if word.startswith("d"):
            name, length = word[1:], 3
        case [word, "=", *_] if word.startswith("d") and word.endswith("_dt"):
            name, length = word[1:-3], 1
        case _:
            return None
    if not name.isidentifier():
        return None
    for _ in range(length):
        tokens.take()
    return name


def _read_molecule(theory: Theory, tokens: Tokens) -> str:
    fixed, name = tokens.skip("$"), tokens.name()
    if fixed:
        theory.boundary.add(name)
    if tokens.skip("in"):  # there is one compartment, so its name says nothing
        tokens.name()
    return name


def _read_reaction(theory: Theory, tokens: Tokens) -> None:
    label = None
    if tokens.peek(1).text == ":":
        label = tokens.name()
        tokens.take()
    reactants = _read_side(theory, tokens)
    tokens.expect(ARROW)
    products = _read_side(theory, tokens)
    if not tokens.skip(";"):
        raise tokens.error("expected ';' and the reaction's flux")
    flux = read_formula(tokens)
    theory.reactions.append(Reaction(reactants, products, flux))
    if label:
        _define(theory.rules, label, flux)


def _read_side(theory: Theory, tokens: Tokens) -> dict[str, float]:
    if tokens.peek().text.lower() in (*_NOTHING, "0") and tokens.peek(1).text in (ARROW, ";"):
        tokens.take()
    side: dict[str, float] = {}
    more = tokens.peek().text not in (ARROW, ";", BREAK, END)
    while more:
        count = 1.0
        if tokens.peek().kind == "number":
            count = read_number(tokens)
            tokens.skip("*")
        name = _read_molecule(theory, tokens)
        side[name] = side.get(name, 0.0) + count
        more = tokens.skip("+")
    return side


def _read_function(theory: Theory, tokens: Tokens) -> None:
    tokens.expect("function")
    name = tokens.name()
    tokens.expect("(")
    arguments = [tokens.name()]
    while tokens.skip(","):
        arguments.append(tokens.name())
    tokens.expect(")")
    tokens.skip(BREAK)
    theory.functions[name] = Function(tuple(arguments), read_formula(tokens))
    while tokens.skip(";", BREAK):
        pass
    tokens.expect("end")


def _define(table: dict[str, Formula], name: str, formula: Formula) -> None:
    # Antimony would keep the last, but a name that is used again for another value is a slip.
    if table.setdefault(name, formula).tree != formula.tree:
        raise error_at(formula.line, f"{name[:40]} is already defined on line {table[name].line}")
