"""Infos for libraries that stack them into tensors or tables."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv, VectorWrapper
from gymnasium.vector.utils import batch_space, concatenate, create_empty_array, iterate

from abio_env.lab.env import Info
from abio_env.lab.vector.info_arrays import code_of
from abio_wrappers.base import LabWrapper

_DEFAULTS = {"accepted": False, "requested": 0.0, "applied": 0.0, "cost": 0.0, "score": 0.0}
_LEFT_OUT = ("brief", "outcome", "passed_readings", "final_obs", "final_info")


class NumericInfo(LabWrapper[Any, Any]):
    """Give every reset and step the same info keys, each a NumPy array, and none nested.

    `outcome`'s entries move to the top. `reason` and `terminal_reason` become their numbers in
    `Reason` and `Ending` of `abio_env.lab.moves`, and `action_mask` becomes boolean. What does
    not apply to a step is zero. `brief` and `passed_readings` are left out.
    """

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, Info]:
        observation, info = self.env.reset(seed=seed, options=options)
        return observation, _numeric(info)

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, Info]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        return observation, reward, terminated, truncated, _numeric(info)


class VectorNumericInfo(
    VectorWrapper[Any, Any, Any, Any, Any], gymnasium.utils.RecordConstructorArgs
):
    """`NumericInfo` for a vector env. Every env has every key, so there are no `_key` flags.

    Under same-step autoreset, each step has `final_obs` and `final_info`. They are batched like
    any observation and info, and hold zeros where no episode has ended.
    """

    def __init__(self, env: VectorEnv[Any, Any, Any]) -> None:
        gymnasium.utils.RecordConstructorArgs.__init__(self)
        VectorWrapper.__init__(self, env)
        self.autoreset_mode = env.metadata["autoreset_mode"]  # where TorchRL looks for it

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Any, Info]:
        observations, info = self.env.reset(seed=seed, options=options)
        return observations, _numeric(info)

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, Info]:
        observations, rewards, terminated, truncated, info = self.env.step(actions)
        numeric = _numeric(info)
        if self.autoreset_mode == AutoresetMode.SAME_STEP:
            last = _numeric(info["final_info"]) if "final_info" in info else {}
            numeric["final_info"] = {name: np.zeros_like(v) for name, v in numeric.items()} | last
            numeric["final_obs"] = self._batched(info.get("final_obs", [None] * self.num_envs))
        return observations, rewards, terminated, truncated, numeric

    def _batched(self, last_observations: Any) -> Any:
        space = self.single_observation_space
        blank = next(iterate(batch_space(space), create_empty_array(space)))
        filled = [blank if last is None else last for last in last_observations]
        out: Any = create_empty_array(space, self.num_envs)
        return concatenate(space, filled, out)


def _numeric(info: Info) -> Info:
    """One env's info, or a batch's."""
    shape = np.shape(info["turn"])
    given = info | info.get("outcome", {})
    numeric = {name: np.full(shape, default) for name, default in _DEFAULTS.items()}
    for name, value in given.items():
        if name not in _LEFT_OUT and not name.startswith("_"):
            numeric[name] = np.asarray(value, np.bool_ if name == "action_mask" else None)
    for name in ("reason", "terminal_reason"):
        words = np.ravel(given.get(name, np.full(shape, "")))
        numeric[name] = np.array(list(map(code_of, words)), np.int64).reshape(shape)
    return numeric
