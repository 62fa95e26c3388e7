"""The wrapper that holds a lever's setting to its cap."""

from typing import Any

from abio_env.lab.env import Observation, StepResult
from abio_env.lab.moves import Verb, clamp
from abio_wrappers.base import LabWrapper


class ClampLevers(LabWrapper[Observation, Any]):
    """Lower an Intervene's value to its lever's cap, and say so in `info["outcome"]`."""

    def step(self, action: Any) -> StepResult:
        move = self.layer.lexicon.parse(action)
        if move.verb == Verb.INTERVENE:
            share = self.lab.setup.rules["mode_caps"][0, move.mode]
            value = clamp(self.layer.view.caps, move.slot, move.value, share)
            move = move if value == move.value else move._replace(value=value)
        return self.env.step(move)  # type: ignore[return-value]
