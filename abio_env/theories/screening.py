"""Why a theory cannot be integrated on plain doses. Nothing here knows of any world."""

import contextlib
from collections.abc import Iterator, Mapping
from contextvars import ContextVar

import numpy as np

from abio_env.arrays import Floats, Integers
from abio_env.chemistry.kernel import FAILED, TOLERANCE, fluxes, integrate_within, scratch_for
from abio_env.chemistry.network import REACTION
from abio_env.expressions.tokens import TheoryError, error_at
from abio_env.theories.equations import Equations
from abio_env.theories.limits import SCREENING, for_turns, steps_allowed
from abio_env.theories.notation import Theory

PLAIN_DOSES = (4.0, 0.05)  # multiples of a resting level: the ends of the exam's ordinary range
_HALVINGS = 30  # of a turn, to close in on the time of a failure
_waived = ContextVar("screening is waived", default=False)


@contextlib.contextmanager
def waived() -> Iterator[None]:
    """For replaying a theory from before this check, whose writer had no chance to mend it."""
    token = _waived.set(True)
    try:
        yield
    finally:
        _waived.reset(token)


def check_integrable(
    theory: Theory, rest: Mapping[str, float], turns: int, turn_length: float
) -> None:
    """Raise TheoryError unless it runs from rest, and with each one seen molecule dosed.

    A theory that is slow to follow is tried on only some of the doses.
    """
    check_equations(Equations(theory, rest), len(rest), turns, turn_length)


def check_equations(equations: Equations, seen: int, turns: int, turn_length: float) -> None:
    if _waived.get():
        return
    runner = _Runner(equations, turns, turn_length)
    runner.run(equations.start.copy(), "from rest")
    for factor in PLAIN_DOSES:
        for state, name in enumerate(equations.molecules[:seen]):
            if runner.spent > SCREENING:
                return
            levels = equations.start.copy()
            levels[state] *= factor
            runner.run(levels, f"with {name} set to {levels[state]:.4g}")


class _Runner:
    def __init__(self, equations: Equations, turns: int, turn_length: float) -> None:
        self._equations, self._turns, self._turn_length = equations, turns, float(turn_length)
        # Each term is also a flux of this program, so that it can be read.
        terms = equations.terms
        self._program = equations.assemble([value for _, value, _ in terms], terms)
        self._rows = np.zeros(len(terms), REACTION)
        self._scratch = scratch_for(len(equations.start), len(terms), self._program)
        self._steps = for_turns(steps_allowed(self._program), turns)
        self.spent = 0.0  # in whole allowances of steps

    def run(self, levels: Floats, setting: str) -> None:
        step, steps = 0.0, np.array([self._steps])
        for turn in range(self._turns):
            step = self._advance(levels, self._turn_length, step, steps)
            if step == FAILED:
                raise self._cause(levels, turn * self._turn_length, setting, steps[0] <= 0)
        self.spent += 1 - steps[0] / self._steps

    def _advance(self, levels: Floats, span: float, step: float, steps: Integers) -> float:
        return integrate_within(
            levels, self._rows, self._program, span, step, TOLERANCE, self._scratch, steps
        )

    def _cause(self, levels: Floats, time: float, setting: str, out_of_steps: bool) -> TheoryError:
        """Go as near the failure as possible, and blame the term that is worst there."""
        span, steps = self._turn_length, np.array([self._steps])
        for _ in range(0 if out_of_steps else _HALVINGS):
            span /= 2
            time += span * (self._advance(levels, span, 0.0, steps) != FAILED)
        states = [state for state, _, _ in self._equations.terms]
        rates = self._rates(levels)
        if not out_of_steps and np.isfinite(rates).all():  # look just past it
            ahead = self._rates(levels + 1e3 * span * np.bincount(states, rates, len(levels)))
            rates = np.where(np.isnan(ahead), np.nan, rates)
        worst = int(np.abs(rates).argmax())  # the first NaN, if there is one
        if not np.isfinite(rates[worst]):
            fault = f"has no finite value at time {time:.3g}"
        elif out_of_steps:
            fault = f"swings or jumps too fast to follow in {self._steps:,} steps"
        else:
            fault = f"grows without bound at time {time:.3g}"
        molecule = self._equations.molecules[states[worst]]
        cause = f"{setting}, the rate of change of {molecule[:40]} {fault}"
        return error_at(self._equations.term_lines[worst], cause)

    def _rates(self, levels: Floats) -> Floats:
        """What each term adds to its molecule's rate of change."""
        values = np.zeros(len(self._rows))
        fluxes(levels, self._rows, self._program, values, self._scratch)
        values *= [weight for _, _, weight in self._equations.terms]
        return values
