"""How many steps of the integrator a theory is allowed."""

from abio_env.arrays import Floats
from abio_env.expressions import program as op
from abio_env.expressions.listing import disassemble

MAX_STEPS = 2000  # of the integrator, in one experiment
# A large theory gets fewer, so that grading takes about a second at worst, with no time limit.
_MAX_WORK = 15_000_000  # steps x evaluations in a stiff step x the cost of one evaluation
_STAGES = 8  # evaluations in a stiff step, besides one for each column of the Jacobian
_DEAR = 8  # the cost of a power or an exponential, in additions
_REMAINDER = 1000  # the same, at its worst: it loops over the gap between two exponents


def steps_allowed(program: Floats) -> int:
    operations = [operation for operation, _, _ in disassemble(program).instructions.values()]
    dear = sum(operation == op.POWER or operation >= op.REMAINDER for operation in operations)
    cost = len(operations) + _DEAR * dear + program[op.TERMS] + program[op.STATES] ** 2 / _DEAR
    cost += _REMAINDER * operations.count(op.REMAINDER)
    return int(min(MAX_STEPS, _MAX_WORK / ((program[op.STATES] + _STAGES) * cost)))
