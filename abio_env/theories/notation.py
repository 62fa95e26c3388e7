"""A theory's statements: reactions, rates of change, values, compartments and functions."""

import bisect
import functools
from dataclasses import dataclass, field
from typing import NamedTuple

from abio_env.expressions.formulas import Formula, Function, read_formula, read_number
from abio_env.expressions.tokens import ARROW, BREAK, END, Tokens, error_at
from abio_env.theories.text import tokenize

_DECLARATIONS = {"species", "var", "const", "formula", "compartment"}
_AFTER_A_NAME = ("=", ":=", "'", ",", "in")  # so the word before is no keyword


class Reaction(NamedTuple):
    reactants: dict[str, float]  # each with its stoichiometry
    products: dict[str, float]
    flux: Formula


@dataclass(eq=False)
class Theory:
    """A parsed theory. It is cached and shared, so never change one."""

    reactions: list[Reaction] = field(default_factory=list)
    rates: dict[str, Formula] = field(default_factory=dict)  # x' = ...
    values: dict[str, Formula] = field(default_factory=dict)  # a constant, or a molecule's start
    rules: dict[str, Formula] = field(default_factory=dict)  # v := ..., and each label's flux
    functions: dict[str, Function] = field(default_factory=dict)
    boundary: set[str] = field(default_factory=set)  # $x, which no reaction changes
    compartments: dict[str, int] = field(default_factory=dict)  # each with its line
    homes: dict[str, str] = field(default_factory=dict)  # x in cell
    names: dict[str, int] = field(default_factory=dict)  # every name, with its first line


class _Model(NamedTuple):
    """A block from `model` to `end`."""

    theory: Theory
    line: int
    is_main: bool


@functools.lru_cache(maxsize=16)  # a world, its exam and its key are one text
def read_theory(text: str) -> Theory:
    """Parse a theory, or raise TheoryError. `Equations` checks that its names are defined."""
    tokens, version_starts, equation_lines = tokenize(text)
    outside = current = Theory(names=tokens.names())
    models: list[_Model] = []
    while not tokens.skip(END):
        if tokens.skip(";", BREAK):
            continue
        if tokens.statement() == ["end"]:
            tokens.take()
            current = outside
        elif model := _read_heading(tokens, Theory(functions=outside.functions)):
            models.append(model)
            current = model.theory
        else:
            _read_statement(current, tokens)
            if tokens.peek().text not in (";", BREAK, END):
                hint = " (a product needs '*')" if tokens.peek().kind != "sign" else ""
                raise tokens.error(f"expected the statement to end{hint}")
    if models:
        _add_main_model(outside, models)
    if equation_lines and not (outside.reactions or outside.rates):
        raise error_at(equation_lines[0], "every equation is inside a comment or an unused model")
    _refuse_repeats(outside.reactions, version_starts)
    return outside


def _read_heading(tokens: Tokens, theory: Theory) -> _Model | None:
    """`model *name(a, b)`, if that follows. All but the first word may be left out."""
    words, line = tokens.statement(), tokens.peek().line
    if words[0] not in ("model", "module"):
        return None
    if {ARROW, "=", ":=", *_DECLARATIONS}.isdisjoint(words):
        length = len(words)
    elif "(" in words[2:4] and ")" in words and words[1] not in _AFTER_A_NAME:
        length = words.index(")") + 1  # a statement follows on the same line
    else:
        return None
    for _ in range(length):
        tokens.take()
    return _Model(theory, line, words[1:2] == ["*"])


def _add_main_model(outside: Theory, models: list[_Model]) -> None:
    """Constants may stand outside the model. Equations there would be a second theory."""
    mains = [model for model in models if model.is_main] or models
    if len(mains) > 1:
        cause = "there are several models: send one, or mark one as in 'model *final()'"
        raise error_at(mains[1].line, cause)
    main = mains[0].theory
    stray = [*(reaction.flux for reaction in outside.reactions), *outside.rates.values()]
    if stray and (main.reactions or main.rates):
        raise error_at(stray[0].line, f"this is outside the model of line {mains[0].line}")
    outside.reactions += main.reactions
    outside.rates |= main.rates
    outside.boundary |= main.boundary
    outside.compartments |= main.compartments
    outside.homes |= main.homes
    for target, source in ((outside.values, main.values), (outside.rules, main.rules)):
        for name, formula in source.items():
            define(target, name, formula)


def _refuse_repeats(reactions: list[Reaction], version_starts: list[int]) -> None:
    """Antimony would add the two fluxes. That is meant only of two laws within one version."""
    first: dict[object, int] = {}  # by its sides, or by its sides and law: a reaction's place
    for place, (reactants, products, flux) in enumerate(reactions):
        sides = frozenset(reactants.items()), frozenset(products.items())
        twin = first.setdefault((sides, flux.tree), place)
        line = reactions[first.setdefault(sides, place) if twin == place else twin].flux.line
        versions = {bisect.bisect(version_starts, each) for each in (line, flux.line)}
        if twin != place or len(versions) > 1:
            cause = f"this repeats the reaction of line {line}: keep one, or add the two fluxes"
            raise error_at(flux.line, cause)


def _read_statement(theory: Theory, tokens: Tokens) -> None:
    match tokens.statement():
        case ["function", _, "(", *_]:
            _read_function(theory, tokens)
        case words if ARROW in words:
            _read_reaction(theory, tokens)
        case _:
            _read_definitions(theory, tokens)


def _read_definitions(theory: Theory, tokens: Tokens) -> None:
    keywords = set()
    while tokens.peek().text in _DECLARATIONS and tokens.peek(1).text not in _AFTER_A_NAME:
        keywords.add(tokens.take().text)
    while True:
        if changed := _read_derivative(tokens):
            tokens.expect("=")
            define(theory.rates, changed, read_formula(tokens))
        else:
            line, name = tokens.peek().line, _read_molecule(theory, tokens)
            if "const" in keywords:
                theory.boundary.add(name)
            if "compartment" in keywords:
                theory.compartments[name] = line
            if tokens.skip("="):
                define(theory.values, name, read_formula(tokens))
            elif tokens.skip(":="):
                define(theory.rules, name, read_formula(tokens))
            elif not keywords and name not in theory.homes:
                raise tokens.error(f"expected '=' or '->' after {name[:40]}")
        if not tokens.skip(",") or not tokens.peek().text.replace("$", "x").isidentifier():
            return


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
    if tokens.skip("in"):
        line, home = tokens.peek().line, tokens.name()
        theory.compartments.setdefault(home, line)
        if theory.homes.setdefault(name, home) != home:
            raise error_at(line, f"{name[:40]} is already in {theory.homes[name][:40]}")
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
        define(theory.rules, label, flux)


def _read_side(theory: Theory, tokens: Tokens) -> dict[str, float]:
    if tokens.peek().text == "0" and tokens.peek(1).text in (ARROW, ";"):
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
    function = Function(tuple(arguments), read_formula(tokens))
    if len(set(arguments)) < len(arguments):
        raise error_at(function.body.line, f"two arguments of {name[:40]} have one name")
    if (first := theory.functions.setdefault(name, function)).body.tree != function.body.tree:
        cause = f"{name[:40]} is already defined on line {first.body.line}"
        raise error_at(function.body.line, cause)
    while tokens.skip(";", BREAK):
        pass
    tokens.expect("end")


def define(table: dict[str, Formula], name: str, formula: Formula) -> None:
    # Antimony would keep the last, but a name that is used again for another value is a slip.
    if table.setdefault(name, formula).tree != formula.tree:
        raise error_at(formula.line, f"{name[:40]} is already defined on line {table[name].line}")
