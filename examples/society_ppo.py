"""Train one PPO policy that all of a society's agents share, and score it on new worlds.

Each agent of each world is one row of an SB3 vector env. It learns from the shaped reward, and is
scored by the true one.
"""

import argparse
import itertools
import time

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib import MaskablePPO
from scipy import stats
from stable_baselines3.common.vec_env import VecEnv, VecNormalize

from abio_baselines.society import RandomPolicy, Scripted
from abio_env.society import CHOICES, WorldBatch, named

DIALS = {"scenario": "nursery", "population": 8, "ticks": 128}
WORLDS = 8  # in each update
GAMMA = 0.95  # short, since the shaped reward pays for progress at once
FIRST_TEST_SEED = 10**9  # training counts up from 0


def features(observations):
    """The observations without their last block, the patch of map, which slows learning here."""
    return observations[:, : -named(observations[0])["patch"].size]


class SharedPolicyEnv(VecEnv):
    render_mode = None

    def __init__(self):
        self.seeds, self.scores = itertools.count(), []
        rows, width = self.reset().shape
        super().__init__(rows, spaces.Box(-1, 1, (width,)), spaces.Discrete(len(CHOICES)))

    def reset(self):
        self.batch = WorldBatch(itertools.islice(self.seeds, WORLDS), reward="shaped", **DIALS)
        return self.observe()

    def observe(self):
        seen, self.masks = self.batch.observe()
        return features(seen)

    def step_async(self, actions):
        self.actions = actions

    def step_wait(self):
        rewards, done = self.batch.step(self.actions), self.batch.done
        if done:  # the clock is observed, so the end is a termination
            self.scores.append(self.batch.scores.mean())
            if len(self.scores) % 20 == 0:
                print(f"{len(self.scores) * WORLDS} worlds: {np.mean(self.scores[-20:]):.3f}")
        seen = self.reset() if done else self.observe()
        return seen, rewards, np.full(self.num_envs, done), [{} for _ in rewards]

    def action_masks(self):
        return self.masks.astype(bool)

    def env_method(self, method_name, *args, indices=None, **kwargs):
        return getattr(self, method_name)(*args, **kwargs)

    def get_attr(self, attr_name, indices=None):
        return [getattr(self, attr_name)] * self.num_envs

    def set_attr(self, attr_name, value, indices=None):
        setattr(self, attr_name, value)

    def env_is_wrapped(self, wrapper_class, indices=None):
        return [False] * self.num_envs

    def close(self):
        pass


def train(steps):
    """A policy's `act`, after this many agent-steps."""
    env = VecNormalize(SharedPolicyEnv(), clip_obs=5, gamma=GAMMA)
    model = MaskablePPO(
        "MlpPolicy",
        env,
        learning_rate=lambda left: 2e-3 * max(left, 0),
        n_steps=DIALS["ticks"],
        batch_size=1024,
        n_epochs=3,
        gamma=GAMMA,
        gae_lambda=0.8,
        ent_coef=0.01,
        policy_kwargs={"net_arch": [128, 64], "activation_fn": torch.nn.ReLU},
        seed=0,
        device="cpu",
    ).learn(steps)

    def act(observations, masks):
        return model.predict(env.normalize_obs(features(observations)), action_masks=masks)[0]

    return act


def report(name, act, worlds):
    """Print the mean true score on new worlds, with its 95% t interval."""
    batch = WorldBatch(range(FIRST_TEST_SEED, FIRST_TEST_SEED + worlds), **DIALS)
    while not batch.done:
        batch.step(act(*batch.observe()))
    margin = stats.t.ppf(0.975, worlds - 1) * stats.sem(batch.scores)
    print(f"{name}: {batch.scores.mean():.4f} ± {margin:.4f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("steps", type=int, nargs="?", default=2_000_000, help="of single agents")
    parser.add_argument("--worlds", type=int, default=100, help="new ones, to score on")
    options = parser.parse_args()
    torch.set_num_threads(1)  # which suits so small a network
    learned = train(options.steps)
    print(f"Trained in {time.process_time() / 60:.1f} minutes of CPU time.")
    report("PPO", learned, options.worlds)
    report("scripted", Scripted().act, options.worlds)
    report("random", RandomPolicy().act, options.worlds)
