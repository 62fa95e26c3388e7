"""MathML's operators in terms of the kernel's few."""

import itertools
import math
from collections.abc import Callable, Sequence

from abio_env.expressions import program as op
from abio_env.expressions.graph import Graph, Value

CONSTANTS = {"true": 1.0, "false": 0.0, "pi": math.pi, "exponentiale": math.e}

_UNARY = {
    **{"abs": op.ABS, "floor": op.ROUND_DOWN, "factorial": op.FACTORIAL},
    **{"exp": op.EXP, "ln": op.LN},
    **{"sin": op.SIN, "cos": op.COS, "tan": op.TAN},
    **{"sinh": op.SINH, "cosh": op.COSH, "tanh": op.TANH},
    **{"arcsin": op.ASIN, "arccos": op.ACOS, "arctan": op.ATAN},
    **{"arcsinh": op.ASINH, "arccosh": op.ACOSH, "arctanh": op.ATANH},
}
# The element for each of the kernel's operations but KEEP.
TAGS = {
    **{code: tag for tag, code in _UNARY.items()},
    **{op.MULTIPLY: "times", op.ADD: "plus", op.SUBTRACT: "minus", op.DIVIDE: "divide"},
    **{op.POWER: "power", op.MINIMUM: "min", op.MAXIMUM: "max", op.REMAINDER: "rem"},
    **{op.LESS: "lt", op.AT_MOST: "leq", op.EQUAL: "eq", op.LOG10: "log"},
}
_RECIPROCALS = {
    **{"sec": "cos", "csc": "sin", "cot": "tan"},
    **{"sech": "cosh", "csch": "sinh", "coth": "tanh"},
}
_BINARY = {"minus": op.SUBTRACT, "divide": op.DIVIDE, "power": op.POWER, "rem": op.REMAINDER}
_RELATIONS = {"lt": op.LESS, "leq": op.AT_MOST, "gt": op.LESS, "geq": op.AT_MOST, "eq": op.EQUAL}


class UnknownOperatorError(ValueError):
    """No MathML element has this name and takes this many operands."""


def translate(graph: Graph, name: str, operands: Sequence[Value]) -> Value:
    """The value of the MathML element `name` on these operands."""
    apply: Callable[..., Value] = graph.apply

    def negation(value: Value) -> Value:
        return apply(op.EQUAL, value, 0.0)

    def recur(other: str, *values: Value) -> Value:
        return translate(graph, other, values)

    match name, operands:
        case _, [] if name in CONSTANTS:
            return CONSTANTS[name]
        case _, [x] if name in _UNARY:
            return apply(_UNARY[name], x)
        case _, [x, y] if name in _BINARY:
            return apply(_BINARY[name], x, y)
        case _, [x] if name in _RECIPROCALS:
            return apply(op.DIVIDE, 1.0, recur(_RECIPROCALS[name], x))
        case _, [x] if name.startswith("arc") and name[3:] in _RECIPROCALS:
            return recur("arc" + _RECIPROCALS[name[3:]], apply(op.DIVIDE, 1.0, x))
        case _ if name in _RELATIONS:
            rising = operands[::-1] if name in ("gt", "geq") else operands
            links = [apply(_RELATIONS[name], *pair) for pair in itertools.pairwise(rising)]
            return recur("times", *links)
        case "plus", _:
            return graph.fold(op.ADD, operands, 0.0)
        case "times", _:
            return graph.fold(op.MULTIPLY, operands, 1.0)
        case "min" | "max", [x, *others]:
            return graph.fold(op.MINIMUM if name == "min" else op.MAXIMUM, others, x)
        case "minus", [x]:
            return apply(op.SUBTRACT, 0.0, x)
        case "ceiling", [x]:
            return recur("minus", recur("floor", recur("minus", x)))
        case "root", [degree, x]:
            size = apply(op.DIVIDE, 1.0, degree)
            if isinstance(degree, float) and degree % 2 == 1:  # a negative number has odd roots
                root = apply(op.POWER, recur("abs", x), size)
                return recur("piecewise", recur("minus", root), recur("lt", x, 0.0), root)
            return apply(op.POWER, x, size)
        case "log10", [x]:
            return apply(op.LOG10, x)
        case "log", [base, x]:
            return apply(op.DIVIDE, apply(op.LOG10, x), apply(op.LOG10, base))
        case "quotient", [x, y]:
            return apply(op.DIVIDE, recur("minus", x, recur("rem", x, y)), y)
        case "not", [x]:
            return negation(x)
        case "neq", [x, y]:
            return negation(recur("eq", x, y))
        case "and", _:
            return negation(recur("plus", *map(negation, operands)))
        case "or", _:
            return negation(recur("times", *map(negation, operands)))
        case "xor", _:
            return recur("rem", recur("plus", *(recur("or", x) for x in operands)), 2.0)
        case "implies", [x, y]:
            return recur("or", negation(x), y)
        case "piecewise", _:
            result = operands[-1] if len(operands) % 2 else math.nan
            for value, holds in reversed(list(zip(operands[::2], operands[1::2], strict=False))):
                otherwise = apply(op.KEEP, result, negation(holds))
                result = apply(op.ADD, apply(op.KEEP, value, holds), otherwise)
            return result
    raise UnknownOperatorError(f"cannot evaluate <{name}> with {len(operands)} operands")
