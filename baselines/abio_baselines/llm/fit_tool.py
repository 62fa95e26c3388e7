"""`fit` and `check` as a model's tools: what it is told of them, and how often it may call them."""

from collections.abc import Callable

from abio_wrappers.lab_tools import FITS

RunTheory = Callable[[str, str, int, str], str]
"""Takes the tool, a theory, the turn and the label of the call that wrote it. Returns the reply."""

NAMES = ("fit", "check")
CALLS = 2 * FITS  # of both together, since a call that uses up no fit still costs a request
INSTRUCTIONS = f"""\
You also have two tools for theories. To use one, reply with "fit": "THEORY" or "check": "THEORY" \
in place of the action (or with a null action). That takes no turn.
  fit fits the theory's named constants, and the starts of its posited molecules, to all your \
readings so far, from the values that you wrote. It returns the theory with the fitted numbers, \
its misfit, and the evidence by which to compare it with another.
  check says whether the exam can read and integrate the theory.
You have {FITS} fits, and {CALLS} calls in all."""


class FitTool:
    def __init__(self, run_theory: RunTheory) -> None:
        self.calls_left = CALLS
        self._run_theory = run_theory

    def run(self, tool: str, theory: str, turn: int, label: str) -> str:
        self.calls_left -= 1
        return f"Calls left: {self.calls_left}. {self._run_theory(tool, theory, turn, label)}"
