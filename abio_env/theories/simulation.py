"""Running a theory under a protocol, on the one kernel."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from abio_env.arrays import Floats, Integers, Records
from abio_env.chemistry import program as op
from abio_env.chemistry.kernel import FAILED, TOLERANCE, fluxes, integrate_within, scratch_for
from abio_env.chemistry.network import REACTION
from abio_env.chemistry.sbml.graph import MULTIPLIER, Node, Value
from abio_env.chemistry.sbml.listing import disassemble
from abio_env.compiled import kernel
from abio_env.theories.equations import Equations
from abio_env.theories.notation import Theory, read_theory

MAX_STEPS = 2000  # of the integrator, in one experiment
# A large theory gets fewer, so that grading takes about a second at worst, with no time limit.
_MAX_WORK = 15_000_000  # steps x evaluations in a stiff step x the cost of one evaluation
_STAGES = 8  # evaluations in a stiff step, besides one for each column of the Jacobian
_DEAR = 8  # the cost of a power or an exponential, in additions
_REMAINDER = 1000  # the same, at its worst: it loops over the gap between two exponents


@dataclass(frozen=True)
class Protocol:
    """An experiment for `simulate`, of `turns` turns that each last `turn_length`.

    `doses[turn]` sets levels as that turn begins, counting turns from 0. `hold` keeps molecules at
    fixed levels throughout, and `feed` adds so much of each in every unit of time. All three give
    molecules by name.
    """

    doses: Mapping[int, Mapping[str, float]] = field(default_factory=dict)
    hold: Mapping[str, float] = field(default_factory=dict)
    feed: Mapping[str, float] = field(default_factory=dict)
    turns: int = 12
    turn_length: float = 1.0

    def renamed(self, names: Mapping[str, str]) -> "Protocol":
        def rename(levels: Mapping[str, float]) -> dict[str, float]:
            return {names[name]: level for name, level in levels.items()}

        doses = {turn: rename(levels) for turn, levels in self.doses.items()}
        return Protocol(doses, rename(self.hold), rename(self.feed), self.turns, self.turn_length)


def simulate(
    theory: str | Sequence[str], rest: Mapping[str, float], protocol: Protocol | None = None
) -> dict[str, Floats]:
    """Each molecule's level at turns 0, 1, 2, ..., as the exam would work it out from a theory.

    `rest` gives the seen molecules and where they start. Raises TheoryError if the theory cannot
    be read, and ArithmeticError if it cannot be integrated within the exam's limit on steps.
    """
    text = theory if isinstance(theory, str) else "\n".join(theory)
    simulator = Simulator(read_theory(text), rest)
    course = simulator.run(protocol or Protocol())
    if course is None:
        raise ArithmeticError(f"the theory cannot be integrated in {simulator.steps:,} steps")
    return dict(zip(simulator.equations.molecules, course.T, strict=True))


class Simulator:
    """A theory whose `given` molecules can be dosed, held and fed.

    A fitter may name constants as `adjustable`, and then write to `constants` and to `start`.
    """

    def __init__(
        self, theory: Theory, given: Mapping[str, float], adjustable: Sequence[str] = ()
    ) -> None:
        count = len(given)
        self._places = {name: index for index, name in enumerate(given)}
        self.equations = equations = Equations(theory, given, adjustable, 2 * count)
        self.start = equations.start.copy()
        self._rows = np.zeros(2 * count + len(adjustable), REACTION)
        self._free, self._feed, self.constants = np.split(self._rows["rate"], [count, 2 * count])

        graph, slopes = equations.graph, list[Value]([0.0] * len(self._rows))
        terms = [term for term in equations.terms if term[0] >= count]
        for state, value, weight in equations.terms:
            if state < count:
                slopes[state] = graph.apply(
                    op.ADD, slopes[state], graph.apply(op.MULTIPLY, value, weight)
                )
        for state in range(count):
            free = graph.apply(op.KEEP, slopes[state], Node(MULTIPLIER, state))
            terms += [(state, free, 1.0), (state, Node(MULTIPLIER, count + state), 1.0)]
        self._program = equations.assemble(slopes, terms)
        self._scratch = scratch_for(len(self.start), len(self._rows), self._program)
        self.steps = _steps_allowed(self._program)

    def run(self, protocol: Protocol, tolerance: float = TOLERANCE) -> Floats | None:
        """The levels by turn and molecule, or None if they cannot be integrated."""
        course = np.full((protocol.turns + 1, len(self.start)), np.nan)
        self._free[:], self._feed[:] = 1.0, 0.0
        for name, rate in protocol.feed.items():
            self._feed[self._place(name)] = rate
        for turn, levels in [*protocol.doses.items(), (0, protocol.hold)]:
            if not 0 <= turn < protocol.turns:
                raise ValueError(
                    f"a dose's turn must be from 0 to {protocol.turns - 1}, not {turn}"
                )
            for name, level in levels.items():
                course[turn + 1, self._place(name)] = level
        for name in protocol.hold:
            self._free[self._place(name)] = self._feed[self._place(name)] = 0.0
        course[0] = self.start
        steps, length = np.array([self.steps]), float(protocol.turn_length)
        done = _follow(course, self._rows, self._program, length, tolerance, self._scratch, steps)
        return course if done else None

    def slopes(self, levels: Floats) -> Floats:
        """The given molecules' rates of change, when all molecules are at these levels."""
        out = np.zeros(len(self._rows))
        fluxes(levels, self._rows, self._program, out, self._scratch)
        return out[: len(self._places)]

    def _place(self, name: str) -> int:
        if name not in self._places:
            raise ValueError(f"the protocol names {name}, which is no seen molecule")
        return self._places[name]


def _steps_allowed(program: Floats) -> int:
    operations = [operation for operation, _, _ in disassemble(program).instructions.values()]
    dear = sum(operation == op.POWER or operation >= op.REMAINDER for operation in operations)
    cost = len(operations) + _DEAR * dear + program[op.TERMS] + program[op.STATES] ** 2 / _DEAR
    cost += _REMAINDER * operations.count(op.REMAINDER)
    return int(min(MAX_STEPS, _MAX_WORK / ((program[op.STATES] + _STAGES) * cost)))


@kernel
def _follow(
    course: Floats,
    rows: Records,
    program: Floats,
    turn_length: float,
    tolerance: float,
    scratch: Floats,
    steps: Integers,
) -> bool:
    """Fill each row from the one before. A number that a row already holds is that turn's dose."""
    step = 0.0
    for turn in range(1, len(course)):
        levels = course[turn]
        for state in range(len(levels)):
            if np.isnan(levels[state]):
                levels[state] = course[turn - 1, state]
        step = integrate_within(levels, rows, program, turn_length, step, tolerance, scratch, steps)
        if step == FAILED:
            return False
    return True
