"""Between a graph of expressions and the flat array that `program` describes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from abio_env.arrays import Floats
from abio_env.expressions import program as op
from abio_env.expressions.graph import MULTIPLIER, STATE, Node, Term, Value, states_read

_SMALLEST = 1e-100  # a level that is resolved; each decade costs some steps


class Listing(NamedTuple):
    """A program's parts, by register. The states fill the first registers."""

    multipliers: range
    constants: dict[int, float]
    instructions: dict[int, tuple[int, int, int]]
    fluxes: list[int]
    terms: list[tuple[int, int, float]]


def disassemble(program: Floats) -> Listing:
    instructions, fluxes, terms, breaks = op.sections(program)
    first = op.padded(int(program[op.STATES])) + 1
    multipliers = range(first, first + terms - fluxes)
    constants = dict(enumerate(program[op.HEADER : instructions].tolist(), multipliers.stop))
    code = program[instructions:fluxes].reshape(-1, op.INSTRUCTION_SIZE).astype(int).tolist()
    return Listing(
        multipliers,
        constants,
        dict(enumerate(map(tuple, code), multipliers.stop + len(constants))),
        program[fluxes:terms].astype(int).tolist(),
        [
            (int(state), int(source), weight)
            for state, source, weight in program[terms:breaks].reshape(-1, op.TERM_SIZE).tolist()
        ],
    )


def _reachable(roots: Sequence[Value]) -> list[Value]:
    """The roots and all that they are computed from, in an order that is the same on every run."""
    seen = dict.fromkeys(roots)
    pending = list(seen)
    while pending:
        value = pending.pop()
        for operand in value.operands if isinstance(value, Node) else ():
            if operand not in seen:
                seen[operand] = None
                pending.append(operand)
    return list(seen)


def assemble(
    levels: Sequence[float], fluxes: Sequence[Value], terms: Sequence[Term], clock: Node
) -> Floats:
    """The program for states that start at `levels`. The clock follows them, if it is read."""
    roots = [*fluxes, *(value for _, value, _ in terms)]
    timed = any(states_read(value) & clock.states for value in roots)
    states = len(levels) + timed
    terms = [*terms, *([(clock.index, 1.0, 1.0)] if timed else [])]
    used = _reachable([*roots, 1.0])
    constants = [value for value in used if isinstance(value, float)]
    nodes = [value for value in used if isinstance(value, Node)]
    # Sorted so that neighbouring instructions are alike and independent, which runs faster.
    code = [node for node in nodes if node.operands]
    code.sort(key=lambda node: (node.depth, node.operation))
    multipliers = op.padded(states) + 1
    starts = {STATE: 0, MULTIPLIER: multipliers}
    register: dict[Value, int] = {
        node: starts[node.operation] + node.index for node in nodes if not node.operands
    }
    filled: list[Value] = [*constants, *code]
    for place, value in enumerate(filled, multipliers + len(fluxes)):
        register[value] = place
    of_time = {clock}
    for node in code if timed else ():
        if all(operand in of_time or isinstance(operand, float) for operand in node.operands):
            of_time.add(node)
    # Where all levels start at zero, only the constants tell how small they may stay.
    floor = floor_for(levels if any(levels) else [min(1e-6, *map(abs, filter(None, constants)))])
    header = [states, len(constants), len(code), len(fluxes), len(terms), timed, floor]
    # Terms with one source lie together, so that they can share the matrix's entries.
    placed = sorted((register[value], state, weight) for state, value, weight in terms)
    return np.concatenate(
        [
            header,
            constants,
            *([node.operation, *(register[value] for value in node.operands)] for node in code),
            [register[flux] for flux in fluxes],
            *([state, source, weight] for source, state, weight in placed),
            [line for line, node in enumerate(code) if node in of_time],
        ],
        dtype=np.float64,
    )


def floor_for(levels: Sequence[float]) -> float:
    """The level below which errors are judged absolutely. States may differ in their units."""
    sizes = [abs(level) for level in levels if level]
    return 1e-4 * min(1.0, max(min(sizes), 1e-20 * max(sizes), _SMALLEST))
