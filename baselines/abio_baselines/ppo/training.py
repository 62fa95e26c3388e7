"""Train the slot policy on a task, and score it on worlds that it has never met."""

from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger

from abio_baselines.learning.learner import Learner
from abio_baselines.ppo.checkpoint import Header
from abio_baselines.ppo.policy import SlotNetwork, SlotPolicy
from abio_env.arrays import Floats
from abio_env.lab.vector.env import FlatVectorEnv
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
_LOGGED = {
    "loss/policy": "policy_gradient_loss",
    "loss/value": "value_loss",
    "policy/entropy": "entropy_loss",
    "policy/kl": "approx_kl",
    "policy/clipped": "clip_fraction",
}
_SEEDS = 2**32
_TEST_BATCH = 500


class _Scores(BaseCallback):
    def _on_training_start(self) -> None:
        self.scores: list[float] = []

    def _on_step(self) -> bool:
        self.scores += [info["score"] for info in self.locals["infos"] if "score" in info]
        return True


class Trainer(Learner):
    """MaskablePPO on one thread, which suits so small a network and repeats exactly."""

    network: SlotNetwork

    def __init__(
        self, task: str, dials: dict[str, Any], seed: int, device: torch.device | str = "cpu"
    ) -> None:
        torch.set_num_threads(1)
        self.task, self.dials, self.seed, self.task_scores = task, dials, seed, {}
        self.env = LabVecEnv(task, ENVS, threads=1, **dials)
        self.env.reset()
        self.env.step(np.zeros(ENVS, np.int64))  # so that no run's clock counts the compiler
        self.model = MaskablePPO(SlotPolicy, self.env, seed=seed, device=device, **SETTINGS)
        self.model.set_logger(Logger(None, []))
        assert isinstance(self.model.policy, SlotPolicy)
        self.network, self.optimizer = self.model.policy.network, self.model.policy.optimizer

    def header(self) -> Header:
        return Header(task=self.task, dials=self.dials, seed=self.seed, steps=self.last.steps)

    def evaluate(self, task: str, worlds: int) -> Floats:
        return evaluate(self.network, task, self.dials, worlds)

    def begin(self) -> None:
        # Each env adds its index, so neighbouring seeds would share worlds. So would a resumed run.
        self.env.seed((self.last.steps * _SEEDS + self.seed) * ENVS)

    def learn(self) -> tuple[int, Floats]:
        model, scores, left = self.model, _Scores(), 1.0 - self.last.progress
        model.lr_schedule = lambda _: LEARNING_RATE * left
        model.ent_coef = ENTROPY_BONUS * left
        model.learn(STEPS_PER_UPDATE, scores, reset_num_timesteps=False)
        logged = model.logger.name_to_value
        self.figures = {ours: float(logged[f"train/{theirs}"]) for ours, theirs in _LOGGED.items()}
        self.figures["policy/entropy"] *= -1  # SB3 logs it as a loss
        return STEPS_PER_UPDATE, np.array(scores.scores)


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
