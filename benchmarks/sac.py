"""Stable-Baselines3's SAC through BoxView, beside the blind agents on the same test worlds.

    python benchmarks/sac.py [TASK] [--difficulty D] [--steps N] [--seed S] [--worlds N]

It exits with 1 unless SAC's lead over the best blind agent is above zero at 95% confidence.
"""

import argparse
import sys
import time

import gymnasium as gym
import numpy as np
from stable_baselines3 import SAC
from stable_baselines3.common.env_util import make_vec_env

from abio_baselines import AGENTS, BLIND, AgentContext
from abio_env.tasks.registry import get_task
from abio_harness.common.stats import paired
from abio_wrappers import BoxView

ENVS = 32  # and so many steps for each update


def train(env_id, difficulty, steps, seed):
    def make():
        return BoxView(gym.make(env_id, difficulty=difficulty, reward="dense", with_brief=False))

    model = SAC(
        "MlpPolicy",
        make_vec_env(make, ENVS),
        learning_rate=1e-3,
        buffer_size=steps,
        learning_starts=4000,
        gamma=0.7,
        tau=0.02,
        ent_coef=0.003,
        policy_kwargs={"net_arch": [64, 64]},
        seed=seed,
        device="cpu",
    )
    return model.learn(steps)


def scores(env, actor_for, worlds):
    """Each world's score. `actor_for(index)` gives a function of an observation and an info."""
    results = []
    for world in range(worlds):
        (observation, info), act = env.reset(seed=world), actor_for(world)
        while "score" not in info:
            observation, _, _, _, info = env.step(act(observation, info))
        results.append(info["score"])
    return np.array(results)


def blind_scores(name, task, env, worlds):
    spaces = env.observation_space, env.action_space
    return scores(env, lambda n: AGENTS[name](AgentContext(task, "typed", *spaces, n)).act, worlds)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("task", nargs="?", default="intervene-v0")
    parser.add_argument("--difficulty", default="easy")
    parser.add_argument("--steps", type=int, default=160_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--worlds", type=int, default=300)
    options = parser.parse_args()
    env_id, started = get_task(options.task).env_id(), time.process_time()
    model = train(env_id, options.difficulty, options.steps, options.seed)
    print(f"{options.steps:,} steps in {time.process_time() - started:.0f} CPU seconds")

    def act(observation, _info):
        return model.predict(observation, deterministic=True)[0]

    env = gym.make(env_id, difficulty=options.difficulty, split="test")
    blind = {name: blind_scores(name, options.task, env, options.worlds) for name in BLIND}
    learned = scores(BoxView(env), lambda _: act, options.worlds)
    for name, each in (blind | {"SAC": learned}).items():
        print(f"{name}: {each.mean():.2f}")
    best = max(blind, key=lambda name: blind[name].mean())
    gap = paired(learned, blind[best]).estimate
    print(f"SAC leads {best} by {gap.low:.2f} to {gap.high:.2f}, at 95% confidence")
    return int(not gap.low > 0)


if __name__ == "__main__":
    sys.exit(main())
