"""What the Flat and Graph views have in common, for the envs that serve either."""

from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces

from abio_env.lab.numeric.compiled_wrappers import CompiledWrappers, Kernels, WrapperState
from abio_env.lab.numeric.scaling import Vector
from abio_env.lab.view import empty_view
from abio_env.tasks.setup import Setup


class Encoding:
    """A view that writes its observation as one vector, and takes one `Discrete` action."""

    kernels: ClassVar[Kernels]
    compiled: ClassVar[CompiledWrappers]
    observation_space: spaces.Space[Any]
    action_space: spaces.Discrete[np.int64]
    length: int  # of the vector

    def empty_memory(self, setup: Setup, *batch: int) -> Any:
        raise NotImplementedError

    def observation(self, vectors: Vector) -> Any:
        """A vector, or a batch of them, in the form of the observation space. It is not copied."""
        return vectors

    def empty_wrapper_states(self, setup: Setup, count: int) -> WrapperState:
        rules = setup.rules[0]
        return WrapperState(
            np.zeros((count, 2, rules["slots"]), np.int64),
            empty_view(rules, count),
            self.empty_memory(setup, count),
            np.zeros((count, rules["longest_answer"]), np.int64),
        )
