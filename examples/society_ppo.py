"""Train one PPO policy shared by a society's agents: python examples/society_ppo.py [STEPS]

Each agent is one row of an SB3 vector env, fed from the world's array interface. Sustained
services are a distant reward, so the example adds a bonus for each gain in the best recipes known.
"""

import sys

import numpy as np
from gymnasium import spaces
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import VecEnv

from abio_baselines.society import RandomPolicy
from abio_env.society import CHOICES, World, named

DIALS = {"population": 32, "width": 16, "height": 12, "ticks": 128, "reward": "own"}
DISCOVERY_BONUS = 1.0


class SharedPolicyEnv(VecEnv):
    render_mode = None

    def __init__(self):
        self.episodes = 0
        self.reset()
        observation_space = spaces.Box(-1, 1, self.seen.shape[1:], np.float32)
        super().__init__(len(self.seen), observation_space, spaces.Discrete(len(CHOICES)))

    def reset(self):
        self.world = World(self.episodes, **DIALS)
        self.episodes += 1
        self.seen, self.masks = self.world.observe()
        return self.seen

    def step_async(self, actions):
        self.actions = actions

    def step_wait(self):
        knew = named(self.seen)["best"].sum(1)
        rewards = self.world.step(self.actions)
        self.seen, self.masks = self.world.observe()
        rewards += DISCOVERY_BONUS * (named(self.seen)["best"].sum(1) - knew)
        over = np.full(self.num_envs, self.world.done)  # the clock is observed, so this terminates
        return self.reset() if over[0] else self.seen, rewards, over, [{} for _ in over]

    def env_method(self, method_name, *args, indices=None, **kwargs):
        return list(getattr(self, method_name)(*args, **kwargs))

    def action_masks(self):
        return self.masks.astype(bool)

    def get_attr(self, attr_name, indices=None):
        return [getattr(self, attr_name)] * self.num_envs

    def set_attr(self, attr_name, value, indices=None):
        setattr(self, attr_name, value)

    def env_is_wrapped(self, wrapper_class, indices=None):
        return [False] * self.num_envs

    def close(self):
        pass


def mean_score(act, worlds=10):
    scores = []
    for seed in range(10**6, 10**6 + worlds):  # none of these was trained on
        world = World(seed, **DIALS)
        while not world.done:
            world.step(act(*world.observe()))
        scores.append(world.score)
    return np.mean(scores)


if __name__ == "__main__":
    steps = int(sys.argv[1]) if len(sys.argv) > 1 else 4096
    model = MaskablePPO(
        "MlpPolicy", SharedPolicyEnv(), 1e-3, n_steps=128, batch_size=512, n_epochs=3, seed=0
    )
    model.learn(steps)
    worlds = 10 if steps > 10_000 else 1
    learned = mean_score(lambda seen, masks: model.predict(seen, action_masks=masks)[0], worlds)
    print(f"PPO {learned:.4f}, random {mean_score(RandomPolicy().act, worlds):.4f}")
