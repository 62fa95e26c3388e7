"""How much work the integrator may spend on a theory. It is counted, so no score is timed."""

from abio_env.arrays import Floats
from abio_env.expressions import program as op
from abio_env.expressions.listing import disassemble

MAX_STEPS = 20_000  # explicit steps in TURNS turns; a stiff step counts as several
TURNS = 12
# A large theory gets fewer steps, which keeps an experiment near a tenth of a second.
_MAX_WORK = 15_000_000  # steps x the cost of one evaluation, in additions
# Each part of grading version 1 gets so many times one experiment's steps, for all its runs.
SCREENING, _PREDICTION, _MECHANISM = 2, 10, 8
_MANY = 12  # with more seen molecules than this, the last two grow
_DEAR = 8  # the cost of a power or an exponential
_REMAINDER = 1000  # the same, at its worst: it loops over the gap between two exponents


def steps_allowed(program: Floats) -> int:
    """For one experiment of up to TURNS turns."""
    operations = [operation for operation, _, _ in disassemble(program).instructions.values()]
    dear = sum(operation == op.POWER or operation >= op.REMAINDER for operation in operations)
    cost = len(operations) + _DEAR * dear + program[op.TERMS] + program[op.STATES] ** 2 / _DEAR
    cost += _REMAINDER * operations.count(op.REMAINDER)
    return int(min(MAX_STEPS, _MAX_WORK / max(cost, 1)))


def for_turns(steps: int, turns: int) -> int:
    """A longer experiment gets more in proportion."""
    return steps * max(turns, TURNS) // TURNS


def for_prediction(steps: int, seen: int) -> int:
    """A large world needs a large theory, which gets fewer `steps`."""
    return _PREDICTION * steps * max(seen, _MANY) // _MANY


def for_mechanism(steps: int, seen: int) -> int:
    """Four things grow with the world: doses, blockings, the theory, and a stiff step's cost."""
    return _MECHANISM * steps * max(seen, _MANY) ** 4 // _MANY**4
