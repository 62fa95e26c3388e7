"""Python as a model's tool: what the model is told of it, and what its code is given."""

from collections.abc import Callable
from typing import Any

from abio_baselines.llm.readings import readings_in
from abio_baselines.llm.settings import SandboxSettings

RunCode = Callable[[str, dict[str, Any], str], str]
"""Takes code, its variables and the label of the call that wrote it, and returns its output."""

INSTRUCTIONS = """\
You also have Python, with NumPy and SciPy. To use it, reply with "python": "CODE" in place of \
the action (or with a null action). That takes no turn, and what the code prints comes back to \
you. Your variables last through the episode. These are set before each call:
  brief: the facts above, as a dict with keys such as "probes" and "levers"
  readings: every reading so far, as a list of {{"turn": TURN, NAME: LEVEL, ...}}
  actions: those you have played, each a dict with its "turn", and whether it was "accepted"
You have {calls} calls, each with {seconds:g} seconds, {memory_mb} MB and {output_bytes} bytes of \
output. There is no network, and no file can be written."""


class PythonTool:
    """The variables come from what the model was shown, so the code can know nothing more."""

    def __init__(self, run_code: RunCode, limits: SandboxSettings) -> None:
        self.instructions = INSTRUCTIONS.format(**dict(limits))
        self.calls_left = limits.calls
        self.log: list[dict[str, Any]] = []
        self._run_code = run_code
        self._brief: dict[str, Any] = {}
        self._readings: list[dict[str, float]] = []
        self._actions: list[dict[str, Any]] = []
        self._turn = 0

    def see(self, observation: str, info: dict[str, Any], action: dict[str, Any]) -> None:
        """Take in a turn, and the action that led to it."""
        self._brief = info.get("brief", self._brief)
        self._readings += readings_in(observation, self._brief)
        if outcome := info.get("outcome"):
            applied = {"applied": outcome["applied"]} if "lever" in action else {}
            result = {"turn": self._turn, "accepted": outcome["accepted"], **applied}
            self._actions.append(action | result)
        self._turn = info["turn"]

    def run(self, code: str, label: str) -> str:
        """The message that answers a reply with this code."""
        variables = {
            "brief": self._brief,
            "readings": self._readings[:],
            "actions": self._actions[:],
        }
        output = self._run_code(code, variables, label)
        self.calls_left -= 1
        self.log.append({"call": label, "turn": self._turn, "code": code, "output": output})
        return f"Python's output:\n{output or '(none)'}\nCalls left: {self.calls_left}."
