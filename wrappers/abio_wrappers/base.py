"""What the lab's wrappers share."""

from typing import Any, TypeVar

import gymnasium
from gymnasium.utils import RecordConstructorArgs

from abio_env.lab.env import LabEnv
from abio_env.lab.record.journal import NamedLayer

ObservationT = TypeVar("ObservationT")
ActionT = TypeVar("ActionT")


class LabWrapper(gymnasium.Wrapper[ObservationT, ActionT, Any, Any], RecordConstructorArgs):
    """A wrapper with `lab`, the bare env, and `layer`, the nearest layer below that has names."""

    env: gymnasium.Env[Any, Any]

    def __init__(self, env: gymnasium.Env[Any, Any]) -> None:
        RecordConstructorArgs.__init__(self)
        gymnasium.Wrapper.__init__(self, env)
        if not isinstance(env.unwrapped, LabEnv):
            raise TypeError(f"{type(self).__name__} wraps a lab env, not {env.unwrapped}")
        self._lab = env.unwrapped
        below: Any = env
        while not isinstance(below, NamedLayer):
            below = below.env
        self.layer: NamedLayer = below

    @property
    def lab(self) -> LabEnv:
        return self._lab
