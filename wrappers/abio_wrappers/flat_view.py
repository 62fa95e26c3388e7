"""The lab for reinforcement learning."""

from typing import Any

import gymnasium

from abio_env.lab.env import Observation
from abio_env.lab.flat.encoding import FlatEncoding
from abio_env.lab.numeric.scaling import Vector
from abio_wrappers.encoded_view import EncodedView


class FlatView(EncodedView[Vector]):
    """Observe one vector of the evidence so far, and act with one masked `Discrete` choice."""

    def __init__(self, env: gymnasium.Env[Observation, Any]) -> None:
        super().__init__(env)
        self._use_encoding(FlatEncoding(self.lab.setup))
