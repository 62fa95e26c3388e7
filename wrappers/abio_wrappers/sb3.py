"""The native vector env, as Stable-Baselines3 expects one."""

import time
from typing import TYPE_CHECKING, Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode

from abio_env.arrays import Flags, Floats, Integers
from abio_env.extras import require
from abio_env.lab.numeric.scaling import Vector
from abio_env.lab.vector.env import FlatVectorEnv

if TYPE_CHECKING:
    from stable_baselines3.common.vec_env import VecEnv
else:
    VecEnv = require("stable_baselines3.common.vec_env", "rl").VecEnv

Indices = Any  # None for every env, one number, or several


class LabVecEnv(VecEnv):
    """A task's Flat view for SB3 and sb3-contrib, masks included. Keyword arguments are its dials.

    An episode's last info holds `terminal_observation`, `score`, `terminal_reason`, and `episode`
    as `VecMonitor` would write it. Other infos are empty, but for `cost` under `expose_cost`.
    """

    def __init__(self, task: str, num_envs: int, threads: int | None = None, **dials: Any) -> None:
        self.env = env = FlatVectorEnv(task, num_envs, AutoresetMode.DISABLED, threads, **dials)
        super().__init__(num_envs, env.single_observation_space, env.single_action_space)
        self._lengths = np.zeros(num_envs, np.int64)
        self._returns = np.zeros(num_envs)
        self._started = time.monotonic()

    def reset(self) -> Vector:
        options = {name: value for given in self._options for name, value in given.items()}
        self._reset_options()
        vectors: Vector = self.env.reset(seed=self._seeds, options=options)[0]
        self._reset_seeds()
        self._lengths[:] = self._returns[:] = 0
        return vectors

    def step_async(self, actions: Integers) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Vector, Floats, Flags, list[dict[str, Any]]]:
        vectors, rewards, terminated, truncated, info = self.env.step(self._actions)
        ended = terminated | truncated
        self._lengths += 1
        self._returns += rewards
        infos: list[dict[str, Any]] = (
            [{"cost": cost} for cost in info["cost"].tolist()]
            if "cost" in info
            else [{} for _ in range(self.num_envs)]
        )
        if ended.any():
            seconds = time.monotonic() - self._started
            numbers = (np.arange(self.num_envs), self._returns, self._lengths, info["score"])
            columns = (column[ended].tolist() for column in (*numbers, info["terminal_reason"]))
            for index, total, length, score, reason in zip(*columns, strict=True):
                infos[index] |= {
                    "terminal_observation": vectors[index].copy(),
                    "TimeLimit.truncated": not terminated[index],  # by `max_episode_steps`
                    "score": score,
                    "terminal_reason": reason,
                    "episode": {"r": total, "l": length, "t": seconds},
                }
            self._lengths[ended] = self._returns[ended] = 0
            vectors, _ = self.env.reset(options={"reset_mask": ended})
        return vectors, rewards, ended, infos

    def action_masks(self) -> Flags:
        return self.env.action_masks()

    def close(self) -> None:
        self.env.close()

    def get_attr(self, attr_name: str, indices: Indices = None) -> list[Any]:
        return [getattr(self.env, attr_name)] * len(list(self._get_indices(indices)))

    def set_attr(self, attr_name: str, value: Any, indices: Indices = None) -> None:
        if indices is not None:
            raise ValueError("the envs are one batch, so an attribute is set for all or for none")
        setattr(self.env, attr_name, value)

    def env_method(
        self, method_name: str, *method_args: Any, indices: Indices = None, **method_kwargs: Any
    ) -> list[Any]:
        if method_name != "action_masks":
            raise AttributeError(f"one env of the batch has action_masks, but no {method_name}")
        return list(self.action_masks()[list(self._get_indices(indices))])

    def env_is_wrapped(
        self, wrapper_class: type[gymnasium.Wrapper[Any, Any, Any, Any]], indices: Indices = None
    ) -> list[bool]:
        return [False for _ in self._get_indices(indices)]
