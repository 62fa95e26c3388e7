"""Expressions as a graph that folds constants and shares repeats, and the program made from it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from abio_env.arrays import Floats
from abio_env.chemistry import program as op
from abio_env.chemistry.solver.system import padded

STATE, MULTIPLIER = -1, -2  # in place of an operation, for what the kernel supplies


@dataclass(eq=False)
class Node:
    """A value that varies. `index` says which state or multiplier it is."""

    operation: int
    index: int = 0
    operands: "tuple[Value, ...]" = ()

    def __post_init__(self) -> None:
        self.states: int = 1 << self.index if self.operation == STATE else 0
        self.depth: int = 0
        for operand in self.operands:
            if isinstance(operand, Node):
                self.states |= operand.states
                self.depth = max(self.depth, operand.depth + 1)


Value: TypeAlias = Node | float
Term: TypeAlias = tuple[int, Value, float]  # a state's slope gains weight * value


def states_read(value: Value) -> int:
    """A bit for each state that the value depends on."""
    return value.states if isinstance(value, Node) else 0


class Graph:
    def __init__(self) -> None:
        self._nodes: dict[tuple[int, Value, Value], Node] = {}

    def apply(self, operation: int, x: Value, y: Value = 1.0) -> Value:
        if isinstance(x, float) and isinstance(y, float):
            return op.operate(operation, x, y)
        if operation in (op.MULTIPLY, op.ADD) and isinstance(x, float):
            x, y = y, x
        if (operation, y) in _IDENTITIES:
            return x
        if operation == op.KEEP and isinstance(y, float):
            return x if y else 0.0
        if operation == op.POWER and isinstance(y, float) and y in range(-8, 0):
            return self.apply(op.DIVIDE, 1.0, self.apply(op.POWER, x, -y))
        if operation == op.POWER and isinstance(y, float) and y in range(2, 9):
            half = self.apply(op.POWER, x, y // 2)
            return self.apply(op.MULTIPLY, self.apply(op.MULTIPLY, half, half), x if y % 2 else 1.0)
        return self._nodes.setdefault((operation, x, y), Node(operation, operands=(x, y)))

    def fold(self, operation: int, values: Sequence[Value], start: Value) -> Value:
        for value in values:
            start = self.apply(operation, start, value)
        return start


_IDENTITIES = {(op.MULTIPLY, 1), (op.DIVIDE, 1), (op.POWER, 1), (op.ADD, 0), (op.SUBTRACT, 0)}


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
    states: int, fluxes: Sequence[Value], terms: Sequence[Term], floor: float, clock: Node | None
) -> Floats:
    """Lay the values out as `chemistry.program` describes."""
    used = _reachable([*fluxes, *(value for _, value, _ in terms)])
    constants = [value for value in used if isinstance(value, float)]
    nodes = [value for value in used if isinstance(value, Node)]
    # Neighbours then do the same thing and do not wait for each other, which suits a processor.
    code = [node for node in nodes if node.operands]
    code.sort(key=lambda node: (node.depth, node.operation))
    multipliers = padded(states) + 1
    starts = {STATE: 0, MULTIPLIER: multipliers}
    register: dict[Value, int] = {
        node: starts[node.operation] + node.index for node in nodes if not node.operands
    }
    filled: list[Value] = [*constants, *code]
    for place, value in enumerate(filled, multipliers + len(fluxes)):
        register[value] = place
    breaks = {
        moment
        for node in code
        if node.operation in (op.LESS, op.AT_MOST) and clock in node.operands
        for moment in node.operands
        if isinstance(moment, float) and moment > 0
    }
    header = [states, len(constants), len(code), len(fluxes), len(terms), bool(clock), floor]
    # Terms with one source lie together, so that they can share the matrix's entries.
    placed = sorted((register[value], state, weight) for state, value, weight in terms)
    return np.concatenate(
        [
            header,
            constants,
            *([node.operation, *(register[value] for value in node.operands)] for node in code),
            [register[flux] for flux in fluxes],
            *([state, source, weight] for source, state, weight in placed),
            sorted(breaks),
        ],
        dtype=np.float64,
    )
