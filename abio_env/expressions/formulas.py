"""The one parser and evaluator of written formulas. Nothing is run as code."""

import graphlib
import math
from collections.abc import Callable, Mapping
from typing import NamedTuple, TypeAlias

from abio_env.expressions import program as op
from abio_env.expressions.graph import Graph, Node, Value
from abio_env.expressions.mathml import UnknownOperatorError, translate
from abio_env.expressions.tokens import END, Tokens, error_at

MAX_NESTING = 30

_RELATIONS = {"<": "lt", "<=": "leq", ">": "gt", ">=": "geq", "==": "eq"}
# Antimony's spellings that are not MathML's. Its `log` of one operand is the natural one.
_ALIASES = {"pow": "power", "ceil": "ceiling", "asin": "arcsin", "acos": "arccos", "atan": "arctan"}


class Call(NamedTuple):
    """A function, or an operator by its MathML name, on its operands."""

    name: str
    operands: "tuple[Tree, ...]"


Tree: TypeAlias = float | str | Call


class Formula(NamedTuple):
    tree: Tree
    line: int


class Function(NamedTuple):
    """A function that the theory defines."""

    arguments: tuple[str, ...]
    body: Formula


def parse(text: str) -> Formula:
    tokens = Tokens(text)
    formula = read_formula(tokens)
    tokens.expect(END)
    return formula


def read_formula(tokens: Tokens) -> Formula:
    line = tokens.peek().line
    return Formula(_comparison(tokens, 0), line)


def _comparison(tokens: Tokens, depth: int) -> Tree:
    left = _sum(tokens, depth)
    if tokens.peek().text in _RELATIONS:
        return Call(_RELATIONS[tokens.take().text], (left, _sum(tokens, depth)))
    return left


def _sum(tokens: Tokens, depth: int) -> Tree:
    terms = [_product(tokens, depth)]
    while tokens.peek().text in ("+", "-"):
        sign, term = tokens.take().text, _product(tokens, depth)
        terms.append(term if sign == "+" else Call("minus", (term,)))
    return terms[0] if len(terms) == 1 else Call("plus", tuple(terms))


def _product(tokens: Tokens, depth: int) -> Tree:
    factors = [_power(tokens, depth)]
    while tokens.peek().text in ("*", "/"):
        sign, factor = tokens.take().text, _power(tokens, depth)
        factors.append(factor if sign == "*" else Call("divide", (1.0, factor)))
    return factors[0] if len(factors) == 1 else Call("times", tuple(factors))


def _power(tokens: Tokens, depth: int) -> Tree:
    if depth > MAX_NESTING:
        raise error_at(tokens.peek().line, f"a formula may nest {MAX_NESTING} deep at most")
    if tokens.peek().text in ("+", "-"):
        sign, operand = tokens.take().text, _power(tokens, depth + 1)
        return operand if sign == "+" else Call("minus", (operand,))
    base = _atom(tokens, depth)
    return Call("power", (base, _power(tokens, depth + 1))) if tokens.skip("^") else base


def _atom(tokens: Tokens, depth: int) -> Tree:
    if tokens.peek().kind == "number":
        return read_number(tokens)
    if tokens.skip("("):
        inside = _comparison(tokens, depth + 1)
        tokens.expect(")")
        return inside
    if tokens.peek().kind != "name":
        raise tokens.error("expected a number, a name or '('")
    name = tokens.take().text
    if not tokens.skip("("):
        return name
    operands = [_comparison(tokens, depth + 1)]
    while tokens.skip(","):
        operands.append(_comparison(tokens, depth + 1))
    tokens.expect(")")
    return Call(name, tuple(operands))


def read_number(tokens: Tokens) -> float:
    token = tokens.take()
    if not math.isfinite(number := float(token.text)):
        raise error_at(token.line, f"{token} is too large")
    return number


def names_in(tree: Tree) -> list[str]:
    """The names of values, in order of appearance."""
    if isinstance(tree, Call):
        return [name for operand in tree.operands for name in names_in(operand)]
    return [tree] if isinstance(tree, str) else []


def dependency_order(definitions: Mapping[str, Formula]) -> list[str]:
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


def renamed(tree: Tree, names: Mapping[str, str]) -> Tree:
    if isinstance(tree, Call):
        return Call(tree.name, tuple(renamed(operand, names) for operand in tree.operands))
    return names.get(tree, tree) if isinstance(tree, str) else tree


class Evaluator:
    """Turns trees into values on one graph, and counts the work, since functions can double it."""

    def __init__(self, functions: Mapping[str, Function] | None = None, most: int = 10**9) -> None:
        self.graph, self._functions, self._most, self._work = Graph(), functions or {}, most, 0

    def value(self, formula: Formula, look_up: Callable[[str, int], Value]) -> Value:
        """`look_up` gets a name and the line that uses it."""
        return self._value(formula.tree, formula.line, look_up, 0)

    def _value(
        self, tree: Tree, line: int, look_up: Callable[[str, int], Value], depth: int
    ) -> Value:
        self._work += 1
        if self._work > self._most or depth > 4 * MAX_NESTING:
            raise error_at(line, "the formulas expand past the limit on a theory's size")
        if not isinstance(tree, Call):
            return look_up(tree, line) if isinstance(tree, str) else tree
        operands = [self._value(operand, line, look_up, depth + 1) for operand in tree.operands]
        function = self._functions.get(tree.name)
        if function is None:
            return self._built_in(tree.name, operands, line)
        if len(function.arguments) != len(operands):
            raise error_at(line, f"{tree.name[:40]} takes {len(function.arguments)} argument(s)")
        given = dict(zip(function.arguments, operands, strict=True))

        def in_body(name: str, line: int) -> Value:
            if name not in given:
                raise error_at(line, f"{name} is no argument of the function {tree.name}")
            return given[name]

        return self._value(*function.body, in_body, depth + 1)

    def _built_in(self, name: str, operands: list[Value], line: int) -> Value:
        match _ALIASES.get(name, name), operands:
            case "sqrt", [base]:
                return self._built_in("power", [base, 0.5], line)
            case "log", [_]:
                return translate(self.graph, "ln", operands)
            case "log" | "root", [Node(), float()]:  # Antimony's order is the reverse of Python's
                raise error_at(line, f"{name} takes its base or degree first, as in {name}(2, x)")
            case "power", [Node() as base, exponent] if not _is_whole(exponent):
                # The integrator may leave a level just below zero, whose fractional power is NaN.
                return self.graph.apply(op.POWER, self.graph.apply(op.MAXIMUM, base, 0.0), exponent)
        try:
            return translate(self.graph, _ALIASES.get(name, name), operands)
        except UnknownOperatorError:
            cause = f"no function {name[:40]} takes {len(operands)} argument(s)"
            raise error_at(line, f"{cause}; a product needs '*'") from None


def _is_whole(value: Value) -> bool:
    return isinstance(value, float) and value.is_integer()
