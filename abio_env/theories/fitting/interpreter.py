"""Running a program on vectors, with one experiment in each lane."""

import math

from abio_env.arrays import Floats, Integers
from abio_env.compiled import fused, kernel, linked
from abio_env.compiled.lanes import LANES, Vector, Vectors, largest, vectors, where
from abio_env.compiled.lanes.elementary import TINY, exp, log, magnitude
from abio_env.expressions import program as op
from abio_env.theories.fitting.program import Program


@kernel
def load_parameters(program: Program, registers: Floats, values: Floats) -> None:
    held = vectors(registers)
    for index in range(program.parameters):
        held[program.states + index] = values[index]
    for index in range(len(program.numbers)):
        held[program.states + program.parameters + index] = program.numbers[index]
    _run(program.code[: program.fixed], program.chain[:0], 0, registers)


@fused
def evaluate(program: Program, registers: Floats, levels: Vectors, derivatives: bool) -> None:
    """Fill the registers of the rates, and perhaps of their derivatives too."""
    held = vectors(registers)
    for state in range(program.states):
        held[state] = levels[state]
    links = len(program.chain) if derivatives else program.summing
    _run(program.code[program.fixed :], program.chain[:links], program.summing, registers)


@linked
def _run(code: Integers, chain: Integers, summing: int, registers: Floats) -> None:
    held = vectors(registers)
    for index in range(len(code)):
        operation, result, partials = code[index, 0], code[index, 3], code[index, 4]
        x, y = held[code[index, 1]], held[code[index, 2]]
        if operation == op.MULTIPLY:
            held[result] = x * y
        elif operation == op.ADD:
            held[result] = x + y
        elif operation == op.SUBTRACT:
            held[result] = x - y
        elif operation in (op.LESS, op.AT_MOST, op.EQUAL) or _is_common(operation, x):
            held[result], held[partials], held[partials + 1] = _with_partials(operation, x, y)
        else:
            _lane_by_lane(code[index], registers)
    for index in range(len(chain)):
        product = held[chain[index, 2]] * held[chain[index, 3]]
        if index >= summing:  # a branch that is not taken may be undefined, and counts for nothing
            product = where(product == product, product, 0.0)
        held[chain[index, 0]] = held[chain[index, 1]] + product


@fused
def _is_common(operation: int, x: Vector) -> bool:
    if operation == op.POWER:
        return bool(largest(x < 0.0) == 0.0)
    return operation <= op.MAXIMUM or operation in (op.ABS, op.EXP, op.LN)


@fused
def _with_partials(operation: int, x: Vector, y: Vector) -> tuple[Vector, Vector, Vector]:
    """The result, and its derivatives in x and in y."""
    nothing = y < y
    if operation == op.DIVIDE:
        inverse = 1.0 / y
        return x * inverse, inverse, (0.0 - x * inverse) * inverse
    if operation == op.EXP:
        result = exp(x)
        return result, result, nothing
    if operation == op.LN:
        return log(x), 1.0 / where(x < TINY, TINY, x), nothing
    if operation == op.POWER:
        logarithm = log(x)
        result = exp(y * logarithm)
        return result, y * result / where(x < TINY, TINY, x), result * logarithm
    if operation in (op.MINIMUM, op.MAXIMUM):
        first = x < y if operation == op.MINIMUM else x > y
        return where(first, x, y), first, 1.0 - first
    if operation == op.ABS:
        return magnitude(x), (x > 0.0) - (x < 0.0), nothing
    if operation == op.KEEP:
        return where(y, x, 0.0), where(y, 1.0, 0.0), nothing
    holds = x < y if operation == op.LESS else x <= y if operation == op.AT_MOST else x == y
    return holds, nothing, nothing


@linked
def _lane_by_lane(instruction: Integers, registers: Floats) -> None:
    operation, result, partials = instruction[0], instruction[3], instruction[4]
    for lane in range(LANES):
        x, y = registers[instruction[1], lane], registers[instruction[2], lane]
        registers[result, lane] = value = op.operate(operation, x, y)
        registers[partials, lane] = _derivative(operation, x, y, value)
        registers[partials + 1, lane] = (value - x) / y if operation == op.REMAINDER else 0.0


@kernel
def _derivative(operation: int, x: float, y: float, value: float) -> float:
    """In x, of an operation that has no vector form."""
    if operation == op.POWER:
        return y * math.pow(x, y - 1)
    if operation in (op.REMAINDER, op.ROUND_DOWN):
        return 1.0 if operation == op.REMAINDER else 0.0
    if operation == op.LOG10:
        return 1 / (x * math.log(10))
    if operation == op.FACTORIAL:  # the digamma function, to nine digits
        return value * (math.lgamma(x + 1.00001) - math.lgamma(x + 0.99999)) / 2e-5
    if operation in (op.SIN, op.COS):
        return math.cos(x) if operation == op.SIN else -math.sin(x)
    if operation in (op.SINH, op.COSH):
        return math.cosh(x) if operation == op.SINH else math.sinh(x)
    if operation in (op.TAN, op.TANH):
        return 1 + value * value if operation == op.TAN else 1 - value * value
    if operation in (op.ASIN, op.ACOS):
        return (1 if operation == op.ASIN else -1) / math.sqrt(1 - x * x)
    if operation in (op.ASINH, op.ACOSH):
        return 1 / math.sqrt(x * x + (1 if operation == op.ASINH else -1))
    return 1 / (1 + x * x if operation == op.ATAN else 1 - x * x)
