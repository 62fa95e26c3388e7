"""Settings held to their levers' caps."""

from typing import Any

from abio_env.lab.env import Observation, Step
from abio_env.lab.moves import Verb, clamp
from abio_wrappers.base import LabWrapper


class ClampLevers(LabWrapper[Observation, Any]):
    """Accept a value over the cap as the cap, and say so in the outcome."""

    def step(self, action: Any) -> Step:
        move = self.speaker.lexicon.parse(action)
        if move.verb == Verb.INTERVENE:
            value = clamp(self.speaker.view.caps, move.slot, move.value)
            move = move if value == move.value else move._replace(value=value)
        return self.env.step(move)  # type: ignore[return-value]
