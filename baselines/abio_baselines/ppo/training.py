"""Train the slot policy on a task, and score it on worlds that it has never met."""

import time
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger

from abio_baselines.ppo.policy import SlotNetwork, SlotPolicy
from abio_env.arrays import Floats
from abio_env.lab.vector import FlatVectorEnv
from abio_wrappers.sb3 import LabVecEnv

ENVS, ROLLOUT = 512, 16
STEPS_PER_UPDATE = ENVS * ROLLOUT
LEARNING_RATE = 4e-3  # these two fall in a line to zero
ENTROPY_BONUS = 0.02
SETTINGS: dict[str, Any] = {
    "n_steps": ROLLOUT,
    "batch_size": 512,
    "n_epochs": 2,
    "gamma": 1.0,
    "gae_lambda": 0.8,
    "vf_coef": 1.0,
    "policy_kwargs": {"optimizer_kwargs": {"eps": 1e-5, "fused": True}},
}
_TEST_BATCH = 500


class Update(NamedTuple):
    """One point of a learning curve."""

    steps: int
    seconds: float
    cpu_seconds: float
    episodes: int  # that ended since the last update
    score: float  # their mean, while exploring; NaN if there were none
    progress: float  # from 0 to 1


class _Scores(BaseCallback):
    def _on_training_start(self) -> None:
        self.total, self.episodes = 0.0, 0

    def _on_step(self) -> bool:
        self.total += sum(info.get("score", 0.0) for info in self.locals["infos"])
        self.episodes += int(self.locals["dones"].sum())
        return True


class Trainer:
    """MaskablePPO on one thread, which suits so small a network and repeats exactly."""

    def __init__(self, task: str, dials: dict[str, Any], seed: int) -> None:
        torch.set_num_threads(1)
        env = LabVecEnv(task, ENVS, threads=1, **dials)
        env.reset()
        env.step(np.zeros(ENVS, np.int64))  # so that no run's clock counts the compiler
        self.model = MaskablePPO(SlotPolicy, env, seed=seed, device="cpu", **SETTINGS)
        self.model.set_logger(Logger(None, []))
        env.seed(seed * ENVS)  # each env adds its index, so neighbouring seeds would share worlds

    @property
    def network(self) -> SlotNetwork:
        assert isinstance(self.model.policy, SlotPolicy)
        return self.model.policy.network

    def run(self, steps: float, seconds: float) -> Iterator[Update]:
        """Learn until either limit is reached. One of them may be infinite."""
        model, scores, progress = self.model, _Scores(), 0.0
        started, cpu_started = time.monotonic(), time.process_time()
        while progress < 1.0:
            left = 1.0 - progress
            model.lr_schedule = lambda _, left=left: LEARNING_RATE * left  # type: ignore[misc]
            model.ent_coef = ENTROPY_BONUS * left
            model.learn(STEPS_PER_UPDATE, scores, reset_num_timesteps=False)
            elapsed, cpu = time.monotonic() - started, time.process_time() - cpu_started
            progress = min(1.0, max(model.num_timesteps / steps, elapsed / seconds))
            mean = scores.total / scores.episodes if scores.episodes else np.nan
            yield Update(model.num_timesteps, elapsed, cpu, scores.episodes, mean, progress)


def evaluate(network: SlotNetwork, task: str, dials: dict[str, Any], worlds: int) -> Floats:
    """The score in each test-split world of seeds 0, 1, ..., taking the likeliest actions."""
    dials = dials | {"split": "test", "num_worlds": None, "reward": "score"}
    scores = np.full(worlds, np.nan)
    for first in range(0, worlds, _TEST_BATCH):
        batch = scores[first : first + _TEST_BATCH]
        env = FlatVectorEnv(task, len(batch), threads=1, **dials)
        vectors, _ = env.reset(seed=first)
        while np.isnan(batch).any():
            vectors, rewards, ended, _, _ = env.step(network.choose(vectors, env.action_masks()))
            np.copyto(batch, rewards, where=ended & np.isnan(batch))
    return scores
