"""Expressions as a graph that folds constants and shares repeats."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

from abio_env.expressions import program as op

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
Term: TypeAlias = tuple[int, Value, float]  # a state's rate of change gains weight * value


def states_read(value: Value) -> int:
    """A bit for each state that the value depends on."""
    return value.states if isinstance(value, Node) else 0


class Graph:
    def __init__(self) -> None:
        self._nodes: dict[tuple[int, Value, Value], Node] = {}

    def __len__(self) -> int:
        return len(self._nodes)

    def apply(self, operation: int, x: Value, y: Value = 1.0) -> Value:
        if isinstance(x, float) and isinstance(y, float):
            return op.operate(operation, x, y)
        if operation in (op.MULTIPLY, op.ADD) and isinstance(x, float):
            x, y = y, x
        if (operation, y) in _IDENTITIES:
            return x
        if (
            operation == op.MULTIPLY
            and isinstance(y, Node)
            and y.operation == op.DIVIDE
            and y.operands[0] == 1.0
        ):
            return self.apply(op.DIVIDE, x, y.operands[1])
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
