"""Where a model's functions of time jump, turn or pass zero.

Error control sees only the moments that a step samples, so a long step could miss a short pulse.
The solver therefore stops at each breakpoint. Between two, every such function is monotonic.
"""

import math

from abio_env.arrays import Floats
from abio_env.chemistry.solver.system import System
from abio_env.compiled import kernel
from abio_env.compiled.vectors import as_integers, at
from abio_env.expressions import program as op

RESOLUTION = 1e-14  # the shortest step, as a share of the time gone by
SEARCH_COST = 20  # of one bisection, in explicit steps
_ROUNDING = 1e-12  # a relative difference that may be no more than rounding
_NUDGE = 1e-8  # of the span's end: how far to look ahead, to tell rising from falling


@kernel
def next_breakpoint(
    system: System, program: Floats, clock: float, most: float
) -> tuple[float, float]:
    """The time until just before it and just after it, by bisection; or `most` for both."""
    lines, early, late = program[op.sections(program).breaks :], clock, clock + most
    nudge, least = _NUDGE * late, RESOLUTION**2 * most
    start = _signature(system, lines, early, nudge)
    if _signature(system, lines, late, nudge) == start:
        return most, most
    while late - early > RESOLUTION * late + least:
        middle = 0.5 * (early + late)
        if _signature(system, lines, middle, nudge) == start:
            early = middle
        else:
            late = middle
    return max(early - clock, least), late - clock


@kernel
def _signature(system: System, lines: Floats, time: float, nudge: float) -> float:
    """A hash of the branch and direction of these instructions, which changes at a breakpoint."""
    registers, ahead, signature = system.registers, system.rest, 0.0
    for moment in (time + nudge, time):  # the first pass only fills `ahead`
        registers[system.size - 1], signature = moment, 0.0
        for number in lines:
            line = int(number)
            instruction = as_integers(at(system.table, op.INSTRUCTION_SIZE * line))
            operation = instruction[op.OPERATION]
            x, y = registers[instruction[op.LEFT]], registers[instruction[op.RIGHT]]
            value = registers[system.results + line] = op.operate(operation, x, y)
            if op.LESS <= operation <= op.MAXIMUM:  # a comparison turns on the gap's sign
                value = x - y
            rising = ahead[line] - value > _ROUNDING * abs(value)
            ahead[line] = value
            state = 2.0 * _branch(operation, x, y, value) + rising
            signature += math.sin(1.0 + line) * state if math.isfinite(state) else 0.0
    registers[system.size - 1] = system.now[system.size - 1]
    return signature


@kernel
def _branch(operation: int, x: float, y: float, value: float) -> float:
    """A periodic function counts its pieces, or two moments a period apart would look alike."""
    if operation == op.ROUND_DOWN:
        return value
    if operation == op.REMAINDER:
        return x // y
    if op.SIN <= operation <= op.TAN:
        return x // (math.pi / 2)
    return 1.0 if value < 0.0 else 0.0
