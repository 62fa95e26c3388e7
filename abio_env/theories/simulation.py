"""Running a theory under a protocol, on the one kernel."""

from collections.abc import Mapping, Sequence

import numpy as np

from abio_env.arrays import Flags, Floats, Integers, Records
from abio_env.chemistry.kernel import FAILED, TOLERANCE, fluxes, integrate_within, scratch_for
from abio_env.chemistry.network import REACTION
from abio_env.compiled import kernel
from abio_env.compiled.memory import copy_into
from abio_env.expressions import program as op
from abio_env.expressions.graph import MULTIPLIER, Node, Value
from abio_env.theories.equations import Equations
from abio_env.theories.limits import for_turns, steps_allowed
from abio_env.theories.notation import Theory, read_theory
from abio_env.theories.protocol import Protocol, Schedule, release_all


def simulate(
    theory: str | Sequence[str], rest: Mapping[str, float], protocol: Protocol | None = None
) -> dict[str, Floats]:
    """Each molecule's level at turns 0, 1, 2, ..., as the exam would work it out from a theory.

    `rest` gives the seen molecules and where they start. Raises TheoryError if the theory cannot
    be read, and ArithmeticError if it cannot be integrated within the exam's limit on steps.
    """
    text = theory if isinstance(theory, str) else "\n".join(theory)
    simulator = Simulator(read_theory(text), rest)
    course = simulator.run(protocol := protocol or Protocol())
    if course is None:
        steps = for_turns(simulator.steps, protocol.turns)
        raise ArithmeticError(f"the theory cannot be integrated in {steps:,} steps")
    return dict(zip(simulator.equations.molecules, course.T, strict=True))


class Simulator:
    """A theory whose `given` molecules can be dosed, held and fed.

    With `posited_too`, a protocol may also name the posited molecules.
    """

    def __init__(
        self, theory: Theory, given: Mapping[str, float], posited_too: bool = False
    ) -> None:
        self.equations = equations = Equations(theory, given)
        self._given = equations.molecules if posited_too else list(given)
        count = len(self._given)
        self.start = equations.start.copy()
        self._rows = np.zeros(2 * count, REACTION)
        self._program = controlled(equations, count)
        self._scratch = scratch_for(len(self.start), len(self._rows), self._program)
        self.steps = steps_allowed(self._program)  # for an experiment of the usual length

    def run(
        self, protocol: Protocol, tolerance: float = TOLERANCE, work: Integers | None = None
    ) -> Floats | None:
        """The levels by turn and molecule, or None if they cannot be integrated.

        Runs that are given one `work` array share the steps in `work[0]`.
        """
        return self.follow(protocol.schedule(self._given), protocol.turn_length, tolerance, work)

    def follow(
        self,
        schedule: Schedule,
        turn_length: float,
        tolerance: float = TOLERANCE,
        work: Integers | None = None,
    ) -> Floats | None:
        """As `run`. Molecules past the schedule's last are left alone."""
        turns = len(schedule.doses)
        course = np.empty((turns + 1, len(self.start)))
        course[0] = self.start
        steps = np.array([for_turns(self.steps, turns)]) if work is None else work
        done = _follow(
            course, *schedule, self._rows, self._program, float(turn_length),
            tolerance, self._scratch, steps,
        )  # fmt: skip
        return course if done else None

    def derivatives(self, levels: Floats) -> Floats:
        """The given molecules' rates of change, when all molecules are at these levels."""
        out = np.zeros(len(self._rows))
        fluxes(levels, self._rows, self._program, out, self._scratch)
        return out[: len(self._given)]


def controlled(equations: Equations, count: int) -> Floats:
    """A program whose first `count` molecules obey the controls that `intervene` writes.

    Its first fluxes are those molecules' own rates of change.
    """
    graph, rates = equations.graph, list[Value]([0.0] * (2 * count))
    terms = [term for term in equations.terms if term[0] >= count]
    for state, value, weight in equations.terms:
        if state < count:
            change = graph.apply(op.MULTIPLY, value, weight)
            rates[state] = graph.apply(op.ADD, rates[state], change)
    for state in range(count):
        free = graph.apply(op.KEEP, rates[state], Node(MULTIPLIER, state))
        terms += [(state, free, 1.0), (state, Node(MULTIPLIER, count + state), 1.0)]
    return equations.assemble(rates, terms)


@kernel
def _follow(
    course: Floats,
    doses: Floats,
    held: Flags,
    feed: Floats,
    controls: Records,
    program: Floats,
    turn_length: float,
    tolerance: float,
    scratch: Floats,
    steps: Integers,
) -> bool:
    """Fill each row of `course` from the one before."""
    step, count = 0.0, len(controls) // 2
    release_all(controls)
    for turn in range(len(doses)):
        levels = course[turn + 1]
        copy_into(levels, course[turn])
        for state in range(doses.shape[1]):
            controls[state]["rate"] = not held[turn, state]
            controls[count + state]["rate"] = feed[turn, state]
            if not np.isnan(doses[turn, state]):
                levels[state] = doses[turn, state]
        step = integrate_within(
            levels, controls, program, turn_length, step, tolerance, scratch, steps
        )
        if step == FAILED:
            return False
    return True
