"""What `make_vec` gives for a `render_mode`, since the native batch keeps no history to draw."""

from functools import partial
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, SyncVectorEnv

from abio_env.arrays import Flags


class RenderingVectorEnv(SyncVectorEnv[Any, Any]):
    """Single envs, which play step for step as the native batch does, and take its arguments."""

    def __init__(
        self,
        env_id: str,
        num_envs: int = 1,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        threads: int | None = None,
        **arguments: Any,
    ) -> None:
        make = partial(gymnasium.make, env_id, **arguments)
        super().__init__([make] * num_envs, autoreset_mode=autoreset_mode)

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> Any:
        # Gymnasium refuses NumPy's integers as seeds, and takes `reset_mask` out of the options.
        seed = seed.tolist() if isinstance(seed, np.ndarray | np.integer) else seed
        return super().reset(seed=seed, options=dict(options or {}))

    def action_masks(self) -> Flags:
        return np.array(self.call("action_masks"))
