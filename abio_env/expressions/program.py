"""An imported model's equations as one flat array of floats, which the solver interprets.

The array is a header and then five sections. If the equations use time, the last state is a clock.

    constants      numbers
    instructions   (operation, register, register); each fills the next register
    fluxes         for each reaction, the register that holds its flux
    terms          (state, register, weight): the state's derivative gains weight * register
    breaks         the instructions that depend on time alone, which give the solver's breakpoints

Registers hold, in order: the states, padding, the number one, each reaction's multiplier (the
`rate` of its row), the constants, and the instructions' results.
"""

import math
from typing import NamedTuple

import numpy as np

from abio_env.arrays import Floats
from abio_env.compiled import always_compiled, kernel
from abio_env.compiled.vectors import LANES

STATES, CONSTANTS, INSTRUCTIONS, REACTIONS, TERMS, TIMED, FLOOR, HEADER = range(8)
OPERATION, LEFT, RIGHT, INSTRUCTION_SIZE = range(4)
STATE, SOURCE, WEIGHT, TERM_SIZE = range(4)

MULTIPLY, ADD, SUBTRACT, DIVIDE, POWER, KEEP, LESS, AT_MOST, EQUAL, MINIMUM, MAXIMUM = range(11)
REMAINDER, ABS, ROUND_DOWN, EXP, LN, LOG10, FACTORIAL = range(11, 18)
SIN, COS, TAN, SINH, COSH, TANH, ASIN, ACOS, ATAN, ASINH, ACOSH, ATANH = range(18, 30)


@always_compiled
def operate(operation: int, x: float, y: float) -> float:
    """One instruction. Those from ABS on ignore `y`. True is 1 and false is 0."""
    if operation == MULTIPLY:
        return x * y
    if operation == ADD:
        return x + y
    if operation == SUBTRACT:
        return x - y
    if operation == DIVIDE:
        return x / y
    if operation == POWER:
        return math.pow(x, y)
    if operation == KEEP:  # unlike x * y, this hides a branch that is undefined where not taken
        return x if y != 0.0 else 0.0
    if operation == LESS:
        return 1.0 if x < y else 0.0
    if operation == AT_MOST:
        return 1.0 if x <= y else 0.0
    if operation == EQUAL:
        return 1.0 if x == y else 0.0
    if operation == MINIMUM:
        return min(x, y)
    if operation == MAXIMUM:
        return max(x, y)
    if operation == REMAINDER:
        return float(np.fmod(x, y))
    if operation == ABS:
        return abs(x)
    if operation == ROUND_DOWN:
        return float(np.floor(x))
    if operation == EXP:
        return math.exp(x)
    if operation == LN:
        return math.log(x)
    if operation == LOG10:
        return math.log10(x)
    if operation == FACTORIAL:
        return math.gamma(x + 1.0)
    if operation == SIN:
        return math.sin(x)
    if operation == COS:
        return math.cos(x)
    if operation == TAN:
        return math.tan(x)
    if operation == SINH:
        return math.sinh(x)
    if operation == COSH:
        return math.cosh(x)
    if operation == TANH:
        return math.tanh(x)
    if operation == ASIN:
        return math.asin(x)
    if operation == ACOS:
        return math.acos(x)
    if operation == ATAN:
        return math.atan(x)
    if operation == ASINH:
        return math.asinh(x)
    if operation == ACOSH:
        return math.acosh(x)
    return math.atanh(x)


@kernel
def padded(count: int) -> int:
    """Rounded up to whole vectors."""
    return (count + LANES - 1) & -LANES


class Sections(NamedTuple):
    """Where each section after the constants begins."""

    instructions: int
    fluxes: int
    terms: int
    breaks: int


@kernel
def sections(program: Floats) -> Sections:
    instructions = HEADER + int(program[CONSTANTS])
    fluxes = instructions + INSTRUCTION_SIZE * int(program[INSTRUCTIONS])
    terms = fluxes + int(program[REACTIONS])
    return Sections(instructions, fluxes, terms, terms + TERM_SIZE * int(program[TERMS]))
